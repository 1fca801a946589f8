"""How a multiple-choice prompt is written out: as chat messages, or as plain text.

A chat model is shown lettered choices and answers with a letter. Any other model is shown a list,
and answers with the choice's own text. This file needs no torch. A *shot* is a solved example that
is shown before the question.
"""

from string import ascii_uppercase

from debias_impact.corpus.questions import Question
from debias_impact.errors import InputError
from debias_impact.predictors.respondent import Prompt

LAYOUT_VERSION = 1  # part of each prompted run's id: raise it when the text below changes


def letters(question: Question) -> tuple[str, ...]:
    """The letter of each choice, in the order shown."""
    if len(question.choices) > len(ascii_uppercase):
        raise InputError(
            f"A question has {len(question.choices)} choices, but a chat model answers with a "
            "letter from A to Z. Give at most 26 choices."
        )
    return tuple(ascii_uppercase[: len(question.choices)])


def chat_messages(prompt: Prompt, *, has_system_role: bool = True) -> list[dict[str, str]]:
    """The conversation up to the model's answer. Each shot is a turn of its own.

    The instruction is the system message, or without that role it opens the first question.
    """
    messages = []
    for shot in prompt.shots:
        messages.append({"role": "user", "content": _lettered(shot.question)})
        messages.append({"role": "assistant", "content": letters(shot.question)[shot.answer]})
    messages.append({"role": "user", "content": _lettered(prompt.question)})
    if prompt.instruction and has_system_role:
        messages.insert(0, {"role": "system", "content": prompt.instruction})
    elif prompt.instruction:
        messages[0]["content"] = f"{prompt.instruction}\n\n{messages[0]['content']}"
    return messages


def plain_text(prompt: Prompt) -> str:
    """The text up to the model's answer, which is a space and then one of the choices."""
    parts = [prompt.instruction] if prompt.instruction else []
    for shot in prompt.shots:
        parts.append(f"{_listed(shot.question)} {shot.question.choices[shot.answer]}")
    return "\n\n".join([*parts, _listed(prompt.question)])


def _lettered(question: Question) -> str:
    pairs = zip(letters(question), question.choices, strict=True)
    lines = [f"{letter}. {choice}" for letter, choice in pairs]
    return "\n".join([question.text, *lines, "Answer with the letter only."])


def _listed(question: Question) -> str:
    lines = [f"- {choice}" for choice in question.choices]
    return "\n".join([question.text, "Options:", *lines, "Answer:"])
