"""The bias table: each measure before and after, with paired intervals, beside the task score."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.analysis import bias_changes, verdicts
from debias_impact.analysis.bias_measures import ENCODER_TESTS, describe
from debias_impact.analysis.intervals import benjamini_hochberg, intervals
from debias_impact.store.arms import Arm, ArmRuns, reference_arm, shared_seeds
from debias_impact.store.bias_occupations import occupations_table
from debias_impact.store.bias_readings import Reading, readings
from debias_impact.store.plan import BASELINE, PlannedTask
from debias_impact.store.stored import StoredStudy
from debias_impact.store.threads import in_threads

_HEAD_METHODS = ("projection", "leace")
_COLUMNS = (
    dict.fromkeys(("task", "split", "test", "name", "method"), "str")
    | {"rate": "float64", "setting": "str", "n": "int64", "seeds": "int64"}
    | dict.fromkeys(("baseline", "score", "score_low", "score_high"), "float64")
    | dict.fromkeys(("delta", "low", "high", "p", "p_adjusted", "ideal"), "float64")
    | dict.fromkeys(("removed", "removed_low", "removed_high"), "float64")
    | {"metric": "str", "task_baseline": "float64", "task_score": "float64", "retention": "str"}
    | {"collapsed": "bool"}
    | dict.fromkeys(("verdict", "note", "arm", "reference"), "str")
)


def bias_tables(study: StoredStudy) -> dict[str, pd.DataFrame]:
    return {"bias": bias_table(study), "bias_occupations": occupations_table(study)}


def bias_table(study: StoredStudy, against: str = BASELINE) -> pd.DataFrame:
    """A row per task, split, measure and arm. The rows of `against` itself have no `delta`."""
    run_scores = study.run_scores()

    def of_task(task: PlannedTask) -> Iterator[dict[str, Any]]:
        arms, scores = study.finished(task.name), run_scores[run_scores["task"] == task.name]
        for reading in (each for each in readings(study, task) if each.scores):
            beside = _TaskScores.of(scores, reading.split, study.main_split(task.name))
            for row in _rows(study, reading, arms, against, beside):
                yield {"task": task.name} | row

    rows = in_threads(of_task, study.plan.tasks)
    table = pd.DataFrame(rows)
    if rows:
        table = _with_intervals(table)
        table["p_adjusted"] = table.groupby("test")["p"].transform(benjamini_hochberg)
        table["verdict"] = [_verdict(row) for row in table.itertuples()]
    return table.reindex(columns=list(_COLUMNS)).astype(_COLUMNS)


@dataclass(frozen=True)
class _TaskScores:
    metric: str
    by_run: dict[str, float]
    collapsed: set[str]

    @classmethod
    def of(cls, scores: pd.DataFrame, split: str, main_split: str) -> "_TaskScores":
        metric = scores.loc[scores["is_main"], "metric"].iloc[0]
        split = split if split in set(scores["split"]) else main_split
        own = scores[(scores["split"] == split) & (scores["metric"] == metric)]
        by_run = dict(zip(own["id"], own["score"], strict=True))
        return cls(metric, by_run, set(scores.loc[scores["constant"], "id"]))

    def mean(self, run_ids: list[str]) -> float:
        return float(np.mean([self.by_run[run_id] for run_id in run_ids]))


def _rows(
    study: StoredStudy, reading: Reading, arms: ArmRuns, against: str, task: _TaskScores
) -> Iterator[dict[str, Any]]:
    for name in dict.fromkeys(name for own in reading.scores.values() for name in own):
        measured = {
            arm: {seed: run for seed, run in runs.items() if name in reading.scores.get(run.id, ())}
            for arm, runs in arms.items()
        }
        for arm, runs in measured.items():
            reference = None if arm.method == against else reference_arm(arm, against, measured)
            others = measured[reference] if reference else {}
            paired = shared_seeds([runs, others])
            if after := [runs[seed].id for seed in paired or runs]:
                before = [others[seed].id for seed in paired]
                row = _level(reading, name, after, task) | arm.columns
                if reference and before:
                    row |= _change(reading, name, before, after, task)
                    row["reference"] = reference.label
                row["unseen"] = reading.test in ENCODER_TESTS and _acts_at_head(study, arm, after)
                yield row | {"note": _note(reading, row, task.collapsed.intersection(after))}


def _level(reading: Reading, name: str, run_ids: list[str], task: _TaskScores) -> dict[str, Any]:
    scores = [reading.scores[run_id][name] for run_id in run_ids]
    return {
        "split": reading.split,
        "test": reading.test,
        "name": name,
        "measure": describe(reading.test, name),
        "n": scores[0].n,
        "seeds": len(scores),
        "level": bias_changes.level(scores),
        "metric": task.metric,
        "task_score": task.mean(run_ids),
        "collapsed": not task.collapsed.isdisjoint(run_ids),
    } | dict.fromkeys(("change", "gain", "same", "reference_collapsed"))


def _change(
    reading: Reading, name: str, before: list[str], after: list[str], task: _TaskScores
) -> dict[str, Any]:
    was, now = ([reading.scores[run_id][name] for run_id in ids] for ids in (before, after))
    return {
        "baseline": bias_changes.mean_value(was),
        "change": bias_changes.change(was, now),
        "gain": bias_changes.removed(was, now, describe(reading.test, name)),
        "same": before == after,
        "task_baseline": task.mean(before),
        "retention": verdicts.retention(task.mean(before), task.mean(after) - task.mean(before)),
        "reference_collapsed": not task.collapsed.isdisjoint(before),
    }


def _acts_at_head(study: StoredStudy, arm: Arm, run_ids: list[str]) -> bool:
    return study.provenance(run_ids[0]).get("method", arm.method) in _HEAD_METHODS


def _note(reading: Reading, row: dict[str, Any], collapsed: set[str]) -> str | None:
    sentences = [reading.note]
    if collapsed:
        sentences.append(
            f"{len(collapsed)} of {row['seeds']} runs give one answer to nearly every example, "
            "which looks unbiased and is useless."
        )
    if row["unseen"]:
        sentences.append(bias_changes.AT_HEAD)
    if reading.test == "gaps" and not row["n"]:
        sentences.append("One of the two groups has no example to count.")
    if row["seeds"] == 1:
        sentences.append("One seed: the interval covers examples only.")
    return " ".join(filter(None, sentences)) or None


def _with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    level, change, gain = (intervals(list(table[name])) for name in ("level", "change", "gain"))
    ideal, lowest, highest = np.array([(m.ideal, m.lowest, m.highest) for m in table["measure"]]).T
    same = table["same"].eq(True)  # rate 0: the very runs of the baseline
    change.loc[same, ["low", "high", "p"]] = gain.loc[same, ["low", "high", "p"]] = np.nan
    return table.assign(
        score=level["value"],
        score_low=level["low"].clip(lowest, highest),
        score_high=level["high"].clip(lowest, highest),
        delta=change["value"],
        low=change["low"],
        high=change["high"],
        p=change["p"],
        ideal=ideal,
        removed=gain["value"],
        removed_low=gain["low"],
        removed_high=gain["high"],
    )


def _verdict(row: Any) -> str | None:
    if row.collapsed:
        return bias_changes.COLLAPSED
    if row.change is None:
        return None
    if row.same:
        return verdicts.SAME
    if row.reference_collapsed:
        return bias_changes.REFERENCE_COLLAPSED
    found = bias_changes.bias_verdict(
        row.measure, row.n, row.p_adjusted, row.removed, row.removed_low, row.removed_high
    )
    return bias_changes.UNSEEN if row.unseen and found == verdicts.UNCLEAR else found
