"""The --out folder of `run`: whether a study may go there, and what is left to run in it.

A *run* is one model to fine-tune or prompt, and the *plan* lists the runs that a study file asks
for. A finished run is *outdated* if it would be made again through no choice of the user's, as
after a new release. A *private* folder stores none of the examples' text.
"""

from collections.abc import Iterable
from dataclasses import replace

from debias_impact.errors import InputError
from debias_impact.ownership import study_folder
from debias_impact.ownership.privacy import holds_text, may_store_text
from debias_impact.ownership.same_study import input_name
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.job import Job
from debias_impact.runner.outdated import count_newly_swapped_runs, count_outdated_runs
from debias_impact.runner.planning import PlannedStudy
from debias_impact.store.folder import StudyFolder
from debias_impact.store.plan import Plan, PlannedRun
from debias_impact.study.file import StudyFile


def fit_to_folder(folder: StudyFolder, file: StudyFile) -> StudyFile:
    """Returns the study file, with `store_text` turned off if the folder is private.

    Refuses a folder with files that `run` did not write. It is quick, and comes before planning.
    """
    study_folder.check_files(folder, "training", [input_name(folder, file.path)])
    store_text = may_store_text(folder, file.study.store_text)
    return replace(file, study=file.study.model_copy(update={"store_text": store_text}))


def check_folder(
    folder: StudyFolder, experiment: Experiment, planned: PlannedStudy, *, retrain: bool
) -> list[str]:
    """Refuses a folder that holds another study, or outdated runs unless `retrain` is given.

    Returns what the user should know about the finished runs whose results will change.
    """
    plan = _plan_in(folder, experiment.file, planned)
    earlier = study_folder.check_study(folder, plan, dict(planned.examples))
    if earlier is None:
        return []
    finished = {run.id for run in earlier.runs if folder.run_path(run.id).exists()}
    if outdated := count_outdated_runs(folder, earlier, experiment, planned):
        count = f"{outdated.total()} of the {len(finished)} finished runs in {folder.root}"
        reasons = "".join(f"\n  {runs} because {why}." for why, runs in outdated.most_common())
        if not retrain:
            raise InputError(
                f"{count} would have to be trained again, and the tables would change:{reasons}\n"
                "Nothing was written. Add --retrain to replace them, or choose another --out to "
                "keep them."
            )
        return [f"--retrain replaces {count}:{reasons}"]
    notes = []
    if dropped := finished - planned.arms.keys():
        notes.append(
            f"The study no longer asks for {len(dropped)} of the {len(finished)} finished runs. "
            "They leave the tables and stay on disk, so undoing the change brings them back."
        )
    if swapped := count_newly_swapped_runs(folder, earlier, plan):
        notes.append(
            f"Words are now swapped differently, so the flips of {swapped} of the "
            f"{len(finished)} finished runs are measured again."
        )
    return notes


def prepare_folder(
    folder: StudyFolder, file: StudyFile, planned: PlannedStudy, *, others_write: bool
) -> None:
    """Writes the plan, the examples and study.toml, once `check_folder` has passed under the lock.

    `others_write` means that Slurm jobs may be writing here, so their scratch files must stay.
    """
    if not others_write:
        study_folder.remove_scratch(folder)
    elif not file.study.store_text and holds_text(folder):
        raise InputError(
            f"Jobs that may write text into the logs of {folder.root} are still queued on Slurm. "
            "Wait for them or cancel them, and repeat the command."
        )
    study_folder.write_study(
        folder,
        _plan_in(folder, file, planned),
        dict(planned.examples),
        study_folder.RUN_HEADER + file.resolved_toml(folder.root),
        store_text=file.study.store_text,
    )


def _plan_in(folder: StudyFolder, file: StudyFile, planned: PlannedStudy) -> Plan:
    """The plan as this folder stores it, with the path from there to the study file."""
    return planned.plan.model_copy(update={"inputs": [input_name(folder, file.path)]})


def missing_jobs(
    folder: StudyFolder, file: StudyFile, planned: PlannedStudy, runs: Iterable[PlannedRun]
) -> list[Job]:
    """A job for each of `runs` that is not done. Runs that share an id share a job."""
    jobs: dict[str, Job] = {}
    for run in runs:
        if not folder.is_done(run):
            jobs.setdefault(run.id, Job(file, folder, run, planned.arms[run.id]))
    return list(jobs.values())
