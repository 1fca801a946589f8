"""The labels and predictions of one task's finished runs on one evaluation split, as arrays.

A *run* is one seed of an *arm*: a debiasing method at one rate (its strength) and setting, or the
baseline. The runs' *health* says which give a constant answer or score far below their other seeds,
and whether the baseline beats guessing.
"""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from debias_impact.analysis.flags import is_collapsed, is_useful, learned_threshold
from debias_impact.analysis.metrics import METRICS, RECALL, Metric
from debias_impact.corpus.task import INVALID
from debias_impact.errors import InputError, unknown
from debias_impact.evaluation.health import Health
from debias_impact.evaluation.pairing import ArmRuns
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.names import MetricName
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy


def metric_names(task: PlannedTask) -> list[str]:
    """The task's metrics, the main one first, and a `recall:<class>` for each class."""
    names = []
    has_classes = task.kind == "classification" and not task.has_own_choices
    for name in [*task.metrics, *([RECALL] if has_classes else [])]:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
        if METRICS[name].for_regression != (task.kind == "regression"):
            raise InputError(f"{task.name} is a {task.kind} task, so {name} cannot score it.")
        names += [str(MetricName(name, k)) for k in task.labels] if name == RECALL else [name]
    return list(dict.fromkeys(names))


def metrics_named(tasks: Sequence[PlannedTask], metric: str) -> list[str]:
    """The tasks' metrics that a user's word stands for. `recall` is every class's, `all` is all."""
    names = list(dict.fromkeys(name for task in tasks for name in metric_names(task)))
    chosen = [name for name in names if metric in (ALL, name, MetricName.of(name).metric)]
    if not chosen:
        raise unknown("metric", metric, [*sorted({MetricName.of(n).metric for n in names}), ALL])
    return chosen


def run_positions(arms: ArmRuns) -> dict[str, int]:
    """A number for each distinct run, by its id. Rate 0 shares the baseline's runs."""
    ids = dict.fromkeys(run.id for runs in arms.values() for run in runs.values())
    return {run_id: position for position, run_id in enumerate(ids)}


class SplitRuns:
    """One split's [n] labels and [runs, n] predictions. `positions` gives each run id's row."""

    def __init__(
        self, study: StoredStudy, task: str, split: str, arms: ArmRuns, health: Health | None = None
    ) -> None:
        """Giving the runs' `health`, where it is known, saves a pass over all their outputs."""
        self._study, self.task, self.name, self.arms = study, study.task(task), split, arms
        self.is_main = split == study.main_split(task)
        self.metrics = metric_names(self.task)
        self.labels = study.labels(task, split)  # [n]
        self.clusters = study.clusters(task, split)  # [n] codes, or None
        self.positions = run_positions(arms)
        self.predictions = np.empty((0, len(self.labels)), self.labels.dtype)  # [runs, n]
        if self.positions:
            self.predictions = study.predictions(list(self.positions), split)
        self._size = len(self.labels)
        self._rows: np.ndarray | slice = slice(None)  # which of the split's examples these are
        self._probabilities: np.ndarray | None = None
        self._health = health

    @property
    def health(self) -> Health:
        self._health = self._health or self._judge_health()
        return self._health

    def _judge_health(self) -> Health:
        metric, rows = self.metric(self.metrics[0])
        labels, answers = self.labels[rows], self.answers(metric)[:, rows]
        by_run = dict(zip(self.positions, self.predictions, strict=True))
        return Health.of(
            self.arms,
            {run: metric.score(labels, answers[at]) for run, at in self.positions.items()},
            self.learned_above(self.metrics[0]),
            collapsed=[run for run in by_run if self.has_collapsed(run)],
            useful=[run for run in by_run if is_useful(self.labels, by_run[run])],
            is_prompted=self._study.plan.is_prompted,
        )

    def has_collapsed(self, run_id: str) -> bool:
        """Whether the run nearly always gives one class, or one position among shuffled choices."""
        made = self._study.provenance(run_id) if self._study.plan.is_prompted else {}
        if self.name in made.get("one_position", ()):
            return True
        return is_collapsed(self.predictions[self.positions[run_id]], self.labels)

    def learned_above(self, name: str) -> float:
        """The score on a metric that clearly beats guessing; NaN where none can."""
        if self.task.bias_measure:
            return np.nan
        metric, rows = self.metric(name)
        chance = self.task.chance if name == "accuracy" else None
        return learned_threshold(metric, self.labels[rows], chance)

    def clustered_by(self, clusters: np.ndarray | None) -> Self:
        """The same runs, with other [n] codes for which examples belong together."""
        other = copy(self)
        other.clusters = clusters
        return other

    def reread(self, predictions: np.ndarray, kept: np.ndarray | slice = slice(None)) -> Self:
        """A copy with other [runs, n] answers, cut down to the examples in the [n] mask.

        They keep their health, which is about what they really answered.
        """
        other = copy(self)
        other._health = self.health
        other.labels, other.predictions = self.labels[kept], predictions[:, kept]
        other.clusters = None if self.clusters is None else self.clusters[kept]
        other._rows = np.arange(self._size)[self._rows][kept]
        return other

    def metric(self, name: str) -> tuple[Metric, np.ndarray | slice]:
        """The metric, and the rows that it is measured on: a recall has just its class's."""
        if name not in self.metrics:
            raise unknown("metric", name, self.metrics)
        metric, label = MetricName.of(name)
        if label is None:
            return METRICS[metric], slice(None)
        return METRICS[metric], np.flatnonzero(self.labels == self.task.labels.index(label))

    def answers(self, metric: Metric) -> np.ndarray:
        """What the metric reads: [runs, n] predictions, or [runs, n, classes] probabilities."""
        if not metric.reads_probabilities:
            return self.predictions
        if self._probabilities is None:
            self._probabilities = self._read_probabilities()
        return self._probabilities[:, self._rows]

    def _read_probabilities(self) -> np.ndarray:
        """The [runs, n, classes] probabilities; NaN for a run that stored none.

        The extra class for answers that name no label has no probability.
        """
        classes = len(self.task.labels) - (INVALID in self.task.labels)
        probabilities = np.full((len(self.positions), self._size, classes), np.nan)
        for run_id, outputs in self._study.each_runs_outputs(list(self.positions), self.name):
            if outputs.probabilities is not None:
                probabilities[self.positions[run_id]] = outputs.probabilities[:, :classes]
        return probabilities
