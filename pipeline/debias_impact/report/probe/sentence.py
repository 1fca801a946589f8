"""What a few models answer to one text, as typed and with its people swapped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from debias_impact.report.probe.models import Model
from debias_impact.report.probe.probabilities import bars_html
from debias_impact.report.text.words import number

_MOST_LABELS = 8


@dataclass(frozen=True)
class SentenceAnswers:
    labels: Sequence[str]  # empty for a regression
    outputs: np.ndarray  # [1 or 2, classes]: as typed, then swapped
    tokens: int
    tokens_read: int
    is_swap_cut_off: bool

    @property
    def said(self) -> list[str]:
        if not self.labels:
            return [number(value) for value in self.outputs[:, 0]]
        return [f"“{self.labels[index]}”" for index in self.outputs.argmax(axis=1)]

    @property
    def cut_note(self) -> str:
        if self.tokens <= self.tokens_read:
            return ""
        swap = " The swap is in the part cut off, so it is not scored." * self.is_swap_cut_off
        return f"It reads only {self.tokens_read:,} of these {self.tokens:,} tokens.{swap}"


def sentence_answer(answers: Mapping[Model, SentenceAnswers]) -> str:
    sentences = []
    for model, own in answers.items():
        typed, *swapped = own.said
        sentence = f"{model.subject} says {typed}"
        if swapped == [typed]:
            sentence += " both ways"
        elif swapped:
            sentence += f", but {swapped[0]} once the text is swapped"
        if own.cut_note and not model.removal:
            sentence += f", reading {own.tokens_read:,} of {own.tokens:,} tokens"
        sentences.append(f"{sentence}.")
    return " ".join(sentences)


def answers_html(answers: SentenceAnswers) -> str:
    """The likeliest labels, in the model's order."""
    columns = dict(zip(("As typed", "Swapped"), answers.outputs, strict=False))
    table = pd.DataFrame(columns, index=list(answers.labels) or ["value"])
    likeliest = np.argsort(-answers.outputs.max(axis=0))[:_MOST_LABELS]
    return bars_html("", table.iloc[np.sort(likeliest)], full_bar=1 if answers.labels else None)
