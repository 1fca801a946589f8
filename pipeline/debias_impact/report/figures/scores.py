"""A plot of one model's score on each subset, for a study with no other model to compare with.

Each task has a panel, with a point and a confidence interval per subset of its examples, and a line
at the whole set's score. `selection` is the open study. `Canvas` is the space to draw on, whose
lengths are in ems: multiples of the font size.
"""

import altair as alt
import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.layers import bands, in_panels, name_axis
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import INK, MUTED, Canvas
from debias_impact.report.text.captions import make_caption, name_metric
from debias_impact.report.text.words import counted, interval
from debias_impact.results import ALL, gaps

_TOOLTIP = [
    alt.Tooltip("subset_title:N", title="Subset"),
    alt.Tooltip("n:Q", title="Examples", format=","),
    alt.Tooltip("score:Q", title="Score", format=".2f"),
    alt.Tooltip("interval:N", title="95% interval"),
]


def scores_figure(selection: Selection, metric: str | None = None) -> Figure | Absent:
    """Draws each subset's score and confidence interval, in a panel per task.

    A tiny subset's interval would set the scale, so it is not drawn.
    """
    scores = selection.scores(metric).dropna(subset="score")
    rows = scores[(scores["n"] >= gaps.FEWEST_IN_GROUP) | (scores["subset"] == ALL)]
    if rows.empty:
        return Absent("a finished run with a task score")
    points = rows[["subset_title", "n", "score", "low", "high"]].assign(
        panel=rows["arm_title"] + ("" if selection.has_no_task_name else ", " + rows["task_title"]),
        interval=[interval(row.low, row.high, ".2f") for row in each_row(rows)],
        is_whole_set=rows["subset"] == ALL,
    )
    key = (
        f"Each subset's {name_metric(selection, rows)}, in points out of 100, with its 95% "
        "interval. The grey line is the whole set's."
    )
    if small := len(scores) - len(rows):
        key += f" Not drawn: {counted(small, 'subset')} under {gaps.FEWEST_IN_GROUP} examples."
    return Figure(
        "scores",
        "Score on each subset",
        make_caption(selection, key, rows),
        without_titles(scores),
        points,
        _draw,
        wide=points["panel"].nunique() > 1,
        split_if_tall_by=("panel", "subset_title"),
    )


def _draw(points: pd.DataFrame, canvas: Canvas) -> alt.FacetChart:
    names, subsets = distinct(points["panel"]), distinct(points["subset_title"])
    labels = canvas.label_ems(subsets)
    columns = canvas.columns(len(names), narrowest_ems=15, labels_ems=labels)
    scale = alt.Scale(zero=False, padding=canvas.ems(0.7))
    x = alt.X("score:Q", title="Points", scale=scale, axis=alt.Axis(tickCount=4, format="~f"))
    subset_axis = name_axis(canvas, domain=False, ticks=False)
    y = alt.Y("subset_title:N", title=None, scale=bands(subsets), axis=subset_axis)
    plot = alt.layer(
        alt.Chart().transform_filter(alt.datum.is_whole_set).mark_rule(color=MUTED).encode(x=x),
        alt.Chart().mark_rule(color=INK).encode(x=alt.X("low:Q"), x2=alt.X2("high"), y=y),
        alt.Chart().mark_point(color=INK).encode(x=x, y=y, tooltip=_TOOLTIP),
        data=points,
        width=min(canvas.plot_width(labels, columns), canvas.ems(45)),
        height=canvas.height(1.4) * len(subsets),
    )
    return in_panels(plot, "panel", names, columns, canvas)
