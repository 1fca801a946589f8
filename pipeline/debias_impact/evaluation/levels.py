"""Each arm's own score with its confidence interval, which needs no other arm to compare with.

An *arm* is a debiasing method at one strength and setting, or the baseline. A *cell* holds the
scores of all runs of a task, by one metric on one subset.
"""

from collections.abc import Sequence

import pandas as pd

from debias_impact.analysis.intervals import intervals
from debias_impact.analysis.metrics import METRICS
from debias_impact.evaluation.cells import TaskCell
from debias_impact.evaluation.contrasts import Contrast
from debias_impact.store.arms import Arm
from debias_impact.store.names import MetricName

_COLUMNS = ["task", "split", "metric", "subset", *Arm._fields, "arm", "n", "seeds", "is_main"]


def levels_table(cells: Sequence[TaskCell]) -> pd.DataFrame:
    """A row per cell and arm. The score is the mean over the arm's finished seeds."""
    rows, estimates, lowest = [], [], []
    for cell in cells:
        place = {"task": cell.task, "split": cell.split, "metric": cell.metric}
        place |= {"subset": cell.subset}
        can_be_negative = METRICS[MetricName.of(cell.metric).metric].can_be_negative
        for arm in cell.arms:
            alone = Contrast([(cell, {arm: 1.0})])
            rows.append(place | arm.columns | alone.coverage | {"is_main": cell.is_main_metric})
            estimates.append(alone.delta)
            lowest.append(None if can_be_negative else 0)
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"rate": float, "is_main": bool})
    found = intervals(estimates)
    return table.assign(
        score=found["value"],
        low=found["low"].clip(lower=pd.Series(lowest, dtype=float)),
        high=found["high"].clip(upper=100),
    )
