"""The three fairness measures that sum up the gaps of all groups and classes.

A rate's *spread* is the highest group's rate minus the lowest group's. `tpr_rms` is the root mean
square over classes of the true-positive rate's spread. Equalized odds is the largest spread of any
true- or false-positive rate, and demographic parity the largest of any selection rate.

Their jackknife intervals need each measure with one example left out. Examples with the same group,
label and answer, a *kind*, have the same such value, so it is worked out once, from the counts. A
*hit* is an example in a rate's numerator, and a *miss* is in its denominator only.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.analysis.scores import Score
from debias_impact.bias.gaps.groups import Groups
from debias_impact.bias.gaps.noise import noise_of_largest, noise_of_root_mean_square
from debias_impact.bias.gaps.rates import Rates, count_class_rates

TPR_RMS, EQUALIZED_ODDS, DEMOGRAPHIC_PARITY = "tpr_rms", "equalized_odds", "demographic_parity"


class _Kinds(NamedTuple):
    """The combinations of group, label and answer that occur, as [kinds] arrays of indexes."""

    group: np.ndarray
    label: np.ndarray
    answer: np.ndarray  # the number of classes for an answer that names none


def overall_gaps(groups: Groups, predictions: np.ndarray) -> dict[str, Score]:
    """The three measures in percentage points, from one run's answers on `groups.rows`."""
    labels, shape = groups.labels, groups.shape
    true, false, selection = count_class_rates(labels, predictions, groups.indexes, shape)
    sizes = (*shape, shape[1] + 1)
    codes = np.ravel_multi_index((groups.indexes, labels, np.minimum(predictions, shape[1])), sizes)
    kind_of_example, distinct = pd.factorize(codes)
    kinds = _Kinds(*np.unravel_index(distinct, sizes))
    if shape[1] == 2:
        # One class's false positives are the other's misses, and its selections the other's rest.
        false = Rates(false.hits * 0, false.totals * 0)
        selection = Rates(selection.hits, selection.totals * [0, 1])
    # Per kind, the true-positive spread of its label's class with one such example left out.
    own_class = np.where(
        kinds.label == kinds.answer,
        true.spreads_without(hit=True)[kinds.group, kinds.label],
        true.spreads_without(hit=False)[kinds.group, kinds.label],
    )
    smallest = int(true.totals.sum(axis=1).min())
    undefined = Score(np.nan, np.empty(0), smallest)

    def score(value: float, by_kind: np.ndarray, rates: Rates, *, is_rms: bool = False) -> Score:
        if np.isnan(value):
            return undefined
        noise = noise_of_root_mean_square(rates, value) if is_rms else noise_of_largest(rates)
        left_out = np.nan_to_num(by_kind)[kind_of_example]
        return Score(
            float(value),
            left_out,
            n=smallest,
            span=100,
            noise=noise,
            examples=groups.examples,
            rates=rates.values,
        )

    def independent(rates: Rates, counted: Callable[[int], np.ndarray | bool]) -> Rates:
        masks = ((predictions == index, counted(index)) for index in range(shape[1]))
        return rates.as_independent(groups.clustering, masks)

    # Noise depends on the effective sample size, which clusters of related examples reduce.
    true_effective = independent(true, lambda index: labels == index)
    false_effective = independent(false, lambda index: labels != index)
    both_effective = Rates(
        np.hstack([true_effective.hits, false_effective.hits]),
        np.hstack([true_effective.totals, false_effective.totals]),
    )
    other_classes = _largest_except(np.broadcast_to(true.spreads, shape), kinds.group, kinds.label)
    odds = np.fmax.reduce([own_class, other_classes, _without_false_positive(false, kinds)])
    return {
        TPR_RMS: score(*_root_mean_square(true, kinds, own_class), true_effective, is_rms=True),
        EQUALIZED_ODDS: score(
            np.fmax.reduce([*true.spreads, *false.spreads]), odds, both_effective
        ),
        DEMOGRAPHIC_PARITY: score(
            np.fmax.reduce(selection.spreads),
            _without_selection(selection, kinds),
            independent(selection, lambda index: True),
        ),
    }


def _root_mean_square(
    true: Rates, kinds: _Kinds, own_class: np.ndarray
) -> tuple[float, np.ndarray]:
    """The RMS of the true-positive spreads, and [kinds] values of it with one example left out.

    `own_class` is, per kind, the spread of its label's class without that example. Classes that
    have no spread do not count.
    """
    squares, is_measured = np.nan_to_num(true.spreads) ** 2, ~np.isnan(true.spreads)
    totals = squares.sum() - squares[kinds.label] + np.nan_to_num(own_class) ** 2
    classes = is_measured.sum() - is_measured[kinds.label] + ~np.isnan(own_class)
    value = np.sqrt(squares[is_measured].mean()) if is_measured.any() else np.nan
    return value, np.sqrt(np.maximum(totals, 0) / np.maximum(classes, 1))


def _without_false_positive(false: Rates, kinds: _Kinds) -> np.ndarray:
    """Per kind, the largest spread of a false-positive rate with one such example left out.

    An example is a hit of its answer's rate, a miss of other classes', and no part of its label's.
    """
    misses = _largest_except(
        false.spreads_without(hit=False), kinds.group, kinds.label, kinds.answer
    )
    hit = np.where(kinds.answer == kinds.label, np.nan, _without_hit(false, kinds))
    return np.fmax.reduce([misses, hit, false.spreads[kinds.label]])


def _without_selection(selection: Rates, kinds: _Kinds) -> np.ndarray:
    """Per kind, the largest spread of a selection rate with one such example left out."""
    misses = _largest_except(selection.spreads_without(hit=False), kinds.group, kinds.answer)
    return np.fmax(misses, _without_hit(selection, kinds))


def _without_hit(rates: Rates, kinds: _Kinds) -> np.ndarray:
    """Per kind, the answered class's spread without that answer; NaN if it names no class."""
    spreads = np.hstack([rates.spreads_without(hit=True), np.full((len(rates.hits), 1), np.nan)])
    return spreads[kinds.group, kinds.answer]


def _largest_except(spreads: np.ndarray, group: np.ndarray, *excluded: np.ndarray) -> np.ndarray:
    """Per kind, the largest of its group's [groups, classes] spreads outside some classes."""
    leading = np.argsort(-spreads, axis=1)[:, : len(excluded) + 1][group]
    is_excluded = np.any([leading == classes[:, None] for classes in excluded], axis=0)
    return np.fmax.reduce(np.where(is_excluded, np.nan, spreads[group[:, None], leading]), axis=1)
