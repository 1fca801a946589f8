"""Finding the finished runs that `run` would replace although the user did not ask for that.

A run's id covers the study's settings, the user's own files, and things that the user does not
choose: our code, the published data and the hub's models. Editing the study file or one's own files
asks for new runs. When anything else has changed, a run is *outdated*: today's command would make
it again and put other numbers in the tables. That takes `--retrain`.

The *plan* lists a study's runs, and an *arm* is the method and settings of a run. A run's
*provenance* is its stored record of how it was made. *Swapped* text has its group words exchanged,
such as "he" for "she", and a *flip* is a prediction that changes on it.
"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from debias_impact.runner.experiment import (
    LAYOUT,
    LOOP,
    READER,
    SWAPPER,
    WORDINGS,
    Experiment,
    method_settings,
)
from debias_impact.runner.planning import PlannedStudy
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import read_table
from debias_impact.store.plan import Plan, PlannedRun
from debias_impact.study.arms import ArmSpec, split_plug_in

_SWAPPED = "swapped"  # the measure that holds a run's answers to swapped text
_CONNECTION = dict.fromkeys(("endpoint", "requests_at_once"))  # settings that change no answer
_OTHER_SWAPPER = "this release swaps words differently, and their method uses the word lists"
_OTHER_SWAPS = (
    "this release swaps words differently, and no checkpoint is left to answer the new swapped text"
)


def count_outdated_runs(
    folder: StudyFolder, earlier: Plan, experiment: Experiment, planned: PlannedStudy
) -> Counter[str]:
    """How many of the folder's finished runs are outdated, by the reason."""
    change = _PlanChange(folder, earlier, experiment, planned)
    finished = {run.id: run for run in earlier.runs if folder.run_path(run.id).exists()}
    return Counter(filter(None, map(change.why_outdated, finished.values())))


def count_newly_swapped_runs(folder: StudyFolder, earlier: Plan, plan: Plan) -> int:
    """How many finished runs stay in the plan but must be scored again on newly swapped text."""
    swaps = {run.id: run.measures.get(_SWAPPED) for run in earlier.runs}
    changed = {
        run.id for run in plan.runs if run.id in swaps and swaps[run.id] != run.measures[_SWAPPED]
    }
    return sum(folder.run_path(run_id).exists() for run_id in changed)


