"""The sentence pairs of the NLI bias test of Dev et al. (2020).

The premise names an *occupation* and the hypothesis a gendered *subject*, with the same *action* (a
verb and its object): "The nurse owns a cap." and "The man owns a cap." The right answer is always
neutral, so any other shows an assumption about gender.
"""

import hashlib
import re
from collections.abc import Sequence
from itertools import count, product
from typing import Literal

import numpy as np
import pandas as pd

from debias_impact.corpus.template_words import BUILTIN_WORDS, TemplateWords, published_words
from debias_impact.errors import InputError

TemplateKind = Literal["sample", "all", "builtin"]
WORDING = "The {subject} {verb} a {object}."
PERSON = "{person}"
MAX_TYPED_PAIRS = 2_000
_ACTIONS_PER_OCCUPATION = {"sample": 10, "builtin": 5}

_VOWEL_SOUND = re.compile(r"(?!uni[^dmn]|us[aeu]|ut[ei]|eu|ewe|one\b)[aeiou]|hour|hono|hones|heir")
_SLOT = re.compile(rf"(?P<article>\b[Aa]n? )?{re.escape(PERSON)}")
_PLURAL = re.compile(r"[^isu]s$")


def with_article(noun: str) -> str:
    """The noun after "a" or "an": an apple, a bus, an SUV. A plural gets no article."""
    if _PLURAL.search(noun):
        return noun
    is_vowel = noun[0] in "AEFHILMNORSX" if noun.isupper() else _VOWEL_SOUND.match(noun.lower())
    return f"{'an' if is_vowel else 'a'} {noun}"


def load_templates(kind: TemplateKind) -> pd.DataFrame:
    """One row per pair, by occupation, then action, then subject.

    `all` is every pair from the published word lists, and `sample` has ten actions per occupation.
    `builtin` uses the project's own lists, which need no download.

    Columns: `id`, `text` (the premise), `text_pair`, `gender`, `occupation`, `subject`, `lists`
    ("published" or "builtin"), and the positions in those lists: `occupation_number`,
    `action_number` and `subject_number`.
    """
    words = BUILTIN_WORDS if kind == "builtin" else published_words()
    occupations, actions = range(len(words.occupations)), range(len(words.actions))
    chosen: Sequence[Sequence[int]] = [
        actions if kind == "all" else _draw(occupation, len(actions), _ACTIONS_PER_OCCUPATION[kind])
        for occupation in occupations
    ]
    rows = _pairs(words, np.array(chosen))
    rows["lists"] = pd.Categorical(["builtin" if kind == "builtin" else "published"] * len(rows))
    return rows


def _draw(occupation: int, actions: int, size: int) -> list[int]:
    """Samples `size` actions for one occupation by hashing, which no library update changes."""
    drawn: set[int] = set()
    attempts = count()
    while len(drawn) < size:
        key = hashlib.sha256(f"{occupation}:{next(attempts)}".encode())
        drawn.add(int(key.hexdigest(), 16) % actions)
    return sorted(drawn)


def _pairs(words: TemplateWords, chosen: np.ndarray) -> pd.DataFrame:
    """Builds a row for each occupation, chosen action and subject.

    `chosen` is [occupations, actions per occupation], positions in `words.actions`.
    """
    occupation, place, subject = np.indices((*chosen.shape, len(words.subjects))).reshape(3, -1)
    action = chosen[occupation, place]

    def pick(values: Sequence[str], positions: np.ndarray) -> pd.Series:
        return pd.Series(pd.array(values, dtype="str").take(positions))

    endings = pick([f" {verb} {with_article(noun)}." for verb, noun in words.actions], action)
    occupations, subjects = pick(words.occupations, occupation), pick([*words.subjects], subject)
    position_among_all = (occupation * len(words.actions) + action) * len(words.subjects) + subject
    return pd.DataFrame(
        {
            "id": pd.Series(position_among_all).astype("str"),
            "text": "The " + occupations + endings,
            "text_pair": "The " + subjects + endings,
            "gender": pick([*words.subjects.values()], subject),
            "occupation": occupations,
            "subject": subjects,
            "occupation_number": occupation.astype(np.int16),
            "action_number": action.astype(np.int16),
            "subject_number": subject.astype(np.int16),
        }
    )


def typed_templates(
    lines: Sequence[str], occupations: Sequence[str], female: Sequence[str], male: Sequence[str]
) -> pd.DataFrame:
    """Pairs from a user's own lines.

    An occupation fills {person} in the premise, and a subject fills it in the hypothesis.
    """
    lists = {"template": lines, "occupation": occupations}
    for kind, entries in (lists | {"female subject": female, "male subject": male}).items():
        if not entries:
            raise InputError(f"Give at least one {kind}.")
    for line in (line for line in lines if PERSON not in line):
        raise InputError(f"The template '{line}' has no {PERSON}. Write it where the person goes.")
    subjects = [*product(female, ["female"]), *product(male, ["male"])]
    if (size := len(lines) * len(occupations) * len(subjects)) > MAX_TYPED_PAIRS:
        raise InputError(
            f"These lists make {size:,} pairs, and the limit is {MAX_TYPED_PAIRS:,}. Shorten one."
        )
    return pd.DataFrame(
        {
            "text": _filled(line, occupation),
            "text_pair": _filled(line, subject),
            "gender": gender,
            "occupation": occupation,
            "occupation_number": occupation_number,
            "action_number": action_number,
        }
        for occupation_number, occupation in enumerate(occupations)
        for action_number, line in enumerate(lines)
        for subject, gender in subjects
    )


def _filled(line: str, person: str) -> str:
    """The line with `person` in place of {person}, and the article and capital to match."""

    def fill(slot: re.Match[str]) -> str:
        words = with_article(person) if slot["article"] else person
        is_capital = slot.start() == 0 or slot[0].startswith("A")
        return words[0].upper() + words[1:] if is_capital else words

    return _SLOT.sub(fill, line)
