"""Self-attention over sequences laid end to end, for where flash attention cannot run, as on a CPU.

It uses length bucketing: sequences of similar length form a *group* and are padded only within it,
and each group takes plain batched matrix products. A *slot* is one attention head's vector at one
position of a group. A group's slots lie together, as [sequence, head, position].
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from debias_impact.training.fast_bert.dropout import Masks

# On a CPU, another group costs about as much as this many padded positions times heads.
_PADDING_PER_GROUP = 100
# oneDNN compiles a bfloat16 kernel for every new shape, so lengths are rounded up to few.
HALF_LENGTH_MULTIPLE = 8


@dataclass(frozen=True)
class _Group:
    slots: slice
    length: int
    key_bias: Tensor  # [sequences * heads, 1, length]: -inf on padding

    def of(self, slots: Tensor) -> Tensor:
        """[..., slots, size] -> [..., sequences * heads, length, size]"""
        return slots[..., self.slots, :].unflatten(-2, (-1, self.length))


class SlotLayout:
    """The indices that gather a batch's tokens into slots and back. All layers share them.

    `source` gives each slot's place in [tokens * heads], and `slot` is the way back. `qkv_source`
    and `qkv_slot` do the same for query, key and value at once. `padding` lists the slots that hold
    no real token.
    """

    def __init__(
        self, lengths: np.ndarray, heads: int, device: torch.device, multiple: int = 1
    ) -> None:
        self.heads = heads
        self.groups: list[_Group] = []
        sources, are_real, first = [], [], 0
        starts = lengths.cumsum() - lengths
        allowed = _PADDING_PER_GROUP / heads if device.type == "cpu" else np.inf
        rounded = lengths + -lengths % multiple
        for members in _similar_lengths(rounded, allowed):
            length = rounded[members[0]]
            is_real = (np.arange(length) < lengths[members, None, None]).repeat(heads, axis=1)
            tokens = starts[members, None, None] + np.arange(length) * is_real
            sources.append((tokens * heads + np.arange(heads)[:, None]).ravel())
            are_real.append(is_real.ravel())
            bias = torch.from_numpy(key_bias(is_real)).view(-1, 1, length).to(device)
            self.groups.append(_Group(slice(first, first + is_real.size), length, bias))
            first += is_real.size
        source, real = np.concatenate(sources), np.concatenate(are_real)
        slot = np.empty(real.sum(), np.int64)
        slot[source[real]] = np.flatnonzero(real)
        parts = np.arange(3)[:, None]  # query, key, value
        qkv_source = source + (source // heads * 2 + parts) * heads
        qkv_slot = slot.reshape(-1, 1, heads) + parts * len(source)
        self.source, self.slot, self.qkv_source, self.qkv_slot, self.padding = (
            torch.from_numpy(index.ravel()).to(device)
            for index in (source, slot, qkv_source, qkv_slot, np.flatnonzero(~real))
        )


def key_bias(is_real: np.ndarray) -> np.ndarray:
    """The mask to add to attention scores: 0 for a real token, and -inf for padding."""
    return np.where(is_real, np.float32(0), np.float32(-np.inf))


def _similar_lengths(lengths: np.ndarray, allowed_padding: float) -> Iterator[np.ndarray]:
    """Yields each group's indices, longest first, with at most `allowed_padding` in a group."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        padding = (lengths[order[0]] - lengths[order]).cumsum()
        size = padding.searchsorted(allowed_padding, side="right")
        yield order[:size]
        order = order[size:]


class SelfAttention(torch.autograd.Function):
    """[tokens, 3 * width] -> [tokens, width], with the softmax in float32.

    The backward pass is written out because autograd would copy every slice of every group.
    """

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, layout: SlotLayout, rate: float, masks: Masks) -> Tensor:
        size = qkv.shape[1] // 3 // layout.heads
        inputs = qkv.view(-1, size).index_select(0, layout.qkv_source).view(3, -1, size)
        context = torch.empty_like(inputs[0])
        saved = []
        for group in layout.groups:
            query, key, value = group.of(inputs)
            scores = torch.add(group.key_bias, torch.bmm(query, key.mT), alpha=size**-0.5)
            weights = scores.softmax(-1)
            dropped = masks.drop(weights, rate)
            torch.bmm(dropped.to(value.dtype), value, out=group.of(context))
            saved += [weights, dropped]
        ctx.layout = layout
        ctx.save_for_backward(inputs, *saved)
        return context.index_select(0, layout.slot).view(len(qkv), -1)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        layout, (inputs, *saved) = ctx.layout, ctx.saved_tensors
        size = inputs.shape[-1]
        d_context = gradient.reshape(-1, size).index_select(0, layout.source)
        d_context.index_fill_(0, layout.padding, 0)
        d_inputs = torch.empty_like(inputs)
        for group, weights, dropped in zip(layout.groups, saved[::2], saved[1::2], strict=True):
            query, key, value = group.of(inputs)
            d_query, d_key, d_value = group.of(d_inputs)
            d_output = group.of(d_context)
            torch.bmm(dropped.to(value.dtype).mT, d_output, out=d_value)
            d_scores = torch.bmm(d_output, value.mT).float().mul_(dropped)
            d_scores.addcmul_(weights, d_scores.sum(-1, keepdim=True), value=-1).mul_(size**-0.5)
            d_scores = d_scores.to(key.dtype)
            torch.bmm(d_scores, key, out=d_query)
            torch.bmm(d_scores.mT, query, out=d_key)
        d_qkv = d_inputs.view(-1, size).index_select(0, layout.qkv_slot)
        return d_qkv.view(len(gradient), -1), None, None, None
