"""The sums behind Spearman's correlation with each example left out, without ranking n times.

A centred rank is half the sum of signs against every other example, so leaving one out moves each
remaining rank by half its sign against that one.

The leave-one-out values give the jackknife confidence interval. A *level* is a dense rank: the
position of a value among the distinct values.
"""

import numpy as np


def spearman_sums(
    x: np.ndarray, y: np.ndarray
) -> tuple[tuple[float, float, float], tuple[np.ndarray, ...]]:
    """The centred ranks' (x.y, x.x, y.y) for all [n] examples, and [n] of each without one."""
    x_level, y_level = (np.unique_inverse(values).inverse_indices for values in (x, y))
    ones = np.ones(len(x))
    x_rank, y_rank = -_above_minus_below(x_level, ones) / 2, -_above_minus_below(y_level, ones) / 2
    cross = (
        x_rank @ y_rank
        - x_rank * y_rank
        - (_above_minus_below(x_level, y_rank) + _above_minus_below(y_level, x_rank)) / 2
        + _concordance(x_level, y_level) / 4
    )
    whole = (x_rank @ y_rank, x_rank @ x_rank, y_rank @ y_rank)
    return whole, (cross, _squares_without(x_level), _squares_without(y_level))


def _above_minus_below(level: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Per example, the weight at higher levels minus the weight at lower ones."""
    at = np.bincount(level, weights)
    up_to = np.cumsum(at)
    return (up_to[-1] - 2 * up_to + at)[level]


def _squares_without(level: np.ndarray) -> np.ndarray:
    """[n]: the sum of squared centred ranks without each example, corrected for ties."""
    ties, n = np.bincount(level).astype(np.float64), len(level) - 1.0
    tied = np.sum(ties**3 - ties) - 3 * ties * (ties - 1)
    return ((n**3 - n - tied) / 12)[level]


def _concordance(x_level: np.ndarray, y_level: np.ndarray) -> np.ndarray:
    """Per example, its concordant partners minus its discordant ones.

    Sorted by y, then by x, an example has no discordant partner among its ties in y. Its
    discordant partners are then the earlier examples with a higher x and the later with a lower.
    """
    n, levels = len(x_level), int(x_level.max()) + 1
    cell = y_level * levels + x_level
    order = np.argsort(cell)
    x = x_level[order].astype(np.min_scalar_type(levels))
    higher_before = _higher_before(x)
    # Earlier examples with a higher x, and later ones with a lower, are what a stable sort passes.
    place = np.empty(n, np.intp)
    place[np.argsort(x, kind="stable")] = np.arange(n)
    discordant = 2 * higher_before + place - np.arange(n)
    starts = np.flatnonzero(np.diff(cell[order], prepend=-1, append=-1))
    tied_in_both = np.repeat(np.diff(starts), np.diff(starts))
    balance = np.empty(n)
    balance[order] = tied_in_both - 2 * discordant
    return balance + n - np.bincount(x_level)[x_level] - np.bincount(y_level)[y_level]


def _higher_before(x: np.ndarray) -> np.ndarray:
    """Per position, how many earlier values are higher.

    Two values are ordered by the highest bit in which they differ. Sorting stably by one more
    bit moves a value ahead of just the earlier, higher values that this bit settles.
    """
    positions = np.arange(len(x))
    source, count = positions, np.zeros(len(x), np.intp)
    for bit in reversed(range(int(x.max()).bit_length())):
        order = np.argsort(x >> bit, kind="stable")
        x, source = x[order], source[order]
        count = count[order] + np.maximum(order - positions, 0)
    result = np.empty_like(count)
    result[source] = count
    return result
