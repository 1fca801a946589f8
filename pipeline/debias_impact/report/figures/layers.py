"""The Altair scales, axes, legends and layers that several figures share.

Figures write each channel in full, as in `x=alt.X("delta:Q", title="Points")`. A bare string takes
Altair milliseconds longer, and its chained setters, such as `.title()`, are not safe in threads.
Layers have no data of their own: the finished chart holds it, which saves hashing it for each.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import altair as alt
import pandas as pd
from altair.typing import ChartType

from debias_impact.report.style import LOSS, MUTED, Canvas, Look

SECOND_LINE = " | "  # in a label, starts a new line


def in_order(order: Iterable[str], drawn: Iterable[str]) -> list[str]:
    """The names of `order` that are among those `drawn`."""
    present = set(drawn)
    return [name for name in order if name in present]


def bands(names: Sequence[str], padding: float = 0) -> alt.Scale:
    """A scale that gives each name an equal band, in this order."""
    return alt.Scale(type="band", domain=names, paddingInner=padding, paddingOuter=padding / 2)


def name_axis(canvas: Canvas, **options: Any) -> alt.Axis:
    """An axis whose labels are names, with long ones shortened."""
    return alt.Axis(labelExpr=shortened("datum.label", canvas.longest_label), **options)


def shortened(expression: str, length: int) -> str:
    """The Vega expression for a text cut to `length` characters."""
    # An arm's name ends in its setting and its model, so the middle is what it can spare.
    return f"truncate({expression}, {length}, 'center')"


def name_legend(names: Sequence[str], canvas: Canvas, **options: Any) -> alt.Legend:
    """A legend of `names`, in as many columns as fit the page."""
    symbol_ems = 2.2
    in_one_row = sum(symbol_ems + canvas.label_ems([name]) for name in names) + 6
    columns = len(names)
    if canvas.ems(in_one_row) > canvas.page_width:
        columns = canvas.columns(len(names), symbol_ems + canvas.label_ems(names), labels_ems=4)
    label = shortened("datum.label", canvas.longest_label)
    return alt.Legend(columns=columns, labelExpr=label, **options)


class Series(NamedTuple):
    """The channels that tell series apart. Points take `shape`, and lines take `dash`."""

    names: list[str]
    color: alt.Color
    shape: alt.Shape
    dash: alt.StrokeDashValue


def series_channels(
    values: pd.Series, looks: Mapping[str, Look], canvas: Canvas, has_legend: bool = True
) -> Series:
    """The channels for a column of the drawn points, whose `values` are keys of `looks`."""
    column, names = str(values.name), in_order(looks, values)
    color = alt.Color(
        f"{column}:N",
        title=None,
        scale=alt.Scale(domain=names, range=[looks[name].colour for name in names]),
        legend=name_legend(names, canvas) if has_legend else None,
    )
    shape = alt.Shape(
        f"{column}:N",
        title=None,
        scale=alt.Scale(domain=names, range=[looks[name].shape for name in names]),
        legend=name_legend(names, canvas, symbolStrokeWidth=0) if has_legend else None,
    )
    # A scale of dashes would join the legend, and fray the edges of its symbols.
    dashes: list[Any] = [
        alt.value(looks[name].dash, test=alt.FieldEqualPredicate(field=column, equal=name))
        for name in names
    ]
    return Series(names, color, shape, alt.StrokeDashValue([1, 0], condition=dashes))


def zero_line(channel: Literal["x", "y"]) -> alt.Chart:
    """A line across the plot where `channel` is 0."""
    # The aggregate makes it one line, rather than one for each row.
    line = alt.Chart().transform_aggregate(rows="count()").mark_rule(color=MUTED)
    if channel == "x":
        return line.encode(x=alt.XDatum(0, type="quantitative"))
    return line.encode(y=alt.YDatum(0, type="quantitative"))


def collapsed_rings(canvas: Canvas, x: alt.X, y: alt.Y) -> alt.Chart:
    """A ring round each `collapsed` point, where a run gave one answer to nearly every example."""
    stroke = alt.StrokeDatum(
        "A run collapsed",
        scale=alt.Scale(range=[LOSS]),
        legend=alt.Legend(symbolSize=canvas.ems(0.9) ** 2, symbolType="circle"),
    )
    return (
        alt.Chart()
        .transform_filter(alt.datum.collapsed)
        .mark_point(filled=False, size=canvas.ems(1.2) ** 2, strokeWidth=canvas.ems(0.12))
        .encode(x=x, y=y, stroke=stroke)
    )


def in_panels(
    plot: ChartType, column: str, names: Sequence[str], columns: int, canvas: Canvas
) -> alt.FacetChart:
    """Facets `plot` by `column`, with a panel for each of `names` and titles shortened to fit."""
    letters = max(int(plot.width / canvas.ems(0.56)) + 6, 16)
    title = shortened("datum.label", letters)
    if all(SECOND_LINE in name for name in names):
        lines = (shortened(f"split(datum.label, '{SECOND_LINE}')[{i}]", letters) for i in (0, 1))
        title = f"[{', '.join(lines)}]"
    facet = alt.Facet(f"{column}:N", title=None, sort=names, header=alt.Header(labelExpr=title))
    panels = plot.facet(facet, columns=columns)
    # A shared axis would also stand under the empty places of the last row.
    return panels.resolve_axis(x="independent") if len(names) % columns else panels
