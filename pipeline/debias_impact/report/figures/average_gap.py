"""The figure of each subset's excess change, averaged over tasks.

The *excess change* (the column `gap`) is a subset's change in score minus the whole set's. The
paper that the project replicates (Kaneko et al.) claims that it is negative: that the whole set
understates what debiasing costs on examples with female, male or occupation words.
"""

from functools import partial

import altair as alt
import pandas as pd
from altair.typing import ChartType

from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.layers import (
    bands,
    in_order,
    name_axis,
    series_channels,
    zero_line,
)
from debias_impact.report.figures.tooltips import CELL_TOOLTIP, with_tooltips
from debias_impact.report.rows import at_highest_rate, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import Canvas, Look
from debias_impact.report.text.captions import (
    EXCESS_MEANS,
    describe_change,
    make_caption,
)
from debias_impact.results import AVERAGE, FEWEST_FOR_AVERAGE


def average_gap_figure(selection: Selection, cells: pd.DataFrame | None = None) -> Figure | Absent:
    """Draws a point and confidence interval per method and subset.

    `cells` are rows of `Selection.table`; by default each method's at its highest rate.
    """
    cells = at_highest_rate(selection.table()) if cells is None else cells
    gaps = cells[(cells["task"] == AVERAGE) & cells["gap"].notna()]
    if gaps.empty:
        return Absent(f"several tasks whose subsets have at least {FEWEST_FOR_AVERAGE} examples")
    points = with_tooltips(gaps, "gap", "gap_low", "gap_high")
    looks = selection.subset_looks(gaps["subset"])
    draw = partial(_draw, arm_order=selection.arm_titles(gaps), looks=looks)
    key = (
        f"{describe_change(selection, gaps, 'Excess change')}: {EXCESS_MEANS}, averaged over "
        "tasks. Left of zero, the subset fares worse."
    )
    caption = make_caption(selection, key, gaps)
    return Figure(
        "average_gap",
        "Excess change, averaged over tasks",
        caption,
        without_titles(gaps),
        points,
        draw,
        split_if_tall_by=("arm_title", "subset_title"),
    )


def _draw(
    points: pd.DataFrame, canvas: Canvas, arm_order: list[str], looks: dict[str, Look]
) -> ChartType:
    arms = in_order(arm_order, points["arm_title"])
    series = series_channels(points["subset_title"], looks, canvas)
    base = alt.Chart().encode(
        y=alt.Y("arm_title:N", title=None, scale=bands(arms, 0.25), axis=name_axis(canvas)),
        yOffset=alt.YOffset("subset_title:N", title=None, sort=series.names),
        color=series.color,
    )
    x = alt.X("gap:Q", title="Excess change (left is worse)", axis=alt.Axis(tickCount=6))
    return alt.layer(
        zero_line("x"),
        base.mark_rule().encode(x=alt.X("gap_low:Q"), x2=alt.X2("gap_high")),
        base.mark_point().encode(x=x, shape=series.shape, tooltip=CELL_TOOLTIP),
        data=points,
        width=canvas.plot_width(canvas.label_ems(arms)),
        height=canvas.height(len(series.names) + 0.7) * len(arms),
    )
