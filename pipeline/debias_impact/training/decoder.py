"""The forward pass of a classifier built on a decoder, such as GPT-2 or Llama.

Where the architecture allows, it uses sequence packing in place of padding: several sequences share
a row, and position ids and a block-diagonal causal mask keep them apart.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from debias_impact.training.hooks import is_hooked, modules_with_own_code
from debias_impact.training.lora import unwrap
from debias_impact.training.padded import padded_inputs
from debias_impact.training.tokens import Batch

# These accept our position ids and mask unchanged. The tests compare each with a padded batch.
PACKING_FAMILIES = ("gpt2", "gpt_neox", "llama", "qwen2", "qwen3")
_ROW_TOKENS = 128  # attention's work grows with the square of this
_WIDTH_MULTIPLE = 8  # oneDNN compiles a kernel for every new shape


@dataclass(frozen=True)
class OutputDropout:
    """A forward hook that adds dropout. It treats every token alike, so packing may go on."""

    rate: float

    def __call__(self, module: nn.Module, inputs: object, outputs: Tensor) -> Tensor:
        return functional.dropout(outputs, self.rate, module.training)


def is_decoder_classifier(model: Any) -> bool:
    """Whether its head scores the last token, and no method has hooked the model as a whole."""
    return hasattr(model, "score") and not _is_hooked(unwrap(model)) and not _is_hooked(model)


def decoder_forward(
    model: Any, batch: Batch, has_segments: bool, token_states: bool
) -> tuple[Tensor, list[Tensor]]:
    """[rows, outputs] logits, and with `token_states` each layer's [tokens, width] states.

    The head is given only each row's last state, so that methods can edit that one vector.
    """
    body = unwrap(model).base_model
    if can_pack_rows(body) and not has_segments:
        inputs, places = _packed_inputs(batch, model.device)
    else:
        inputs, is_real = padded_inputs(model, batch, has_segments)
        places = is_real.flatten().nonzero()[:, 0]
    outputs = body(**inputs, use_cache=False, output_hidden_states=token_states)
    answering = places[_last_tokens(batch, model.config.pad_token_id)]
    logits = model.score(outputs.last_hidden_state.flatten(0, 1)[answering])
    return logits, [state.flatten(0, 1)[places] for state in outputs.hidden_states or ()]


def can_pack_rows(body: Any) -> bool:
    """Whether sequences may share a row: in known families, unless a method added its own code."""
    config = body.config
    if config.model_type not in PACKING_FAMILIES or getattr(config, "sliding_window", None):
        return False
    has_backward_hooks = any(module._backward_hooks for module in body.modules())
    return not has_backward_hooks and not modules_with_own_code(body)


def additive_mask(sees: Tensor) -> Tensor:
    """Turns [rows, query, key] booleans into a mask of 0 and -inf that transformers uses as is."""
    return torch.where(sees, 0.0, -torch.inf)[:, None]


def _is_hooked(module: nn.Module) -> bool:
    return is_hooked(module) or bool(module._backward_hooks)


def _last_tokens(batch: Batch, padding_id: int) -> np.ndarray:
    """[rows]: each sequence's last token that is not padding, as an index into the batch's tokens.

    That is the token which transformers' own head would read.
    """
    candidates = np.where(batch.tokens[0] != padding_id, np.arange(batch.lengths.sum()), 0)
    return np.maximum(np.maximum.reduceat(candidates, batch.starts), batch.starts)


def _packed_inputs(batch: Batch, device: torch.device) -> tuple[dict[str, Tensor], Tensor]:
    """Packs the sequences into rows, longest first, each into the row that is emptiest so far.

    Returns the model's arguments, and the place of each of the batch's tokens in the flattened
    rows.
    """
    lengths = batch.lengths
    filled = np.zeros(max(1, lengths.sum() // max(_ROW_TOKENS, 2 * lengths.max())), int)
    rows, offsets = np.empty((2, len(lengths)), int)
    for sequence in np.argsort(-lengths, kind="stable"):
        row = rows[sequence] = filled.argmin()
        offsets[sequence] = filled[row]
        filled[row] += lengths[sequence]
    width = filled.max() + -filled.max() % _WIDTH_MULTIPLE
    positions = np.arange(lengths.sum()) - batch.starts.repeat(lengths)
    places = (rows * width + offsets).repeat(lengths) + positions
    grid = np.zeros((2, len(filled) * width), np.int64)
    grid[:, places] = batch.tokens[0], positions
    ids, position_ids = torch.from_numpy(grid).to(device).unflatten(1, (-1, width))
    # A token sees back to its sequence's start. One that fills a row up sees only itself.
    column = torch.arange(width, device=device)
    distance = column[:, None] - column
    mask = additive_mask((distance >= 0) & (distance <= position_ids[..., None]))
    inputs = {"input_ids": ids, "position_ids": position_ids, "attention_mask": mask}
    return inputs, torch.from_numpy(places).to(device)
