"""Tokenising texts, and grouping their token ids into batches with no padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.corpus.task import row_texts

_TEXTS_PER_CALL = 2_048  # the tokenizer's own records take far more memory than the ids
_TOKENS_PER_PREDICTION = 2_048
_ROWS_PER_PREDICTION = 64  # the last layer's work grows with rows times tokens


@dataclass(frozen=True)
class Batch:
    """Sequences with no padding between them."""

    sequences: Sequence[np.ndarray]  # each [2, length]: token ids, then segment ids

    @property
    def lengths(self) -> np.ndarray:
        return np.array([sequence.shape[1] for sequence in self.sequences])

    @property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    @property
    def tokens(self) -> np.ndarray:
        """[2, tokens]: the token ids and the segment ids of all sequences, end to end."""
        return np.concatenate(self.sequences, axis=1, dtype=np.int64)

    @property
    def is_real(self) -> np.ndarray:
        """[sequences, longest]: True where a padded batch would have a token, and not padding."""
        return np.arange(self.lengths.max()) < self.lengths[:, None]


class TextEncoder:
    """Turns rows of text into token ids, truncated to `max_length`.

    With `keeps_tokens` each distinct row is tokenised only once, since the runs of a task share
    most of their rows.
    """

    def __init__(self, tokenizer: Any, max_length: int, *, keeps_tokens: bool = True) -> None:
        self.tokenizer = tokenizer
        self.max_length = max_length
        self._keeps_tokens = keeps_tokens
        self._known: dict[tuple[str, ...], np.ndarray] = {}

    def encode(self, rows: pd.DataFrame) -> list[np.ndarray]:
        """Per row, [2, length]: the token ids and segment ids of its text or pair of texts."""
        texts = row_texts(rows)
        known = self._known if self._keeps_tokens else {}
        new = [row for row in dict.fromkeys(texts) if row not in known]
        for start in range(0, len(new), _TEXTS_PER_CALL):
            chunk = new[start : start + _TEXTS_PER_CALL]
            encoded = self._tokenize(chunk)
            ids = encoded["input_ids"]
            segments = encoded.get("token_type_ids") or [[0] * len(row) for row in ids]
            pairs = zip(ids, segments, strict=True)
            known.update(zip(chunk, (np.array(p, np.int32) for p in pairs), strict=True))
        return [known[row] for row in texts]

    def offsets(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Per text, [tokens, 2]: the characters that each token covers."""
        encoded = self._tokenize([(text,) for text in texts], return_offsets_mapping=True)
        return [np.array(spans) for spans in encoded["offset_mapping"]]

    def _tokenize(self, rows: Sequence[tuple[str, ...]], **options: bool) -> Any:
        return self.tokenizer(
            *map(list, zip(*rows, strict=True)),
            truncation=True,
            max_length=self.max_length,
            return_attention_mask=False,
            **options,
        )


def batches_by_length(
    sequences: Sequence[np.ndarray],
    most_tokens: int = _TOKENS_PER_PREDICTION,
    most_rows: int = _ROWS_PER_PREDICTION,
    *,
    same_lengths: bool = False,
) -> Iterator[tuple[np.ndarray, Batch]]:
    """Groups sequences of similar length into batches for prediction, longest first.

    Yields each batch with its positions in `sequences`. With `same_lengths`, no batch mixes
    lengths.
    """
    lengths = Batch(sequences).lengths
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = np.clip(most_tokens // lengths[order[0]], 1, most_rows)
        if same_lengths:
            size = np.count_nonzero(lengths[order[:size]] == lengths[order[0]])
        chosen, order = order[:size], order[size:]
        yield chosen, Batch([sequences[position] for position in chosen])
