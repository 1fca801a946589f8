"""The start and end of `run` and `demo`. Light to import, so that workers can load beside us."""

from collections.abc import Sequence
from pathlib import Path

import typer

from debias_impact.cli.printing import say
from debias_impact.runner.processes import worker_context
from debias_impact.study.file import StudyFile

SOME_RUNS_FAILED = 1


def start_study(
    file: StudyFile,
    out: Path,
    *,
    tasks: Sequence[str] = (),
    limit: int | None = None,
    slurm: bool = False,
) -> None:
    if not slurm:
        worker_context()
    from debias_impact.cli.running import run_study

    try:
        failed = run_study(file, out, tasks, limit, slurm=slurm)
    except KeyboardInterrupt:
        queued = " Submitted jobs stay queued." if slurm else ""
        say(f"Stopped. Finished runs are kept, and the same command resumes.{queued}")
        raise
    if failed:
        raise typer.Exit(SOME_RUNS_FAILED)
