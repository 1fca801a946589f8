"""Cells: all of a task's runs scored on one subset, and weighted sums of their arms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import Estimate, intervals, weighted_sum
from debias_impact.analysis.jackknife import Jackknife, Scores
from debias_impact.analysis.metrics import METRICS
from debias_impact.analysis.verdicts import too_few
from debias_impact.store.arms import Arm, ArmRuns, shared_seeds
from debias_impact.store.split_runs import SplitRuns
from debias_impact.store.stored import ALL, AVERAGE

AVERAGE_METRIC = "main"
FEWEST_FOR_AVERAGE = 100
ONE_SEED = "one seed: the interval covers the examples only, so it is about these models alone"

Weights = Mapping[Arm, float]


@dataclass(frozen=True)
class Cell:
    task: str
    split: str
    metric: str
    subset: str
    is_main_metric: bool
    is_main_split: bool
    arms: ArmRuns
    positions: dict[str, int]  # run id -> position in the scores
    scores: Scores
    gaps: Scores | None  # the scores minus those on `all`
    why_undefined: str | None

    def runs(self, arms: Sequence[Arm], seeds: Sequence[int]) -> np.ndarray:
        """[arms, seeds] positions in the scores."""
        return np.array([[self.positions[self.arms[a][s].id] for s in seeds] for a in arms])


def score_cells(
    split: SplitRuns, views: Mapping[str, Mapping[str, np.ndarray]], metrics: Sequence[str]
) -> Iterator[tuple[str, Cell]]:
    """A cell for each metric and each subset of each view, with that view's name."""
    for name in metrics:
        metric, rows = split.metric(name)
        labels = split.labels[rows]
        if not len(labels):  # the recall of a class that is only ever predicted
            continue
        jackknife = Jackknife(METRICS[metric], labels, split.predictions[:, rows])
        for view, subsets in views.items():
            for subset, whole_mask in subsets.items():
                mask = whole_mask[rows]
                scores, gaps = (jackknife.whole, None) if subset == ALL else jackknife.subset(mask)
                yield (
                    view,
                    Cell(
                        task=split.task.name,
                        split=split.name,
                        metric=name,
                        subset=subset,
                        is_main_metric=name == split.metrics[0],
                        is_main_split=split.is_main,
                        arms=split.arms,
                        positions=split.positions,
                        scores=scores,
                        gaps=gaps,
                        why_undefined=METRICS[metric].why_undefined(labels[mask]),
                    ),
                )


class Contrast:
    """A weighted sum of arms in one cell, or the mean of such sums over several tasks' cells.

    Seeds are paired throughout: only those that every arm of every cell has finished are used.
    """

    def __init__(self, parts: Sequence[tuple[Cell, Weights]]) -> None:
        self.parts = parts
        runs = [cell.arms.get(arm, {}) for cell, weights in parts for arm in weights]
        self.seeds = shared_seeds(runs) if runs else []
        self.n = sum(cell.scores.n for cell, _ in parts)
        self.few = any(too_few(cell.scores.n, cell.scores.support) for cell, _ in parts)
        self.delta = self._estimate([cell.scores for cell, _ in parts])
        self.gap = self._estimate([cell.gaps for cell, _ in parts])

    def _estimate(self, scores: list[Scores | None]) -> Estimate | None:
        estimates = [
            each.contrast(cell.runs(list(weights), self.seeds), np.array(list(weights.values())))
            for each, (cell, weights) in zip(scores, self.parts, strict=True)
            if each is not None and self.seeds
        ]
        if len(estimates) < 2:
            return next(iter(estimates), None)
        return weighted_sum(estimates, [1 / len(estimates)] * len(estimates))

    def mean_scores(self) -> np.ndarray:
        """Each arm's mean score, in the order of the weights."""
        by_cell = [
            cell.scores.values[cell.runs(list(weights), self.seeds)] for cell, weights in self.parts
        ]
        return np.sum(by_cell, axis=(0, 2)) / (len(by_cell) * len(self.seeds))

    @property
    def is_defined(self) -> bool:
        return self.delta is not None and not np.isnan(self.delta.per_seed).any()

    @property
    def note(self) -> str | None:
        if not self.parts:
            return f"no task has a result on at least {FEWEST_FOR_AVERAGE} examples"
        if not self.seeds:
            return "no seed has finished in every run that this compares"
        if not self.is_defined:
            return (
                self.parts[0][0].why_undefined or "a run's predictions are constant or not finite"
            )
        if self.n == 1:
            return "one example gives no interval"
        return ONE_SEED if len(self.seeds) == 1 else None


def placed_contrasts(
    parts: Sequence[tuple[Cell, Weights]], *, with_average: bool
) -> Iterator[tuple[dict[str, Any], Contrast]]:
    """Each part's contrast, then per subset their mean over tasks, with where each was measured."""
    averaged: dict[str, list[tuple[Cell, Weights]]] = {}
    for cell, weights in parts:
        contrast = Contrast([(cell, weights)])
        place = {"task": cell.task, "split": cell.split, "metric": cell.metric}
        yield (
            place | {"subset": cell.subset, "is_main": cell.is_main_metric, "tasks": None},
            contrast,
        )
        if with_average and cell.is_main_metric and cell.is_main_split:
            counts = cell.scores.n >= FEWEST_FOR_AVERAGE and contrast.is_defined
            averaged.setdefault(cell.subset, []).extend([(cell, weights)] if counts else [])
    for subset, counted in averaged.items():
        tasks = ", ".join(cell.task for cell, _ in counted) or None
        place = {"task": AVERAGE, "split": "", "metric": AVERAGE_METRIC}
        yield place | {"subset": subset, "is_main": True, "tasks": tasks}, Contrast(counted)


def interval_columns(contrasts: Sequence[Contrast], value: str) -> pd.DataFrame:
    """`n`, `seeds`, `note`, `few`, and the interval columns of the value and of its gap."""
    described = pd.DataFrame(
        [(each.n, len(each.seeds), each.note, each.few) for each in contrasts],
        columns=["n", "seeds", "note", "few"],
    )
    deltas = intervals([each.delta for each in contrasts]).rename(columns={"value": value})
    gaps = intervals([each.gap for each in contrasts]).add_prefix("gap_")
    return pd.concat([described, deltas, gaps.rename(columns={"gap_value": "gap"})], axis=1)
