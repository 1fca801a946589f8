"""A training step that can be recorded as a CUDA graph.

The training rows, their order and the step counter are all on the GPU, so that replaying the same
operations trains on the next batch.
"""

from collections.abc import Sequence

import numpy as np
import torch

from debias_impact.training.fast_bert.elementwise import compile_once, update_weights
from debias_impact.training.fast_bert.flat_weights import FlatWeights
from debias_impact.training.optimizer import BETAS, clipping_divisor, fused_adam
from debias_impact.training.packing import CAPTURED_TOKEN_MULTIPLE, TokenTable
from debias_impact.training.schedule import Loss, Schedule


class StaticStep:
    """One forward pass, backward pass and Adam update, with no value going to or from the host.

    Its shapes depend only on the batch's *room*: its token count, rounded up to a multiple.
    """

    def __init__(
        self,
        weights: FlatWeights,
        sequences: Sequence[np.ndarray],
        loss_of: Loss,
        schedule: Schedule,
        *,
        is_compiled: bool,
    ) -> None:
        self.device = device = weights.master.device
        self._weights = weights
        self._loss_of = loss_of
        self._schedule = schedule
        self._is_compiled = is_compiled
        self._table = TokenTable(sequences, device, CAPTURED_TOKEN_MULTIPLE)
        self._rows = torch.from_numpy(schedule.rows).to(device)
        self._shares = torch.from_numpy(schedule.shares).to(device)
        self._step = torch.zeros(1, dtype=torch.long, device=device)
        self._mean = torch.zeros_like(weights.master)
        self._square = torch.zeros_like(weights.master)
        self.rooms: list[int] = self._table.room_for(schedule.rows).tolist()
        self.losses = torch.zeros(len(schedule), device=device)

    def advance(self, room: int) -> None:
        """Take the next step. `room` is that step's entry in `rooms`."""
        batch = self._table.pack_into(room, self._rows[self._step][0])
        loss = self._loss_of(batch, self._shares[self._step][0])
        self._weights.fill_gradient(loss)
        self.losses.index_copy_(0, self._step, loss.detach()[None])
        self._update()
        self._step += 1

    def _update(self) -> None:
        """Clip the gradient, take an Adam step, and refresh the half-precision copy."""
        weights, step = self._weights, self._step[0]
        rate = self._schedule.rate_at(step)
        divisor = clipping_divisor(weights.gradient.dot(weights.gradient))
        state = weights.master, weights.gradient, self._mean, self._square
        if self._is_compiled:
            mean_correction, square_correction = (1 - beta ** (step + 1.0) for beta in BETAS)
            compile_once(update_weights, dynamic=True)(
                *state, weights.copy, divisor, rate / mean_correction, square_correction.sqrt()
            )
        else:
            fused_adam([(*state, step.float())], divisor, rate, capturable=True)
            weights.copy.copy_(weights.master)
