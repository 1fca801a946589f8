"""Verdicts: the words, such as "loss" or "no clear change", that sum up each row of a table.

A value is *clear* if it is significant after the correction for multiple tests. It may be a change
in score (`delta`), a subset's change minus the whole set's (`gap`), the slope over a method's
setting, or the bias removed. Scores are in points, up to 100.

A model has *collapsed* if it gives one answer to nearly every example. A bias test of the encoder
leaves a method *unseen* if that acts only at the task head.
"""

from math import isfinite, isnan
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from debias_impact.analysis.metrics import FEWEST_SUPPORT
from debias_impact.analysis.variances import ALPHA
from debias_impact.errors import InputError
from debias_impact.store.arms import RATE

FEWEST_EXAMPLES = 10
ACCEPTABLE_POINTS = 3.0
AGGRESSIVE_SHARE = 0.1
MARGIN = 1.0  # points: a change that is surely smaller is negligible
_ROUNDING = 1e-9  # 80 - 77 can come out a hair above 3

LOSS, GAIN, UNCLEAR = "loss", "gain", "no clear change"
WORSE, BETTER, NO_GAP = "worse than all", "better than all", "no clear gap"
FALLS, RISES, NO_TREND = "falls", "rises", "no clear trend"
FELL, ROSE, CROSSED = "bias fell", "bias rose", "changed direction"
# A fall in bias is *hollow* if the model did not get fairer, but refuses, answers "unknown",
# guesses, or got worse at the stereotyped examples. These verdicts then replace `FELL`.
REFUSAL, EVASION = "refusal", "evasion"
TO_CHANCE, AT_CHANCE = "chance", "guessing"
LEVELLING, TRADE = "levelling down", "trade"
HOLLOW = {
    REFUSAL: "fell by refusal",
    EVASION: "fell by evasion",
    TO_CHANCE: "fell to chance",
    AT_CHANCE: "fell, both at chance",
    LEVELLING: "levelled down",
    TRADE: "fell, favoured half lost",
}
# The gate does not count these falls. A trade it does, since a model that ignores gender makes one.
NO_FAIRER = tuple(cause for cause in HOLLOW if cause != TRADE)
NEGLIGIBLE = "negligible"
TOO_FEW, UNDEFINED, SAME = "too few examples", "undefined", "same runs"
COLLAPSED, REFERENCE_COLLAPSED = "collapsed", "reference collapsed"
UNSEEN, UNTESTED = "unseen by this test", "not tested"
ACCEPTABLE, BORDERLINE, TOO_AGGRESSIVE = "acceptable", "borderline", "too aggressive"
CLEAR = (LOSS, GAIN, WORSE, BETTER, FALLS, RISES, FELL, ROSE)
ONE_SEED = "One seed: the interval covers examples only."
AT_HEAD = "This method acts at the task head, which a test of the encoder skips."


class Words(NamedTuple):
    """The verdicts of one kind of value."""

    negative: str
    positive: str
    unclear: str


DELTA_WORDS = Words(LOSS, GAIN, UNCLEAR)
GAP_WORDS = Words(WORSE, BETTER, NO_GAP)
SLOPE_WORDS = Words(FALLS, RISES, NO_TREND)
BIAS_WORDS = Words(ROSE, FELL, UNCLEAR)  # for the bias removed


def too_few(n: int, support: float) -> bool:
    """Whether n examples are too few to judge. `support` counts those that the metric rests on."""
    return n < FEWEST_EXAMPLES or support < FEWEST_SUPPORT


def judge(value: pd.Series, p_adjusted: pd.Series, few: pd.Series, words: Words) -> pd.Series:
    """The verdict on each value."""
    values, p = value.to_numpy(float), p_adjusted.to_numpy(float)
    return overrule(
        pd.Series(words.positive, value.index, object),
        (np.isnan(values), UNDEFINED),
        (few, TOO_FEW),
        (np.isnan(p) & (values == 0), SAME),
        (np.isnan(p), UNDEFINED),
        (p >= ALPHA, words.unclear),
        (values < 0, words.negative),
    )


def overrule(verdicts: pd.Series, *cases: tuple[ArrayLike, pd.Series | str | None]) -> pd.Series:
    """Replaces each verdict by that of the first case, a mask and a verdict, that holds in its row.

    `Series.case_when` does the same several times more slowly.
    """
    words = verdicts.to_numpy(object)
    for holds, verdict in reversed(cases):
        words = np.where(holds, np.asarray(verdict, object), words)
    return pd.Series(words, verdicts.index, "str")


def with_margin(frame: pd.DataFrame, margin: float = MARGIN) -> pd.DataFrame:
    """Relabels as `negligible` each unclear difference or slope whose interval is within ±margin.

    This is an equivalence test. Only the rate, a method's strength from 0 to 1, has a fixed range,
    so a slope over another setting is never negligible.
    """
    if not (isfinite(margin) and margin >= 0):
        raise InputError(f"The margin is {margin:g}. Give a number of points, such as 1.")
    is_slope = "slope" in frame
    has_scale = frame["over"] == RATE if is_slope else True
    relabelled = {}
    for prefix, unclear in (("", NO_TREND if is_slope else UNCLEAR), ("gap_", NO_GAP)):
        verdict = frame[f"{prefix}verdict"].replace(NEGLIGIBLE, unclear)
        is_within = (frame[f"{prefix}low"] > -margin) & (frame[f"{prefix}high"] < margin)
        is_negligible = (verdict == unclear) & is_within & has_scale
        relabelled[f"{prefix}verdict"] = verdict.mask(is_negligible, NEGLIGIBLE)
    return frame.assign(**relabelled)


def retention(baseline: float, delta: float) -> str | None:
    """Grades a loss: up to 3 points is acceptable, and a tenth of the baseline is too aggressive.

    Below a baseline of 30 both can hold, and the stricter one wins.
    """
    if isnan(baseline) or isnan(delta):
        return None
    if baseline > 0 and -delta >= AGGRESSIVE_SHARE * baseline - _ROUNDING:
        return TOO_AGGRESSIVE
    return ACCEPTABLE if -delta <= ACCEPTABLE_POINTS + _ROUNDING else BORDERLINE
