"""How many worker processes fit this machine, on which devices and with how many threads.

A worker makes one *run* at a time: it fine-tunes or prompts one model on one task.
"""

import os
from collections.abc import Collection
from dataclasses import dataclass

import psutil
import torch

from debias_impact.runner.cgroups import cpu_limit, memory_limit
from debias_impact.study.settings import Prompting, Training
from debias_impact.training.devices import accelerators
from debias_impact.training.loading import load_config
from debias_impact.training.models import ModelSource, OnServer

_LIBRARY_BYTES = 2**30
_COPIES_OF_WEIGHTS = 6  # weights, gradients, two moments, bfloat16 casts, a method's own copy
_ACTIVATION_BYTES_PER_UNIT = 64  # per token, layer and unit of width, if every row is longest
_SMALL_MODEL_BYTES = 2**26  # below this a second thread gains nothing
# Six workers of bert-base kept an H100 90% busy, and held up to 9 GB of its memory each.
_MOST_WORKERS_PER_GPU = 6
_GPU_MEMORY_FACTOR = 1.6  # those 9 GB over the estimate of `_memory_per_run`


@dataclass(frozen=True)
class Workers:
    devices: list[str]  # one per worker
    threads: int

    @property
    def training_at_once(self) -> int:
        """How many runs train at a time. Workers that share a GPU take turns."""
        return len(self.devices) if self.devices[0] == "cpu" else len(set(self.devices))


def choose_workers(
    workloads: Collection[tuple[ModelSource, Training | Prompting]],
    planned_runs: int,
    limit: int | None,
) -> Workers:
    """As many workers as the cores and the memory allow, and at most `limit` (--workers).

    The thread count changes floating-point rounding. So it depends only on the machine and the
    whole study, never on `limit` or the runs left, and a resumed study gives the same table.

    `workloads` are the study's distinct pairs of base model and settings.
    """
    if any(isinstance(model, OnServer) for model, _ in workloads):
        return Workers(["cpu"], 1)  # so that `requests_at_once` holds for the whole study
    cores = usable_cores()
    need = max(_memory_per_run(model, training) for model, training in workloads)
    memory = psutil.virtual_memory()
    total = min(memory.total, memory_limit() or memory.total)
    fitting_now = max(1, min(memory.available, total) // need)
    if devices := accelerators():
        most = min(cores, fitting_now, limit or cores)
        if any(isinstance(settings, Prompting) for _, settings in workloads):
            return Workers(list(map(str, devices))[:most], 1)  # one worker's passes fill a GPU
        return Workers(_share_devices(devices, need)[:most], 1)
    side_by_side = max(1, min(cores, planned_runs, total // need))
    is_small = max(model.weight_bytes for model, _ in workloads) < _SMALL_MODEL_BYTES
    threads = 1 if is_small else cores // side_by_side
    return Workers(["cpu"] * min(side_by_side, fitting_now, limit or cores), threads)


def _share_devices(devices: list[torch.device], need: int) -> list[str]:
    """A device for each worker that fits, in round-robin order, so that a prefix is balanced."""
    counts = {str(device): _workers_fitting(device, need) for device in devices}
    turns = range(_MOST_WORKERS_PER_GPU)
    return [device for turn in turns for device, count in counts.items() if turn < count]


def _workers_fitting(device: torch.device, need: int) -> int:
    """How many workers that each `need` so many bytes fit in a GPU's memory. At least one."""
    if device.type != "cuda":
        return 1
    memory = torch.cuda.get_device_properties(device).total_memory
    return max(1, int(memory // (_GPU_MEMORY_FACTOR * need)))


def usable_cores() -> int:
    """How many cores this process may run on, within a container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(allowed or 1, cpu_limit() or allowed or 1))


def _memory_per_run(model: ModelSource, training: Training | Prompting) -> int:
    """An upper estimate of the bytes that one run takes, activations included."""
    if isinstance(training, Prompting):
        return 2 * _LIBRARY_BYTES + model.weight_bytes
    config = load_config(model).get_text_config()  # a model that also reads images nests it
    units = (
        training.batch_size * training.max_length * config.num_hidden_layers * config.hidden_size
    )
    weights = _COPIES_OF_WEIGHTS * model.weight_bytes
    return int(_LIBRARY_BYTES + weights + _ACTIVATION_BYTES_PER_UNIT * units)
