"""Each contender runs in a fresh process, which gives it a peak memory of its own."""

import multiprocessing
import os
import resource
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from typing import Any, NamedTuple
from unittest.mock import patch

from debias_impact.runner.processes import WORKER_ENVIRONMENT


class Measured(NamedTuple):
    value: Any
    peak_gb: float


def _call(side, function, arguments):
    value = getattr(import_module(f"benchmarks.training.{side}"), function)(*arguments)
    return Measured(value, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)


def measure(name, *arguments, copies=1):
    """Runs "ours.f" or "peer.f". The values of copies that run side by side are added up."""
    side, function = name.split(".")
    with (
        patch.dict(os.environ, WORKER_ENVIRONMENT if side == "ours" else {}),
        ProcessPoolExecutor(copies, multiprocessing.get_context("spawn")) as pool,
    ):
        started = [pool.submit(_call, side, function, arguments) for _ in range(copies)]
        found = [each.result() for each in started]
    return (
        found[0] if copies == 1 else Measured(sum(each.value for each in found), found[0].peak_gb)
    )
