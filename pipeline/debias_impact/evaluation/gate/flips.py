"""The limit on answers that change when a text is swapped."""

import numpy as np

from debias_impact.analysis.intervals import Estimate, intervals, of_means
from debias_impact.evaluation.gate import checks
from debias_impact.evaluation.gate.checks import Check, conclude, judge, not_measured
from debias_impact.evaluation.gate.evidence import NO_SWAP, Evidence
from debias_impact.evaluation.gate.sample_size import add_size_to_settle
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.arms import BASELINE_ARM, Arm


def flip_check(evidence: Evidence, arm: Arm, limit: float) -> Check:
    """The check of the arm's own flip rate. The baseline's is only shown beside it."""
    check: Check = {"check": checks.FLIPS, "metric": "flip_rate", "subset": ALL, "limit": limit}
    if evidence.is_regression:
        return check | not_measured("A regression has no flips. Check it apart, with --task.")
    if (rate := _flip_rate(evidence, arm)) is None:
        if evidence.was_asked_about_swaps(arm):
            return check | not_measured(
                "No example has a swap within the text that the model reads."
            )
        return check | not_measured("It has no predictions on swapped text.")
    value, low, high = intervals([rate])[["value", "low", "high"]].clip(0, 100).iloc[0]
    check |= {"n": rate.n, "seeds": len(rate.per_seed), "score": value}
    check |= {"value": value, "low": low, "high": high}
    if before := _flip_rate(evidence, BASELINE_ARM):
        check["baseline"] = before.per_seed.mean()
    reasons = {
        checks.FAIL: f"Clearly over {limit:g}% of answers flip.",
        checks.NOT_MEASURED: "Fewer than two examples have something to swap.",
    }
    check |= conclude(judge(low, high, limit), check["seeds"], evidence.planned_runs(arm), reasons)
    return add_size_to_settle(check, rate)


def _flip_rate(evidence: Evidence, arm: Arm) -> Estimate | None:
    """In percent of the examples that were swapped for each of the arm's runs that has swaps."""
    is_swapped = evidence.swapped != NO_SWAP
    runs = [run for run in evidence.positions(arm).values() if is_swapped[run].any()]
    if not runs:
        return None
    flipped = evidence.swapped[runs] != evidence.predictions[runs]
    return of_means(100.0 * flipped[:, np.all(is_swapped[runs], axis=0)])
