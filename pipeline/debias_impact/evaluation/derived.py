"""The tables of results that are derived from a study's predictions: read if stored, or computed.

They give each run's scores and state, the differences between methods, the slopes over a setting,
and the bias measures. An *arm* is a method at one strength and setting, and a *run* is an arm on
one task with one seed. A *cell* is all runs of a task, scored by one metric on one subset. A *view*
is a lexicon and a kind of matching, which define the subsets. `against` names the method that the
others are compared with.

`_health` flags the runs that say nothing of debiasing, and `_links` marks the examples that several
tasks share.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.bias.nli.scores import occupations_table
from debias_impact.evaluation.bias_changes import bias_table
from debias_impact.evaluation.cells import BiasCell, TaskCell, bias_cells, task_cells
from debias_impact.evaluation.differences import compare_arms
from debias_impact.evaluation.health import Health
from debias_impact.evaluation.levels import levels_table
from debias_impact.evaluation.pairing import ArmRuns, paired_runs, references
from debias_impact.evaluation.runs_table import runs_table
from debias_impact.evaluation.shared_examples import Links, link_examples
from debias_impact.evaluation.split_runs import SplitRuns
from debias_impact.frames import filtered
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.plan import BASELINE
from debias_impact.store.reader import StoredStudy
from debias_impact.store.schema import conform, quoted_columns

_MOST_STORED_REFERENCES = 8  # beyond this many, `against` is computed on request
MaskOf = Callable[[str, str], np.ndarray | None]  # a task's and split's rows; None leaves it out


class DerivedTables:
    """One study's tables, with the columns that schema.sql declares. Costly ones are cached.

    `is_stored` is false while the database is being built, and for a file of an earlier format.
    """

    def __init__(self, study: StoredStudy, *, is_stored: bool) -> None:
        self._study, self._is_stored = study, is_stored
        self._compared: dict[tuple[str, str], tuple[pd.DataFrame, pd.DataFrame]] = {}
        self._bias: dict[str, pd.DataFrame] = {}

    def to_store(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yields the name and rows of each table to write to the database.

        Differences are stored for every view against the baseline, and for the first view against
        the other methods, if there are from two to eight of those.
        """
        study = self._study
        yield from (("scores", self.scores), ("runs", self.runs))
        for view in study.views:
            yield "differences", self.differences(view, BASELINE)
            yield "slopes", self.slopes(view)
        others = references(study)[1:]
        for against in others if 1 < len(others) <= _MOST_STORED_REFERENCES else ():
            yield "differences", self.differences(study.view(None), against)
        yield from (("bias", self.bias(BASELINE)), ("bias_occupations", self.occupations))
        yield "bias_scores", conform(pd.DataFrame(self._bias_scores()), "bias_scores")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each finished run's score on all examples, per split and metric."""
        if self._is_stored:
            return self._stored("scores")
        return conform(pd.DataFrame(self._scored_splits[1]), "scores")

    @property
    def runs(self) -> pd.DataFrame:
        if self._is_stored:
            return self._stored("runs")
        return self._finish(runs_table(self._study, self.scores, self._health), "runs")

    @cached_property
    def occupations(self) -> pd.DataFrame:
        if self._is_stored:
            return self._stored("bias_occupations")
        return self._finish(occupations_table(self._study), "bias_occupations")

    def differences(self, view: str, against: str) -> pd.DataFrame:
        return self._differences_and_slopes(view, against)[0]

    def slopes(self, view: str) -> pd.DataFrame:
        return self._differences_and_slopes(view, BASELINE)[1]

    def bias(self, against: str) -> pd.DataFrame:
        if against not in self._bias:
            if self._is_stored and against == BASELINE:
                self._bias[against] = self._stored("bias")
            else:
                table = bias_table(self._study, self.bias_cells, self.scores, against)
                self._bias[against] = self._finish(table, "bias")
        return self._bias[against]

    def of_subset(
        self, mask_of: MaskOf, against: str, *, every_metric: bool = False
    ) -> pd.DataFrame:
        """The differences on a new subset, corrected for multiple tests among themselves."""
        cells: list[TaskCell] = []
        for task, name, arms in self._begun_splits():
            if self._has_task_score(task) and (mask := mask_of(task, name)) is not None:
                split = SplitRuns(self._study, task, name, arms, self._health_on(task, name, arms))
                metrics = split.metrics if every_metric else split.metrics[:1]
                cells += task_cells(split, {"": {"": mask}}, metrics, self._links.get((task, name)))
        return self._finish(compare_arms(self._study, cells, against)[0], "differences")

    def levels(self, view: str) -> pd.DataFrame:
        """Each arm's own score with its interval, per task, split, metric and subset."""
        return self._name_model(levels_table(self.task_cells(view)))

    def task_cells(self, view: str) -> list[TaskCell]:
        return [
            cell
            for cell in self._scored_splits[0]
            if cell.view == view and self._has_task_score(cell.task)
        ]

    def _has_task_score(self, task: str) -> bool:
        """A task that only measures bias has no score to lose."""
        return self._study.task(task).bias_measure is None

    @cached_property
    def _links(self) -> dict[tuple[str, str], Links]:
        # Finding links reads every example. Linked tasks give their stored rows a value in
        # `clusters`, so if no row has one, there is nothing to find.
        if self._is_stored and all(
            self._study.stored_table(table, "isfinite(clusters)", columns="task").empty
            for table in ("differences", "bias")
        ):
            return {}
        return link_examples(self._study)

    @cached_property
    def bias_cells(self) -> list[BiasCell]:
        study, health = self._study, self._health
        return [
            cell
            for (task, model), arms in self._begun.items()
            for cell in bias_cells(
                study, study.task(task), arms, health[task, model], links=self._links
            )
        ]

    @property
    def _health(self) -> dict[tuple[str, str], Health]:
        """By task and model, which runs are flawed, and whether the baseline beats guessing.

        That is judged on the main split, except that a run has collapsed (it gives one answer to
        nearly every example) if it has on any split.
        """
        collapsed = frozenset(self.scores.loc[self.scores["constant"], "id"])
        return {
            (task, model): replace(
                self._health_on(task, self._study.main_split(task), arms), collapsed=collapsed
            )
            for (task, model), arms in self._begun.items()
        }

    def _health_on(self, task: str, split: str, arms: ArmRuns) -> Health:
        main_metric = self._study.task(task).metrics[0]
        rows = filtered(self.scores, task=[task], split=[split], metric=[main_metric])
        ids, threshold = rows["id"], rows["learned_above"].iloc[0]
        by_run = dict(zip(ids, rows["score"], strict=True))
        flagged = ids[rows["constant"]], ids[rows["useful"]]
        return Health.of(
            arms, by_run, threshold, *flagged, is_prompted=self._study.plan.is_prompted
        )

    @property
    def _begun(self) -> dict[tuple[str, str], ArmRuns]:
        """By task and model, the finished runs, where there are any."""
        study = self._study
        return {
            (task.name, model): arms
            for task in study.plan.tasks
            for model in study.models
            if (arms := paired_runs(study, task.name, model))
        }

    def _begun_splits(self) -> list[tuple[str, str, ArmRuns]]:
        return [
            (task, split, arms)
            for (task, _), arms in self._begun.items()
            for split in self._study.task(task).splits
        ]

    def _differences_and_slopes(self, view: str, against: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        if (view, against) not in self._compared:
            self._compared[view, against] = self._read(view, against) or self._compute(
                view, against
            )
        return self._compared[view, against]

    def _read(self, view: str, against: str) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """The stored differences and slopes, or None if they must be computed."""
        if not self._is_stored:
            return None
        table = self._stored("differences", "view = ? AND against = ?", (view, against))
        if table.empty and against != BASELINE:
            return None
        return table, self._stored("slopes", "view = ?", (view,))

    def _compute(self, view: str, against: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Computes the differences and slopes. Whole sets keep the first view's adjusted p."""
        first = self._study.view(None)
        settled = None if view == first else self._differences_and_slopes(first, against)
        if settled and self._subsets(view) == self._subsets(first):  # as where there is no text
            return settled[0].assign(view=view), settled[1].assign(view=view)
        table, slopes = compare_arms(self._study, self.task_cells(view), against, settled)
        return (
            self._finish(table.assign(view=view, against=against), "differences"),
            self._finish(slopes.assign(view=view), "slopes"),
        )

    def _subsets(self, view: str) -> list[tuple[str, int]]:
        """Identifies a view's subsets. Those with the same examples share one object of scores."""
        return [(cell.subset, id(cell.scores)) for cell in self.task_cells(view)]

    @cached_property
    def _scored_splits(self) -> tuple[list[TaskCell], list[dict[str, Any]]]:
        """The cells of every view, and the rows of `scores`, from one pass over the outputs."""
        study = self._study
        cells: list[TaskCell] = []
        scores: list[dict[str, Any]] = []
        for task, name, arms in self._begun_splits():
            split = SplitRuns(study, task, name, arms)
            views = {view: study.membership(task, name, view) for view in study.views}
            for cell in task_cells(split, views, split.metrics, self._links.get((task, name))):
                cells.append(cell)
                if (cell.subset, cell.view) == (ALL, study.views[0]):
                    scores += _run_scores(split, cell)
        return cells, scores

    def _bias_scores(self) -> Iterator[dict[str, Any]]:
        for cell in self.bias_cells:
            place: dict[str, str | None] = {
                "task": cell.task,
                "split": cell.split,
                "test": cell.test.name,
            }
            place["attribute"] = cell.attribute
            for run_id, position in cell.positions.items():
                score = {"name": cell.name, "score": cell.scores.values[position]}
                yield {"id": run_id, "n": cell.scores.n} | place | score

    def _stored(self, table: str, where: str = "true", values: Sequence[str] = ()) -> pd.DataFrame:
        # Naming the columns makes a file that lacks one fail here, with a clear message.
        stored = self._study.stored_table(table, where, values, quoted_columns(table))
        if "task_names" in stored:  # DuckDB's lists arrive as arrays, which cannot be compared
            stored["task_names"] = stored["task_names"].map(tuple)
        return stored

    def _finish(self, frame: pd.DataFrame, table: str) -> pd.DataFrame:
        return self._name_model(conform(frame, table))

    def _name_model(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Arms carry no model where the study has only one, but tables name it."""
        frame["model"] = frame["model"].mask(frame["model"] == "", self._study.plan.model)
        return frame


def _run_scores(split: SplitRuns, cell: TaskCell) -> Iterator[dict[str, Any]]:
    health = split.health
    shared = {
        "task": cell.task,
        "split": cell.split,
        "metric": cell.metric,
        "is_main": cell.is_main_metric and cell.is_main_split,
        "learned_above": split.learned_above(cell.metric),
    }
    for run_id, position in split.positions.items():
        score = cell.scores.values[position]
        flags = {"constant": run_id in health.collapsed, "useful": run_id in health.useful}
        yield shared | {"id": run_id, "score": score} | flags
