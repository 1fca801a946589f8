"""Estimating the variance between training seeds from the arms that a comparison does not test.

An *arm* is a debiasing method at one strength and setting, or the baseline. A few seeds say little
about one arm's variance, so its confidence interval borrows from these *peers*. Their scores come
from *cells*, each of which holds all runs of a task, scored by one metric on one subset.
"""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np

from debias_impact.evaluation.cells import Cell
from debias_impact.store.arms import Arm


def peer_noise(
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
