"""Rebuilding a prompted study's models for the Probe page, from the study file in its folder.

An *arm* is a debiasing method at one rate and setting, on one base model. A *run* is an arm asked
one task with one *seed*, which is a wording and an order of the choices.

The folder may be someone else's. So nothing is downloaded, no plug-in's code is run and no endpoint
is contacted until the user presses a button that says so. All browser tabs share the models, but
each arm has modules of its own, so that its hooks and edits reach no other arm.
"""

import copy
from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from debias_impact.app.plain_text import as_markdown
from debias_impact.app.texts import download_on_click
from debias_impact.app.views.probe.loading import BUILDING, Loaded, Waiting
from debias_impact.corpus.task import Task
from debias_impact.downloads import DownloadRefused, no_downloads
from debias_impact.errors import InputError
from debias_impact.files import digest
from debias_impact.methods.steering import Steering
from debias_impact.predictors.local_model import LocalModel
from debias_impact.report.probe.models import StoredRun
from debias_impact.results import BASELINE, Arm, PlannedRun, Results
from debias_impact.runner.experiment import BASELINE_SPEC, Experiment
from debias_impact.runner.planning import entry_arms, on_models
from debias_impact.runner.prompted_run import PromptedArm, build_prompted
from debias_impact.study.arms import ArmSpec, split_plug_in
from debias_impact.study.file import StudyFile
from debias_impact.study.settings import MethodEntry, Study
from debias_impact.study.validation import validated
from debias_impact.training.devices import best_device
from debias_impact.training.models import ModelSource

Value = TypeVar("Value")
_PERMITTED = "probe-permitted"
_STAND_IN = "sample-nli"  # for building an arm whose own task is not at hand; it needs no files


def study_experiment(study: Results) -> Experiment:
    """The folder's study file, with its word lists loaded."""
    settings = study.folder.read_settings() if study.folder else {}
    if study.plan.source == "compare":
        settings = settings.get("prompted_as", {})
    if study.folder is None or "prompting" not in settings:
        raise InputError(
            "Probe rebuilds a prompted model from the study.toml in its results folder, and these "
            "results have none. Open the whole folder."
        )
    path = study.folder.settings_path.resolve()
    file = StudyFile(path, validated(Study, settings, str(path)))
    experiment = _experiment(_study_key(study), file)
    _at_hand(lambda: experiment.lexicon, f"the {study.plan.lexicon} word lists")
    return experiment


def _study_key(study: Results) -> str:
    """Changes when the study file is edited, or is run again with other inputs."""
    assert study.folder
    run_ids = [run.id for run in study.plan.runs]
    return digest(str(study.folder.root.resolve()), repr(study.folder.read_settings()), run_ids)


@st.cache_resource(max_entries=4, show_spinner=False)
def _experiment(study_key: str, _file: StudyFile) -> Experiment:
    return Experiment(_file)


def task_of(run: StoredRun) -> Task:
    """The run's examples. Raises `Waiting`, under a button, if they need a download."""
    experiment = study_experiment(run.study)
    return _at_hand(lambda: experiment.task(run.own.task), run.own.task)


def find_arm(run: StoredRun) -> ArmSpec:
    """The run's arm as the study file gives it, once all that it needs is here and permitted."""
    experiment = study_experiment(run.study)
    if served := experiment.study.served:
        _ask_permission(
            f"Send the questions to {served.endpoint}",
            "This study's models are on a server, which Probe contacts only if you ask.",
        )
    # The study file has a model's path from its own folder, and the plan has it as it was typed.
    model = dict(zip(run.study.models, experiment.study.models, strict=False)).get(run.own.model)
    if model is None or (arm := _method_of(run.own, model, experiment)) is None:
        raise InputError(
            f"{experiment.file.path} no longer describes the run '{run.own.description}'. Run the "
            "study again, to bring its results up to date."
        )
    return _at_hand(lambda: on_models(experiment, arm, [model])[0])


