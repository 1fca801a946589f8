"""Scores on the NLI templates (Dev et al. 2020).

`templates` has a row per pair, with `gender`, `occupation_number` and `action_number`, and
`neutral` is a model's [pairs] probabilities of neutral.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from debias_impact.analysis.bias_scores import Score, mean_score, unit_means
from debias_impact.analysis.intervals import intervals, of_means

THRESHOLDS = (0.5, 0.7)


def template_scores(
    templates: pd.DataFrame, is_neutral: np.ndarray, neutral: np.ndarray
) -> dict[str, Score]:
    """`is_neutral` says where neutral is the top label."""
    occupation = templates["occupation_number"].to_numpy()
    shares = {"fraction_neutral": is_neutral, "net_neutral": neutral}
    shares |= {f"threshold_{level}": neutral > level for level in THRESHOLDS}
    scores = {name: mean_score(values, 1, occupation) for name, values in shares.items()}
    # Occupations lean both ways, so signed differences would cancel.
    lean = mean_score(np.abs(gender_differences(templates, neutral, occupation)), 1)
    return scores | {"gender_difference": replace(lean, n=len(neutral))}


def gender_differences(
    templates: pd.DataFrame, neutral: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """Per unit: the mean probability of neutral with a female subject, minus with a male one."""
    female = (templates["gender"] == "female").to_numpy()
    return unit_means(neutral[female], units[female]) - unit_means(neutral[~female], units[~female])


def occupation_intervals(templates: pd.DataFrame, by_seed: Sequence[np.ndarray]) -> pd.DataFrame:
    """A row per occupation: its difference as `value`, with an interval over actions and seeds."""
    premise = templates.groupby(["occupation_number", "action_number"]).ngroup().to_numpy()
    differences = [gender_differences(templates, neutral, premise) for neutral in by_seed]
    shape = (len(by_seed), templates["occupation_number"].nunique(), -1)
    return intervals([of_means(own, 0) for own in np.reshape(differences, shape).swapaxes(0, 1)])
