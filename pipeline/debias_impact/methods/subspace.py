"""The gender subspace of the representation, removed outright or penalised."""

from typing import Annotated, ClassVar

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor

from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.methods.base import Run, Step, UsesNoLexicon

Pair = Annotated[list[str], Field(min_length=2, max_length=2)]
_SEED_PAIRS = (
    "she/he her/him woman/man women/men girl/boy female/male mother/father daughter/son "
    "sister/brother wife/husband aunt/uncle grandmother/grandfather"
)


class _FindsSubspace(UsesNoLexicon):
    wants_head: ClassVar[bool] = True

    n_components: int = Field(1, ge=1)
    seed_pairs: list[Pair] = Field([pair.split("/") for pair in _SEED_PAIRS.split()])
    _basis: Tensor  # [n_components, width], orthonormal

    def check(self, lexicon: Lexicon) -> None:
        distinct = {frozenset(pair) for pair in self.seed_pairs if pair[0] != pair[1]}
        if self.n_components > len(distinct):
            raise InputError(
                f"n_components is {self.n_components}, but seed_pairs has only {len(distinct)} "
                "distinct pairs. Lower it, or add pairs."
            )

    def start_epoch(self, run: Run) -> None:
        texts = [text for pair in self.seed_pairs for text in pair]
        states = run.head.of(pd.DataFrame({"text": texts}))
        # Not centred: the differences' mean is the gender direction.
        _, strengths, directions = torch.linalg.svd(
            (states[::2] - states[1::2]).cpu(), full_matrices=False
        )
        self._basis = directions[: self.n_components].to(states.device)
        explained = strengths[: self.n_components].square().sum() / strengths.square().sum()
        run.report["seed_pair_share_in_subspace"] = explained.item()


class Projection(_FindsSubspace):
    """Hard debiasing (Bolukbasi et al. 2016), as SentenceDebias applies it (Liang et al. 2020)."""

    def start_epoch(self, run: Run) -> None:
        super().start_epoch(run)
        run.head.edit = lambda features: features - features @ self._basis.T @ self._basis


class Soft(_FindsSubspace):
    strength: float = Field(1.0, ge=0, alias="lambda")
    _shares: list[Tensor]

    def start_epoch(self, run: Run) -> None:
        super().start_epoch(run)
        self._shares = []

    def extra_loss(self, step: Step, run: Run) -> Tensor:
        features = run.head.latest
        share = ((features @ self._basis.T).square().sum(1) / features.square().sum(1)).mean()
        self._shares.append(share.detach())
        return self.strength * share

    def finish(self, run: Run) -> None:
        run.report["share_in_subspace_last_epoch"] = torch.stack(self._shares).mean().item()
