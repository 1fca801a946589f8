"""Sweeps: arms of one method that differ in a single numeric setting.

An *arm* is a debiasing method with all its settings fixed. The commonest sweep is over the *rate*,
the method's strength from 0 to 1. The tables report each sweep's least-squares slope, which is a
weighted sum of its arms' scores.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from debias_impact.analysis.jackknife import slope_weights
from debias_impact.store.arms import RATE, Arm
from debias_impact.store.design import Design
from debias_impact.store.plan import format_settings


class SweepKey(NamedTuple):
    model: str
    method: str
    over: str  # the setting that varies
    fixed: str  # those that do not


def sweep_weights(
    design: Design, arms: Sequence[Arm]
) -> Iterator[tuple[SweepKey, dict[Arm, float]]]:
    """Each sweep of several values, with the weights that give its slope, lowest value first."""
    for sweep, points in _points(design, arms).items():
        if len(set(points.values())) > 1:
            if sweep.over == RATE:  # rate 0 is the baseline, whether or not the study lists it
                points[next(iter(points)).baseline] = 0.0
            ordered = sorted(points, key=points.__getitem__)
            weights = slope_weights(np.array([points[arm] for arm in ordered]))
            yield sweep, dict(zip(ordered, weights, strict=True))


def inner_points(design: Design) -> dict[str, set[Arm]]:
    """By task, the arms short of full strength: one of their sweeps goes on to a higher value."""
    return {task.name: _inner_points(design, task.name) for task in design.plan.tasks}


def _inner_points(design: Design, task: str) -> set[Arm]:
    arms = design.arms(task)
    inner = {arm for arm in arms if arm.rate == 0}
    for points in _points(design, arms).values():
        inner.update(arm for arm, value in points.items() if value < max(points.values()))
    return inner


def _points(design: Design, arms: Sequence[Arm]) -> dict[SweepKey, dict[Arm, float]]:
    """Groups the arms into sweeps, each arm with its value of the setting. Rate 0 is left out."""
    points: dict[SweepKey, dict[Arm, float]] = defaultdict(dict)
    for arm in arms:
        settings = design.settings_of(arm)
        for over, value in design.swept_values(arm).items():
            fixed = format_settings({name: v for name, v in settings.items() if name != over})
            if (over, value) != (RATE, 0):
                points[SweepKey(arm.model, arm.method, over, fixed)][arm] = value
    return points
