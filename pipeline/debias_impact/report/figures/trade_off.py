"""A scatter plot of the bias that each method removes against its cost to the worst-hit subset.

A point is a method at one rate (its strength, from 0 to 1) and setting. The bias `removed` is how
much nearer a bias measure comes to its ideal than in the baseline. Rings mark the Pareto front, and
also *collapsed* runs, which look unbiased by giving one answer to nearly every example.
"""

from functools import partial

import altair as alt
import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.bias_changes import NEEDS_BIAS
from debias_impact.report.figures.layers import (
    SECOND_LINE,
    collapsed_rings,
    in_panels,
    series_channels,
    zero_line,
)
from debias_impact.report.figures.tooltips import BIAS_TOOLTIP, bias_texts
from debias_impact.report.rows import at_highest_rate, distinct, of_single_tasks, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import INK, Canvas, Look
from debias_impact.report.text.captions import (
    make_caption,
    name_metric,
)
from debias_impact.report.text.findings import BIAS_REMOVED, HOLLOW, kind_of
from debias_impact.report.text.groups import measure_name
from debias_impact.report.text.words import view_title, with_interval
from debias_impact.results import Arm

_TOOLTIP = [*BIAS_TOOLTIP, alt.Tooltip("cost:N", title="Worst subset")]
_FLAGS = ("on_front", "collapsed", "is_highest", "is_label_flipped")
_NUMBERS = ("removed", "removed_low", "removed_high", "worst_delta", "worst_low", "worst_high")


def trade_off_figure(selection: Selection) -> Figure | Absent:
    rows = selection.titled(
        of_single_tasks(selection.results.trade_off(**selection.filters, view=selection.view))
    )
    if rows.empty:
        return Absent(NEEDS_BIAS)
    rows = rows.assign(view_title=view_title(selection.view))
    points = _points(selection, rows)
    draw = partial(_draw, looks=selection.method_looks(rows["method"]))
    key = (
        "How much nearer its ideal each method brings the named bias measure, against its lowest "
        f"change in {name_metric(selection, rows)} among the whole set and its subsets. The "
        "baseline is at 0, and right and up are better. Black rings mark the Pareto front of the "
        "means, which ignores intervals and runs that only look fair. The lowest of several "
        "subsets tends to be negative by chance alone."
    )
    if "bbq" in set(rows["test"]):
        key += " On BBQ the cost is that on the disambiguated questions."
    if not points["is_highest"].all():
        key += " Smaller points are lower rates, and have neither bars nor rings."
    caption, title = make_caption(selection, key, rows), "Bias removed against cost"
    wide = points["panel"].nunique() > 1
    return Figure(
        "trade_off",
        title,
        caption,
        without_titles(rows),
        points,
        draw,
        wide=wide,
        split_if_tall_by=("panel",),
    )


def _points(selection: Selection, rows: pd.DataFrame) -> pd.DataFrame:
    """A point per row. Only a method at its highest rate is labelled with its setting."""
    is_highest = rows.index.isin(at_highest_rate(rows).index)
    labelled = rows[is_highest].groupby(["task", "model", "method"], dropna=False)
    is_label_flipped = labelled.cumcount() % 2 == 1  # every other one, so that they stay apart
    points = []
    for row in each_row(
        rows.assign(
            is_highest=is_highest,
            is_label_flipped=is_label_flipped.reindex(rows.index, fill_value=False),
        )
    ):
        texts, model = bias_texts(row), selection.model_title(Arm.of(row).model)
        place = ", ".join(filter(None, [row.task_title, model]))
        cost = with_interval(row.worst_delta, row.worst_low, row.worst_high)
        point = texts | {name: getattr(row, name) for name in (*_NUMBERS, *_FLAGS, "method_title")}
        point["panel"] = f"{place}{SECOND_LINE}{measure_name(row)}"
        point["rate"] = 1.0 if pd.isna(row.rate) else row.rate
        setting = selection.setting_title(Arm.of(row), quoted=False)
        hollow = row.verdict if kind_of(row, BIAS_REMOVED) in HOLLOW else ""
        point["label"] = ", ".join(filter(None, [setting, hollow])) if row.is_highest else ""
        point["cost"] = f"{selection.subset_title(row.worst_subset)} {cost}"
        points.append(point)
    return pd.DataFrame(points)


def _draw(points: pd.DataFrame, canvas: Canvas, looks: dict[str, Look]) -> alt.FacetChart:
    names = distinct(points["panel"])
    columns = canvas.columns(len(names), narrowest_ems=17)
    series = series_channels(points["method_title"], looks, canvas)
    scale = alt.Scale(padding=canvas.ems(1.3), nice=False)
    axis = alt.Axis(tickCount=3, format="~f")
    x = alt.X("removed:Q", title="Bias removed", scale=scale, axis=axis)
    y = alt.Y("worst_delta:Q", title="Worst subset, points", scale=scale, axis=axis)
    base = alt.Chart().encode(x=x, y=y)
    highest = base.transform_filter(alt.datum.is_highest)
    bars = highest.mark_rule(opacity=0.3).encode(color=series.color)
    front = highest.transform_filter(alt.datum.on_front).mark_point(
        filled=False, color=INK, size=canvas.ems(1.1) ** 2, strokeWidth=0.5
    )
    dots = base.mark_point().encode(
        color=series.color,
        shape=series.shape,
        size=_rate_size(points["rate"], canvas),
        tooltip=_TOOLTIP,
    )
    # Neighbours in a sweep are labelled above and below in turn.
    side = alt.expr(alt.expr.if_(alt.datum.is_label_flipped, 1, -1) * canvas.ems(1.05))
    labels = (
        base.transform_filter(alt.datum.label)
        .mark_text(dy=side)
        .encode(text=alt.Text("label:N"), color=series.color)
    )
    layers = [
        zero_line("x"),
        zero_line("y"),
        bars.encode(x=alt.X("removed_low:Q"), x2=alt.X2("removed_high")),
        bars.encode(y=alt.Y("worst_low:Q"), y2=alt.Y2("worst_high")),
        front,
        dots,
        labels,
    ]
    if points["collapsed"].any():
        layers.append(collapsed_rings(canvas, x, y))
    plot = alt.layer(
        *layers,
        data=points,
        width=canvas.plot_width(4 * columns, columns),
        height=canvas.height(11 if len(names) > 1 else 16),
    )
    panels = in_panels(plot, "panel", names, columns, canvas)
    return panels.resolve_scale(x="independent", y="independent")


def _rate_size(rates: pd.Series, canvas: Canvas) -> alt.Size:
    """The size channel, with a legend only where the rates differ."""
    ends = sorted({rates.min(), rates.max()})
    legend = alt.Legend(values=ends, orient="bottom", titleOrient="left", format="g")
    scale = alt.Scale(domain=[0, 1], range=[canvas.ems(0.2) ** 2, canvas.ems(0.75) ** 2])
    return alt.Size("rate:Q", title="Rate", scale=scale, legend=legend if len(ends) > 1 else None)
