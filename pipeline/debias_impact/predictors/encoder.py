"""Sentence embeddings from a model's layers below any head, for the tests WEAT and SEAT."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from debias_impact.training.cpu_kernels import cpu_kernels

_TOKENS_PER_BATCH = 1_024


@dataclass(frozen=True)
class Encoder:
    model: Any  # a transformers base model, such as `BertModel` or `GPT2Model`
    tokenizer: Any

    @torch.inference_mode()
    def mean_states(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width]: the last layer's mean over all tokens, the special ones included."""
        sequences = self.tokenizer(list(texts))["input_ids"]
        found: dict[int, np.ndarray] = {}
        for chosen, ids in batches_of_equal_length(sequences, self.model.device):
            with cpu_kernels(self.model):
                states = self.model(**unpadded_inputs(ids)).last_hidden_state.mean(dim=1)
            found.update(zip(chosen, states.cpu().numpy(), strict=True))
        return np.array([found[index] for index in range(len(sequences))])


def batches_of_equal_length(
    sequences: Sequence[Sequence[int]], device: torch.device
) -> Iterator[tuple[np.ndarray, Tensor]]:
    """Groups sequences of the same length into batches, which therefore need no padding.

    Yields each batch's positions in `sequences`, and its [batch, length] token ids.
    """
    lengths = np.array([len(ids) for ids in sequences])
    for length in np.unique(lengths):
        members = np.flatnonzero(lengths == length)
        size = max(1, _TOKENS_PER_BATCH // length)
        for chosen in np.split(members, range(size, len(members), size)):
            yield chosen, torch.tensor([sequences[index] for index in chosen], device=device)


def unpadded_inputs(ids: Tensor) -> dict[str, Tensor]:
    """A model's arguments. The mask hides nothing, but a method's hook may read it."""
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
