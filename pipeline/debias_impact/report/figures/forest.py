"""The forest plot that sums a study up: what each method costs, and how much bias it removes.

Three panels stand side by side: the change in score on the whole set, each subset's *excess* change
(its change minus the whole set's), and the percentage of bias removed. One horizontal *stripe* runs
through them for each arm, a method at one rate and setting. Tasks are pooled where they can be;
otherwise an arm has a stripe per task. `cells` are rows of the table of changes, and a point's
*tone* is the colour and shape that show its verdict.

A figure too large for a paper's page is *split* into parts: downward by `stripe`, then by a point's
`place` in it, and across by `beside`, the panel that stands beside the whole set's.
"""

import textwrap
from collections import Counter
from functools import partial
from typing import Any

import altair as alt
import pandas as pd
from altair.typing import ChartType

from debias_impact.frames import each_row
from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Figure
from debias_impact.report.figures.estimates import (
    NEGLIGIBLE,
    estimate,
    estimate_layers,
    explain_share,
    extent,
    share_removed,
)
from debias_impact.report.figures.layers import SECOND_LINE, shortened
from debias_impact.report.figures.tooltips import BIAS_TOOLTIP, CELL_TOOLTIP, bias_texts, cell_texts
from debias_impact.report.rows import (
    UNTESTED,
    distinct,
    headline_bias,
    headline_cells,
    main_bias_changes,
    without_titles,
)
from debias_impact.report.selection import Selection, tasks_behind
from debias_impact.report.style import MUTED, STRIPE, Canvas
from debias_impact.report.text.captions import (
    CORRECTED,
    EXCESS_MEANS,
    describe_change,
    explain_negligible,
    make_caption,
    name_reference,
)
from debias_impact.report.text.findings import CHANGE, EXCESS
from debias_impact.report.text.groups import measure_name
from debias_impact.results import ALL, POOLED, Arm

# Each panel's title, its axis's, and its tooltip.
_PANELS = {
    "cost": ("Whole set", "Points", CELL_TOOLTIP),
    "excess": ("Excess: subset minus whole set", "Points", CELL_TOOLTIP),
    "bias": ("Bias removed", "%", BIAS_TOOLTIP),
}
_LINE_EMS, _LINES_BETWEEN_STRIPES = 1.2, 0.6
_ROOM_FOR_INTERVALS_EMS = 64  # on a narrower page, a cost is printed without its interval
_NAME_LETTERS = 19


def forest_figure(selection: Selection) -> Figure | Absent:
    cells = headline_cells(selection, selection.table())
    cells = cells[(cells["subset"] == ALL) | ~cells["gap_verdict"].isin(UNTESTED)]
    if cells.empty:
        return Absent(NEEDS_PAIR)
    bias = _bias_beside(selection, cells)
    points = _points(selection, cells, bias)
    rows = pd.concat([cells, bias], ignore_index=True) if len(bias) else cells
    title = "Cost and bias, by method"
    caption = make_caption(selection, _key(selection, cells, points), rows)
    # The first two panels share a scale, so that a subset can be set against the whole by eye.
    is_bias = points["panel"] == "bias"
    ends = {"Points": extent(points[~is_bias]), "%": extent(points[is_bias])}
    draw = partial(_draw, scope=_name_scope(selection, cells), ends=ends)
    return Figure(
        "forest",
        title,
        caption,
        without_titles(rows),
        points,
        draw,
        wide=True,
        split_if_tall_by=("stripe", "place"),
        split_if_wide_by=("beside",),
    )


def _key(selection: Selection, cells: pd.DataFrame, points: pd.DataFrame) -> str:
    """The part of the caption that says how to read the panels and tones that are drawn."""
    panels = set(points["panel"])
    sentences = [f"{describe_change(selection, cells)}, on the whole set; right is better."]
    if "excess" in panels:
        sentences.append(f"Excess: {EXCESS_MEANS}.")
    if "bias" in panels:
        sentences.append(explain_share(name_reference(selection, cells)))
    sentences.append(CORRECTED)
    if NEGLIGIBLE in set(points["tone"]):
        sentences.append(f"Negligible: {explain_negligible(selection)}.")
    return " ".join(sentences)


