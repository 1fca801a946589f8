"""Which device and precision to train with."""

import os

import torch

from debias_impact.errors import unknown

CPU = torch.device("cpu")
_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def accelerators() -> list[torch.device]:
    if torch.cuda.is_available():
        return [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    return [torch.device("mps")] if torch.backends.mps.is_available() else []


def best_device() -> torch.device:
    return next(iter(accelerators()), CPU)


def requested_precision() -> torch.dtype | None:
    """Set by users who finish a study on other hardware than it began on."""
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
