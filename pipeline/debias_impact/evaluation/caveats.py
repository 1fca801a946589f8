"""The warnings shown with a study's results, such as missing runs or a single seed.

An *arm* is a debiasing method at one strength and setting, and a *run* is an arm on one task with
one seed. The *plan* lists the tasks and runs that the study asks for.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from debias_impact.corpus.task import INVALID
from debias_impact.evaluation.pairing import paired_runs, shared_seeds
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

_MOST_NAMED = 3
_FEW_CLUSTERS = 10  # below this, Student's t widens an interval by a sixth or more


def caveats(study: StoredStudy, runs: Sequence[Any]) -> Iterator[str]:
    """Sentences that must accompany any display of these rows of the table of runs."""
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
        if task.train_rows and task.full_train_rows and study.finished_runs(task.name)
    ]
    if sampled and not study.plan.is_prompted:
        yield f"Trained on samples of the training sets: {', '.join(sampled)}."
    yield from _seed_caveats(study, tasks, {run.method for run in runs})
    yield from _cluster_caveats(study, tasks)
    if unlearned := dict.fromkeys(_task_on_model(study, run) for run in runs if run.not_learned):
        yield (
            f"The baseline does not clearly beat guessing on {', '.join(unlearned)}, "
            "so differences there say little about debiasing."
        )
    yield from _unanswered_caveats(study, tasks, runs) if study.plan.is_prompted else ()
    yield from _warnings(list(distinct.values()))
    yield from study.plan.notes


def _warnings(runs: Sequence[Any]) -> Iterator[str]:
    """Each of the runs' own warnings once, after the runs that have it."""
    warned: dict[str, list[Any]] = {}
    for run in runs:
        for warning in run.warnings.splitlines():
            warned.setdefault(warning, []).append(run)
    for warning, own in warned.items():
        names = [f"{run.task} {run.arm} seed {run.seed}" for run in own]
        tasks = list(dict.fromkeys(run.task for run in own))
        if _MOST_NAMED < len(own) == sum(run.task in tasks for run in runs):
            yield f"Every run of {_some_of(tasks)}: {warning}"
        else:
            yield f"{_some_of(names)}: {warning}"


def unanswered(
    study: StoredStudy, task: str, splits: Iterable[str], run_ids: Sequence[str]
) -> float:
    """The percentage of these runs' answers that name no choice, in a task that can have any."""
    answers = np.hstack([study.predictions(run_ids, split) for split in splits])
    return 100 * float(np.mean(answers == study.task(task).labels.index(INVALID)))


def _unanswered_caveats(
    study: StoredStudy, tasks: list[PlannedTask], runs: Sequence[Any]
) -> Iterator[str]:
    """For each arm whose model refused or gave unreadable replies: how often, on each task."""
    finished: dict[tuple[str, str], list[str]] = {}
    can_have_any = {task.name for task in tasks if INVALID in task.labels}
    for run in runs:
        if run.task in can_have_any and run.state != "missing":
            finished.setdefault((run.arm, run.task), []).append(run.id)
    shares: dict[str, list[str]] = {}
    for (arm, task), run_ids in finished.items():
        if share := unanswered(study, task, study.task(task).splits, run_ids):
            shares.setdefault(arm, []).append(f"{share:.3g}% on {task}")
    for arm, by_task in shares.items():
        yield f"{arm}: answers that name no choice count as wrong ({', '.join(by_task)})."


def _cluster_caveats(study: StoredStudy, tasks: list[PlannedTask]) -> Iterator[str]:
    """Explains the wide intervals of a task whose rows come from few templates, users or such."""
    for task in tasks:
        codes = study.clusters(task.name, study.main_split(task.name))
        if codes is not None and (count := len(np.unique_values(codes))) < _FEW_CLUSTERS:
            yield (
                f"{task.name} has only {count} cluster{'s' * (count > 1)} ({task.cluster}), so its "
                "intervals say little, however many rows it has."
            )


def _task_on_model(study: StoredStudy, run: Any) -> str:
    """The task, with the model if there are several, and the split if a benchmark's differ."""
    task = study.task(run.task)
    details = [study.main_split(run.task)] if task.keys and len(task.splits) > 1 else []
    details += [run.model] * (len(study.models) > 1)
    return f"{run.task} ({', '.join(details)})" if details else run.task


def _seed_caveats(study: StoredStudy, tasks: list[PlannedTask], methods: set[str]) -> Iterator[str]:
    """Warns of arms with one seed, or whose seeds differ from the baseline's in value or number."""
    single, repaired, left_out, arms = [], [], [], 0
    for task in tasks:
        finished = paired_runs(study, task.name)
        for arm, runs in finished.items():
            if arm == arm.baseline or arm.method not in methods:
                continue
            arms += 1
            baseline = finished.get(arm.baseline, {})
            name, seeds = f"{task.name} {arm.label}", shared_seeds([baseline, runs])
            single += [name] * (len(seeds) == 1)
            repaired += [name] * any(runs[seed].seed != seed for seed in seeds)
            left_out += [name] * (study.plan.source != "training" and len(runs) != len(baseline))
    if single and not study.has_seeds:
        yield (
            "The intervals cover the examples only, so they speak of these models and not of the "
            "method that made them."
        )
    elif single:
        where = "" if len(single) == arms else f" ({_some_of(single)})"
        of = "one wording" if study.plan.is_prompted else "these models"
        yield (
            f"One seed{where}: the intervals cover the examples only, so they speak of {of} "
            "and not of the method."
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
