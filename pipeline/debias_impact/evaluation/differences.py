"""How each method changes the task scores: the table of differences, and the table of slopes.

An *arm* is a method at one rate and setting. A *difference* is an arm's score minus that of its
reference, usually the baseline, on one subset of one task (the paper's Table 2). A *slope* is the
score's linear trend over a *sweep*: arms that differ in one numeric setting. Both are *contrasts*,
or weighted sums of arms, within a *cell*: all runs' scores for one task, split, metric and subset.

Every row is tested twice: its own value, and its excess over the whole set's value, which the
columns call `gap`. The p values are corrected for multiple tests, and then worded as verdicts.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.evaluation import verdicts
from debias_impact.evaluation.across_tasks import combine_tasks
from debias_impact.evaluation.cells import TaskCell
from debias_impact.evaluation.contrasts import (
    ARM,
    ONE_SEED_NOTE,
    REFERENCE,
    Contrast,
    Weights,
    interval_columns,
)
from debias_impact.evaluation.families import Compared, correct_task_tests
from debias_impact.evaluation.pairing import reference_arm
from debias_impact.evaluation.seeds_needed import variance_columns
from debias_impact.evaluation.sweeps import SweepKey, inner_points, sweep_weights
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.arms import Arm
from debias_impact.store.design import AVERAGE, POOLED, Design
from debias_impact.store.plan import BASELINE
from debias_impact.store.schema import conform

_NOT_AFTER_CORRECTION = "the interval excludes 0, but so many tests could give that by chance"
Parts = list[tuple[TaskCell, Weights]]  # cells, each with the weights of the arms to compare
Row = tuple[dict[str, Any], Contrast[TaskCell]]  # the columns that name it, and what it tests


def compare_arms(
    design: Design, cells: Sequence[TaskCell], against: str, first_view: Compared | None = None
) -> Compared:
    """The differences against the method `against`, and the slopes if that is the baseline.

    `cells` are those of one *view*: one choice of word lists and matching, which defines the
    subsets. The whole sets are the same in every view, so they take their adjusted p values from
    `first_view`, the result for the study's first view, and their verdicts never vary.
    """
    table = _table(design, list(difference_rows(design, cells, against)), "differences", "delta")
    slopes = _table(design, list(_slope_rows(design, cells, against)), "slopes", "slope")
    correct_task_tests(table, slopes, first_view)
    if not slopes.empty:
        _add_verdicts(slopes, "slope", verdicts.SLOPE_WORDS)
        slopes = verdicts.with_margin(slopes)
    return _judged(table), slopes


def compare_searched(
    design: Design, cells: Sequence[TaskCell], against: str, arm: Arm, tests: Mapping[str, int]
) -> pd.DataFrame:
    """One arm's differences on subsets that a search picked out.

    Each subset's p values are multiplied by its number of `tests` (Bonferroni's correction). Its
    excess is tested only if its change is significant, since two separate tests would give each
    subset two chances of a false positive.
    """
    rows = [row for row in difference_rows(design, cells, against) if row[0]["arm"] == arm.label]
    table = _table(design, rows, "differences", "delta")
    for p in ("p", "gap_p"):
        table[f"{p}_adjusted"] = (table[p] * table["subset"].map(tests)).clip(upper=1)
    is_clear = table["p_adjusted"] < verdicts.ALPHA
    table["gap_p_adjusted"] = table["gap_p_adjusted"].where(is_clear)
    table = _judged(table)
    table["gap_verdict"] = table["gap_verdict"].where(is_clear, verdicts.UNTESTED)
    return conform(table, "differences")


def _judged(table: pd.DataFrame) -> pd.DataFrame:
    """Adds the verdicts to differences whose p values have been adjusted.

    `retention` grades the size of a loss, from acceptable to too aggressive, whatever its p value.
    """
    _add_verdicts(table, "delta", verdicts.DELTA_WORDS)
    retention = pd.Series(map(verdicts.retention, table["baseline"], table["delta"]), dtype="str")
    table["retention"] = retention.mask(table["few"])
    return verdicts.with_margin(table)


def difference_rows(design: Design, cells: Sequence[TaskCell], against: str) -> Iterator[Row]:
    """Each arm's contrasts with its reference, with the columns that identify them.

    `is_inner` marks an arm below the highest value of its sweep. Such rows are corrected for
    multiple tests as a family of their own.
    """
    inner = inner_points(design)
    for arm in design.arms():
        tasks = {cell.task for cell in cells if arm in cell.arms}
        references = {task: reference_arm(design, task, arm, against) for task in tasks}
        parts: Parts = [
            (cell, {reference: -1.0, arm: 1.0})
            for cell in cells
            if arm in cell.arms and (reference := references[cell.task])
        ]
        for place, contrast in _placed_contrasts(design, parts):
            baseline, score = contrast.mean_scores() if contrast.seeds else (np.nan, np.nan)
            labels = dict.fromkeys(next(iter(weights)).label for _, weights in contrast.parts)
            place |= {"baseline": baseline, "score": score, "reference": ", ".join(labels)}
            place["is_inner"] = all(arm in inner[cell.task] for cell in contrast.cells)
            yield place | arm.columns, contrast


def _slope_rows(design: Design, cells: Sequence[TaskCell], against: str) -> Iterator[Row]:
    sweeps: dict[SweepKey, Parts] = defaultdict(list)
    for cell in (cell for cell in cells if cell.is_main_metric and against == BASELINE):
        for sweep, weights in sweep_weights(design, list(cell.arms)):
            sweeps[sweep].append((cell, weights))
    for sweep, parts in sweeps.items():
        for place, contrast in _placed_contrasts(design, parts):
            points = min(len(weights) for _, weights in contrast.parts)
            yield place | sweep._asdict() | {"points": points}, contrast


def _placed_contrasts(design: Design, parts: Parts) -> Iterator[Row]:
    """The contrasts, each with the task, split, metric and subset that place it in the table.

    Those of single tasks come first, and then each subset's pooled and average ones.
    """
    by_subset = defaultdict(list)
    for cell, weights in parts:
        contrast = Contrast([(cell, weights)])
        by_subset[cell.subset].append(contrast)
        place = {"task": cell.task, "split": cell.split, "metric": cell.metric}
        yield place | {"subset": cell.subset, "is_main": cell.is_main_metric}, contrast
    for subset, contrasts in by_subset.items():
        for task, metric, contrast in combine_tasks(design, contrasts):
            if task in design.combined_tasks:
                place = {"task": task, "split": "", "metric": metric}
                yield place | {"subset": subset, "is_main": True}, contrast


def _table(design: Design, rows: list[Row], name: str, value: str) -> pd.DataFrame:
    """The rows in the study's order, with their intervals and what their verdicts depend on."""
    if name == "slopes" and not rows:  # most studies have none, and an empty table is no quicker
        return conform(pd.DataFrame(), name)
    contrasts = [contrast for _, contrast in rows]
    named = pd.DataFrame([columns for columns, _ in rows])
    if name == "differences":
        named = named.assign(**variance_columns(contrasts))
    frame = conform(pd.concat([named, interval_columns(contrasts, value)], axis=1), name).assign(
        few=np.array([contrast.few for contrast in contrasts], bool),
        is_inner=np.array([columns.get("is_inner") for columns, _ in rows], bool),
        collapsed=np.array([_has_collapsed(contrast, ARM) for contrast in contrasts], bool),
        reference_collapsed=np.array(
            [_has_collapsed(contrast, REFERENCE) for contrast in contrasts], bool
        ),
    )
    if not design.has_seeds:
        frame["note"] = frame["note"].mask(frame["note"] == ONE_SEED_NOTE)
    splits = [(task.name, split) for task in design.plan.tasks for split in task.splits]
    rank = {place: rank for rank, place in enumerate([*splits, (POOLED, ""), (AVERAGE, "")])}
    split_rank = [rank[place] for place in zip(frame["task"], frame["split"], strict=True)]
    metric_rank = frame.groupby(["task", "metric"], sort=False).ngroup()
    return frame.iloc[np.lexsort((metric_rank, split_rank))].reset_index(drop=True)


