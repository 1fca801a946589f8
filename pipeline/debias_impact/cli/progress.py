"""Progress bars for a study: one for the whole, with the time left, and one per live run.

A *run* fine-tunes or prompts one model on one task with one seed, and a `Job` is a run to do.
"""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from debias_impact.cli.printing import say
from debias_impact.runner.job import Job


class StudyProgress:
    """Draws the bars as the runner reports progress, and collects `failures` by run id."""

    def __init__(self, work: dict[str, float]) -> None:
        """`work` is each job's estimated cost, by run id. It weights the bar of the whole."""
        self.failures: dict[str, str] = {}
        self._work = work
        self._fractions = dict.fromkeys(work, 0.0)
        self._ended = 0
        self._started = time.monotonic()
        self._run_bars: dict[str, TaskID] = {}
        console = Console(stderr=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            console=console,
            refresh_per_second=4,
            transient=True,
            disable=not console.is_terminal,
        )
        self._whole = self._bars.add_task(self._summary(), total=1)

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bars.stop()

    def advanced(self, job: Job, fraction: float) -> None:
        if job.run.id not in self._run_bars:
            self._run_bars[job.run.id] = self._bars.add_task(f"  {job.run.description}", total=1)
        self._bars.update(self._run_bars[job.run.id], completed=fraction)
        self._record(job, fraction)

    def ended(self, job: Job, failure: str | None) -> None:
        self._ended += 1
        self._record(job, 1)
        if job.run.id in self._run_bars:
            self._bars.remove_task(self._run_bars.pop(job.run.id))
        if failure:
            self.failures[job.run.id] = failure
            say(f"Failed: {job.run.description}. {failure}")
        elif self._bars.disable:  # in a log file, a line per run stands in for the bars
            say(f"Done: {job.run.description} ({self._summary()})")

    def _record(self, job: Job, fraction: float) -> None:
        self._fractions[job.run.id] = fraction
        self._bars.update(self._whole, completed=self._share_done(), description=self._summary())

    def _share_done(self) -> float:
        done = sum(self._work[run_id] * share for run_id, share in self._fractions.items())
        return done / sum(self._work.values())

    def _summary(self) -> str:
        count = f"{self._ended} of {len(self._work)} runs"
        if not 0 < (done := self._share_done()) < 1:
            return count
        left = (time.monotonic() - self._started) * (1 - done) / done
        return f"{count}, about {timedelta(seconds=round(left))} left"
