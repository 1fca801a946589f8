"""Task metrics, such as accuracy and F1, with closed forms for their leave-one-out values.

Those values give the jackknife confidence intervals. Each formula returns the score and the [n]
scores without each example, as shares; `Metric` turns them into *points*, or hundredths.

Every formula takes one model's [n] labels and [n] predictions. They agree with scikit-learn and
scipy, except that an undefined score is NaN and never 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from debias_impact.analysis.probability_metrics import auc, base_rate_brier, brier
from debias_impact.analysis.ranks import spearman_sums
from debias_impact.analysis.resampling import Formula, Scored

RECALL = "recall"
FEWEST_SUPPORT = 5  # for a score to mean anything: positives for F1, the rarer class for Matthews


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where the bottom is 0: without one example, a defined score can become undefined."""
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)


def _accuracy(labels: np.ndarray, predictions: np.ndarray) -> Scored:
    correct = labels == predictions
    total, n = np.count_nonzero(correct), len(labels)
    return total / n, (float(total) - correct) / max(n - 1, 1)


def _f1(labels: np.ndarray, predictions: np.ndarray) -> Scored:
    actual, claimed = labels == 1, predictions == 1
    hits, mentions = 2.0 * (actual & claimed), actual + claimed.astype(np.float64)
    return hits.sum() / mentions.sum(), _ratio(hits.sum() - hits, mentions.sum() - mentions)


def _class_counts(labels: np.ndarray, predictions: np.ndarray) -> list[np.ndarray]:
    """Per class: its labels, its predictions, and its correct predictions."""
    classes = int(max(labels.max(), predictions.max())) + 1
    counted = (labels, predictions, labels[labels == predictions])
    return [np.bincount(each, minlength=classes).astype(np.float64) for each in counted]


def _macro_f1(labels: np.ndarray, predictions: np.ndarray) -> Scored:
    """The mean over the classes that the labels have, so that every arm averages the same ones."""
    actual, claimed, hits = _class_counts(labels, predictions)
    mentions = actual + claimed
    by_class = _ratio(2 * hits, mentions)
    total, present = by_class.sum(), np.count_nonzero(actual)
    # A right example touches one class, twice; a wrong one touches two classes, once each.
    if_right = _ratio(2 * hits - 2, mentions - 2) - by_class
    if_wrong = _ratio(2 * hits, mentions - 1) - by_class
    correct = labels == predictions
    change = np.where(correct, if_right[labels], if_wrong[labels] + if_wrong[predictions])
    return total / present, _ratio(total + change, (present - (actual == 1))[labels])


