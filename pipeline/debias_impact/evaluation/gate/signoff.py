"""The gate applied to a whole study: a row for each check, and the outcome that they add up to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from debias_impact.evaluation.derived import DerivedTables
from debias_impact.evaluation.gate import checks
from debias_impact.evaluation.gate.checks import Check
from debias_impact.evaluation.gate.evidence import Evidence
from debias_impact.evaluation.gate.limit_checks import fall_checks
from debias_impact.evaluation.gate.limits import Limits, choose_names
from debias_impact.evaluation.gate.split_gate import SplitGate, placed
from debias_impact.frames import filtered
from debias_impact.lexicon.subset_names import NO_GROUP
from debias_impact.store.arms import Arm
from debias_impact.store.plan import BASELINE
from debias_impact.store.reader import StoredStudy

_SUMMARY_WORDS = {
    checks.FAIL: "failed",
    checks.UNDECIDED: "could go either way",
    checks.NOT_MEASURED: "could not be measured",
    checks.NOT_COUNTED: "cannot be trusted",
}


class SignOff:
    """Made by `Results.check`. `checks` has a row per limit, and per condition that is unmet."""

    def __init__(
        self,
        study: StoredStudy,
        derived: DerivedTables,
        limits: Limits,
        tasks: Sequence[str],
        methods: Sequence[str],
    ) -> None:
        self._study, self._derived, self.limits = study, derived, limits
        self.tasks = choose_names("task", tasks, [task.name for task in study.plan.tasks])
        self.methods = choose_names("method", methods, study.methods)
        self._tasks = [study.task(name) for name in self.tasks]
        # A task such as CrowS-Pairs in a harness's logs has a bias measure in place of a score.
        self._bias_tasks = [task.name for task in self._tasks if task.bias_measure]
        sizes = study.stored_table("subsets", "view = ?", [study.view(None)])
        self._sizes = sizes[sizes["task"].isin(self.tasks)]
        self._bias = derived.bias(BASELINE)
        limits.refuse_unknown_names(self._tasks, self._sizes["subset"].tolist(), self._bias)
        # Each task, split and arm whose answers are all the baseline's.
        self.identical: list[tuple[str, str, Arm]] = []
        # For each task, split and arm that was checked: the rows of the bias table that the limits
        # were held against, and the column groups of its gaps, which --subset may have narrowed.
        self.bias: dict[tuple[str, str, Arm], pd.DataFrame] = {}
        self.groups: dict[tuple[str, str], list[str]] = {}
        self.checks = checks.checks_table(self._check_splits())

    @property
    def outcome(self) -> str:
        """`pass`, `fail` or `undecided`."""
        return checks.overall(self.checks["outcome"])

    @property
    def exit_code(self) -> int:
        return checks.EXIT_CODES[self.outcome]

    @property
    def limit_checks(self) -> pd.DataFrame:
        return self.checks[~self.checks["check"].isin(list(checks.CONDITIONS))]

    @property
    def unmet_conditions(self) -> pd.DataFrame:
        is_condition = self.checks["check"].isin(list(checks.CONDITIONS))
        return self.checks[is_condition & (self.checks["outcome"] != checks.ACCEPTED)]

    @property
    def summary(self) -> str:
        """One or two sentences that count the checks by their outcome."""
        if self.checks.empty:
            return "There is no method to compare with the baseline."
        counts = self.limit_checks["outcome"].value_counts()
        total = f"{counts.sum():,} check{'s' * int(counts.sum() != 1)}"
        parts = [
            f"{counts[key]:,} {words}" for key, words in _SUMMARY_WORDS.items() if key in counts
        ]
        limits = f"Every interval is within its limit ({total})."
        if parts:
            limits = f"Of {total}, {', '.join(parts)}."
        unmet = ", ".join(self.unmet_conditions["check"].unique())
        return f"Conditions for a pass that are not met: {unmet}. {limits}" if unmet else limits

    @property
    def not_covered(self) -> list[str]:
        """Sentences on what a pass does not speak for."""
        sizes, sentences = self._sizes[~self._sizes["task"].isin(self._bias_tasks)], []
        gated = self.checks.loc[self.checks["check"] == checks.DROP, "subset"]
        unchecked = sizes[~sizes["subset"].isin([*gated, NO_GROUP])]
        totals = unchecked.groupby("subset", sort=False)["n"].sum()
        if sizes["subset"].nunique() == 1 and self.limits.subsets:
            sentences.append("The results have no subsets, so only the whole set was checked.")
        if empty := ", ".join(totals.index[totals == 0]):
            sentences.append(f"Subsets with no examples, which were not checked: {empty}.")
        if left_out := ", ".join(f"{name} (n = {n:,})" for name, n in totals[totals > 0].items()):
            sentences.append(f"Subsets that were left out of this check: {left_out}.")
        if self.limits.subsets and (lost := self._clear_losses_outside(gated)):
            sentences.append(f"Left out, and clearly losing more than the limit: {lost}.")
        if self._study.plan.source != "training" and self._study.plan.account is None:
            sentences.append(
                "These results come from a release that kept none of the file's other columns, so "
                "none was examined. Make them again to have that done."
            )
        if names := ", ".join(self._bias_tasks):
            sentences.append(f"Tasks that measure a bias, and have no score to drop: {names}.")
        if set(self.limit_checks["check"]) == {checks.DROP}:
            sentences.append("No limit was set on bias itself, only on the drop in score.")
        return sentences

    def _clear_losses_outside(self, gated: pd.Series) -> str:
        """The other subsets whose main metric clearly breaks the limit."""
        table = self._derived.differences(self._study.view(None), BASELINE)
        table = filtered(table[table["is_main"]], task=self.tasks, method=self.methods)
        is_lost = table["high"] < -self.limits.max_drop
        return ", ".join(table.loc[is_lost & ~table["subset"].isin(gated), "subset"].unique())

    def _check_splits(self) -> Iterator[Check]:
        study, limits, scores = self._study, self.limits, self._derived.scores
        nonempty = set(self._sizes.loc[self._sizes["n"] > 0, "subset"])
        # A measure that is a task of its own is asked of that task alone.
        logged = filtered(self._bias, task=self._bias_tasks) if self._bias_tasks else self._bias[:0]
        falls = [name for name in limits.require_fall if limits.must_fall(logged, name).empty]
        for task, model in product(self._tasks, study.models):
            arms = [arm for arm in study.arms(task.name) if arm.method in self.methods]
            arms = [arm for arm in arms if arm.model == model]
            metrics = limits.gated_metrics(task)
            for split in task.splits if arms else ():
                evidence = Evidence.read(study, task, split, model, metrics, self._bias, scores)
                if task.bias_measure:
                    yield from self._check_bias_task(evidence, arms)
                else:
                    sizes = {name: int(mask.sum()) for name, mask in evidence.subsets.items()}
                    subsets = limits.gated_subsets(sizes, nonempty)
                    gate = SplitGate(evidence, replace(limits, require_fall=falls), subsets)
                    yield from gate.check(arms)
                    evidence = gate.evidence
                self.groups[task.name, split] = evidence.task.groups
                for arm in arms:
                    self.bias[task.name, split, arm] = filtered(evidence.bias, arm=[arm.label])
                    before, after = evidence.runs.predictions[evidence.pairs(arm)]
                    if len(before) and np.array_equal(before, after):
                        self.identical.append((task.name, split, arm))

    def _check_bias_task(self, evidence: Evidence, arms: Sequence[Arm]) -> Iterator[Check]:
        limits = self.limits
        for arm in arms:
            made = [
                check
                for measure in limits.require_fall
                if not limits.must_fall(evidence.bias, measure).empty
                for check in fall_checks(evidence, arm, measure)
            ]
            if self._bias_tasks == self.tasks:
                reason = (
                    f"This task measures a bias ({evidence.task.bias_measure}), and shows nothing "
                    "of the cost. Check it together with a task that has a score."
                )
                made.append(Check(checks.DROP, checks.NOT_MEASURED, reason, limit=-limits.max_drop))
                made[-1].metric = evidence.task.metrics[0]
            yield from placed(made, evidence, arm)
