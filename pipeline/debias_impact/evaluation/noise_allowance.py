"""Wider confidence intervals for bias measures that sampling noise alone pushes from their ideal.

The largest gap between groups, for one, is above 0 even for a perfectly fair model. That
statistical bias is called the *lift*. It differs between *arms* (debiasing methods, or the
baseline), so it does not cancel in a *contrast*, a weighted sum of arms such as a difference.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import Estimate, intervals
from debias_impact.analysis.jackknife import RunScores
from debias_impact.evaluation.contrasts import Contrast


def noise_of_sum(scores: RunScores, runs: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """The least and the most that noise may have added to a weighted sum of arms' scores.

    `runs` is [arms, seeds] positions in `scores`, and `weights` is [arms]. `noise_low` and
    `noise_high` bound the last arm's own score, and are NaN for a measure that noise does not lift.
    `noise_side` is -1 or 1 if that lower or upper bound may replace the jackknife's, and otherwise
    0.

    An arm's lift is largest if it is fair. With a real gap it is smaller, since gap and noise add
    in quadrature. Which case holds is unknown, so the range covers no lift, both cases, and a mix.
    """
    if scores.noise is None:
        bounds = {"noise_low": np.nan, "noise_high": np.nan, "noise_side": 0}
        return {"least_lift": 0, "most_lift": 0} | bounds
    lifts_if_fair, lows, highs, ideals, is_simultaneous = scores.noise[runs].mean(axis=1).T
    away = 1 if ideals[-1] == 0 else -1  # noise lifts a gap, and lowers a ratio
    distances = np.abs(scores.values[runs].mean(axis=1) - ideals)
    lifts = distances - np.sqrt(np.maximum(distances**2 - lifts_if_fair**2, 0))
    # An arm that may be fair can owe its whole score to noise, beside another that surely is not.
    mixed = np.where((lows <= ideals) & (ideals <= highs), lifts_if_fair, lifts)
    added = away * np.array([0, lifts_if_fair @ weights, lifts @ weights, mixed @ weights])
    return {
        "least_lift": added.min(),
        "most_lift": added.max(),
        "noise_low": lows[-1],
        "noise_high": highs[-1],
        "noise_side": -away * is_simultaneous[-1] * (runs.shape[1] == 1),
    }


def noise_of_contrast(contrast: Contrast) -> dict[str, float]:
    """The lifts and bounds of `noise_of_sum`, averaged over the tasks that a contrast combines."""
    by_cell = [
        noise_of_sum(cell.scores, runs, np.array(list(weights.values())))
        for (cell, weights), runs in zip(contrast.parts, contrast.positions, strict=True)
    ]
    means = contrast.shares @ [list(noise.values()) for noise in by_cell]
    return dict(zip(by_cell[0], means, strict=True))


def widen_levels(
    levels: pd.DataFrame, noise: pd.DataFrame, highest: float | Sequence[float] = 100
) -> pd.DataFrame:
    """Makes `low` and `high` take in the bounds of `noise_of_sum`, from 0 to `highest`."""
    side, value = noise["noise_side"], levels["value"]
    low = np.minimum(levels["low"].mask(side == -1, value), noise["noise_low"]).clip(lower=0)
    high = np.maximum(levels["high"].mask(side == 1, value), noise["noise_high"]).clip(
        upper=highest
    )
    is_noisy = noise["noise_low"].notna() & levels["low"].notna()
    return levels.assign(
        low=levels["low"].mask(is_noisy, low), high=levels["high"].mask(is_noisy, high)
    )


def lifted_intervals(
    changes: Sequence[Estimate | None], least: pd.Series, most: pd.Series
) -> pd.DataFrame:
    """Intervals and p values for changes to which noise may have added from `least` to `most`.

    Each interval is widened by that range, and `p` tests the part of the change that lies outside
    it.
    """
    table = intervals(changes)
    unexplained = [
        replace(change, per_seed=change.per_seed - explained) if change else None
        for change, explained in zip(changes, table["value"].clip(least, most), strict=True)
    ]
    return table.assign(
        low=table["low"] - most, high=table["high"] - least, p=intervals(unexplained)["p"]
    )
