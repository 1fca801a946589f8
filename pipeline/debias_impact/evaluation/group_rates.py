"""Each demographic group's recall and selection rate, for every group however small.

The fairness measures, such as equalized odds and demographic parity, are gaps between these rates.
An *attribute*, such as sex, divides the examples into groups. An *arm* is a debiasing method at one
strength and setting.
"""

import numpy as np
import pandas as pd

from debias_impact.bias.gaps.groups import Groups, find_attributes
from debias_impact.bias.gaps.rates import Rates, count_class_rates
from debias_impact.evaluation.pairing import paired_runs, shared_seeds
from debias_impact.store.arms import Arm
from debias_impact.store.reader import StoredStudy

_PLACE = ["attribute", "group", "label", "n"]
_TRUE_POSITIVE, _SELECTION = 0, 2  # places in the result of `count_class_rates`


def group_rates(study: StoredStudy, task: str, split: str, arm: Arm) -> pd.DataFrame:
    """A row per group and label with examples: `n`, and the percentage that the `baseline` and the
    arm (`score`) get right, as the mean over paired seeds."""
    finished = paired_runs(study, task, arm.model)
    sides = [finished.get(side, {}) for side in (arm.baseline, arm)]
    seeds = shared_seeds(sides)
    attributes = find_attributes(study, study.task(task), split, fewest=0)
    if not attributes or not seeds:
        return pd.DataFrame(columns=[*_PLACE, "baseline", "score"])
    before, after = (
        _mean_rates(
            attributes, study.predictions([runs[s].id for s in seeds], split), _TRUE_POSITIVE
        )
        for runs in sides
    )
    table = before[_PLACE].assign(baseline=before["rate"], score=after["rate"])
    return table[table["n"] > 0].reset_index(drop=True)


def selection_rates(study: StoredStudy, task: str, split: str) -> pd.DataFrame:
    """A row per arm, group and class: the group's size `n`, and the percentage of it that gets
    that class as its answer (`rate`), as the mean over seeds. Of two classes, only the second."""
    attributes = find_attributes(study, study.task(task), split, fewest=0)
    tables = [
        _mean_rates(
            attributes, study.predictions([run.id for run in runs.values()], split), _SELECTION
        ).assign(arm=arm.label)
        for arm, runs in paired_runs(study, task).items()
        if attributes
    ]
    if not tables:
        return pd.DataFrame(columns=[*_PLACE, "rate", "arm"])
    table, classes = pd.concat(tables), attributes[0].classes
    shown = classes[1:] if len(classes) == 2 else classes
    return table[table["label"].isin(shown)].reset_index(drop=True)


def _mean_rates(attributes: list[Groups], predictions: np.ndarray, kind: int) -> pd.DataFrame:
    """A row per group and class, with one kind of `rate` as the mean of [runs, n] predictions."""
    tables = []
    for groups in attributes:
        rates: list[Rates] = [
            count_class_rates(groups.labels, run[groups.rows], groups.indexes, groups.shape)[kind]
            for run in predictions
        ]
        places = [[groups.attribute], groups.names, groups.classes]
        values = {
            "n": rates[0].totals.ravel(),
            "rate": np.mean([run.values for run in rates], axis=0).ravel(),
        }
        tables.append(pd.DataFrame(values, pd.MultiIndex.from_product(places, names=_PLACE[:3])))
    return pd.concat(tables).reset_index()
