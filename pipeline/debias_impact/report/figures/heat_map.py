"""The changes in score as a heat map: a panel per method, with tasks across and subsets down.

It is Table 2 of Kaneko et al. (arXiv:2309.09092) as a picture. A tile shows `delta`, a subset's
change, or `gap`, its excess change: the subset's change minus the whole set's. Its colour, or
*tone*, shows the verdict rather than the size. A change is *clear* if it is significant after
correction for multiple tests, and *leans* if only its uncorrected interval excludes 0.
"""

from functools import partial
from typing import Any, Literal, NamedTuple

import altair as alt
import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Figure
from debias_impact.report.figures import estimates
from debias_impact.report.figures.layers import bands, in_order, in_panels, name_axis, name_legend
from debias_impact.report.figures.tooltips import CELL_TOOLTIP, cell_texts
from debias_impact.report.rows import at_highest_rate, distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import GAIN, INK, LOSS, MUTED, Canvas
from debias_impact.report.text.captions import (
    CLEAR_MEANS,
    EXCESS_MEANS,
    describe_change,
    explain_negligible,
    make_caption,
)
from debias_impact.report.text.findings import CHANGE, EXCESS
from debias_impact.report.text.words import UNDEFINED, number
from debias_impact.results import ALL, AVERAGE, COMBINED_TASKS, POOLED, verdicts

CELL_KEY = ["task_title", "arm_title", "subset_title"]
CLICKED = "clicked"
Value = Literal["delta", "gap"]
_LEANS_WORSE, _LEANS_BETTER = "Worse before correction", "Better before correction"
_FILLS = {
    estimates.WORSE: LOSS,
    estimates.LOSES_LESS: "#e79c92",
    _LEANS_WORSE: "#f6d3cf",
    estimates.NEGLIGIBLE: "#d5e8d9",
    estimates.UNCLEAR: "#f1f2f5",
    estimates.UNTESTED: "#e3e5ea",
    _LEANS_BETTER: "#d3e3f3",
    estimates.GAINS_LESS: "#92bce2",
    estimates.BETTER: GAIN,
    estimates.COLLAPSED: "#fdeeb3",
}
_NARROWEST_CELL_EMS, _CELL_EMS, _WIDEST_CELL_EMS = 3, 4.2, 7
_ROW_EMS = 1.5


class Picking(NamedTuple):
    """The state of a clickable map in the app. A map without it cannot be clicked."""

    outlined: list[str]  # the `CELL_KEY` values of the chosen cell
    clicks: int  # so far; it joins the selection, so that clicking a cell again still changes that


def heat_map_cells(cells: pd.DataFrame, value: Value = "delta") -> pd.DataFrame:
    """The rows that the map shows, in its order: the pooled task first, in place of the average."""
    if (cells["task"] == POOLED).any():
        cells = cells[cells["task"] != AVERAGE]
    cells = cells[(cells["n"] > 0) & ((cells["subset"] != ALL) | (value == "delta"))]
    return cells.sort_values("task", key=lambda tasks: ~tasks.isin(COMBINED_TASKS), kind="stable")


def heat_map(
    selection: Selection,
    cells: pd.DataFrame | None = None,
    value: Value = "delta",
    picking: Picking | None = None,
) -> Figure | Absent:
    """Draws the map of `value`, the change or the excess change.

    `cells` are rows of `Selection.table`; by default each method's at its highest rate.
    """
    cells = heat_map_cells(at_highest_rate(selection.table()) if cells is None else cells, value)
    if cells.empty:
        return Absent(NEEDS_PAIR + ", and a subset" * (value == "gap"))
    points = pd.DataFrame([_tile(cell, value, picking) for cell in each_row(cells)])
    name, title = "heatmap", "Change in score by subset"
    if value == "gap":
        name, title = "heatmap_gap", "Excess change: each subset against the whole set"
    key = _key(selection, cells, points, value)
    caption = make_caption(selection, key, cells, intervals="tests only")
    arms = selection.arm_titles(cells)
    points = points.sort_values("arm_title", key=lambda names: names.map(arms.index), kind="stable")
    draw = partial(
        _draw,
        tasks=distinct(cells["task_title"]),
        subsets=distinct(cells["subset_title"]),
        is_clickable=picking is not None,
    )
    return Figure(
        name,
        title,
        caption,
        without_titles(cells),
        points,
        draw,
        wide=True,
        split_if_tall_by=("arm_title", "subset_title"),
        split_if_wide_by=("task_title",),
    )


def gap_heat_map(selection: Selection) -> Figure | Absent:
    return heat_map(selection, value="gap")


