"""The sign-off rule: an interval against a limit, and how much data would settle an open case."""

from collections.abc import Iterable
from math import ceil, floor, isnan, log10

import numpy as np

from debias_impact.analysis.intervals import Estimate, intervals

PASS, FAIL, UNDECIDED, NOT_MEASURED = "pass", "fail", "undecided", "not measured"
EXIT_CODES = {PASS: 0, FAIL: 1, UNDECIDED: 3}
MOST_EXAMPLES = 10_000_000
_GROWTH = 1.05 ** np.arange(330)  # up to ten million times the present size


def judge(low: float, high: float, limit: float) -> str:
    """For the interval of a harm, such as a drop in score, that may be at most `limit`."""
    if isnan(low) or isnan(high):
        return NOT_MEASURED
    return FAIL if low > limit else PASS if high <= limit else UNDECIDED


def overall(outcomes: Iterable[str]) -> str:
    """Passes only when something was checked and all of it passed."""
    found = set(outcomes)
    return FAIL if FAIL in found else PASS if found == {PASS} else UNDECIDED


def size_to_settle(estimate: Estimate, margin: float) -> tuple[int, int] | None:
    """About how many examples and seeds in all would narrow the interval to `margin` each side.

    New examples and seeds are assumed to resemble these, and seeds are added only when examples
    alone cannot do it. None if no realistic number would: the value lies on the limit.
    """
    seeds = len(estimate.per_seed)
    factors = _GROWTH[estimate.n * _GROWTH <= max(MOST_EXAMPLES, estimate.n)]
    for copies in (1, 2, 4, 8) if seeds > 1 else (1,):
        grown = intervals([_grown(estimate, factor, copies) for factor in factors])
        enough = factors[((grown["high"] - grown["value"]) < margin).to_numpy()]
        if len(enough):
            examples = estimate.n * enough[0]
            step = 10 ** max(floor(log10(examples)) - 1, 0)
            return ceil(examples / step) * step, seeds * copies
    return None


def _grown(estimate: Estimate, factor: float, copies: int) -> Estimate:
    """With `factor` times the examples and `copies` times the seeds."""
    mean, seeds = estimate.per_seed.mean(), len(estimate.per_seed)
    deviations, by_chance = np.tile(estimate.per_seed - mean, copies), 0.0
    if seeds > 1:
        # Seeds differ in themselves, and by chance on these examples. Only the second part fades.
        by_chance = (estimate.variance_per_seed - estimate.variance_of_mean) / (seeds - 1)
        if (between := estimate.per_seed.var(ddof=1)) > 0:
            fading = np.clip(seeds * by_chance / between, 0, 1)
            deviations *= np.sqrt(between * (1 - fading + fading / factor) / deviations.var(ddof=1))
    n = round(estimate.n * factor)
    return Estimate(
        per_seed=mean + deviations,
        variance_of_mean=(estimate.variance_of_mean - by_chance * (1 - 1 / copies)) / factor,
        variance_per_seed=estimate.variance_per_seed / factor,
        guard=estimate.guard * ((estimate.n + 2) / (n + 2)) ** 2,
        n=n,
    )
