"""How worker processes start. Light to import, so that they can start before torch is loaded."""

import multiprocessing
import os
import signal
import sys
from multiprocessing import forkserver, resource_tracker
from typing import Any

WORKER_ENVIRONMENT = {
    # glibc returns large blocks to the system, and faulting them in again costs each step.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    # Its caches of small blocks keep freed tensors from merging, so the heap would keep growing.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
    "TOKENIZERS_PARALLELISM": "false",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # for repeatable sums on CUDA
}
_PRELOADED = ["debias_impact.runner.worker", "transformers.models.bert.modeling_bert"]


def worker_context() -> Any:
    """The multiprocessing context in which workers start. It also sets their environment.

    On Linux a fork server imports the libraries while we plan, and workers are forked from it.
    Elsewhere they are spawned.
    """
    os.environ.update(WORKER_ENVIRONMENT)
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    multiprocessing.set_forkserver_preload(_PRELOADED)
    # Ctrl-C is ours to handle, so the server starts with it blocked. The tracker would unblock it.
    resource_tracker.ensure_running()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return multiprocessing.get_context("forkserver")
