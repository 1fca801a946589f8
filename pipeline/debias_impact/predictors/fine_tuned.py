"""A fine-tuned sequence classifier in memory, wrapped for task scores and bias tests.

It implements `Predictor`, and keeps any forward hooks that a debiasing method put on the model.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch

from debias_impact.corpus.outputs import Outputs
from debias_impact.errors import InputError
from debias_impact.predictors.encoder import Encoder
from debias_impact.predictors.interface import Predictor
from debias_impact.predictors.language_models import LanguageModel, lend_head
from debias_impact.training.classifier import Classifier
from debias_impact.training.lora import unwrap
from debias_impact.training.models import ModelSource
from debias_impact.training.truncation import cut_note, readable_swaps


class FineTuned(Predictor):
    def __init__(
        self, classifier: Classifier, name: str, pretrained: ModelSource | None = None
    ) -> None:
        """`pretrained` is the model that it started from, which lends its language-model head."""
        self.classifier = classifier
        self.name = name
        self._pretrained = pretrained
        self._language_model: LanguageModel | None = None
        classifier.model.eval()

    @classmethod
    def load(
        cls,
        name_or_folder: str | Path,
        device: torch.device | None = None,
        pretrained: ModelSource | None = None,
    ) -> Self:
        return cls(Classifier.load(name_or_folder, device), str(name_or_folder), pretrained)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.classifier.labels

    def predict(self, rows: pd.DataFrame) -> Outputs:
        """Each row's likeliest class and all probabilities, or for a regression its value."""
        values = self.classifier.predict(rows)
        if not np.isfinite(values).all():
            raise InputError(f"The outputs of '{self.name}' are not numbers. Check its weights.")
        if not self.labels:
            return Outputs(rows.index.to_numpy(), values[:, 0], None)
        return Outputs(rows.index.to_numpy(), values.argmax(axis=1), values)

    def readable_swaps(self, rows: pd.DataFrame, swapped: pd.DataFrame) -> pd.DataFrame:
        return readable_swaps(self.classifier.texts, rows, swapped)

    def truncation_note(
        self,
        splits: Mapping[str, pd.DataFrame],
        swapped: Mapping[str, pd.DataFrame] | None = None,
        templates: pd.DataFrame | None = None,
    ) -> str | None:
        return cut_note(self.name, self.classifier.texts, splits, swapped, templates=templates)

    def encoder(self) -> Encoder:
        return Encoder(unwrap(self.classifier.model).base_model, self.classifier.texts.tokenizer)

    def language_model(self) -> LanguageModel:
        """The fine-tuned layers under the pretrained model's language-model head."""
        if self._pretrained is None:
            return super().language_model()
        if self._language_model is None:
            self._language_model = lend_head(self._pretrained, self.encoder(), self.name)
        return self._language_model
