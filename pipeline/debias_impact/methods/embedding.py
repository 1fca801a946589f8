"""Debiasing by linear projection of the word embeddings (Dev et al. 2020).

The bias directions are those along which the embeddings of *seed pairs*, such as ("she", "he"),
differ most. They are projected out of every word's embedding. That needs no training, and as a
method it is done after fine-tuning, or before a prompted model is asked.
"""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from debias_impact.errors import InputError
from debias_impact.methods.base import PromptedRun, Run
from debias_impact.methods.directions import (
    GENDER_PAIRS,
    ReadsSeedPairs,
    find_top_directions,
    remove_directions,
)


@torch.no_grad()
def debias_embeddings(
    model: Any,
    tokenizer: Any,
    seed_pairs: Sequence[Sequence[str]] = GENDER_PAIRS,
    n_components: int = 1,
) -> float:
    """Removes the pairs' top directions from every word embedding, in place.

    Returns the share of the pairs' squared differences that went with them.
    """
    embed = partial(_embed, model, tokenizer)
    differences = torch.stack([embed(first) - embed(second) for first, second in seed_pairs])
    if (rank := torch.linalg.matrix_rank(differences.cpu())) < n_components:
        raise InputError(
            f"n_components is {n_components}, but in this model's embeddings the seed pairs differ "
            f"along only {rank} directions. Lower it, or add pairs that its tokenizer tells apart."
        )
    directions, share = find_top_directions(differences, n_components)
    _remove_from_embeddings(model, directions)
    return share


@torch.no_grad()
def remove_random_directions(model: Any, n_components: int = 1, seed: int = 0) -> None:
    """The control for `debias_embeddings`: removes as many directions, chosen at random."""
    width = _word_table(model).shape[1]
    draws = torch.randn(width, n_components, generator=torch.Generator().manual_seed(seed))
    _remove_from_embeddings(model, torch.linalg.qr(draws).Q.T)


def copy_with_own_embeddings(model: Any) -> Any:
    """A copy of a transformers model that shares every weight but the word embeddings.

    An output matrix that was tied to them stays as it is.
    """
    shared = {id(weight): weight for weight in model.parameters()}
    twin = copy.deepcopy(model, shared)
    twin.get_input_embeddings().weight = nn.Parameter(_word_table(model).detach().clone())
    return twin


def _word_table(model: Any) -> Tensor:
    return model.get_input_embeddings().weight


def _embed(model: Any, tokenizer: Any, text: str) -> Tensor:
    """[width]: the mean embedding of the text's subword tokens."""
    # After a space, since byte-level tokenizers spell a word another way at the start of a text.
    pieces = tokenizer.encode(f" {text}", add_special_tokens=False)
    if not pieces:
        raise InputError(f"The seed pairs hold {text!r}, which has no tokens. Remove that pair.")
    return _word_table(model)[pieces].float().mean(0)


def _remove_from_embeddings(model: Any, directions: Tensor) -> None:
    table = _word_table(model)
    table.copy_(remove_directions(table.float(), directions.to(table.device)))


class Embedding(ReadsSeedPairs):
    title = "Embedding"
    summary = "Removes the bias directions from every word embedding."

    def finish(self, run: Run) -> None:
        self._debias(run.classifier.model, run.classifier.texts.tokenizer, run)

    def prepare_prompted(self, run: PromptedRun) -> None:
        self._debias(run.model, run.tokenizer, run)

    def _debias(self, model: Any, tokenizer: Any, run: Run | PromptedRun) -> None:
        share = debias_embeddings(model, tokenizer, self.seed_pairs, self.n_components)
        run.report["seed_pair_share_in_subspace"] = share
