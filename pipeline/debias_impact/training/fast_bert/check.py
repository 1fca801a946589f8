"""Checking our padding-free (packed) encoder against transformers' own (stock) forward pass.

Each fine-tuning run first compares their loss, gradients and predictions on a few short rows, on
the hardware that it is about to train on. If they differ, it trains with the stock model. That is
slower, since it rules out CUDA graphs and leaves the *plain step*, eager PyTorch.
"""

from collections.abc import Iterator

import pandas as pd
import torch
from torch import Tensor

from debias_impact.training.classifier import Classifier
from debias_impact.training.fast_bert.support import describe_error
from debias_impact.training.loop import task_losses
from debias_impact.training.tokens import Batch

_ROW_LENGTHS = (32, 19, 11, 6)  # short, since the stock pass is slow on a CPU
# On a rare batch, bfloat16 alone changes XLM-RoBERTa's gradients entirely. A fault shows on all.
_ATTEMPTS = 3
# Relative errors, by precision. bfloat16 moves roberta-base's loss by 0.1% and its gradients by up
# to 10%; a wrong kernel changes gradients entirely.
_OUTPUT_TOLERANCES = {torch.float32: 0.01, torch.bfloat16: 0.05}
_GRADIENT_TOLERANCES = {torch.float32: 0.01, torch.bfloat16: 0.4}


def check_packing(classifier: Classifier, rows: pd.DataFrame, precision: torch.dtype) -> None:
    """Gives the packed encoder up, with a warning, unless it agrees on some sample batch.

    `rows` are the training rows, of which there must be at least one.
    """
    if not classifier.can_pack():
        return
    try:
        for batch in _sample_batches(classifier, rows):
            if not (problem := _find_difference(classifier, batch, precision)):
                return
    except RuntimeError as error:
        problem = f"failed ({describe_error(error)})"
    classifier.stop_packing()
    classifier.warnings.append(
        f"In a check against the stock model, the fast encoder {problem}. So this run took the "
        "plain step with the stock model, which only costs time."
    )


def _sample_batches(classifier: Classifier, rows: pd.DataFrame) -> Iterator[Batch]:
    """Yields up to `_ATTEMPTS` batches of the first rows, cut to `_ROW_LENGTHS` tokens."""
    size = len(_ROW_LENGTHS)
    sequences = classifier.texts.encode(rows[: _ATTEMPTS * size])
    for start in range(0, len(sequences), size):
        pairs = zip(sequences[start:], _ROW_LENGTHS, strict=False)
        # Each sequence is [2, length]: its token ids, then its segment ids.
        yield Batch([tokens[:, :length] for tokens, length in pairs])


def _find_difference(classifier: Classifier, batch: Batch, precision: torch.dtype) -> str | None:
    """What the packed encoder got wrong on this batch, in words, or None."""
    base = classifier.model.base_model
    # The lowest weights, whose gradients pass through every layer.
    weights = [
        base.embeddings.position_embeddings.weight,
        base.encoder.layer[0].attention.self.query.weight,
    ]
    with classifier.mode(training=False), torch.enable_grad():
        stock_logits = classifier.stock_forward(batch).logits
        # Wrong answers, since a loss near zero would be all rounding.
        labels = stock_logits.argmin(1) if classifier.labels else stock_logits[:, 0].detach() + 1
        stock_loss = task_losses(stock_logits, labels).mean()
        stock_gradients = torch.autograd.grad(stock_loss, weights)
    with classifier.mode(training=False, precision=precision), torch.enable_grad():
        loss = task_losses(classifier.forward(batch).logits, labels).mean()
        gradients = torch.autograd.grad(loss, weights)
    logits = classifier.map_batches(batch.sequences, lambda rows: classifier.forward(rows).logits)

    if not _is_near(loss, stock_loss, _OUTPUT_TOLERANCES[precision]):
        return "gave another loss"
    for gradient, expected in zip(gradients, stock_gradients, strict=True):
        if not _is_near(gradient, expected, _GRADIENT_TOLERANCES[precision]):
            return "gave another gradient"
    if not _is_near(logits, stock_logits, _OUTPUT_TOLERANCES[torch.float32]):
        return "gave other predictions"
    return None


def _is_near(actual: Tensor, expected: Tensor, tolerance: float) -> bool:
    return bool((actual - expected).square().sum() <= tolerance**2 * expected.square().sum())
