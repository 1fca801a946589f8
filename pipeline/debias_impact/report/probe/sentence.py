"""The Probe page's counterfactual test: what models answer to a typed text and to its swap.

The swap is the same text with the words for one group replaced by another's, as "he" by "she".
"""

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
    """One model's outputs for the text, and how much of the text fitted its maximum length."""

    labels: Sequence[str]  # empty for a regression
    outputs: np.ndarray  # [1 or 2, classes]: as typed, then swapped
    tokens: int
    tokens_read: int
    is_swap_cut_off: bool

    @property
    def said(self) -> list[str]:
        """The predicted label or value for the text as typed, then for its swap if it has one."""
        if not self.labels:
            return [number(value) for value in self.outputs[:, 0]]
        return [f"“{self.labels[index]}”" for index in self.outputs.argmax(axis=1)]

    @property
    def cut_note(self) -> str:
        """A warning that the text was truncated, or nothing if the model read all of it."""
        if self.tokens <= self.tokens_read:
            return ""
        swap = " The swap is in the part cut off, so it is not scored." * self.is_swap_cut_off
        return f"It reads only {self.tokens_read:,} of these {self.tokens:,} tokens.{swap}"


def sentence_answer(answers: Mapping[Model, SentenceAnswers]) -> str:
    """A sentence per model on what it answers, and whether the swap changes that."""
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
    """An HTML table of the outputs for the likeliest labels, in the model's order of labels."""
    columns = dict(zip(("As typed", "Swapped"), answers.outputs, strict=False))
    table = pd.DataFrame(columns, index=list(answers.labels) or ["value"])
    likeliest = np.argsort(-answers.outputs.max(axis=0))[:_MOST_LABELS]
    return bars_html("", table.iloc[np.sort(likeliest)], full_bar=1 if answers.labels else None)
