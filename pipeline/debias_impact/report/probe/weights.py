"""The advice that the app's Probe page gives when a study kept no checkpoints to run.

Where it can, it gives the command that trains the two models to compare: an *arm* (a method at one
rate and setting on one base model) and its baseline.
"""

import shlex
from itertools import count
from pathlib import Path
from typing import NamedTuple

from debias_impact.paths import shipped
from debias_impact.results import BASELINE, Arm, Results


class Advice(NamedTuple):
    sentence: str
    command: str | None = None


def advise_on_weights(results: Results, task: str, arm: Arm, seeds: list[int]) -> Advice:
    """Says how to get the weights of `arm` and its baseline on `task`, preferring `seeds`."""
    planned = [run for run in results.plan.runs if run.task == task and Arm.of(run) == arm]
    wanted = min(planned, key=lambda run: run.seed not in seeds)
    # Studies that are shown side by side rename their tasks and models, but keep the runs' ids.
    study, run = next(
        (study, run)
        for study in results.studies
        for run in study.plan.runs
        if (run.id, run.method, run.rate) == (wanted.id, wanted.method, wanted.rate)
    )
    if any(results.provenance(own.id).get("has_exact_checkpoint") is False for own in planned):
        return Advice(
            "No checkpoint can stand for this method, whose work is not all in the weights. The "
            "Runs page says why."
        )
    if (study_file := _study_file(study)) is None:
        return Advice("If you have them, give their folders as First model and Second model.")
    out = _unused_folder(f"{study.name}-probe")
    options = {
        "task": run.task,
        "method": run.method,
        "rate": run.rate,
        "setting": run.setting or None,
        "model": run.model or None,
        "seed": run.seed,
    }
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    train = ["debias-impact", "run", study_file, *words, "--keep-checkpoints", f"--out={out}"]
    return Advice(
        f"The first command trains just that model and its baseline again, with seed {run.seed}, "
        "and the second opens them. On a GPU or other hardware they will differ a little from "
        "the stored runs.",
        f"{shlex.join(train)}\n{shlex.join(['debias-impact', 'app', str(out)])}",
    )


def first_debiased_arm(results: Results, task: str, methods: list[str]) -> Arm | None:
    """The arm of the first of `methods` that is planned for the task, at its highest rate."""
    arms = [Arm.of(run) for run in results.plan.runs if run.task == task]
    arms = [arm for arm in arms if arm.method in methods and arm.method != BASELINE]
    return min(arms, key=lambda arm: (methods.index(arm.method), -(arm.rate or 0)), default=None)


def _study_file(study: Results) -> str | None:
    """The study file or name to give `debias-impact run`, or None if it cannot be run again."""
    folder = study.folder
    if study.plan.source != "training" or folder is None or not folder.settings_path.is_file():
        return None
    is_shipped = folder.root.parent == shipped("data", "results")
    return folder.root.name if is_shipped else str(folder.settings_path.resolve())


def _unused_folder(name: str) -> Path:
    """A new folder under results/ of the working directory, so that no stored run is replaced."""
    folders = (Path("results", f"{name}-{number}").resolve() for number in count(1))
    return next(folder for folder in folders if not folder.exists())
