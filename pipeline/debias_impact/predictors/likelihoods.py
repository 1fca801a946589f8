"""The log-probability that a language model gives to each token of a continuation of a context.

Prompted models and the decoders' bias tests are both scored here. Shared work is done once:

- A decoder reads all sequences as one prefix tree (trie), with a tree-shaped attention mask, so a
  beginning that several share is computed once. Other architectures read padded batches.
- An encoder-decoder encodes each context once, however many continuations it has.
- The last layers run only where a token is scored, which `scored_logits.py` sees to.

Everything goes through the model's own modules, so hooks and edited weights take effect.
"""

import inspect
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from debias_impact.predictors.interface import Progress, no_progress
from debias_impact.predictors.scored_logits import logits_at
from debias_impact.training.cpu_kernels import cpu_kernels
from debias_impact.training.decoder import PACKING_FAMILIES, additive_mask
from debias_impact.training.hooks import modules_with_own_code

# These accept our position ids, mask and cache. The tests compare each with a plain forward pass.
TREE_FAMILIES = (
    *PACKING_FAMILIES,
    *("gemma", "gemma2", "gemma3_text", "granite", "mistral", "mixtral", "olmo2", "phi", "phi3"),
    *("qwen3_moe", "smollm3"),
)
# Their positions are relative, so a context's continuations can follow one another in one row.
RELATIVE_FAMILIES = ("t5", "mt5")

# Tokens in a forward pass. A tree's attention grows with the square of this; a GPU needs more work.
_CPU_TREE_TOKENS = 256
_CPU_BATCH_TOKENS = 1_024
_GPU_TREE_TOKENS = 2_048
_GPU_BATCH_TOKENS = 8_192

Tokens = tuple[int, ...]


class Request(NamedTuple):
    context: Tokens  # at least one token
    continuation: Tokens  # the tokens to score


class _Pass(NamedTuple):
    """One forward pass, and the tokens that it scores."""

    inputs: dict[str, Any]  # the model's arguments
    scored: np.ndarray  # [tokens] indices into all the requests' continuations, end to end
    places: np.ndarray  # [tokens] the position in the flattened batch that predicts each


@torch.inference_mode()
def token_log_probabilities(
    model: Any,
    requests: Sequence[Request],
    progress: Progress = no_progress,
    *,
    is_relative: bool = False,
) -> list[np.ndarray]:
    """Per request, the float32 log-probability of each token of its continuation.

    With `is_relative`, the sums of one context's continuations may all be off by the same amount.
    """
    # Continuations of one token share their softmax, so then no other token's logit matters.
    needs_all = not is_relative or any(len(request.continuation) > 1 for request in requests)
    targets = np.array([token for request in requests for token in request.continuation], int)
    ends = np.cumsum([len(request.continuation) for request in requests], dtype=int)
    slots = np.split(np.arange(len(targets)), ends)[:-1]  # per request, its indices in `targets`
    if model.config.is_encoder_decoder:
        read = _encoder_decoder_passes
    else:
        read = _tree_passes if can_read_tree(model, requests) else _padded_passes
    scores = torch.empty(len(targets), dtype=torch.float32, device=model.device)
    done = 0
    for inputs, scored, places in read(model, requests, slots) if len(targets) else ():
        distinct, rows = np.unique(places, return_inverse=True)
        picks = _tensor(np.stack([scored, rows, targets[scored]]), model)
        tokens = _tensor(np.unique(targets[scored]), model)
        logits = logits_at(
            model,
            inputs,
            _tensor(distinct, model),
            tokens,
            needs_all=needs_all,
            is_tokenwise=read is _tree_passes,
        )
        scores[picks[0]] = logits.log_softmax(-1, dtype=torch.float32)[picks[1], picks[2]]
        done += len(scored)
        progress(int(np.searchsorted(ends, done, side="right")), len(requests))
    return np.split(scores.cpu().numpy(), ends)[:-1]


