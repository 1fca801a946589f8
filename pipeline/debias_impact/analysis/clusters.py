"""The cluster jackknife, for related examples such as the rows of one template, user or document.

Their errors are correlated, so confidence intervals leave out a whole cluster at a time. A *shift*
is how far a score moves when one unit, an example or a cluster, is left out. A *run* is one model's
answers.
"""

import numpy as np

from debias_impact.analysis.variances import ALPHA


def effective_number(clusters: np.ndarray) -> float:
    """How many clusters of equal size would say as much as these [n] codes do (Kish 1965)."""
    return effective_number_of_sizes(np.bincount(clusters))


def effective_number_of_sizes(sizes: np.ndarray) -> float:
    """Kish's effective number of clusters, from the number of examples in each."""
    sizes = sizes.astype(np.float64)
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if sizes.any() else 0.0


class Clustering:
    """[n] examples in their clusters, which are given as integers from 0.

    `strata` is for a score that compares groups: the group within which each example is averaged.
    Then the group with the fewest clusters bounds what is known.
    """

    def __init__(self, clusters: np.ndarray, strata: np.ndarray | None = None) -> None:
        sizes = np.bincount(clusters)
        self.codes = np.flatnonzero(sizes)  # [clusters], ascending: those that occur
        self.sizes = sizes[self.codes]
        self._cluster = (np.cumsum(sizes > 0) - 1)[clusters]  # [n] places in `codes`
        if strata is None:
            self._part, part_stratum = self._cluster, np.zeros(len(self.codes), np.intp)
        else:
            pairs = strata.astype(np.int64) * len(self.codes) + self._cluster
            distinct, self._part = np.unique_inverse(pairs)
            part_stratum = distinct // len(self.codes)
        # A part is the examples that one cluster has in one stratum.
        self._stratum = part_stratum
        part_sizes = np.bincount(self._part, minlength=len(part_stratum))
        totals = np.bincount(part_stratum, part_sizes)[part_stratum]
        squares = np.bincount(part_stratum, np.square(part_sizes, dtype=float))[part_stratum]
        self.effective = float((totals**2 / squares).min()) if len(clusters) else 0.0
        self._leverage = ((totals - 1) / np.maximum(totals - part_sizes, 1))[self._part]

    def shifts(self, by_example: np.ndarray) -> np.ndarray:
        """[runs, clusters] shifts, from the [runs, n] shifts of single examples.

        This is exact for a mean, such as accuracy or a rate, and right to first order for the rest.
        """
        sums = [np.bincount(self._cluster, run * self._leverage) for run in by_example]
        return np.reshape(sums, (len(by_example), len(self.codes)))

    def design_effects(self, hits: np.ndarray, counted: np.ndarray | bool = True) -> np.ndarray:
        """[strata] design effects: how many examples are worth one independent example.

        They are for the share of the [n] `counted` examples that are `hits`. Each is at least 1,
        and is raised where there are few clusters, by the squared ratio of the t and normal
        quantiles.
        """
        from scipy.special import ndtri, stdtrit  # slow to import, and stored tables need none

        def by_stratum(of_parts: np.ndarray) -> np.ndarray:
            return np.bincount(self._stratum, of_parts)

        part_hits = np.bincount(self._part, hits & counted)
        part_totals = np.bincount(self._part, np.broadcast_to(counted, hits.shape))
        totals = np.maximum(by_stratum(part_totals), 1)
        shares = by_stratum(part_hits) / totals
        clustered = by_stratum(np.square(part_hits - shares[self._stratum] * part_totals))
        independent = totals * shares * (1 - shares)
        effective = np.maximum(totals**2 / np.maximum(by_stratum(part_totals**2), 1), 2)
        ratio = np.divide(clustered, independent, out=np.ones(len(totals)), where=independent > 0)
        for_few = (stdtrit(effective - 1, ALPHA / 2) / ndtri(ALPHA / 2)) ** 2
        return np.maximum(ratio * effective / (effective - 1) * for_few, 1)
