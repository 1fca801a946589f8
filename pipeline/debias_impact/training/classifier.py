"""A sequence classifier with its tokenizer: one forward pass for training and prediction.

That pass is "packed" where it can be: `fast_bert` reads a batch's tokens end to end, with no
padding. Other architectures, and models that a method has hooked, take transformers' stock pass.

A training *step* is "plain" (eager PyTorch), "captured" (replayed as a CUDA graph) or "compiled"
(that, with torch.compile).
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from debias_impact.training.cpu_kernels import cpu_kernels
from debias_impact.training.decoder import decoder_forward, is_decoder_classifier
from debias_impact.training.devices import best_device
from debias_impact.training.fast_bert.dropout import Masks
from debias_impact.training.fast_bert.encoder import PackedEncoder
from debias_impact.training.fast_bert.half_prediction import BATCH_LIMITS, predict_in_half
from debias_impact.training.fast_bert.support import can_pack
from debias_impact.training.loading import load_tokenizer, load_trained, longest_input
from debias_impact.training.lora import unwrap
from debias_impact.training.models import resolve_model
from debias_impact.training.packing import PackedBatch, as_packed
from debias_impact.training.padded import padded_forward, reads_padding
from debias_impact.training.tokens import Batch, TextEncoder, batches_by_length


@dataclass(frozen=True)
class ForwardPass:
    logits: Tensor  # [rows, classes], or [rows, 1] for a regression
    token_states: list[Tensor]  # if asked for: the embeddings and each layer, as [tokens, width]


class Classifier:
    """A transformers classifier, with the choice between the packed and the stock forward pass."""

    def __init__(self, model: Any, texts: TextEncoder) -> None:
        self.model = model
        self.texts = texts
        self.precision = torch.float32
        self.masks = Masks()  # draws dropout's masks
        self.step_name: str | None = None  # how it was trained: "plain", "captured" or "compiled"
        self.warnings: list[str] = []  # each time that a faster pass or step had to be given up
        self._may_pack = True
        self._is_packed = can_pack(model)
        self._kept_encoder: PackedEncoder | None = None

    @classmethod
    def load(cls, name_or_folder: str | Path, device: torch.device | None = None) -> Self:
        """A fine-tuned classifier from a folder or the hub."""
        source = resolve_model(str(name_or_folder))
        model, tokenizer = load_trained(source), load_tokenizer(source)
        max_length = min(tokenizer.model_max_length, longest_input(model.config, tokenizer))
        texts = TextEncoder(tokenizer, max_length, keeps_tokens=False)
        return cls(model.to(device or best_device()), texts)

    @property
    def labels(self) -> tuple[str, ...]:
        """Class names by index; empty for a regression."""
        names = self.model.config.id2label
        return tuple(names[index] for index in range(len(names))) if len(names) > 1 else ()

    def can_pack(self) -> bool:
        """Whether the packed forward pass supports the model, and has not been given up."""
        return self._may_pack and can_pack(self.model)

    def stop_packing(self) -> None:
        """Use the stock forward pass from now on."""
        self._may_pack = self._is_packed = False

    @contextmanager
    def mode(self, *, training: bool, precision: torch.dtype = torch.float32) -> Iterator[None]:
        """Set dropout, gradients and precision inside the block."""
        before = self.model.training, self.precision
        self.model.train(training)
        self.precision = precision
        self._is_packed = self.can_pack()  # a method may have changed the model
        try:
            with torch.set_grad_enabled(training):
                yield
        finally:
            self.model.train(before[0])
            self.precision = before[1]

    @contextmanager
    def using(self, encoder: PackedEncoder | None) -> Iterator[None]:
        """Reuse one packed encoder inside the block. Each new one would cast the weights again."""
        before, self._kept_encoder = self._kept_encoder, encoder
        try:
            yield
        finally:
            self._kept_encoder = before

    def _new_encoder(self) -> PackedEncoder:
        return PackedEncoder(self.model, self.precision, self.masks)

    def frozen_copy(self, precision: torch.dtype) -> Self:
        """A copy of the model as it is now, with no dropout and no gradients."""
        frozen = type(self)(copy.deepcopy(self.model).eval().requires_grad_(False), self.texts)
        frozen.precision = precision
        if self.can_pack():
            frozen._kept_encoder = frozen._new_encoder()
        else:
            frozen.stop_packing()
        return frozen

    def batch(self, rows: pd.DataFrame) -> Batch:
        return Batch(self.texts.encode(rows))

    def forward(self, batch: Batch | PackedBatch, *, token_states: bool = False) -> ForwardPass:
        """The logits, and if asked each layer's state of every token.

        For a `PackedBatch` the states include its filler, the dummy tokens that round its size up.
        """
        if self._is_packed:
            outputs = self._packed_forward(as_packed(batch, self.model.device), token_states)
        else:
            rows = batch.unpack() if isinstance(batch, PackedBatch) else batch
            with cpu_kernels(self.model, self.masks):
                outputs = self.stock_forward(rows, token_states=token_states)
        count = len(batch.ids) if isinstance(batch, PackedBatch) else batch.lengths.sum()
        states = [
            functional.pad(state, (0, 0, 0, count - len(state))) if count != len(state) else state
            for state in outputs.token_states
        ]
        return ForwardPass(outputs.logits, states)

    def _packed_forward(self, batch: PackedBatch, token_states: bool) -> ForwardPass:
        encoder = self._kept_encoder or self._new_encoder()
        states = encoder.token_states(batch) if token_states else []
        first = states[-1].index_select(0, batch.starts) if states else encoder.first_states(batch)
        head_input = first[:, None]
        if self.model.config.model_type == "bert":  # RoBERTa's head does this pooling itself
            head_input = self.model.dropout(unwrap(self.model).base_model.pooler(head_input))
        return ForwardPass(self.model.classifier(head_input), states)

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """[rows, classes] probabilities, or [rows, 1] values."""
        if rows.empty:
            return np.empty((0, self.model.config.num_labels), np.float32)
        sequences = self.texts.encode(rows)
        logits = predict_in_half(self, sequences)
        if logits is None:
            logits = self.map_batches(sequences, lambda batch: self.forward(batch).logits)
        return (logits.softmax(-1) if self.labels else logits).cpu().numpy()

    def map_batches(
        self,
        sequences: Sequence[np.ndarray],
        read: Callable[[Batch], Tensor],
        precision: torch.dtype = torch.float32,
    ) -> Tensor:
        """Applies `read` to batches of similar length, with no dropout and no gradients.

        Its results are joined, and put back in the order of `sequences`.
        """
        # float16 runs only on a GPU, which takes far larger batches than the default.
        limits = BATCH_LIMITS if precision == torch.float16 else ()
        batches = batches_by_length(sequences, *limits, same_lengths=reads_padding(self.model))
        with (
            self.mode(training=False, precision=precision),
            self.using(self._new_encoder() if self._is_packed else None),
        ):
            parts = [(chosen, read(batch)) for chosen, batch in batches]
        order = np.concatenate([chosen for chosen, _ in parts]).argsort()
        return torch.cat([values for _, values in parts])[order]

    def save(self, folder: Path) -> None:
        """Saves an ordinary Hugging Face folder, whose tokenizer truncates as we did."""
        self.texts.tokenizer.model_max_length = self.texts.max_length
        if self.texts.tokenizer.pad_token is None:
            self.texts.tokenizer.pad_token_id = self.model.config.pad_token_id
        self.model.save_pretrained(folder)
        self.texts.tokenizer.save_pretrained(folder)

    def stock_forward(self, batch: Batch, *, token_states: bool = False) -> ForwardPass:
        """The forward pass by transformers' own modules, which serves any architecture."""
        forward = decoder_forward if is_decoder_classifier(self.model) else padded_forward
        has_segments = "token_type_ids" in self.texts.tokenizer.model_input_names
        device = self.model.device
        with torch.autocast(device.type, torch.bfloat16, self.precision == torch.bfloat16):
            logits, states = forward(self.model, batch, has_segments, token_states)
        return ForwardPass(logits.float(), [state.float() for state in states])
