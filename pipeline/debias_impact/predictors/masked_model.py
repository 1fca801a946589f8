"""A masked language model such as BERT, asked in batches that compute only what a test reads."""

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
        self.head_lender = head_lender  # the pretrained model whose head it has, if not its own
        # Asked now, since reading attention leaves hooks that would pass for a method's.
        self._can_pack = can_pack(model)

    @torch.inference_mode()
    def log_probabilities(
        self, queries: Sequence[Query], progress: Progress = no_progress
    ) -> np.ndarray:
        """[queries]. Queries that differ only in their target share one forward pass."""
        askers = defaultdict(list)
        for index, query in enumerate(queries):
            askers[query.ids, query.position].append(index)
        groups, targets = list(askers.values()), np.array([query.target for query in queries])
        answers, done = np.empty(len(queries)), 0
        for chosen, logits in self.mask_logits(list(askers)):
            asked = np.concatenate([groups[index] for index in chosen])
            rows = np.arange(len(chosen)).repeat([len(groups[index]) for index in chosen])
            answers[asked] = logits.log_softmax(-1)[rows, targets[asked]].cpu().numpy()
            progress(done := done + len(chosen), len(groups))
        return answers

    @torch.inference_mode()
    def mask_logits(self, masked: Sequence[tuple[Ids, int]]) -> Iterator[tuple[np.ndarray, Tensor]]:
        """`masked` has each sequence's ids and the position of its mask.

        Yields per batch: positions in `masked`, and [batch, vocabulary] logits at their masks.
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
        """By transformers' own modules. Only the masked positions go on into the head."""

        def keep_masked(module: Any, inputs: Any, outputs: Any) -> None:
            outputs.last_hidden_state = outputs[0][np.arange(len(ids)), positions][:, None]

        with self.model.base_model.register_forward_hook(keep_masked):
            return self.model(**unpadded_inputs(ids)).logits.squeeze(1)

    @torch.inference_mode()
    def unmasked_scores(
        self, sequences: Sequence[Ids], progress: Progress = no_progress, *, weighted: bool
    ) -> list[np.ndarray]:
        """Per sequence, each token's log-probability with nothing masked.

        If `weighted`, each is multiplied by the mean attention that its token gets.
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
        """The only kind that returns its weights. Other tests get the model back as it was."""
        parts = (self.model, self.model.base_model)  # under a borrowed head each has its config
        usual = [part.config._attn_implementation for part in parts]
        try:
            for part in parts:
                part.set_attn_implementation("eager")
            yield
        finally:
            for part, implementation in zip(parts, usual, strict=True):
                part.set_attn_implementation(implementation)
