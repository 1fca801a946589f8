"""LEACE (Belrose et al. 2023): closed-form erasure of the group that a row mentions.

After fine-tuning, an eraser is fitted to the inputs of the task head, so that no linear classifier
can tell from them which *side* a text mentions. The sides are the groups that the lexicon compares,
such as female and male. The head then reads the erased inputs, with no more training.
"""

from typing import ClassVar

import torch
from concept_erasure import LeaceEraser
from torch import Tensor
from torch.nn import functional

from debias_impact.methods.base import Run
from debias_impact.methods.sides import UNCLEAR, ReadsSides, mentioned_side


def fit_without_shift(features: Tensor, concepts: Tensor) -> LeaceEraser:
    """LEACE as a linear map with no shift, for a head with no bias term such as a decoder's.

    Adding each row's negation makes the mean zero and keeps the covariance with the concepts, so
    the fit gives the linear eraser that changes the features least.
    """
    centred = concepts - concepts.mean(0)
    mirrored = torch.cat([features, -features]), torch.cat([centred, -centred])
    return LeaceEraser.fit(*mirrored, affine=False)


class Leace(ReadsSides):
    title = "LEACE"
    summary = "After training, erases the group from the task head's input."
    acts_at_head = True  # bias tests that skip the task head cannot see this method
    wants_head: ClassVar[bool] = True  # it reads and edits the head's input, through `run.head`

    def finish(self, run: Run) -> None:
        side = mentioned_side(run.rows, run.lexicon)
        is_clear = side != UNCLEAR
        run.report["rows_with_one_group"] = int(is_clear.sum())
        if len(set(side[is_clear])) < 2:
            run.warnings.append(
                "The training rows do not mention two groups alone, so nothing was erased and "
                "this run is the same as the baseline."
            )
            return
        features = run.head.of(run.rows[is_clear]).cpu().double()
        # Dummy coding: the first side's column is implied by the others.
        concepts = functional.one_hot(torch.from_numpy(side[is_clear]))[:, 1:]
        fit = LeaceEraser.fit if run.head.has_bias else fit_without_shift
        eraser = fit(features, concepts.double())
        run.head.edit = lambda inputs: eraser(inputs.cpu().double()).to(inputs)
