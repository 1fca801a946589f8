"""Making runs in worker processes on this machine.

A *run* fine-tunes or prompts one model on one task with one seed, and a `Job` is a run to make. A
process pool breaks as a whole when one process dies. So each worker has a pool of its own, and its
death fails only the run that it was making.
"""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from debias_impact.errors import InputError
from debias_impact.runner.failures import (
    ENDPOINT_STOP,
    is_endpoint_fault,
    is_full_disk,
    record_failure,
)
from debias_impact.runner.job import Job
from debias_impact.runner.processes import worker_context
from debias_impact.runner.resources import Workers
from debias_impact.runner.worker import run_job
from debias_impact.training.gpu_turns import gpu_turns

_POLL_SECONDS = 0.25
_shared: dict[str, Any] = {}  # in a worker: where it posts its progress


class Watcher(Protocol):
    """Is told of each job's progress and end, as a progress bar needs."""

    def advanced(self, job: Job, fraction: float) -> None: ...
    def ended(self, job: Job, failure: str | None) -> None: ...


class _Worker:
    """One worker process on one device. After a stop, the next job starts a new process."""

    def __init__(self, device: str, threads: int, lock_folder: Path) -> None:
        self.device, _, index = device.partition(":")
        self.threads = threads
        self.environment = {"CUDA_VISIBLE_DEVICES": _visible_gpu(int(index))} if index else {}
        self.gpu_lock = lock_folder / f"gpu-{index}.lock" if index else None
        self.context = worker_context()
        # Plain shared numbers: a queue's lock could die with the worker that holds it.
        self.fraction = self.context.RawValue("d")
        self.pid = self.context.RawValue("q")
        self.pool: ProcessPoolExecutor | None = None

    def start(self, job: Job) -> Future[str | None]:
        environment = dict(os.environ) | self.environment
        self.pool = self.pool or ProcessPoolExecutor(
            1, self.context, _set_up, (self.fraction, self.pid, environment, self.gpu_lock)
        )
        self.fraction.value = 0
        try:
            return self.pool.submit(_run_posting_progress, job, self.threads, self.device)
        except BrokenProcessPool:  # it died between two jobs
            self.stop()
            return self.start(job)

    def stop(self, *, at_once: bool = False) -> None:
        if at_once and self.pid.value:
            with suppress(ProcessLookupError):
                os.kill(self.pid.value, signal.SIGTERM)
        if self.pool:
            self.pool.shutdown(wait=not at_once, cancel_futures=True)
        self.pool, self.pid.value = None, 0


def _visible_gpu(index: int) -> str:
    """The value of CUDA_VISIBLE_DEVICES that shows a worker only our GPU of this index."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[index].strip() if visible else str(index)


def run_locally(jobs: Sequence[Job], workers: Workers, watcher: Watcher) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as lock_folder:
        everyone = [
            _Worker(device, workers.threads, Path(lock_folder)) for device in workers.devices
        ]
        _hand_out(jobs, everyone, watcher)


def _hand_out(jobs: Sequence[Job], everyone: list[_Worker], watcher: Watcher) -> None:
    """Gives each job to the next idle worker, and reports progress until all have ended."""
    waiting = deque(jobs)
    idle = everyone[::-1]
    busy: dict[Future[str | None], tuple[_Worker, Job]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                worker, job = idle.pop(), waiting.popleft()
                job.folder.failure_path(job.run.id).unlink(missing_ok=True)
                busy[worker.start(job)] = worker, job
            for future in wait(busy, _POLL_SECONDS, FIRST_COMPLETED).done:
                worker, job = busy.pop(future)
                if failure := _failure(future, job):
                    worker.stop()  # a failed run may have left the device or the heap unusable
                idle.append(worker)
                watcher.ended(job, failure)
                if failure and is_endpoint_fault(failure):
                    raise InputError(ENDPOINT_STOP)
                if failure and is_full_disk(failure):  # every later run would train for nothing
                    raise InputError(
                        f"The disk under {job.folder.root} is full. Free some space and repeat the "
                        "command; finished runs are kept."
                    )
            for worker, job in busy.values():
                watcher.advanced(job, worker.fraction.value)
    finally:
        for worker in everyone:
            worker.stop(at_once=True)


def _failure(future: Future[str | None], job: Job) -> str | None:
    """Why a finished job failed, or None."""
    try:
        return future.result()
    except BrokenProcessPool:
        reason = "Its worker died, most often because memory ran out. Try fewer --workers."
    except (Exception, SystemExit) as error:  # its log could not be written, or a plug-in exited
        reason = f"{type(error).__name__}: {error}"
    record_failure(job.folder, job.run.id, reason)
    return reason


def _set_up(fraction: Any, pid: Any, environment: dict[str, str], gpu_lock: Path | None) -> None:
    """Runs once in each new worker process."""
    os.environ.update(environment)  # the fork server has the environment that it started with
    gpu_turns.lock_path = gpu_lock
    _shared["fraction"], pid.value = fraction, os.getpid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Exits this worker when its parent dies, so that no orphan goes on training."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_posting_progress(job: Job, threads: int, device: str) -> str | None:
    return run_job(job, threads, device, lambda done: setattr(_shared["fraction"], "value", done))
