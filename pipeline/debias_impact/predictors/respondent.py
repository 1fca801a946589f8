"""`Respondent`: a language model that answers multiple-choice prompts, here or on a server.

This file needs no torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from debias_impact.corpus.questions import Question, Shot


@dataclass(frozen=True)
class Prompt:
    """All that the model is shown for one question."""

    question: Question
    instruction: str = ""  # the system message, or else the text before the first question
    shots: tuple[Shot, ...] = ()  # solved examples, shown before the question


class Answer(NamedTuple):
    choice: int | None  # a position in the question's choices; None if the reply named none
    probabilities: np.ndarray | None = None  # [choices], in the order shown, where they are known


class Respondent(ABC):
    name: str  # for messages

    @abstractmethod
    def answer(self, prompts: Iterable[Prompt]) -> Iterator[Answer]:
        """Yields an answer to each prompt, in their order.

        `prompts` is read a batch at a time, so it can be a generator too long to hold in memory.
        """

    @abstractmethod
    def provenance(self) -> dict[str, object]:
        """How the answers so far were got, to store with a run.

        `scored_on` is "letters" or "choices' text", and `warnings` lists sentences for the reader.
        """
