"""Which device and precision to train with."""

import logging
import os
from functools import cache

import torch

from debias_impact.errors import unknown

CPU = torch.device("cpu")
_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def accelerators() -> list[torch.device]:
    """The GPUs that this build of torch can run on."""
    if torch.cuda.is_available():
        gpus = (torch.device("cuda", index) for index in range(torch.cuda.device_count()))
        return list(filter(_has_kernels, gpus))
    return [torch.device("mps")] if torch.backends.mps.is_available() else []


def _has_kernels(gpu: torch.device) -> bool:
    """Whether this build of torch was compiled for the GPU. Warns once if it was not.

    torch lists every GPU as available, even one that it cannot run on, such as a V100.
    """
    if torch.version.hip:  # AMD's architectures have names of another kind
        return True
    major, minor = torch.cuda.get_device_capability(gpu)
    for target in torch.cuda.get_arch_list():  # such as "sm_86", "sm_90a" or "compute_120"
        kind, number = target.rstrip("af").split("_")
        built_for = divmod(int(number), 10)
        # A binary ("sm") runs within its major version, and PTX ("compute") on any later GPU.
        if built_for <= (major, minor) and (kind == "compute" or built_for[0] == major):
            return True
    _warn_once(
        f"GPU {gpu.index} is not used: torch {torch.__version__} has no kernels for its compute "
        f"capability, {major}.{minor}. See https://pytorch.org/get-started/locally/ for a build "
        "that has."
    )
    return False


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def best_device() -> torch.device:
    return next(iter(accelerators()), CPU)


def requested_precision() -> torch.dtype | None:
    """The precision that the environment variable DEBIAS_IMPACT_PRECISION asks for, if any.

    It lets a study keep its precision when it moves to other hardware.
    """
    name = os.environ.get("DEBIAS_IMPACT_PRECISION")
    if name and name not in _PRECISIONS:
        raise unknown("DEBIAS_IMPACT_PRECISION", name, _PRECISIONS)
    return _PRECISIONS[name] if name else None


def training_precision(device: torch.device) -> torch.dtype:
    """The type of the matrix products: bfloat16 where the hardware has it, as emulation is slow."""
    if requested := requested_precision():
        return requested
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if has_bfloat16 else torch.float32
