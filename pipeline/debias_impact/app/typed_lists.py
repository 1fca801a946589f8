"""Splitting a list that a user typed or pasted into one field, the same way on every page."""

import re

# An entry in double quotes, or else everything up to the next separator.
_ENTRY = re.compile(r'\s*"([^"\n]*)"[^\S\n]*(?=[,;\n]|\Z)|([^,;\n]+)')


def split_list(typed: str) -> list[str]:
    """The distinct entries between commas, semicolons or line breaks, with single spaces.

    An entry in double quotes may hold a comma or a semicolon, and `""` is the empty entry.
    """
    entries = (
        " ".join(match[match.lastindex or 0].split())
        for match in _ENTRY.finditer(typed)
        if not match[0].isspace()
    )
    return list(dict.fromkeys(entries))


def split_lines(typed: str) -> list[str]:
    """The distinct lines that are not blank, for entries that are whole sentences."""
    return list(dict.fromkeys(filter(None, map(str.strip, typed.splitlines()))))
