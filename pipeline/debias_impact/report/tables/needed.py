"""The app's power analysis: the seeds or examples that each subset needs for 80% power.

It is the table of the command `power`. It covers a subset's change in score, and its excess change
(the columns `gap_*`): the subset's change minus the whole set's.
"""

from typing import Any

import pandas as pd

from debias_impact.frames import each_row, filtered
from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Caption, Table
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import MORE_ROWS, SEED_MEANS
from debias_impact.report.text.words import UNDEFINED, number
from debias_impact.results import ALL, AVERAGE, verdicts


def needed_table(selection: Selection, points: float) -> Table | Absent:
    """Tabulates what it takes to detect a true change, or excess change, of `points`."""
    tasks = [task for task in distinct(selection.table()["task"]) if task != AVERAGE]
    if not tasks:
        return Absent(NEEDS_PAIR)
    power = selection.results.power(points, selection.view, methods=selection.methods)
    rows = selection.titled(filtered(power[power["n"] > 0], task=tasks)).assign(points=points)
    block = pd.DataFrame([_line(selection, row) for row in each_row(rows)], dtype=object)
    title = f"What would find a change of {points:g} point{'' if points == 1 else 's'}"
    key = (
        "The totals with which a true change of this size would have a 95% interval that excludes "
        "0 four times in five, before correction for the number of tests. The excess change is a "
        "subset's change minus the whole set's. Examples are those of the subset. "
        f"{UNDEFINED}: too few examples to estimate it, or no realistic number would do."
    )
    if selection.results.plan.is_prompted:
        key += f" {SEED_MEANS} {MORE_ROWS}"
    return Table("needed", title, Caption(key), without_titles(rows), [block], wide=True)


def _line(selection: Selection, row: Any) -> dict[str, str]:
    line = {} if selection.has_no_task_name else {"Task": row.task_title}
    if len(selection.results.models) > 1:
        line["Model"] = selection.model_title(row.model)
    return line | {
        "Subset": row.subset_title,
        "Examples now": number(row.n, ","),
        "For the change": _need(row, ""),
        "For the excess change": "" if row.subset == ALL else _need(row, "gap_"),
    }


def _need(row: Any, prefix: str) -> str:
    """Words the sample size that a row needs. `prefix` is "gap_" for the excess change.

    It asks for more seeds where they would do, since they are easier to get than examples.
    """
    detectable, seeds, examples, examples_seeds = (
        getattr(row, prefix + name)
        for name in ("detectable", "seeds_needed", "examples_needed", "examples_seeds")
    )
    if pd.notna(seeds):
        return f"{seeds:,} seeds" if seeds > row.seeds else "enough already"
    if pd.notna(examples):
        needs_seeds = pd.notna(examples_seeds) and examples_seeds > row.seeds
        more_seeds = f" and {examples_seeds:,} seeds" if needs_seeds else ""
        return f"{examples:,} examples{more_seeds}"
    is_tested = row.n >= verdicts.FEWEST_EXAMPLES
    return "enough already" if is_tested and detectable <= row.points else UNDEFINED
