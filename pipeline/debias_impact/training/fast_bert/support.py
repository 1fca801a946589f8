"""Which models and devices can use each of our speed-ups for BERT and RoBERTa.

They are *packing* (a forward pass with no padding), *flattening* (all trained weights in one
tensor, for a CUDA graph) and flash attention. "Stock" means as transformers defines it.
"""

from typing import Any

import torch
from torch import nn

from debias_impact.training.fast_bert.projections import projection_layers, projection_parameters
from debias_impact.training.lora import has_adapters, unwrap

_FAMILIES = ("bert", "roberta", "xlm-roberta")
_PLAIN_LAYERS = (nn.Linear, nn.LayerNorm, nn.Embedding, nn.Dropout, nn.ModuleList, nn.Tanh)
_FLASH_HEAD_SIZES = range(8, 129, 8)


def can_pack(model: Any) -> bool:
    """Whether `PackedEncoder` computes what the model's own forward pass would.

    False for other architectures, and once a method has replaced or hooked an inner module.
    An adapter on a linear layer does not count as replacing it.
    """
    config, base = model.config, unwrap(model).base_model
    if config.model_type not in _FAMILIES or config.is_decoder:
        return False
    if getattr(config, "position_embedding_type", "absolute") != "absolute":
        return False
    parts = [*base.embeddings.modules(), *base.encoder.modules()]
    adapted = _adapted_modules(model)
    if not all(_is_stock(part) or part in adapted for part in parts):
        return False
    if any(map(_is_hooked, [model, unwrap(model), base, *parts])):
        return False
    linears = {linear for group in projection_layers(model) for linear in group} - adapted
    norms = [
        block.LayerNorm
        for layer in base.encoder.layer
        for block in (layer.attention.output, layer.output)
    ]
    are_linears_plain = all(type(part) is nn.Linear and part.bias is not None for part in linears)
    return are_linears_plain and all(type(norm) is nn.LayerNorm for norm in norms)


def can_flatten(model: Any) -> bool:
    """Whether `FlatWeights` and a CUDA graph can train the model: no hook or tied weight in it.

    Its weights may be frozen, but query, key and value only together, since they become one.
    """
    weights = [weight for _, weight in model.named_parameters(remove_duplicate=False)]
    return (
        all(_is_stock(module) and not _is_hooked(module) for module in model.modules())
        and len(set(weights)) == len(weights)
        and not any(
            weight._backward_hooks or weight._post_accumulate_grad_hooks for weight in weights
        )
        and all(weight.dtype == torch.float32 for weight in weights)
        and all(
            len({weight.requires_grad for weight in group}) == 1
            for group in projection_parameters(model)
        )
    )


def can_use_flash(model: Any, precision: torch.dtype) -> bool:
    """Whether flash attention supports this precision, head size and device."""
    head_size = model.config.hidden_size // model.config.num_attention_heads
    is_half = precision != torch.float32
    return is_half and head_size in _FLASH_HEAD_SIZES and is_ampere_or_newer(model.device)


def is_ampere_or_newer(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_properties(device).major >= 8


def describe_error(error: Exception) -> str:
    """One short line, for the warning that a faster way was given up."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"


def _adapted_modules(model: Any) -> set[nn.Module]:
    """peft's modules in the encoder. Empty on a GPU, where adapters take the stock forward pass."""
    if not has_adapters(model) or model.device.type != "cpu":
        return set()
    layers = unwrap(model).base_model.encoder.modules()
    tuners = (layer for layer in layers if type(layer).__module__.startswith("peft.tuners."))
    return {part for tuner in tuners for part in tuner.modules()}


def _is_stock(module: nn.Module) -> bool:
    return type(module) in _PLAIN_LAYERS or type(module).__module__.startswith("transformers.")


def _is_hooked(module: nn.Module) -> bool:
    hooks = (module._forward_hooks, module._forward_pre_hooks, module._backward_hooks)
    return any(hooks) or "forward" in vars(module)
