"""One split's stored outputs, as the gate reads them. No other file of the gate scores runs."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from debias_impact.analysis.metrics import METRICS, RECALL
from debias_impact.corpus.task import INVALID
from debias_impact.evaluation.cells import TaskCell, task_cells
from debias_impact.evaluation.contrasts import Contrast
from debias_impact.evaluation.gate.scope import column_of, is_named
from debias_impact.evaluation.pairing import paired_runs, shared_seeds
from debias_impact.evaluation.split_runs import SplitRuns, metric_names
from debias_impact.store.arms import Arm
from debias_impact.store.reader import StoredStudy

NO_SWAP = -1  # in place of the swapped answer of an example that was not swapped


class Evidence:
    """The methods `only` and `answered` give other readings of the same outputs."""

    def __init__(
        self, study: StoredStudy, task: str, split: str, model: str, gated_metrics: Sequence[str]
    ) -> None:
        self.study, self.task, self.split = study, study.task(task), split
        self.is_regression = self.task.kind == "regression"
        self.subsets = _with_blanks(study.membership(task, split))  # [n] masks
        self._runs = SplitRuns(study, task, split, paired_runs(study, task, model))
        families = [name.partition(":")[0] for name in gated_metrics]
        wanted = [*self.task.metrics, *families]
        self._runs.metrics = metric_names(self.task.model_copy(update={"metrics": wanted}))
        self.gated_metrics = [name for name in self.metrics if is_named(name, gated_metrics)]
        self._cells: dict[str, dict[str, TaskCell]] = {}

    @property
    def metrics(self) -> list[str]:
        """The main one first, and `recall:<class>` for every class."""
        return self._runs.metrics

    @property
    def labels(self) -> np.ndarray:
        return self._runs.labels

    @property
    def predictions(self) -> np.ndarray:
        """[runs, n], for all finished runs of the task on this model."""
        return self._runs.predictions

    @cached_property
    def swapped(self) -> np.ndarray:
        """[runs, n] answers to the swapped texts, or NO_SWAP."""
        answers = np.full_like(self.predictions, NO_SWAP)
        positions = self._runs.positions
        for run_id, outputs in self.study.each_runs_outputs(list(positions), self.split, "swapped"):
            answers[positions[run_id], outputs.rows] = outputs.predictions
        return answers

    @property
    def unreadable_class(self) -> int | None:
        return self.task.labels.index(INVALID) if INVALID in self.task.labels else None

    def positions(self, arm: Arm) -> dict[int, int]:
        """By seed, where the arm's finished runs are in `predictions`."""
        runs = self._runs.arms.get(arm, {}).values()
        return {run.seed: self._runs.positions[run.id] for run in runs}

    def answers(self, metric: str) -> np.ndarray:
        """What the metric reads: [runs, n] predictions, or [runs, n, classes] probabilities."""
        return self._runs.answers(METRICS[metric])

    def lacks_class(self, metric: str, subset: str) -> bool:
        """Whether the metric is the recall of a class that the subset has no example of."""
        _, rows = self._runs.metric(metric)
        return metric.startswith(f"{RECALL}:") and not self.subsets[subset][rows].any()

    def has_baselines_answers(self, arm: Arm) -> bool:
        """Whether each of its runs answers every example as its partner does."""
        pair = [self._runs.arms.get(side, {}) for side in (arm.baseline, arm)]
        seeds = shared_seeds(pair)
        before, after = ([self._runs.positions[runs[seed].id] for seed in seeds] for runs in pair)
        return bool(seeds) and np.array_equal(self.predictions[before], self.predictions[after])

    def was_asked_about_swaps(self, arm: Arm) -> bool:
        """Whether a run has the measure, even if it holds no example."""
        runs = self._runs.arms.get(arm, {}).values()
        return any(self.study.outputs(run.id, self.split, "swapped") for run in runs)

    def planned_runs(self, arm: Arm) -> int:
        runs = self.study.plan.runs
        return sum(run.task == self.task.name and Arm.of(run) == arm for run in runs)

    def change(self, arm: Arm, metric: str, subset: str) -> Contrast | None:
        """The arm minus the baseline. None for the recall of a class that no example has."""
        if metric not in self._cells:
            cells = task_cells(self._runs, {"": self.subsets}, [metric])
            self._cells[metric] = {cell.subset: cell for cell in cells}
        cell = self._cells[metric].get(subset)
        return Contrast([(cell, {arm.baseline: -1.0, arm: 1.0})]) if cell else None

    def only(self, kept: np.ndarray) -> Self:
        """The evidence of the examples in the [n] mask."""
        narrowed = self._with(self._runs.reread(self.predictions, kept), self.swapped[:, kept])
        narrowed.subsets = {name: mask[kept] for name, mask in self.subsets.items()}
        return narrowed

    def answered(self, predictions: np.ndarray, swapped: np.ndarray) -> Self:
        """The evidence as it would be with these [runs, n] answers."""
        return self._with(self._runs.reread(predictions), swapped)

    def _with(self, runs: SplitRuns, swapped: np.ndarray) -> Self:
        other = copy(self)
        other._runs, other._cells, other.swapped = runs, {}, swapped
        return other


def _with_blanks(subsets: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Adds the rows in which a column is blank, so that a loss there cannot go unseen."""
    blanks = {}
    for column in dict.fromkeys(filter(None, map(column_of, subsets))):
        values = [mask for name, mask in subsets.items() if column_of(name) == column]
        blanks[f"{column}=(blank)"] = ~np.any(values, axis=0)
    return subsets | {
        name: mask for name, mask in blanks.items() if mask.any() and name not in subsets
    }
