"""Confidence bounds for fairness measures that sampling noise alone pushes from their ideal.

The measures are built from *spreads*: the highest group's rate (a true-positive rate, say) minus
the lowest group's. A spread cannot be negative, so noise lifts it even for a fair model, and the
more so the more groups and classes there are. The jackknife sees none of that. Each `Noise` here
has 95% bounds that allow for it, and `lift`, the measure's mean distance from its ideal in
simulations of a fair model (a parametric bootstrap). `is_simultaneous` marks bounds that are
corrected for all pairs of three or more groups.
"""

import numpy as np

from debias_impact.analysis.scores import Noise
from debias_impact.analysis.variances import ALPHA
from debias_impact.bias.gaps.rates import Rates, percent, spread

_DRAWS = 400


def noise_of_largest(rates: Rates) -> Noise:
    """Bounds for the largest spread of any rate, which is the largest gap between two groups.

    The lower bound is Bonferroni-corrected for the number of differences, since any of them could
    be the largest by chance. The upper bound needs no correction: it holds whenever the interval of
    the truly largest difference does.
    """
    from scipy.special import ndtri  # slow to import; stored tables need none

    centres, errors = _centres_and_errors(rates)
    first, second = np.triu_indices(len(centres), 1)
    differences = np.abs(centres[first] - centres[second])
    is_measured = ~np.isnan(differences)
    differences = differences[is_measured]
    pair_errors = np.hypot(errors[first], errors[second])[is_measured]
    return Noise(
        lift=float(_fair_spreads(rates).max(axis=1).mean()),
        low=np.max(differences - ndtri(1 - ALPHA / 2 / len(differences)) * pair_errors),
        high=np.max(differences + ndtri(1 - ALPHA / 2) * pair_errors),
        is_simultaneous=len(centres) > 2,
    )


def noise_of_ratio(rates: Rates) -> Noise:
    """Bounds for the lowest group's rate over the highest's, which noise alone pushes below 1.

    The method is that of `noise_of_largest`, on the logarithms of the rates, with 0.5 added to each
    count (Walter 1975).
    """
    from scipy.special import ndtri

    hits, totals = rates.hits[:, 0] + 0.5, rates.totals[:, 0] + 0.5
    logs, variances = np.log(hits / totals), np.maximum(1 / hits - 1 / totals, 1 / totals**2)
    first, second = np.triu_indices(len(logs), 1)
    distances = np.abs(logs[first] - logs[second])
    errors = np.sqrt(variances[first] + variances[second])
    fair = _fair_rates(rates)[..., 0]
    highest = fair.max(axis=1)
    fair_ratios = np.divide(fair.min(axis=1), highest, out=np.ones(_DRAWS), where=highest > 0)
    return Noise(
        lift=float(1 - fair_ratios.mean()),
        low=np.exp(-np.max(distances + ndtri(1 - ALPHA / 2) * errors)),
        high=np.exp(-np.max(distances - ndtri(1 - ALPHA / 2 / len(errors)) * errors)),
        ideal=1,
        is_simultaneous=len(logs) > 2,
    )


def noise_of_root_mean_square(rates: Rates, value: float) -> Noise:
    """Bounds for the root mean square of the spreads, whose observed value is `value`.

    It is a norm of the rates. So noise adds at most what it would give a fair model, and takes away
    at most its part along one direction.
    """
    from scipy.special import ndtri

    _, errors = _centres_and_errors(rates)
    fair = np.sqrt(np.square(_fair_spreads(rates)).mean(axis=1))
    noisiest_pairs = np.hypot(*np.sort(np.nan_to_num(errors), axis=0)[-2:])
    return Noise(
        lift=float(fair.mean()),
        low=value - np.quantile(fair, 1 - ALPHA / 2),
        high=value + ndtri(1 - ALPHA / 2) * noisiest_pairs.max() / np.sqrt(len(noisiest_pairs)),
    )


def _centres_and_errors(rates: Rates) -> tuple[np.ndarray, np.ndarray]:
    """Each rate and its standard error in percent, as [groups, rates that have a spread].

    A success and a failure are added (Agresti and Caffo 2000), so that three right answers of three
    are not taken for certainty.
    """
    has_spread = ~np.isnan(rates.spreads)
    hits, totals = rates.hits[:, has_spread], rates.totals[:, has_spread]
    shares = np.where(totals > 0, (hits + 1) / (totals + 2), np.nan)
    return 100 * shares, 100 * np.sqrt(shares * (1 - shares) / (totals + 2))


def _fair_spreads(rates: Rates) -> np.ndarray:
    """The spreads of a simulated fair model, as [draws, rates that have a spread]."""
    return spread(_fair_rates(rates))


def _fair_rates(rates: Rates) -> np.ndarray:
    """Simulates a fair model, by binomial draws for each group at the rate pooled over groups.

    The result is [draws, groups, rates that have a spread], in percent.
    """
    has_spread = ~np.isnan(rates.spreads)
    hits, totals = rates.hits[:, has_spread], rates.totals[:, has_spread]
    shares = np.minimum(hits.sum(axis=0) / totals.sum(axis=0), 1)
    draws = np.random.default_rng(0).binomial(totals, shares, (_DRAWS, *totals.shape))
    return percent(draws, totals)
