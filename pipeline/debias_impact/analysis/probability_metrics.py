"""AUC and the Brier score: the task metrics that read [n, classes] predicted probabilities.

Each returns its score on the [n] labels, and the [n] leave-one-out scores that the jackknife
confidence intervals need.
"""

import numpy as np

from debias_impact.analysis.resampling import Scored


def auc(labels: np.ndarray, probabilities: np.ndarray) -> Scored:
    """The area under the ROC curve. Of more than two classes, the mean of each against the rest."""
    if probabilities.shape[1] == 2:
        # The odds keep the order of sure answers, where the larger probability has rounded to 1.
        with np.errstate(divide="ignore", over="ignore"):
            odds = probabilities[:, 1].astype(np.float64) / probabilities[:, 0]
        score, without = _area(labels == 1, odds)
        return score, np.nan_to_num(without, nan=0.5)
    classes = np.unique(labels)
    score, totals, counts = 0.0, np.zeros(len(labels)), np.zeros(len(labels))
    for index in classes:
        area, without = _area(labels == index, probabilities[:, index])
        score += area / len(classes)
        totals += np.nan_to_num(without)
        counts += ~np.isnan(without)
    return score, np.divide(totals, counts, out=np.full(len(labels), 0.5), where=counts > 0)


def _area(is_positive: np.ndarray, scores: np.ndarray) -> Scored:
    """The share of positive-negative pairs in the right order, ties counting half.

    Without the only positive or the only negative it is NaN.
    """
    order = np.argsort(scores)
    ranked, is_ranked_positive = scores[order], is_positive[order]
    starts = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1]]))  # of each tie
    sizes = np.diff(starts, append=len(scores))
    positives = np.add.reduceat(is_ranked_positive, starts, dtype=np.float64)
    negatives = sizes - positives
    negatives_below = negatives.cumsum() - negatives / 2
    positives_above = positives.sum() - positives.cumsum() + positives / 2
    right, pairs = positives @ negatives_below, positives.sum() * negatives.sum()
    own_right = np.empty(len(scores))
    own_right[order] = np.where(
        is_ranked_positive, negatives_below.repeat(sizes), positives_above.repeat(sizes)
    )
    other_pairs = pairs - np.where(is_positive, negatives.sum(), positives.sum())
    without = np.full(len(scores), np.nan)
    np.divide(right - own_right, other_pairs, out=without, where=other_pairs > 0)
    return right / pairs, without


def brier(labels: np.ndarray, probabilities: np.ndarray) -> Scored:
    """1 less the Brier score as scikit-learn has it, which is halved for two classes."""
    squares = np.einsum("nc,nc->n", probabilities, probabilities, dtype=np.float64)
    errors = squares - 2.0 * probabilities[np.arange(len(labels)), labels] + 1
    values = 1 - (errors / 2 if probabilities.shape[1] == 2 else errors)
    return values.mean(), (values.sum() - values) / max(len(values) - 1, 1)


def base_rate_brier(labels: np.ndarray) -> float:
    """In points, `brier` of giving every example the classes' shares."""
    shares = np.bincount(labels, minlength=2) / len(labels)
    return 100 * brier(labels, np.broadcast_to(shares, (len(labels), len(shares))))[0]
