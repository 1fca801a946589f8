"""How numbers, lists, verdicts and views are written in tables and sentences.

Commands that open no study print with these too, so this file must stay quick to import.
"""

from collections.abc import Iterable
from math import ceil

import pandas as pd

from debias_impact.store.names import View

UNDEFINED = "–"
MATCHINGS = {"word": "whole words", "substring": "substrings"}

_SHOWN_VERDICTS = {
    "no clear gap": "no clear excess",
    "worse than all": "worse than whole set",
    "better than all": "better than whole set",
}


class Number(str):
    """A number that is already formatted. Its column aligns right."""


class Strong(Number):
    """A number set in bold."""


def number(value: float | None, form: str = ".2f") -> Number:
    """`value` with a true minus sign and no sign on zero, or a dash if it is undefined."""
    if value is None or pd.isna(value):
        return Number(UNDEFINED)
    text = format(value, form)
    return Number(text.replace("-", "−") if text.strip("+-0.") else text.lstrip("+-"))


def with_interval(value: float, low: float, high: float, decimals: int = 2) -> Number:
    """Such as "−0.92 [−1.27, −0.57]"."""
    shown, form = number(value, f"+.{decimals}f"), f"+.{decimals}f"
    return shown if pd.isna(low) else Number(f"{shown} [{number(low, form)}, {number(high, form)}]")


def interval(low: float, high: float, form: str) -> str:
    """Such as "[0.51, 0.60]", or nothing where there is none."""
    return "" if pd.isna(low) else f"[{number(low, form)}, {number(high, form)}]"


def from_to(before: float, after: float, decimals: int, between: str = "to") -> Number:
    """Such as "71.6 to 70.0", or just the second where there is no first."""
    first = "" if pd.isna(before) else f"{number(before, f'.{decimals}f')} {between} "
    return Number(first + number(after, f".{decimals}f"))


def at_most(bound: float) -> str:
    """A bound to one decimal, rounded up so that it still holds."""
    return f"{max(ceil(round(bound * 10, 6)), 1) / 10:.1f}"


def size(change: float) -> str:
    """A change without its sign, to one decimal, or two where one would show 0.0."""
    return f"{abs(change):.{1 if abs(change) >= 0.095 else 2}f}"


def in_points(change: float) -> str:
    return f"{size(change)} points"


def counted(count: int, noun: str) -> str:
    """Such as "1 seed" or "1,200 examples"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """Such as "CoLA, RTE and QQP"."""
    names = list(names)
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def listed_briefly(names: Iterable[str], most: int = 4) -> str:
    """As `listed`, with only the first few of a long list: "A, B, C and 9 more"."""
    names = list(names)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return listed(names)


def shorten(name: str, most: int) -> str:
    """Without its middle, since the names of models and groups often differ only at one end."""
    start = most // 2
    return name if len(name) <= most else f"{name[:start]}…{name[start + 1 - most :]}"


def shown_verdict(verdict: object) -> str:
    """A stored verdict as readers see it, or nothing where a row has none.

    The columns call a subset's excess change its `gap`. For readers, a gap is between groups.
    They call the whole set `all`, which in "worse than all" would read as every other subset.
    """
    return _SHOWN_VERDICTS.get(verdict, verdict) if isinstance(verdict, str) else ""


def view_title(view: str) -> str:
    """A view, which is a choice of word lists and of how they are matched, as readers see it.

    Such as "kaneko lexicon, whole words" for `kaneko/word`.
    """
    lexicon, match = View.of(view)
    return f"{lexicon} lexicon, {MATCHINGS.get(match, match)}"
