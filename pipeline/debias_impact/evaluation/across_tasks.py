"""Choosing the tasks that go into the tables' two summary rows, `pooled` and `average`.

`pooled` weighs each task by its examples, and `average` weighs tasks equally. What they combine is
*contrasts*: weighted sums of methods' scores, such as a method minus the baseline. A contrast's
`parts` pair those weights with a *cell*: all runs of a task, scored by one metric on one subset.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.evaluation.cells import BiasCell, Cell, TaskCell
from debias_impact.evaluation.contrasts import ARM, REFERENCE, Contrast, Weights
from debias_impact.store.design import AVERAGE, POOLED, Design

FEWEST_FOR_AVERAGE = 100
MAIN_METRIC = "main"  # stands for each task's own


def combine_tasks(
    design: Design, contrasts: Sequence[Contrast[TaskCell]]
) -> Iterator[tuple[str, str, Contrast[TaskCell]]]:
    """Combines one subset's contrast in each task, and yields each summary's name, metric and sum.

    `pooled` takes the tasks scored by accuracy whose baseline beats guessing. `average` takes those
    with `FEWEST_FOR_AVERAGE` examples or more in the subset. Each needs two or more tasks.
    """
    usable = [
        contrast.parts[0]
        for contrast in contrasts
        if contrast.cells[0].is_main_metric and _can_combine(design, contrast)
    ]
    pooled = [part for part in usable if part[0].metric == "accuracy" and part[0].health.is_learned]
    if _has_several_tasks(pooled):
        yield POOLED, "accuracy", Contrast(pooled, by_size=True)
    sizes: Counter[str] = Counter()
    for cell, _ in usable:
        sizes[cell.task] += cell.scores.n
    averaged = [part for part in usable if sizes[part[0].task] >= FEWEST_FOR_AVERAGE]
    if _has_several_tasks(averaged):
        yield AVERAGE, MAIN_METRIC, Contrast(averaged)


def pool_bias(design: Design, contrasts: Sequence[Contrast[BiasCell]]) -> Contrast[BiasCell] | None:
    """Pools one bias measure's contrast over tasks, by their sizes; None without two usable tasks.

    A model that does not work looks unbiased. So a task is left out if its baseline does not beat
    guessing, or if a compared run gives one answer to nearly every example.
    """
    pooled = [
        contrast.parts[0]
        for contrast in contrasts
        if _can_combine(design, contrast)
        and contrast.cells[0].is_poolable
        and contrast.cells[0].health.is_learned
        and not any(contrast.collapsed_runs(REFERENCE) + contrast.collapsed_runs(ARM))
    ]
    return Contrast(pooled, by_size=True) if _has_several_tasks(pooled) else None


def on_main_splits(design: Design, rows: pd.DataFrame) -> pd.DataFrame:
    """A table's rows without those of any evaluation split but each task's main one.

    A bias test whose splits ask different things, as BBQ's do, keeps all its rows.
    """
    others = {
        (task.name, split)
        for task in design.plan.tasks
        for split in task.splits
        if split != task.main_split
    }
    places = zip(rows["task"].tolist(), rows["split"].tolist(), strict=True)
    is_kept = np.array([place not in others for place in places], bool)
    if "test" in rows:
        tests = [test.name for test in BIAS_TESTS.values() if test.needs_every_split]
        is_kept |= rows["test"].isin(tests).to_numpy()
    return rows[is_kept]


def _can_combine(design: Design, contrast: Contrast) -> bool:
    """Whether the contrast has a value and an interval, on data that may represent its task.

    A bias benchmark such as BBQ never does: none of its splits can stand for the others.
    """
    cell = contrast.cells[0]
    if design.task(cell.task).keys:  # only a bias benchmark has an answer key
        return False
    # A bias test with items of its own belongs to no split.
    counts = cell.shares_items or design.stands_for_task(cell.task, cell.split)
    return counts and contrast.is_defined and contrast.has_interval


def _has_several_tasks(parts: Sequence[tuple[Cell, Weights]]) -> bool:
    return len({cell.task for cell, _ in parts}) > 1
