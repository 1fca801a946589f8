"""Starting a study for the commands `run` and `demo`, handling Ctrl-C, and printing its findings.

This file imports no torch, so that the worker processes can be started first, and load it at the
same time as the main process does.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import typer

from debias_impact.cli.main import INTERRUPTED, StoppedError
from debias_impact.cli.printing import say
from debias_impact.runner.processes import worker_context
from debias_impact.runner.run_filter import RunFilter
from debias_impact.study.file import StudyFile

SOME_RUNS_FAILED = 1
_STOPPED = "Stopped. Finished runs are kept, and the same command resumes."


@dataclass(frozen=True)
class RunOptions:
    """The options of `run`, which its help explains."""

    only: RunFilter = field(default_factory=RunFilter)
    workers: int | None = None
    slurm: bool = False
    retrain: bool = False
    keep_checkpoints: bool = False


def start_study(file: StudyFile, out: Path, options: RunOptions) -> None:
    """Makes the missing runs and prints the findings. Exits with code 1 if a run fails."""
    try:
        if not options.slurm:
            worker_context()
        with _stopping_at_once():
            from debias_impact.cli.running import StudyRun
        failed = StudyRun(file, out, options).make_missing_runs()
    except KeyboardInterrupt:
        queued = " Submitted jobs stay queued." if options.slurm else ""
        raise StoppedError(_STOPPED + queued) from None
    if failed:
        raise typer.Exit(SOME_RUNS_FAILED)
    _print_findings(out)


def _print_findings(out: Path) -> None:
    from debias_impact.cli.tables import print_summary
    from debias_impact.results import open_results

    print_summary(open_results(out), lines_used=2)


@contextmanager
def _stopping_at_once() -> Iterator[None]:
    """Ends the process on Ctrl-C. While torch loads, a KeyboardInterrupt may be lost or crash."""

    def stop(*_: object) -> None:
        say(_STOPPED)
        os._exit(INTERRUPTED)

    usual = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
