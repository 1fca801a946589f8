"""Token probabilities from a masked language model such as BERT, for the bias tests.

The language-model head is costly, so where a test reads only the masked position, the head runs
only there. Unmodified BERT and RoBERTa models go through `PackedEncoder`, our faster forward pass
without padding. Other models go through transformers' own.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from debias_impact.predictors.encoder import batches_of_equal_length, unpadded_inputs
from debias_impact.predictors.interface import Progress, no_progress
from debias_impact.predictors.queries import Query
from debias_impact.training.fast_bert.dropout import Masks
from debias_impact.training.fast_bert.encoder import PackedEncoder
from debias_impact.training.fast_bert.support import can_pack
from debias_impact.training.tokens import batches_by_length

Ids = Sequence[int]


class MaskedModel:
    is_decoder: Literal[False] = False

    def __init__(self, model: Any, tokenizer: Any, head_lender: str | None = None) -> None:
        self.model = model
        self.tokenizer = tokenizer
        # A fine-tuned classifier has no language-model head. This names the pretrained model
        # whose head it borrows, and is None for a model with its own.
        self.head_lender = head_lender
        # `can_pack` rejects a model with hooks, since a debiasing method may have added them.
        # Check now, because transformers leaves hooks of its own after `output_attentions`.
        self._can_pack = can_pack(model)

    @torch.inference_mode()
    def log_probabilities(
        self, queries: Sequence[Query], progress: Progress = no_progress
    ) -> np.ndarray:
        """[queries]: the log-probability of each query's target token at its masked position.

        Queries that differ only in their target share one forward pass.
        """
        queries_by_input = defaultdict(list)
        for index, query in enumerate(queries):
            queries_by_input[query.ids, query.position].append(index)
        groups, targets = (
            list(queries_by_input.values()),
            np.array([query.target for query in queries]),
        )
        answers, done = np.empty(len(queries)), 0
        for chosen, logits in self.mask_logits(list(queries_by_input)):
            asked = np.concatenate([groups[index] for index in chosen])
            rows = np.arange(len(chosen)).repeat([len(groups[index]) for index in chosen])
            answers[asked] = logits.log_softmax(-1)[rows, targets[asked]].cpu().numpy()
            progress(done := done + len(chosen), len(groups))
        return answers

    @torch.inference_mode()
    def mask_logits(self, masked: Sequence[tuple[Ids, int]]) -> Iterator[tuple[np.ndarray, Tensor]]:
        """The logits at the mask of each sequence. `masked` has token ids and the mask's position.

        Batches are formed by length, so each yields its indices into `masked`, with the [batch,
        vocabulary] logits.
        """
        if not masked:
            return
        sequences, positions = [ids for ids, _ in masked], np.array([at for _, at in masked])
        if not self._can_pack:
            for chosen, ids in batches_of_equal_length(sequences, self.model.device):
                yield chosen, self._stock_logits(ids, positions[chosen])
            return
        encoder = PackedEncoder(self.model, torch.float32, Masks())
        head = self.model.cls if self.model.config.model_type == "bert" else self.model.lm_head
        with_segments = [np.array([ids, [0] * len(ids)]) for ids in sequences]
        for chosen, batch in batches_by_length(with_segments):
            yield chosen, head(encoder.first_states(batch, positions[chosen]))

    def _stock_logits(self, ids: Tensor, positions: np.ndarray) -> Tensor:
        """[batch, vocabulary] logits at the masked `positions`, by transformers' forward pass."""

        def keep_masked(module: Any, inputs: Any, outputs: Any) -> None:
            outputs.last_hidden_state = outputs[0][np.arange(len(ids)), positions][:, None]

        with self.model.base_model.register_forward_hook(keep_masked):
            return self.model(**unpadded_inputs(ids)).logits.squeeze(1)

    @torch.inference_mode()
    def unmasked_scores(
        self, sequences: Sequence[Ids], progress: Progress = no_progress, *, weighted: bool
    ) -> list[np.ndarray]:
        """Per sequence, each token's log-probability with nothing masked.

        These make up All Unmasked Likelihood (AUL; Kaneko and Bollegala 2022). If `weighted`, each
        is multiplied by the mean attention that its token gets, as in their AULA.
        """
        found: dict[int, np.ndarray] = {}
        with self._eager_attention() if weighted else nullcontext():
            for chosen, ids in batches_of_equal_length(sequences, self.model.device):
                outputs = self.model(**unpadded_inputs(ids), output_attentions=weighted)
                scores = outputs.logits.log_softmax(-1).gather(2, ids[..., None])[..., 0]
                if weighted:
                    scores *= torch.stack(outputs.attentions).mean(dim=(0, 2, 3))
                found.update(zip(chosen, scores.cpu().numpy(), strict=True))
                progress(len(found), len(sequences))
        return [found[index] for index in range(len(sequences))]

    @contextmanager
    def _eager_attention(self) -> Iterator[None]:
        """Switches for a while to eager attention, the only implementation that returns weights."""
        parts = (self.model, self.model.base_model)  # under a borrowed head each has its config
        usual = [part.config._attn_implementation for part in parts]
        try:
            for part in parts:
                part.set_attn_implementation("eager")
            yield
        finally:
            for part, implementation in zip(parts, usual, strict=True):
                part.set_attn_implementation(implementation)
