"""Every check of one split. They are made from the plan, so that nothing missing goes unseen."""

from collections.abc import Iterator, Sequence

import pandas as pd

from debias_impact.evaluation.gate import checks, conditions, doubts
from debias_impact.evaluation.gate.checks import Check, unmet
from debias_impact.evaluation.gate.drops import drop_checks, ungated_losses
from debias_impact.evaluation.gate.evidence import Evidence
from debias_impact.evaluation.gate.fairness import Widening, fairness_checks
from debias_impact.evaluation.gate.flips import flip_check
from debias_impact.evaluation.gate.limits import Limits
from debias_impact.evaluation.gate.scope import is_named
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.arms import Arm

_NOT_COUNTED = {
    "outcome": checks.NOT_COUNTED,
    "reason": "Within the limit, in a comparison that cannot be trusted.",
}


class SplitGate:
    def __init__(
        self, evidence: Evidence, limits: Limits, subsets: Sequence[str], bias: pd.DataFrame
    ) -> None:
        """`bias` holds the rows of the bias table that speak of this split."""
        self._evidence, self._limits, self._subsets, self._bias = evidence, limits, subsets, bias
        self._gated = [
            (metric, subset)
            for metric in evidence.gated_metrics
            for subset in subsets
            if not evidence.lacks_class(metric, subset)
        ]

    def check(self, arms: Sequence[Arm]) -> Iterator[Check]:
        """`arms` are those of one model."""
        evidence, baseline = self._evidence, arms[0].baseline
        whole: Check = {"task": evidence.task.name, "split": evidence.split}
        whole |= {"subset": ALL, "n": len(evidence.labels)}
        shared = [
            *conditions.example_flaws(evidence),
            *(baseline.columns | row for row in conditions.model_flaws(evidence, baseline)),
        ]
        repeats = [] if shared else list(doubts.repeated_texts(evidence))
        for arm in arms:
            rows = self._apply_limits(evidence, arm, Widening())
            flaws = [
                *self._unmet_doubts(arm, rows, repeats),
                *conditions.model_flaws(evidence, arm),
            ]
            if shared or flaws:
                rows = [
                    row | _NOT_COUNTED if row["outcome"] == checks.PASS else row for row in rows
                ]
            yield from (whole | arm.columns | row for row in (*rows, *flaws))
        yield from (whole | row for row in (*shared, *self._missing_subsets()))

    def _apply_limits(self, evidence: Evidence, arm: Arm, widening: Widening) -> list[Check]:
        limits, gated = self._limits, self._gated
        rows = list(drop_checks(evidence, arm, gated, limits.max_drop))
        if all(row["outcome"] != checks.FAIL for row in rows):
            # Subsets that were chosen by name are all that the user asks about.
            watched = self._subsets if limits.subsets else list(evidence.subsets)
            for loss in ungated_losses(evidence, arm, gated, watched, limits.max_drop):
                is_accepted = is_named(loss["metric"], limits.accepted_losses)
                rows.append(loss | {"outcome": checks.ACCEPTED} if is_accepted else loss)
        if limits.max_flips is not None:
            rows.append(flip_check(evidence, arm, limits.max_flips))
        bias = self._bias[self._bias["arm"] == arm.label]
        return [*rows, *fairness_checks(bias, limits, evidence.planned_runs(arm), widening)]

    def _unmet_doubts(
        self, arm: Arm, rows: list[Check], repeats: list[doubts.Doubt]
    ) -> Iterator[Check]:
        """A row for each doubt under which some check comes out worse than in `rows`."""
        with_swaps = self._limits.max_flips is not None or "flip_rate" in self._limits.require_fall
        raised = [*repeats, *doubts.unreadable_answers(self._evidence, arm, with_swaps=with_swaps)]
        if with_swaps:
            raised += doubts.diluted_swaps(self._evidence, arm)
        as_read = _severities(rows)
        for doubt in raised:
            in_doubt = _severities(self._apply_limits(doubt.evidence, arm, doubt.widening))
            if any(severity > as_read.get(place, 0) for place, severity in in_doubt.items()):
                yield unmet(doubt.condition, doubt.reason)

    def _missing_subsets(self) -> Iterator[Check]:
        if not self._gated:
            yield unmet(
                checks.SUBSETS,
                "No example here is in the chosen subsets and classes, so no drop was checked. "
                "Add --subset all, or leave this task out with --task.",
            )
        elif not self._limits.subsets and self._subsets == [ALL]:
            has_text = len(self._evidence.subsets) > 1
            cause = "No example is in any subset" if has_text else "The results have no subsets"
            yield unmet(
                checks.SUBSETS,
                f"{cause}, so a loss for one group would go unseen. Make the results again with "
                "the examples' text, --group or a --lexicon that fits them, or ask for the whole "
                "set alone with --subset all.",
            )


def _severities(rows: list[Check]) -> dict[tuple[str, str, str], int]:
    """By check, metric and subset: 0 for a pass, 2 for a fail, and 1 for anything else."""
    ranks = {checks.PASS: 0, checks.ACCEPTED: 0, checks.FAIL: 2}
    return {
        (row["check"], row["metric"], row.get("subset", ALL)): ranks.get(row["outcome"], 1)
        for row in rows
    }
