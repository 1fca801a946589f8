"""What a worker process does with a job: it makes one run, and records its log and any failure.

A *run* fine-tunes or prompts one model on one task with one seed. A *private* study stores none of
its examples' text, so its logs must not quote any.
"""

import os
import random
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import torch

from debias_impact.errors import EndpointError, InputError
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.failures import is_full_disk, record_failure
from debias_impact.runner.job import Job, complete
from debias_impact.training.devices import best_device

_experiments: dict[Path, Experiment] = {}  # by study file, so that a worker loads its data once


def run_job(
    job: Job,
    threads: int,
    device: str | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> str | None:
    """Completes one run, with its output going to its log. Returns why it failed, or None."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments for rare words decay into slow denormals
    # cuDNN's attention plans anew for each shape, which halves the stock model's speed.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # A plug-in that draws from the global generators is as repeatable as our own methods.
    random.seed(job.run.seed)
    np.random.seed(job.run.seed)  # noqa: NPY002
    experiment = _experiments.setdefault(job.file.path, Experiment(job.file))
    is_private = not job.file.study.store_text
    log_path = job.folder.log_path(job.run.id)
    log_path.parent.mkdir(exist_ok=True)
    with (
        log_path.open("a", encoding="utf-8", buffering=1) as log,
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        redirect_stdout(nowhere if is_private else log),
        redirect_stderr(nowhere if is_private else log),
    ):
        log.write(f"{_now()} started {job.run.description}\n")
        try:
            complete(job, experiment, torch.device(device or best_device()), on_progress)
        except Exception as error:
            reason = _reason(error, is_private)
            if not isinstance(error, EndpointError):  # no line of ours is at fault
                log.writelines(traceback.format_tb(error.__traceback__))
            log.write(f"{reason}\n")
            record_failure(job.folder, job.run.id, reason)
            return reason
        log.write(f"{_now()} finished\n")
    return None


def _reason(error: Exception, is_private: bool) -> str:
    """The error in one line. A study that stores no text gets none that could quote an example."""
    if isinstance(error, InputError):
        return str(error)
    if is_private and not isinstance(error, ArithmeticError) and not is_full_disk(str(error)):
        return f"{type(error).__name__} (its message may quote an example, and store_text is false)"
    return f"{type(error).__name__}: {error}"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
