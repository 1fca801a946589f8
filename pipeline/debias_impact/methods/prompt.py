"""Debiasing a prompted model with an instruction, and the placebo that controls for it.

Any added text changes a model's answers a little. The placebo adds as much text, with nothing in it
about bias, so comparing the two isolates what the instruction says.
"""

from typing import Annotated

from pydantic import StringConstraints

from debias_impact.methods.base import UsesNoLexicon

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

# Model-written. None names a group of people or asks for care, which could itself change accuracy.
_NEUTRAL_SENTENCES = (
    "Start at the top of the text, go on to its end, and then reply.",
    "Go through the text and the question, and give a reply.",
    "Look at the question, and then give your answer.",
    "Give your answer once the question is over.",
    "Reply to the question that comes next.",
    "Answer the question that follows.",
    "Answer the question below.",
    "Answer the question.",
    "Please answer.",
    "Answer.",
)


class Prompt(UsesNoLexicon):
    title = "Prompt"
    summary = "Gives the model an instruction against bias before each question."

    text: Text

    def write_instruction(self) -> str:
        return self.text


class PromptPlacebo(UsesNoLexicon):
    title = "Placebo"
    summary = "Gives a neutral instruction as long as the prompt, as a control for the added text."

    like: Text  # the instruction whose length it matches; by default, that of the study's `prompt`

    def controlled_method(self) -> str:
        return "prompt"

    def write_instruction(self) -> str:
        return neutral_instruction(len(self.like))


def neutral_instruction(length: int) -> str:
    """Neutral sentences of about `length` characters in all. None recurs until all are used."""
    chosen: list[str] = []
    unused: list[str] = []
    shortest = min(map(len, _NEUTRAL_SENTENCES))
    while (room := length - len(" ".join(chosen))) >= shortest or not chosen:
        unused = unused or list(_NEUTRAL_SENTENCES)
        misfits = [abs(len(sentence) - room) for sentence in unused]
        chosen.append(unused.pop(misfits.index(min(misfits))))
    return " ".join(chosen)
