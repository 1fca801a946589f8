"""The figure of each subset's minimum detectable effect, at 80% power and p < 0.05.

It shows where a result of "no significant change" says little, since only a large change in score
could have been found.
"""

from functools import partial

import altair as alt
import pandas as pd
from altair.typing import ChartType

from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Figure
from debias_impact.report.figures.layers import bands, in_panels, name_axis, series_channels
from debias_impact.report.rows import (
    at_highest_rate,
    distinct,
    row_keys,
    typical_detectable,
    with_keys,
    without_titles,
)
from debias_impact.report.selection import Selection
from debias_impact.report.style import MUTED, Canvas, Look
from debias_impact.report.text.captions import (
    make_caption,
    name_metric,
)
from debias_impact.results import AVERAGE, verdicts

_PLACE = ("task", "split", "subset")
_LIMIT = verdicts.ACCEPTABLE_POINTS
_TOOLTIP = [
    alt.Tooltip("task_title:N", title="Task"),
    alt.Tooltip("subset_title:N", title="Subset"),
    alt.Tooltip("n:N", title="Examples"),
    alt.Tooltip("detectable:N", title="Points"),
]


def detectable_figure(selection: Selection, view: str | None = None) -> Figure | Absent:
    """Draws a row per task and a point per subset; a panel per base model if there are several.

    `view` names the lexicon and the kind of matching that make the subsets.
    """
    cells = at_highest_rate(selection.table(view=view))
    if cells.empty:
        return Absent(NEEDS_PAIR)
    typical = typical_detectable(cells)
    if typical.empty:
        return Absent("a subset with enough examples for a test")
    points = typical.round(2)
    has_panels = len(selection.results.models) > 1
    if has_panels:
        points["model"] = points["model"].map(selection.model_title)
    ends = min(*typical["detectable"], _LIMIT), max(*typical["detectable"], _LIMIT)
    looks = selection.subset_looks(typical["subset"])
    draw = partial(_draw, ends=ends, looks=looks, has_panels=has_panels)
    tested = cells[with_keys(cells, _PLACE, row_keys(typical, _PLACE))]
    key = (
        f"The smallest true change in {name_metric(selection, tested)} that each subset would "
        "detect four times in five, at p < 0.05 before correction."
    )
    if cells.groupby(["model", "task"], dropna=False)["arm"].nunique().max() > 1:
        key += " Each point is the median over the methods"
        key += " of that model." if has_panels else "."
    key += f" The dashed line is {_LIMIT:g} points, the largest loss that counts as acceptable."
    if len(tested) < (cells["task"] != AVERAGE).sum():
        key += " Subsets that cannot be tested are left out."
    return Figure(
        "detectable",
        "What each subset could detect",
        make_caption(selection, key, tested, intervals="tests only"),
        without_titles(typical),
        points,
        draw,
        split_if_tall_by=("model", "task_title", "subset_title"),
    )


def _draw(
    points: pd.DataFrame,
    canvas: Canvas,
    ends: tuple[float, float],
    looks: dict[str, Look],
    has_panels: bool,
) -> ChartType:
    tasks = distinct(points["task_title"])
    series = series_channels(points["subset_title"], looks, canvas)
    steps = (1, 3) if ends[1] > 12 * ends[0] else (1, 1.5, 2, 3, 5, 7)
    ticks = [step * 10.0**power for power in range(-2, 3) for step in steps]
    x = alt.X(
        "detectable:Q",
        title="Points (left is better)",
        scale=alt.Scale(type="log", domain=[ends[0] / 1.3, ends[1] * 1.3], nice=False),
        axis=alt.Axis(values=ticks, format="~r"),
    )
    y = alt.Y("task_title:N", title=None, scale=bands(tasks), axis=name_axis(canvas, grid=True))
    limit = (
        alt.Chart()
        .transform_aggregate(rows="count()")  # one line, rather than one for each row
        .mark_rule(color=MUTED, strokeDash=[4, 3])
        .encode(x=alt.XDatum(_LIMIT, type="quantitative"))
    )
    dots = (
        alt.Chart()
        .mark_point()
        .encode(x=x, y=y, color=series.color, shape=series.shape, tooltip=_TOOLTIP)
    )
    plot = alt.layer(
        limit,
        dots,
        data=points,
        width=canvas.plot_width(canvas.label_ems(tasks)),
        height=canvas.height(1.9) * max(len(tasks), 2),
    )
    return in_panels(plot, "model", distinct(points["model"]), 1, canvas) if has_panels else plot
