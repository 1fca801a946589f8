"""The representation: the vector per example that the task head reads."""

from collections.abc import Callable

import pandas as pd
import torch
from torch import Tensor, nn

from debias_impact.errors import InputError
from debias_impact.training.classifier import Classifier
from debias_impact.training.tokens import Batch


class HeadInput:
    """Watches the head's first layer, and can edit what it reads."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._layer = _first_head_layer(classifier)
        self._hook = self._layer.register_forward_pre_hook(self._intercept)
        self.edit: Callable[[Tensor], Tensor] | None = None
        self.latest = torch.empty(0)  # [rows, width] of the last forward pass, before the edit

    def _intercept(self, layer: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
        self.latest = inputs[0].float()
        return self.edit(self.latest) if self.edit else None

    def of(self, rows: pd.DataFrame) -> Tensor:
        """[rows, width], before the edit and with no dropout."""

        def read(batch: Batch) -> Tensor:
            self._classifier.forward(batch)
            return self.latest

        return self._classifier.map_batches(self._classifier.texts.encode(rows), read)

    @torch.no_grad()
    def fold(self) -> None:
        """Move an affine edit into the weights, so that a plain checkpoint behaves the same."""
        self._hook.remove()
        if self.edit is None:
            return
        weight = self._layer.weight
        offset = self.edit(weight.new_zeros(1, weight.shape[1]))
        matrix = self.edit(torch.eye(weight.shape[1], device=weight.device)) - offset
        if self._layer.bias is not None:
            self._layer.bias.add_(weight @ offset[0])
        elif offset.any():
            raise InputError("This model's head has no bias, so the edit cannot be saved in it.")
        weight.copy_(weight @ matrix.T)


class NoHeadInput(InputError):
    pass


def _first_head_layer(classifier: Classifier) -> nn.Linear:
    """The first linear layer that reads one vector per example, whatever the architecture."""
    model, found = classifier.model, []
    probe = classifier.batch(pd.DataFrame({"text": ["one two three"] * 2}))

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        if isinstance(layer, nn.Linear) and inputs[0].shape == (2, model.config.hidden_size):
            found.append(layer)

    with nn.modules.module.register_module_forward_pre_hook(note), classifier.mode(training=False):
        classifier.stock_forward(probe)
    if not found:
        raise NoHeadInput(
            f"The task head of a {model.config.model_type} model does not start with a linear "
            "layer over one vector per example. Choose another model or method."
        )
    return found[0]
