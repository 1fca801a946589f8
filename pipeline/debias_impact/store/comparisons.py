"""The table of differences, the slopes, and their correction for the number of tests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.analysis import verdicts
from debias_impact.analysis.intervals import benjamini_hochberg
from debias_impact.analysis.jackknife import slope_weights
from debias_impact.store import columns
from debias_impact.store.arms import BASELINE_ARM, RATE, Arm, reference_arm
from debias_impact.store.cells import Cell, Weights, interval_columns, placed_contrasts
from debias_impact.store.plan import BASELINE
from debias_impact.store.stored import ALL, AVERAGE, StoredStudy

NOT_AFTER_CORRECTION = "the interval excludes 0, but so many tests could give that by chance"

Sweep = tuple[str, str, str]  # the method, the setting that varies, and those that stay fixed
Tests = Sequence[tuple[pd.DataFrame, str, pd.Series]]  # a table, its p column, and which rows


def compare(
    study: StoredStudy, cells: Sequence[Cell], against: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One view's differences (with `is_main`) and slopes. Slopes are against the baseline only."""
    table = _differences(study, cells, against)
    slopes = _slopes(study, cells if against == BASELINE else [])
    is_average, over_rate = table["task"] == AVERAGE, slopes["over"] == RATE
    # Kept apart, so that a recall for each of 70 classes cannot drown the main metric.
    for metrics in (table["is_main"], ~table["is_main"]):
        _correct([(table, "p", metrics)])
        _correct([(table, "gap_p", metrics & ~is_average)])
    _correct([(table, "gap_p", is_average), (slopes, "p", over_rate), (slopes, "gap_p", over_rate)])
    _correct([(slopes, "p", ~over_rate), (slopes, "gap_p", ~over_rate)])
    _add_verdicts(table, "delta", verdicts.DELTA_WORDS)
    _add_verdicts(slopes, "slope", verdicts.SLOPE_WORDS)
    table["retention"] = [
        None if few else verdicts.retention(baseline, delta)
        for baseline, delta, few in zip(
            table["baseline"], table["delta"], table["few"], strict=True
        )
    ]
    return columns.typed(table, (*columns.DIFFERENCES, "is_main")), columns.typed(
        slopes, columns.SLOPES
    )


def _differences(study: StoredStudy, cells: Sequence[Cell], against: str) -> pd.DataFrame:
    planned = {task.name: [BASELINE_ARM, *study.arms(task.name)] for task in study.plan.tasks}
    rows, contrasts = [], []
    for arm in (arm for arm in study.arms() if arm.method != against):
        references = {task: reference_arm(arm, against, arms) for task, arms in planned.items()}
        parts = [
            (cell, {reference: -1.0, arm: 1.0})
            for cell in cells
            if arm in cell.arms and (reference := references[cell.task])
        ]
        for place, contrast in placed_contrasts(parts, with_average=len(planned) > 1):
            baseline, score = contrast.mean_scores() if contrast.seeds else (np.nan, np.nan)
            labels = dict.fromkeys(next(iter(weights)).label for _, weights in contrast.parts)
            scores = {"baseline": baseline, "score": score, "reference": ", ".join(labels) or None}
            rows.append(place | arm.columns | scores)
            contrasts.append(contrast)
    return _in_study_order(study, rows, interval_columns(contrasts, "delta"), columns.DIFFERENCES)


def _slopes(study: StoredStudy, cells: Sequence[Cell]) -> pd.DataFrame:
    sweeps: dict[Sweep, list[tuple[Cell, Weights]]] = defaultdict(list)
    for cell in (cell for cell in cells if cell.is_main_metric):
        for sweep, weights in _sweeps(list(cell.arms)):
            sweeps[sweep].append((cell, weights))
    rows, contrasts = [], []
    for (method, over, fixed), parts in sweeps.items():
        several_tasks = len({cell.task for cell, _ in parts}) > 1
        for place, contrast in placed_contrasts(parts, with_average=several_tasks):
            points = min((len(weights) for _, weights in contrast.parts), default=0)
            rows.append(place | {"method": method, "over": over, "fixed": fixed, "points": points})
            contrasts.append(contrast)
    return _in_study_order(study, rows, interval_columns(contrasts, "slope"), columns.SLOPES)


def _sweeps(arms: list[Arm]) -> Iterator[tuple[Sweep, Weights]]:
    """Each setting that takes several values while the others stay fixed, with its slope."""
    positions: dict[Sweep, dict[Arm, float]] = defaultdict(dict)
    for arm in arms:
        for over, value in arm.values.items():
            fixed = ", ".join(f"{name}={v}" for name, v in arm.settings.items() if name != over)
            if (over, value) != (RATE, 0):
                positions[arm.method, over, fixed][arm] = value
    for sweep, points in positions.items():
        if len(set(points.values())) > 1:
            # Rate 0 is the baseline, whether or not the study lists it.
            points = ({BASELINE_ARM: 0.0} if sweep[1] == RATE else {}) | points
            weights = slope_weights(np.array(list(points.values())))
            yield sweep, dict(zip(points, weights, strict=True))


def _in_study_order(
    study: StoredStudy, rows: list[dict[str, Any]], intervals: pd.DataFrame, names: tuple[str, ...]
) -> pd.DataFrame:
    frame = pd.concat([pd.DataFrame(rows), intervals], axis=1)
    frame = columns.typed(frame, (*names, "is_main", "few"))
    splits = [(task.name, split) for task in study.plan.tasks for split in task.splits]
    rank = {place: rank for rank, place in enumerate([*splits, (AVERAGE, "")])}
    split_rank = [rank[place] for place in zip(frame["task"], frame["split"], strict=True)]
    metric_rank = frame.groupby(["task", "metric"], sort=False).ngroup()
    return frame.iloc[np.lexsort((metric_rank, split_rank))].reset_index(drop=True)


def _correct(family: Tests) -> None:
    """Fills in `<p column>_adjusted` for tests that are corrected together."""
    p = [frame.loc[rows, column].to_numpy() for frame, column, rows in family]
    adjusted = np.split(benjamini_hochberg(np.concatenate(p)), np.cumsum(list(map(len, p)))[:-1])
    for (frame, column, rows), values in zip(family, adjusted, strict=True):
        frame.loc[rows, f"{column}_adjusted"] = values


def _add_verdicts(frame: pd.DataFrame, value: str, words: tuple[str, str, str]) -> None:
    def judged(names: list[str], words: tuple[str, str, str]) -> pd.Series:
        rows = frame[[*names, "few"]].itertuples(index=False)
        return pd.Series([verdicts.verdict(v, p, few=few, words=words) for v, p, few in rows])

    frame["verdict"] = judged([value, "p_adjusted"], words)
    gap_verdicts = judged(["gap", "gap_p_adjusted"], verdicts.GAP_WORDS)
    frame["gap_verdict"] = gap_verdicts.where(frame["subset"] != ALL)
    lost = (frame["verdict"] == words[2]) & (frame["p"] < verdicts.ALPHA)
    frame["note"] = frame["note"].mask(
        lost, (frame["note"] + "; ").fillna("") + NOT_AFTER_CORRECTION
    )
