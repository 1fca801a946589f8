"""Waiting for submitted Slurm jobs, each of which makes one run, and reporting how they end.

A *run* fine-tunes or prompts one model. It is judged by the files that it leaves, so the cluster
needs no job accounting (sacct).
"""

import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from debias_impact.errors import InputError
from debias_impact.runner.failures import ENDPOINT_STOP, is_endpoint_fault, record_failure
from debias_impact.runner.job import Job
from debias_impact.runner.local import Watcher
from debias_impact.runner.slurm_queue import (
    QueueError,
    cancel_jobs,
    explain_ending,
    find_queued,
    submitted_jobs,
)

_POLL_SECONDS = 5
_FILE_DELAY_SECONDS = 120  # twice the time for which NFS, by default, may hide a new file
_log = logging.getLogger(__name__)


def wait_for_jobs(jobs: Sequence[Job], watcher: Watcher) -> None:
    """Returns when every job has ended. Stopping this leaves them queued.

    If a run fails because the server that hosts the model is at fault, the other runs would fail
    too. They are then cancelled, and this raises `InputError`.
    """
    folder, waiting = jobs[0].folder, {job.run.id: job for job in jobs}
    slurm_ids = submitted_jobs(folder)
    gone_since: dict[str, float] = {}
    was_answering = True
    while waiting:
        time.sleep(_POLL_SECONDS)
        now = time.monotonic()
        try:
            queued = find_queued(slurm_ids)
        except QueueError as error:
            if was_answering:
                _log.warning("%s The jobs go on, and we keep asking.", error)
            was_answering, may_have_ended = False, list(waiting)
        else:
            was_answering = True
            may_have_ended = [run_id for run_id in waiting if run_id not in queued]
            gone_since = {run_id: gone_since.get(run_id, now) for run_id in may_have_ended}
        for job in [waiting[run_id] for run_id in may_have_ended]:
            run_id = job.run.id
            has_ended, failure = _read_outcome(job)
            if not has_ended and run_id in gone_since:
                failure = _record_absence(job, slurm_ids[run_id], now - gone_since[run_id])
            if has_ended or failure:
                folder.slurm_job_path(run_id).unlink(missing_ok=True)
                watcher.ended(waiting.pop(run_id), failure)
            if failure and is_endpoint_fault(failure):
                cancel_jobs(folder, {run_id: slurm_ids[run_id] for run_id in waiting})
                raise InputError(ENDPOINT_STOP)


def _read_outcome(job: Job) -> tuple[bool, str | None]:
    """Whether the run's files show that it has ended, and its reason if it failed."""
    folder, run_id = job.folder, job.run.id
    failure_path = folder.failure_path(run_id)
    measures = folder.measures_path(run_id)  # the folder of the run's bias tests
    # Opening a folder makes NFS ask the server whether it has changed.
    for path in (folder.run_path(run_id).parent, measures.parent, measures, failure_path.parent):
        with suppress(OSError):
            os.scandir(path).close()
    with suppress(OSError):  # there is no note of a failure, or NFS has a stale handle
        if folder.is_done(job.run):
            return True, None
        return True, failure_path.read_text(encoding="utf-8").strip()
    return False, None


def _record_absence(job: Job, slurm_id: str, seconds_gone: float) -> str | None:
    """Records and returns why a job ended with no files. None while NFS may still show them."""
    folder = job.folder
    reason = explain_ending(folder, slurm_id)
    if not reason and seconds_gone >= _FILE_DELAY_SECONDS:
        reason = (
            f"Slurm job {slurm_id} ended with no result: it was cancelled before it began, or it "
            f"crashed. See {folder.slurm_log_path(slurm_id).relative_to(folder.root)}."
        )
    if reason:
        record_failure(folder, job.run.id, reason)
    return reason
