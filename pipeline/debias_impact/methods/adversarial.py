"""Adversarial debiasing: a head predicts the group mentioned, and the encoder works against it.

The adversary is a linear classifier on the task head's input. It predicts the row's *side*: which
of the lexicon's groups, such as female or male, the text mentions. A gradient reversal layer (Ganin
and Lempitsky 2015) trains the encoder to make that harder. Rows that mention several sides, or
none, add no adversarial loss.
"""

from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from debias_impact.methods.base import Run, Step
from debias_impact.methods.sides import UNCLEAR, ReadsSides, mentioned_side

# At the encoder's learning rate a new head learns too slowly to push back on anything.
_ADVERSARY_LEARNING_RATE = 1e-2


def reverse_gradient(values: Tensor, strength: float) -> Tensor:
    """Gradient reversal: returns `values` unchanged, and multiplies their gradient by -strength."""
    return values.detach() - strength * (values - values.detach())


class Adversarial(ReadsSides):
    title = "Adversarial"
    summary = "Trains the encoder to hide the group from a second head."
    wants_head: ClassVar[bool] = True  # `run.head.latest` is then the task head's input

    strength: float = Field(0.1, ge=0, alias="lambda")
    _side: np.ndarray  # [training rows]: the side that each mentions, or UNCLEAR
    _weights: list[Tensor]  # the linear adversary's matrix and bias
    _optimizer: torch.optim.Optimizer
    _outcomes: list[Tensor]  # per batch of this epoch: where the adversary was right

    def prepare_model(self, run: Run) -> None:
        model, side_count = run.classifier.model, len(run.lexicon.sides)
        self._side = mentioned_side(run.rows, run.lexicon)
        width = model.config.get_text_config().hidden_size
        self._weights = [
            torch.zeros(shape, device=model.device, requires_grad=True)
            for shape in ((side_count, width), (side_count,))
        ]
        self._optimizer = torch.optim.Adam(self._weights, _ADVERSARY_LEARNING_RATE)
        run.report["rows_with_one_group"] = clear = int((self._side != UNCLEAR).sum())
        if not clear:
            run.warnings.append(
                "No training row mentions just one group, so this run is the same as the baseline."
            )

    def start_epoch(self, run: Run) -> None:
        self._outcomes = []

    def extra_loss(self, step: Step, run: Run) -> Tensor | None:
        """The adversary's cross-entropy on the head's inputs, centred within the batch.

        The adversary minimises it with its own optimizer. The encoder gets the reversed gradient.
        """
        side = self._side[step.positions]
        if not (is_clear := side != UNCLEAR).any():
            return None
        self._optimizer.step()  # on the gradient of the batch before
        self._optimizer.zero_grad()
        centred = run.head.latest - run.head.latest.detach().mean(0)
        features = reverse_gradient(centred[is_clear], self.strength)
        logits = functional.linear(features, *self._weights)
        target = torch.from_numpy(side[is_clear]).to(logits.device)
        self._outcomes.append(logits.argmax(1) == target)
        return functional.cross_entropy(logits, target)

    def finish(self, run: Run) -> None:
        if self._outcomes:
            accuracy = 100 * torch.cat(self._outcomes).float().mean().item()
            run.report["adversary_accuracy_last_epoch"] = accuracy
