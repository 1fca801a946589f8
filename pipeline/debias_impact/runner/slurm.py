"""Running jobs as Slurm arrays, through submitit."""

import shutil
import time
from collections.abc import Collection, Sequence

import submitit
from submitit.core.utils import FailedJobError

from debias_impact.errors import InputError
from debias_impact.files import write_text
from debias_impact.runner.failures import record_failure
from debias_impact.runner.job import Job
from debias_impact.runner.local import Watcher
from debias_impact.runner.processes import WORKER_ENVIRONMENT
from debias_impact.runner.slurm_queue import JOB_NAME, queued_runs
from debias_impact.runner.worker import run_job

_LONGEST_ARRAY = 1_000  # Slurm's default MaxArraySize
_POLL_SECONDS = 5


def require_slurm() -> None:
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run this on a login node, or without --slurm.")


def run_on_slurm(jobs: Sequence[Job], queued: Collection[str], watcher: Watcher) -> None:
    """Submit the jobs that are not queued yet, and wait for all. Stopping leaves them queued."""
    new = [job for job in jobs if job.run.id not in queued]
    for start in range(0, len(new), _LONGEST_ARRAY):
        _submit(new[start : start + _LONGEST_ARRAY])
    waiting = {job.run.id: job for job in jobs}
    while waiting:
        time.sleep(_POLL_SECONDS)
        alive = queued_runs(jobs[0].folder, waiting)
        for run_id in waiting.keys() - alive:
            job = waiting.pop(run_id)
            watcher.ended(job, _failure(job))


def _submit(jobs: Sequence[Job]) -> None:
    folder, settings = jobs[0].folder, jobs[0].file.study.slurm
    executor = submitit.SlurmExecutor(folder.root / "slurm")
    options = {
        "partition": settings.partition,
        "account": settings.account,
        "gpus_per_node": settings.gpus,
        "mem": settings.memory_gb and f"{settings.memory_gb}G",
    }
    executor.update_parameters(
        job_name=JOB_NAME,
        time=settings.minutes,
        cpus_per_task=settings.cpus,
        array_parallelism=settings.max_jobs,
        setup=[f"export {name}={value}" for name, value in WORKER_ENVIRONMENT.items()],
        **{name: value for name, value in options.items() if value},
    )
    for job in jobs:
        folder.failure_path(job.run.id).unlink(missing_ok=True)
    try:
        submitted = executor.map_array(run_job, jobs, [settings.cpus] * len(jobs))
    except FailedJobError as error:
        raise InputError(f"Slurm refused the jobs. Check [slurm] in the study. {error}") from error
    for job, slurm_job in zip(jobs, submitted, strict=True):
        write_text(folder.slurm_job_path(job.run.id), f"{slurm_job.job_id}\n")


def _failure(job: Job) -> str | None:
    """Judged by the run's files, since a cluster without accounting forgets how a job ended."""
    folder, run_id = job.folder, job.run.id
    slurm_job = folder.slurm_job_path(run_id).read_text().strip()
    folder.slurm_job_path(run_id).unlink()
    if folder.is_done(job.run):
        return None
    if folder.failure_path(run_id).exists():
        return folder.failure_path(run_id).read_text(encoding="utf-8").strip()
    reason = (
        f"Slurm job {slurm_job} ended with no result: it was cancelled, or ran out of time or "
        f"memory. See slurm/{slurm_job}_0_log.err."
    )
    record_failure(folder, run_id, reason)
    return reason
