"""Which device and precision to train with."""

import torch

CPU = torch.device("cpu")


def accelerators() -> list[torch.device]:
    if torch.cuda.is_available():
        return [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    return [torch.device("mps")] if torch.backends.mps.is_available() else []


def best_device() -> torch.device:
    return next(iter(accelerators()), CPU)


def training_precision(device: torch.device) -> torch.dtype:
    """The type of the matrix products: bfloat16 where the hardware has it, as emulation is slow."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if has_bfloat16 else torch.float32
