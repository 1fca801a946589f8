"""Self-attention in a packed batch, whose rows lie end to end and must not see each other.

A row is one example's tokens. `rate` is the dropout rate of the attention weights, and `qkv` is
query, key and value side by side. Both classes have `attend`, for every token, and `attend_from`,
for the last layer, where the head reads only one token of each row, such as [CLS].
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from debias_impact.training.fast_bert.dropout import Masks
from debias_impact.training.fast_bert.grouped_attention import (
    HALF_LENGTH_MULTIPLE,
    SelfAttention,
    SlotLayout,
    key_bias,
)
from debias_impact.training.fast_bert.projections import LinearProjection
from debias_impact.training.packing import PackedBatch


class FlashAttention:
    """Needs half precision and an Ampere or newer GPU. It can be recorded in a CUDA graph."""

    def __init__(self, batch: PackedBatch, heads: int) -> None:
        self._batch = batch
        self._heads = heads

    def attend(self, qkv: Tensor, rate: float) -> Tensor:
        """[tokens, 3 * width] -> [tokens, width]"""
        query, key, value = qkv.unflatten(1, (3, self._heads, -1)).unbind(1)
        bounds, longest = self._batch.bounds, self._batch.longest
        # torch's public varlen_attn has no dropout. The flags are is_causal and return_debug_mask.
        context, *_ = torch.ops.aten._flash_attention_forward(
            query, key, value, bounds, bounds, longest, longest, rate, False, False
        )
        return context.flatten(1)

    def attend_from(
        self, tokens: Tensor, inputs: Tensor, qkv: LinearProjection, rate: float
    ) -> Tensor:
        """[rows, width]: attention's output for just `tokens`, one of each row."""
        return self.attend(qkv(inputs), rate).index_select(0, tokens)


class GroupedAttention:
    """Attention in plain torch operations, for any device and precision.

    It reads the rows' lengths on the host, so a CUDA graph cannot record it.
    """

    def __init__(
        self, batch: PackedBatch, heads: int, precision: torch.dtype, masks: Masks
    ) -> None:
        self._lengths: np.ndarray = np.diff(batch.bounds.cpu().long().numpy())
        self._multiple = 1 if precision == torch.float32 else HALF_LENGTH_MULTIPLE
        self._layout = SlotLayout(self._lengths, heads, batch.ids.device, self._multiple)
        self._heads = heads
        self._masks = masks

    def attend(self, qkv: Tensor, rate: float) -> Tensor:
        return SelfAttention.apply(qkv, self._layout, rate, self._masks)

    def attend_from(
        self, tokens: Tensor, inputs: Tensor, qkv: LinearProjection, rate: float
    ) -> Tensor:
        """[rows, width]: attention's output for just `tokens`, one of each row.

        With one query per row, the key weights can be applied to the query, and the value weights
        to the weighted sum, instead of to every token. The key bias cancels in the softmax.
        """
        heads, width = self._heads, inputs.shape[1]
        size = width // heads
        query_weight, key_weight, value_weight = qkv.weight.view(3, heads, size, width)
        query_bias, _, value_bias = qkv.bias.view(3, heads, 1, size)
        query = functional.linear(
            inputs.index_select(0, tokens), query_weight.flatten(0, 1), query_bias.flatten()
        )
        # [heads, rows, width]: its dot product with a token's input is that token's attention logit
        folded = torch.bmm(query.view(-1, heads, size).transpose(0, 1) * size**-0.5, key_weight)
        padded, bias = self._pad_rows(inputs)
        weights = (folded.transpose(0, 1) @ padded.mT + bias).softmax(-1)  # [rows, heads, length]
        weights = self._masks.drop(weights, rate)
        mixed = (weights.to(inputs.dtype) @ padded).transpose(0, 1)
        # After dropout the weights no longer sum to 1, so the value bias is scaled by their sum.
        total_bias = (weights.sum(-1).T[..., None] * value_bias).to(inputs.dtype)
        return torch.baddbmm(total_bias, mixed, value_weight.mT).transpose(0, 1).flatten(1)

    def _pad_rows(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The inputs padded to [rows, length, width], and a [rows, 1, length] mask to add."""
        lengths = self._lengths[:-1]  # the last is the filler that rounds up the batch's size
        offsets = np.arange(lengths.max() + -lengths.max() % self._multiple)
        is_real = offsets < lengths[:, None]
        tokens = (lengths.cumsum() - lengths)[:, None] + offsets * is_real
        index, bias = (
            torch.from_numpy(array).to(inputs.device)
            for array in (tokens.ravel(), key_bias(is_real))
        )
        return inputs.index_select(0, index).unflatten(0, tokens.shape), bias[:, None]


Attention = FlashAttention | GroupedAttention
