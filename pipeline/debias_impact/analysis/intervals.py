"""Confidence intervals that cover both sources of variance: the examples and the seeds.

An `Estimate` holds a value per seed and its jackknife (leave-one-example-out) variances;
`intervals` turns any number of them into 95% intervals and p values. The value is usually the
difference between two *arms*: debiasing methods, each at one strength and setting, or the baseline.
docs/statistics.md states the rule and the symbols Vm, Ve, Vi, G and R. A seed is one fine-tuning
run, or one wording of a prompted model's questions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from debias_impact.analysis.power import detectable
from debias_impact.analysis.variances import Variances

_LARGEST_Z = 12.0  # p stops at 4e-33
_BISECTIONS = 24


@dataclass(frozen=True)
class Estimate:
    """A score or a difference of scores, with all that its confidence interval needs."""

    per_seed: np.ndarray  # [seeds]
    variance_of_mean: float  # Vm: the jackknife variance of the mean over seeds
    variance_per_seed: float  # the mean of each seed's own jackknife variance
    guard: float  # G: the variance floor for small samples, from the function `guard`
    n: int  # the examples, or whatever else was left out in turn
    peers: int = 0  # the other arms that show how much seeds matter here
    peer_ratio: float = 0.0  # R: their variance between seeds, over what single examples cause
    clusters: float | None = None  # their effective number, where examples come in clusters
    cluster_variance: float = 0.0  # `of_examples` when whole clusters are left out

    @property
    def of_examples(self) -> float:
        """Ve, the variance due to the sampling of examples. Clusters never make it smaller."""
        seeds = len(self.per_seed)
        by_rows = variance_of_examples(self.variance_of_mean, self.variance_per_seed, seeds)
        return np.maximum(max(by_rows, 0), self.cluster_variance)

    def clustered(self, of_mean: float, per_seed: float, clusters: float) -> "Estimate":
        """A copy that also holds the variance from a jackknife that leaves out whole clusters.

        `of_mean` and `per_seed` are that jackknife's variances, and `clusters` is the effective
        number of clusters.
        """
        variance = variance_of_examples(of_mean, per_seed, len(self.per_seed))
        return replace(self, clusters=clusters, cluster_variance=variance)


def variance_of_examples(of_mean: float, per_seed: float, seeds: int) -> float:
    """Ve: the variance of the mean over seeds, less what the seeds' own variance already holds."""
    return of_mean - _variance_of_answers(of_mean, per_seed, seeds)


def _variance_of_answers(of_mean: float, per_seed: float, seeds: int) -> float:
    """Vi: the noise of single examples that change their answers from seed to seed."""
    return max((per_seed - of_mean) / (seeds - 1), 0) if seeds > 1 else 0.0


def guard(support: float, scale: float = 100.0) -> float:
    """A floor for the variance of a difference that rests on `support` examples, each 0 or `scale`.

    Without it a tiny subset, or one on which two arms never disagree, would seem certain.
    """
    return 2 * (scale / (support + 2)) ** 2


def of_means(values: np.ndarray, scale: float = 100.0) -> Estimate:
    """The estimate of the mean of [seeds, n] per-example values, such as arm minus baseline.

    `scale` is 100 for answers that are right or wrong, and 0 for continuous values.
    """
    values = np.asarray(values, np.float64)
    seeds, n = values.shape
    per_seed = values.mean(axis=1) if n else np.full(seeds, np.nan)
    if n < 2:
        return Estimate(per_seed, np.nan, np.nan, guard(n, scale), n)
    of_mean, of_each = values.mean(axis=0).var(ddof=1), values.var(axis=1, ddof=1).mean()
    return Estimate(per_seed, of_mean / n, of_each / n, guard(n, scale), n)


