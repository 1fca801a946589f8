"""Helpers for the English rules of word swapping ("he" to "she"): nearby words, case and edits."""

import re
from typing import NamedTuple

REACH = 80  # characters; it keeps the work per word constant in a long text
_OPENING_MARKS = "\"'“\u2018([*_`"
_NEXT_WORD = re.compile(r" +(\w+(?:['’]t)?)")


class Edit(NamedTuple):
    """text[start:end] becomes `new`."""

    start: int
    end: int
    new: str


class UnsafeSwap(Exception):
    """A row cannot be swapped without damage. The message is a clause that can follow "because"."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def words_before(text: str, start: int) -> list[str]:
    """The last two words before `start`, with the marks that end them; "" where there is none."""
    chunks = text[max(start - REACH, 0) : start].rsplit(None, 2)
    return [chunk.lstrip(_OPENING_MARKS) for chunk in ["", "", *chunks][-2:]]


def word_after(text: str, end: int) -> str:
    """The next word, or "" if anything but a space comes first."""
    match = _NEXT_WORD.match(text, end)
    return match[1] if match else ""


def is_plural(word: str) -> bool:
    """Whether a noun in lower case looks plural."""
    return word.endswith(("men", "s")) and not word.endswith(("ss", "us", "mrs"))


def cased_like(typed: str, new: str) -> str:
    """`new` with the capitalisation of `typed`: lower case, all capitals or a capital first."""
    if typed.islower():
        return new.lower()
    if typed.isupper() and len(typed) > 1:
        return new.upper()
    return new[0].upper() + new[1:] if typed[0].isupper() else new
