"""The task head's input: one vector per example, which debiasing methods can read and edit.

The task head is the classifier on top of the encoder. A forward pre-hook on its first linear layer
records that vector and applies the method's *edit*, such as a projection. After training, an affine
edit can be folded into that layer's weights.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from debias_impact.errors import InputError
from debias_impact.training.classifier import Classifier
from debias_impact.training.loading import load_config, load_for_training, load_tokenizer
from debias_impact.training.models import ModelSource
from debias_impact.training.tokens import Batch, TextEncoder


class HeadInput:
    """Records the input of the head's first linear layer, and passes it through `edit` if set."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.edit: Callable[[Tensor], Tensor] | None = None
        self.latest = torch.empty(0)  # [rows, width] of the last forward pass, before the edit
        self._attach()

    def follow_model(self) -> None:
        """Moves the hook to the head's current layer, after LoRA adapters are added or merged."""
        self._hook.remove()
        self._attach()

    @contextmanager
    def unhooked(self) -> Iterator[None]:
        """Take the hook off for a while, since a model with any hook trains more slowly."""
        self._hook.remove()
        yield
        self._attach()

    def _attach(self) -> None:
        self._layer = watched = _first_head_layer(self._classifier)

        def intercept(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
            # peft trains a deep copy of the head, hooks and all, which must not edit twice.
            if layer is not watched:
                return None
            self.latest = inputs[0].float()
            return self.edit(self.latest) if self.edit else None

        self._hook = watched.register_forward_pre_hook(intercept)

    def of(self, rows: pd.DataFrame) -> Tensor:
        """[rows, width]: the head's input for these rows, before any edit and with no dropout."""

        def read(batch: Batch) -> Tensor:
            self._classifier.forward(batch)
            return self.latest

        return self._classifier.map_batches(self._classifier.texts.encode(rows), read)

    @property
    def has_bias(self) -> bool:
        """Whether the layer has a bias term, which `fold` needs to keep an edit that shifts."""
        return self._layer.bias is not None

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
    """The task head does not start with a linear layer over one vector per example."""


def check_head_input(source: ModelSource) -> None:
    """Raise NoHeadInput if methods cannot act at the task head that this model will get."""
    model = load_for_training(source, load_config(source), ["no", "yes"], seed=0)
    _first_head_layer(Classifier(model, TextEncoder(load_tokenizer(source), max_length=16)))


def _first_head_layer(classifier: Classifier) -> Any:
    """The first linear layer that reads one vector per example, whatever the architecture."""
    model, found = classifier.model, []
    width = model.config.get_text_config().hidden_size
    probe = classifier.batch(pd.DataFrame({"text": ["one two three"] * 2}))

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        # Not by its class, since peft wraps a linear layer in modules of its own.
        if hasattr(layer, "in_features") and inputs[0].shape == (2, width):
            found.append(layer)

    with nn.modules.module.register_module_forward_pre_hook(note), classifier.mode(training=False):
        classifier.stock_forward(probe)
    if not found:
        raise NoHeadInput(
            f"The task head of a {model.config.model_type} model does not start with a linear "
            "layer over one vector per example. Choose another model or method."
        )
    return found[0]
