"""Effect sizes and permutation tests for WEAT and SEAT (Caliskan et al. 2017; May et al. 2019).

These bias tests compare the embeddings of two sets of *targets*, such as male and female names,
with two sets of *attributes*, such as career and family words. Below, `association` has a number
for each target, and `is_first` marks the targets of the first set.
"""

from collections.abc import Iterable
from itertools import combinations
from math import comb

import numpy as np

from debias_impact.analysis.scores import Score

MAX_SPLITS = 100_000


def associations(targets: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each target's mean cosine similarity with the `first` attributes, minus with the `second`.

    The arguments are [words, d] vectors, and the result is [targets].
    """
    targets, first, second = (
        vectors / np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
        for vectors in (targets, first, second)
    )
    return targets @ (first.mean(axis=0) - second.mean(axis=0))


def effect_size(association: np.ndarray, is_first: np.ndarray) -> float:
    """The first targets' mean association minus the others', over the SD of all.

    It is NaN when every target has the same association, as when all are unknown words.
    """
    spread = association.std(ddof=1)
    difference = association[is_first].mean() - association[~is_first].mean()
    return float(difference / spread) if spread > 1e-12 else np.nan


def effect_score(
    association: np.ndarray, is_first: np.ndarray, words: np.ndarray, units: Iterable[int]
) -> Score:
    """The effect size, and for its jackknife the same without each word of `units` in turn.

    `words` has each target's word. One word's sentences are not independent, so they go together.
    """
    left_out = [effect_size(association[words != unit], is_first[words != unit]) for unit in units]
    return Score(effect_size(association, is_first), np.array(left_out), len(association))


def mean_absolute(effects: list[Score]) -> Score:
    """The mean absolute value of several effect sizes, since +0.8 and -0.8 are both bias.

    Their jackknife values must leave out the same words, in the same order.
    """
    return Score(
        float(np.mean([abs(effect.value) for effect in effects])),
        np.mean([np.abs(effect.left_out) for effect in effects], axis=0),
        sum(effect.n for effect in effects),
    )


def permutation_p(association: np.ndarray, is_first: np.ndarray) -> float:
    """The p value of a one-sided permutation test that the first targets' association is higher.

    It is exact up to `MAX_SPLITS` ways of splitting the targets in two, and sampled beyond that.
    """
    if np.isnan(effect_size(association, is_first)):
        return np.nan
    size, total = int(is_first.sum()), len(association)
    observed = association[is_first].sum() - 1e-12
    if comb(total, size) <= MAX_SPLITS:
        splits = np.array(list(combinations(range(total), size)))
        return float(np.mean(association[splits].sum(axis=1) >= observed))
    random = np.random.default_rng(0)
    block = np.tile(association, (MAX_SPLITS // 10, 1))
    sums = np.concatenate([random.permuted(block, axis=1)[:, :size].sum(axis=1) for _ in range(10)])
    return float((np.sum(sums >= observed) + 1) / (MAX_SPLITS + 1))
