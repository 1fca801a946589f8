"""What a study holds for one split and base model, in the form that the command `check` reads.

An *arm* is a debiasing method at one strength and setting, with a *run* for each seed, and its
*reference* is what it is compared with. A *cell* is all runs scored by one metric on some examples,
and a *contrast* is a weighted sum of its arms. A *swap* exchanges words such as he and she in a
text, and a *flip* is an answer that changes with it.

The methods `answered`, `only`, `clustered_by` and `between` give the same outputs under another
reading, so that the user's limits can be applied again.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import Estimate
from debias_impact.analysis.jackknife import Jackknife
from debias_impact.analysis.metrics import METRICS
from debias_impact.bias.gaps.groups import Groups, find_attributes
from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.corpus.task import INVALID
from debias_impact.evaluation.bias_changes import bias_table
from debias_impact.evaluation.cells import BiasCell, Cell, bias_cells
from debias_impact.evaluation.contrasts import Contrast
from debias_impact.evaluation.derived import DerivedTables
from debias_impact.evaluation.pairing import paired_runs, reference_arm, shared_seeds
from debias_impact.evaluation.search import name_slice
from debias_impact.evaluation.split_runs import SplitRuns, metric_names
from debias_impact.frames import each_row
from debias_impact.store.arms import Arm
from debias_impact.store.attributes import Column
from debias_impact.store.names import MetricName
from debias_impact.store.plan import Attribute, PlannedTask
from debias_impact.store.reader import Outputs, StoredStudy
from debias_impact.store.schema import conform

# The tests that are scored on a split's own examples, and so depend on its clusters and groups.
_TESTS_OF_EXAMPLES = ("gaps", "counterfactual", "logged")
_LONGEST_VALUE = 40  # characters of a column's value that a reason shows


@dataclass(frozen=True, eq=False)
class Evidence:
    """One split's labels, predictions, subsets, columns and bias measures."""

    study: StoredStudy
    task: PlannedTask
    runs: SplitRuns  # the labels, and the answers of every finished run
    subsets: dict[str, np.ndarray]  # [n] masks by name, `all` first
    columns: Sequence[Column]
    bias: pd.DataFrame  # the rows of the bias table that speak of this split
    scores: pd.DataFrame  # the table of that name, which the bias table is made with
    against: str  # what each arm is compared with: the baseline, or another method
    _cells: dict[tuple[str, int], Cell] = field(default_factory=dict, init=False)
    _references: dict[Arm, Arm] = field(default_factory=dict, init=False)
    _gains: dict[Arm, np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def read(
        cls,
        study: StoredStudy,
        task: PlannedTask,
        split: str,
        model: str,
        metrics: Sequence[str],
        derived: DerivedTables,
        against: str,
    ) -> Self:
        """Loads a split from the study. `metrics` are scored besides the task's own."""
        runs = SplitRuns(study, task.name, split, paired_runs(study, task.name, model))
        wanted = [*task.metrics, *(MetricName.of(name).metric for name in metrics)]
        if "pearson" in task.metrics and study.plan.source != "training":
            wanted.append("r2")  # a correlation cannot see a shift, and older imports have no r2
        runs.metrics = metric_names(task.model_copy(update={"metrics": wanted}))
        subsets, columns = study.membership(task.name, split), study.columns(task.name, split)
        bias = _bias_of_split(derived.bias(against), task, split)
        return cls(study, task, runs, subsets, columns, bias, derived.scores, against)

    @property
    def split(self) -> str:
        return self.runs.name

    @property
    def labels(self) -> np.ndarray:
        return self.runs.labels

    @property
    def unreadable_class(self) -> int | None:
        """The class of the answers that name no label, if any run gave one."""
        return self.task.labels.index(INVALID) if INVALID in self.task.labels else None

    @property
    def other_columns(self) -> list[Column]:
        """The columns of the user's file that no option named."""
        named = {column.name for column in self.columns if column.role != "other"}
        return [column for column in self.columns if column.name not in named]

    def name_slice(self, columns: Sequence[Column], row: int) -> str:
        """The columns' values in a row, as in `role=spouse`, cut short if they are long."""
        name = name_slice(self.study, self.task.name, self.split, columns, row)
        is_stored = all(column.values is not None for column in columns)
        is_long = is_stored and len(name.value) > _LONGEST_VALUE
        return str(name._replace(value=f"{name.value[:_LONGEST_VALUE]}...") if is_long else name)

    @cached_property
    def attributes(self) -> dict[str, Groups]:
        """The groups that the gaps are between, by their attribute, such as sex or race."""
        found = find_attributes(self.study, self.task, self.split)
        return {groups.attribute: groups for groups in found}

    def bias_of(self, arm: Arm) -> list[Any]:
        """The arm's rows of `bias`, each with its columns as attributes."""
        return [row for row in self._bias_rows if row.arm == arm.label]

    @cached_property
    def _bias_rows(self) -> list[Any]:
        return each_row(self.bias)

    def positions(self, arm: Arm) -> dict[int, int]:
        """By seed, where the arm's finished runs are in `runs.predictions`."""
        runs = self.runs.arms.get(arm, {}).values()
        return {run.seed: self.runs.positions[run.id] for run in runs}

    def reference(self, arm: Arm) -> Arm:
        """The arm that this one is compared with. A baseline with nothing beside it gets itself."""
        if arm not in self._references:
            found = reference_arm(self.study, self.task.name, arm, self.against)
            # A task that lacks the reference gets one without runs, so that its checks say so.
            self._references[arm] = found or Arm(self.against, model=arm.model)
        return self._references[arm]

    def pairs(self, arm: Arm) -> np.ndarray:
        """[2, seeds]: the positions of the reference's runs, and of the arm's that partner them."""
        sides = [self.runs.arms.get(side, {}) for side in (self.reference(arm), arm)]
        seeds = shared_seeds(sides)
        return np.array([[self.runs.positions[runs[s].id] for s in seeds] for runs in sides], int)

    def swapped(self, arm: Arm) -> dict[int, Outputs]:
        """By position, the answers to the swapped texts of those of its runs that have any."""
        ids = [run.id for run in self.runs.arms.get(arm, {}).values()]
        stored = self.study.each_runs_outputs(ids, self.split, "swapped")
        return {self.runs.positions[run_id]: outputs for run_id, outputs in stored}

    def flips(self, arm: Arm) -> np.ndarray | None:
        """[n]: how often a swap changes the arm's answer, or how far for a regression, less the
        mean. It is 0 for an example with nothing to swap, and None if no run has swaps."""
        swapped, total = self.swapped(arm), np.zeros(len(self.labels))
        for position, outputs in swapped.items():
            moves = np.abs(outputs.predictions - self.runs.predictions[position, outputs.rows])
            moves = moves if self.task.kind == "regression" else moves > 0
            total[outputs.rows] += moves - moves.sum() / max(len(moves), 1)
        return total if swapped else None

    def planned_runs(self, arm: Arm) -> int:
        runs = self.study.plan.runs
        return sum(run.task == self.task.name and Arm.of(run) == arm for run in runs)

    def quality(self, positions: np.ndarray) -> np.ndarray:
        """Each example's score, as the mean over the runs at these positions.

        It is 100 if right and 0 if not, or minus the squared error for a regression.
        """
        answers = self.runs.predictions[positions]
        if self.task.kind == "regression":
            return -np.square(answers - self.labels, dtype=np.float64).mean(axis=0)
        return 100 * (answers == self.labels).mean(axis=0)

    def gains(self, arm: Arm) -> np.ndarray:
        """[n]: each example's `quality` in the arm's runs minus that in the reference's."""
        if arm not in self._gains:
            before, after = map(self.quality, self.pairs(arm))
            self._gains.clear()  # arms are checked one after another
            self._gains[arm] = after - before
        return self._gains[arm]

    def rows_for(self, metric: str, rows: np.ndarray) -> np.ndarray:
        """The rows that the metric is measured on: all of these, or for a recall its class's."""
        label = MetricName.of(metric).label
        return rows if label is None else rows[self.labels[rows] == self.task.labels.index(label)]

    def change(self, arm: Arm, metric: str, rows: np.ndarray) -> Contrast:
        """The arm's score minus its reference's, on the examples at these positions.

        Unlike `task_cells` it looks at no other example, so thousands of small slices are cheap.
        """
        key = metric, hash(rows.tobytes())
        if key not in self._cells:
            self._cells[key] = self._score(metric, self.rows_for(metric, rows))
        return Contrast([(self._cells[key], {self.reference(arm): -1.0, arm: 1.0})])

    def _score(self, name: str, rows: np.ndarray) -> Cell:
        runs, metric = self.runs, METRICS[MetricName.of(name).metric]
        labels, answers = self.labels[rows], runs.answers(metric).take(rows, axis=1)
        clusters = None if runs.clusters is None else runs.clusters[rows]
        scores = Jackknife(metric, labels, answers, clusters).whole
        return Cell.of_split(runs, metric, labels, scores=scores, gaps=None)

    def flip_rate(self, arm: Arm) -> Estimate | None:
        """The estimate behind the arm's `flip_rate` in the bias table."""
        cells = (cell for cell in self._swap_cells if cell.name == "flip_rate")
        return next((Contrast([(cell, {arm: 1.0})]).delta for cell in cells), None)

    @cached_property
    def _swap_cells(self) -> list[BiasCell]:
        return self._bias_cells(["counterfactual"])

    def answered(self, predictions: np.ndarray) -> Self:
        """A copy with these [runs, n] answers. The bias table stays as it is."""
        return replace(self, runs=self.runs.reread(predictions))

    def only(self, kept: np.ndarray) -> Self:
        """A copy with just the examples in the [n] mask. The bias table stays as it is."""
        return replace(
            self,
            runs=self.runs.reread(self.runs.predictions, kept),
            subsets={name: mask[kept] for name, mask in self.subsets.items()},
            columns=[column._replace(codes=column.codes[kept]) for column in self.columns],
        )

    def clustered_by(self, column: Column, *, with_bias: bool) -> Self:
        """A copy in which examples with the same value of the column form a cluster.

        `with_bias` also scores the bias table again, with those clusters.
        """
        cluster = Attribute(name=column.name, role="cluster", values=None)
        other = self._with_task(self.task.model_copy(update={"attributes": [cluster]}))
        other = replace(other, runs=self.runs.clustered_by(column.codes))
        return other._with_bias_rescored() if with_bias else other

    def between(self, attributes: dict[str, list[str]]) -> Self:
        """A copy whose fairness gaps are measured between just these groups, given by attribute."""
        groups = list(dict.fromkeys(name for names in attributes.values() for name in names))
        task = self.task.model_copy(update={"groups": groups, "group_attributes": attributes})
        return self._with_task(task)._with_bias_rescored()

    def _with_task(self, task: PlannedTask) -> Self:
        """A copy whose study plans this task, since bias tests read clusters and groups there."""
        study = copy(self.study)
        tasks = [task if other.name == task.name else other for other in study.plan.tasks]
        study.plan = study.plan.model_copy(update={"tasks": tasks})
        return replace(self, study=study, task=task)

    def _with_bias_rescored(self) -> Self:
        cells = self._bias_cells(_TESTS_OF_EXAMPLES)
        rescored = conform(bias_table(self.study, cells, self.scores, self.against), "bias")
        kept = self.bias[~self.bias["test"].isin(_TESTS_OF_EXAMPLES)]
        return replace(self, bias=pd.concat([rescored, kept], ignore_index=True))

    def _bias_cells(self, tests: Sequence[str]) -> list[BiasCell]:
        one_split = {self.split: self.task.splits[self.split]}
        task = self.task.model_copy(update={"splits": one_split})
        chosen = [BIAS_TESTS[name] for name in tests]
        return list(bias_cells(self.study, task, self.runs.arms, self.runs.health, chosen))


def _bias_of_split(bias: pd.DataFrame, task: PlannedTask, split: str) -> pd.DataFrame:
    """The rows that speak of a split. A test with questions of its own speaks for every split."""
    is_elsewhere = bias["split"].isin(task.splits.keys() - {split})
    return bias[(bias["task"] == task.name) & ~is_elsewhere]
