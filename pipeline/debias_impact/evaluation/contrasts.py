"""Contrasts: weighted sums of arms' scores. Every difference, slope and bias change is one.

An *arm* is a debiasing method at one strength and setting, or the baseline, so the weights -1 and 1
give a method's change from the baseline. The scores come from a *cell*: all runs of a task, scored
by one metric on one subset. A contrast's `delta` is the estimate of the sum, and its `gap` is that
minus the same sum on the whole set.

A few seeds say little about one arm's variance, so a confidence interval borrows from its *peers*:
the arms that the contrast does not test. Tasks are *linked* if they hold the same examples, which
must then count once. A cell `shares_items` if it is of a bias test that asks the same items for
every task.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import Estimate, intervals, weighted_sum
from debias_impact.evaluation.cells import Cell
from debias_impact.evaluation.pairing import shared_seeds
from debias_impact.evaluation.shared_examples import LinkedPart, count_repeats, with_shared_errors
from debias_impact.evaluation.verdicts import too_few
from debias_impact.store.arms import Arm

AnyCell = TypeVar("AnyCell", bound=Cell)
Weights = Mapping[Arm, float]  # the reference, or the start of a sweep, comes first
REFERENCE, ARM = 0, -1  # the two *sides* of a difference, as positions among its weights
ONE_SEED_NOTE = "one seed: the interval covers the examples only, so it is about these models alone"


class Contrast(Generic[AnyCell]):
    """A weighted sum of arms in one cell, or the mean of such sums over several tasks' cells.

    Seeds are paired throughout: by default, those that every arm of every cell has finished.
    With `by_size`, a task counts in proportion to its examples.
    """

    def __init__(
        self,
        parts: Sequence[tuple[AnyCell, Weights]],
        seeds: Sequence[int] | None = None,
        *,
        by_size: bool = False,
    ) -> None:
        self.parts, self.by_size = parts, by_size
        self.cells = [cell for cell, _ in parts]
        runs = (cell.arms.get(arm, {}) for cell, weights in parts for arm in weights)
        self.seeds = seeds or shared_seeds(runs)
        self.positions = [cell.runs(list(weights), self.seeds) for cell, weights in parts]
        self.shares = _shares(self.cells, by_size=by_size)
        self.n, support = self._count_examples()
        self.few = too_few(self.n, support)
        self.delta = self._estimate("scores")
        is_whole_set = all(cell.is_every_example for cell in self.cells)
        self.gap = None if is_whole_set else self._estimate("gaps")

    def _count_examples(self) -> tuple[int, float]:
        """The distinct examples, and how many of them the score rests on."""
        n = sum(cell.scores.n for cell in self.cells)
        support = sum(cell.scores.support for cell in self.cells)
        if self.cells[0].shares_items:
            return self.cells[0].scores.n, support
        if linked := self._linked_parts("scores"):
            in_linked = sum(cell.scores.n for cell in self.cells if cell.links and cell.scores.kept)
            distinct = round(n - in_linked + in_linked / count_repeats(linked))
            return distinct, support * distinct / n
        return n, support

    def _linked_parts(self, of: Literal["scores", "gaps"]) -> list[LinkedPart]:
        """The parts whose tasks share examples with others, if there are several."""
        if len(self.parts) == 1:
            return []
        by_cell = zip(self.parts, self.positions, self.shares, strict=True)
        linked = [
            LinkedPart(cell.links, kept, runs, share * np.array(list(weights.values())))
            for (cell, weights), runs, share in by_cell
            if cell.links and (kept := getattr(cell, of).kept)
        ]
        return linked if len(linked) > 1 else []

    def reweighted(self, *weights: float) -> "Contrast[AnyCell]":
        """The same runs with other weights, one for each arm. An arm of weight 0 is left out."""
        parts = [
            (cell, {arm: weight for arm, weight in zip(arms, weights, strict=True) if weight})
            for cell, arms in self.parts
        ]
        return Contrast(parts, self.seeds, by_size=self.by_size)

    def _estimate(self, of: Literal["scores", "gaps"]) -> Estimate | None:
        """The weighted sum of the cells' scores, or of their gaps, with its variances.

        A difference over several seeds also borrows the variance between seeds of its *peers*, the
        arms that it does not test.
        """
        if not self.seeds or getattr(self.cells[0], of) is None:
            return None
        estimates = [
            getattr(cell, of).contrast(runs, np.array(list(weights.values())))
            for (cell, weights), runs in zip(self.parts, self.positions, strict=True)
        ]
        estimate = estimates[0]
        if len(estimates) > 1:
            same_examples = self.cells[0].shares_items
            estimate = weighted_sum(estimates, self.shares, same_examples=same_examples)
            if linked := self._linked_parts(of):
                estimate = with_shared_errors(estimate, linked)
        # Peers are compared with each other, which cancels what a seed does to every arm alike. So
        # they can speak for a difference, and not for one arm's own score.
        is_difference = abs(sum(self.parts[0][1].values())) < 1e-9
        if len(self.seeds) == 1 or not is_difference:
            return estimate
        tested = {arm for _, weights in self.parts for arm in list(weights)[1:]}
        peers, ratio = _peer_noise(self.cells, self.shares, tested, self.seeds, of)
        return replace(estimate, peers=peers, peer_ratio=ratio)

    def mean_scores(self) -> np.ndarray:
        """Each arm's mean score, in the order of the weights."""
        by_cell = zip(self.cells, self.positions, strict=True)
        return self.shares @ [cell.scores.values[runs].mean(axis=1) for cell, runs in by_cell]

    def run_ids(self, side: int) -> list[str]:
        """The runs of one side, REFERENCE or ARM, in every cell."""
        return [
            cell.arms[list(weights)[side]][seed].id
            for cell, weights in self.parts
            for seed in self.seeds
        ]

    def collapsed_runs(self, side: int) -> list[bool]:
        """For each of `run_ids`, whether it gives one answer throughout."""
        return [
            any(run_id in cell.health.collapsed for cell in self.cells)
            for run_id in self.run_ids(side)
        ]

    @property
    def is_defined(self) -> bool:
        return self.delta is not None and not np.isnan(self.delta.per_seed).any()

    @property
    def has_interval(self) -> bool:
        return self.delta is not None and not np.isnan(self.delta.of_examples)

    @property
    def clusters(self) -> float | None:
        """The effective number of clusters behind its interval; None if that is by rows."""
        return self.delta.clusters if self.delta else None

    @property
    def coverage(self) -> dict[str, Any]:
        """The columns that say what it rests on. `tasks` is for readers, and only for several."""
        names = tuple(dict.fromkeys(cell.task for cell in self.cells))
        return {
            "n": self.n,
            "seeds": len(self.seeds),
            "clusters": self.clusters,
            "task_names": names,
            "tasks": ", ".join(names) if len(names) > 1 else None,
        }

    @property
    def note(self) -> str | None:
        if not self.seeds:
            return "no seed has finished in every run that this compares"
        if not self.is_defined:
            return self.cells[0].why_undefined
        if self.n == 1:
            return "one example gives no interval"
        if self.clusters == 1:
            return "one cluster gives no interval"
        return ONE_SEED_NOTE if len(self.seeds) == 1 else None


