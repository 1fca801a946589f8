"""One model's score on a bias measure, with the leave-one-out values for its jackknife interval.

A *unit* is what is left out at once: an item of the test, or several items that belong together. A
score's *ideal* is its value for an unbiased model, and a *run* is one model's answers.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Noise(NamedTuple):
    """How far sampling noise pushes a score that can only lie on one side of its ideal.

    The largest gap between groups is such a score: it is above 0 even for a perfectly fair model.
    """

    lift: float  # the mean distance from the ideal that an unbiased model would show
    low: float  # 95% bounds of its true value
    high: float
    ideal: float = 0.0
    # Whether the bound on the ideal's side holds by itself, for one run. It does where it is
    # corrected for all pairs of many groups, and then one noisy group cannot hide the others' gap.
    is_simultaneous: bool = False


class ScoredExamples(NamedTuple):
    """Which of a task's examples the values of `Score.left_out` leave out."""

    rows: np.ndarray  # ascending positions in the split; one may stand twice, for two groups
    strata: np.ndarray | None = None  # for a score that compares groups, each entry's group


@dataclass(frozen=True)
class Score:
    """A score, with the values from which the jackknife estimates its variance."""

    value: float  # NaN where it is undefined
    left_out: np.ndarray  # [units]: the value without each unit in turn; empty for no interval
    n: int  # the items behind it
    span: float = 0.0  # for a share of yes-or-no items, its range, which scales the variance floor
    noise: Noise | None = None
    examples: ScoredExamples | None = None  # None for a test with items of its own
    rates: np.ndarray | None = None  # [groups, rates] in percent, where it compares groups' rates


def mean_score(
    values: np.ndarray,
    span: float,
    units: np.ndarray | None = None,
    examples: ScoredExamples | None = None,
) -> Score:
    """The mean of [n] values. Items that share a unit are not independent, and leave together.

    `span` is the range of a yes-or-no item's value, such as 100, and 0 for continuous values.
    """
    if not len(values):
        return Score(np.nan, np.empty(0), 0)
    values = values.astype(np.float64)
    sums, counts = (values, np.ones(len(values))) if units is None else unit_sums(values, units)
    left_out = (sums.sum() - sums) / (len(values) - counts) if len(sums) > 1 else np.empty(0)
    return Score(float(values.mean()), left_out, len(values), span, examples=examples)


def unit_sums(values: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the count of each unit that occurs; `units` is [n] small integers."""
    counts = np.bincount(units)
    return np.bincount(units, values)[counts > 0], counts[counts > 0]


def unit_means(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.divide(*unit_sums(values, units))
