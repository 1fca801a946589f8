"""The sums behind Spearman's correlation with each example left out, without ranking n times.

A centred rank is half the sum of signs against every other example, so leaving one out moves
each remaining rank by half its sign against that one.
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
    ties, n = np.bincount(level).astype(np.float64), len(level) - 1.0
    tied = np.sum(ties**3 - ties) - 3 * ties * (ties - 1)
    return ((n**3 - n - tied) / 12)[level]


def _concordance(x_level: np.ndarray, y_level: np.ndarray) -> np.ndarray:
    """Per example, its concordant partners minus its discordant ones.

    Two x levels are ordered by the highest bit in which they differ, so each bit settles its own
    share of the pairs. The examples stay sorted by the higher bits, then by y.
    """
    order = np.argsort(y_level, kind="stable")
    total = np.zeros(len(order))
    for bit in reversed(range(int(x_level.max()).bit_length())):
        x, y = x_level[order], y_level[order]
        new_group = np.diff(x >> (bit + 1), prepend=-1) != 0
        group_start, group_end = _bounds(new_group)
        tie_start, tie_end = _bounds(new_group | (np.diff(y, prepend=-1) != 0))
        is_high = (x >> bit) & 1
        highs = np.concatenate([[0], np.cumsum(is_high)])
        high_balance = highs[group_end] - highs[tie_end] - highs[tie_start] + highs[group_start]
        balance = group_end - tie_end - tie_start + group_start
        total[order] += high_balance - is_high * balance
        order = order[np.argsort(x >> bit, kind="stable")]
    return total


def _bounds(is_first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per position, where its stretch starts and ends."""
    edges = np.append(np.flatnonzero(is_first), len(is_first))
    stretch = np.cumsum(is_first)
    return edges[stretch - 1], edges[stretch]
