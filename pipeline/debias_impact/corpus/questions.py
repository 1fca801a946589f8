"""Multiple-choice questions, in the form in which a prompted language model is asked them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    """One example in one wording, with its choices in the order in which they are shown."""

    text: str  # the example's texts and the question about them, without the choices
    choices: tuple[str, ...]
    classes: tuple[int, ...]  # the class index that each shown choice stands for


@dataclass(frozen=True)
class Shot:
    """A solved question that is shown before the real one, as in few-shot prompting."""

    question: Question
    answer: int  # the right choice's position in `question.choices`


@dataclass(frozen=True)
class Wording:
    """One way to ask a task's question."""

    template: str  # for str.format, with {text}, {text_pair} and {pronoun}
    choices: tuple[str, ...] = ()  # an answer for each class; none if rows have their own choices
