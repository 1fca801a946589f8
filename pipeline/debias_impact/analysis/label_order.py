"""Spotting a model whose classes are numbered differently from the labels."""

import numpy as np

_SUSPICIOUS_GAIN = 20.0  # points


def better_label_order(
    labels: np.ndarray, predictions: np.ndarray, classes: int
) -> tuple[np.ndarray, float, float] | None:
    """Finds the best renaming of the [n] predictions' classes, by solving an assignment problem.

    It returns the label that each class would become, the accuracy as given and the accuracy after
    renaming, in points. It returns None unless that gains 20 points and beats the majority class.
    """
    pairs = np.bincount(predictions.astype(np.int64) * classes + labels, minlength=classes**2)
    # Answers past the last class name no label, and are wrong in any order.
    confusion = 100 * pairs[: classes**2].reshape(classes, classes) / len(labels)
    given = float(confusion.trace())
    if confusion.max(axis=1).sum() < given + _SUSPICIOUS_GAIN:
        return None
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    predicted, renamed = linear_sum_assignment(confusion, maximize=True)
    best = float(confusion[predicted, renamed].sum())
    # Any constant answer can be renamed to the commonest label, which shows nothing.
    beats_majority = best > confusion.sum(axis=0).max() + 1e-9
    return (renamed, given, best) if best >= given + _SUSPICIOUS_GAIN and beats_majority else None
