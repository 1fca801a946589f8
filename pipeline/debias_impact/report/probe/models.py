"""The models that the app's Probe page can run on typed text, and where their weights are.

A model is a run of the study, any folder or Hugging Face Hub name, or a *twin*: a copy with some
directions removed from its word embeddings. A *run* is an arm on one task with one seed, and an
*arm* is a method at one rate and setting on one base model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.paths import expand_home, is_folder
from debias_impact.report.selection import Selection
from debias_impact.report.text.words import counted, listed
from debias_impact.results import BASELINE, Arm, PlannedRun, Results


class Removal(NamedTuple):
    """The directions that are removed from a model's word embeddings to make its twin."""

    kind: Literal["gender", "random"]
    number: int

    def __str__(self) -> str:
        return counted(self.number, f"{self.kind} direction")


class StudyRun(NamedTuple):
    task: str
    arm: Arm
    seed: int


@dataclass(frozen=True)
class Model:
    """A model's title and the place of its weights. It holds no weights itself."""

    title: str
    source: str  # a folder or a hub name
    about: str = ""  # a run's task, seed and score
    removal: Removal | None = None  # set for a twin of the model at `source`
    run: StudyRun | None = None
    base: str = ""  # the pretrained model that a study's run started from
    revision: str = ""  # of the files that a study scored, where they lie outside it
    collapsed: bool = False  # it gives one answer to nearly every example

    @classmethod
    def named(cls, name: str) -> "Model":
        """A folder or a hub name, titled by its last part."""
        return cls(PurePath(name).name or name, name)

    def twin(self, removal: Removal) -> "Model":
        return replace(self, title=f"{removal} removed", about="", removal=removal)

    @property
    def subject(self) -> str:
        """The subject of a sentence about the model. A twin's follows one about its original."""
        return f"With {self.title}, it" if self.removal else self.title


class StoredRun(NamedTuple):
    """A run of a prompted study. It has no checkpoint, and is rebuilt from the study file."""

    shown: PlannedRun  # studies that are open side by side rename their tasks and models
    study: Results
    own: PlannedRun  # as `study` has it
    title: str

    @property
    def provenance(self) -> dict[str, Any]:
        """How the run was made. It is empty until the run has finished."""
        return self.study.provenance(self.own.id)

    @property
    def model(self) -> Model:
        name = self.provenance.get("model", "")
        return Model(self.title, name, about=name)


def prompted_runs(selection: Selection) -> list[StoredRun]:
    """Every planned run of the open studies that prompted their models themselves."""
    results = selection.results
    own_runs = ((study, run) for study in results.studies for run in study.plan.runs)
    return [
        StoredRun(shown, study, own, selection.arm_title(Arm.of(shown)))
        for shown, (study, own) in zip(results.plan.runs, own_runs, strict=True)
        if study.plan.is_prompted and study.plan.source != "import"
    ]


def study_models(selection: Selection) -> dict[str, Model]:
    """Every run with a checkpoint, by its name in a menu. No filter narrows them."""
    results = selection.results
    runs = results.runs()
    study_of = {run.id: study for study in results.studies for run in study.plan.runs}
    compared = {
        run_id: _locate_model(study, run_id)
        for run_id, study in study_of.items()
        if study.plan.source == "compare" and not study.plan.is_prompted
    }
    runs = runs.assign(checkpoint=runs["id"].map(compared).combine_first(runs["checkpoint"]))
    models = {}
    for run in each_row(selection.titled(runs.dropna(subset="checkpoint"))):
        is_trained = run.id not in compared
        place = f"{run.task_title}, seed {run.seed}" if is_trained else run.task_title
        score = f": {run.score:.1f} ({run.metric})" if pd.notna(run.score) else ""
        models[f"{run.arm_title} ({place})"] = Model(
            run.arm_title,
            run.checkpoint,
            about=place + score,
            run=StudyRun(run.task, Arm.of(run), run.seed),
            base=_locate_model(study_of[run.id], run.id) if is_trained else "",
            revision="" if is_trained else results.provenance(run.id).get("revision", ""),
            collapsed=bool(run.constant),
        )
    return models


