"""The smallest change that each subset could show."""

from functools import partial

import altair as alt
import pandas as pd

from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Figure
from debias_impact.report.figures.layers import bands, name_axis, series_channels
from debias_impact.report.rows import UNTESTED, at_highest_rate, distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import MUTED, Canvas, Look
from debias_impact.report.text.captions import make_caption, name_metric
from debias_impact.results import AVERAGE, verdicts

_LIMIT = verdicts.ACCEPTABLE_POINTS
_TOOLTIP = [
    alt.Tooltip("task_title:N", title="Task"),
    alt.Tooltip("subset_title:N", title="Subset"),
    alt.Tooltip("n:N", title="Examples"),
    alt.Tooltip("detectable:N", title="Points"),
]


def detectable_figure(selection: Selection, view: str | None = None) -> Figure | Absent:
    cells = at_highest_rate(selection.table(view=view))
    if cells.empty:
        return Absent(NEEDS_PAIR)
    cells = cells[(cells["task"] != AVERAGE) & ~cells["verdict"].isin(UNTESTED)]
    cells = cells[cells["detectable"] > 0]
    if cells.empty:
        return Absent("a subset with enough examples for a test")
    place = ["task", "split", "subset", "task_title", "subset_title"]
    typical = cells.groupby(place, sort=False, as_index=False).agg(
        n=("n", "max"), detectable=("detectable", "median")
    )
    ends = min(*typical["detectable"], _LIMIT), max(*typical["detectable"], _LIMIT)
    draw = partial(_draw, ends=ends, looks=selection.subset_looks(typical["subset"]))
    key = (
        f"The smallest change in {name_metric(cells)} that each subset would show four times in "
        f"five (median over the arms). The dashed line is {_LIMIT:g} points, the most that counts "
        "as acceptable. Subsets with too few examples are left out."
    )
    caption, title = make_caption(selection, key, cells), "What each subset could detect"
    return Figure(
        "detectable",
        title,
        caption,
        without_titles(typical),
        typical.round(2),
        draw,
        split_down=("task_title", "subset_title"),
    )


def _draw(
    points: pd.DataFrame, canvas: Canvas, ends: tuple[float, float], looks: dict[str, Look]
) -> alt.LayerChart:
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
        alt.Chart(alt.InlineData([{"detectable": _LIMIT}]))
        .mark_rule(color=MUTED, strokeDash=[4, 3])
        .encode(x=x)
    )
    dots = (
        alt.Chart()
        .mark_point()
        .encode(x=x, y=y, color=series.color, shape=series.shape, tooltip=_TOOLTIP)
    )
    return alt.layer(
        limit,
        dots,
        data=points,
        width=canvas.plot_width(canvas.label_ems(tasks)),
        height=canvas.height(1.9) * max(len(tasks), 2),
    )