def _key(selection: Selection, cells: pd.DataFrame, points: pd.DataFrame, value: Value) -> str:
    """The part of the caption that says how to read the map, for just the marks that are drawn."""
    what = f"{describe_change(selection, cells)}; negative is a loss."
    if value == "gap":
        what = (
            f"{describe_change(selection, cells, 'Excess change')}: {EXCESS_MEANS}. "
            "Negative means that the subset fares worse."
        )
    labels = distinct(points["label"])
    has_blanks = len(points) < points[CELL_KEY].nunique().prod()
    marks = {
        f"Clear: {CLEAR_MEANS}.": True,
        f"Negligible: {explain_negligible(selection)}.": estimates.NEGLIGIBLE
        in set(points["tone"]),
        "Parentheses: too few examples for a test.": any("(" in label for label in labels),
        f"{UNDEFINED}: undefined.": UNDEFINED in labels,
        "Blank: not run, or no examples.": has_blanks,
    }
    return " ".join([what, *(sentence for sentence, is_drawn in marks.items() if is_drawn)])


def _tile(cell: Any, value: Value, picking: Picking | None) -> dict[str, Any]:
    """The label, tone and tooltip of the tile for one row of the table."""
    quantity = CHANGE if value == "delta" else EXCESS
    shown = estimates.estimate(cell, quantity)
    tone, label = shown["tone"], str(number(shown["value"], "+.1f"))
    # A lean takes its colour only if the subset's own change has that sign too.
    if tone == estimates.UNCLEAR and shown["high"] < 0 and cell.delta < 0:
        tone = _LEANS_WORSE
    if tone == estimates.UNCLEAR and shown["low"] > 0 and cell.delta > 0:
        tone = _LEANS_BETTER
    tile = cell_texts(cell) | {
        "tone": tone,
        "label": f"({label})" if getattr(cell, quantity.verdict) == verdicts.TOO_FEW else label,
        "is_dark": tone in (estimates.WORSE, estimates.BETTER),
        "is_muted": tone in (estimates.UNCLEAR, estimates.UNTESTED),
    }
    if picking:
        is_outlined = [tile[name] for name in CELL_KEY] == picking.outlined
        tile |= {"is_outlined": is_outlined, "clicks": picking.clicks}
    return tile


def _draw(
    points: pd.DataFrame, canvas: Canvas, tasks: list[str], subsets: list[str], is_clickable: bool
) -> alt.FacetChart:
    arms = distinct(points["arm_title"])
    tasks, subsets = (
        in_order(tasks, points["task_title"]),
        in_order(subsets, points["subset_title"]),
    )
    labels = canvas.label_ems(subsets)
    narrowest = max(len(tasks) * _CELL_EMS, canvas.label_ems(arms)) + 1.25
    columns = canvas.columns(len(arms), narrowest, labels)
    widest = canvas.ems(max(_WIDEST_CELL_EMS * len(tasks), 1.5 * narrowest))
    width = min(canvas.plot_width(labels, columns, _NARROWEST_CELL_EMS * len(tasks)), widest)
    is_level = canvas.ems(canvas.label_ems(tasks) - 0.4) <= width / len(tasks)
    task_axis = name_axis(
        canvas, orient="top", labelAngle=0 if is_level else -35, domain=False, ticks=False
    )
    subset_axis = name_axis(canvas, domain=False, ticks=False)
    grid = alt.Chart().encode(
        x=alt.X("task_title:N", title=None, scale=bands(tasks, 0.04), axis=task_axis),
        y=alt.Y("subset_title:N", title=None, scale=bands(subsets, 0.08), axis=subset_axis),
    )
    tones = in_order(_FILLS, points["tone"])
    tiles = grid.mark_rect(aria=not is_clickable).encode(
        fill=alt.Fill(
            "tone:N",
            title=None,
            scale=alt.Scale(domain=tones, range=[_FILLS[tone] for tone in tones]),
            legend=name_legend(tones, canvas, symbolType="square"),
        )
    )
    ink = alt.when(alt.datum.is_muted).then(alt.value(MUTED)).otherwise(alt.value(INK))
    plain = grid.transform_filter(~alt.datum.is_dark).mark_text()
    bold = grid.transform_filter(alt.datum.is_dark).mark_text(fontWeight="bold", color="white")
    layers = [
        tiles,
        plain.encode(text=alt.Text("label:N"), color=ink),
        bold.encode(text=alt.Text("label:N")),
    ]
    if is_clickable:
        layers.append(_click_targets(grid))
    height = canvas.height(_ROW_EMS) * len(subsets)
    plot = alt.layer(*layers, data=points, width=width, height=height)
    spacing = alt.RowColnumber(row=canvas.height(0.7), column=canvas.ems(1.25))
    panels = in_panels(plot, "arm_title", arms, columns, canvas)
    return panels.resolve_axis(x="independent").properties(spacing=spacing)


def _click_targets(grid: alt.Chart) -> alt.Chart:
    """Invisible tiles on top of the labels, which would otherwise take the click."""
    outline = alt.when(alt.datum.is_outlined).then(alt.value(INK)).otherwise(alt.value(None))
    return (
        grid.mark_rect(fill="transparent", cursor="pointer", strokeWidth=3.5)
        .encode(stroke=outline, tooltip=CELL_TOOLTIP)
        .add_params(alt.selection_point(CLICKED, fields=[*CELL_KEY, "clicks"], toggle=False))
    )
