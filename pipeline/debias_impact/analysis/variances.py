"""The rule that turns the noise of seeds and examples into a confidence interval's half-width.

A few seeds say little about their own variance, so an estimate borrows degrees of freedom from its
*peers*: the study's other arms (debiasing methods, each at one strength and setting) on the same
examples. The symbols are those of docs/statistics.md.
"""

from typing import NamedTuple, Self

import numpy as np

ALPHA = 0.05
_MOST_BORROWED = 4  # degrees of freedom. More would hide an arm that is less steady than the rest


class Variances(NamedTuple):
    """Arrays with an entry per estimate. The variances are those of the mean over seeds."""

    seeds: np.ndarray
    observed: np.ndarray  # Vs: how the estimate's own seeds vary
    floor: np.ndarray  # Vi: the part of that which single examples changing their answers cause
    peers: np.ndarray  # how many other arms lend their variance
    of_peers: np.ndarray  # R times Vi: what `observed` would be if it varied as the peers do
    examples: np.ndarray
    of_examples: np.ndarray  # Ve: the variance due to the sampling of examples, or clusters
    guard: np.ndarray  # G: a floor for small samples
    clusters: np.ndarray  # their effective number; that of the examples if each stands alone

    @property
    def own_df(self) -> np.ndarray:
        """The degrees of freedom of the estimate's own seeds."""
        return np.maximum(self.seeds - 1, 1)

    @property
    def peer_df(self) -> np.ndarray:
        return np.maximum(self.peers - 1, 0) * (self.seeds - 1)

    @property
    def borrowed_df(self) -> np.ndarray:
        return np.minimum(self.peer_df, _MOST_BORROWED)

    @property
    def pooled(self) -> np.ndarray:
        """Its own and its peers' variance between seeds, averaged by degrees of freedom."""
        own, borrowed = self.own_df, self.borrowed_df
        return (own * self.observed + borrowed * self.of_peers) / (own + borrowed)

    @property
    def _likeness(self) -> np.ndarray:
        """1, or less for an estimate that varies more than its peers: they say less about it."""
        expected = np.maximum(self.of_peers, self.floor)
        is_above = self.observed > expected
        return np.where(is_above, expected / np.where(is_above, self.observed, 1), 1)

    def grown(self, seeds: np.ndarray | float = 1, examples: np.ndarray | float = 1) -> Self:
        """The variances to expect with so many times the seeds, and so many times the examples."""
        # Seeds differ in themselves, and by chance on these examples. Only the second part fades.
        fading = self.floor * (1 - 1 / examples)
        return self._replace(
            seeds=self.seeds * seeds,
            observed=np.maximum(self.observed - fading, self.observed / examples) / seeds,
            floor=self.floor / examples / seeds,
            of_peers=np.maximum(self.of_peers - fading, self.of_peers / examples) / seeds,
            examples=self.examples * examples,
            of_examples=self.of_examples / examples,
            guard=self.guard * ((self.examples + 2) / (self.examples * examples + 2)) ** 2,
            clusters=self.clusters * examples,
        )

    def half_width(self, tail: np.ndarray | float = ALPHA / 2) -> np.ndarray:
        """Half the width of the confidence interval that leaves out `tail` on each side.

        Its square adds three variances, each times its squared critical value: the seeds' and the
        examples' with Student's t, and the small-sample floor with the normal.
        """
        from scipy.special import ndtri, stdtrit  # slow to import, and stored tables need none

        normal = ndtri(tail) ** 2
        of_seeds = stdtrit(self.own_df + self.borrowed_df * self._likeness**2, tail) ** 2
        seed_term = np.maximum(
            of_seeds * np.maximum(self.observed, self.pooled), normal * self.floor
        )
        of_clusters = np.where(self.clusters > 1, np.maximum(self.clusters - 1, 1), np.nan)
        example_term = stdtrit(of_clusters, tail) ** 2 * self.of_examples
        return np.sqrt(seed_term + example_term + normal * self.guard)
