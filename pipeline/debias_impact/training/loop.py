"""The training loop: random batches, a linearly falling learning rate, any loss."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from debias_impact.study.settings import Training
from debias_impact.training.classifier import Classifier
from debias_impact.training.optimizer import Optimizer
from debias_impact.training.tokens import Batch

# Part of every run's id. Raise it with any change that alters what a run learns.
LOOP_VERSION = 1


def epoch_order(rows: int, seed: int, epoch: int) -> np.ndarray:
    """A random order in which appending rows leaves the earlier rows' relative order as it was."""
    return np.random.default_rng([seed, epoch]).random(rows).argsort()


def task_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """[rows]: cross-entropy, or squared error where there is one output."""
    if logits.shape[1] == 1:
        return (logits[:, 0] - labels.float()).square()
    return functional.cross_entropy(logits, labels.long(), reduction="none")


def fit(
    classifier: Classifier,
    sequences: list[np.ndarray],
    loss_of: Callable[[np.ndarray, Batch], Tensor],
    settings: Training,
    *,
    seed: int,
    precision: torch.dtype,
    extra_parameters: Iterable[Tensor] = (),
    before_epoch: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> list[float]:
    """Minimise `loss_of(positions in sequences, their batch)`. Returns each epoch's mean loss."""
    model = classifier.model
    optimizer = Optimizer(
        [*model.parameters(), *extra_parameters], model.get_input_embeddings().weight
    )
    steps_per_epoch = math.ceil(len(sequences) / settings.batch_size)
    total_steps = steps_per_epoch * settings.epochs
    mean_losses = []
    for epoch in range(settings.epochs):
        before_epoch()
        order = epoch_order(len(sequences), seed, epoch)
        total_loss = torch.zeros((), device=model.device)
        with classifier.mode(training=True, precision=precision):
            for index in range(steps_per_epoch):
                chosen = order[index * settings.batch_size :][: settings.batch_size]
                loss = loss_of(chosen, Batch([sequences[position] for position in chosen]))
                loss.backward()
                step = epoch * steps_per_epoch + index
                optimizer.step(settings.learning_rate * (1 - step / total_steps))
                total_loss += loss.detach()
                on_progress((step + 1) / total_steps)
        mean_losses.append(total_loss.item() / steps_per_epoch)
        if not math.isfinite(mean_losses[-1]):
            raise ArithmeticError(
                f"the loss became {mean_losses[-1]} in epoch {epoch + 1}; lower the learning rate"
            )
    return mean_losses