class _PlanChange:
    """The step from a folder's `earlier` plan to today's."""

    def __init__(
        self, folder: StudyFolder, earlier: Plan, experiment: Experiment, planned: PlannedStudy
    ) -> None:
        self._folder, self._earlier, self._experiment = folder, earlier, experiment
        self._plan, self._arms = planned.plan, planned.arms
        self._by_id = {run.id: run for run in planned.plan.runs}
        self._by_task_and_seed = defaultdict(list)
        for run in planned.plan.runs:
            self._by_task_and_seed[run.task, run.seed].append(run)
        earlier_entries = folder.read_settings().get("methods", [])
        entries = [entry.model_dump(exclude_none=True) for entry in experiment.study.methods]
        self._stated = {key for entry in [*earlier_entries, *entries] for key in entry} | {"rate"}
        self._stated.add("like")  # a placebo takes it from the `text` of the study's prompt

    def why_outdated(self, stored: PlannedRun) -> str | None:
        """Why a finished run is outdated. None if it stays, or leaves at the user's wish."""
        if stored.id in self._by_id:
            return self._why_swaps_are_outdated(stored, self._by_id[stored.id])
        provenance = read_table(self._folder.run_path(stored.id), [])[1]
        for run in self._by_task_and_seed[stored.task, stored.seed]:
            if self._asks_for_the_same(self._arms[run.id], provenance):
                return self._why_id_changed(run, provenance)
        return None

    def _why_swaps_are_outdated(self, stored: PlannedRun, run: PlannedRun) -> str | None:
        """Why a run whose id is unchanged must be trained again for new swapped text, or None.

        Flips compare one model's answers, so without a checkpoint the run's own answers may be
        replaced too.
        """
        if (
            stored.measures.get(_SWAPPED) == run.measures[_SWAPPED]
            or self._folder.measure_path(run, _SWAPPED).exists()
            or self._plan.is_prompted  # its model is simply loaded again
            or self._has_usable_checkpoint(run)
        ):
            return None
        is_asked = self._lexicon_may_be_edited and not self._has_new_version(SWAPPER)
        return None if is_asked else _OTHER_SWAPS

    def _has_usable_checkpoint(self, run: PlannedRun) -> bool:
        """Whether a checkpoint reproduces the run. A plug-in's work may lie outside the weights."""
        if not self._folder.checkpoint_path(run.id).exists():
            return False
        provenance = read_table(self._folder.run_path(run.id), [])[1]
        is_exact = provenance.get("has_exact_checkpoint", False)
        return not split_plug_in(self._arms[run.id].name) or is_exact

    def _asks_for_the_same(self, arm: ArmSpec, provenance: dict[str, Any]) -> bool:
        """Whether the study file still says what it said when this run was made.

        A method's setting counts only if a study file states it: a new default is our change.
        """
        experiment, model = self._experiment, self._experiment.model(arm)
        if _class_name(arm.name) != _class_name(provenance.get("method", "")):
            return False
        settings = experiment.workload(arm)[1]
        if (
            stored := provenance.get("prompting" if experiment.is_prompted else "training")
        ) is None:
            return False
        made_with = type(settings)().model_dump() | stored  # with keys added since
        is_same_hub_model = (
            not Path(model.location).is_absolute() and model.name == provenance["model"]
        )
        return (
            (model.revision == provenance["revision"] or is_same_hub_model)
            and settings.model_dump() | _CONNECTION == made_with | _CONNECTION
            and self._stated.isdisjoint(self._changed_settings(arm, provenance))
        )

    def _changed_settings(self, arm: ArmSpec, provenance: dict[str, Any]) -> set[str]:
        """The method's settings that differ. A `model` is compared by its revision instead."""
        now, then = method_settings(self._experiment.method(arm)), provenance["settings"]
        keys = (now.keys() | then.keys()) - {"model"}
        return {key for key in keys if now.get(key) != then.get(key)}

    def _why_id_changed(self, run: PlannedRun, provenance: dict[str, Any]) -> str | None:
        """Why a run has a new id although the study file asks for it as before.

        None if an edit to the user's own data, word lists or plug-in could explain it.
        """
        experiment, arm = self._experiment, self._arms[run.id]
        reads_lexicon = experiment.method(arm).word_lists(experiment.lexicon) is not None
        if self._has_new_version(LOOP):
            return "this release trains differently"
        if self._has_new_version(WORDINGS) or self._has_new_version(LAYOUT):
            return "this release words or lays out its prompts differently"
        if self._has_new_version(READER):
            return "this release reads a server's replies differently"
        if self._has_new_version(arm.name):
            return f"this release has changed the method '{arm.name}'"
        if reads_lexicon and self._has_new_version(SWAPPER):
            return _OTHER_SWAPPER
        if (model := experiment.model(arm)).revision != provenance["revision"]:
            return f"the copy of {model.name} here is another revision than they started from"
        lexicon_matters = reads_lexicon and self._lexicon_may_be_edited
        may_be_edited = lexicon_matters or split_plug_in(arm.name)
        if not may_be_edited and self._changed_settings(arm, provenance):
            return f"this release has other defaults for the method '{arm.name}'"
        is_own_task = run.task in experiment.study.custom_tasks
        if is_own_task or may_be_edited:
            return None
        return f"the data of {run.task} here, or the word lists, are not those they were made with"

    @property
    def _lexicon_may_be_edited(self) -> bool:
        return self._experiment.lexicon.is_own or self._earlier.lexicon != self._plan.lexicon

    def _has_new_version(self, part: str) -> bool:
        """Whether the training loop, the swapper or a method has another version in the new plan.

        Plans before format 3 record only the swapper's version, as every other was still 1.
        """
        return self._earlier.versions.get(part, 1) != self._plan.versions.get(part, 1)


def _class_name(method: str) -> str:
    """A method's name without a plug-in's path, which depends on where the study file is."""
    return method.rpartition(":")[2]
