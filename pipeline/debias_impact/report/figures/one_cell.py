"""Two figures that look closely at one method's change in score on one task.

One shows each subset's confidence interval and single seeds. The other sets a subset against random
subsets of its size, as a randomisation test would. A `cell` is a row of `Selection.table`: the
method's change (`delta`) on one subset.
"""

from functools import partial

import altair as alt
import pandas as pd
from altair.typing import ChartType

from debias_impact.report.exhibits import Figure
from debias_impact.report.figures.layers import bands, name_axis, series_channels, zero_line
from debias_impact.report.figures.tooltips import CELL_TOOLTIP, with_tooltips
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import MUTED, Canvas, Look
from debias_impact.report.text.captions import (
    describe_change,
    make_caption,
    name_metric,
)

_CHANGE_AXIS = "Change in points (right is better)"


def intervals_figure(selection: Selection, cells: pd.DataFrame, per_seed: pd.DataFrame) -> Figure:
    """Draws each subset's change with its confidence interval, and a tick for each seed.

    `cells` has a row per subset, and `per_seed` has the columns `subset`, `seed` and `delta`.
    """
    if per_seed["seed"].nunique() == 1:  # its tick would only repeat the point
        per_seed = per_seed[:0]
    seeds = selection.titled(per_seed)[["subset_title", "seed", "delta"]].assign(is_seed=True)
    means = with_tooltips(cells, "delta", "low", "high").assign(is_seed=False)
    points = pd.concat([means, seeds]) if len(seeds) else means
    draw = partial(_draw_intervals, looks=selection.subset_looks(cells["subset"]))
    place = f"{cells['arm_title'].iloc[0]} on {cells['task_title'].iloc[0]}"
    key = f"{describe_change(selection, cells)}."
    if len(seeds):
        key += " Grey ticks are single seeds."
    caption = make_caption(selection, key, cells)
    return Figure("intervals", place, caption, without_titles(cells), points, draw)


def _draw_intervals(points: pd.DataFrame, canvas: Canvas, looks: dict[str, Look]) -> ChartType:
    subsets = distinct(points["subset_title"])
    series = series_channels(points["subset_title"], looks, canvas, has_legend=False)
    x = alt.X("delta:Q", title=_CHANGE_AXIS, axis=alt.Axis(tickCount=5))
    y = alt.Y("subset_title:N", title=None, scale=bands(subsets), axis=name_axis(canvas))
    seeds = (
        alt.Chart()
        .transform_filter(alt.datum.is_seed)
        .mark_tick(color=MUTED, size=canvas.ems(0.55), yOffset=canvas.ems(0.75))
        .encode(x=x, y=y, tooltip=[alt.Tooltip("seed:N", title="Seed")])
    )
    means = (
        alt.Chart()
        .transform_filter(~alt.datum.is_seed)
        .encode(y=y, color=series.color, tooltip=CELL_TOOLTIP)
    )
    return alt.layer(
        zero_line("x"),
        seeds,
        means.mark_rule().encode(x=alt.X("low:Q"), x2=alt.X2("high")),
        means.mark_point().encode(x=x, shape=series.shape),
        data=points,
        width=canvas.plot_width(canvas.label_ems(subsets)),
        height=canvas.height(2.3) * len(subsets),
    )


def random_subsets_figure(selection: Selection, cell: pd.DataFrame, draws: pd.DataFrame) -> Figure:
    """Draws a histogram of the change on random subsets, with a line at the real subset's.

    `cell` is the real subset's one row, and `draws` has the `delta` of each random subset.
    """
    row = cell.iloc[0]
    colour = selection.subset_looks([row["subset"]])[row["subset_title"]].colour
    own = cell[["delta", "subset_title"]].assign(is_random=False)
    points = pd.concat([draws[["delta"]].assign(is_random=True), own])
    draw = partial(_draw_histogram, colour=colour)
    metric = name_metric(selection, cell)
    key = (
        f"{row['arm_title']} on {row['task_title']}: the change in {metric} on {len(draws):,} "
        f"random subsets of {row['n']:,} examples, and on “{row['subset_title']}” (the "
        "line). The bars vary only in their examples: the models are the same."
    )
    caption = make_caption(selection, key, cell, intervals="none")
    return Figure("random_subsets", "Against random subsets", caption, draws, points, draw)


def _draw_histogram(points: pd.DataFrame, canvas: Canvas, colour: str) -> ChartType:
    x = alt.X("delta:Q", bin=alt.Bin(maxbins=30), title=_CHANGE_AXIS, axis=alt.Axis(format="~f"))
    bars = (
        alt.Chart()
        .transform_filter(alt.datum.is_random)
        .mark_bar(color="#c3c8d2", binSpacing=0.5)
        .encode(x=x, y=alt.Y("count()", title="Random subsets", axis=alt.Axis(tickCount=3)))
    )
    own = alt.Chart().transform_filter(~alt.datum.is_random).encode(x=alt.X("delta:Q"))
    label = own.mark_text(color=colour, fontWeight="bold", y=-canvas.ems(0.7))
    return alt.layer(
        bars,
        own.mark_rule(color=colour, strokeWidth=canvas.ems(0.2)),
        label.encode(text=alt.Text("subset_title:N")),
        data=points,
        width=canvas.plot_width(4),
        height=canvas.height(8),
    )
