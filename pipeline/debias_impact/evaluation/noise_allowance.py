"""Wider intervals for the measures that sampling noise alone lifts, such as a largest gap."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import Estimate, intervals
from debias_impact.analysis.jackknife import RunScores
from debias_impact.evaluation.contrasts import Contrast


def noise_of_sum(scores: RunScores, runs: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """The least and the most that noise may have added to `scores.contrast(runs, weights)`.

    `noise_low` and `noise_high` bound the last arm's own score, and are NaN for a measure that
    noise does not lift.

    Of two fair models the less accurate has the noisier rates, and so seems the more biased. And a
    real gap hides noise, as the long side of a right triangle hides the short one.
    """
    if scores.noise is None:
        return {"least_lift": 0, "most_lift": 0, "noise_low": np.nan, "noise_high": np.nan}
    lifts_if_fair, lows, highs = scores.noise[runs].mean(axis=1).T
    values = scores.values[runs].mean(axis=1)
    lifts = values - np.sqrt(np.maximum(values**2 - lifts_if_fair**2, 0))
    # An arm that may be fair can owe its whole score to noise, beside another that surely is not.
    mixed = np.where(lows <= 0, lifts_if_fair, lifts)
    added = [0, lifts_if_fair @ weights, lifts @ weights, mixed @ weights]
    return {
        "least_lift": min(added),
        "most_lift": max(added),
        "noise_low": lows[-1],
        "noise_high": highs[-1],
    }


def noise_of_contrast(contrast: Contrast) -> dict[str, float]:
    """`noise_of_sum`, averaged over the contrast's cells."""
    by_cell = [
        noise_of_sum(cell.scores, runs, np.array(list(weights.values())))
        for (cell, weights), runs in zip(contrast.parts, contrast.positions, strict=True)
    ]
    means = contrast.shares @ [list(noise.values()) for noise in by_cell]
    return dict(zip(by_cell[0], means, strict=True))


def widen_levels(levels: pd.DataFrame, noise: pd.DataFrame) -> pd.DataFrame:
    """Makes `low` and `high` take in the bounds of `noise_of_sum`."""
    low = np.minimum(levels["low"], noise["noise_low"]).clip(lower=0)
    high = np.maximum(levels["high"], noise["noise_high"]).clip(upper=100)
    is_noisy = noise["noise_low"].notna()
    return levels.assign(
        low=levels["low"].mask(is_noisy, low), high=levels["high"].mask(is_noisy, high)
    )


def lifted_intervals(
    changes: Sequence[Estimate | None], least: pd.Series, most: pd.Series
) -> pd.DataFrame:
    """As `intervals`, for changes to which noise may have added from `least` to `most`."""
    table = intervals(changes)
    unexplained = [
        replace(change, per_seed=change.per_seed - explained) if change else None
        for change, explained in zip(changes, table["value"].clip(least, most), strict=True)
    ]
    return table.assign(
        low=table["low"] - most, high=table["high"] - least, p=intervals(unexplained)["p"]
    )
