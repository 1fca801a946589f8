"""What each model would score, and how far its groups would differ, at every threshold.

A model selects an example, or answers the positive class, where its score for that class is at
least the threshold. That score is a probability, or a *raw score* on any scale, such as a logit or
a decile. The examples are counted once by the highest threshold that they reach, and running sums
of those counts give every threshold's confusion matrix.

An *arm* is a debiasing method at one strength and setting. An *attribute*, such as sex, divides the
examples into groups. The *cuts* are the thresholds, and one more for the model's own answers.
"""

from collections.abc import Callable, Iterator
from math import floor, inf, nextafter
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.bias.gaps import DEMOGRAPHIC_PARITY, EQUALIZED_ODDS, IMPACT_RATIO, TPR_RMS
from debias_impact.bias.gaps.groups import Groups, find_attributes
from debias_impact.bias.gaps.rates import Rates
from debias_impact.corpus.task import INVALID
from debias_impact.evaluation.pairing import paired_runs
from debias_impact.store.arms import Arm
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

GAP_MEASURES = (TPR_RMS, EQUALIZED_ODDS, DEMOGRAPHIC_PARITY, IMPACT_RATIO)
_COLUMNS = ["task", "split", *Arm._fields, "arm", "seeds", "threshold", "is_own", "selected"]
_COLUMNS += ["is_probability", "metric", "score", "attribute", *GAP_MEASURES]
_NAMES = ("method", "setting", "model", "arm", "metric", "attribute")
_STEPS = 40  # even steps along the scale, and as many again between the quantiles of the scores
_MOST_DECIMALS = 15


class _Run(NamedTuple):
    """One model's outputs, as two [n] arrays."""

    reached: np.ndarray  # how many of the ascending thresholds the example's score reaches
    answers: np.ndarray


class _Confusion(NamedTuple):
    """Counts by group and true class. The last cut stands for the model's own answers."""

    sizes: np.ndarray  # [groups, 2, 1]
    selected: np.ndarray  # [groups, 2, cuts]
    passed_over: np.ndarray  # [groups, 2, cuts]; an answer that names no class is in neither

    @property
    def right(self) -> np.ndarray:
        return np.stack([self.passed_over[:, 0], self.selected[:, 1]], axis=1)


def is_binary(task: PlannedTask) -> bool:
    """Whether the task has two classes that mean the same in every example."""
    has_classes = not (task.bias_measure or task.has_own_choices)
    return has_classes and len(set(task.labels) - {INVALID}) == 2


def threshold_table(study: StoredStudy, task: str, split: str) -> pd.DataFrame:
    """A row per arm, attribute and threshold, as the mean over the seeds with scores.

    The row with `is_own` scores the arm's stored answers, and its threshold is the one that
    selects as many examples. `selected` is that share in percent. `score` is the task's main
    metric, or accuracy if no threshold changes that metric. `is_probability` is false for an arm
    whose thresholds are raw scores.
    """
    planned = study.task(task)
    tables = list(_arm_tables(study, planned, split)) if is_binary(planned) else []
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    table = table.reindex(columns=_COLUMNS).assign(task=task, split=split)
    flags = dict.fromkeys(("is_own", "is_probability"), bool)
    return table.astype({"rate": float} | flags | dict.fromkeys(_NAMES, "str"))


def _arm_tables(study: StoredStudy, task: PlannedTask, split: str) -> Iterator[pd.DataFrame]:
    """The rows of each arm that has scores, in a table per attribute."""
    labels, attributes = study.labels(task.name, split), find_attributes(study, task, split)
    metric = task.metrics[0] if task.metrics[0] in _METRICS else "accuracy"
    for arm, by_seed in paired_runs(study, task.name).items():
        outputs, is_probability = [], True
        for run_id, own in study.each_runs_outputs([run.id for run in by_seed.values()], split):
            if own.probabilities is not None:
                outputs.append((own.probabilities[:, 1].astype(np.float64), own.predictions))
            elif (raw_scores := study.raw_scores(run_id, split)) is not None:
                outputs.append((raw_scores, own.predictions))
                is_probability = False
        if not outputs:
            continue
        ascending = np.sort(np.concatenate([scores for scores, _ in outputs]))
        thresholds = _thresholds(ascending, is_probability=is_probability)
        runs = [_Run(thresholds.searchsorted(own, "right"), answers) for own, answers in outputs]
        cuts = len(thresholds) + 1
        wholes = [_count(run, labels, np.zeros_like(labels), cuts) for run in runs]
        selected = np.sum([whole.selected for whole in wholes], axis=(0, 1, 2))
        own_threshold = _cut_that_selects(ascending, selected[-1], thresholds[0], thresholds[-1])
        shared = arm.columns | {
            "seeds": len(runs),
            "threshold": np.append(thresholds, own_threshold),
            "is_own": np.arange(cuts) == cuts - 1,
            "selected": 100 * selected / len(ascending),
            "is_probability": is_probability,
            "metric": metric,
            "score": 100 * np.mean([_METRICS[metric](whole) for whole in wholes], axis=0),
        }
        for gaps in [_mean_gaps(groups, runs, cuts) for groups in attributes] or [{}]:
            yield pd.DataFrame(shared | gaps)


