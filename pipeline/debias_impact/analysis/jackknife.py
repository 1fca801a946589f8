"""Every run's score on a subset, with the jackknife covariance between the runs.

The runs are scored on the same examples, so their errors are correlated. With the covariance in
hand, any weighted sum of runs (a difference, a slope) gets its interval without another look at the
examples. Where examples come in clusters, there is a second covariance, over whole clusters.

A *run* is one model's answers. An *arm* is a debiasing method at one strength and setting, or the
baseline, and has a run for each seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from debias_impact.analysis.clusters import Clustering
from debias_impact.analysis.intervals import Estimate, guard
from debias_impact.analysis.metrics import Metric
from debias_impact.analysis.scores import Score

_CHUNK = 4096  # units per matrix product; it stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Shifts:
    """How far each run's score moves when one unit, an example or a cluster, is left out."""

    values: np.ndarray  # [runs, units]
    units: np.ndarray  # [units], ascending: the examples' positions, or the clusters' codes

    @cached_property
    def _sums(self) -> np.ndarray:
        return self.values.sum(axis=1, dtype=np.float64)

    @cached_property
    def _products(self) -> np.ndarray:
        return _products(self.values)

    def covariance(self) -> np.ndarray:
        """The [runs, runs] jackknife covariance of the scores."""
        return _covariance(self._products, self._sums, len(self.units))

    def covariance_less(self, whole: "Shifts") -> np.ndarray:
        """The [runs, runs] jackknife covariance of this subset's scores minus the whole set's."""
        shared = _products(self.values, whole.values, whole.units.searchsorted(self.units))
        products = self._products - shared - shared.T + whole._products
        return _covariance(products, self._sums - whole._sums, len(whole.units))


class ByClusters(NamedTuple):
    """The jackknife covariance when whole clusters of examples are left out."""

    covariance: np.ndarray  # [runs, runs]; NaN with a single cluster
    effective: float  # the effective number of clusters

    @classmethod
    def of(cls, covariance: np.ndarray, clustering: Clustering) -> "ByClusters":
        is_known = clustering.effective > 1
        return cls(covariance if is_known else covariance * np.nan, clustering.effective)


