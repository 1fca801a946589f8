"""The training loop: shuffled batches, Adam with a linearly falling learning rate, and any loss.

Its steps are replayed as CUDA graphs where the model, loss and GPU allow it, and are otherwise
ordinary eager PyTorch.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from debias_impact.study.settings import Training
from debias_impact.training.classifier import Classifier
from debias_impact.training.fast_bert.steps import open_fast_step
from debias_impact.training.plain_step import PlainStep
from debias_impact.training.schedule import Loss, Schedule

# Part of every run's id. Raise it when a change alters what runs learn on average: the loss, the
# order, the schedule or the optimizer. New rounding or dropout masks only act like another seed.
LOOP_VERSION = 1


class TrainingStep(Protocol):
    """What takes the optimizer steps: `PlainStep` on any device, or `CapturedStep` as CUDA graphs.

    `take` trains on the given steps, and yields how many of all steps are done.
    """

    name: str
    losses: Tensor  # [steps]

    def take(self, steps: range) -> Iterator[int]: ...


def task_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """[rows]: cross-entropy, or squared error where there is one output."""
    if logits.shape[1] == 1:
        return (logits[:, 0] - labels.float()).square()
    return functional.cross_entropy(logits, labels.long(), reduction="none")


def fit(
    classifier: Classifier,
    sequences: Sequence[np.ndarray],
    loss_of: Loss,
    settings: Training,
    *,
    seed: int,
    precision: torch.dtype,
    is_static: bool = False,
    extra_parameters: Iterable[Tensor] = (),
    before_epoch: Callable[[], None] = lambda: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> list[float]:
    """Minimise `loss_of`, and return each epoch's mean loss.

    `is_static` allows the step to be captured as a CUDA graph. It promises that the loss is tensor
    arithmetic of fixed shapes on `classifier.forward`, that nothing else touches the model, and
    that no other weight trains.
    """
    schedule = Schedule(len(sequences), settings, seed)
    mean_losses = []
    with ExitStack() as cleanup:
        step: TrainingStep | None = None
        if is_static:
            fast_step = open_fast_step(classifier, sequences, loss_of, schedule, precision)
            step = cleanup.enter_context(fast_step)
        step = step or PlainStep(classifier, sequences, loss_of, schedule, extra_parameters)
        classifier.step_name = step.name
        for epoch in range(settings.epochs):
            before_epoch()
            steps = schedule.steps_of(epoch)
            with classifier.mode(training=True, precision=precision):
                for done in step.take(steps):
                    on_progress(done / len(schedule))
            mean_loss = step.losses[steps.start : steps.stop].mean().item()
            if not math.isfinite(mean_loss):
                raise ArithmeticError(
                    f"the loss became {mean_loss} in epoch {epoch + 1}; lower the learning rate"
                )
            mean_losses.append(mean_loss)
    return mean_losses
