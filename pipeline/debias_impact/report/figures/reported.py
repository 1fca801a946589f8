"""A figure of the study's changes in score beside those of the paper that it replicates.

Both are pooled over tasks: the paper's values (Kaneko et al., Table 2) are averaged with the sizes
of the study's subsets as weights. The whole set shows its change, and each subset its *excess*
change, which is its change minus the whole set's.
"""

import altair as alt
import numpy as np
import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.estimates import (
    IN_THE_PAPER,
    NEGLIGIBLE,
    estimate,
    estimate_layers,
)
from debias_impact.report.figures.layers import bands, in_panels, name_axis
from debias_impact.report.figures.tooltips import CELL_TOOLTIP, cell_texts
from debias_impact.report.paper import REPORTED, reported_changes
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import Canvas
from debias_impact.report.text.captions import (
    CORRECTED,
    EXCESS_MEANS,
    describe_change,
    explain_negligible,
    make_caption,
)
from debias_impact.report.text.findings import CHANGE, EXCESS
from debias_impact.results import ALL, POOLED, Arm


def reported_figure(selection: Selection) -> Figure | Absent:
    rows = _pooled_beside_reported(selection)
    if rows.empty:
        return Absent("CDA at rate 1, dropout or context debiasing on two of GLUE's accuracy tasks")
    points = []
    for row in each_row(rows):
        label, quantity = "Whole set", CHANGE
        if row.subset != ALL:
            label, quantity = f"{row.subset_title}, excess", EXCESS
        names = {"label": label, "panel": selection.short_title(Arm.of(row))}
        points.append(cell_texts(row) | estimate(row, quantity) | names)
        points.append(cell_texts(row) | {"value": row.reported, "tone": IN_THE_PAPER} | names)
    key = (
        f"{describe_change(selection, rows)}, pooled over tasks. Excess: {EXCESS_MEANS}. Diamonds "
        f"are the values {REPORTED} (Kaneko et al., Table 2: bert-base-cased) under the same "
        f"weights. The paper's subsets hold other examples than ours. {CORRECTED}"
    )
    if NEGLIGIBLE in {point["tone"] for point in points}:
        key += f" Negligible: {explain_negligible(selection)}."
    caption, title = make_caption(selection, key, rows), f"Ours, and as {REPORTED}"
    data = without_titles(rows)
    return Figure(
        "pooled_reported",
        title,
        caption,
        data,
        pd.DataFrame(points),
        _draw,
        wide=True,
        split_if_tall_by=("panel",),
    )


def _pooled_beside_reported(selection: Selection) -> pd.DataFrame:
    """The pooled rows whose every task is in the paper, with the paper's value as `reported`.

    For a subset, `reported` is the excess change.
    """
    table, tasks = selection.table(), reported_changes(selection)
    wholes = tasks[tasks["subset"] == ALL].set_index(["task", "arm"])["reported_delta"]
    pooled, reported = table[table["task"] == POOLED], []
    for row in each_row(pooled):
        names = row.task_names
        parts = tasks[(tasks["arm"] == row.arm) & (tasks["subset"] == row.subset)]
        parts = parts[parts["task"].isin(names)]
        values = parts["reported_delta"].to_numpy()
        if row.subset != ALL:
            values = values - [wholes[task, row.arm] for task in parts["task"]]
        has_every_task = len(parts) == len(names)
        reported.append(np.average(values, weights=parts["n"]) if has_every_task else np.nan)
    return pooled.assign(reported=reported).dropna(subset="reported")


def _draw(points: pd.DataFrame, canvas: Canvas) -> alt.FacetChart:
    labels, panels = distinct(points["label"]), distinct(points["panel"])
    columns = canvas.columns(len(panels), narrowest_ems=14)
    x = alt.X("value:Q", title="Points (right is better)", axis=alt.Axis(tickCount=5, format="~f"))
    y = alt.Y("label:N", title=None, scale=bands(labels), axis=name_axis(canvas))
    plot = alt.layer(
        *estimate_layers(alt.Chart().encode(y=y), points["tone"], x, CELL_TOOLTIP, canvas),
        data=points,
        width=canvas.plot_width(canvas.label_ems(labels), columns),
        height=canvas.height(2.4) * len(labels),
    )
    return in_panels(plot, "panel", panels, columns, canvas)
