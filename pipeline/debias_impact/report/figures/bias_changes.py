"""Changes in bias, on a scale where right is less biased, whatever the measure's ideal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import altair as alt
import pandas as pd

from debias_impact.frames import each_row, filtered
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.estimates import (
    estimate,
    estimate_layers,
    explain_share,
    extent,
    share_removed,
)
from debias_impact.report.figures.layers import SECOND_LINE, bands, in_panels, name_axis
from debias_impact.report.figures.tooltips import BIAS_TOOLTIP, bias_texts
from debias_impact.report.rows import (
    at_highest_rate,
    distinct,
    headline_bias,
    of_main_measures,
    without_titles,
)
from debias_impact.report.selection import Selection
from debias_impact.report.style import MUTED, Canvas
from debias_impact.report.text.captions import (
    CORRECTED,
    make_caption,
    name_reference,
)
from debias_impact.report.text.findings import BIAS_REMOVED
from debias_impact.report.text.words import from_to
from debias_impact.report.titles import short_measure_title
from debias_impact.results import describe_measure

NEEDS_BIAS = "a measure of bias, for a method and its reference with the same seed"
_BESIDE = "Beside each bar are the scores before → after."


def bias_summary_figure(selection: Selection, against: str | None = None) -> Figure | Absent:
    """A panel for each test's main measures, all on one scale."""
    rows = headline_bias(selection, selection.bias(against))
    if rows.empty:
        return Absent(NEEDS_BIAS)

    def panel_title(row: Any) -> str:
        measure = describe_measure(row.test, row.name)
        place = f"{row.task_title}: {measure.direction}"
        return f"{short_measure_title(measure.title)}{SECOND_LINE}{place}"

    points = _points(selection, rows, panel_title, share_removed)
    key = f"{explain_share(name_reference(selection, rows))} {_BESIDE} {CORRECTED}"
    return Figure(
        "bias_summary",
        "Bias removed, on each main measure",
        make_caption(selection, key, rows),
        without_titles(rows),
        points,
        partial(_draw, axis_title="% removed (right is less biased)", ends=extent(points)),
        wide=points["panel"].nunique() > 1,
        split_down=("panel", "arm_title"),
    )


def leading_measure_figure(selection: Selection, test: str) -> Figure | Absent:
    """`measure_figure` for the first of a test's main measures that the selection has."""
    rows = of_main_measures(at_highest_rate(filtered(selection.bias(), test=[test])))
    return measure_figure(selection, filtered(rows, name=distinct(rows["name"])[:1]))


def measure_figure(selection: Selection, rows: pd.DataFrame) -> Figure | Absent:
    """A panel per task, in the measure's own units. `rows` are the bias table's for one measure."""
    rows = rows[rows["removed"].notna()]
    if rows.empty:
        return Absent(NEEDS_BIAS)
    test = rows["test"].iloc[0]
    measure = describe_measure(test, rows["name"].iloc[0])
    points = _points(
        selection,
        rows,
        lambda row: row.task_title,
        lambda row: estimate(row, BIAS_REMOVED),
    )
    key = (
        f"{measure.title} ({measure.direction}): how much nearer its ideal each method comes than "
        f"{name_reference(selection, rows)}. {_BESIDE} {CORRECTED}"
    )
    axis = f"Toward {measure.ideal:g} (right is {'less biased' if measure.is_bias else 'better'})"
    return Figure(
        f"bias_{test}",
        measure.title,
        make_caption(selection, key, rows),
        without_titles(rows),
        points,
        partial(_draw, axis_title=axis, ends=extent(points)),
        wide=points["panel"].nunique() > 1,
        split_down=("panel", "arm_title"),
    )


def _points(
    selection: Selection,
    rows: pd.DataFrame,
    panel_title: Callable[[Any], str],
    to_estimate: Callable[[Any], dict[str, Any]],
) -> pd.DataFrame:
    """A point per row, with its `panel`, its arm's `order`, and the scores to print `beside` it."""
    arms, points = selection.arm_titles(rows), []
    for row in each_row(rows):
        decimals = describe_measure(row.test, row.name).decimals
        place = {"panel": panel_title(row), "order": arms.index(row.arm_title)}
        beside = {"beside": str(from_to(row.baseline, row.score, decimals, "→"))}
        points.append(bias_texts(row) | to_estimate(row) | place | beside)
    return pd.DataFrame(points)


def _draw(
    points: pd.DataFrame, canvas: Canvas, axis_title: str, ends: list[float]
) -> alt.FacetChart:
    names = distinct(points["panel"])
    arms = distinct(points.sort_values("order")["arm_title"])
    left, right = canvas.label_ems(arms), canvas.label_ems(points["beside"]) + 0.5
    columns = canvas.columns(len(names), 15 + right, left)
    width = min(canvas.plot_width(left + right * columns, columns), canvas.ems(40))
    x = alt.X(
        "value:Q",
        title=axis_title,
        scale=alt.Scale(domain=ends, padding=canvas.ems(0.7), nice=False),
        axis=alt.Axis(tickCount=4, format="~f"),
    )
    arm_axis = name_axis(canvas, domain=False, ticks=False)
    base = alt.Chart().encode(y=alt.Y("arm_title:N", title=None, scale=bands(arms), axis=arm_axis))
    beside = base.mark_text(x=width + canvas.ems(0.5), align="left", color=MUTED)
    plot = alt.layer(
        *estimate_layers(base, points["tone"], x, BIAS_TOOLTIP, canvas),
        beside.encode(text=alt.Text("beside:N")),
        data=points,
        width=width,
        height=canvas.height(1.5) * len(arms),
    )
    return in_panels(plot, "panel", names, columns, canvas)
