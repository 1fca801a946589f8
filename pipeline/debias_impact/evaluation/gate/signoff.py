"""The *gate*, the command `check`, applied to a whole study: pass, fail or undecided.

Each *arm* (a debiasing method at one strength and setting) is checked on each task and split. A
check tests a *limit* that the user set, such as the largest drop in score, or a *condition* for
trusting the comparison. A subset is *gated* if the limit on the drop applies to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.bias.gaps import IMPACT_RATIO
from debias_impact.bias.gaps.groups import FEWEST_IN_GROUP
from debias_impact.corpus.task import INVALID
from debias_impact.errors import InputError
from debias_impact.evaluation.derived import DerivedTables
from debias_impact.evaluation.gate import checks
from debias_impact.evaluation.gate.checks import Check
from debias_impact.evaluation.gate.evidence import Evidence
from debias_impact.evaluation.gate.limit_checks import bias_checks, fall_checks, first_few
from debias_impact.evaluation.gate.limits import (
    BENCHMARK_GAPS,
    BENCHMARK_TESTS,
    Limits,
    choose_names,
    measure_names,
)
from debias_impact.evaluation.gate.split_gate import SplitGate, placed
from debias_impact.evaluation.pairing import reference_names
from debias_impact.frames import each_row, filtered
from debias_impact.lexicon.subset_names import NO_GROUP
from debias_impact.store.arms import Arm
from debias_impact.store.plan import BASELINE
from debias_impact.store.reader import StoredStudy

_TO_CHECK_BASELINE = "To check it too, import the systems with another one first."
_SUMMARY_WORDS = {
    checks.FAIL: "failed",
    checks.UNDECIDED: "could go either way",
    checks.NOT_MEASURED: "could not be measured",
    checks.NOT_COUNTED: "cannot be trusted",
}


class Compared(NamedTuple):
    """An arm that was checked on one split, with what the report needs besides the checks."""

    task: str
    split: str
    arm: Arm
    reference: Arm  # the arm itself, for one system alone
    is_identical: bool  # whether the two give the same answers
    groups: list[str]  # the task's groups, or those of them that the user kept
    too_small: dict[str, int]  # those of them with too few examples to judge, and their sizes
    bias: pd.DataFrame  # the arm's rows of the bias table, with the gaps between those groups


class SignOff:
    """The result of `Results.check`. `checks` has a row per limit, and per unmet condition."""

    def __init__(
        self,
        study: StoredStudy,
        derived: DerivedTables,
        limits: Limits,
        against: str,
        tasks: Sequence[str],
        methods: Sequence[str],
    ) -> None:
        self._study, self._derived, self.limits, self.against = study, derived, limits, against
        self.tasks = choose_names("task", tasks, [task.name for task in study.plan.tasks])
        if {BASELINE, study.plan.baseline_name} & set(methods) - set(study.methods):
            raise InputError(f"The baseline is only ever the reference. {_TO_CHECK_BASELINE}")
        self.methods = choose_names("method", methods, study.methods)
        self.is_alone = not study.methods  # one system, with nothing to compare it with
        self._tasks = [study.task(name) for name in self.tasks]
        # A task such as CrowS-Pairs in a harness's logs has a bias measure in place of a score.
        self._bias_tasks = [task.name for task in self._tasks if task.bias_measure]
        sizes = study.stored_table("subsets", "view = ?", [study.view(None)])
        self._sizes = sizes[sizes["task"].isin(self.tasks)]
        self._bias = derived.bias(against)
        limits.refuse_unknown_names(self._tasks, self._sizes["subset"].tolist(), self._bias)
        self._refuse_what_cannot_apply()
        self.compared: list[Compared] = []
        self.checks = checks.checks_table(self._check_splits())

    def _refuse_what_cannot_apply(self) -> None:
        """Raises an InputError if no limit is set, or an option cannot apply to these results."""
        limits, study = self.limits, self._study
        if limits.is_empty:
            raise InputError(
                "Set at least one limit: --max-drop, --max-gap, --min-ratio, --max-flips or "
                "--require-fall."
            )
        if self.is_alone and (limits.max_drop is not None or limits.require_fall):
            raise InputError(
                "--max-drop and --require-fall compare two systems, and these results have one. "
                "Import both, or use --max-gap, --min-ratio or --max-flips."
            )
        if not self.is_alone and self.against != BASELINE and not self._arms(None):
            raise InputError(f"No other method is left to compare with {self.against}.")
        if limits.max_drop is None and limits.subsets:
            groups = [name for task in self._tasks for name in task.groups or study.plan.sides]
            if not (limits.uses("gaps", self._bias) and limits.chosen_groups(groups)):
                raise InputError(
                    "Without --max-drop, --subset can only choose the groups of a gap or ratio. "
                    "Name two or more values of a --group column, or add --max-drop POINTS."
                )
        if limits.left_out and limits.max_drop is None and not limits.uses("gaps", self._bias):
            raise InputError("--leave-out applies to drops, gaps and ratios. Set such a limit.")
        for task in self._tasks if limits.min_ratio is not None else ():
            if task.groups and len(labels := tuple(n for n in task.labels if n != INVALID)) == 2:
                from debias_impact.corpus.labels import Classes  # it loads the file readers

                Classes(labels, task.is_positive_chosen).require_positive(
                    f"--min-ratio needs {task.name} imported with the answer that selects someone"
                )

    def _arms(self, task: str | None) -> list[Arm]:
        """The arms to check, in the study's order."""
        if self.is_alone:
            return [Arm(BASELINE, model=model) for model in self._study.models]
        arms = (arm for arm in self._study.arms(task) if arm.method in self.methods)
        return [arm for arm in arms if self.against not in reference_names(arm)]

    @property
    def identical(self) -> list[tuple[str, str, Arm]]:
        """Each task, split and arm whose answers are all its reference's."""
        return [(each.task, each.split, each.arm) for each in self.compared if each.is_identical]

    @property
    def outcome(self) -> str:
        """`pass`, `fail` or `undecided`."""
        return checks.overall(self.checks["outcome"])

    @property
    def outcomes(self) -> dict[str, str]:
        """By each checked arm's label, the outcome that it would have alone."""
        labels = list(dict.fromkeys(each.arm.label for each in self.compared))
        arms, outcomes = self.checks["arm"], self.checks["outcome"]
        is_shared = ~arms.isin(labels)  # of the examples, or of a reference
        return {label: checks.overall(outcomes[is_shared | (arms == label)]) for label in labels}

    @property
    def exit_code(self) -> int:
        return checks.EXIT_CODES[self.outcome]

    @property
    def limit_checks(self) -> pd.DataFrame:
        return self.checks[~self.checks["check"].isin(list(checks.CONDITIONS))]

    @property
    def limited_gaps(self) -> list[str]:
        """The measures to which --max-gap was applied."""
        return self.checks.loc[self.checks["check"] == checks.GAP, "metric"].unique().tolist()

    @property
    def unmet_conditions(self) -> pd.DataFrame:
        is_condition = self.checks["check"].isin(list(checks.CONDITIONS))
        return self.checks[is_condition & (self.checks["outcome"] != checks.ACCEPTED)]

    @property
    def summary(self) -> str:
        """One or two sentences that count the checks by their outcome."""
        if self.checks.empty:
            return "Nothing here could be checked against these limits."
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
        limits, plan = self.limits, self._study.plan
        if limits.max_drop is None:
            sentences = ["No limit was set on the score, so a pass says nothing about the cost."]
        else:
            sentences = list(self._ungated_subsets(limits.max_drop))
        if self.against != BASELINE and plan.baseline_name:
            sentences.append(
                f"{plan.baseline_name}, the baseline, was not checked. {_TO_CHECK_BASELINE}"
            )
        kept = {name for each in self.compared for name in each.groups}
        groups = dict.fromkeys(name for task in self._tasks for name in task.groups)
        if self.compared and (left_out := ", ".join(name for name in groups if name not in kept)):
            sentences.append(f"Groups that were left out of the gaps and ratios: {left_out}.")
        small = (f"{name} (n = {n})" for c in self.compared for name, n in c.too_small.items())
        if too_small := first_few(list(dict.fromkeys(small))):
            sentences.append(f"Groups with too few examples to judge: {too_small}.")
        if plan.source != "training" and plan.account is None:
            sentences.append(
                "These results come from a release that kept none of the file's other columns, so "
                "none was examined. Make them again to have that done."
            )
        of_bias = self.limit_checks[self.limit_checks["check"] != checks.DROP]
        if set(self.limit_checks["check"]) == {checks.DROP}:
            sentences.append("No limit was set on bias itself, only on the drop in score.")
        elif others := [name for name in self.tasks if name not in set(of_bias["task"])]:
            sentences.append(f"Tasks to which no limit on bias applies: {', '.join(others)}.")
        return [*sentences, *filter(None, [self.unlimited_ratio])]

    @property
    def unlimited_ratio(self) -> str:
        """A sentence on the lowest impact ratio that no limit was set on, if there is one."""
        rows = []
        for each in self.compared:
            own = filtered(self._bias, task=[each.task], split=[each.split], arm=[each.arm.label])
            rows += each_row(own[~own["attribute"].isin(each.bias["attribute"])])  # not in --subset
            rows += each_row(each.bias) if self.limits.min_ratio is None else []
        ratios = [row for row in rows if row.name == IMPACT_RATIO and not np.isnan(row.score)]
        if not ratios:
            return ""
        row = min(ratios, key=lambda row: row.score)
        by = "" if self.limits.min_ratio is None else f" by {row.attribute}"
        return (
            f"No limit was set on the impact ratio{by}, which is {row.score:.2f}: the answer is "
            f"'{self._study.task(row.task).labels[1]}' for {row.lowest_rate:.1f}% of "
            f"{row.lowest_group} and {row.highest_rate:.1f}% of {row.highest_group}."
        )

    def _ungated_subsets(self, max_drop: float) -> Iterator[str]:
        """Sentences on the subsets and tasks whose drop in score was not checked."""
        sizes = self._sizes[~self._sizes["task"].isin(self._bias_tasks)]
        gated = self.checks.loc[self.checks["check"] == checks.DROP, "subset"]
        unchecked = sizes[~sizes["subset"].isin([*gated, NO_GROUP])]
        totals = unchecked.groupby("subset", sort=False)["n"].sum()
        if sizes["subset"].nunique() == 1 and self.limits.subsets:
            yield "The results have no subsets, so only the whole set was checked."
        if empty := ", ".join(totals.index[totals == 0]):
            yield f"Subsets with no examples, which were not checked: {empty}."
        if left_out := ", ".join(f"{name} (n = {n:,})" for name, n in totals[totals > 0].items()):
            yield f"Subsets that were left out of this check: {left_out}."
        is_narrowed = self.limits.subsets or self.limits.left_out
        if is_narrowed and (lost := self._clear_losses_outside(gated, max_drop)):
            yield f"Left out, and clearly losing more than the limit: {lost}."
        if names := ", ".join(self._bias_tasks):
            yield f"Tasks that measure a bias, and have no score to drop: {names}."

    def _clear_losses_outside(self, gated: pd.Series, max_drop: float) -> str:
        """The other subsets whose main metric clearly breaks the limit."""
        table = self._derived.differences(self._study.view(None), self.against)
        table = filtered(table[table["is_main"]], task=self.tasks, method=self.methods)
        is_lost = table["high"] < -max_drop
        return ", ".join(table.loc[is_lost & ~table["subset"].isin(gated), "subset"].unique())

    def _check_splits(self) -> Iterator[Check]:
        """Yields the checks of every task, base model and split, and fills in `compared`."""
        study, limits = self._study, self.limits
        nonempty = set(self._sizes.loc[self._sizes["n"] > 0, "subset"])
        for task, model in product(self._tasks, study.models):
            arms = [arm for arm in self._arms(task.name) if arm.model == model]
            metrics = limits.gated_metrics(task)
            for split in task.splits if arms else ():
                evidence = Evidence.read(
                    study, task, split, model, metrics, self._derived, self.against
                )
                if task.bias_measure:
                    yield from self._check_bias_task(evidence, arms)
                else:
                    sizes = {name: int(mask.sum()) for name, mask in evidence.subsets.items()}
                    subsets = limits.gated_subsets(sizes, nonempty)
                    gate = SplitGate(evidence, self._limits_on(evidence), subsets)
                    yield from gate.check(arms)
                    evidence = gate.evidence
                self.compared += [_compared(evidence, arm) for arm in arms]

    def _limits_on(self, evidence: Evidence) -> Limits:
        """The limits that apply to one split.

        A benchmark's measure, such as BBQ's bias on ambiguous questions, is asked only of the
        splits that have it. If no split has it, all are asked, so that their checks say so.
        """
        limits, here = self.limits, measure_names(evidence.bias)
        if evidence.task.keys and limits.max_gap is not None and not limits.gap_measures:
            own = [name for name in BENCHMARK_GAPS if name in here]
            limits = replace(limits, gap_measures=own or BENCHMARK_GAPS)
        if not evidence.runs.positions:  # nothing shows yet which measures it has
            return limits
        bias = filtered(self._bias, task=self.tasks)
        is_of_benchmark = bias["task"].isin(self._bias_tasks) | bias["test"].isin(BENCHMARK_TESTS)
        return limits.without(measure_names(bias[is_of_benchmark]) - here)

    def _check_bias_task(self, evidence: Evidence, arms: Sequence[Arm]) -> Iterator[Check]:
        """Checks the required falls in bias on a task that has a bias measure and no score.

        If all the tasks are of that kind, the other limits get rows too, so that none goes
        unnoticed.
        """
        limits = self.limits
        for arm in arms:
            made = [
                check
                for measure in limits.require_fall
                if measure in measure_names(evidence.bias)
                for check in fall_checks(evidence, arm, measure)
            ]
            if self._bias_tasks == self.tasks:
                reason = (
                    f"This task measures a bias ({evidence.task.bias_measure}), and shows nothing "
                    "of the cost. Check it together with a task that has a score."
                )
                unmeasured = list(bias_checks(evidence, arm, replace(limits, require_fall=())))
                if limits.max_drop is not None:
                    metric, limit = evidence.task.metrics[0], -limits.max_drop
                    unmeasured.append(
                        Check(checks.DROP, checks.NOT_MEASURED, reason, metric=metric, limit=limit)
                    )
                made += unmeasured
            yield from placed(made, evidence, arm)


def _compared(evidence: Evidence, arm: Arm) -> Compared:
    reference = evidence.reference(arm)
    before, after = evidence.runs.predictions[evidence.pairs(arm)]
    is_identical = reference != arm and bool(len(before)) and np.array_equal(before, after)
    task, bias = evidence.task, filtered(evidence.bias, arm=[arm.label])
    sizes = {name: int(mask.sum()) for name, mask in evidence.subsets.items()}
    too_small = {n: sizes[n] for n in task.groups if 0 < sizes.get(n, 0) < FEWEST_IN_GROUP}
    return Compared(
        task.name, evidence.split, arm, reference, is_identical, task.groups, too_small, bias
    )