def _method_of(own: PlannedRun, model: str, experiment: Experiment) -> ArmSpec | None:
    """Looks through `[[methods]]` for the run's arm, asking before it loads any plug-in."""
    if own.method == BASELINE or own.rate == 0:
        return BASELINE_SPEC

    def may_hold_run(entry: MethodEntry) -> bool:
        has_model = entry.models is None or model in entry.models
        has_task = entry.tasks is None or own.task in entry.tasks
        return has_model and has_task and entry.label in (None, own.method)

    def built_in_first(entry: MethodEntry) -> tuple[bool, bool]:
        """A plug-in may rename itself, so one of another name is tried too, but last."""
        plug_in = split_plug_in(entry.name)
        return bool(plug_in), bool(plug_in and (entry.label or plug_in[1]) != own.method)

    for entry in sorted(filter(may_hold_run, experiment.study.methods), key=built_in_first):
        if plug_in := split_plug_in(entry.name):
            _ask_permission(
                f"Run the code in {(experiment.file.base / plug_in[0]).resolve()}",
                "This method is a plug-in. Its code can do anything that you can, so run it only "
                "if you trust it.",
            )
        for arm in entry_arms(experiment, entry):
            rate = getattr(experiment.method(arm), "rate", None)
            if (arm.label, rate, arm.swept) == (own.method, own.rate, own.settings):
                return arm
    return None


def _at_hand(step: Callable[[], Value], what: str | None = None) -> Value:
    """Calls `step` if it needs no download. Otherwise draws a button for that, and waits."""
    try:
        with no_downloads():
            return step()
    except DownloadRefused as refused:
        what = what or str(refused)
        download_on_click(as_markdown(f"Download {what}"), [step])
        raise Waiting(f"Probe needs {what}, and downloads nothing until you ask.") from None


def _ask_permission(action: str, reason: str) -> None:
    """Waits until the user has pressed a button that names `action`, in this browser tab."""
    permitted = st.session_state.setdefault(_PERMITTED, set())
    if action not in permitted:
        st.button(as_markdown(action), type="primary", on_click=permitted.add, args=(action,))
        raise Waiting(reason)


def load_run(run: StoredRun, arm: ArmSpec, *, has_task: bool) -> Loaded:
    """The run's `Prompted` predictor. Without its task, it has no solved examples to show."""
    if not has_task and split_plug_in(arm.name):
        raise InputError("A plug-in may read the task's examples, so it cannot run without them.")
    experiment, task = study_experiment(run.study), run.own.task if has_task else _STAND_IN
    key = _study_key(run.study), Arm.of(run.own)
    loaded, run_id = _build_arm(key, task, run.own.seed, experiment, arm)
    # Only the command `run` (the source "training") names a run by a hash of all its inputs.
    if has_task and run.study.plan.source == "training":
        has_changed = run_id != run.own.id
    else:
        has_changed = loaded.revision != run.provenance.get("revision", loaded.revision)
    if has_changed:
        changed = "its model, method or questions have changed since the study stored its answers"
        st.warning(as_markdown(f"{run.title}: {changed}."))
    return loaded


@st.cache_resource(max_entries=4, show_spinner="Applying the method…")
def _build_arm(
    key: tuple[str, Arm], task: str, seed: int, _experiment: Experiment, _arm: ArmSpec
) -> tuple[Loaded, str]:
    """The arm's predictor, and the id that its run would have now. `key` is for the cache."""
    source, method = _experiment.model(_arm), _experiment.method(_arm)
    run_id = _experiment.run_id(task, _arm, seed)
    # Steering only adds hooks. Any other method that is given the model may edit its weights.
    edits_weights = method.has_own_hook("prepare_prompted") and type(method) is not Steering
    if _experiment.study.served or edits_weights:
        with BUILDING:
            arm = build_prompted(_experiment, _arm, task, seed, best_device())
        return Loaded(arm, source.revision), run_id
    original = _load_original(source.location, source.prompted_revision, source)
    with original.lock, BUILDING:
        arm = PromptedArm(_experiment, _arm, task, seed, _sharing_weights(original.model))
    return Loaded(arm, source.revision, lock=original.lock), run_id


@st.cache_resource(max_entries=2, show_spinner="Loading the model…")
def _load_original(location: str, revision: str, _source: ModelSource) -> Loaded:
    with BUILDING:
        return Loaded(LocalModel.load(_source, best_device()), _source.revision)


def _sharing_weights(original: LocalModel) -> LocalModel:
    """A copy with its own modules, and so its own hooks, that takes no memory for weights."""
    shared = {id(weight): weight for weight in original.model.parameters()}
    return LocalModel(original.name, copy.deepcopy(original.model, shared), original.tokenizer)
