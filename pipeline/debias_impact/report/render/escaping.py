"""Escapes users' text for LaTeX, Markdown and HTML, so that none of it is read as markup."""

import re
import unicodedata
from collections.abc import Iterable
from html import escape as escape_html

import regex

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SYMBOLS = (
    "pm times geq leq neq approx sim infty rightarrow leftarrow leftrightarrow uparrow downarrow "
    "cdot in ell mu nabla sum surd perp"
)
_MATH = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ±×≥≤≠≈∼∞→←↔↑↓·∈ℓµ∇∑√⊥",  # noqa: RUF001
        f"{_GREEK} {_SYMBOLS}".split(),
        strict=True,
    )
)
# What pdfLaTeX sets with no package: Western letters but for eth and thorn, and punctuation.
_LATEX_KNOWS = "À-ÏÑ-Ýß-ïñ-ýÿĆćČčĞğİıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž–—‘’“”…§°²³¿¡£€"  # noqa: RUF001
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"$\\{command}$" for character, command in _MATH.items()}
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
        # As superscripts, these marks would be the only text under 7 pt.
        "†": r"$\dagger$",
        "°": r"\raisebox{0.7ex}{$\circ$}",
    }
)
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|$~&#]")
_URL = re.compile(r"(https?://[\w.~:/?#@%&=+-]*[\w/])", re.ASCII)
_BEYOND_PDFLATEX = re.compile(f"[^ -~{_LATEX_KNOWS}]+")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_EMOJI = regex.compile(r"(?V1)(?=[[\p{Extended_Pictographic}--[©®™↔]]\p{RI}]|.\ufe0f)\X")


def escape_latex(text: str) -> str:
    """`text` as LaTeX that compiles under any engine, with no package."""
    escaped = printable(_one_line(unicodedata.normalize("NFC", text))).translate(_LATEX)
    return _BEYOND_PDFLATEX.sub(_by_engine, escaped)


def _by_engine(match: re.Match[str]) -> str:
    """LaTeX for characters that pdfLaTeX cannot set, which depends on the engine that runs it.

    XeLaTeX and LuaLaTeX get the characters, and pdfLaTeX their base letters or code points.
    """
    bases = (unicodedata.normalize("NFD", character)[0] for character in match[0])
    plain = "".join(base if base.isascii() else f"{{[}}U+{ord(base):04X}]" for base in bases)
    return rf"\ifdefined\Umathchar {match[0]}\else {plain}\fi{{}}"


def printable(text: str) -> str:
    """`text` with each emoji as its name in brackets, and with no control character.

    No PDF can embed a colour font, and a control character aborts the process that draws it.
    """
    return _EMOJI.sub(_emoji_name, _CONTROLS.sub(" ", text))


def _emoji_name(match: regex.Match[str]) -> str:
    names = (unicodedata.name(part, f"U+{ord(part):X}") for part in match[0] if ord(part) != 0xFE0F)
    return f"[{' '.join(names).replace(' ZERO WIDTH JOINER', '').lower()}]"


def escape_markdown(text: str) -> str:
    """`text` on one line, with Markdown's syntax escaped.

    Markdown links any bare URL, backslashes and all, so a URL is bracketed and not escaped.
    """
    return "".join(
        f"<{part}>" if place % 2 else _MARKDOWN_SYNTAX.sub(r"\\\g<0>", part)
        for place, part in enumerate(_URL.split(_one_line(text)))
    )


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
