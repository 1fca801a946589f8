"""The true-positive rates that lie behind the group gaps."""

import numpy as np
import pandas as pd

from debias_impact.bias.gaps.groups import find_groups
from debias_impact.bias.gaps.rates import count_class_rates
from debias_impact.evaluation.pairing import paired_runs, shared_seeds
from debias_impact.store.arms import Arm
from debias_impact.store.reader import StoredStudy


def group_rates(study: StoredStudy, task: str, split: str, arm: Arm) -> pd.DataFrame:
    """A row per group and label with examples: `n`, and the percentage that the `baseline` and the
    arm (`score`) get right, as the mean over paired seeds."""
    groups = find_groups(study, study.task(task), split)
    finished = paired_runs(study, task, arm.model)
    sides = {"baseline": finished.get(arm.baseline, {}), "score": finished.get(arm, {})}
    if not groups or not (seeds := shared_seeds(sides.values())):
        return pd.DataFrame(columns=["group", "label", "n", *sides])
    labels, columns = groups.labels, {}
    for side, runs in sides.items():
        answers = study.predictions([runs[seed].id for seed in seeds], split)[:, groups.rows]
        rates = [count_class_rates(labels, run, groups.indexes, groups.shape)[0] for run in answers]
        columns["n"] = rates[0].totals.ravel()
        columns[side] = np.mean([run.values for run in rates], axis=0).ravel()
    index = pd.MultiIndex.from_product([groups.names, groups.classes], names=["group", "label"])
    return pd.DataFrame(columns, index).query("n > 0").reset_index()
