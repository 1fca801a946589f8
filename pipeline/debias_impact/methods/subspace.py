"""Two debiasing methods that act on a bias subspace of the task head's input.

The subspace is spanned by the top directions along which *seed pairs*, such as ("she", "he"),
differ. `projection` removes it, and `soft` penalises it. Both refit it before each epoch.

`run.head` gives that input, one vector per text, and its `edit` changes what the head reads.
"""

from typing import ClassVar

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor

from debias_impact.methods.base import Run, Step
from debias_impact.methods.directions import ReadsSeedPairs, find_top_directions, remove_directions


class _FindsSubspace(ReadsSeedPairs):
    wants_head: ClassVar[bool] = True  # it reads the task head's input, through `run.head`

    _basis: Tensor  # [n_components, width], orthonormal

    def start_epoch(self, run: Run) -> None:
        texts = [text for pair in self.seed_pairs for text in pair]
        states = run.head.of(pd.DataFrame({"text": texts}))
        self._basis, share = find_top_directions(states[::2] - states[1::2], self.n_components)
        run.report["seed_pair_share_in_subspace"] = share


class Projection(_FindsSubspace):
    """Hard debiasing (Bolukbasi et al. 2016), as SentenceDebias applies it (Liang et al. 2020)."""

    title = "Projection"
    summary = "Removes the bias directions from the task head's input."
    acts_at_head = True  # bias tests that skip the task head cannot see this method

    def start_epoch(self, run: Run) -> None:
        super().start_epoch(run)
        run.head.edit = lambda features: remove_directions(features, self._basis)


class Soft(_FindsSubspace):
    """Adds to the loss the share of the head input's squared norm that lies in the subspace."""

    title = "Soft"
    summary = "Penalises the bias directions in the task head's input."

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
