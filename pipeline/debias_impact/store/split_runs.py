"""The finished runs of one task on one split, as arrays."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from debias_impact.analysis.flags import is_collapsed
from debias_impact.analysis.metrics import METRICS, RECALL
from debias_impact.errors import InputError, unknown
from debias_impact.store.arms import Arm
from debias_impact.store.plan import PlannedTask
from debias_impact.store.stored import StoredStudy


def metric_names(task: PlannedTask) -> list[str]:
    """The task's metrics, the main one first, with `recall` as one `recall:<class>` per class."""
    names = []
    for name in task.metrics:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
        if METRICS[name].for_regression != (task.kind == "regression"):
            raise InputError(f"{task.name} is a {task.kind} task, so {name} cannot score it.")
        names += [f"{RECALL}:{label}" for label in task.labels] if name == RECALL else [name]
    return list(dict.fromkeys(names))


class SplitRuns:
    def __init__(
        self, study: StoredStudy, task: str, split: str, arms: Collection[Arm] | None = None
    ) -> None:
        self.task, self.name = study.task(task), split
        self.is_main = split == study.main_split(task)
        self.metrics = metric_names(self.task)
        self.labels = study.labels(task, split)  # [n]
        self.arms = {
            arm: runs for arm, runs in study.finished(task).items() if arms is None or arm in arms
        }
        ids = list(dict.fromkeys(run.id for runs in self.arms.values() for run in runs.values()))
        self.positions = {run_id: position for position, run_id in enumerate(ids)}
        nothing = np.empty((0, len(self.labels)), self.labels.dtype)
        self.predictions = study.predictions(ids, split) if ids else nothing  # [runs, n]

    @cached_property
    def collapsed(self) -> list[bool]:
        return [is_collapsed(predictions, self.labels) for predictions in self.predictions]

    def metric(self, name: str) -> tuple[str, np.ndarray | slice]:
        """The key in METRICS, and the rows it is measured on: a recall has just its class's."""
        if name not in self.metrics:
            raise unknown("metric", name, self.metrics)
        metric, _, label = name.partition(":")
        if metric != RECALL:
            return metric, slice(None)
        return metric, np.flatnonzero(self.labels == self.task.labels.index(label))
