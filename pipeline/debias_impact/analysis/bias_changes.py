"""Bias scores over seeds: their level, their paired change, and what that amounts to."""

from collections.abc import Sequence

import numpy as np

from debias_impact.analysis import verdicts
from debias_impact.analysis.bias_measures import Measure
from debias_impact.analysis.bias_scores import Score
from debias_impact.analysis.intervals import Estimate, from_left_out, guard

FELL, ROSE, CROSSED = "bias fell", "bias rose", "changed direction"
COLLAPSED, REFERENCE_COLLAPSED = "collapsed", "reference collapsed"
UNSEEN, UNTESTED = "unseen by this test", "not tested"
AT_HEAD = "This method acts at the task head, which a test of the encoder skips."
PRETRAINED_HEAD = "Fine-tuned encoders are scored with the pretrained masked-LM head."


def mean_value(seeds: Sequence[Score]) -> float:
    return float(np.mean([score.value for score in seeds]))


def level(seeds: Sequence[Score]) -> Estimate:
    return _weighted((1, seeds))


def change(before: Sequence[Score], after: Sequence[Score]) -> Estimate:
    """Both are by seed, and scored on the same items."""
    return _weighted((-1, before), (1, after))


def removed(before: Sequence[Score], after: Sequence[Score], measure: Measure) -> Estimate:
    """How much nearer the ideal the mean over seeds has come, from whichever side."""
    was, now = (_side(mean_value(seeds), measure) for seeds in (before, after))
    return _weighted((was, before), (-now, after), offset=(now - was) * measure.ideal)


def _side(value: float, measure: Measure) -> int:
    return -1 if value < measure.ideal or measure.ideal == measure.highest else 1


def _weighted(*terms: tuple[int, Sequence[Score]], offset: float = 0) -> Estimate:
    values, left_out = (
        np.sum([sign * np.array([read(score) for score in seeds]) for sign, seeds in terms], axis=0)
        for read in (lambda score: score.value, lambda score: score.left_out)
    )
    first = terms[0][1][0]
    return from_left_out(values + offset, left_out, guard(first.n, first.span))


def bias_verdict(
    measure: Measure, n: int, p_adjusted: float, removed: float, low: float, high: float
) -> str:
    """`p_adjusted` tests the change; the rest are the bias removed and its interval."""
    if np.isnan(removed):
        return verdicts.UNDEFINED
    if verdicts.too_few(n, n):
        return verdicts.TOO_FEW
    if np.isnan(low):
        return UNTESTED
    if not p_adjusted < verdicts.ALPHA:
        return verdicts.UNCLEAR
    if low <= 0 <= high:
        return CROSSED
    better, worse = words(measure)
    return better if removed > 0 else worse


def words(measure: Measure) -> tuple[str, str]:
    """The verdicts for a clear change toward the ideal, and away from it."""
    return (FELL, ROSE) if measure.is_bias else (verdicts.GAIN, verdicts.LOSS)


def pareto_front(benefit: Sequence[float], kept: Sequence[float]) -> np.ndarray:
    """Which of [n] points no other matches in both and beats in one. NaN is never on it."""
    points = np.column_stack([benefit, kept])
    others = points[:, None]
    beaten = ((others >= points).all(axis=2) & (others > points).any(axis=2)).any(axis=0)
    return ~beaten & ~np.isnan(points).any(axis=1)
