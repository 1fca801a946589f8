"""A model's trainable weights in one flat tensor, so that Adam updates them in one GPU kernel.

This is mixed-precision training with master weights: Adam updates them in float32, and the
encoder's linear layers (its *projections*) compute with a half-precision copy.
"""

from typing import Any

import torch
from torch import Tensor

from debias_impact.training.fast_bert.projections import join_parts, projection_parameters


class FlatWeights:
    """`master` has the weights in float32, `copy` in half precision, and `gradient` their gradient.

    The model's parameters become views of `master`, so the model itself stays up to date.
    """

    def __init__(self, model: Any, precision: torch.dtype) -> None:
        products = projection_parameters(model)
        in_products = {weight for parts in products for weight in parts}
        self._others = [
            weight
            for weight in model.parameters()
            if weight.requires_grad and weight not in in_products
        ]
        trained_parts = [weight for parts in products for weight in parts if weight.requires_grad]
        self._parameters = trained_parts + self._others
        self.master = torch.cat([weight.data.flatten() for weight in self._parameters])
        self.gradient = torch.zeros_like(self.master)
        self.copy = self.master.to(precision, copy=True)

        self._starts, start = {}, 0
        for weight in self._parameters:
            self._starts[weight] = start
            weight.data = self._view(self.master, [weight])
            start += weight.numel()
        # The linear layers read these views of `copy`. As autograd leaves, they need no cast back.
        self.projection_copies = [
            self._view(self.copy.data, parts).detach().requires_grad_()
            if parts[0].requires_grad
            else join_parts(parts, precision)
            for parts in products
        ]
        self._leaves = [copy for copy in self.projection_copies if copy.requires_grad]
        self._leaf_gradients = [
            self._view(self.gradient, parts) for parts in products if parts[0].requires_grad
        ]
        self._other_gradients = [self._view(self.gradient, [weight]) for weight in self._others]

    def _view(self, buffer: Tensor, parts: list[Tensor]) -> Tensor:
        """Where neighbouring parameters lie in a buffer, joined along their first dimension."""
        start, size = self._starts[parts[0]], sum(part.numel() for part in parts)
        shape = parts[0].shape if len(parts) == 1 else (-1, *parts[0].shape[1:])
        return buffer[start : start + size].view(shape)

    def fill_gradient(self, loss: Tensor) -> None:
        """Backpropagates `loss`, and overwrites the flat `gradient` with the result."""
        gradients = torch.autograd.grad(loss, self._leaves + self._others, materialize_grads=True)
        count = len(self._leaves)
        for targets, sources in (
            (self._leaf_gradients, gradients[:count]),
            (self._other_gradients, gradients[count:]),
        ):
            if targets:
                torch._foreach_copy_(targets, sources)  # one kernel for each type of source

    def release(self) -> None:
        """Give each parameter its own memory again, as saving needs."""
        for weight in self._parameters:
            weight.data = weight.data.clone()
