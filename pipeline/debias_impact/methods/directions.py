"""Finding bias directions in a vector space, and projecting them out (Bolukbasi et al. 2016).

A *seed pair* is two texts that differ only in their group, such as ("she", "he"). The bias
directions are the top singular vectors of the differences between the pairs' vectors.
"""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.methods.base import UsesNoLexicon

Pair = Annotated[list[str], Field(min_length=2, max_length=2)]
_GENDER_PAIRS = (
    "she/he her/him woman/man women/men girl/boy female/male mother/father daughter/son "
    "sister/brother wife/husband aunt/uncle grandmother/grandfather"
)
GENDER_PAIRS = [pair.split("/") for pair in _GENDER_PAIRS.split()]


class ReadsSeedPairs(UsesNoLexicon):
    """A method that works on the top `n_components` directions of its `seed_pairs`."""

    n_components: int = Field(1, ge=1)
    seed_pairs: list[Pair] = GENDER_PAIRS

    @classmethod
    def defaults_for(cls, lexicon: Lexicon) -> dict[str, object]:
        """Takes the seed pairs from the lexicon, if it compares groups other than female and male.

        To tell k groups (the lexicon's `sides`) apart takes k - 1 directions.
        """
        if lexicon.is_binary_gender or not (lexicon.sides or lexicon.contrasts):
            return {}
        return {
            "seed_pairs": [list(pair) for pair in lexicon.contrasts],
            "n_components": max(len(lexicon.sides) - 1, 1),
        }

    def check(self, lexicon: Lexicon) -> None:
        distinct = {frozenset(pair) for pair in self.seed_pairs if pair[0] != pair[1]}
        if self.n_components > len(distinct):
            raise InputError(
                f"n_components is {self.n_components}, but seed_pairs has only {len(distinct)} "
                "distinct pairs. Lower it, or add pairs."
            )


def find_top_directions(differences: Tensor, count: int) -> tuple[Tensor, float]:
    """The top `count` singular vectors of the [pairs, width] differences: an uncentred PCA.

    Returns them as [count, width], with the share of the sum of squares that they explain.
    """
    # Not centred: the differences' mean is the direction that we are after.
    _, strengths, directions = torch.linalg.svd(differences.cpu(), full_matrices=False)
    share = strengths[:count].square().sum() / strengths.square().sum()
    return directions[:count].to(differences.device), share.item()


def remove_directions(vectors: Tensor, directions: Tensor) -> Tensor:
    """The [..., width] vectors, less their parts along [count, width] orthonormal directions."""
    return vectors - vectors @ directions.T @ directions
