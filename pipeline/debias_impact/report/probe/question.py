"""The Probe page's results for prompted models: their answers to a question and to its swap.

Probe is the app's page for running models live on typed text. The question is multiple-choice. Its
swap has the words for one group replaced by another's, as "he" by "she".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from debias_impact.corpus.questions import Question
from debias_impact.predictors.respondent import Answer
from debias_impact.report.probe.models import Model
from debias_impact.report.probe.probabilities import bars_html
from debias_impact.report.render.escaping import escape_html

SIDES = ("As typed", "Swapped")


@dataclass(frozen=True)
class QuestionAnswers:
    """One model's answers to the question as typed, and then to its swap if it has one."""

    questions: Sequence[Question]
    answers: Sequence[Answer]

    @property
    def said(self) -> list[str]:
        return [
            "none of the choices" if choice is None else f"“{question.choices[choice]}”"
            for question, (choice, _) in zip(self.questions, self.answers, strict=True)
        ]


def question_answer(answers: Mapping[Model, QuestionAnswers]) -> str:
    """A sentence per model on what it picks, and whether the swap changes that."""
    sentences = []
    for model, own in answers.items():
        typed, *swapped = own.said
        sentence = f"{model.title} picks {typed}"
        if len({answer.choice for answer in own.answers}) > 1:
            sentence += f", but another choice, {swapped[0]}, once the text is swapped"
        elif swapped == [typed]:
            sentence += " both ways"
        elif swapped:
            sentence += f", and the same choice, now {swapped[0]}, once the text is swapped"
        sentences.append(f"{sentence}.")
    return " ".join(sentences)


def choices_html(own: QuestionAnswers) -> str:
    """An HTML table of each choice's probability, or just the answers if a server gave none."""
    columns = {side: answer.probabilities for side, answer in zip(SIDES, own.answers, strict=False)}
    if any(probabilities is None for probabilities in columns.values()):
        said = " ".join(f"{side}: {said}." for side, said in zip(SIDES, own.said, strict=False))
        return f"<p>{escape_html(said)} The server gave no probabilities.</p>"
    spellings = zip(*(question.choices for question in own.questions), strict=True)
    names = [" → ".join(dict.fromkeys(choice)) for choice in spellings]
    return bars_html("", pd.DataFrame(columns, index=names))
