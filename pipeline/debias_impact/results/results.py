"""A study's results as DataFrames, which the app, the exports, `check` and notebooks all read.

An *arm* is a debiasing method at one rate (its strength, from 0 to 1) and setting, and a *run* is
an arm on one task with one seed. An arm is compared with a *reference*: the baseline, or the method
that `against` names. Each base model has a baseline of its own. A *view* is a lexicon and a kind of
word matching, which define the subsets of the examples. The column `delta` is the change in score,
and `gap` is a subset's change minus the whole set's. A row that combines several tasks, such as
`pooled`, lists them in the column `tasks`.

Scores are in points (0-100), undefined values are missing, and docs/results.md lists the columns.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from debias_impact.errors import InputError, unknown
from debias_impact.evaluation.caveats import caveats
from debias_impact.evaluation.claims import claims_table
from debias_impact.evaluation.derived import DerivedTables
from debias_impact.evaluation.gate.limits import Limits
from debias_impact.evaluation.gate.signoff import SignOff
from debias_impact.evaluation.group_rates import group_rates, selection_rates
from debias_impact.evaluation.pairing import ArmRuns, paired_runs, reference_names
from debias_impact.evaluation.seeds_needed import VARIANCE_COLUMNS, Needed, find_needed, power_table
from debias_impact.evaluation.slices import TOP, slices_table
from debias_impact.evaluation.split_runs import metrics_named
from debias_impact.evaluation.thresholds import threshold_table
from debias_impact.evaluation.trade_off import trade_off_table
from debias_impact.evaluation.verdicts import MARGIN, with_margin
from debias_impact.frames import Names, as_list, each_row, filtered
from debias_impact.lexicon.subset_names import ALL
from debias_impact.results.examples import StudyExamples
from debias_impact.store import run_logs
from debias_impact.store.arms import Arm
from debias_impact.store.folder import StudyFolder
from debias_impact.store.plan import BASELINE
from debias_impact.store.schema import DATABASE_FORMAT
from debias_impact.store.templates import occupation_names, with_occupation_names

# Columns that pick a stored table's rows or serve `power`, and are not shown.
_KEYS = ["is_main", "view", "against", *VARIANCE_COLUMNS]
_DETAIL = ["task_names", "clusters"]  # shown on request


class Results(StudyExamples):
    """One study's results, read from the DuckDB file at `path`. `open_results` makes it.

    The tables are computed over the whole study, and filters only pick rows from them. The methods
    about single examples and seeds are those of `StudyExamples`.
    """

    def __init__(self, path: Path, folder: StudyFolder | None = None) -> None:
        super().__init__(path)
        self.folder, self.name = folder, self.plan.name
        self.plans = [self.plan]  # one for each of `studies`
        self.derived = DerivedTables(self, is_stored=self.format == DATABASE_FORMAT)

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r})"

    @property
    def studies(self) -> list["Results"]:
        """The studies in these results: just this one, unless several were opened together."""
        return [self]

    def table(
        self,
        metric: str | None = None,
        against: str = BASELINE,
        view: str | None = None,
        tasks: Names = None,
        methods: Names = None,
        subsets: Names = None,
        margin: float = MARGIN,
        *,
        detail: bool = False,
    ) -> pd.DataFrame:
        """Each arm minus its reference, per task, split, metric and subset.

        `metric` is a name, "all", or None for each task's main one. A change that is surely
        smaller than `margin` points is `negligible`. Wherever a method takes `detail`, it adds two
        columns: `task_names` is a tuple of the row's tasks, and `clusters` counts the independent
        groups of examples, such as templates, that its interval rests on.
        """
        table = self.derived.differences(self.view(view), self._reference(against))
        table = _shown(self._of_metric(table, metric), detail)
        return with_margin(
            self._narrowed(table, task=tasks, method=methods, subset=subsets), margin
        )

    def scores(
        self,
        metric: str | None = None,
        view: str | None = None,
        tasks: Names = None,
        subsets: Names = None,
    ) -> pd.DataFrame:
        """Each arm's own `score`, the baseline's too, with its interval from `low` to `high`."""
        table = self._of_metric(self.derived.levels(self.view(view)), metric)
        return self._narrowed(table, task=tasks, subset=subsets)

    def _of_metric(self, table: pd.DataFrame, metric: str | None) -> pd.DataFrame:
        """The rows of one metric. None means each task's main one; "recall", every class's."""
        if metric is None:
            table = table[table["is_main"]]
        elif metric != ALL:
            table = table[table["metric"].isin(metrics_named(self.plan.tasks, metric))]
        return table.drop(columns=_KEYS, errors="ignore")

    def finished(self, task: str) -> ArmRuns:
        """The runs that have outputs, by arm and seed. Two arms' runs of one seed are a pair."""
        return paired_runs(self, self.task(task).name)

    @property
    def metrics(self) -> list[str]:
        """The metrics by which some single task has been compared."""
        table = self.derived.differences(self.view(None), BASELINE)
        return table.loc[table["tasks"].isna(), "metric"].unique().tolist()

    def slopes(
        self,
        view: str | None = None,
        tasks: Names = None,
        methods: Names = None,
        margin: float = MARGIN,
        *,
        detail: bool = False,
    ) -> pd.DataFrame:
        """The main metric's change per unit of the rate, or of another setting that is varied."""
        slopes = _shown(self.derived.slopes(self.view(view)).drop(columns="view"), detail)
        return with_margin(self._narrowed(slopes, task=tasks, method=methods), margin)

    def claims(self, view: str | None = None) -> pd.DataFrame:
        """Tests two claims: subsets lose more than the whole set, and loss grows with the rate."""
        return claims_table(self.table(view=view), self.slopes(view))

    def bias(
        self,
        tasks: Names = None,
        methods: Names = None,
        against: str = BASELINE,
        *,
        detail: bool = False,
    ) -> pd.DataFrame:
        """Bias measures before and after. `methods` never hides the reference's own rows."""
        table = self._narrowed(self.derived.bias(self._reference(against)), task=tasks)
        if methods := self._known("method", methods):
            arms = [*self.arms(), *(arm.baseline for arm in self.arms())]
            references = [arm.label for arm in arms if against in reference_names(arm)]
            table = table[table["method"].isin(methods) | table["arm"].isin(references)]
        return _shown(table, detail).reset_index(drop=True)

    def occupations(self, tasks: Names = None, *, download: bool = False) -> pd.DataFrame:
        """Each occupation's female-male difference on the NLI templates, per arm.

        Results without text name an occupation only if its list is in the data folder, where
        `download` puts it.
        """
        if download:
            occupation_names("published", download=True)  # the list that we do not ship
        return with_occupation_names(self._narrowed(self.derived.occupations, task=tasks))

    def trade_off(
        self, tasks: Names = None, methods: Names = None, view: str | None = None
    ) -> pd.DataFrame:
        """Per task and arm: the bias removed, the worst subset's change, and `on_front`.

        `on_front` marks the Pareto front among the chosen methods.
        """
        return trade_off_table(self, self.bias(tasks, methods), self.table(view=view))

    def check(
        self,
        max_drop: float | None = None,
        *,
        max_flips: float | None = None,
        max_gap: float | None = None,
        min_ratio: float | None = None,
        gap_measures: Iterable[str] = (),
        require_fall: Iterable[str] = (),
        accept_losses: Iterable[str] = (),
        against: str | None = BASELINE,
        metrics: Names = None,
        tasks: Names = None,
        methods: Names = None,
        subsets: Names = None,
        leave_out: Names = None,
    ) -> SignOff:
        """Passes or fails each model against limits, as the command `check` does.

        Give at least one limit:

        - `max_drop`: the points that any subset may lose, in the main metric or in `metrics`.
        - `max_flips`: the percentage of answers that may change when "he" and "she" are swapped.
        - `max_gap`: the points by which groups, such as women and men, may differ in
          `gap_measures`. This is not the column `gap`.
        - `min_ratio`: the least that one group's selection rate may be, as a share of another's.
        - `require_fall`: measures of bias that must clearly fall.

        A clear loss in a metric without a limit also stops a pass, unless it is in `accept_losses`.
        Limits apply to all subsets, or to `subsets`, but not to those in `leave_out`.
        docs/gate.md has the rules in full.
        """
        names = gap_measures, require_fall, accept_losses, metrics, subsets, leave_out
        limits = Limits(max_drop, max_flips, max_gap, min_ratio, *map(as_list, names))
        # An import's baseline also goes by the name that it had in the user's file.
        is_baseline = against == self.plan.baseline_name and against not in self.methods
        against = BASELINE if against is None or is_baseline else self._reference(against)
        return SignOff(self, self.derived, limits, against, as_list(tasks), as_list(methods))

    def group_rates(self, task: str, split: str, arm: Arm) -> pd.DataFrame:
        """Recall by group, before and after debiasing.

        A row per `attribute`, `group` and `label` has `n`, and the percentage that the `baseline`
        and the arm (`score`) get right.
        """
        return group_rates(self, task, split, arm)

    def selection_rates(self, task: str, split: str) -> pd.DataFrame:
        """How often each arm predicts each class for each group.

        A row per `attribute`, `group`, `arm` and `label` has the group's size `n` and the `rate`.
        """
        return selection_rates(self, task, split)

    def thresholds(self, task: str, split: str) -> pd.DataFrame:
        """Each arm's `score` and group gaps at each `threshold`, and at its own cut (`is_own`).

        It is empty unless the task has two classes and its runs have probabilities or raw scores.
        """
        return threshold_table(self, task, split)

    def subset_sizes(self, view: str | None = None) -> pd.DataFrame:
        """Examples per subset, in one view or in "all" of them."""
        views = self.views if view == ALL else [self.view(view)]
        return filtered(self._subset_sizes, view=views)

    @cached_property
    def _subset_sizes(self) -> pd.DataFrame:
        return self.stored_table("subsets", columns="* EXCLUDE (subset_id)")

    def typed_subset(
        self,
        words: Iterable[str],
        name: str = "typed",
        match: str = "word",
        tasks: Names = None,
        against: str = BASELINE,
        *,
        detail: bool = False,
    ) -> pd.DataFrame:
        """Rows like those of `table`, for a new subset: the examples with one of these words.

        Their p values are corrected for multiple tests among themselves. Tasks whose text is
        neither stored nor in the data folder are left out.
        """
        from debias_impact.lexicon.matching import in_subsets

        tasks, word_list = self._known("task", tasks), as_list(words)

        def matching_rows(task: str, split: str) -> np.ndarray | None:
            texts = self.texts(task, split) if task in (tasks or [task]) else None
            return None if texts is None else in_subsets(texts, {name: word_list}, match)[name]

        table = self.derived.of_subset(matching_rows, self._reference(against))
        return _shown(table.drop(columns=_KEYS), detail).assign(subset=name)

    def masked_subset(
        self,
        task: str,
        split: str,
        mask: ArrayLike,
        name: str = "masked",
        metric: str | None = None,
        against: str = BASELINE,
    ) -> pd.DataFrame:
        """Rows like those of `table`, for a new subset: the examples where `mask` is true.

        Their p values are corrected for multiple tests among themselves. `mask` has a boolean for
        each row of the split, in the order of `labels`.
        """
        rows, size = np.asarray(mask), len(self.labels(task, split))
        if rows.dtype != bool or rows.shape != (size,):
            raise InputError(
                f"The mask has the shape {rows.shape} and the type {rows.dtype}. Give one True or "
                f"False for each of the {size:,} examples of {task}, {split}."
            )
        table = self.derived.of_subset(
            lambda *place: rows if place == (task, split) else None,
            self._reference(against),
            every_metric=metric is not None,
        )
        table = self._of_metric(table, metric).drop(columns=_DETAIL)
        return table.assign(subset=name).reset_index(drop=True)

    def slices(
        self,
        metric: str | None = None,
        against: str = BASELINE,
        tasks: Names = None,
        methods: Names = None,
        top: int = TOP,
        *,
        detail: bool = False,
    ) -> pd.DataFrame:
        """Searches the values of every column, and pairs of them, for the slices that lose most.

        The result has `column`, `value` and the columns of `table`, with verdicts that are
        corrected for the search. Each comparison has at most `top` rows, the significant losses
        first. `attrs` has the `columns` that were searched, those that were searched only singly
        (`unpaired`), and the number of `tests`.
        """
        tasks, methods = self._known("task", tasks), self._known("method", methods)
        table = slices_table(self, metric, self._reference(against), tasks, methods, top)
        return _shown(table.drop(columns=_KEYS), detail)

    def power(
        self,
        detect: float,
        view: str | None = None,
        tasks: Names = None,
        methods: Names = None,
        subsets: Names = None,
    ) -> pd.DataFrame:
        """Per task and subset, the seeds or examples that would find a change of `detect`."""
        methods = self._known("method", methods) or self.methods
        differences = self.derived.differences(self.view(view), BASELINE)
        table = power_table(self, differences, detect, methods)
        return self._narrowed(table, task=tasks, subset=subsets)

    def needed(
        self,
        rows: pd.DataFrame,
        *,
        gap: bool = False,
        points: float = MARGIN,
        view: str | None = None,
        against: str = BASELINE,
    ) -> Needed | None:
        """The seeds or examples that would make these rows of `table` precise enough to judge.

        `points` is the smallest change that matters. With `gap`, that column is the one judged.
        """
        differences = self.derived.differences(self.view(view), self._reference(against))
        return find_needed(self, differences, rows, points, gap=gap)

    def runs(self) -> pd.DataFrame:
        """Every planned run with its state, main score, flags and warnings."""
        return run_logs.with_folder_state(self.derived.runs, self.folder)

    def checkpoints(self) -> pd.DataFrame:
        """The rows of `runs` that have a checkpoint."""
        return self.runs().dropna(subset="checkpoint").reset_index(drop=True)

    def log(self, run_id: str) -> str | None:
        if self.folder is None:
            return None
        return run_logs.read_if_there(self.folder, self.folder.log_path(run_id))

    def caveats(self, tasks: Names = None, methods: Names = None) -> list[str]:
        """What must be said wherever these tasks and methods are shown."""
        return list(caveats(self, self.run_rows(tasks, methods)))

    def run_rows(self, tasks: Names = None, methods: Names = None) -> list[Any]:
        """The database's rows for these methods' runs and the baseline's.

        Unlike `runs`, it does not look in the study folder, so it cannot tell that a run failed.
        """
        tasks, methods = self._known("task", tasks), self._known("method", methods)
        return [
            run
            for run in self._run_rows
            if (not tasks or run.task in tasks)
            and (not methods or run.method in (BASELINE, *methods))
        ]

    @cached_property
    def _run_rows(self) -> list[Any]:
        return each_row(self.derived.runs)

    def _known(self, kind: str, names: Names) -> list[str]:
        """A filter's names as a list, after checking that each is a known task, method or subset.

        A misspelt name would otherwise pass for one with no results.
        """
        names = as_list(names)
        known = {
            "task": lambda: [*(task.name for task in self.plan.tasks), *self.combined_tasks],
            "method": lambda: [BASELINE, *self.methods],
            "subset": lambda: self._subset_sizes["subset"].unique().tolist(),
        }[kind]
        for name in names:
            if name not in known():
                raise unknown(kind, name, known())
        return names

    def _narrowed(self, frame: pd.DataFrame, **wanted: Names) -> pd.DataFrame:
        return filtered(frame, **{kind: self._known(kind, names) for kind, names in wanted.items()})


def _shown(table: pd.DataFrame, detail: bool) -> pd.DataFrame:
    return table if detail else table.drop(columns=_DETAIL)
