"""Adapters through peft: adding LoRA to a model, and merging any adapter into its weights.

peft is imported where it is used, since most runs and commands never need it.
"""

from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from debias_impact.errors import InputError


def has_adapters(model: Any) -> bool:
    return hasattr(model, "peft_config")


def unwrap(model: Any) -> Any:
    """The transformers model inside what `peft.get_peft_model` returns, else the model itself."""
    return model.get_base_model() if hasattr(model, "get_base_model") else model


def add_lora(model: Any, rank: int, seed: int, *, freeze: Collection[Tensor]) -> None:
    """Adds LoRA adapters of `rank` in place, and freezes the weights in `freeze`.

    BERT's pooler is not frozen, and trains with the task head.
    """
    import peft
    from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as USUAL_TARGETS
    from transformers.pytorch_utils import Conv1D

    in_body = set(model.base_model.modules())
    linears = {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear | Conv1D) and module in in_body and "pooler" not in name
    }
    settings = peft.LoraConfig(
        r=rank,
        lora_alpha=rank,
        target_modules=list(USUAL_TARGETS.get(model.config.model_type, linears)),
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in linears.values()),
    )
    still_trained = [
        weight
        for name, weight in model.named_parameters()
        if weight.requires_grad and (weight not in freeze or "pooler" in name)
    ]
    # With one seed every method starts from the same adapters, whatever it has drawn so far.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        peft.inject_adapter_in_model(settings, model)
    for weight in still_trained:
        weight.requires_grad_()


def check_mergeable(configs: Iterable[Any], whose: str) -> None:
    """Refuse prompt tuning and its kin. `whose` names the adapter, and starts the message."""
    for config in configs:
        if config.is_prompt_learning or config.is_adaption_prompt:
            raise InputError(
                f"{whose} is {config.peft_type.value}, which cannot be merged into a model's "
                "weights. Use one that can, such as LoRA or IA3."
            )


def merge_adapters(model: Any) -> Any:
    """Merges the adapters into the weights, in place, and returns the plain transformers model."""
    plain = unwrap(model)
    _merge_children(plain)
    del plain.peft_config
    return plain


def _merge_children(parent: nn.Module) -> None:
    """Replaces each peft layer below `parent` by its plain layer, with the adapter merged in."""
    # peft's merge_and_unload needs its wrapper, which a method need not have kept.
    from peft.tuners.tuners_utils import BaseTunerLayer

    for name, child in parent.named_children():
        module: Any = child
        if hasattr(type(module), "unload_and_optionally_merge_module"):
            module = module.unload_and_optionally_merge_module(True, False, None)
        elif isinstance(module, BaseTunerLayer):
            module.merge()
            module = module.get_base_layer()
        _merge_children(module)
        setattr(parent, name, module)
