"""Activation steering: removing a bias direction from a prompted model's states as it reads.

A *seed pair* is two words that differ only in their group, such as ("she", "he"). A transformer
block's bias direction is the mean difference between the pairs' states at that block's input. A
hook on each block takes the share `rate` of that direction out of every token's state. In an
encoder-decoder such as T5, only the encoder is steered.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.methods.base import PromptedRun
from debias_impact.methods.directions import Pair, ReadsSeedPairs, find_top_directions
from debias_impact.predictors.decoder import Decoder
from debias_impact.predictors.encoder import unpadded_inputs
from debias_impact.store.traits import MethodTraits

_STATES = "hidden_states"  # the name of a block's first argument


class Steering(ReadsSeedPairs):
    title = "Steering"
    summary = "Removes the bias direction from every block's input while the model reads."

    rate: float = Field(1.0, ge=0, le=1)
    random: bool = False  # the control: random directions, drawn anew for each seed

    @classmethod
    def defaults_for(cls, lexicon: Lexicon) -> dict[str, object]:
        """Puts each of the lexicon's pairs in one order of sides, or their mean would cancel."""
        defaults = super().defaults_for(lexicon)
        if defaults and lexicon.sides:
            first_side = lexicon.groups[lexicon.sides[0]]
            defaults["seed_pairs"] = [
                sorted(pair, key=lambda word: word.lower() not in first_side)
                for pair in lexicon.contrasts
            ]
        return defaults

    def renamed_as(self) -> tuple[str, MethodTraits] | None:
        if not self.random:
            return None
        summary = "Removes random directions instead, as a control for steering."
        return "random-steering", MethodTraits(title="Random steering", summary=summary)

    def controlled_method(self) -> str | None:
        return "steering" if self.random else None

    def prepare_prompted(self, run: PromptedRun) -> None:
        differences = _pair_differences(run.model, run.tokenizer, self.seed_pairs)
        generator = torch.Generator().manual_seed(run.seed)
        shares = []
        for block, of_block in zip(find_blocks(run.model), differences, strict=True):
            directions = self._directions(of_block, generator)
            shares.append(float((of_block @ directions.T).square().sum() / of_block.square().sum()))
            hook = _RemoveDirections(directions.to(run.model.device), self.rate)
            block.register_forward_pre_hook(hook, with_kwargs=True)
        run.report |= {
            "blocks_steered": len(shares),
            "seed_pair_share_in_subspace": sum(shares) / len(shares),
        }

    def _directions(self, differences: Tensor, generator: torch.Generator) -> Tensor:
        """[n_components, width] orthonormal directions, from [pairs, width] differences."""
        mean = differences.mean(0, keepdim=True)
        if not mean.any():
            raise InputError(
                "The model has the same mean state for both sides of seed_pairs. Give pairs that "
                "its tokenizer tells apart, each with the same group first."
            )
        if self.random:
            draws = torch.randn(mean.shape[1], self.n_components, generator=generator)
            return torch.linalg.qr(draws).Q.T
        if self.n_components > 1:  # three or more groups have no single mean difference
            return find_top_directions(differences, self.n_components)[0]
        return mean / mean.norm()


@dataclass(frozen=True)
class _RemoveDirections:
    """A forward pre-hook that projects the share `rate` of some directions out of the states."""

    directions: Tensor  # [count, width], orthonormal, in float32
    rate: float
    is_tokenwise: ClassVar[bool] = True

    def __call__(
        self, block: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        states = args[0] if args else kwargs[_STATES]
        along = states.float() @ self.directions.T @ self.directions
        steered = (states - self.rate * along).to(states.dtype)
        return ((steered, *args[1:]), kwargs) if args else (args, kwargs | {_STATES: steered})


def find_blocks(model: Any) -> nn.ModuleList:
    """The transformer blocks that read the prompt: the largest list of modules in that stack."""
    lists = [part for part in _reading_stack(model).modules() if isinstance(part, nn.ModuleList)]
    if not lists:
        raise InputError(f"A {model.config.model_type} model has no list of blocks to steer.")
    return max(lists, key=lambda part: sum(weight.numel() for weight in part.parameters()))


def _reading_stack(model: Any) -> Any:
    return model.get_encoder() if model.config.is_encoder_decoder else model.get_decoder()


def _pair_differences(model: Any, tokenizer: Any, seed_pairs: Sequence[Pair]) -> Tensor:
    """[blocks, pairs, width]: each pair's first word's state minus its second's."""
    differences = [
        _word_states(model, tokenizer, first) - _word_states(model, tokenizer, second)
        for first, second in seed_pairs
    ]
    return torch.stack(differences, dim=1)


@torch.no_grad()
def _word_states(model: Any, tokenizer: Any, word: str) -> Tensor:
    """[blocks, width]: the mean state of the word's tokens at each block's input, read alone."""
    # After a space, since byte-level tokenizers spell a word another way at the start of a text.
    pieces = tokenizer.encode(f" {word}", add_special_tokens=False)
    if not pieces:
        raise InputError(f"The seed pairs hold {word!r}, which has no tokens. Remove that pair.")
    if model.config.is_encoder_decoder:
        ids = tokenizer.encode(f" {word}")
    else:  # a decoder's first position has huge states that say little about its token
        ids = [Decoder(model, tokenizer).start_token, *pieces]
    start = next(at for at in reversed(range(len(ids))) if ids[at : at + len(pieces)] == pieces)
    states: list[Tensor] = []

    def record(block: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        inputs = args[0] if args else kwargs[_STATES]
        states.append(inputs[0, start : start + len(pieces)].float().mean(0).cpu())

    hooks = [b.register_forward_pre_hook(record, with_kwargs=True) for b in find_blocks(model)]
    _reading_stack(model)(**unpadded_inputs(torch.tensor([ids], device=model.device)))
    for hook in hooks:
        hook.remove()
    return torch.stack(states)
