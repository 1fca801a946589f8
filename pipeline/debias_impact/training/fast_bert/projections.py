"""The linear layers (projections) of a BERT layer, as four matrix products, for our own encoder.

Query, key and value share one product. On a CPU the products go through the kernel library oneDNN
where that is faster than MKL, which torch would use.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from debias_impact.training.lora import has_adapters, unwrap

_TYPICAL_TOKENS = 1_024


class LinearProjection:
    """A linear layer in the precision of its weight."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight = weight
        self.bias = bias

    def __call__(self, inputs: Tensor) -> Tensor:
        if inputs.is_cpu and inputs.dtype != torch.float16:
            is_trained = any(part.requires_grad for part in (inputs, self.weight, self.bias))
            if is_trained and torch.is_grad_enabled():
                if _onednn_trains_faster():
                    return _OnednnLinear.apply(inputs, self.weight, self.bias)
            elif onednn_predicts_faster():
                return onednn_linear(inputs, self._onednn_weight, self.bias)
        return functional.linear(inputs, self.weight, self.bias)

    @cached_property
    def _onednn_weight(self) -> Tensor:
        """The weight in the kernel's own layout, which it would otherwise make at each call."""
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), _TYPICAL_TOKENS)


class AdaptedProjection:
    """Calls the layers' own modules, which may hold LoRA adapters, and joins their outputs."""

    def __init__(self, layers: Sequence[nn.Module], precision: torch.dtype) -> None:
        self._layers = layers
        self._precision = precision

    def __call__(self, inputs: Tensor) -> Tensor:
        with torch.autocast("cpu", self._precision, enabled=self._precision != torch.float32):
            return join_parts([layer(inputs) for layer in self._layers], self._precision, dim=1)


class LayerProjections(NamedTuple):
    qkv: LinearProjection | AdaptedProjection
    attention_output: LinearProjection | AdaptedProjection
    intermediate: LinearProjection | AdaptedProjection
    output: LinearProjection | AdaptedProjection


def projection_layers(model: Any) -> list[list[nn.Linear]]:
    """The model's linear modules, as one list for each matrix product: four lists to a layer."""
    groups = []
    for layer in unwrap(model).base_model.encoder.layer:
        attention = layer.attention.self
        groups += [
            [attention.query, attention.key, attention.value],
            [layer.attention.output.dense],
            [layer.intermediate.dense],
            [layer.output.dense],
        ]
    return groups


def projection_parameters(model: Any) -> list[list[Tensor]]:
    """Two lists for each matrix product: its modules' weights, and then their biases."""
    return [
        [getattr(linear, name) for linear in linears]
        for linears in projection_layers(model)
        for name in ("weight", "bias")
    ]


def join_parts(parts: Sequence[Tensor], precision: torch.dtype, dim: int = 0) -> Tensor:
    """Casts the tensors to `precision` and concatenates them, as for query, key and value."""
    cast = [part.to(precision) for part in parts]
    return torch.cat(cast, dim) if len(cast) > 1 else cast[0]


def read_projections(
    model: Any, precision: torch.dtype, copies: Sequence[Tensor] = ()
) -> list[LayerProjections]:
    """Each layer's products. `copies`, if given, has a tensor per `projection_parameters` list."""
    projections: list[LinearProjection | AdaptedProjection]
    if has_adapters(model):
        projections = [AdaptedProjection(group, precision) for group in projection_layers(model)]
    else:
        joined = copies or [join_parts(parts, precision) for parts in projection_parameters(model)]
        projections = list(map(LinearProjection, joined[::2], joined[1::2]))
    count = len(LayerProjections._fields)
    return [
        LayerProjections(*projections[start : start + count])
        for start in range(0, len(projections), count)
    ]


def onednn_predicts_faster() -> bool:
    """Whether oneDNN's forward pass is expected to beat torch's default on this CPU.

    In float32 torch prefers MKL, which leaves AMD's AVX-512 unused but wins with AVX2 alone.
    """
    return (
        torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() != "AVX2"
    )


def _onednn_trains_faster() -> bool:
    """Whether oneDNN wins in training too: only on AMD, since its backward pass gains less."""
    return onednn_predicts_faster() and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _OnednnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return onednn_linear(inputs, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        inputs, weight = ctx.saved_tensors
        if gradient.dtype != torch.float32:  # torch's own products are oneDNN's then
            return gradient @ weight, gradient.T @ inputs, gradient.sum(0)
        d_inputs = onednn_linear(gradient, weight.T)
        return d_inputs, onednn_linear(gradient.T, inputs.T), gradient.sum(0)
