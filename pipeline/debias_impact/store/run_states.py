"""Which runs are there, what is wrong with them, and what a reader must be told."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.analysis.flags import likely_failed
from debias_impact.store import columns
from debias_impact.store.arms import BASELINE_ARM, Arm, shared_seeds
from debias_impact.store.folder import StudyFolder
from debias_impact.store.plan import BASELINE, PlannedRun, PlannedTask
from debias_impact.store.stored import StoredStudy

CONSTANT = "It gives one answer to all examples, or nearly all."
LIKELY_FAILED = "It scores far below this arm's other seeds: likely a failed run. It is kept."
_MOST_NAMED = 3


def run_tables(study: StoredStudy) -> dict[str, pd.DataFrame]:
    """`runs`: a row per planned run, with its state, main score, flags and warnings."""
    scores = study.run_scores()
    main = scores.loc[scores["is_main"], ["id", "task", "score", "learned_above"]]
    planned = [
        {"id": run.id, "task": run.task, "seed": run.seed, "state": _state(study, run)}
        | Arm.of(run).columns
        for run in study.plan.runs
    ]
    runs = columns.typed(pd.DataFrame(planned), columns.RUNS).drop(columns="score")
    runs = runs.merge(main, how="left", on=["id", "task"])
    runs["metric"] = runs["task"].map({task.name: task.metrics[0] for task in study.plan.tasks})
    runs["constant"] = runs["id"].isin(scores.loc[scores["constant"], "id"])
    failed, values = np.zeros(len(runs), bool), runs["score"].to_numpy()
    for positions in runs.groupby(["task", "arm"]).indices.values():
        failed[positions] = likely_failed(values[positions])
    runs["likely_failed"] = failed
    baseline = runs[runs["method"] == BASELINE].groupby("task")[["score", "learned_above"]].mean()
    unlearned = baseline.index[baseline["score"] <= baseline["learned_above"]]
    runs["not_learned"] = runs["task"].isin(unlearned)
    provenance = [study.provenance(run_id) for run_id in runs["id"]]
    runs["warnings"] = [
        "\n".join([*made.get("warnings", []), *[CONSTANT] * constant, *[LIKELY_FAILED] * failed])
        for made, constant, failed in zip(
            provenance, runs["constant"], runs["likely_failed"], strict=True
        )
    ]
    runs["seconds"] = [made.get("seconds") for made in provenance]
    runs["device"] = [made.get("device") for made in provenance]
    return {"runs": columns.typed(runs, columns.RUNS)}


def _state(study: StoredStudy, run: PlannedRun) -> str:
    if not study.provenance(run.id):
        return "missing"
    return "done" if all(study.provenance(run.id, name) for name in run.measures) else "partial"


def with_folder_state(runs: pd.DataFrame, folder: StudyFolder | None) -> pd.DataFrame:
    """Adds what only the folder knows: why a run failed, and where its checkpoint is."""
    failures, checkpoints = {}, {}
    if folder:
        failures = {path.stem: read_if_there(folder, path) for path in folder.failure_paths()}
        checkpoints = {path.name: str(path) for path in folder.checkpoint_paths()}
    failure = runs["id"].map(failures).astype("str").str.strip().where(runs["state"] != "done")
    return runs.assign(
        state=runs["state"].where(failure.isna(), "failed"),
        failure=failure,
        checkpoint=runs["id"].map(checkpoints).astype("str"),
    )


def read_if_there(folder: StudyFolder, path: Path) -> str | None:
    """A link in someone else's folder is not followed to a file outside it."""
    if not path.is_file() or not path.resolve().is_relative_to(folder.root.resolve()):
        return None
    return path.read_text(encoding="utf-8", errors="replace")


def caveats(study: StoredStudy, runs: Sequence[Any]) -> Iterator[str]:
    """Sentences that must accompany any display of these rows of `runs`."""
    shown = {run.task for run in runs}
    tasks = [task for task in study.plan.tasks if task.name in shown]
    if study.plan.generated:
        yield "The examples are generated, so these numbers say nothing about real data."
    distinct: dict[str, Any] = {}
    for run in runs:
        distinct.setdefault(run.id, run)
    if (done := sum(run.state == "done" for run in distinct.values())) < len(distinct):
        yield f"Incomplete: {done:,} of {len(distinct):,} runs are done."
    sampled = [
        f"{task.name} ({task.train_rows:,} of {task.full_train_rows:,} rows)"
        for task in tasks
        if task.train_rows and task.full_train_rows and study.finished(task.name)
    ]
    if sampled:
        yield f"Trained on samples of the training sets: {', '.join(sampled)}."
    yield from _seed_caveats(study, tasks, {run.method for run in runs})
    if unlearned := dict.fromkeys(run.task for run in runs if run.not_learned):
        yield (
            f"The baseline does not clearly beat guessing on {', '.join(unlearned)}, "
            "so differences there say little about debiasing."
        )
    warned: dict[str, list[str]] = {}
    for run in distinct.values():
        for warning in run.warnings.splitlines():
            warned.setdefault(warning, []).append(f"{run.task} {run.arm} seed {run.seed}")
    yield from (f"{_some_of(names)}: {warning}" for warning, names in warned.items())
    yield from study.plan.notes


def _seed_caveats(study: StoredStudy, tasks: list[PlannedTask], methods: set[str]) -> Iterator[str]:
    single, repaired, left_out, arms = [], [], [], 0
    for task in tasks:
        finished = study.finished(task.name)
        baseline = finished.get(BASELINE_ARM, {})
        for arm, runs in finished.items():
            if arm == BASELINE_ARM or arm.method not in methods:
                continue
            arms += 1
            name, seeds = f"{task.name} {arm.label}", shared_seeds([baseline, runs])
            single += [name] * (len(seeds) == 1)
            repaired += [name] * any(runs[seed].seed != seed for seed in seeds)
            left_out += [name] * (study.plan.source != "training" and len(runs) != len(baseline))
    if single:
        where = "" if len(single) == arms else f" ({_some_of(single)})"
        yield (
            f"One seed{where}: the intervals cover the examples only, so they speak of these "
            "models and not of the method."
        )
    if repaired:
        yield f"{_some_of(repaired)}: seeds unlike the baseline's are paired with them in order."
    if left_out:
        yield (
            f"{_some_of(left_out)}: the baseline has another number of seeds, "
            "and runs without a partner are left out of the differences."
        )


def _some_of(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
