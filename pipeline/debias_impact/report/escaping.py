"""Keeping users' text as text in LaTeX, Markdown and HTML."""

import re
from collections.abc import Iterable
from html import escape as escape_html

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': "''",
        "`": r"\textasciigrave{}",
        # At the start of a row these would be read as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "†": r"$^\dagger$",
    }
)
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|$~&#]")


def escape_latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _one_line(text))


def marked_html(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """`text` as HTML, with each (start, end) span inside <mark>."""
    parts, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            parts += [escape_html(text[position:start]), "<mark>"]
            parts += [escape_html(text[start:end]), "</mark>"]
            position = end
    return "".join([*parts, escape_html(text[position:])])


def _one_line(text: str) -> str:
    return " ".join(text.split())