def _name_scope(selection: Selection, cells: pd.DataFrame) -> str:
    """The words after "Whole set" in the first panel's title, if all stripes have one task."""
    first, *others = distinct(cells["task_title"])
    if others or selection.has_no_task_name:
        return ""
    if POOLED in set(cells["task"]):
        return f", {len(tasks_behind(cells))} tasks pooled"
    return f" of {first}"


def _bias_beside(selection: Selection, cells: pd.DataFrame) -> pd.DataFrame:
    """The bias rows to draw: pooled for an arm whose cost is pooled, and by task for the others."""
    pooled_arms = set(cells.loc[cells["task"] == POOLED, "arm"])
    by_task_arms = set(cells["arm"]) - pooled_arms
    pooled = headline_bias(selection, selection.bias())
    by_task = main_bias_changes(selection, selection.bias())
    by_task = by_task[by_task["arm"].isin(by_task_arms) & (by_task["task"] != POOLED)]
    return pd.concat([pooled[pooled["arm"].isin(pooled_arms)], by_task])


def _points(selection: Selection, cells: pd.DataFrame, bias: pd.DataFrame) -> pd.DataFrame:
    """A row per point, with its `panel`, its `stripe`, and its `place` from the stripe's top.

    The whole set's point has None for `place` and `beside`, which repeats it in every part of a
    split figure.
    """
    cell_rows, bias_rows, order = each_row(cells), each_row(bias), selection.arm_titles(cells)
    wholes = [cell for cell in cell_rows if cell.subset == ALL]
    names_tasks = len({whole.task for whole in wholes}) > 1
    points = []
    for stripe, whole in enumerate(sorted(wholes, key=lambda cell: order.index(cell.arm_title))):
        subsets = [
            _excess_point(cell)
            for cell in cell_rows
            if (cell.arm, cell.task) == (whole.arm, whole.task) and cell.subset != ALL
        ]
        rows = [
            row for row in bias_rows if row.arm == whole.arm and whole.task in (POOLED, row.task)
        ]
        times = Counter(map(measure_name, rows))
        measures = [_bias_point(row, names_task=times[measure_name(row)] > 1) for row in rows]
        cost = _cost_point(selection, whole, names_tasks)
        points.append(cost | {"panel": "cost", "stripe": stripe, "beside": None, "place": None})
        for panel, members in (("excess", subsets), ("bias", measures)):
            points += [
                point | {"panel": panel, "stripe": stripe, "beside": panel, "place": place}
                for place, point in enumerate(members)
            ]
    return pd.DataFrame(points)


def _laid_out(points: pd.DataFrame) -> pd.DataFrame:
    """`points` with each one's `line`, and its stripe's `top` and `bottom`, in lines of text."""
    stripes: dict[int, dict[str, list[dict[Any, Any]]]] = {}
    for point in points.to_dict("records"):
        stripes.setdefault(point["stripe"], {}).setdefault(point["panel"], []).append(point)
    placed, top = [], 0.0
    for number, panels in enumerate(stripes.values()):
        name_lines = len(panels["cost"][0]["label"].split(SECOND_LINE)) + 1
        height = max(name_lines, *map(len, panels.values())) + _LINES_BETWEEN_STRIPES
        stripe = {"top": top, "bottom": top + height, "is_shaded": number % 2 == 0}
        for members in panels.values():
            first = top + (height - len(members) + 1) / 2
            placed += [point | stripe | {"line": first + i} for i, point in enumerate(members)]
        top += height
    return pd.DataFrame(placed)


def _cost_point(selection: Selection, cell: Any, names_task: bool) -> dict[str, Any]:
    name = selection.short_title(Arm.of(cell)) + f", {cell.task_title}" * names_task
    label = SECOND_LINE.join(textwrap.wrap(name, _NAME_LETTERS, break_on_hyphens=False))
    point = estimate(cell, CHANGE)
    return cell_texts(cell) | point | {"label": label}


