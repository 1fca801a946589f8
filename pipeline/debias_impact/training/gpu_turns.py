"""A lock by which worker processes that share a GPU take turns to train with CUDA graphs.

Replaying their graphs one worker at a time is faster than all at once.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock


@dataclass
class GpuTurns:
    lock_path: Path | None = None  # None in a process that shares its GPU with no other worker
    seconds_waited: float = 0

    @contextmanager
    def take(self) -> Iterator[None]:
        """Waits for the GPU. The lock is a file's, so a worker that dies gives it up."""
        if self.lock_path is None:
            yield
            return
        asked = time.monotonic()
        with FileLock(self.lock_path):
            self.seconds_waited += time.monotonic() - asked
            yield


gpu_turns = GpuTurns()
