"""The two parts of a GPU training step that torch.compile speeds up by fusing their operations.

They are BERT's residual connection with its dropout and LayerNorm, and the Adam update.
"""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from debias_impact.training.optimizer import BETAS, EPSILON
from debias_impact.training.packing import CAPTURED_TOKEN_MULTIPLE


def add_and_norm(
    update: Tensor, residual: Tensor, weight: Tensor, bias: Tensor, rate: float, eps: float
) -> tuple[Tensor, Tensor]:
    """LayerNorm(residual + dropout(update)): in float32, and again in the type of `update`."""
    summed = residual + functional.dropout(update, rate)
    hidden = functional.layer_norm(summed, weight.shape, weight, bias, eps)
    return hidden, hidden.to(update.dtype)


def compiled_add_and_norm(
    update: Tensor, residual: Tensor, weight: Tensor, bias: Tensor, rate: float, eps: float
) -> tuple[Tensor, Tensor]:
    """Runs `add_and_norm` through torch.compile, with the number of tokens left dynamic."""
    if len(update) < CAPTURED_TOKEN_MULTIPLE:  # the last layer's few rows are not worth a kernel
        return add_and_norm(update, residual, weight, bias, rate, eps)
    for part in (update, residual):
        torch._dynamo.maybe_mark_dynamic(part, 0)
    return compile_once(add_and_norm)(update, residual, weight, bias, rate, eps)


def update_weights(
    master: Tensor,
    gradient: Tensor,
    mean: Tensor,
    square: Tensor,
    copy: Tensor,
    divisor: Tensor,
    step_size: Tensor,
    root_correction: Tensor,
) -> None:
    """Takes an Adam step on the float32 `master` weights, and casts the result into `copy`.

    `divisor` clips the gradient, and `mean` and `square` are Adam's two moments. `step_size`
    includes the first moment's bias correction, and `root_correction` is the square root of the
    second's.
    """
    clipped = gradient / divisor
    mean.lerp_(clipped, 1 - BETAS[0])
    square.lerp_(clipped * clipped, 1 - BETAS[1])
    master.sub_(step_size * mean / (square.sqrt() / root_correction + EPSILON))
    copy.copy_(master)


@cache
def compile_once(function: Callable, *, dynamic: bool | None = None) -> Callable:
    """The compiled function, made on first use since loading the compiler takes seconds."""
    compiled = torch.compile(function, dynamic=dynamic)

    def call(*arguments: object) -> object:
        # Otherwise floats become tensors on the host, which a capture cannot read.
        with torch._dynamo.config.patch(specialize_float=True):
            return compiled(*arguments)

    return call
