"""Sequence packing: batches on the model's device whose tokens lie end to end, with no padding.

A *row* is one example's tokens. A `TokenTable` holds all the rows, and cuts batches from them.
Dummy tokens, the *filler*, round a batch's token count up, and the rounded count is its *room*.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from debias_impact.training.tokens import Batch

# Token counts are rounded up to few shapes, as each new one costs a oneDNN kernel or a CUDA graph.
TOKEN_MULTIPLE = 16
CAPTURED_TOKEN_MULTIPLE = 128


@dataclass(frozen=True)
class PackedBatch:
    """The rows' tokens end to end, then filler that rounds their number up and is never read."""

    rows: Tensor  # [rows]: their places in the token table
    ids: Tensor  # [tokens]
    segments: Tensor  # [tokens]
    offsets: Tensor  # [tokens]: each token's place in its row; 0 for filler
    owners: Tensor  # [tokens]: each token's row in the batch; len(rows) for filler
    sources: Tensor  # [tokens]: each token's place in the table, for a loss's per-token arrays
    bounds: Tensor  # [rows + 2], int32: where each row and the filler start, and the end
    longest: int  # no row or filler has more tokens

    @property
    def starts(self) -> Tensor:
        return self.bounds[:-2]

    def spread(self, is_row: Tensor) -> Tensor:
        """Expands [rows] booleans to [tokens]: a token gets its row's value, and filler False."""
        return functional.pad(is_row, (0, 1))[self.owners]

    def unpack(self) -> Batch:
        """The rows on the host, with no filler."""
        tokens = torch.stack([self.ids, self.segments]).cpu().numpy()
        return Batch(np.split(tokens, self.bounds[1:-1].tolist(), axis=1)[:-1])


class TokenTable:
    """Tokenised rows on a device, from which batches are packed."""

    def __init__(
        self, sequences: Sequence[np.ndarray], device: torch.device, multiple: int = TOKEN_MULTIPLE
    ) -> None:
        self._multiple = multiple
        self._host_lengths = Batch(sequences).lengths
        self._longest = max(int(self._host_lengths.max()), CAPTURED_TOKEN_MULTIPLE)
        self._lengths = torch.from_numpy(self._host_lengths).to(device)
        self._starts = self._lengths.cumsum(0) - self._lengths
        self._tokens = torch.from_numpy(np.concatenate(sequences, axis=1)).to(device)

    def room_for(self, rows: np.ndarray) -> np.ndarray:
        """[..., rows] -> [...]: each batch's token count, rounded up with at least one filler."""
        return (self._host_lengths[rows].sum(-1) // self._multiple + 1) * self._multiple

    def pack(self, rows: np.ndarray) -> PackedBatch:
        on_device = torch.from_numpy(rows).to(self._tokens.device)
        return self.pack_into(int(self.room_for(rows)), on_device)

    def pack_into(self, room: int, rows: Tensor) -> PackedBatch:
        """A batch of `room` tokens. No value leaves the device, so a CUDA graph can record this."""
        ends = self._lengths[rows].cumsum(0)
        bounds = functional.pad(functional.pad(ends, (1, 0)), (0, 1), value=room)
        places = torch.arange(room, device=rows.device)
        owners = torch.searchsorted(ends, places, right=True)
        # Filler can be longer than the model's table of positions.
        offsets = (places - bounds[owners]) * (owners < len(rows))
        sources = functional.pad(self._starts[rows], (0, 1))[owners] + offsets
        ids, segments = self._tokens[:, sources].long()
        return PackedBatch(
            rows, ids, segments, offsets, owners, sources, bounds.int(), self._longest
        )


def as_packed(batch: Batch | PackedBatch, device: torch.device) -> PackedBatch:
    if isinstance(batch, PackedBatch):
        return batch
    return TokenTable(batch.sequences, device).pack(np.arange(len(batch.sequences)))
