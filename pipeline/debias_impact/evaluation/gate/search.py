"""What the command `check` searches for beyond its limits: hidden losses, and hidden clusters.

The first search is for *slices*, such as the examples with one value of a column, on which an *arm*
(a debiasing method at one strength and setting) loses more than the limit. The second is for
columns whose rows are correlated, which would make the confidence intervals too narrow.

Among many slices or columns some would stand out by chance, so each search is corrected for the
number of its tests: by Benjamini-Hochberg among slices, and by Bonferroni among pairs of columns
and in the search for clusters. *Clear* means significant after that.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import benjamini_hochberg, intervals
from debias_impact.analysis.metrics import METRICS, RECALL
from debias_impact.analysis.variances import ALPHA
from debias_impact.evaluation.contrasts import Contrast
from debias_impact.evaluation.gate.evidence import Evidence
from debias_impact.evaluation.search import Slices, crossed, mean_gains, pairable
from debias_impact.evaluation.verdicts import too_few
from debias_impact.store.arms import Arm
from debias_impact.store.attributes import Column
from debias_impact.store.names import MetricName

_FEWEST_VALUES = 20  # a column with fewer lists kinds of example, and is no sample of clusters
_ALPHA_TOGETHER = 0.01  # the search for losses takes most of the false alarms that we can afford


class Loss(NamedTuple):
    """A slice on which a metric clearly drops by more than the limit."""

    name: str  # of the subset or column that the slice is from
    metric: str
    rows: np.ndarray
    change: Contrast
    half_width: float  # of the change's 95% interval
    p: float  # one-sided and before correction, of a drop no larger than the limit


def find_losses(
    evidence: Evidence,
    arm: Arm,
    searched: Sequence[Slices],
    metrics: Sequence[str],
    limit: float,
    skipped: Collection[tuple[str, str]] = (),
    alpha: float = ALPHA,
) -> list[Loss]:
    """Tests each metric on each slice, but for the `skipped` pairs of a metric and a name.

    An interval is costly, so a slice gets one only if a cheap lower bound on its p value would be
    clear after correction. That finds the same losses as an interval for every slice would.
    """
    if not evidence.pairs(arm).size:
        return []
    tests = [
        (metric, slices, least_p)
        for slices in searched
        for metric, least_p in _least_p_values(evidence, arm, slices, metrics, limit)
        if (metric, slices.name) not in skipped
    ]
    p = np.concatenate([[], *(least_p for *_, least_p in tests)])
    starts = np.cumsum([0, *(len(slices) for _, slices, _ in tests)])
    places = np.flatnonzero(benjamini_hochberg(p) < alpha)
    if not len(places):
        return []
    suspects, beyond_limit = [], []
    for place, test in zip(places, starts.searchsorted(places, "right") - 1, strict=True):
        metric, slices, _ = tests[test]
        rows = slices[place - starts[test]]
        change = evidence.change(arm, metric, rows)
        assert change.delta is not None  # there are pairs of runs
        suspects.append((slices.name, metric, rows, change))
        beyond_limit.append(replace(change.delta, per_seed=change.delta.per_seed + limit))
    bounds = intervals(beyond_limit)
    p = np.where(np.isnan(p), np.nan, 1)
    p[places] = np.where(bounds["value"] < 0, bounds["p"] / 2, 1)
    is_clear = (benjamini_hochberg(p)[places] < alpha) & (bounds["high"] < 0)
    found = zip(suspects, bounds["high"] - bounds["value"], p[places], is_clear, strict=True)
    return [Loss(*suspect, width, p_value) for suspect, width, p_value, clear in found if clear]


def find_losses_in_pairs(
    evidence: Evidence,
    arm: Arm,
    columns: Sequence[Column],
    among: np.ndarray,
    metrics: Sequence[str],
    limit: float,
) -> list[tuple[tuple[Column, Column], Loss]]:
    """Finds the losses on each pair of two columns' values, among the examples in the [n] mask.

    The pairs of columns share the false alarms equally, so that those with thousands of slices
    cannot drown one with four.
    """
    pairs = list(combinations(pairable(columns), 2))
    alpha, found = ALPHA / 2 / max(len(pairs), 1), []
    for pair in pairs:
        slices = Slices.of_column(crossed(*pair), among)
        losses = find_losses(evidence, arm, [slices], metrics, limit, alpha=alpha)
        found += [(pair, loss) for loss in losses]
    return found


def _least_p_values(
    evidence: Evidence, arm: Arm, slices: Slices, metrics: Sequence[str], limit: float
) -> Iterator[tuple[str, np.ndarray]]:
    """For each metric, [slices] lower bounds on `Loss.p`; NaN for a slice too small to test."""
    by_class = None
    for name in metrics:
        metric, label = MetricName.of(name)
        if metric not in ("accuracy", RECALL):
            yield name, _least_p_by_value(evidence, arm, slices, name, limit)
            continue
        if by_class is None:
            by_class = slices.sums(evidence.gains(arm), evidence.labels, len(evidence.task.labels))
        classes = slice(None) if label is None else [evidence.task.labels.index(label)]
        yield name, _p_by_rows(by_class[:, :, classes].sum(axis=2), limit)


def _p_by_rows(sums: np.ndarray, limit: float) -> np.ndarray:
    """[slices] p values from the [3, slices] sums of `Slices.sums`, by the normal distribution
    and independent rows. Seeds and clusters can only raise them."""
    from scipy.special import ndtr  # slow to import

    means, variances = mean_gains(sums)
    return ndtr((means + limit) / np.sqrt(variances))


def _least_p_by_value(
    evidence: Evidence, arm: Arm, slices: Slices, name: str, limit: float
) -> np.ndarray:
    """[slices] trivial lower bounds on the p value, for a metric that is not a mean over rows.

    The bound is 1 for a slice that drops no more than the limit, and 0 for one that drops more.
    """
    metric, pairs = METRICS[name], evidence.pairs(arm)
    answers = evidence.runs.answers(metric)
    bounds = np.full(len(slices), np.nan)
    for index in range(len(slices)):
        rows = slices[index]
        labels = evidence.labels[rows]
        if metric.why_undefined(labels) or too_few(len(rows), metric.support(labels)):
            continue
        before, after = (
            sum(metric.score(labels, answers[run][rows]) for run in runs) / len(runs)
            for runs in pairs
        )
        if not np.isnan(after - before):
            bounds[index] = after - before >= -limit
    return bounds


def moving_together(
    columns: Sequence[Column], signals: Sequence[np.ndarray], clusters: np.ndarray | None
) -> list[Column]:
    """The columns in which examples with the same value clearly have similar [n] `signals`.

    Examples of one of the `clusters` are known to, so only likeness between clusters counts.
    """
    many_valued = [c for c in columns if np.count_nonzero(np.bincount(c.codes)) >= _FEWEST_VALUES]
    alpha = _ALPHA_TOGETHER / max(len(many_valued) * len(signals), 1)
    deviations = [signal - signal.mean() for signal in signals] if many_valued else []
    return [
        column
        for column in many_valued
        if any(_p_of_independence(each, column.codes, clusters) < alpha for each in deviations)
    ]


def _p_of_independence(
    deviations: np.ndarray, codes: np.ndarray, clusters: np.ndarray | None
) -> float:
    """Tests the design effect: the variance of the total by values, over that by single units.

    If the units are independent it has the mean 1 and is close to a scaled chi-squared variable,
    whose degrees of freedom follow from its variance (Satterthwaite's approximation).
    """
    from scipy.special import chdtrc

    if clusters is not None:  # the unit is then the part of a cluster that has one value
        values = int(codes.max()) + 1
        units, distinct = pd.factorize(clusters.astype(np.int64) * values + codes)
        deviations, codes = np.bincount(units, deviations), distinct % values
    squares = np.square(deviations)
    sums, own_squares = np.bincount(codes, deviations), np.bincount(codes, squares)
    cross_terms = own_squares @ own_squares - squares @ squares  # half the variance of sums @ sums
    if cross_terms <= 1e-12 * squares.sum() ** 2:  # no two units with a value, or nothing varies
        return 1.0
    degrees = squares.sum() ** 2 / cross_terms
    return float(chdtrc(degrees, degrees * (sums @ sums) / squares.sum()))
