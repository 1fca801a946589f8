"""The ordinary training step, in eager PyTorch: forward pass, backward pass and Adam update.

It serves any model, loss and device, and is used wherever the step cannot be a CUDA graph.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from debias_impact.training.classifier import Classifier
from debias_impact.training.optimizer import Optimizer
from debias_impact.training.packing import TokenTable
from debias_impact.training.schedule import Loss, Schedule


class PlainStep:
    """Trains on the batches that `schedule` fixed in advance, and keeps each loss in `losses`.

    The schedule fills an epoch's last batch with rows whose weight in the loss (`shares`) is 0.
    They are dropped here, since this step needs no fixed shapes.
    """

    name = "plain"

    def __init__(
        self,
        classifier: Classifier,
        sequences: Sequence[np.ndarray],
        loss_of: Loss,
        schedule: Schedule,
        extra_parameters: Iterable[Tensor] = (),
    ) -> None:
        model = classifier.model
        self._table = TokenTable(sequences, model.device)
        self._loss_of = loss_of
        self._schedule = schedule
        self._optimizer = Optimizer(
            [*model.parameters(), *extra_parameters], model.get_input_embeddings().weight
        )
        self.losses = torch.zeros(len(schedule), device=model.device)

    def take(self, steps: range) -> Iterator[int]:
        """Trains, and yields how many of the schedule's steps are done."""
        for step in steps:
            rows, shares = self._schedule.rows[step], self._schedule.shares[step]
            batch = self._table.pack(rows[shares > 0])
            loss = self._loss_of(batch, torch.from_numpy(shares[shares > 0]).to(batch.ids.device))
            self._descend(loss, self._schedule.rate_at(step))
            self.losses[step] = loss.detach()
            yield step + 1

    def _descend(self, loss: Tensor, learning_rate: float) -> None:
        loss.backward()
        self._optimizer.step(learning_rate)
