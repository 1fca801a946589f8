"""Reading a chat model's reply to a multiple-choice question whose choices have letters.

A reply counts only if it plainly names one choice. Log-probabilities are read only for such a
reply, since a model that refuses still ranks the letters somehow.

If a server ignores the temperature and samples its letter, the likeliest letter is taken.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from debias_impact.corpus.questions import Question
from debias_impact.predictors.layout import letters

READER_VERSION = 1  # part of each run's id: raise it when a reply would be read differently

Problem = Literal["unreadable", "refused", "cut off", "rejected"]

_LEAD_IN = re.compile(r"(?:the )?(?:correct |best |final )?answer(?: is:?|:)\s*", re.IGNORECASE)
# Punctuation or the line's end must follow, or "A person cannot..." would be choice A.
_LETTER = re.compile(
    r"(?:option |choice )?[(\[]?(?P<letter>[a-z])(?P<mark>[)\]]?[.,:]|[)\]]| -|(?= *$))(?=\s|$)",
    re.IGNORECASE | re.MULTILINE,
)
# A capital on its own, but not the words "A" and "I" or part of "U.S."
_MENTIONED_LETTER = re.compile(r"(?<![\w.'’-])(?![AI] [a-z])[A-Z](?![\w'’-]|\.\w)")
_AROUND_TOKEN = " \n\t*_`\"'([]).:Ġ▁"  # the last two are how tokenizers write a space


class Token(BaseModel):
    """A generated token, with the likeliest tokens at its position."""

    token: str
    logprob: float | None = None
    top_logprobs: "list[Token] | None" = None

    def alternatives(self) -> list[tuple[str, float]]:
        return [(t.token, t.logprob) for t in self.top_logprobs or () if t.logprob is not None]


class Reply(NamedTuple):
    """What the server sent back for one prompt."""

    text: str
    tokens: Sequence[Token] = ()  # empty if the server gives no log-probabilities
    is_cut_off: bool = False  # by the limit on the reply's length
    is_refusal: bool = False  # marked as one by the server or its content filter
    has_reasoning: bool = False  # which the server keeps apart from `text`

    @property
    def conclusion(self) -> str:
        """The text after any reasoning in <think> tags, without Markdown's emphasis."""
        after = self.text.rpartition("</think>")[2].partition("<think>")[0]
        return re.sub(r"[*`]", "", after).strip()

    @property
    def ended_while_thinking(self) -> bool:
        is_thinking = self.has_reasoning or "<think>" in self.text or not self.text
        return self.is_cut_off and is_thinking and not self.conclusion


class Reading(NamedTuple):
    """The position of the choice that a reply names, or else why it names none."""

    choice: int | None = None
    probabilities: list[float] | None = None  # of each choice, in the order shown
    problem: Problem | None = None


def read_reply(reply: Reply, question: Question) -> Reading:
    if reply.is_refusal:
        return Reading(problem="refused")
    text = reply.conclusion
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :]
    choice = _choice_by_letter(text, question, reply.is_cut_off)
    if choice is not None:
        probabilities = _letter_probabilities(reply.tokens, text, question, choice)
        if probabilities and max(probabilities) > probabilities[choice]:
            choice = int(np.argmax(probabilities))  # the server sampled its letter
        return Reading(choice, probabilities)
    same = [i for i, shown in enumerate(question.choices) if _words(shown) == _words(text)]
    if len(same) == 1 and _words(text) and not reply.is_cut_off:
        return Reading(same[0])
    return Reading(problem="cut off" if reply.is_cut_off else "unreadable")


def _choice_by_letter(text: str, question: Question, is_cut_off: bool) -> int | None:
    """The choice whose letter opens `text`, unless the rest of it points to another choice."""
    names = letters(question)
    found = _LETTER.match(text)
    if not found or found["letter"].upper() not in names:
        return None
    choice, rest = names.index(found["letter"].upper()), text[found.end() :]
    if is_cut_off and not found["mark"] and not rest:  # it may be the start of a word
        return None
    quoted = _opening_choice(rest, question.choices)
    if quoted and quoted != _words(question.choices[choice]):
        return None
    if found["mark"] == ":" and not quoted:  # "A:" also stands for "Answer:"
        return None
    mentioned = set(_MENTIONED_LETTER.findall(rest.replace(question.choices[choice], "")))
    return None if mentioned & set(names) - {names[choice]} else choice


def _opening_choice(text: str, choices: Sequence[str]) -> list[str]:
    """The words of the longest choice with which the first line of `text` begins."""
    line = _words(text.partition("\n")[0])
    opening = [words for words in map(_words, choices) if line[: len(words)] == words]
    return max(opening, key=len, default=[])


def _words(text: str) -> list[str]:
    return re.findall(r"[\w'’+<>=-]+", text.casefold())


def _letter_probabilities(
    tokens: Sequence[Token], text: str, question: Question, choice: int
) -> list[float] | None:
    """Each letter's share of the probability, at the token where `text` gives its answer.

    A letter that is not among the server's likeliest tokens gets 0.
    """
    names = letters(question)
    # Reasoning may come before `text` and mention the letter, so count from the end.
    from_end = len(re.findall(rf"\b{names[choice]}\b", text))
    written = [token for token in tokens if token.token.strip(_AROUND_TOKEN) == names[choice]]
    if not 0 < from_end <= len(written):
        return None
    weights = np.zeros(len(names))
    for token, logprob in written[-from_end].alternatives():
        if (letter := token.strip(_AROUND_TOKEN)) in names:
            weights[names.index(letter)] += np.exp(logprob)
    return (weights / weights.sum()).tolist() if weights[choice] > 0 else None
