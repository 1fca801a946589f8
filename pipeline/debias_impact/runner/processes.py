"""How worker processes start. Light to import, so that they can start before torch is loaded."""

import multiprocessing
import os
import sys
from multiprocessing import forkserver
from typing import Any

WORKER_ENVIRONMENT = {
    # glibc returns large blocks to the system, and faulting them in again costs each step.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "TOKENIZERS_PARALLELISM": "false",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # for repeatable sums on CUDA
}
_PRELOADED = ["debias_impact.runner.worker", "transformers.models.bert.modeling_bert"]


def worker_context() -> Any:
    """On Linux one server imports the libraries while we plan, and workers are forked from it."""
    os.environ.update(WORKER_ENVIRONMENT)
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    multiprocessing.set_forkserver_preload(_PRELOADED)
    forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")
