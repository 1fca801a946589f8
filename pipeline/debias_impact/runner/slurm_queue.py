"""Which of a study's Slurm jobs are still queued, and why the others ended.

Each job makes one *run*: it fine-tunes or prompts one model. A cluster may have no job accounting
(sacct), so we ask only squeue and read the jobs' logs.
"""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress

from debias_impact.errors import InputError
from debias_impact.store.folder import StudyFolder

JOB_NAME = "debias-impact"
_ANSWER_SECONDS = 60
_RETRY_SECONDS = (5, 15, 40)
# What Slurm logs when it ends a job, and what we then tell the user. The first match wins.
_ENDINGS = {
    "DUE TO TIME LIMIT": "reached its time limit. Raise `minutes` under [slurm] in the study.",
    "oom.kill|Exceeded .* memory limit": "ran out of memory. Raise `memory_gb` under [slurm].",
    "DUE TO PREEMPTION": "was preempted.",
    "DUE TO NODE FAILURE": "lost its node.",
    "CANCELLED AT": "was cancelled.",
}


class QueueError(InputError):
    """squeue gave no answer, which says nothing about the jobs."""


def submitted_jobs(folder: StudyFolder) -> dict[str, str]:
    """Maps run ids to Slurm's job ids, for the submitted jobs that are not known to have ended."""
    jobs = {}
    for path in folder.slurm_job_paths():
        with suppress(FileNotFoundError):
            jobs[path.stem] = path.read_text(encoding="utf-8").strip()
    return jobs


def find_queued(jobs: dict[str, str]) -> dict[str, str]:
    """Asks squeue which of `jobs` (Slurm's job ids, by run id) are still waiting or running."""
    if not jobs or not shutil.which("squeue"):
        return {}
    command = ["squeue", "--noheader", "--array", "--all", f"--name={JOB_NAME}", "--format=%i"]
    # A user's SQUEUE_STATES, SQUEUE_USERS and the like would filter out live jobs.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    try:
        answer = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=_ANSWER_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise QueueError(f"squeue failed ({error}).") from error
    if answer.returncode:
        raise QueueError(f"squeue failed ({answer.stderr.strip()}).")
    alive = set(answer.stdout.split())
    return {run_id: job for run_id, job in jobs.items() if job in alive}


def insist_on_queue(folder: StudyFolder) -> dict[str, str]:
    """The folder's waiting or running jobs, by run id. If squeue fails, it is asked again.

    In the end it raises InputError, since guessing could submit a run twice.
    """
    jobs = submitted_jobs(folder)
    for seconds in _RETRY_SECONDS:
        with suppress(QueueError):
            return find_queued(jobs)
        time.sleep(seconds)
    try:
        return find_queued(jobs)
    except QueueError as error:
        raise InputError(
            f"{error} Without it we cannot tell which runs are queued. Try again when it answers."
        ) from error


def cancel_jobs(folder: StudyFolder, jobs: dict[str, str]) -> None:
    """Cancels `jobs` (Slurm's job ids, by run id), so that their runs count as missing."""
    if jobs and not subprocess.run(["scancel", "--quiet", *jobs.values()]).returncode:
        for run_id in jobs:
            folder.slurm_job_path(run_id).unlink(missing_ok=True)


def explain_ending(folder: StudyFolder, job: str) -> str | None:
    """Why Slurm ended a job, if its log says so."""
    with suppress(OSError):
        log = folder.slurm_log_path(job).read_text(encoding="utf-8", errors="replace")
        for pattern, ending in _ENDINGS.items():
            if re.search(pattern, log):
                return f"Slurm job {job} {ending}"
    return None


def explain_endings(folder: StudyFolder, jobs: dict[str, str]) -> dict[str, str]:
    """Why Slurm ended each of these jobs, by run id, for those whose log says so."""
    reasons = {run_id: explain_ending(folder, job) for run_id, job in jobs.items()}
    return {run_id: reason for run_id, reason in reasons.items() if reason}


def forget_ended_jobs(folder: StudyFolder, queued: dict[str, str]) -> dict[str, str]:
    """Deletes our record of each job that has left the queue, and returns why Slurm ended it."""
    ended = {run_id: job for run_id, job in submitted_jobs(folder).items() if run_id not in queued}
    for run_id in ended:
        folder.slurm_job_path(run_id).unlink()
    return explain_endings(folder, ended)