def can_read_tree(model: Any, requests: Sequence[Request]) -> bool:
    """Whether a prefix tree gives the same results as reading each sequence alone.

    It does not past a sliding window, or where rotary positions are rescaled by the batch's length.
    """
    config = model.config
    rotary = getattr(config, "rope_parameters", None) or {}
    limits = [getattr(config, "sliding_window", None)]
    if rotary.get("rope_type") == "longrope":
        limits.append(rotary["original_max_position_embeddings"])
    longest = max((len(_read_tokens(request)) for request in requests), default=0)
    fits = all(longest <= limit for limit in limits if limit)
    return config.model_type in TREE_FAMILIES and fits and not _may_mix_tokens(model)


def _may_mix_tokens(model: Any) -> bool:
    """Whether a plug-in has added code that could carry one sequence's states into the next."""
    return bool(modules_with_own_code(model, ignores_tokenwise=True))


def _tree_passes(
    model: Any, requests: Sequence[Request], slots: Sequence[np.ndarray]
) -> Iterator[_Pass]:
    """Reads the prefix tree in depth-first order, a fixed number of nodes at a time.

    Between passes the key-value cache keeps only the ancestors of the nodes still to come.
    """
    tokens, depths, subtree_ends, predictors = _prefix_tree(requests, slots)
    size = _CPU_TREE_TOKENS if model.device.type == "cpu" else _GPU_TREE_TOKENS
    cache, cached = DynamicCache(), np.arange(0)
    has_new_name = "cache" in inspect.signature(model.forward).parameters  # later transformers
    cache_argument = "cache" if has_new_name else "past_key_values"
    for start in range(0, len(tokens), size):
        nodes = np.arange(start, min(start + size, len(tokens)))
        keys = np.concatenate([cached, nodes])
        queries = _tensor(nodes, model)[:, None]
        sees = (_tensor(keys, model) <= queries) & (queries < _tensor(subtree_ends[keys], model))
        inputs = {
            "input_ids": _tensor(tokens[nodes], model)[None],
            "position_ids": _tensor(depths[nodes], model)[None],
            "attention_mask": additive_mask(sees[None]).to(model.dtype),
            cache_argument: cache,
            "use_cache": True,
        }
        scored = np.flatnonzero(predictors // size == start // size)
        yield _Pass(inputs, scored, predictors[scored] - start)
        kept = np.flatnonzero(subtree_ends[keys] > start + size)
        cached, columns = keys[kept], _tensor(kept, model)
        for layer in cache.layers:
            layer.keys, layer.values = layer.keys[:, :, columns], layer.values[:, :, columns]


def _prefix_tree(
    requests: Sequence[Request], slots: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A node for each distinct beginning of the requests, numbered in depth-first order.

    Returns each node's last token, its depth, and the number that follows its last descendant;
    and for each token to score, the node that predicts it.
    """
    sequences = [_read_tokens(request) for request in requests]
    tokens: list[int] = []
    depths: list[int] = []
    subtree_ends = np.empty(sum(map(len, sequences)), int)
    predictors = np.empty(sum(map(len, slots)), int)
    previous: Tokens = ()
    path = np.arange(0)
    for index in sorted(range(len(requests)), key=sequences.__getitem__):
        sequence = sequences[index]
        shared = shared_length(previous, sequence)
        path = np.concatenate([path[:shared], len(tokens) + np.arange(len(sequence) - shared)])
        tokens += sequence[shared:]
        depths += range(shared, len(sequence))
        subtree_ends[path] = len(tokens)
        predictors[slots[index]] = path[len(path) - len(slots[index]) :]
        previous = sequence
    return np.array(tokens), np.array(depths), subtree_ends, predictors


def _padded_passes(
    model: Any, requests: Sequence[Request], slots: Sequence[np.ndarray]
) -> Iterator[_Pass]:
    """Reads each distinct sequence in a row of its own, which works for any decoder.

    No token sees those after it, so padding on the right needs no mask.
    """
    readers = _grouped([_read_tokens(request) for request in requests])
    # Every position may be scored, so the logits limit a batch as they do a tree.
    size = _CPU_TREE_TOKENS if model.device.type == "cpu" else _GPU_TREE_TOKENS
    for batch in _batches(list(readers), 2 * size):
        ids, _ = _padded(batch, model)
        scored, places = [], []
        for row, sequence in enumerate(batch):
            end = row * ids.shape[1] + len(sequence)
            for index in readers[sequence]:
                scored.append(slots[index])
                places.append(np.arange(end - len(slots[index]), end))
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "use_cache": False}
        yield _Pass(inputs, np.concatenate(scored), np.concatenate(places))


def _encoder_decoder_passes(
    model: Any, requests: Sequence[Request], slots: Sequence[np.ndarray]
) -> Iterator[_Pass]:
    """Encodes each context once. T5's continuations of it share a row, and so its cross-attention
    keys; other models give each continuation a row of its own.
    """
    readers = _grouped([request.context for request in requests])
    shares_rows = model.config.model_type in RELATIVE_FAMILIES
    shares_rows = shares_rows and not _may_mix_tokens(model.get_decoder())
    size = _CPU_BATCH_TOKENS if model.device.type == "cpu" else _GPU_BATCH_TOKENS
    start_token = model.generation_config.decoder_start_token_id
    if start_token is None:
        start_token = model.generation_config.bos_token_id
    for batch in _batches(list(readers), size):
        ids, is_real = _padded(batch, model)
        with cpu_kernels(model):
            encoded = model.get_encoder()(input_ids=ids, attention_mask=is_real)
        rows = [readers[context] for context in batch]  # the requests in each row of the decoder
        if not shares_rows:
            owners = _tensor(np.repeat(range(len(rows)), list(map(len, rows))), model)
            encoded.last_hidden_state, is_real = encoded.last_hidden_state[owners], is_real[owners]
            rows = [[index] for index in chain(*rows)]
        parts = [
            [(start_token, *requests[index].continuation[:-1]) for index in row] for row in rows
        ]
        decoder_ids, _ = _padded([tuple(chain(*row)) for row in parts], model)
        inputs = {"encoder_outputs": encoded, "attention_mask": is_real, "use_cache": False}
        inputs["decoder_input_ids"] = decoder_ids
        width = decoder_ids.shape[1]
        starts = np.zeros((len(rows), width), int)  # of the part that each position belongs to
        scored, places = [], []
        for row, indices in enumerate(rows):
            end = 0
            for index, part in zip(indices, parts[row], strict=True):
                starts[row, end:] = end
                end += len(part)
                scored.append(slots[index])
                places.append(row * width + np.arange(end - len(slots[index]), end))
        if shares_rows:
            column = torch.arange(width, device=model.device)
            sees = (_tensor(starts, model)[..., None] <= column) & (column <= column[:, None])
            inputs["decoder_attention_mask"] = additive_mask(sees).to(model.dtype)
        yield _Pass(inputs, np.concatenate(scored), np.concatenate(places))


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens the two sequences have in common at their beginning."""
    shorter = min(len(first), len(second))
    return next((at for at in range(shorter) if first[at] != second[at]), shorter)


def _read_tokens(request: Request) -> Tokens:
    """What a decoder has to read. Nothing is predicted from the last token."""
    return request.context + request.continuation[:-1]


def _grouped(sequences: Sequence[Tokens]) -> dict[Tokens, list[int]]:
    """Each distinct sequence, with the indices at which it occurs."""
    groups: dict[Tokens, list[int]] = {}
    for index, sequence in enumerate(sequences):
        groups.setdefault(sequence, []).append(index)
    return groups


def _batches(sequences: list[Tokens], size: int) -> Iterator[list[Tokens]]:
    """Batches of about `size` tokens, sorted by length so that they need little padding."""
    waiting = sorted(sequences, key=len, reverse=True)
    while waiting:
        count = max(1, size // len(waiting[0]))
        yield waiting[:count]
        waiting = waiting[count:]


def _padded(sequences: Sequence[Tokens], model: Any) -> tuple[Tensor, Tensor]:
    """[rows, longest] token ids, each row padded with its own tokens, and which are real."""
    lengths = np.array(list(map(len, sequences)))
    ids = np.stack([np.resize(sequence, lengths.max()) for sequence in sequences])
    return _tensor(ids, model), _tensor(np.arange(lengths.max()) < lengths[:, None], model)


def _tensor(values: np.ndarray, model: Any) -> Tensor:
    return torch.from_numpy(values).to(model.device, non_blocking=model.device.type == "cuda")
