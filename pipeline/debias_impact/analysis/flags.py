"""Signs that a run (one model's answers) or a task says little about debiasing.

A run may have *collapsed*, giving one answer to nearly every example, or *failed*, scoring far
below the same method's other seeds. Or it may not beat guessing. Scores are in points, up to 100.
"""

import numpy as np

from debias_impact.analysis.metrics import FEWEST_SUPPORT, METRICS, Metric

_COLLAPSED_SHARE = 0.99
_SKEWED_LABELS_SHARE = 0.9
_COLLAPSED_SPREAD = 1e-3
_NEARLY_COLLAPSED = 0.25  # as a share of the labels' spread, and as a correlation with them
_FAILED_POINTS = 10.0
_FAILED_DEVIATIONS = 5.0
_LEARNED_SHARE = 0.1
_USEFUL_SHARE = 0.2


def is_collapsed(predictions: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a run gives one answer to (nearly) all [n] examples, though the labels vary.

    Classes are integers; anything else is a regression.
    """
    if not len(labels) or labels.min() == labels.max():
        return False
    if predictions.dtype.kind == "f":
        return _is_flat(predictions, labels)
    share = np.bincount(predictions).max() / len(predictions)
    if share < _COLLAPSED_SHARE:
        return False
    return bool(share == 1 or np.bincount(labels).max() < _SKEWED_LABELS_SHARE * len(labels))


def _is_flat(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a regression's predictions are not finite, or barely vary beside the labels."""
    spread = values.std() / labels.std() if np.isfinite(values).all() else 0
    if spread <= _COLLAPSED_SPREAD:
        return True
    # A narrow spread alone may just be another scale, such as 0-1 for labels of 0-5.
    return bool(max(spread, abs(np.corrcoef(values, labels)[0, 1])) < _NEARLY_COLLAPSED)


def likely_failed(scores: np.ndarray) -> np.ndarray:
    """Which of one method's [seeds] scores are low outliers.

    An outlier is below the others' median by over 10 points and 5 median absolute deviations.
    """
    failed = np.zeros(len(scores), bool)
    # Scores nearly always lie close together, and medians are slow.
    if not len(scores) or np.ptp(scores) <= _FAILED_POINTS:
        return failed
    for seed, score in enumerate(scores):
        others = np.delete(scores, seed)
        others = others[~np.isnan(others)]
        if len(others):
            typical = np.median(others)
            deviation = np.median(np.abs(others - typical))
            failed[seed] = typical - score > max(_FAILED_POINTS, _FAILED_DEVIATIONS * deviation)
    return failed


def learned_threshold(metric: Metric, labels: np.ndarray, chance: float | None = None) -> float:
    """The score that a model must pass to have clearly beaten guessing.

    It is two standard errors above chance, and a tenth of the way from chance to 100. `chance` is
    for labels that do not show it, such as questions whose first choice is always the right one.
    """
    if metric.why_undefined(labels):
        return np.nan
    if metric.is_correlation:
        return max(200 / np.sqrt(len(labels)), _LEARNED_SHARE * 100)
    chance = metric.chance(labels) if chance is None else chance
    # With labels of one class, guessing is perfect and no model could beat it.
    return np.nan if chance == 100 else clearly_above(chance, len(labels))


def clearly_above(chance: float, n: float) -> float:
    """The `learned_threshold` of a percentage of n examples, where guessing scores `chance`."""
    error = np.sqrt(chance * (100 - chance) / n)
    return chance + max(2 * error, _LEARNED_SHARE * (100 - chance))


def beats_guessing(metric: str, labels: np.ndarray, predictions: np.ndarray) -> bool:
    """Whether a run's [n] predictions clearly hold something of the labels."""
    score = METRICS[metric].score(labels, predictions)
    return score > learned_threshold(METRICS[metric], labels) or is_useful(labels, predictions)


def is_useful(labels: np.ndarray, predictions: np.ndarray) -> bool:
    """Whether a classifier's mean recall is clearly above chance, and that or its Matthews
    correlation is a fifth of the way from there to 100.

    On skewed labels such a model can be less accurate than always giving the commonest answer.
    """
    if predictions.dtype.kind == "f" or not len(labels) or labels.min() == labels.max():
        return False
    classes, sizes = np.unique_counts(labels)
    hits = np.bincount(labels, labels == predictions)[classes]
    answered = np.bincount(predictions, minlength=classes[-1] + 1)[classes] / len(labels)
    chance = 1 / len(classes)
    error = chance * np.sqrt(np.sum(answered * (1 - answered) / sizes))
    gain = (hits / sizes).mean() - chance
    # One lucky hit in a class of three examples would be many such errors above chance.
    if gain <= 2 * error or hits.sum() - hits.max() < FEWEST_SUPPORT:
        return False
    if gain / (1 - chance) > _USEFUL_SHARE:
        return True
    return bool(METRICS["matthews"].score(labels, predictions) / 100 > _USEFUL_SHARE)
