"""Faster CPU versions of a few torch functions, for models that run on transformers' own modules.

A `TorchFunctionMode` swaps them in during a forward pass: cheaper dropout masks, a sparse gradient
for the word embeddings, unfused attention in bfloat16, and for prediction oneDNN's linear layers
and attention that skips masked keys.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers.pytorch_utils import Conv1D

from debias_impact.training.fast_bert.dropout import Masks
from debias_impact.training.fast_bert.projections import onednn_linear, onednn_predicts_faster

_QUERIES_AT_ONCE = 64


def cpu_kernels(model: Any, masks: Masks | None = None) -> AbstractContextManager[object]:
    """A context for forward passes of `model`. Only rounding and dropout's draws differ in it."""
    # Checkpointing repeats the forward pass outside this context, and would draw other masks.
    is_checkpointing = any(vars(part).get("gradient_checkpointing") for part in model.modules())
    if model.device.type != "cpu" or is_checkpointing:
        return nullcontext()
    return _CpuKernels(model.get_input_embeddings().weight, masks or Masks())


def limit_kernel_caches() -> None:
    """Keeps memory flat where nearly every batch has a new shape. Call it before the first one.

    torch and oneDNN would each keep the compiled kernels of the last 1,024 shapes.
    """
    for name in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(name, "48")


def store_weights_by_output(model: Any) -> None:
    """Orders GPT-2's weights in memory as `nn.Linear` does, which oneDNN reads a tenth faster.

    Their shapes and values stay the same.
    """
    for layer in model.modules():
        if isinstance(layer, Conv1D) and layer.weight.device.type == "cpu":
            layer.weight.data = layer.weight.data.T.contiguous().T


class _CpuKernels(TorchFunctionMode):
    """Intercepts torch's dropout, word embedding, attention and linear functions."""

    def __init__(self, word_table: Tensor, masks: Masks) -> None:
        super().__init__()
        self._word_table = word_table
        self._masks = masks
        self._uses_onednn = onednn_predicts_faster()
        self._blocks = lru_cache(maxsize=1)(_visible_blocks)  # all layers have the same mask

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
        is_predicting = not is_autocast and not torch.is_grad_enabled()
        if is_plain:
            attend = self._attend if is_autocast or args[0].dtype == torch.bfloat16 else func
            if is_predicting and _is_one_long_row(kwargs["attn_mask"]):
                return self._attend_in_blocks(attend, args, kwargs)
            return attend(*args, **kwargs)
        if self._uses_onednn and is_predicting and _is_plain_product(args, kwargs):
            if func is functional.linear:
                return onednn_linear(*args)
            if func is torch.addmm and args[0].ndim == 1:  # GPT-2's linear layers
                return onednn_linear(args[1], args[2].T, args[0])
        return func(*args, **kwargs)

    def _attend_in_blocks(
        self, attend: Callable[..., Tensor], args: Sequence[Tensor], kwargs: Mapping[str, Any]
    ) -> Tensor:
        """Where many short sequences share a row, each block of queries sees few of the keys."""
        query, key, value = args
        outputs = []
        for rows, columns, mask in self._blocks(kwargs["attn_mask"]):
            seen = key.index_select(2, columns), value.index_select(2, columns)
            outputs.append(attend(query[:, :, rows], *seen, **{**kwargs, "attn_mask": mask}))
        return torch.cat(outputs, dim=2)

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, **kwargs: Any) -> Tensor:
        """Attention by plain matrix products: in bfloat16, several times as fast as fused."""
        scores = query @ key.mT
        mask = kwargs["attn_mask"].to(scores.dtype)  # float32 weights would triple their memory
        weights = torch.add(mask, scores, alpha=kwargs["scale"]).softmax(-1)
        return self._masks.drop(weights, kwargs["dropout_p"]) @ value


def _is_one_long_row(mask: Tensor) -> bool:
    return mask.ndim == 4 and mask.shape[:2] == (1, 1) and mask.shape[2] > _QUERIES_AT_ONCE


def _visible_blocks(mask: Tensor) -> list[tuple[slice, Tensor, Tensor]]:
    """For each block of an additive mask's queries: its rows, the keys that it sees, its mask."""
    blocks = []
    for start in range(0, mask.shape[2], _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        is_seen = (mask[0, 0, rows] > torch.finfo(mask.dtype).min).any(0)
        columns = is_seen.nonzero()[:, 0] if is_seen.any() else torch.arange(len(is_seen))
        blocks.append((rows, columns, mask[:, :, rows].index_select(3, columns)))
    return blocks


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
