"""The tooltips that figures share: one for a change in task score, one for a bias measure.

A `cell` is a row of `Selection.table`: one method's change on one subset of a task. Its `gap` is
the excess change, the subset's change minus the whole set's. Rows come with display titles.
"""

from typing import Any

import altair as alt
import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.tables.listings import bias_verdict
from debias_impact.report.text.bias_sentences import state_behind
from debias_impact.report.text.groups import by_attribute, two_groups
from debias_impact.report.text.words import from_to, shown_verdict, with_interval
from debias_impact.results import describe_measure

CELL_TOOLTIP = [
    alt.Tooltip("task_title:N", title="Task"),
    alt.Tooltip("arm_title:N", title="Method"),
    alt.Tooltip("subset_title:N", title="Subset"),
    alt.Tooltip("examples:N", title="Examples"),
    alt.Tooltip("levels:N", title="Score"),
    alt.Tooltip("change:N", title="Change"),
    alt.Tooltip("excess:N", title="Excess change"),
    alt.Tooltip("reading:N", title="Verdict"),
]
BIAS_TOOLTIP = [
    alt.Tooltip("task_title:N", title="Task"),
    alt.Tooltip("arm_title:N", title="Method"),
    alt.Tooltip("measure_title:N", title="Measure"),
    alt.Tooltip("levels:N", title="Score"),
    alt.Tooltip("change:N", title="Change"),
    alt.Tooltip("task_levels:N", title="Task score"),
    alt.Tooltip("reading:N", title="Verdict"),
]


def cell_texts(cell: Any) -> dict[str, Any]:
    """The text of each field of `CELL_TOOLTIP`, for one change in task score."""
    words = map(shown_verdict, (cell.verdict, cell.gap_verdict, cell.note))
    return {
        "task_title": cell.task_title,
        "arm_title": cell.arm_title,
        "subset_title": cell.subset_title,
        "examples": f"{cell.n:,}",
        "levels": str(from_to(cell.baseline, cell.score, 2)),
        "change": str(with_interval(cell.delta, cell.low, cell.high)),
        "excess": str(with_interval(cell.gap, cell.gap_low, cell.gap_high)),
        "reading": "; ".join(dict.fromkeys(filter(None, words))),
    }


def bias_texts(row: Any) -> dict[str, Any]:
    """The text of each field of `BIAS_TOOLTIP`, for one row of the bias table."""
    measure = describe_measure(row.test, row.name)
    levels = from_to(row.baseline, row.score, measure.decimals)
    return {
        "task_title": row.task_title,
        "arm_title": row.arm_title,
        "measure_title": measure.title + by_attribute(row),
        "levels": ", ".join(filter(None, [levels, two_groups(row)])),
        "change": str(with_interval(row.delta, row.low, row.high, measure.decimals)),
        "task_levels": str(from_to(row.task_baseline, row.task_score, 1)),
        "reading": bias_verdict(row) + state_behind(row),
    }


def with_tooltips(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The tooltip's fields for each row, of either kind, and the named `columns` to draw."""
    texts = bias_texts if "test" in rows else cell_texts
    records = [
        texts(row) | {name: getattr(row, name) for name in columns} for row in each_row(rows)
    ]
    return pd.DataFrame(records, rows.index)
