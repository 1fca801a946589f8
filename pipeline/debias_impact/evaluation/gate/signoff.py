"""The gate applied to a study: a row per check, and the outcome."""

from collections.abc import Iterator, Sequence
from itertools import product

import pandas as pd

from debias_impact.evaluation.derived import DerivedTables
from debias_impact.evaluation.gate import checks, scope
from debias_impact.evaluation.gate.evidence import Evidence
from debias_impact.evaluation.gate.limits import Limits
from debias_impact.evaluation.gate.split_gate import SplitGate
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
        self.tasks = scope.choose_names("task", tasks, [task.name for task in study.plan.tasks])
        self.methods = scope.choose_names("method", methods, study.methods)
        sizes = study.stored_table("subsets", "view = ?", [study.view(None)])
        self._sizes = sizes[sizes["task"].isin(self.tasks)]
        self._bias = derived.bias(BASELINE)
        scope.check_measures(limits.require_fall, self._bias)
        # Each task, split and arm whose answers are all the baseline's.
        self.identical: list[tuple[str, str, Arm]] = []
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
        sizes, sentences = self._sizes, []
        unchecked = sizes[~sizes["subset"].isin([*self._gated, NO_GROUP])]
        totals = unchecked.groupby("subset", sort=False)["n"].sum()
        if sizes["subset"].nunique() == 1 and self.limits.subsets:
            sentences.append("The results have no subsets, so only the whole set was checked.")
        if empty := ", ".join(totals.index[totals == 0]):
            sentences.append(f"Subsets with no examples, which were not checked: {empty}.")
        if left_out := ", ".join(totals.index[totals > 0]):
            sentences.append(f"Subsets that were left out of this check: {left_out}.")
        if self.limits.subsets and (lost := self._left_out_losses()):
            sentences.append(f"Left out, and clearly losing more than the limit: {lost}.")
        if set(self.limit_checks["check"]) == {checks.DROP}:
            sentences.append("No limit was set on bias itself, only on the drop in score.")
        return sentences

    @property
    def _gated(self) -> pd.Series:
        return self.checks.loc[self.checks["check"] == checks.DROP, "subset"]

    def _left_out_losses(self) -> str:
        """The subsets that were not asked for, and whose main metric clearly breaks the limit."""
        table = self._derived.differences(self._study.view(None), BASELINE)
        table = filtered(table[table["is_main"]], task=self.tasks, method=self.methods)
        is_lost = table["high"] < -self.limits.max_drop
        return ", ".join(table.loc[is_lost & ~table["subset"].isin(self._gated), "subset"].unique())

    def _check_splits(self) -> Iterator[checks.Check]:
        study, bias = self._study, self._bias
        asked = scope.expand_subsets(self.limits.subsets, self._sizes["subset"].unique().tolist())
        tasks = [study.task(name) for name in self.tasks]
        scope.check_metrics(tasks, [*self.limits.metrics, *self.limits.accepted_losses])
        metrics = scope.gated_metrics(tasks, self.limits.metrics)
        for task, model in product(tasks, study.models):
            arms = [arm for arm in study.arms(task.name) if arm.method in self.methods]
            arms = [arm for arm in arms if arm.model == model]
            for split in task.splits if arms else ():
                evidence = Evidence(study, task.name, split, model, metrics[task.name])
                subsets = scope.gated_subsets(self._sizes, task.name, split, asked)
                # A test with questions of its own speaks for every split.
                is_elsewhere = bias["split"].isin(task.splits.keys() - {split})
                measured = bias[(bias["task"] == task.name) & ~is_elsewhere]
                yield from SplitGate(evidence, self.limits, subsets, measured).check(arms)
                same = filter(evidence.has_baselines_answers, arms)
                self.identical += [(task.name, split, arm) for arm in same]
