"""Submitting runs as Slurm job arrays, through submitit.

Each job makes one *run*: it fine-tunes or prompts one model on one task with one seed.
"""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import submitit
from submitit.core.utils import FailedJobError

from debias_impact.errors import InputError
from debias_impact.files import write_text
from debias_impact.runner.failures import record_failure
from debias_impact.runner.job import Job
from debias_impact.runner.processes import WORKER_ENVIRONMENT
from debias_impact.runner.slurm_queue import JOB_NAME
from debias_impact.runner.worker import run_job
from debias_impact.study.sbatch_options import overriding_variables
from debias_impact.study.settings import Slurm
from debias_impact.training.devices import accelerators

_LONGEST_ARRAY = 1_000  # Slurm's default MaxArraySize


def require_slurm() -> None:
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run this on a login node, or without --slurm.")


def submit_jobs(jobs: Sequence[Job], queued: Mapping[str, str]) -> None:
    """Submits the jobs that are not queued yet. `queued` maps run ids to Slurm's job ids.

    Slurm can limit how many jobs run at once only within an array. So a new array waits for the
    earlier ones, unless all their jobs together are within the study's `max_jobs`.
    """
    new = [job for job in jobs if job.run.id not in queued]
    earlier = list(queued.values())
    for start in range(0, len(new), _LONGEST_ARRAY):
        array = new[start : start + _LONGEST_ARRAY]
        fits = len(earlier) + len(array) <= _most_at_once(array[0])
        earlier += _submit_array(array, after=() if fits else earlier)


def _most_at_once(job: Job) -> int:
    """One job at a time asks an endpoint, so that `requests_at_once` holds for the whole study."""
    study = job.file.study
    return 1 if study.served else study.slurm.max_jobs


def _submit_array(jobs: Sequence[Job], after: Collection[str]) -> list[str]:
    """Submits one job array, to start once the jobs `after` have ended. Returns each Slurm id."""
    folder, settings = jobs[0].folder, jobs[0].file.study.slurm
    options = _sbatch_options(settings, after)
    for variable in overriding_variables(options):
        os.environ.pop(variable, None)
    executor = submitit.SlurmExecutor(folder.slurm_path)
    executor.update_parameters(
        additional_parameters=options,
        time=settings.minutes,
        array_parallelism=_most_at_once(jobs[0]),
        # srun would start a copy on each CPU of an exclusive node, and from Slurm 22.05 to 23.02
        # it does not inherit --cpus-per-task. The batch script itself has the whole allocation.
        use_srun=False,
        wckey=None,  # some clusters reject the one that submitit sends
        signal_delay_s=0,  # or submitit ends a run 90 seconds before its time is up
        setup=[f"export {name}={value}" for name, value in WORKER_ENVIRONMENT.items()],
    )
    for job in jobs:
        folder.failure_path(job.run.id).unlink(missing_ok=True)
    try:
        slurm_ids = [submitted.job_id for submitted in executor.map_array(_run_on_node, jobs)]
    except FailedJobError as error:
        raise InputError(f"Slurm refused the jobs. Check [slurm] in the study. {error}") from error
    for job, slurm_id in zip(jobs, slurm_ids, strict=True):
        write_text(folder.slurm_job_path(job.run.id), f"{slurm_id}\n")
    return slurm_ids


def _sbatch_options(settings: Slurm, after: Collection[str]) -> dict[str, Any]:
    """The value of each #SBATCH line that we write. `after` are the jobs to wait for."""
    ours = {
        "job_name": JOB_NAME,
        "ntasks": 1,
        "partition": settings.partition,
        "account": settings.account,
        "gpus_per_node": settings.gpus,
        "mem": settings.memory_gb and f"{settings.memory_gb}G",
        "time": settings.minutes,
        "cpus_per_task": settings.cpus,
    }
    options = {name: value for name, value in ours.items() if value}
    # With underscores, an option takes the place of submitit's own of that name.
    for name, value in settings.options.items():
        if value is not False:
            options[name.replace("-", "_")] = value
    if after:
        arrays = sorted({slurm_id.partition("_")[0] for slurm_id in after})
        conditions = (options.get("dependency"), f"afterany:{':'.join(arrays)}")
        options["dependency"] = ",".join(str(condition) for condition in conditions if condition)
    return options


def _run_on_node(job: Job) -> None:
    """Makes the job's run on the compute node, unless it is done or its GPU cannot be used."""
    settings = job.file.study.slurm
    # A slow file system may have hidden a finished run from the command that submitted this.
    if job.folder.is_done(job.run):
        return
    if settings.gpus and not accelerators():  # on the CPU it would hold the GPU idle for hours
        reason = (
            "torch cannot use the GPU that Slurm gave this job. Install a CUDA build of torch "
            "that supports it, or choose another `partition` under [slurm]."
        )
        record_failure(job.folder, job.run.id, reason)
        return
    run_job(job, settings.cpus)
