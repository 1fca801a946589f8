"""Rates per group, such as true-positive rates, and the gaps between groups.

A rate is `hits` out of `totals`, in percent. Its *spread* is the highest group's rate minus the
lowest group's. The jackknife needs each spread with one example left out, which the methods named
`*_without` compute from the counts alone.
"""

from collections.abc import Iterable

import numpy as np

from debias_impact.analysis.clusters import Clustering


class Rates:
    """Several rates, such as one per class, for each group: as counts, percentages and spreads."""

    def __init__(self, hits: np.ndarray, totals: np.ndarray) -> None:
        """Both are [groups, rates] counts. A group with no examples to count has no such rate."""
        self.hits, self.totals = hits, totals
        self.values = percent(hits, totals)
        # [rates]; NaN where fewer than two groups have the rate
        self.spreads = np.where((totals > 0).sum(axis=0) > 1, spread(self.values), np.nan)

    def as_independent(
        self, clustering: Clustering | None, masks: Iterable[tuple[np.ndarray, np.ndarray | bool]]
    ) -> "Rates":
        """The same rates, with each count reduced to its effective sample size.

        Examples in one cluster are correlated, so the totals are divided by the design effect.
        `masks` has two [n] masks for each rate: the examples that are hits, and those in its
        denominator.
        """
        if clustering is None:
            return self
        effects = np.column_stack([clustering.design_effects(*rate) for rate in masks])
        totals = np.ceil(self.totals / effects).astype(np.int64)
        return Rates(np.nan_to_num(self.values) / 100 * totals, totals)

    def extremes_without(self, *, hit: bool) -> tuple[np.ndarray, np.ndarray]:
        """The highest and the lowest rate over the groups, with one example left out.

        Both are [groups, rates]. Entry [g, r] is for rate r after group g loses one example: a hit
        if `hit`, and otherwise a miss.
        """
        changed = percent(self.hits - hit, self.totals - 1)
        highest, lowest = _highest_of_others(self.values), -_highest_of_others(-self.values)
        return np.fmax(highest, changed), np.fmin(lowest, changed)

    def spreads_without(self, *, hit: bool) -> np.ndarray:
        """[groups, rates] spreads, were one of that group's hits or misses left out."""
        highest, lowest = self.extremes_without(hit=hit)
        is_counted = self.totals > 0
        remaining = is_counted.sum(axis=0) - is_counted + (self.totals > 1)
        return np.where(remaining > 1, highest - lowest, np.nan)


def spread(values: np.ndarray) -> np.ndarray:
    """The highest group's value minus the lowest's, ignoring NaN.

    [groups, rates] -> [rates], or for simulated draws [draws, groups, rates] -> [draws, rates].
    """
    # numpy is slow along a short inner axis.
    by_group = np.ascontiguousarray(values.swapaxes(0, -2))
    return np.fmax.reduce(by_group) - np.fmin.reduce(by_group)


def count_class_rates(
    labels: np.ndarray, predictions: np.ndarray, groups: np.ndarray, shape: tuple[int, int]
) -> tuple[Rates, Rates, Rates]:
    """Each class's true-positive, false-positive and selection rates, one class against the rest.

    The selection rate is the share of a group that is predicted to be in the class. The arrays are
    [n] indexes, and `shape` is (groups, classes). An invalid answer has an index past the last
    class, and selects none.
    """

    def count(classes: np.ndarray, counted: np.ndarray | slice) -> np.ndarray:
        cells = groups[counted].astype(np.int64) * shape[1] + classes[counted]
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    actual = count(labels, slice(None))
    hits, chosen = count(labels, labels == predictions), count(predictions, predictions < shape[1])
    sizes = np.broadcast_to(actual.sum(axis=1, keepdims=True), shape)
    return Rates(hits, actual), Rates(chosen - hits, sizes - actual), Rates(chosen, sizes)


def percent(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """NaN where the total is 0."""
    return np.divide(100.0 * hits, totals, out=np.full(hits.shape, np.nan), where=totals > 0)


def _highest_of_others(values: np.ndarray) -> np.ndarray:
    """[groups, rates]: the highest of the other groups' values."""
    ordered = -np.sort(-values, axis=0)  # NaN sorts last
    return np.where(values == ordered[0], ordered[1], ordered[0])