class KeptShifts(NamedTuple):
    """Leave-one-out shifts, kept for the covariance with tasks that have the same examples."""

    rows: np.ndarray  # the positions of the examples that the scores rest on
    own: Shifts  # of their clusters, if they have any
    whole: Shifts | None = None  # for scores minus the whole set's: the whole set's shifts

    def errors(self, runs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The [units], and each one's [seeds, units] error in a weighted sum of arms.

        A seed's squared errors add up to its jackknife variance. `runs` is [arms, seeds] positions,
        and `weights` is [arms].
        """
        units, errors = self.own.units, np.tensordot(weights, self.own.values[runs], 1)
        if self.whole is not None:
            of_subset, units = errors, self.whole.units
            errors = -np.tensordot(weights, self.whole.values[runs], 1)
            errors[:, units.searchsorted(self.own.units)] += of_subset
        return units, (errors - errors.mean(axis=1, keepdims=True)) * np.sqrt(1 - 1 / len(units))


@dataclass(frozen=True)
class RunScores:
    """Several runs' scores on the same examples, with the jackknife covariance between them."""

    values: np.ndarray  # [runs]; NaN where undefined
    covariance: np.ndarray  # [runs, runs]
    n: int  # the examples or items
    support: float  # how many of them the score rests on, such as the positives for F1
    span: float = 100.0  # the range of a yes-or-no score, which scales the variance floor
    units: int | None = None  # how many were left out in turn, if not each example
    noise: np.ndarray | None = None  # [runs, fields]: each run's `Score.noise`
    rates: np.ndarray | None = None  # [runs, groups, rates]: each run's `Score.rates`
    by_clusters: ByClusters | None = None
    kept: KeptShifts | None = None

    @classmethod
    def of(
        cls,
        scores: Sequence[Score],
        clusters: np.ndarray | None = None,
        *,
        keep_shifts: bool = False,
    ) -> "RunScores":
        """Combines the scores of runs that leave out the same units in the same order.

        `clusters` has a code for each row of the split that `Score.examples` points into.
        """
        first, values = scores[0], np.array([score.value for score in scores])
        each = np.full((len(scores), len(first.left_out)), np.nan)
        for run, score in enumerate(scores):
            if len(score.left_out) == each.shape[1]:
                each[run] = score.left_out - score.value
        shifts, by_clusters, kept = Shifts(each, np.arange(each.shape[1])), None, None
        if first.examples is not None and each.size:
            rows, strata = first.examples
            shifts = left_out = Shifts(each, rows)
            if (rows[1:] == rows[:-1]).any():  # an example in two groups leaves both at once
                shifts = left_out = _of_clusters(each, Clustering(rows, strata))
            if clusters is not None:
                clustering = Clustering(clusters[rows], strata)
                left_out = _of_clusters(each, clustering)
                by_clusters = ByClusters.of(left_out.covariance(), clustering)
            kept = KeptShifts(shifts.units, left_out) if keep_shifts else None
        return cls(
            values,
            shifts.covariance(),
            n=first.n,
            support=first.n,
            span=first.span,
            units=len(shifts.units),
            noise=_stacked([score.noise for score in scores]),
            rates=_stacked([score.rates for score in scores]),
            by_clusters=by_clusters,
            kept=kept,
        )

    def contrast(self, runs: np.ndarray, weights: np.ndarray) -> Estimate:
        """The estimate of a weighted sum of arms, such as one arm minus the baseline.

        `runs` is [arms, seeds] positions in `values`, and `weights` is [arms].
        """
        # `guard` is the variance floor for a difference of two arms. It also suits a single score.
        share_of_guard = 1 if len(runs) == 1 else (runs != runs[0]).any() * (weights @ weights) / 2
        estimate = Estimate(
            weights @ self.values[runs],
            *_variances(self.covariance, runs, weights),
            guard=guard(self.support, self.span) * share_of_guard,
            n=self.n if self.units is None else self.units,
        )
        if self.by_clusters is None:
            return estimate
        variances = _variances(self.by_clusters.covariance, runs, weights)
        return estimate.clustered(*variances, self.by_clusters.effective)

    def floors(self, runs: np.ndarray) -> np.ndarray:
        """The [arms, arms] matrix F of the runs at these [arms, seeds] positions.

        For a sum of arms with the weights w, w @ F @ w is the variance between seeds that comes
        from single examples changing their answers. It is a floor for the whole variance between
        seeds.
        """
        seeds, block = runs.shape[1], _block(self.covariance, runs)
        per_seed, of_mean = np.einsum("asbs->ab", block) / seeds, block.mean(axis=(1, 3))
        return (per_seed - of_mean) / (seeds - 1)


class Jackknife:
    """Scores runs on the whole set and on any subset, leaving out each example in turn.

    It takes a metric, [n] labels, and the [runs, n, ...] answers that the metric reads.

    `clusters` is [n] integers from 0, equal for examples that belong together.
    """

    def __init__(
        self,
        metric: Metric,
        labels: np.ndarray,
        answers: np.ndarray,
        clusters: np.ndarray | None = None,
        *,
        keep_shifts: bool = False,
    ) -> None:
        self._metric, self._labels, self._answers = metric, labels, answers
        self._clusters, self._keep_shifts = clusters, keep_shifts
        self.whole, self._of_examples, self._of_clusters = self._score(slice(None))

    def subset(self, mask: np.ndarray) -> tuple[RunScores, RunScores]:
        """The scores on the examples in the [n] mask, and those minus the scores on all."""
        scores, of_examples, of_clusters = self._score(np.flatnonzero(mask))
        by_clusters, kept = scores.by_clusters, scores.kept
        if by_clusters and by_clusters.effective > 1:
            covariance = of_clusters.covariance_less(self._of_clusters)
            by_clusters = by_clusters._replace(covariance=covariance)
        return scores, replace(
            scores,
            values=scores.values - self.whole.values,
            covariance=of_examples.covariance_less(self._of_examples),
            by_clusters=by_clusters,
            kept=kept._replace(whole=self._of_clusters) if kept else None,
        )

    def _score(self, chosen: np.ndarray | slice) -> tuple[RunScores, Shifts, Shifts]:
        """The scores, and the shifts by example and by cluster, which may be the same."""
        metric, labels = self._metric, self._labels[chosen]
        rows = np.arange(len(labels)) if isinstance(chosen, slice) else chosen
        values = np.full(len(self._answers), np.nan)
        each = np.zeros((len(values), len(labels)), np.float32)
        if not metric.why_undefined(labels):
            for run, answers in enumerate(self._answers):
                values[run], without = metric.left_out(labels, answers[chosen])
                np.subtract(without, values[run], out=each[run], casting="same_kind")
        of_examples = of_clusters = Shifts(each, rows)
        by_clusters = None
        if self._clusters is not None and len(rows):
            clustering = Clustering(self._clusters[chosen])
            of_clusters = _of_clusters(each, clustering)
            by_clusters = ByClusters.of(of_clusters.covariance(), clustering)
        scores = RunScores(
            values,
            of_examples.covariance(),
            n=len(rows),
            support=metric.support(labels) if len(rows) else 0,
            span=metric.span,
            by_clusters=by_clusters,
            kept=KeptShifts(rows, of_clusters) if self._keep_shifts else None,
        )
        return scores, of_examples, of_clusters


def _stacked(by_run: Sequence[ArrayLike | None]) -> np.ndarray | None:
    """Stacks the runs' arrays, with NaN for a run that has none. None if no run has one."""
    known = next((each for each in by_run if each is not None), None)
    if known is None:
        return None
    blank = np.full(np.shape(known), np.nan)
    return np.array([blank if each is None else each for each in by_run], np.float64)


def _of_clusters(by_example: np.ndarray, clustering: Clustering) -> Shifts:
    return Shifts(clustering.shifts(by_example), clustering.codes)


def _variances(
    covariance: np.ndarray, runs: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """Two jackknife variances of a weighted sum of arms: of its seeds' mean, and of one seed."""
    seeds = runs.shape[1]
    between_seeds = np.einsum("a,asbt,b->st", weights, _block(covariance, runs), weights)
    return between_seeds.sum() / seeds**2, between_seeds.trace() / seeds


def _block(covariance: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """The [arms, seeds, arms, seeds] covariances of the runs at these [arms, seeds] positions."""
    flat = runs.ravel()
    return covariance[flat[:, None], flat].reshape(*runs.shape, *runs.shape)


def _products(
    shifts: np.ndarray, others: np.ndarray | None = None, columns: np.ndarray | None = None
) -> np.ndarray:
    """shifts @ shifts.T, or shifts @ others[:, columns].T, summed in float64."""
    total = np.zeros((len(shifts), len(shifts)))
    for start in range(0, shifts.shape[1], _CHUNK):
        left = right = shifts[:, start : start + _CHUNK].astype(np.float64)
        if others is not None and columns is not None:
            right = others.take(columns[start : start + _CHUNK], axis=1).astype(np.float64)
        total += left @ right.T
    return total


def _covariance(products: np.ndarray, sums: np.ndarray, n: int) -> np.ndarray:
    """The jackknife covariance, from the sums of n units' shifts and of their products."""
    if n < 2:
        return np.full_like(products, np.nan)
    return (n - 1) / n * (products - np.outer(sums, sums) / n)


def slope_weights(x: np.ndarray) -> np.ndarray:
    """The weights that turn values at the [points] positions `x` into a least-squares slope."""
    centred = x - x.mean()
    return centred / (centred @ centred)