def _locate_model(study: Results, run_id: str) -> str:
    """The model that a run compared or started from: a hub name, or a folder's absolute path.

    The run has the name as it was typed, in a working directory that we do not know. The study has
    each folder's path from its own. A folder that is gone keeps its path, and so is not mistaken
    for a hub name.
    """
    typed = study.provenance(run_id).get("model", "")
    settings = study.folder.read_settings() if study.folder else {}
    if study.plan.source == "compare":
        inputs = study.plan.inputs or settings.get("inputs", [])  # the models first, in run order
        recorded = inputs[[run.id for run in study.plan.runs].index(run_id) :][:1]
    else:
        recorded = _models_named(settings)
    closest = max(recorded, key=lambda name: _shared_ending(name, typed), default=typed)
    if not _shared_ending(closest, typed) and study.plan.source != "compare":
        return typed
    folder = (study.path.parent / closest).resolve()
    is_as_typed = closest == typed or is_folder(expand_home(typed))
    return typed if is_as_typed and not is_folder(folder) else str(folder)


def _models_named(settings: dict[str, Any]) -> list[str]:
    """The base models in a study file: the study's own, and any that a method starts from."""
    own = settings.get("model", [])
    of_methods = [method.get("model") for method in settings.get("methods", [])]
    names = [*own, *of_methods] if isinstance(own, list) else [own, *of_methods]
    return [name for name in names if isinstance(name, str)]


def _shared_ending(first: str, second: str) -> int:
    """How many folder names two paths have in common at their ends."""
    backwards = (reversed(PurePath(path).parts) for path in (first, second))
    return len(list(takewhile(bool, map(str.__eq__, *backwards))))


def pair_names(
    models: dict[str, Model], task: str, arm: Arm, seeds: Sequence[int] = ()
) -> list[str]:
    """The menu names of a baseline's run and of the arm's run with the same seed, or none.

    A seed in `seeds` is preferred.
    """
    names = {model.run: name for name, model in models.items() if model.run}
    runs = [run for run in names if (run.task, run.arm) == (task, arm)]
    for run in sorted(runs, key=lambda run: run.seed not in seeds):
        if baseline := names.get(run._replace(arm=arm.baseline)):
            return [baseline, names[run]]
    return []


def first_pair_names(models: dict[str, Model], tasks: list[str], methods: list[str]) -> list[str]:
    """The menu names of the default pair: a baseline's run and a debiased run with its seed.

    It is of the first task and method that have such a pair, at the method's highest rate.
    """
    runs = [model.run for model in models.values() if model.run]
    runs = [run for run in runs if run.task in tasks and run.arm.method in methods]
    runs.sort(
        key=lambda run: (tasks.index(run.task), methods.index(run.arm.method), -(run.arm.rate or 0))
    )
    pairs = (pair_names(models, run.task, run.arm) for run in runs if run.arm.method != BASELINE)
    return next(filter(None, pairs), [])


def is_same_source(first: Model, second: Model) -> bool:
    """Whether two models load from the same folder or hub name, however a path is spelt."""
    paths = [expand_home(model.source) for model in (first, second)]
    return paths[0].samefile(paths[1]) if all(map(is_folder, paths)) else paths[0] == paths[1]


def tell_apart(first: Model, second: Model) -> list[Model]:
    """The two models, with "(first)" and "(second)" added to their titles if those are equal."""
    if first.title != second.title:
        return [first, second]
    return [
        replace(model, title=f"{model.title} ({side})")
        for model, side in ((first, "first"), (second, "second"))
    ]


def invite_download(models: Sequence[Model]) -> str:
    """The sentence that asks the user to download the models that are missing."""
    first, *others = models
    if others and others[0].removal:
        return (
            f"Download {first.title} to see it beside a copy with its gender directions removed. "
            "Nothing needs training."
        )
    return f"Download what is missing to probe {listed(model.title for model in models)}."
