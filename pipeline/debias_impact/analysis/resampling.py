"""Jackknife (leave-one-out) scores for any metric, by scoring the remaining examples again.

Confidence intervals are built from these scores. This is the slow, general way to get them, for a
metric that has no closed form for leaving an example out.
"""

from collections.abc import Callable

import numpy as np

Scored = tuple[float, np.ndarray]  # the score, and the [n] leave-one-out scores
Formula = Callable[[np.ndarray, np.ndarray], Scored]  # from [n] labels and [n, ...] answers
PlainScore = Callable[[np.ndarray, np.ndarray], float]
_BLOCKS = 100


def resampled(score: PlainScore) -> Formula:
    """Wraps `score(labels, predictions)`, such as scikit-learn's, to add leave-one-out scores.

    The result serves as a `Metric.formula`. It is exact for predicted classes and for small sets.
    Continuous predictions would need n calls of `score`, so they are left out in blocks.
    """

    def formula(labels: np.ndarray, answers: np.ndarray) -> Scored:
        value = float(score(labels, answers))
        if len(labels) < 2:
            return value, np.full(len(labels), value)
        if answers.dtype.kind == "f" and len(labels) > _BLOCKS:
            return value, value + _shifts_by_block(score, labels, answers)
        return value, _without_each(score, labels, answers)

    return formula


def _without_each(score: PlainScore, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """[n] exact leave-one-out scores, with one call for each distinct label and prediction."""
    examples = np.column_stack([labels, answers])
    _, firsts, kinds = np.unique(examples, axis=0, return_index=True, return_inverse=True)
    without = [score(np.delete(labels, row), np.delete(answers, row, axis=0)) for row in firsts]
    return np.array(without, np.float64)[kinds]


def _shifts_by_block(score: PlainScore, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """[n] stand-ins for how far leaving out each example moves the score.

    This is a grouped jackknife: one block of examples is left out at a time. Each example gets its
    block's deviation, scaled so that the usual leave-one-out variance formula, applied to all n,
    gives the grouped jackknife's variance.
    """
    n = len(labels)
    block = np.arange(n) % _BLOCKS
    without = np.array([score(labels[block != k], answers[block != k]) for k in range(_BLOCKS)])
    scale = np.sqrt((_BLOCKS - 1) / _BLOCKS * n / (n - 1) / np.bincount(block))
    return ((without - without.mean()) * scale)[block]
