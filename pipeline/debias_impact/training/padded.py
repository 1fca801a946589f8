"""The forward pass that every architecture has: a padded batch through transformers' model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from debias_impact.training.tokens import Batch

# They mix neighbouring positions by convolution, pooling or blocks, which no mask stops.
_READ_PADDING = ("big_bird", "convbert", "fnet", "funnel", "mobilebert", "nystromformer", "yoso")


def reads_padding(model: Any) -> bool:
    """Whether a text's answer would depend on the longer texts in its batch."""
    return model.config.model_type in _READ_PADDING


def padded_inputs(model: Any, batch: Batch, has_segments: bool) -> tuple[dict[str, Tensor], Tensor]:
    """The model's arguments for a padded batch, and a [rows, longest] mask of its real tokens."""
    # XLNet answers at the last position, whatever stands there.
    pads_left = getattr(model.config, "summary_type", None) == "last"
    is_real = batch.is_real[:, ::-1].copy() if pads_left else batch.is_real
    padded = np.zeros((2, *is_real.shape), np.int64)
    padded[0] = model.config.pad_token_id  # by which a decoder finds its last token
    padded[:, is_real] = batch.tokens
    ids, segments = torch.from_numpy(padded).to(model.device)
    mask = torch.from_numpy(is_real).to(model.device)
    inputs = {"input_ids": ids, "attention_mask": mask.long()}
    return inputs | ({"token_type_ids": segments} if has_segments else {}), mask


def padded_forward(
    model: Any, batch: Batch, has_segments: bool, token_states: bool
) -> tuple[Tensor, list[Tensor]]:
    """[rows, outputs] logits, and with `token_states` each layer's [tokens, width] states."""
    inputs, is_real = padded_inputs(model, batch, has_segments)
    outputs = model(**inputs, output_hidden_states=token_states)
    states = outputs.hidden_states if token_states else ()
    return outputs.logits, [state[is_real] for state in states]
