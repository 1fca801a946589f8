"""Setting a study's folder up, and finding what is left to run in it."""

import shutil
from collections.abc import Collection
from pathlib import Path

from debias_impact.errors import InputError
from debias_impact.files import PARTIAL_PREFIX, write_text
from debias_impact.runner.job import Job
from debias_impact.runner.planning import PlannedStudy
from debias_impact.store.examples import remove_other_examples, write_examples
from debias_impact.store.folder import StudyFolder
from debias_impact.study.file import StudyFile

_HEADER = "# Written by `debias-impact run`, which overwrites it.\n"


def check_folder(folder: StudyFolder, file: StudyFile) -> None:
    """Refuse a folder in which we would overwrite something that cannot be made again."""
    settings = folder.settings_path
    if folder.plan_path.exists() and (source := folder.read_plan().source) != "training":
        raise InputError(f"{folder.root} holds results of `{source}`. Choose another --out.")
    if settings.exists() and not settings.samefile(file.path) and not _is_ours(settings):
        raise InputError(f"{settings} would be overwritten. Choose another --out.")


def _is_ours(settings: Path) -> bool:
    return settings.read_bytes().startswith(_HEADER.strip().encode())


def prepare_folder(
    folder: StudyFolder, file: StudyFile, planned: PlannedStudy, *, others_write: bool
) -> None:
    """`others_write`: Slurm jobs may be writing here, so their scratch files must stay."""
    if not others_write:
        for pattern in ("", "*/", "measures/*/"):
            for scratch in folder.root.glob(f"{pattern}{PARTIAL_PREFIX}*"):
                shutil.rmtree(scratch, ignore_errors=True)
    write_examples(folder, planned.examples)
    settings = folder.settings_path
    if not (settings.exists() and settings.samefile(file.path)):
        write_text(settings, _HEADER + file.resolved_toml(folder.root))
    folder.write_plan(planned.plan)
    if not file.study.store_text:
        remove_other_examples(folder, planned.examples)


def missing_jobs(
    folder: StudyFolder, file: StudyFile, planned: PlannedStudy, tasks: Collection[str]
) -> list[Job]:
    """One job per id, under the first arm that asks for it."""
    jobs: dict[str, Job] = {}
    for run in planned.plan.runs:
        if (not tasks or run.task in tasks) and not folder.is_done(run):
            jobs.setdefault(run.id, Job(file, folder, run, planned.arms[run.id]))
    return list(jobs.values())
