"""Line charts of the change in task score over the debias rate or another setting.

The *rate* is a method's strength from 0 to 1, and a *sweep* is one method at several values of one
setting. The chart over the rate is Figure 1 of Kaneko et al. (arXiv:2309.09092).
"""

from functools import partial

import altair as alt
import pandas as pd

from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.layers import in_panels, series_channels, zero_line
from debias_impact.report.figures.tooltips import CELL_TOOLTIP, with_tooltips
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import Canvas, Look
from debias_impact.report.sweeps import Sweep
from debias_impact.report.text.captions import describe_change, make_caption
from debias_impact.results import ALL, NO_GROUP, RATE, verdicts

_LOG_SCALE_RATIO = 50


def cost_sweep_figure(selection: Selection, sweep: Sweep, banded: str = ALL) -> Figure | Absent:
    """Draws a panel per task, with a line per subset.

    Only the subset `banded` has its confidence interval drawn, since more bands would hide the
    lines.
    """
    cells = sweep.pick_rows(selection.table(view=sweep.view))
    cells = cells[cells["delta"].notna() & (cells["subset"] != NO_GROUP)]
    is_tiny = cells["verdict"] == verdicts.TOO_FEW
    cells = cells[~is_tiny]
    if cells.empty:
        return Absent("a subset with enough examples for a test")
    points = with_tooltips(cells, "swept_value", "delta", "low", "high")
    if sweep.over == RATE:  # rate 0 is the baseline
        origins = points[["task_title", "subset_title", "examples"]].drop_duplicates()
        zeros = dict.fromkeys(("swept_value", "delta", "low", "high"), 0.0)
        origins = origins.assign(arm_title="Baseline", **zeros)
        points = pd.concat([origins, points[points["swept_value"] > 0]])
    points["is_banded"] = points["subset_title"] == selection.subset_title(banded)
    draw = partial(_draw, over=sweep.over, looks=selection.subset_looks(cells["subset"]))
    wide = points["task_title"].nunique() > 1
    key = describe_change(selection, cells, f"{sweep.title}: change") + "."
    if points["is_banded"].any():
        whose = "All, the whole set" if banded == ALL else selection.subset_title(banded)
        key += f" The heavy line and its band, the interval, are those of {whose}."
    if sweep.over == RATE:
        key += " Rate 0 is the baseline."
    if wide:
        key += " Each panel has its own scale."
    if is_tiny.any():
        key += " Subsets with too few examples for a test are left out."
    title = f"Figure 1: {sweep.title}" if sweep.name == "figure1" else sweep.title
    caption = make_caption(selection, key, cells)
    return Figure(
        sweep.name,
        title,
        caption,
        without_titles(cells),
        points,
        draw,
        wide=wide,
        split_if_tall_by=("task_title", "subset_title"),
    )


def _draw(
    points: pd.DataFrame, canvas: Canvas, over: str, looks: dict[str, Look]
) -> alt.FacetChart:
    tasks = distinct(points["task_title"])
    columns = canvas.columns(len(tasks), narrowest_ems=13.5)
    series = series_channels(points["subset_title"], looks, canvas)
    base = alt.Chart().encode(
        x=setting_axis(over, points["swept_value"], canvas), color=series.color
    )
    band = (
        base.transform_filter(alt.datum.is_banded)
        .mark_area(opacity=0.12)
        .encode(y=alt.Y("low:Q"), y2=alt.Y2("high"))
    )
    if_banded = alt.when(alt.datum.is_banded)
    changes = base.encode(
        y=alt.Y(
            "delta:Q",
            title="Points (up is better)",
            scale=alt.Scale(nice=False, padding=canvas.ems(0.6)),
            axis=alt.Axis(tickCount=5),
        ),
        opacity=if_banded.then(alt.value(1)).otherwise(alt.value(0.6)),
    )
    thick, thin = alt.value(canvas.ems(0.22)), alt.value(canvas.ems(0.1))
    lines = changes.mark_line().encode(
        strokeDash=series.dash, strokeWidth=if_banded.then(thick).otherwise(thin)
    )
    dots = changes.mark_point(size=canvas.ems(0.45) ** 2).encode(
        shape=series.shape, tooltip=CELL_TOOLTIP
    )
    plot = alt.layer(
        band,
        zero_line("y"),
        lines,
        dots,
        data=points,
        width=canvas.plot_width(4 * columns, columns),
        height=canvas.height(13),
    )
    return in_panels(plot, "task_title", tasks, columns, canvas).resolve_scale(y="independent")


def setting_axis(over: str, values: pd.Series, canvas: Canvas) -> alt.X:
    """The x channel of the swept setting `over`, on a log scale where its `values` span decades."""
    axis = partial(alt.Axis, format="~f", grid=False, labelFlush=False)
    scale = partial(alt.Scale, nice=False, padding=canvas.ems(0.6))
    title = "Debias rate r" if over == RATE else over
    if 0 < _LOG_SCALE_RATIO * values.min() <= values.max():
        ticks = axis(values=distinct(values.dropna()), labelExpr="datum.value")
        return alt.X("swept_value:Q", title=title, scale=scale(type="log"), axis=ticks)
    return alt.X("swept_value:Q", title=title, scale=scale(zero=False), axis=axis(tickCount=2))
