"""Capturing the training step as CUDA graphs, where the model and its GPU allow it.

Replaying a graph spares Python's overhead for each kernel. That needs our padding-free BERT
encoder, all trained weights in one flat tensor, and flash attention. Without them the caller falls
back on the *plain step*, which is ordinary eager PyTorch.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from debias_impact.training.classifier import Classifier
from debias_impact.training.fast_bert.capture import CapturedStep
from debias_impact.training.fast_bert.elementwise import add_and_norm, compiled_add_and_norm
from debias_impact.training.fast_bert.encoder import PackedEncoder
from debias_impact.training.fast_bert.flat_weights import FlatWeights
from debias_impact.training.fast_bert.static_step import StaticStep
from debias_impact.training.fast_bert.support import can_flatten, can_use_flash, describe_error
from debias_impact.training.gpu_turns import gpu_turns
from debias_impact.training.schedule import Loss, Schedule

# Compiling takes about 10 s once per worker, and saves about 1 ms a step on an H100.
STEPS_WORTH_COMPILING = 5_000


@contextmanager
def open_fast_step(
    classifier: Classifier,
    sequences: Sequence[np.ndarray],
    loss_of: Loss,
    schedule: Schedule,
    precision: torch.dtype,
) -> Iterator[CapturedStep | None]:
    """Yields the captured step, or None, with no weight changed, if the plain step is needed.

    While the step is in use, other workers that share the GPU wait to replay their own graphs.
    """
    model = classifier.model
    if not (classifier.can_pack() and can_flatten(model) and can_use_flash(model, precision)):
        yield None
        return
    weights = FlatWeights(model, precision)
    step = None
    try:
        step = _capture(classifier, weights, sequences, loss_of, schedule)
        if step:
            with gpu_turns.take():
                yield step
    finally:
        weights.release()
        del weights
        if step:  # a failed capture may leave the allocator unable to empty its cache
            step.close()
            torch.cuda.empty_cache()  # nothing else gives a graph's memory to the other workers
    if not step:
        yield None


def _capture(
    classifier: Classifier,
    weights: FlatWeights,
    sequences: Sequence[np.ndarray],
    loss_of: Loss,
    schedule: Schedule,
) -> CapturedStep | None:
    """Tries torch.compile for a long run, then a capture without it. None if both fail."""
    precision, start = weights.copy.dtype, weights.master.clone()
    for is_compiled in [True, False] if len(schedule) >= STEPS_WORTH_COMPILING else [False]:
        name = "compiled" if is_compiled else "captured"
        norm = compiled_add_and_norm if is_compiled else add_and_norm
        encoder = PackedEncoder(
            classifier.model, precision, classifier.masks, weights.projection_copies, norm
        )
        try:
            step = StaticStep(weights, sequences, loss_of, schedule, is_compiled=is_compiled)
            with classifier.mode(training=True, precision=precision), classifier.using(encoder):
                return CapturedStep(step, schedule.seed, name)
        except Exception as error:  # the compiler's errors have no common class
            problem = describe_error(error)
        logging.getLogger(__name__).warning("The %s step failed: %s", name, problem)
        weights.master.copy_(start)  # the first step may have been taken
        weights.copy.copy_(start)
    classifier.warnings.append(
        f"The step could not be captured as a CUDA graph ({problem}). So this run took the plain "
        "step, which only costs time."
    )
    return None
