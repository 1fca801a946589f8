"""Which rows each training step gets, and at which learning rate.

All of it is fixed from the seed before training, so that a CUDA graph can look its batch up on the
GPU.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from debias_impact.study.settings import Training
from debias_impact.training.packing import PackedBatch

# (a batch, its rows' shares) -> a scalar. A share is a row's weight in the batch's mean loss:
# 1 / rows, or 0 for a dummy row that fills the batch up.
Loss = Callable[[PackedBatch, Tensor], Tensor]


def epoch_order(rows: int, seed: int, epoch: int) -> np.ndarray:
    """A random order in which appending rows leaves the earlier rows' relative order as it was."""
    return np.random.default_rng([seed, epoch]).random(rows).argsort()


class Schedule:
    """Every step's random batch: `rows`, and their `shares` of the loss, as [steps, batch size].

    An epoch's last batch is filled up with row 0 at a share of 0, so that all have one shape.
    """

    def __init__(self, rows: int, settings: Training, seed: int) -> None:
        self.seed = seed
        self._learning_rate = settings.learning_rate
        batch_size = min(settings.batch_size, rows)
        self._steps_per_epoch = math.ceil(rows / batch_size)
        orders = np.stack([epoch_order(rows, seed, epoch) for epoch in range(settings.epochs)])
        filled = np.pad(orders, [(0, 0), (0, -rows % batch_size)], constant_values=-1)
        is_real = filled.reshape(-1, batch_size) >= 0
        self.rows = filled.reshape(-1, batch_size).clip(0)
        self.shares = (is_real / is_real.sum(1, keepdims=True)).astype(np.float32)

    def __len__(self) -> int:
        return len(self.rows)

    def steps_of(self, epoch: int) -> range:
        return range(epoch * self._steps_per_epoch, (epoch + 1) * self._steps_per_epoch)

    def rate_at(self, step: Any) -> Any:
        """The learning rate, which falls linearly to zero. A tensor gives a tensor."""
        return self._learning_rate * (1 - step / len(self))
