"""AdamW with gradient clipping and no weight decay, as Hugging Face's Trainer sets it up.

It is written out for speed. It calls torch's fused kernel, and on a CPU it skips the embeddings of
words that no batch has held yet.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

MAX_GRADIENT_NORM = 1.0
BETAS = (0.9, 0.999)
EPSILON = 1e-8
# Here the fused kernel divides the gradients itself, which saves clipping a pass over memory.
# Before torch 2.13, MPS's kernel takes the divisor and ignores it.
_DEVICES_THAT_SCALE = ("cpu", "cuda")


def clipping_divisor(squared_norm: Tensor) -> Tensor:
    """What to divide the gradients by, so that their norm is at most MAX_GRADIENT_NORM."""
    return ((squared_norm.sqrt() + 1e-6) / MAX_GRADIENT_NORM).clamp(min=1)


def fused_adam(
    updates: Sequence[tuple[Tensor, ...]],
    divisor: Tensor,
    learning_rate: float | Tensor,
    *,
    capturable: bool = False,
) -> None:
    """One Adam step in place, on the gradients divided by `divisor`.

    Each update is a weight, its gradient, its two moments and its count of steps.
    """
    values, gradients, means, squares, steps = map(list, zip(*updates, strict=True))
    does_kernel_scale = divisor.device.type in _DEVICES_THAT_SCALE
    if not does_kernel_scale:
        torch._foreach_div_(gradients, divisor)
    adam(
        values,
        gradients,
        means,
        squares,
        [],
        steps,
        fused=True,
        capturable=capturable,
        grad_scale=divisor if does_kernel_scale else None,
        lr=learning_rate,
        beta1=BETAS[0],
        beta2=BETAS[1],
        eps=EPSILON,
        weight_decay=0,
        amsgrad=False,
        maximize=False,
    )


class _UsedRows:
    """The rows of the word embedding matrix that have had a gradient, copied side by side.

    With no weight decay the other rows never move, so updating just these is exact. `words` maps
    a slot of `state` to its row of the matrix, and `slots` maps back, with -1 for an unused row.
    """

    def __init__(self, table: Tensor) -> None:
        self.table = table
        self.count = 0
        self.words = torch.empty(len(table), dtype=torch.long)
        self.slots = torch.full((len(table),), -1)
        # Values, gradients and Adam's two moments. Pages that are never written cost no memory.
        self.state = torch.empty(4, *table.shape)

    def take(self, gradient: Tensor) -> Tensor:
        """Add a gradient to the state, and return the slots that it touched."""
        if gradient.is_sparse:
            words, values = gradient._indices()[0], gradient._values()
        else:
            words = gradient.any(1).nonzero()[:, 0]
            values = gradient[words]
        distinct = words.unique()
        new = distinct[self.slots[distinct] < 0]
        if len(new):
            added = slice(self.count, self.count + len(new))
            self.words[added], self.slots[new] = new, torch.arange(added.start, added.stop)
            self.state[0, added], self.state[1:, added] = self.table.data[new], 0
            self.count = added.stop
        self.state[1].index_add_(0, self.slots[words], values)
        return self.slots[distinct]

    def write_back(self, touched: Tensor) -> None:
        """Clear the gradients of the `touched` slots, and copy the new values to the matrix."""
        self.state[1].index_fill_(0, touched, 0)
        # numpy copies whole rows, three times as fast as index_copy_.
        words, values = self.words[: self.count].numpy(), self.state[0, : self.count].numpy()
        self.table.data.numpy()[words] = values


class Optimizer:
    """Adam with clipping. On a CPU it skips the unused rows of `word_table`, the embeddings."""

    def __init__(self, parameters: Iterable[Tensor], word_table: Tensor) -> None:
        self._parameters = list(parameters)
        self._rows = _UsedRows(word_table) if word_table.device.type == "cpu" else None
        self._moments: dict[Tensor, tuple[Tensor, Tensor]] = {}
        self._steps = {weight: torch.zeros((), device=weight.device) for weight in self._parameters}

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients and clear them."""
        updates, norms, touched = [], [], None
        for weight in self._parameters:
            if (gradient := weight.grad) is None:
                continue
            if self._rows and weight is self._rows.table:
                touched = self._rows.take(gradient)
                state = tuple(self._rows.state[:, : self._rows.count])
                gradient = state[1].index_select(0, touched)
            else:
                if weight not in self._moments:
                    self._moments[weight] = torch.zeros_like(weight), torch.zeros_like(weight)
                state = (weight, gradient, *self._moments[weight])
            norms.append(gradient.flatten().dot(gradient.flatten()))
            updates.append((*state, self._steps[weight]))
            weight.grad = None
        fused_adam(updates, clipping_divisor(torch.stack(norms).sum()), learning_rate)
        if self._rows and touched is not None:
            self._rows.write_back(touched)
