"""How much seeds matter in a cell, going by the arms that a contrast does not test."""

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
    """The number of peers, and their variance between seeds over what single examples cause.

    It is for the sum of the cells with these [cells] shares. A peer is an arm that is not
    `tested`, and has a run that neither collapsed nor failed for every seed in every cell.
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
