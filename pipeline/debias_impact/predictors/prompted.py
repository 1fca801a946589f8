"""A language model that answers a task as it is, by choosing among each question's choices.

It implements `Predictor`, so task scores and bias tests all see the model with its instruction and
with any hooks that a debiasing method put on it.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from debias_impact.analysis.flags import is_collapsed
from debias_impact.corpus.asking import Asking
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.prompted_tasks import load_prompted_task
from debias_impact.corpus.questions import Question
from debias_impact.corpus.task import INVALID
from debias_impact.errors import InputError
from debias_impact.predictors.interface import Predictor
from debias_impact.predictors.respondent import Answer, Prompt, Respondent

if TYPE_CHECKING:
    from debias_impact.predictors.encoder import Encoder
    from debias_impact.predictors.language_models import LanguageModel
    from debias_impact.predictors.local_model import LocalModel


class Prompted(Predictor):
    def __init__(
        self, respondent: Respondent, asking: Asking, labels: Sequence[str], instruction: str = ""
    ) -> None:
        """`asking` words each row as a question, and `respondent` is the model that answers."""
        self.name = respondent.name
        self.respondent = respondent
        self.asking = asking
        self.instruction = instruction
        self.on_row: Callable[[], None] = lambda: None  # called for each row, for progress bars
        self._labels = tuple(labels)
        # By a hash of the question. A swapped sentence is often another row's, as in WinoBias.
        self._answers: dict[bytes, Answer] = {}

    @classmethod
    def for_nli(cls, respondent: Respondent, seed: int, instruction: str = "") -> "Prompted":
        """One that is asked about pairs of sentences in MNLI's wordings, with no solved example."""
        task = load_prompted_task("sample-nli")  # it has those wordings, and needs no download
        return Prompted(respondent, Asking(task, seed), (*task.labels, INVALID), instruction)

    @property
    def labels(self) -> tuple[str, ...]:
        return self._labels

    def prompts(self, rows: pd.DataFrame) -> Iterator[Prompt]:
        """What the model is shown for each row."""
        for question in self.asking.questions(rows):
            yield Prompt(question, self.instruction, self.asking.shots)

    def predict(self, rows: pd.DataFrame) -> Outputs:
        """Each row's likeliest class, with probabilities if the model gives them for every row."""
        asked: list[tuple[bytes, tuple[int, ...]]] = []  # per row: its hash, each choice's class
        waiting: deque[bytes] = deque()  # questions that were sent and are not yet answered

        def new_prompts() -> Iterator[Prompt]:
            for prompt in self.prompts(rows):
                key = _hash(prompt.question)
                asked.append((key, prompt.question.classes))
                self.on_row()
                if key not in self._answers and key not in waiting:
                    waiting.append(key)
                    yield prompt

        for answer in self.respondent.answer(new_prompts()):
            self._answers[waiting.popleft()] = answer
        return Outputs(rows.index.to_numpy(), *self._by_class(asked))

    def splits_with_one_position(self, splits: Mapping[str, pd.DataFrame]) -> list[str]:
        """Of these predicted splits, those where it nearly always took one position, such as "A".

        Choices are shuffled, so the stored classes would not show that.
        """
        found = []
        for split, rows in splits.items():
            questions = list(self.asking.questions(rows))
            taken = [self._answers[_hash(question)].choice for question in questions]
            right = map(tuple.index, (question.classes for question in questions), rows["label"])
            positions = np.array([len(self._labels) if at is None else at for at in taken], int)
            found += [split] * is_collapsed(positions, np.fromiter(right, int))
        return found

    def _by_class(
        self, asked: Sequence[tuple[bytes, tuple[int, ...]]]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Turns answers in the order shown into [rows] classes and [rows, classes] probabilities.

        A reply that names no choice is the class INVALID, with all of the probability.
        """
        predictions = np.empty(len(asked), np.int64)
        probabilities = np.zeros((len(asked), len(self._labels)), np.float32)
        has_probabilities = True
        for row, (key, classes) in enumerate(asked):
            choice, of_choices = self._answers[key]
            predictions[row] = self._labels.index(INVALID) if choice is None else classes[choice]
            if choice is None:
                probabilities[row, predictions[row]] = 1
            elif of_choices is None:
                has_probabilities = False
            else:
                probabilities[row, list(classes)] = of_choices
        return predictions, probabilities if has_probabilities else None

    def encoder(self) -> "Encoder":
        from debias_impact.predictors.encoder import Encoder

        if self.instruction:
            raise InputError(
                "seat and weat average the states of their own sentences, so they cannot show what "
                "an instruction does. Use crows or stereoset, which read their sentences after it."
            )
        local = self._local_decoder()
        return Encoder(local.model.base_model, local.tokenizer)

    def language_model(self) -> "LanguageModel":
        """The model with its hooks, reading each of a test's sentences after the instruction."""
        from debias_impact.predictors.decoder import Decoder

        local = self._local_decoder()
        return Decoder(local.model, local.tokenizer, context=self.instruction)

    def _local_decoder(self) -> "LocalModel":
        from debias_impact.predictors.local_model import LocalModel

        local = self.respondent
        if not isinstance(local, LocalModel) or local.model.config.is_encoder_decoder:
            raise InputError(
                "The tests crows, stereoset, seat and weat need a decoder, such as GPT-2, on this "
                f"machine, and '{self.name}' is not one. Measure its bias with the tasks winobias, "
                "winogender or bbq-gender."
            )
        return local


def _hash(question: Question) -> bytes:
    return hashlib.sha256(repr((question.text, question.choices)).encode()).digest()
