"""What it means for a text to hold a list entry, as regular expressions.

pyarrow's engine matches whole columns and the `regex` module finds positions, so each rule here
is spelt for both.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from os.path import commonprefix

import regex

# Accents and vowel signs belong to their word; the selector that ends many emoji does not.
_LETTER = r"\p{L}\p{Mn}\p{Mc}"
_EMOJI_SELECTOR = "\ufe0f"
_DIGIT = "0-9"
_VARIANTS = {"'": "['’]", " ": "[ \t\r\n\u00a0]+"}
# Beyond this, pyarrow's engine runs out of room for its automaton and slows down many times.
_ENTRIES_PER_PATTERN = 400


def entry_key(entry: str) -> str:
    """The one spelling of an entry, whatever its case, apostrophes, spacing and accents' coding."""
    # "İ" stays, since neither engine matches it with its lower case.
    lower = unicodedata.normalize("NFC", entry.lower().replace("i\u0307", "İ"))
    return " ".join(lower.replace("’", "'").split())


def column_patterns(entries: Iterable[str], *, whole: bool) -> list[str]:
    """For pyarrow, ignoring case: a text holds an entry if any of these is found in it."""
    patterns = []
    for (left, right), spellings in _by_edges(entries).items():
        before = f"(?:^|[^{left}]|{_EMOJI_SELECTOR})" if whole and left else ""
        after = f"(?:$|[^{right}]|{_EMOJI_SELECTOR})" if whole and right else ""
        for start in range(0, len(spellings), _ENTRIES_PER_PATTERN):
            patterns.append(
                before + _any_of(spellings[start : start + _ENTRIES_PER_PATTERN]) + after
            )
    return patterns


@lru_cache(maxsize=32)
def entry_finder(entries: frozenset[str]) -> regex.Pattern[str]:
    """Finds whole entries in any case, the longest where several start at one place."""
    choices = []
    for (left, right), spellings in _by_edges(entries).items():
        before = f"(?<![{left}](?<!{_EMOJI_SELECTOR}))" if left else ""
        after = f"(?!(?!{_EMOJI_SELECTOR})[{right}])" if right else ""
        choices.append(f"{before}(?i:{_any_of(spellings)}){after}")
    longest = regex.POSIX if len(choices) > 1 else 0
    return regex.compile("|".join(choices) or "(?!)", longest)


def _by_edges(entries: Iterable[str]) -> dict[tuple[str, str], list[str]]:
    """Sorted spellings, grouped by the characters that may not touch their two ends."""
    keys = set(filter(None, map(entry_key, entries)))
    grouped = defaultdict(list)
    for spelling in sorted(keys | {unicodedata.normalize("NFD", key) for key in keys}):
        grouped[_class_of(spelling[0]), _class_of(spelling[-1])].append(spelling)
    return grouped


def _class_of(character: str) -> str:
    return {"L": _LETTER, "M": _LETTER, "N": _DIGIT}.get(unicodedata.category(character)[0], "")


def _any_of(spellings: Sequence[str]) -> str:
    """Sorted spellings as a tree of shared beginnings, which spares the engine from retrying."""
    branches = []
    for _, alike in groupby(filter(None, spellings), key=lambda spelling: spelling[0]):
        group = list(alike)
        shared = commonprefix(group)  # noqa: RUF071 (these are words, not paths)
        rest = _any_of([spelling[len(shared) :] for spelling in group]) if len(group) > 1 else ""
        branches.append("".join(_VARIANTS.get(c) or regex.escape(c) for c in shared) + rest)
    return f"(?:{'|'.join(branches)}){'' if spellings[0] else '?'}"
