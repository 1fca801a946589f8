"""BERT's and RoBERTa's forward pass with no padding, on the transformers model's own weights.

It reads a *packed* batch, in which the tokens of all rows (examples) lie end to end in one [tokens,
width] tensor. Only attention and the position ids need to know where a row starts. A layer's
*projections* are its linear layers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from debias_impact.training.fast_bert.attention import Attention, FlashAttention, GroupedAttention
from debias_impact.training.fast_bert.dropout import Masks, live_rate
from debias_impact.training.fast_bert.elementwise import add_and_norm
from debias_impact.training.fast_bert.projections import (
    LayerProjections,
    LinearProjection,
    read_projections,
)
from debias_impact.training.fast_bert.support import can_use_flash
from debias_impact.training.lora import unwrap
from debias_impact.training.packing import PackedBatch, as_packed
from debias_impact.training.tokens import Batch

# The hidden states, [tokens, width], twice: in float32, and in the matrix products' precision.
Stream = tuple[Tensor, Tensor]


class PackedEncoder:
    """The encoder in mixed precision: matrix products in `precision`, the residuals in float32.

    It casts the linear layers' weights once, when it is made, so it serves for one training step.
    To keep it for longer, give it `copies` of those weights and keep them up to date.
    """

    def __init__(
        self,
        model: Any,
        precision: torch.dtype,
        masks: Masks,
        copies: Sequence[Tensor] = (),
        norm: Callable[..., Stream] = add_and_norm,
    ) -> None:
        self._base = unwrap(model).base_model
        self._heads = model.config.num_attention_heads
        self._device = model.device
        self._precision = precision
        self._masks = masks
        self._norm = norm
        self._uses_flash = can_use_flash(model, precision)
        projections = read_projections(model, precision, copies)
        self._layers = list(zip(self._base.encoder.layer, projections, strict=True))

    def token_states(self, batch: PackedBatch) -> list[Tensor]:
        """The embeddings and each layer's output, as [tokens, width]."""
        attention, stream = self._attention_for(batch), self._embed(batch)
        states = [stream[0]]
        for layer, projections in self._layers:
            stream = self._run_layer(layer, projections, attention, stream)
            states.append(stream[0])
        return states

    def first_states(self, batch: Batch | PackedBatch, at: np.ndarray | None = None) -> Tensor:
        """[rows, width]: each row's last-layer state at position `at`, by default [CLS].

        The last layer is computed for that position alone, since a task head reads no other.
        """
        batch = as_packed(batch, self._device)
        attention, stream = self._attention_for(batch), self._embed(batch)
        *lower, (last, projections) = self._layers
        for layer in lower:
            stream = self._run_layer(*layer, attention, stream)
        hidden, inputs = stream
        read = batch.starts if at is None else batch.starts + torch.from_numpy(at).to(self._device)
        rate = live_rate(last.attention.self.dropout)
        if isinstance(projections.qkv, LinearProjection):
            context = attention.attend_from(read, inputs, projections.qkv, rate)
        else:
            context = attention.attend(projections.qkv(inputs), rate).index_select(0, read)
        return self._finish_layer(last, projections, context, hidden.index_select(0, read))[0]

    def _attention_for(self, batch: PackedBatch) -> Attention:
        if self._uses_flash:
            return FlashAttention(batch, self._heads)
        return GroupedAttention(batch, self._heads, self._precision, self._masks)

    def _embed(self, batch: PackedBatch) -> Stream:
        tables = self._base.embeddings
        words = functional.embedding(
            batch.ids,
            tables.word_embeddings.weight,
            tables.word_embeddings.padding_idx,
            sparse=batch.ids.is_cpu and not self._uses_flash,
        )
        positions = _number_positions(batch, tables.position_embeddings.padding_idx)
        summed = (
            words
            + tables.token_type_embeddings.weight.index_select(0, batch.segments)
            + tables.position_embeddings.weight.index_select(0, positions)
        )
        drop = functional.dropout if self._uses_flash else self._masks.drop
        hidden = drop(tables.LayerNorm(summed), live_rate(tables.dropout))
        return hidden, hidden.to(self._precision)

    def _run_layer(
        self, layer: Any, projections: LayerProjections, attention: Attention, stream: Stream
    ) -> Stream:
        hidden, inputs = stream
        context = attention.attend(projections.qkv(inputs), live_rate(layer.attention.self.dropout))
        return self._finish_layer(layer, projections, context, hidden)

    def _finish_layer(
        self, layer: Any, projections: LayerProjections, context: Tensor, residual: Tensor
    ) -> Stream:
        """Runs the rest of a layer on attention's `context`: its output and feed-forward blocks."""
        update = projections.attention_output(context)
        hidden, inputs = self._add_and_norm(layer.attention.output, update, residual)
        inner = layer.intermediate.intermediate_act_fn(projections.intermediate(inputs))
        return self._add_and_norm(layer.output, projections.output(inner), hidden)

    def _add_and_norm(self, block: Any, update: Tensor, residual: Tensor) -> Stream:
        norm, rate = block.LayerNorm, live_rate(block.dropout)
        if self._uses_flash:
            return self._norm(update, residual, norm.weight, norm.bias, rate, norm.eps)
        if rate:
            update = update * self._masks.keep(update, rate)
        hidden = norm(torch.add(residual, update.float(), alpha=1 / (1 - rate)))
        return hidden, hidden.to(self._precision)


def _number_positions(batch: PackedBatch, padding_id: int | None) -> Tensor:
    """[tokens]: each token's position id within its row.

    RoBERTa counts from after the padding id, and skips a "<pad>" typed in the text.
    """
    if padding_id is None:
        return batch.offsets
    is_counted = (batch.ids != padding_id).long()
    counted_before = is_counted.cumsum(0) - is_counted
    row_starts = torch.arange(len(batch.ids), device=batch.ids.device) - batch.offsets
    return (counted_before - counted_before[row_starts] + 1) * is_counted + padding_id