def _shares(cells: Sequence[Cell], *, by_size: bool) -> np.ndarray:
    """Each cell's weight. A task's dev set and held-out rows divide its weight by their sizes."""
    if len(cells) == 1:
        return np.ones(1)
    sizes = np.array([cell.scores.n for cell in cells])
    if by_size:
        return sizes / sizes.sum()
    tasks, task_of_cell = np.unique([cell.task for cell in cells], return_inverse=True)
    return sizes / np.bincount(task_of_cell, sizes)[task_of_cell] / len(tasks)


def _peer_noise(
    cells: Sequence[Cell],
    shares: np.ndarray,
    tested: Collection[Arm],
    seeds: Sequence[int],
    of: Literal["scores", "gaps"],
) -> tuple[int, float]:
    """The number of peers, and the ratio of their variance between seeds to its floor.

    The floor is the variance caused by single examples that change their answers from seed to seed.
    Both are for the sum of the cells with these [cells] shares. A peer is an arm that is not
    `tested` and has a sound run for every seed in every cell: one that neither gives a constant
    answer nor scores far below the other seeds. With fewer than two peers, both numbers are 0.
    """
    panels = [cell.panel(seeds, of) for cell in cells]
    peers = [arm for arm in panels[0].rows if arm not in tested]
    for panel in panels[1:]:
        peers = [arm for arm in peers if arm in panel.rows]
    if len(peers) < 2:
        return 0, 0.0
    values, floor = np.zeros((len(peers), len(seeds))), 0.0
    for panel, share in zip(panels, shares, strict=True):
        rows = np.array([panel.rows[arm] for arm in peers])
        floors = panel.floors[rows[:, None], rows]
        values += share * panel.deviations[rows]
        floor += share**2 * (floors.trace() - floors.sum() / len(peers))
    # A sum over all pairs of arms is in proportion to the sum of each one's distance from the mean.
    distances = (values - values.sum(axis=0) / len(peers)).ravel()
    observed = distances @ distances / (len(seeds) - 1) / len(seeds)
    return (len(peers), observed / floor) if floor > 0 else (0, 0.0)


def interval_columns(contrasts: Sequence[Contrast], value: str) -> pd.DataFrame:
    """A row per contrast: its sample sizes, note, and the intervals of its value and its gap."""
    described = pd.DataFrame(
        [contrast.coverage | {"note": contrast.note} for contrast in contrasts],
    )
    deltas = intervals([contrast.delta for contrast in contrasts]).rename(columns={"value": value})
    gaps = intervals([contrast.gap for contrast in contrasts]).add_prefix("gap_")
    return pd.concat([described, deltas, gaps.rename(columns={"gap_value": "gap"})], axis=1)
