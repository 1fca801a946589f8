"""The trade-off between the bias that a method removes and its cost to the worst-hit subset.

There is one point for each task and arm (a method at one rate and setting). Points that no other
beats on both counts form the Pareto front.
"""

import numpy as np
import pandas as pd

from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.evaluation import verdicts
from debias_impact.evaluation.across_tasks import on_main_splits
from debias_impact.lexicon.subset_names import NO_GROUP
from debias_impact.store.reader import StoredStudy


def trade_off_table(study: StoredStudy, bias: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the bias table for one measure per task, with the cost beside each.

    That measure is the first of the bias tests' main measures that the task has. `table` is
    `Results.table`: the change in the main metric on each subset. The columns `worst_*` are added
    from the subset with the lowest change, and `on_front` marks the Pareto front of each task and
    model. Collapsed runs, which give one answer to every example, only look unbiased and are never
    on it. Nor is a fall in bias that has a `fall_from`, such as evasion.
    """
    ranks = [(test.name, name) for test in BIAS_TESTS.values() for name in test.main_measures]
    leading = pd.DataFrame(ranks, columns=["test", "name"], dtype="str")
    bias = on_main_splits(study, bias).dropna(subset="removed")
    # Only rows that combine tasks have `tasks`. Their cost and bias would cover different tasks.
    bias = bias[bias["tasks"].isna()]
    measure = ["task", "split", "test", "name", "attribute"]
    leading = leading.merge(bias).drop_duplicates("task")[measure]
    points = bias[bias["verdict"] != verdicts.SAME].merge(leading)

    cells = on_main_splits(study, table).dropna(subset="delta")
    cells = cells[(cells["subset"] != NO_GROUP) & (cells["verdict"] != verdicts.TOO_FEW)]
    worst = cells.sort_values("delta", kind="stable").drop_duplicates(["task", "arm"])
    names = {name: f"worst_{name}" for name in ("subset", "delta", "low", "high")}
    points = points.merge(worst[["task", "arm", *names]].rename(columns=names))

    points["on_front"] = False
    is_sound = ~points["verdict"].isin([verdicts.COLLAPSED, verdicts.REFERENCE_COLLAPSED])
    is_sound &= points["fall_from"].isna()
    for _, rivals in points[is_sound].groupby(["task", "model"], dropna=False):
        # The baseline, at the origin, competes too.
        benefits = np.vstack([[0, 0], rivals[["removed", "worst_delta"]]])
        points.loc[rivals.index, "on_front"] = _pareto_front(benefits)[1:]
    return points


def _pareto_front(points: np.ndarray) -> np.ndarray:
    """[n]: which of the [n, benefits] points are not dominated by another. Higher is better."""
    others = points[:, None]
    return ~np.any((others >= points).all(axis=2) & (others > points).any(axis=2), axis=0)
