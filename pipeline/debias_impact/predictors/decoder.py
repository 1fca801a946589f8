"""A causal language model such as GPT-2, as the bias tests use it: to score whole sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from debias_impact.errors import InputError
from debias_impact.predictors.interface import Progress, no_progress
from debias_impact.predictors.likelihoods import Request, token_log_probabilities


@dataclass(frozen=True)
class Decoder:
    """A causal language model and its tokenizer."""

    model: Any
    tokenizer: Any
    # A classifier has no language-model head, and borrows that of the pretrained model named here.
    head_lender: str | None = None
    context: str = ""  # such as an instruction: read as a paragraph before each sentence, unscored
    is_decoder: Literal[True] = True

    @property
    def start_token(self) -> int:
        """The token that is put before a text, so that its first word gets a probability too.

        It is the beginning-of-text token, or else the end-of-text token, which in pretraining stood
        between one document and the next.
        """
        for token_id in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id):
            if token_id is not None:
                return int(token_id)
        raise InputError(
            "The model's tokenizer has no start token, so a sentence's first word cannot be "
            "scored. Save it with a bos_token."
        )

    def token_log_probabilities(
        self, sentences: Sequence[str], progress: Progress = no_progress
    ) -> list[np.ndarray]:
        """Per sentence, each token's log-probability after the start token and those before it."""
        texts = [self.context and f"{self.context}\n\n", *sentences]
        context, *encoded = self.tokenizer(texts, add_special_tokens=False)["input_ids"]
        requests = [Request((self.start_token, *context), tuple(ids)) for ids in encoded]
        return token_log_probabilities(self.model, requests, progress)
