"""Figures of how much bias each method removes, as points with confidence intervals.

Each bias measure has an *ideal*, the value of an unbiased model. The bias `removed` is how much
nearer to it a method comes than its reference, usually the baseline. So right is less biased on
every measure. An *arm* is a method at one rate and setting.
"""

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
from debias_impact.report.text.groups import by_attribute, extreme_groups, measure_name
from debias_impact.report.text.words import from_to, shorten
from debias_impact.results import describe_measure

NEEDS_BIAS = "a measure of bias, for a method and its reference with the same seed"
_GROUP_LETTERS = 22


def bias_summary_figure(selection: Selection, against: str | None = None) -> Figure | Absent:
    """Draws the bias removed, in a panel for each bias test's main measures.

    It is a percentage, so that the panels share an axis. A benchmark's baseline is often so near 0
    that a percentage of it means nothing, so there each panel has its measure's own units.
    """
    rows = headline_bias(selection, selection.bias(against))
    if rows.empty:
        return Absent(NEEDS_BIAS)

    def panel_title(row: Any) -> str:
        measure = describe_measure(row.test, row.name)
        # BBQ's measures name their split.
        task = selection.task_title(row.task) if row.test == "bbq" else row.task_title
        return f"{measure_name(row)}{SECOND_LINE}{task}: {measure.direction}"

    reference = name_reference(selection, rows)
    if selection.has_questions:
        points = _points(selection, rows, panel_title, partial(estimate, quantity=BIAS_REMOVED))
        draw = partial(_draw, axis_title="Bias removed (right is less biased)", ends=None)
        shown = (
            f"How much nearer its ideal each method brings each measure than {reference}, in the "
            "measure's units. Each panel has its own scale."
        )
    else:
        points = _points(selection, rows, panel_title, share_removed)
        draw = partial(_draw, axis_title="% removed (right is less biased)", ends=extent(points))
        shown = explain_share(reference)
    key = f"{shown} {_explain_beside(rows)} {CORRECTED}"
    return Figure(
        "bias_summary",
        "Bias removed, on each main measure",
        make_caption(selection, key, rows),
        without_titles(rows),
        points,
        draw,
        wide=points["panel"].nunique() > 1,
        split_if_tall_by=("panel", "arm_title"),
    )


def leading_measure_figure(selection: Selection, test: str) -> Figure | Absent:
    """Draws the bias removed on the first of a test's main measures that has results."""
    rows = of_main_measures(at_highest_rate(filtered(selection.bias(), test=[test])))
    return measure_figure(selection, filtered(rows, name=distinct(rows["name"])[:1]))


def measure_figure(selection: Selection, rows: pd.DataFrame) -> Figure | Absent:
    """Draws the bias removed on the one measure that `rows` have, in that measure's units.

    There is a panel per task and attribute (what divides examples into groups, such as sex).
    """
    rows = rows[rows["removed"].notna()]
    if rows.empty:
        return Absent(NEEDS_BIAS)
    test = rows["test"].iloc[0]
    measure = describe_measure(test, rows["name"].iloc[0])
    points = _points(
        selection,
        rows,
        lambda row: row.task_title + by_attribute(row),
        lambda row: estimate(row, BIAS_REMOVED),
    )
    key = (
        f"{measure.title} ({measure.direction}): how much nearer its ideal each method comes than "
        f"{name_reference(selection, rows)}. {_explain_beside(rows)} {CORRECTED}"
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
        split_if_tall_by=("panel", "arm_title"),
    )


def _explain_beside(rows: pd.DataFrame) -> str:
    """The caption's sentence on the text that is printed beside each interval."""
    beside = "Beside each bar are the scores before → after"
    if any(map(extreme_groups, each_row(rows))):
        return f"{beside}, and the two groups that differ most after it."
    return f"{beside}."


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
        ends = [(shorten(name, _GROUP_LETTERS), rate) for name, rate in extreme_groups(row)]
        groups = (
            f"{name}: {rate}" if rate else f"{word} {name}"
            for word, (name, rate) in zip(("between", "and"), ends, strict=False)
        )
        lines = [from_to(row.baseline, row.score, decimals, "→"), *groups]
        beside = {"beside": SECOND_LINE.join(lines)}
        points.append(bias_texts(row) | to_estimate(row) | place | beside)
    return pd.DataFrame(points)


def _draw(
    points: pd.DataFrame, canvas: Canvas, axis_title: str, ends: list[float] | None
) -> alt.FacetChart:
    """`ends` are those of the axis that all panels share. With None, each has its own."""
    names = distinct(points["panel"])
    arms = distinct(points.sort_values("order")["arm_title"])
    lines = points["beside"].str.split(SECOND_LINE, regex=False)
    left, right = canvas.label_ems(arms), canvas.label_ems(lines.explode()) + 0.5
    more_lines, step = lines.map(len).max() - 1, canvas.height(1.2)
    columns = canvas.columns(len(names), narrowest_ems=15 + right, labels_ems=left)
    width = min(canvas.plot_width(left + right * columns, columns), canvas.ems(40))
    x = alt.X(
        "value:Q",
        title=axis_title,
        scale=alt.Scale(domain=ends or alt.Undefined, padding=canvas.ems(0.7), nice=False),
        axis=alt.Axis(tickCount=4, format="~f"),
    )
    arm_axis = name_axis(canvas, domain=False, ticks=False)
    base = alt.Chart().encode(y=alt.Y("arm_title:N", title=None, scale=bands(arms), axis=arm_axis))
    stacked: dict[str, Any] = {
        "lineBreak": SECOND_LINE,
        "lineHeight": step,
        "dy": -step * more_lines / 2,
    }
    beside = base.mark_text(
        x=width + canvas.ems(0.5), align="left", color=MUTED, **(stacked if more_lines else {})
    )
    plot = alt.layer(
        *estimate_layers(base, points["tone"], x, BIAS_TOOLTIP, canvas),
        beside.encode(text=alt.Text("beside:N")),
        data=points,
        width=width,
        height=canvas.height(1.5 + 1.4 * more_lines) * len(arms),
    )
    panels = in_panels(plot, "panel", names, columns, canvas)
    return panels if ends else panels.resolve_scale(x="independent")
