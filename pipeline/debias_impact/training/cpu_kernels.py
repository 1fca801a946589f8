"""Faster CPU versions of four torch functions, for models that run on transformers' own modules.

A `TorchFunctionMode` swaps them in during a forward pass: cheaper dropout masks, a sparse gradient
for the word embeddings, unfused attention in bfloat16, and oneDNN's linear layers for prediction.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from debias_impact.training.fast_bert.dropout import Masks
from debias_impact.training.fast_bert.projections import onednn_linear, onednn_predicts_faster


def cpu_kernels(model: Any, masks: Masks | None = None) -> AbstractContextManager[object]:
    """A context for forward passes of `model`. Only rounding and dropout's draws differ in it."""
    # Checkpointing repeats the forward pass outside this context, and would draw other masks.
    is_checkpointing = any(vars(part).get("gradient_checkpointing") for part in model.modules())
    if model.device.type != "cpu" or is_checkpointing:
        return nullcontext()
    return _CpuKernels(model.get_input_embeddings().weight, masks or Masks())


class _CpuKernels(TorchFunctionMode):
    """Intercepts torch's dropout, word embedding, attention and linear functions."""

    def __init__(self, word_table: Tensor, masks: Masks) -> None:
        super().__init__()
        self._word_table = word_table
        self._masks = masks
        self._uses_onednn = onednn_predicts_faster()

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func is functional.dropout and kwargs["training"] and kwargs["p"] < 1:
            return self._masks.drop(args[0], kwargs["p"])
        if func is functional.embedding and args[1] is self._word_table:
            # A dense gradient of GPT-2's table takes as long as the rest of the step.
            return func(*args, **{**kwargs, "sparse": True})
        is_autocast = torch.is_autocast_enabled("cpu")
        is_plain = func is functional.scaled_dot_product_attention and _is_plain_attention(kwargs)
        if is_plain and (is_autocast or args[0].dtype == torch.bfloat16):
            return self._attend(args, kwargs)
        is_predicting = not is_autocast and not torch.is_grad_enabled()
        if self._uses_onednn and is_predicting and _is_plain_product(args, kwargs):
            if func is functional.linear:
                return onednn_linear(*args)
            if func is torch.addmm and args[0].ndim == 1:  # GPT-2's linear layers
                return onednn_linear(args[1], args[2].T, args[0])
        return func(*args, **kwargs)

    def _attend(self, args: Sequence[Tensor], kwargs: Mapping[str, Any]) -> Tensor:
        """Attention by plain matrix products: in bfloat16, several times as fast as fused."""
        query, key, value = args
        scores = query @ key.mT
        mask = kwargs["attn_mask"].to(scores.dtype)  # float32 weights would triple their memory
        weights = torch.add(mask, scores, alpha=kwargs["scale"]).softmax(-1)
        return self._masks.drop(weights, kwargs["dropout_p"]) @ value


def _is_plain_attention(kwargs: Mapping[str, Any]) -> bool:
    """Whether attention has just an additive mask, as when several sequences share a row."""
    if kwargs.keys() != {"attn_mask", "dropout_p", "scale", "is_causal"} or kwargs["is_causal"]:
        return False
    mask = kwargs["attn_mask"]
    return mask is not None and mask.is_floating_point() and kwargs["scale"] is not None


def _is_plain_product(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether these could be a linear layer's arguments: three, the second a float32 matrix."""
    is_matrix = len(args) == 3 and isinstance(args[1], Tensor) and args[1].ndim == 2
    return is_matrix and not kwargs and args[1].dtype == torch.float32