def _thresholds(ascending: np.ndarray, *, is_probability: bool) -> np.ndarray:
    """The ascending thresholds to draw: even steps along the scale, and the scores' quantiles."""
    steps = np.arange(_STEPS + 1) / _STEPS
    quantiles = ascending[np.int64(steps * (len(ascending) - 1))]
    if is_probability:
        return np.union1d(steps, quantiles)
    # Each step moves up to a score that occurs, so that deciles get ten thresholds.
    even = np.linspace(ascending[0], ascending[-1], _STEPS + 1)
    return np.union1d(ascending[ascending.searchsorted(even)], quantiles)


def _cut_that_selects(ascending: np.ndarray, count: int, low: float, high: float) -> float:
    """The roundest threshold on a scale from `low` to `high` that selects `count` examples."""
    place = len(ascending) - count
    below = ascending[place - 1] if place else nextafter(low, -inf)
    lowest_selected = ascending[place] if count else max(high, nextafter(below, inf))
    scales = (10**decimals for decimals in range(_MOST_DECIMALS))
    rounded = [floor(lowest_selected * scale) / scale for scale in scales]
    usual = [0.5] if (low, high) == (0, 1) else []
    return next((cut for cut in usual + rounded if below < cut <= lowest_selected), lowest_selected)


def _count(run: _Run, labels: np.ndarray, groups: np.ndarray, cuts: int) -> _Confusion:
    """Each group's confusion matrix at every cut. `labels` and `groups` are [n] indexes."""
    cells, shape = 2 * groups.astype(np.int64) + labels, (int(groups.max()) + 1, 2, -1)

    def by_cell(values: np.ndarray, kinds: int) -> np.ndarray:
        return np.bincount(cells * kinds + values, minlength=shape[0] * 2 * kinds).reshape(shape)

    below = by_cell(run.reached, cuts).cumsum(axis=2)
    sizes, below, answered = below[..., -1:], below[..., :-1], by_cell(run.answers, 3)
    return _Confusion(
        sizes, np.dstack([sizes - below, answered[..., 1]]), np.dstack([below, answered[..., 0]])
    )


def _mean_gaps(groups: Groups, runs: list[_Run], cuts: int) -> dict[str, object]:
    """The fairness measures between one attribute's groups at every cut, as the mean over runs."""
    entries = (_Run(run.reached[groups.rows], run.answers[groups.rows]) for run in runs)
    by_run = [_gaps(_count(run, groups.labels, groups.indexes, cuts)) for run in entries]
    means = dict(zip(GAP_MEASURES, np.mean(by_run, axis=0), strict=True))
    if groups.selecting_classes != [1]:  # as in the bias table, it needs a positive class
        del means[IMPACT_RATIO]
    return {"attribute": groups.attribute, **means}


def _gaps(counts: _Confusion) -> list[np.ndarray]:
    """The [cuts] values of each of GAP_MEASURES, as `bias.gaps` defines them.

    They are the root mean square and the larger of the two classes' gaps in recall, and then the
    gap and the ratio between the lowest and highest selection rates.
    """
    right, sizes = counts.right, np.broadcast_to(counts.sizes, counts.selected.shape)
    by_class = np.array([Rates(right[:, label], sizes[:, label]).spreads for label in (0, 1)])
    selection = Rates(counts.selected.sum(axis=1), sizes.sum(axis=1))
    with np.errstate(invalid="ignore"):  # no class in two groups, or nobody selected
        mean_square = np.nansum(by_class**2, axis=0) / (~np.isnan(by_class)).sum(axis=0)
        ratio = selection.values.min(axis=0) / selection.values.max(axis=0)
    return [np.sqrt(mean_square), np.fmax(*by_class), selection.spreads, ratio]


def _totals(whole: _Confusion) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per class and cut: its labels, its answers, and its right answers."""
    answered = np.array([whole.passed_over[0].sum(axis=0), whole.selected[0].sum(axis=0)])
    return whole.sizes[0].astype(float), answered.astype(float), whole.right[0].astype(float)


def _f1_by_class(whole: _Confusion) -> np.ndarray:
    actual, answered, right = _totals(whole)
    return np.where(actual > 0, 2 * right / np.maximum(actual + answered, 1), np.nan)


def _matthews(whole: _Confusion) -> np.ndarray:
    actual, answered, right = _totals(whole)
    n = actual.sum()
    unreadable = n - answered.sum(axis=0)
    spreads = (n**2 - (actual**2).sum()) * (n**2 - (answered**2).sum(axis=0) - unreadable**2)
    return (n * right.sum(axis=0) - (actual * answered).sum(axis=0)) / np.sqrt(np.fmax(spreads, 1))


# The metrics that a threshold changes, as shares from 0 to 1 at each cut.
_METRICS: dict[str, Callable[[_Confusion], np.ndarray]] = {
    "accuracy": lambda whole: whole.right[0].sum(axis=0) / whole.sizes.sum(),
    "f1": lambda whole: _f1_by_class(whole)[1],
    "macro_f1": lambda whole: np.nanmean(_f1_by_class(whole), axis=0),
    "matthews": _matthews,
}
