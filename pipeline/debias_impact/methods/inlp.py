"""Iterative null-space projection (INLP; Ravfogel et al. 2020), applied after fine-tuning.

A linear classifier learns from the task head's input which *side* a text mentions: which of the
lexicon's groups, such as female or male. The directions that it uses are projected out, and this
repeats. The head then reads the projected input, with no more training.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor

from debias_impact.methods.base import Run
from debias_impact.methods.directions import remove_directions
from debias_impact.methods.linear_probe import fit_and_test, standardize
from debias_impact.methods.sides import FEWEST_ROWS_PER_SIDE, ReadsSides, draw_balanced_rows

_MOST_ROWS_PER_SIDE = 5_000


@dataclass(frozen=True)
class Removal:
    """The directions that INLP removes, and how well the side could be predicted along the way."""

    directions: Tensor  # [removed, width], orthonormal
    accuracies: list[float]  # on held-out rows, in percent: before each projection and at the end
    is_at_chance: bool


def find_readable_directions(features: Tensor, side_count: int, limit: int) -> Removal:
    """Fits a ridge classifier of the side, removes the directions that it reads, and repeats.

    It stops at `limit` directions, or once held-out accuracy is within a standard error of chance.
    `features` is [rows, width], and row i has side i % side_count.
    """
    features = standardize(features)  # one scale for all, so the directions fit raw features too
    directions, accuracies = features.new_empty(0, features.shape[1]), []
    chance = 1 / side_count
    while True:
        weights, is_right = fit_and_test(remove_directions(features, directions), side_count)
        accuracy = is_right.double().mean().item()
        accuracies.append(100 * accuracy)
        is_at_chance = accuracy <= chance + math.sqrt(chance * (1 - chance) / len(is_right))
        if is_at_chance or len(directions) == limit:
            return Removal(directions, accuracies, is_at_chance)
        # The sides' weights sum to zero, so they span one direction fewer than there are sides.
        new = torch.linalg.svd(weights.T, full_matrices=False).Vh[: side_count - 1]
        directions = torch.linalg.qr(torch.cat([directions, new])[:limit].T).Q.T


class Inlp(ReadsSides):
    title = "INLP"
    summary = "After training, removes the directions that predict the group."
    acts_at_head = True  # bias tests that skip the task head cannot see this method
    wants_head: ClassVar[bool] = True  # it reads and edits the head's input, through `run.head`

    n_components: int = Field(80, ge=1)  # the most directions to remove

    def finish(self, run: Run) -> None:
        sample = draw_balanced_rows(run.rows, run.lexicon, _MOST_ROWS_PER_SIDE)
        if sample is None:
            run.warnings.append(
                f"No two groups are each mentioned alone in {FEWEST_ROWS_PER_SIDE} training rows, "
                "so nothing was removed and this run is the same as the baseline."
            )
            return
        if left_out := [side for side in run.lexicon.sides if side not in sample.sides]:
            run.warnings.append(
                f"Fewer than {FEWEST_ROWS_PER_SIDE} training rows mention {' or '.join(left_out)} "
                f"alone, so INLP removed only what tells {' from '.join(sample.sides)}."
            )
        features = run.head.of(sample.rows)
        limit = min(self.n_components, features.shape[1] - 1)
        removal = find_readable_directions(features, len(sample.sides), limit)
        run.report |= {
            "rows_fitted_on": len(sample.rows),
            "directions_removed": len(removal.directions),
            "first_classifier_accuracy": removal.accuracies[0],
            "last_classifier_accuracy": removal.accuracies[-1],
            "stopped_at": "chance" if removal.is_at_chance else "n_components",
        }
        if not len(removal.directions):
            run.warnings.append(
                "INLP's first classifier was at chance, so nothing was removed and this run is "
                "the same as the baseline."
            )
            return
        directions = removal.directions.to(features)
        run.head.edit = lambda inputs: remove_directions(inputs, directions)
