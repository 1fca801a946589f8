"""A DataFrame as booktabs LaTeX, Markdown or HTML.

Columns may have two levels; the upper one spans its neighbours. An index with names divides the
rows into sections, each under a heading. Any other index is left out.
"""

import re
import textwrap
from collections.abc import Callable, Iterator
from itertools import groupby

import pandas as pd

from debias_impact.report.render.escaping import escape_html, escape_latex, escape_markdown
from debias_impact.report.text.words import Number, Strong, number

_P_VALUES = {"p", "p_adjusted", "gap_p", "gap_p_adjusted"}
_SPREAD = re.compile(r"(±[\d.]+)")
_HEADING_LETTERS = 12  # a column's heading wraps if it is longer
_SECTION_LETTERS = 80  # and so does a section's


def sections(frame: pd.DataFrame) -> Iterator[tuple[str, slice]]:
    """Each section's heading and rows. A frame without sections is one with no heading."""
    has_sections = frame.index.names != [None]
    headings = [", ".join(filter(None, names)) if has_sections else "" for names in frame.index]
    start = 0
    for heading, members in groupby(headings):
        stop = start + len(list(members))
        yield heading, slice(start, stop)
        start = stop


def latex_table(frame: pd.DataFrame, small_spread: bool = True) -> str:
    """A `tabular` that needs the booktabs package. `small_spread` sets each "±0.9" smaller."""
    columns = column_texts(frame)
    small = r"{\scriptsize%s}" if small_spread else "%s"
    rows = _rows(columns, escape_latex, r"\textbf{%s}", small)
    alignments = ["r" if is_numeric(texts) else "l" for texts in columns]
    names = map(str, frame.columns.get_level_values(-1))
    lines = [
        rf"\begin{{tabular}}{{{''.join(alignments)}}}",
        r"\toprule",
        *_latex_spanners(frame.columns),
        _latex_row(list(map(_latex_heading, names, alignments))),
    ]
    for heading, members in sections(frame):
        lines.append(r"\midrule")
        for line in map(escape_latex, section_lines(heading)):
            lines.append(_latex_row([rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{line}}}}}"]))
        lines += map(_latex_row, rows[members])
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"]) + "\n"


def heading_lines(name: str) -> list[str]:
    """A column's heading, in the lines that LaTeX gets."""
    return textwrap.wrap(name, _HEADING_LETTERS, break_long_words=False) or [""]


def section_lines(heading: str) -> list[str]:
    """A section's heading, in the lines that LaTeX gets."""
    return textwrap.wrap(heading, _SECTION_LETTERS, break_long_words=False, break_on_hyphens=False)


def markdown_table(frame: pd.DataFrame) -> str:
    """A pipe table. It cannot span columns, so sections become its first columns."""
    frame = frame.reset_index(drop=frame.index.names == [None])
    columns = column_texts(frame)
    names = [
        ": ".join(filter(None, name)) if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    rows = [
        [escape_markdown(name) for name in names],
        ["---:" if is_numeric(cells) else "---" for cells in columns],
        *_rows(columns, escape_markdown, "**%s**", "%s"),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def html_table(frame: pd.DataFrame) -> str:
    columns = column_texts(frame)
    classes = [' class="number"' * is_numeric(cells) for cells in columns]

    def row(tag: str, cells: list[str]) -> str:
        pairs = zip(classes, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>"

    spanners = "".join(
        f'<th colspan="{width}">{escape_html(name)}</th>'
        for name, width in _spanners(frame.columns)
    )
    names = [escape_html(str(name)) for name in frame.columns.get_level_values(-1)]
    lines = [f'<tr class="spanners">{spanners}</tr>' * bool(spanners), row("th", names)]
    rows = _rows(columns, escape_html, "<b>%s</b>", "<small>%s</small>")
    for heading, members in sections(frame):
        spanning = f'<th colspan="{len(columns)}">{escape_html(heading)}</th>'
        lines.append(f'<tr class="section">{spanning}</tr>' * bool(heading))
        lines += [row("td", cells) for cells in rows[members]]
    return f'<div class="booktabs"><table>{"".join(lines)}</table></div>'


def column_texts(frame: pd.DataFrame) -> list[list[str]]:
    """Each column's cells, as they are printed."""
    columns = zip(frame.columns, frame.to_numpy(object).T, strict=True)
    return [[_cell(name, value) for value in column] for name, column in columns]


def _cell(column: object, value: object) -> str:
    """One value as text. A number becomes a `Number`, the string type that aligns right."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return number(None)
    if pd.api.types.is_integer(value):
        return Number(f"{value:,}")
    if not isinstance(value, float):
        return str(value)
    if column in _P_VALUES:
        return Number("<0.001") if value < 0.001 else number(value, ".3f")
    return number(value)


def is_numeric(cells: list[str]) -> bool:
    return all(isinstance(cell, Number) for cell in cells if cell)


def _rows(
    columns: list[list[str]], escape: Callable[[str], str], bold: str, small: str
) -> list[list[str]]:
    """The escaped cells, row by row.

    `bold` is the markup for a `Strong` (bold) number, and `small` for the "±0.9" after a number.
    """

    def marked(cell: str) -> str:
        if not isinstance(cell, Number):
            return escape(cell)
        parts = enumerate(map(escape, _SPREAD.split(cell)))
        text = "".join(small % part if index % 2 else part for index, part in parts)
        return bold % text if isinstance(cell, Strong) else text

    return [list(map(marked, row)) for row in zip(*columns, strict=True)]


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_heading(name: str, alignment: str) -> str:
    lines = heading_lines(name)
    if len(lines) == 1:
        return escape_latex(name)
    stacked = r"\\".join(map(escape_latex, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"


def _spanners(columns: pd.Index) -> list[tuple[str, int]]:
    """Each upper heading, and how many columns it spans."""
    names = columns.get_level_values(0) if columns.nlevels > 1 else []
    return [(name, len(list(group))) for name, group in groupby(names)]


def _latex_spanners(columns: pd.Index) -> list[str]:
    cells, rules, first = [], [], 1
    for name, width in _spanners(columns):
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{escape_latex(name)}}}")
        if name:
            rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}")
        first += width
    return [_latex_row(cells), " ".join(rules)] if cells else []
