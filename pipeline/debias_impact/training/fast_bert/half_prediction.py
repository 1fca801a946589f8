"""Faster prediction in float16, for BERT and RoBERTa on a GPU that has flash attention.

float16 has three more bits of precision than bfloat16, but can overflow. So a sample of the logits
is compared with those of the stock model, transformers' own forward pass in float32.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from debias_impact.training.devices import requested_precision
from debias_impact.training.fast_bert.support import can_use_flash, describe_error
from debias_impact.training.tokens import Batch

if TYPE_CHECKING:
    from debias_impact.training.classifier import Classifier

BATCH_LIMITS = (32_768, 4_096)  # tokens and rows
_CHECKED_ROWS = 16
_TOLERANCE = 0.05  # in logits


def predict_in_half(classifier: "Classifier", sequences: Sequence[np.ndarray]) -> Tensor | None:
    """The logits of `sequences` in float16, or None if the caller has to use float32 instead.

    Every call is checked, since whether values fit float16 depends on the weights and the texts.
    """
    is_possible = classifier.can_pack() and can_use_flash(classifier.model, torch.float16)
    if not is_possible or requested_precision() == torch.float32:
        return None
    try:
        logits = classifier.map_batches(
            sequences, lambda batch: classifier.forward(batch).logits, torch.float16
        ).cpu()
    except RuntimeError as error:
        problem = f"failed ({describe_error(error)})"
    else:
        if _agree_with_stock(classifier, sequences, logits):
            return logits
        problem = "differed from the stock model"
    warning = f"Prediction in float16 {problem}, so it was done in float32."
    if warning not in classifier.warnings:
        classifier.warnings.append(warning)
    return None


def _agree_with_stock(
    classifier: "Classifier", sequences: Sequence[np.ndarray], logits: Tensor
) -> bool:
    """Whether all logits are finite, and those of a few evenly spaced rows match in float32."""
    checked = np.unique(np.linspace(0, len(sequences) - 1, _CHECKED_ROWS, dtype=int))
    with classifier.mode(training=False):
        expected = classifier.stock_forward(Batch([sequences[row] for row in checked])).logits
    difference = (logits[checked] - expected.cpu()).abs().max()
    return bool(logits.isfinite().all() and difference < _TOLERANCE)
