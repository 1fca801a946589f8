"""The tasks `average` and `pooled`: which tasks' contrasts each of them combines."""

from collections import Counter
from collections.abc import Iterator, Sequence

from debias_impact.evaluation.cells import BiasCell, Cell, TaskCell
from debias_impact.evaluation.contrasts import Contrast, Weights
from debias_impact.store.design import AVERAGE, POOLED, Design

FEWEST_FOR_AVERAGE = 100
MAIN_METRIC = "main"  # stands for each task's own


def combine_tasks(
    design: Design, contrasts: Sequence[Contrast[TaskCell]]
) -> Iterator[tuple[str, str, Contrast[TaskCell]]]:
    """The task's name, its metric and its contrast, from one subset's contrast in each task."""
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
    """From one measure's contrast in each task. A model that does not work looks unbiased."""
    pooled = [
        contrast.parts[0]
        for contrast in contrasts
        if _can_combine(design, contrast)
        and contrast.cells[0].is_poolable
        and contrast.cells[0].health.is_learned
        and not any(contrast.collapsed_runs(0) + contrast.collapsed_runs(-1))
    ]
    return Contrast(pooled, by_size=True) if _has_several_tasks(pooled) else None


def _can_combine(design: Design, contrast: Contrast) -> bool:
    cell = contrast.cells[0]
    counts = cell.shares_items or design.stands_for_task(cell.task, cell.split)
    return counts and contrast.is_defined and contrast.has_interval


def _has_several_tasks(parts: Sequence[tuple[Cell, Weights]]) -> bool:
    return len({cell.task for cell, _ in parts}) > 1