def weighted_sum(
    estimates: Sequence[Estimate], weights: np.ndarray, *, same_examples: bool = False
) -> Estimate:
    """The sum of estimates that have the same seeds, such as those of several tasks.

    On the same examples their errors may all go one way, and are added as if they did.
    """

    def add(variances: list[float]) -> float:
        errors = weights * np.sqrt(np.maximum(variances, 0))
        return float(errors.sum() ** 2 if same_examples else errors @ errors)

    sizes = [estimate.n for estimate in estimates]
    total = Estimate(
        per_seed=weights @ np.array([estimate.per_seed for estimate in estimates]),
        variance_of_mean=add([estimate.variance_of_mean for estimate in estimates]),
        variance_per_seed=add([estimate.variance_per_seed for estimate in estimates]),
        guard=add([estimate.guard for estimate in estimates]),
        n=min(sizes) if same_examples else sum(sizes),
    )
    if all(estimate.clusters is None for estimate in estimates):
        return total
    variances = [estimate.of_examples for estimate in estimates]
    clusters = np.array([estimate.clusters or estimate.n for estimate in estimates])
    parts = weights**2 * (variances if any(variances) else 1 / clusters)
    # Welch and Satterthwaite's rule: the tasks that add most variance decide how well it is known.
    effective = parts.sum() ** 2 / (parts**2 / clusters).sum()
    return replace(total, clusters=effective, cluster_variance=add(variances))


def variances_of(estimates: Sequence[Estimate | None]) -> Variances:
    """The variances behind each estimate's interval; NaN where it has none."""
    parts = np.array([_variance_parts(estimate) for estimate in estimates], np.float64)
    return Variances(*parts.reshape(-1, len(Variances._fields)).T)


def _variance_parts(estimate: Estimate | None) -> tuple[float, ...]:
    """One estimate's entry in each field of `Variances`, in their order."""
    if estimate is None or not len(estimate.per_seed):
        return (np.nan,) * len(Variances._fields)
    seeds = len(estimate.per_seed)
    observed = 0.0
    if seeds > 1:
        deviations = estimate.per_seed - estimate.per_seed.sum() / seeds
        observed = deviations @ deviations / (seeds - 1) / seeds
    floor = _variance_of_answers(estimate.variance_of_mean, estimate.variance_per_seed, seeds)
    of_seeds = (seeds, observed, floor, estimate.peers, estimate.peer_ratio * floor)
    clusters = estimate.n if estimate.clusters is None else estimate.clusters
    return (*of_seeds, estimate.n, estimate.of_examples, estimate.guard, clusters)


def intervals(estimates: Sequence[Estimate | None]) -> pd.DataFrame:
    """A row per estimate: `value`, `low`, `high`, `p`, `detectable`; NaN where undefined.

    `p` is two-sided, and is found by bisection as the level at which the interval just reaches 0.
    `detectable` is the smallest true value that would be found with 80% power.

    One call for many estimates costs little more than a call for one.
    """
    from scipy.special import ndtr  # slow to import, and stored tables need none

    value = np.array([_mean(estimate) for estimate in estimates], np.float64)
    variances = variances_of(estimates)
    half = variances.half_width()
    inside, outside = np.zeros(len(value)), np.full(len(value), _LARGEST_Z)
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        reaches_zero = variances.half_width(ndtr(-middle)) >= np.abs(value)
        inside = np.where(reaches_zero, inside, middle)
        outside = np.where(reaches_zero, middle, outside)
    return pd.DataFrame(
        {
            "value": value,
            "low": value - half,
            "high": value + half,
            "p": np.where(half > 0, 2 * ndtr(-inside), np.nan),
            "detectable": np.where(half > 0, detectable(variances), np.nan),
        }
    )


def _mean(estimate: Estimate | None) -> float:
    if estimate is None or not len(estimate.per_seed):
        return np.nan
    return estimate.per_seed.sum() / len(estimate.per_seed)


def benjamini_hochberg(p: np.ndarray | pd.Series) -> np.ndarray:
    """The p values adjusted by the Benjamini-Hochberg procedure, for the false discovery rate.

    NaN is no test: it stays NaN and does not count toward the number of tests.
    """
    # scipy.stats has this too, but importing it adds over half a second to every `import`.
    adjusted = np.array(p, np.float64)
    tests = np.count_nonzero(~np.isnan(adjusted))
    largest_first = np.argsort(adjusted)[:tests][::-1]
    scaled = adjusted[largest_first] * (tests / np.arange(tests, 0, -1))
    adjusted[largest_first] = np.minimum.accumulate(scaled)
    return adjusted
