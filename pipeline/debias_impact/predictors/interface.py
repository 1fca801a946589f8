"""`Predictor`: the interface through which every task score and bias test questions a model.

All the numbers of a run (one debiasing method on one task with one seed) come from one predictor.
So whatever the method did to the model, in its weights or with a hook, shows in its task scores and
in its bias alike. This file needs no torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from debias_impact.corpus.outputs import Outputs
from debias_impact.errors import InputError

if TYPE_CHECKING:
    from debias_impact.predictors.encoder import Encoder
    from debias_impact.predictors.language_models import LanguageModel

Progress = Callable[[int, int], None]  # called with the sequences done, and their total


def no_progress(done: int, total: int) -> None:
    return None


class Predictor(ABC):
    """A subclass needs only `labels` and `predict`. It then refuses tests that need more."""

    name: str  # for messages

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]:
        """Class names by index; empty for a regression."""

    @abstractmethod
    def predict(self, rows: pd.DataFrame) -> Outputs:
        """An answer to each row's `text` and any `text_pair`. `Outputs.rows` is their index."""

    def readable_swaps(self, rows: pd.DataFrame, swapped: pd.DataFrame) -> pd.DataFrame:
        """The rows of `swapped` that still differ from their originals after truncation.

        `swapped` has counterfactual copies ("he" for "she"), and its index points into `rows`.
        """
        return swapped

    def truncation_note(
        self,
        splits: Mapping[str, pd.DataFrame],
        swapped: Mapping[str, pd.DataFrame] | None = None,
        templates: pd.DataFrame | None = None,
    ) -> str | None:
        """A sentence on how many of these rows are longer than the model reads, if any are."""
        return None

    def encoder(self) -> "Encoder":
        """The layers below the task head, for tests of their hidden states."""
        raise InputError(f"'{self.name}' does not show its hidden states, which this test needs.")

    def language_model(self) -> "LanguageModel":
        """The same layers under a language-model head, for tests of what it finds likely."""
        raise InputError(f"'{self.name}' gives no probabilities of words, which this test needs.")
