"""Token log-probabilities from a causal language model such as GPT-2, for the bias tests.

Their sentences often begin alike. Where the architecture allows, they are merged into a prefix tree
(trie) and read with a tree-shaped attention mask, so that a shared beginning is computed once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from debias_impact.errors import InputError
from debias_impact.predictors.encoder import unpadded_inputs
from debias_impact.predictors.interface import Progress, no_progress
from debias_impact.training.cpu_kernels import cpu_kernels
from debias_impact.training.decoder import additive_mask, can_pack_rows

_TOKENS_PER_PASS = 384


@dataclass(frozen=True)
class Decoder:
    """A causal language model and its tokenizer."""

    model: Any
    tokenizer: Any
    head_lender: str | None = None  # the pretrained model whose head it has, if not its own
    is_decoder: Literal[True] = True

    @property
    def start_token(self) -> int:
        """Models with no token for the start of a text saw the end of the one before."""
        for token_id in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id):
            if token_id is not None:
                return int(token_id)
        raise InputError(
            "The model's tokenizer has no start token, so a sentence's first word cannot be "
            "scored. Save it with a bos_token."
        )

    @torch.inference_mode()
    def token_log_probabilities(
        self, sentences: Sequence[str], progress: Progress = no_progress
    ) -> list[np.ndarray]:
        """Per sentence, each token's log-probability after the start token and those before it."""
        start = self.start_token
        encoded = self.tokenizer(list(sentences), add_special_tokens=False)["input_ids"]
        sequences = [(start, *ids) for ids in encoded]
        read = _read_trees if can_pack_rows(self.model.base_model) else _read_padded
        scores: dict[int, np.ndarray] = {}
        with cpu_kernels(self.model):
            for logits, paths in read(self.model, sequences):
                log_probabilities = logits.log_softmax(-1)
                for sentence, path in paths.items():
                    scores[sentence] = log_probabilities[path, encoded[sentence]].cpu().numpy()
                progress(len(scores), len(sequences))
        return [scores[sentence] for sentence in range(len(sequences))]


@dataclass
class _PrefixTree:
    """The distinct beginnings of some sentences. Each is a node, which holds its last token."""

    nodes: dict[tuple[int, ...], int] = field(default_factory=dict)
    paths: dict[int, list[int]] = field(default_factory=dict)  # sentence -> its nodes, in order

    def add(self, sentence: int, ids: tuple[int, ...]) -> None:
        beginnings = (ids[:length] for length in range(1, len(ids)))  # nothing follows the whole
        self.paths[sentence] = [self.nodes.setdefault(part, len(self.nodes)) for part in beginnings]

    def inputs(self, device: torch.device) -> dict[str, Tensor]:
        """The model's arguments: one row of nodes, each attending to itself and its ancestors."""
        sees = np.zeros((len(self.nodes), len(self.nodes)), bool)
        for path in self.paths.values():
            sees[np.ix_(path, path)] = np.tri(len(path), dtype=bool)
        return {
            "input_ids": torch.tensor([[ids[-1] for ids in self.nodes]], device=device),
            "position_ids": torch.tensor([[len(ids) - 1 for ids in self.nodes]], device=device),
            "attention_mask": additive_mask(torch.from_numpy(sees[None]).to(device)),
        }


Pass = tuple[Tensor, dict[int, list[int]]]  # [places, vocabulary] logits; sentence -> its places


def _read_trees(model: Any, sequences: Sequence[tuple[int, ...]]) -> Iterator[Pass]:
    """Reads the sentences as prefix trees, each about as large as one forward pass takes.

    They are sorted first, so that those which begin alike share a tree.
    """
    tree = _PrefixTree()
    for done, sentence in enumerate(sorted(range(len(sequences)), key=sequences.__getitem__), 1):
        tree.add(sentence, sequences[sentence])
        if len(tree.nodes) >= _TOKENS_PER_PASS or done == len(sequences):
            yield model(**tree.inputs(model.device), use_cache=False).logits[0], tree.paths
            tree = _PrefixTree()


def _read_padded(model: Any, sequences: Sequence[tuple[int, ...]]) -> Iterator[Pass]:
    """Reads the sentences in padded batches, which works for any decoder.

    No token sees those after it, so padding on the right needs no mask.
    """
    order = np.argsort([-len(ids) for ids in sequences], kind="stable").tolist()
    while order:
        width = len(sequences[order[0]])
        count = max(1, _TOKENS_PER_PASS // width)
        chosen, order = order[:count], order[count:]
        rows = [np.resize(sequences[sentence], width) for sentence in chosen]
        ids = torch.tensor(np.array(rows), device=model.device)
        logits = model(**unpadded_inputs(ids)).logits
        paths = {
            sentence: [row * width + at for at in range(len(sequences[sentence]) - 1)]
            for row, sentence in enumerate(chosen)
        }
        yield logits.flatten(0, 1), paths
