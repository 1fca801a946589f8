"""Regular expressions that find a word list's entries (words or phrases) in a text.

They are built for two engines. pyarrow's tests whole columns quickly, but has no lookaround and
gives no positions. Python's gives the positions that swapping needs.
"""

import re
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
_OTHER_LETTER = regex.compile(rf"[[{_LETTER}\p{{Cased}}]--[\x00-\x7f]]", regex.VERSION1)
_VARIANTS = {"'": "['’]", " ": "[ \t\r\n\u00a0]+"}
# Beyond this, pyarrow's engine runs out of room for its automaton and slows down many times.
_ENTRIES_PER_PATTERN = 400


def entry_key(entry: str) -> str:
    """An entry's normal form: lower case, Unicode NFC, straight apostrophes and single spaces."""
    # "İ" stays, since neither engine matches it with its lower case.
    lower = unicodedata.normalize("NFC", entry.lower().replace("i\u0307", "İ"))
    return " ".join(lower.replace("’", "'").split())


@lru_cache(maxsize=64)  # a study asks for the same lists once per split
def column_patterns(entries: frozenset[str], *, whole: bool) -> list[str]:
    """Patterns for pyarrow. A text holds an entry if any of them is found in it, ignoring case.

    With `whole`, an entry does not match inside a longer word or number.
    """
    by_ends = defaultdict(list)
    for spelling in _spellings(entries):
        by_ends[_run_of(spelling[0]), _run_of(spelling[-1])].append(spelling)
    patterns = []
    for (left, right), spellings in by_ends.items():
        before = f"(?:^|[^{left}]|{_EMOJI_SELECTOR})" if whole and left else ""
        after = f"(?:$|[^{right}]|{_EMOJI_SELECTOR})" if whole and right else ""
        for start in range(0, len(spellings), _ENTRIES_PER_PATTERN):
            choices = _any_of(spellings[start : start + _ENTRIES_PER_PATTERN])
            patterns.append(before + choices + after)
    return patterns


def find_entries(text: str, entries: frozenset[str]) -> list[tuple[int, int]]:
    """The start and end of whole entries in any case, the longest where several start together."""
    if text.isascii() or not _OTHER_LETTER.search(text):
        matches = _ascii_finder(entries).finditer(text.lower())
    else:
        matches = _unicode_finder(entries).finditer(text)
    return [match.span() for match in matches]


@lru_cache(maxsize=32)
def _ascii_finder(entries: frozenset[str]) -> re.Pattern[str]:
    """The whole-word pattern for lower-cased text with no letter beyond a-z.

    It is several times as fast as `_unicode_finder`.
    """
    by_start = defaultdict(list)
    for spelling in _spellings(entries):
        by_start[_run_of(spelling[0])].append(spelling)
    runs = {_LETTER: "(?<![a-z])", _DIGIT: f"(?<![{_DIGIT}])", "": ""}
    choices = "|".join(runs[run] + _any_of(spellings) for run, spellings in by_start.items())
    return re.compile(f"(?:{choices or '(?!)'}){_edge('[a-z]')}")


@lru_cache(maxsize=32)
def _unicode_finder(entries: frozenset[str]) -> re.Pattern[str]:
    """The whole-word pattern for text in any script and any case."""
    edge, spellings = _edge(f"[{_LETTER}](?<!{_EMOJI_SELECTOR})"), _spellings(entries)
    return regex.compile(f"{edge}(?i:{_any_of(spellings)}){edge}" if spellings else "(?!)")


def _edge(letter: str) -> str:
    """A word boundary: a pattern that matches anywhere but between two letters or two digits."""
    return "".join(f"(?<!{run}(?={run}))" for run in (letter, f"[{_DIGIT}]"))


def _spellings(entries: Iterable[str]) -> list[str]:
    """The entries' normal forms, sorted, with accents both composed (NFC) and decomposed (NFD)."""
    keys = set(filter(None, map(entry_key, entries)))
    return sorted(keys | {unicodedata.normalize("NFD", key) for key in keys})


def _run_of(character: str) -> str:
    """The character class that would continue this character's word or number, or "" if none."""
    if character.isascii() and character.isdigit():
        return _DIGIT
    return _LETTER if regex.match(f"(?!{_EMOJI_SELECTOR})[{_LETTER}]", character) else ""


def _any_of(spellings: Sequence[str]) -> str:
    """A pattern for any of the sorted spellings, nested as a trie to spare backtracking."""
    branches = []
    for _, alike in groupby(filter(None, spellings), key=lambda spelling: spelling[0]):
        group = list(alike)
        shared = commonprefix(group)  # noqa: RUF071 (these are words, not paths)
        rest = _any_of([spelling[len(shared) :] for spelling in group]) if len(group) > 1 else ""
        branches.append("".join(_VARIANTS.get(c) or re.escape(c) for c in shared) + rest)
    return f"(?:{'|'.join(branches)}){'' if spellings[0] else '?'}"
