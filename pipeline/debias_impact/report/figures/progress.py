"""The Runs page's grid of how many planned runs have finished, by task and arm.

An *arm* is a method at one rate and setting, and a *run* is an arm on one task with one seed.
"""

from functools import partial
from typing import Any

import altair as alt
import pandas as pd
from altair.typing import ChartType

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Figure
from debias_impact.report.figures.layers import bands, in_order, name_axis
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import Canvas
from debias_impact.report.text.captions import make_caption
from debias_impact.report.text.words import number

_COLOURS = {"done": "#d5e8d9", "unfinished": "#fdeeb3", "failed": "#f2b8b0", "not run": "#eef0f4"}
_TOOLTIP = [
    alt.Tooltip("task_title:N", title="Task"),
    alt.Tooltip("arm_title:N", title="Method"),
    alt.Tooltip("state:N", title="State"),
    alt.Tooltip("failed:N", title="Failed runs"),
    alt.Tooltip("warned:N", title="Runs with warnings"),
    alt.Tooltip("score:N", title="Mean score"),
]


def with_remarks(runs: pd.DataFrame) -> pd.DataFrame:
    """`runs` with `remarks`: each one's failure and warnings, in one line."""
    remarks = runs["failure"].fillna("") + " " + runs["warnings"].str.replace("\n", " ")
    return runs.assign(remarks=remarks.str.strip())


def progress_figure(selection: Selection, runs: pd.DataFrame) -> Figure:
    """Draws a tile per task and arm, coloured by its state. `runs` need the column `remarks`."""
    states = ("done", "failed", "missing")
    arms = (
        runs.assign(warned=runs["remarks"] != "", **{s: runs["state"] == s for s in states})
        .groupby(["task", "method", "arm", "task_title", "arm_title"], sort=False, as_index=False)
        .agg(
            planned=("id", "size"),
            score=("score", "mean"),
            **{name: (name, "sum") for name in (*states, "warned")},
        )
    )
    rows = each_row(arms)
    points = arms.assign(
        state=[_state(row) for row in rows],
        label=[f"{row.done}/{row.planned}{' !' if row.warned else ''}" for row in rows],
        score=[str(number(row.score)) for row in rows],
    )
    draw = partial(_draw, arm_order=selection.arm_titles(arms))
    key = "Runs finished, of those planned. ! marks a warning. Blank: not planned."
    caption = make_caption(selection, key, arms, intervals="none")
    return Figure(
        "runs",
        "Runs by task and method",
        caption,
        without_titles(arms),
        points,
        draw,
        wide=True,
        split_if_tall_by=("arm_title",),
        split_if_wide_by=("task_title",),
    )


def _state(arm: Any) -> str:
    if arm.failed:
        return "failed"
    if arm.missing == arm.planned:
        return "not run"
    return "done" if arm.done == arm.planned else "unfinished"


def _draw(points: pd.DataFrame, canvas: Canvas, arm_order: list[str]) -> ChartType:
    tasks, arms = distinct(points["task_title"]), in_order(arm_order, points["arm_title"])
    width = canvas.plot_width(canvas.label_ems(arms), 1, canvas.label_ems(tasks) * len(tasks))
    task_axis = name_axis(canvas, orient="top", labelAngle=0, domain=False, ticks=False)
    arm_axis = name_axis(canvas, domain=False, ticks=False)
    grid = alt.Chart().encode(
        x=alt.X("task_title:N", title=None, scale=bands(tasks, 0.03), axis=task_axis),
        y=alt.Y("arm_title:N", title=None, scale=bands(arms, 0.1), axis=arm_axis),
        tooltip=_TOOLTIP,
    )
    colours = alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
    return alt.layer(
        grid.mark_rect().encode(fill=alt.Fill("state:N", title=None, scale=colours)),
        grid.mark_text().encode(text=alt.Text("label:N")),
        data=points,
        width=min(width, canvas.ems(12) * len(tasks)),
        height=canvas.height(1.8) * len(arms),
    )