def _has_collapsed(contrast: Contrast, side: int) -> bool:
    """Whether every run of the REFERENCE or ARM side gives one answer throughout."""
    is_possible = contrast.seeds and any(cell.health.collapsed for cell in contrast.cells)
    return bool(is_possible) and all(contrast.collapsed_runs(side))


def _add_verdicts(frame: pd.DataFrame, value: str, words: verdicts.Words) -> None:
    """Adds `verdict` and `gap_verdict` in place, and notes where the correction undid a result."""

    def judge(values: str, p_adjusted: str, words: verdicts.Words) -> pd.Series:
        verdict = verdicts.judge(frame[values], frame[p_adjusted], frame["few"], words)
        is_unclear = verdict == words.unclear
        return verdicts.overrule(
            verdict,
            (is_unclear & frame["collapsed"], verdicts.COLLAPSED),
            (is_unclear & frame["reference_collapsed"], verdicts.REFERENCE_COLLAPSED),
        )

    frame["verdict"] = judge(value, "p_adjusted", words)
    of_gap = judge("gap", "gap_p_adjusted", verdicts.GAP_WORDS)
    frame["gap_verdict"] = of_gap.where(frame["subset"] != ALL)
    is_lost = (frame["verdict"] == words.unclear) & (frame["p"] < verdicts.ALPHA)
    frame["note"] = frame["note"].mask(
        is_lost, (frame["note"] + "; ").fillna("") + _NOT_AFTER_CORRECTION
    )
