"""Which of a folder's runs Slurm still holds. Without accounting, only squeue knows."""

import shutil
import subprocess
from collections.abc import Iterable

from debias_impact.errors import InputError
from debias_impact.store.folder import StudyFolder

JOB_NAME = "debias-impact"


def queued_runs(folder: StudyFolder, run_ids: Iterable[str]) -> set[str]:
    """The runs whose last job is waiting or running."""
    paths = {run_id: folder.slurm_job_path(run_id) for run_id in run_ids}
    jobs = {run_id: path.read_text().strip() for run_id, path in paths.items() if path.exists()}
    if not jobs or not shutil.which("squeue"):
        return set()
    command = ["squeue", "--noheader", "--array", "--all", f"--name={JOB_NAME}", "--format=%i"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise InputError(
            f"squeue failed, so we cannot tell which runs are queued: {answer.stderr.strip()} "
            "Try again when Slurm answers."
        )
    alive = set(answer.stdout.split())
    return {run_id for run_id, job in jobs.items() if job in alive}
