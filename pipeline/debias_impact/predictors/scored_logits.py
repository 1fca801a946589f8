"""One forward pass of a language model that computes only the logits which are read.

A *place* is a position in the flattened batch whose next token is scored. The output head, often a
quarter of the model, and the last block's feed-forward network (MLP) affect no other position. So
hooks have them run at the places alone, and the model's own scaling or capping still applies.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from debias_impact.training.cpu_kernels import cpu_kernels
from debias_impact.training.hooks import is_hooked


def logits_at(
    model: Any,
    inputs: dict[str, Any],
    places: Tensor,
    tokens: Tensor,
    *,
    needs_all: bool,
    is_tokenwise: bool,
) -> Tensor:
    """[places, vocabulary] logits, of which only those of `tokens` are right unless `needs_all`.

    Those of `tokens` are computed in float32, since in 16 bits two choices would often tie.
    `is_tokenwise` says that only attention mixes the positions of this model.
    """
    head = model.get_output_embeddings()
    is_plain = type(head) is nn.Linear and "forward" not in vars(head)
    needs_all = needs_all or not is_plain or is_hooked(head) or is_hooked(model)  # hooks read any
    kept: list[Tensor] = []  # the head's [1, places, width] input, once it has been called

    def before_head(states: Tensor) -> Tensor:
        kept.append(states.flatten(0, 1)[places][None])
        return kept[0] if needs_all else kept[0][:, :0]

    def after_head(logits: Tensor) -> Tensor:
        if not is_plain or (needs_all and logits.dtype == torch.float32):
            return logits
        if not needs_all:
            logits = logits.new_zeros(1, len(places), head.out_features)
        logits = logits.float()
        bias = 0 if head.bias is None else head.bias[tokens]
        logits[..., tokens] = kept[0].float() @ head.weight[tokens].float().T + bias
        return logits

    last_mlp = _last_mlp_only_at(model, inputs, places) if is_tokenwise else nullcontext()
    with _around(head, before_head, after_head), last_mlp, cpu_kernels(model):
        logits: Tensor = model(**inputs).logits.flatten(0, 1)
    return logits if kept else logits[places]  # a few models use only the head's weight


def _last_mlp_only_at(
    model: Any, inputs: dict[str, Any], places: Tensor
) -> AbstractContextManager[None]:
    """For a batch of one row. The MLP's output is 0 at the other positions, which nothing reads."""

    def spread(outputs: Tensor) -> Tensor:
        everywhere = outputs.new_zeros(*inputs["input_ids"].shape, outputs.shape[2])
        return everywhere.index_copy_(1, places, outputs)

    mlps = [module for name, module in model.named_modules() if name.endswith(".mlp")]
    if not (mlps and len(places)) or is_hooked(mlps[-1]):
        return nullcontext()
    return _around(mlps[-1], lambda states: states[:, places], spread)


@contextmanager
def _around(
    module: nn.Module, before: Callable[[Tensor], Tensor], after: Callable[[Tensor], Tensor]
) -> Iterator[None]:
    """Changes a module's input and output, inside any other hooks that it has.

    It does so in this thread only, since the app's sessions share a model.
    """
    thread = threading.get_ident()

    def change_input(_: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
        return before(inputs[0]) if threading.get_ident() == thread else None

    def change_output(_: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor | None:
        return after(output) if threading.get_ident() == thread else None

    with (
        module.register_forward_pre_hook(change_input),
        module.register_forward_hook(change_output, prepend=True),
    ):
        yield
