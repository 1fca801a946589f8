"""Formats probabilities of any size for the app's Probe page, as text or a table with bars."""

from collections.abc import Sequence

import pandas as pd

from debias_impact.report.render.escaping import escape_html
from debias_impact.report.text.words import number

_SMALLEST_PLAIN = 0.001
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_probability(value: float) -> str:
    """A probability to two significant digits or more: "0.482", "0.0031" or "1.2 × 10⁻⁶"."""
    if not 0 < value < _SMALLEST_PLAIN:
        return number(value, ".4f" if 0 < value < 0.01 else ".3f")
    return format_power(value)


def format_power(value: float) -> str:
    """A number in scientific notation, such as "1.2 × 10⁻⁶"."""
    mantissa, _, exponent = f"{value:.1e}".partition("e")
    return f"{mantissa} × 10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def bars_html(heading: str, values: pd.DataFrame, full_bar: float | None = 1) -> str:
    """An HTML table with a row per name in the index of `values`, and a bar in each cell.

    `full_bar` is the value that fills a cell. None is for values that are not probabilities, such
    as a regression's outputs, and draws no bars.
    """

    def cell(value: float) -> str:
        if full_bar is None:
            return f"<td>{number(value)}</td>"
        if pd.isna(value):
            return "<td>unknown word</td>"
        return f'<td style="--bar:{value / full_bar:.0%}">{format_probability(value)}</td>'

    rows = [
        f"<tr>{_headings([name])}{''.join(map(cell, row))}</tr>"
        for name, row in zip(values.index, values.to_numpy(), strict=True)
    ]
    head = _headings([heading, *values.columns])
    return f'<table class="bars"><thead><tr>{head}</tr></thead>{"".join(rows)}</table>'


def _headings(names: Sequence[str]) -> str:
    return "".join(f"<th>{escape_html(name)}</th>" for name in names)
