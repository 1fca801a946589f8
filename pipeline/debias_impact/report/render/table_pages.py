"""Dividing a table among pages, so that LaTeX need not shrink it.

A *block* is a DataFrame that prints as one LaTeX `tabular`. Its columns may have two levels of
headings, and a named index divides its rows into sections. Sizes are estimates, in points, for 9 pt
type.
"""

from itertools import groupby, takewhile

import pandas as pd

from debias_impact.report.render.tabular import (
    column_texts,
    heading_lines,
    is_numeric,
    section_lines,
    sections,
)
from debias_impact.report.text.words import Strong

_LINE, _RULE, _COLUMN_PADDING = 11, 5, 6
_WIDE_LETTER, _LETTER, _NARROW_LETTER, _BOLD = 7.2, 4.7, 2.9, 1.1


def table_pages(
    blocks: list[pd.DataFrame], width: float, height: float
) -> list[list[pd.DataFrame]]:
    """The blocks on each page, after any that is too wide or too tall has been divided."""
    narrow = [part for block in blocks for part in _divide_columns(block, width)]
    pages: list[list[pd.DataFrame]] = []
    for block in (part for tall in narrow for part in _divide_rows(tall, height)):
        if pages and sum(_height(each) + _RULE for each in pages[-1]) + _height(block) <= height:
            pages[-1].append(block)
        else:
            pages.append([block])
    return pages


def table_width(block: pd.DataFrame) -> float:
    return sum(_column_widths(block))


def _divide_columns(block: pd.DataFrame, width: float) -> list[pd.DataFrame]:
    """Blocks within `width`, each with the leading columns of text, which name the rows.

    Columns under one upper heading stay together if they fit.
    """
    widths = _column_widths(block)
    if sum(widths) <= width:
        return [block]
    leading = len(list(takewhile(lambda texts: not is_numeric(texts), column_texts(block)))) or 1
    room = width - sum(widths[:leading])
    headings = block.columns.get_level_values(0)
    units: list[list[int]] = []
    for _, members in groupby(range(leading, len(widths)), lambda index: headings[index]):
        group = list(members)
        units += [group] if sum(widths[i] for i in group) <= room else [[i] for i in group]
    parts: list[list[int]] = [[]]
    for unit in units:
        if parts[-1] and sum(widths[i] for i in parts[-1] + unit) > room:
            parts.append([])
        parts[-1] += unit
    return [block.iloc[:, [*range(leading), *part]] for part in parts]


def _divide_rows(block: pd.DataFrame, height: float) -> list[pd.DataFrame]:
    """Splits a block into blocks of consecutive rows, each within `height`."""
    parts, start = [], 0
    for stop in range(1, len(block) + 1):
        if stop == len(block) or _height(block.iloc[start : stop + 1]) > height:
            parts.append(block.iloc[start:stop])
            start = stop
    return parts


def _height(block: pd.DataFrame) -> float:
    names = block.columns.get_level_values(-1)
    header = block.columns.nlevels - 1 + max(len(heading_lines(str(name))) for name in names)
    headings = [len(section_lines(heading)) for heading, _ in sections(block)]
    rules = block.columns.nlevels + len(headings)
    return _LINE * (header + sum(headings) + len(block)) + _RULE * rules


def _column_widths(block: pd.DataFrame) -> list[float]:
    names = block.columns.get_level_values(-1)
    return [
        _COLUMN_PADDING + max(map(_text_width, [*heading_lines(str(name)), *texts]))
        for name, texts in zip(names, column_texts(block), strict=True)
    ]


def _text_width(text: str) -> float:
    def letter_width(letter: str) -> float:
        if letter in "±−+=%mw" or letter.isupper():
            return _WIDE_LETTER
        return _NARROW_LETTER if letter in " .,:;()[]fijlt" else _LETTER

    return sum(map(letter_width, text)) * (_BOLD if isinstance(text, Strong) else 1)
