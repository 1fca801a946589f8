"""A saved model (a folder, hub name or peft adapter), wrapped for task scores and bias tests.

It may be a classifier, a language model or a bare encoder, so each method of the `Predictor`
interface loads just the part that it needs.
"""

from collections.abc import Mapping
from functools import cached_property

import pandas as pd
import torch

from debias_impact.corpus.outputs import Outputs
from debias_impact.errors import InputError
from debias_impact.predictors.encoder import Encoder
from debias_impact.predictors.fine_tuned import FineTuned
from debias_impact.predictors.interface import Predictor
from debias_impact.predictors.language_models import (
    LanguageModel,
    lend_head,
    load_encoder,
    load_with_own_head,
)
from debias_impact.training.devices import best_device
from debias_impact.training.models import resolve_model


class MissingHead(InputError):
    """The checkpoint needs the language-model head of the model that it was fine-tuned from."""


class Checkpoint(Predictor):
    def __init__(self, name: str, base: str | None = None, device: str | None = None) -> None:
        """`base` is the pretrained model that it was fine-tuned from. An adapter names its own."""
        self.name = name
        self._base = base
        self._device = torch.device(device) if device else best_device()

    @cached_property
    def _classifier(self) -> FineTuned:
        return FineTuned.load(self.name, self._device)

    @property
    def labels(self) -> tuple[str, ...]:
        return self._classifier.labels

    def predict(self, rows: pd.DataFrame) -> Outputs:
        return self._classifier.predict(rows)

    def readable_swaps(self, rows: pd.DataFrame, swapped: pd.DataFrame) -> pd.DataFrame:
        return self._classifier.readable_swaps(rows, swapped)

    def truncation_note(
        self,
        splits: Mapping[str, pd.DataFrame],
        swapped: Mapping[str, pd.DataFrame] | None = None,
        templates: pd.DataFrame | None = None,
    ) -> str | None:
        return self._classifier.truncation_note(splits, swapped, templates)

    def encoder(self) -> Encoder:
        return load_encoder(resolve_model(self.name), self._device)

    def language_model(self) -> LanguageModel:
        """The model with its own language-model head, or else with that of its pretrained base."""
        source = resolve_model(self.name)
        if whole := load_with_own_head(source, self._device):
            return whole
        lender = resolve_model(self._base) if self._base else source.adapted
        if lender is None:
            raise MissingHead(
                f"'{self.name}' has no language-model head, and a random one would score nothing. "
                "Name the pretrained model that it was fine-tuned from as its base (--base), to "
                "use that model's head."
            )
        return lend_head(lender, self.encoder(), self.name)
