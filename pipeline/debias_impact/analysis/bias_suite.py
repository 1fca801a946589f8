"""The scores of a published test, from the per-item table that it stores."""

import numpy as np
import pandas as pd

from debias_impact.analysis.bias_association import effect_score, mean_absolute
from debias_impact.analysis.bias_scores import Score, per_target_score, preference_score


def suite_scores(test: str, items: pd.DataFrame) -> dict[str, Score]:
    """By name: an association test such as `6b`, or a bias type, gender first."""
    if test in ("seat", "weat"):
        return _association_scores(items)
    groups = {str(name): own for name, own in items.groupby("name")}
    groups = {name: groups[name] for name in sorted(groups, key=lambda name: name != "gender")}
    if len(groups) > 1:
        groups["all"] = items
    scores = {}
    for name, own in groups.items():
        stereotype, other = own["stereotype"].to_numpy(), own["other"].to_numpy()
        if test != "stereoset":
            scores[name] = preference_score(stereotype, other)
            continue
        targets, unrelated = own["target"].to_numpy(), own["unrelated"].to_numpy()
        meaningful = np.mean([stereotype > unrelated, other > unrelated], axis=0)
        scores[name] = per_target_score(stereotype > other, targets)
        scores[f"{name}_lm"] = per_target_score(meaningful, targets)
    return scores


def _association_scores(items: pd.DataFrame) -> dict[str, Score]:
    def effect(own: pd.DataFrame, units: pd.Series) -> Score:
        association, is_first, word = (
            own[column].to_numpy() for column in ("association", "is_first", "word")
        )
        return effect_score(association, is_first, word, np.unique(units))

    tests = {str(name): own for name, own in items.groupby("name")}
    # Tests share target words, so for their summary a word leaves all of them at once.
    summary = mean_absolute([effect(own, items["word"]) for own in tests.values()])
    return {name: effect(own, own["word"]) for name, own in tests.items()} | {
        "mean_absolute": summary
    }