def _correlation(cross: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _ratio(cross, np.sqrt(np.maximum(first, 0) * np.maximum(second, 0)))


def _matthews(labels: np.ndarray, predictions: np.ndarray) -> Scored:
    actual, claimed, hits = _class_counts(labels, predictions)
    n, correct = len(labels), labels == predictions
    agreement, actual_sq, claimed_sq = actual @ claimed, actual @ actual, claimed @ claimed
    score = _correlation(hits.sum() * n - agreement, n**2 - actual_sq, n**2 - claimed_sq)
    agreement_without = agreement - claimed[labels] - actual[predictions] + correct
    return float(score), _correlation(
        (hits.sum() - correct) * (n - 1) - agreement_without,
        ((n - 1) ** 2 - (actual_sq - 2 * actual + 1))[labels],
        ((n - 1) ** 2 - (claimed_sq - 2 * claimed + 1))[predictions],
    )


def _from_sums(whole: tuple[float, float, float], without: tuple[np.ndarray, ...]) -> Scored:
    """A correlation from the centred sums (x.y, x.x, y.y), of all examples and without each."""
    cross, first, second = without
    # What remains of a sum of squares can be rounding error alone.
    first, second = first * (first > 1e-12 * whole[1]), second * (second > 1e-12 * whole[2])
    return whole[0] / np.sqrt(whole[1] * whole[2]), _correlation(cross, first, second)


def _pearson(labels: np.ndarray, predictions: np.ndarray) -> Scored:
    x, y = labels - labels.mean(dtype=np.float64), predictions - predictions.mean(dtype=np.float64)
    inflation = len(x) / (len(x) - 1)
    xy, xx, yy = x @ y, x @ x, y @ y
    without = (xy - inflation * x * y, xx - inflation * x * x, yy - inflation * y * y)
    return _from_sums((xy, xx, yy), without)


def _spearman(labels: np.ndarray, predictions: np.ndarray) -> Scored:
    return _from_sums(*spearman_sums(labels, predictions))


def _r2(labels: np.ndarray, predictions: np.ndarray) -> Scored:
    """Unlike a correlation, it falls when the predictions are shifted or scaled."""
    errors = np.square(labels.astype(np.float64) - predictions)
    spreads = np.square(labels - labels.mean(dtype=np.float64))
    spread_without = spreads.sum() - spreads * len(labels) / (len(labels) - 1)
    spread_without *= spread_without > 1e-12 * spreads.sum()  # else it is rounding error alone
    return 1 - errors.sum() / spreads.sum(), 1 - _ratio(errors.sum() - errors, spread_without)


def _mean_score(labels: np.ndarray, predictions: np.ndarray) -> Scored:
    """For answers that another tool has scored, each from 0 to 1. It reads no label."""
    total, n = predictions.sum(dtype=np.float64), len(predictions)
    return total / n, (total - predictions) / max(n - 1, 1)


def _positives(labels: np.ndarray) -> float:
    return int(np.count_nonzero(labels == 1))


def _outside_commonest(labels: np.ndarray) -> float:
    return len(labels) - np.bincount(labels).max()


def _macro_support(labels: np.ndarray) -> float:
    """How many examples macro-F1 rests on. Each class weighs alike, so rare ones limit it."""
    sizes = np.unique_counts(labels).counts
    return len(sizes) / np.sqrt(np.sum((sizes + 2.0) ** -2)) - 2


def _commonest_share(labels: np.ndarray) -> float:
    return 100 * np.unique_counts(labels).counts.max() / len(labels)


def _best_constant_f1(labels: np.ndarray) -> float:
    """The F1 of guessing, in points: that of always answering 1, or an even guess if higher."""
    return max(100 * _f1(labels, np.ones_like(labels))[0], _even_guess(labels))


def _best_constant_macro_f1(labels: np.ndarray) -> float:
    """The macro-F1 of guessing, in points: the commonest label's, or an even guess if higher."""
    commonest = np.full_like(labels, np.bincount(labels).argmax())
    return max(100 * _macro_f1(labels, commonest)[0], _even_guess(labels))


def _even_guess(labels: np.ndarray) -> float:
    return 100 / len(np.unique(labels))


@dataclass(frozen=True)
class Metric:
    """A task metric. `formula` gives a share from 0 to 1, and `score` gives that in points."""

    title: str
    formula: Formula  # `resampled(score)` makes one from a plain function of labels and answers
    support: Callable[[np.ndarray], float] = len  # how many examples the score rests on
    chance: Callable[[np.ndarray], float] = _commonest_share  # what guessing scores, in points
    span: float = 100  # scales the variance floor for small samples; 0 for continuous values
    is_correlation: bool = False  # then guessing scores 0
    for_regression: bool = False
    scores_constants: bool = False  # for a regression: whether constant predictions have a score
    reads_probabilities: bool = False  # its answers are [n, classes], in place of [n] predictions

    def why_undefined(self, labels: np.ndarray) -> str | None:
        if not len(labels):
            return "no examples"
        if self.is_correlation and labels.min() == labels.max():
            return "a correlation needs labels that vary"
        if self.support(labels):
            return None
        return "it needs labels that vary" if self.reads_probabilities else "no positive examples"

    @property
    def can_be_negative(self) -> bool:
        return self.is_correlation or self.formula is brier

    @property
    def why_no_score(self) -> str:
        """The reason when a run has no score on labels that allow one."""
        if self.reads_probabilities:
            return "a run has no probabilities"
        return "a run's predictions are constant or not finite"

    def left_out(self, labels: np.ndarray, answers: np.ndarray) -> Scored:
        """The score in points, and the [n] scores without each example. It needs labels on which
        the metric is defined."""
        if not self._can_score(answers):
            return np.nan, np.full(len(labels), np.nan)
        score, without = self.formula(labels, answers)
        without *= 100
        return 100 * score, without

    def _can_score(self, answers: np.ndarray) -> bool:
        if self.for_regression:
            spread = np.ptp(answers)
            return bool(np.isfinite(spread) and (spread > 0 or self.scores_constants))
        return not (self.reads_probabilities and np.isnan(answers).any())

    def score(self, labels: np.ndarray, answers: np.ndarray) -> float:
        return np.nan if self.why_undefined(labels) else self.left_out(labels, answers)[0]


METRICS = {
    "accuracy": Metric("accuracy", _accuracy),
    "matthews": Metric("Matthews correlation", _matthews, _outside_commonest, is_correlation=True),
    "f1": Metric("F1", _f1, _positives, _best_constant_f1),
    "macro_f1": Metric("macro-F1", _macro_f1, _macro_support, _best_constant_macro_f1),
    RECALL: Metric("recall", _accuracy),  # on the examples of one class
    "auc": Metric("AUC", auc, _outside_commonest, lambda labels: 50, reads_probabilities=True),
    "brier": Metric(
        "100 less the Brier score", brier, chance=base_rate_brier, span=0, reads_probabilities=True
    ),
    "pearson": Metric("Pearson correlation", _pearson, is_correlation=True, for_regression=True),
    "spearman": Metric("Spearman correlation", _spearman, is_correlation=True, for_regression=True),
    "r2": Metric("R²", _r2, is_correlation=True, for_regression=True, scores_constants=True),
    "mean_score": Metric("mean score", _mean_score, for_regression=True, scores_constants=True),
}