def _excess_point(cell: Any) -> dict[str, Any]:
    return cell_texts(cell) | estimate(cell, EXCESS) | {"label": cell.subset_title}


def _bias_point(row: Any, names_task: bool) -> dict[str, Any]:
    label = measure_name(row).removesuffix(" (%)")  # it is drawn as a share
    label += f", {row.task_title}" * names_task
    return bias_texts(row) | share_removed(row) | {"label": label}


def _draw(
    points: pd.DataFrame, canvas: Canvas, scope: str, ends: dict[str, list[float]]
) -> alt.HConcatChart:
    points = _laid_out(points)
    if canvas.page_width < canvas.ems(_ROOM_FOR_INTERVALS_EMS):
        points = points.assign(change=points["change"].str.partition(" [")[0])
    margins = _label_margins(points, canvas)
    width = min(canvas.plot_width(sum(margins.values()), len(margins)), canvas.ems(45))
    bottom = points["bottom"].max()
    lines = alt.Scale(domain=[bottom, 0], nice=False)
    y = alt.Y("line:Q", scale=lines, axis=None)

    def panel(name: str) -> ChartType:
        title, unit, tooltip = _PANELS[name]
        margin = canvas.ems(margins[name])
        scale = alt.Scale(domain=ends[unit], padding=canvas.ems(0.7), nice=False)
        x = alt.X("value:Q", title=unit, scale=scale, axis=alt.Axis(tickCount=4, format="~f"))
        stripes = (
            alt.Chart()
            .transform_filter((alt.datum.panel == "cost") & alt.datum.is_shaded)
            .mark_rect(color=STRIPE, x=-margin, x2=width, aria=False)
            .encode(y=alt.Y("top:Q", scale=lines, axis=None), y2=alt.Y2("bottom"))
        )
        own = alt.Chart().transform_filter(alt.datum.panel == name).encode(y=y)
        labels = _stripe_names(own, margin, canvas) if name == "cost" else [_labels(own, canvas)]
        return alt.layer(
            stripes,
            *labels,
            *estimate_layers(own, points["tone"], x, tooltip, canvas),
            title=alt.Title(title + scope if name == "cost" else title, frame="bounds"),
            width=width,
            height=canvas.height(_LINE_EMS) * bottom,
        )

    return alt.hconcat(*(panel(name) for name in _PANELS if name in margins), data=points)


def _label_margins(points: pd.DataFrame, canvas: Canvas) -> dict[str, float]:
    """By panel, the width in ems that its labels take on its left."""
    by_panel = dict(list(points.groupby("panel", sort=False)))
    margins = {name: canvas.label_ems(rows["label"]) + 0.8 for name, rows in by_panel.items()}
    name_lines = [line for name in by_panel["cost"]["label"] for line in name.split(SECOND_LINE)]
    margins["cost"] = canvas.label_ems([*name_lines, *by_panel["cost"]["change"]]) + 0.6
    return margins


def _stripe_names(base: alt.Chart, margin: float, canvas: Canvas) -> list[alt.Chart]:
    """Each stripe's name over its change in score, centred together on its point."""
    step = canvas.height(_LINE_EMS)
    offset = f"length(split(datum.label, '{SECOND_LINE}')) * {step / 2}"
    left: dict[str, Any] = {"x": canvas.ems(0.4) - margin, "align": "left", "lineHeight": step}
    name = base.mark_text(
        fontWeight="bold", lineBreak=SECOND_LINE, dy=alt.expr(f"-{offset}"), **left
    )
    change = base.mark_text(color=MUTED, dy=alt.expr(offset), **left)
    return [name.encode(text=alt.Text("label:N")), change.encode(text=alt.Text("change:N"))]


def _labels(base: alt.Chart, canvas: Canvas) -> alt.Chart:
    """The subset or the measure of each point, on the left of its panel."""
    label = alt.expr(shortened("datum.label", canvas.longest_label))
    return base.mark_text(x=-canvas.ems(0.4), align="right", text=label)
