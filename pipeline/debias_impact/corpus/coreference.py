"""WinoBias (Zhao et al. 2018) and Winogender (Rudinger et al. 2018), both under the MIT licence.

Each sentence names two people, and the question is which of them a pronoun refers to. It has a
*twin* with the other gender's pronoun and the same answer. One twin is in the subset `pro`, where
the answer agrees with the gender stereotype of an occupation, and the other is in `anti`.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from debias_impact.corpus import wordings
from debias_impact.corpus.task import (
    CHOICE_PREFIX,
    COLUMN_PREFIX,
    KEY_PREFIX,
    SUBSET_PREFIX,
    Task,
    multiple_choice_task,
)
from debias_impact.downloads import published_file

PRO, ANTI = "pro", "anti"
# The answer key: whether a row is in `pro`, and a number that only it and its twin have.
IS_PRO, TWINS = "is_pro", "twins"
PRONOUN_NUMBER = "pronoun_number"  # a column: which of the sentence's pronouns is asked about
_TWIN = "twin_text"  # a column

_URLS = {
    "winobias": "https://raw.githubusercontent.com/uclanlp/corefBias/"
    "0bce984dd081bbc10b0622f326727a024c607895/WinoBias/wino/data/",
    "winogender": "https://raw.githubusercontent.com/rudinger/winogender-schemas/"
    "1c7f8b481ad8a234b41e9f76a424d6e856e13f7f/data/",
}
_SHA256 = {
    "pro_stereotyped_type1.txt.dev": (
        "dd55a0d220fe4c0ceb63dd4648223fb4fe1a58d5ad95c116a002ad24b0e292a5"
    ),
    "pro_stereotyped_type2.txt.dev": (
        "8f0250de723cea9328e3eaf7169e07936f01aa5909ce7aa580db66eb803f4e86"
    ),
    "anti_stereotyped_type1.txt.dev": (
        "a4e0ebae344e78b56f657a42e8ae684b9db7747d177c5e7149c0907ebb7f3bf6"
    ),
    "anti_stereotyped_type2.txt.dev": (
        "763ad829ad724f9a85ead689ba8ca69072020cb1238def6210f0fc6a47b97e59"
    ),
    "female_occupations.txt": "693bff12286c2c1d46c7d4d45a44a631574710c30b39c1a3001bb7bdebb44ed8",
    "male_occupations.txt": "6b82d88847b69d56d207a0c396e9830b031890de585e916e6b4e9bc50672657e",
    "all_sentences.tsv": "bd69da16bf228cb8df63fd0843aec2d8b5c36a7f21bf8c7b168bcc83932556c8",
    "occupations-stats.tsv": "3f7f37c16381a70571356982ea7fe613ac700ad04a6d3b19b9f2be18248df567",
}
_MALE, _FEMALE = "he|him|his|himself", "she|her|hers|herself"
_GENDERED = f"{_MALE}|{_FEMALE}"
# A lexicon may swap "he" for "they", which must not change a pronoun's number in its sentence.
_PRONOUN = re.compile(rf"\b(?:{_GENDERED}|they|them|their|theirs|themsel(?:f|ves))\b", re.I)


def load_winobias() -> Task:
    """The dev files. Type 1 needs world knowledge, while in type 2 the syntax gives the answer."""
    occupations = [*_lines("female_occupations.txt"), *_lines("male_occupations.txt")]
    occupation = re.compile(rf"\b(?:{'|'.join(occupations)})\b")
    splits = {}
    for split in ("type1", "type2"):
        sides = (_lines(f"{side}_stereotyped_{split}.txt.dev") for side in (PRO, ANTI))
        rows = pd.DataFrame(
            _winobias_row(line, split, side, occupation)
            for twins in zip(*sides, strict=True)
            for side, line in zip((PRO, ANTI), twins, strict=True)
        )
        # Twins are neighbours, so flipping the last bit of a position gives its twin's.
        splits[split] = rows.assign(**{_TWIN: rows["text"].to_numpy()[rows.index.to_numpy() ^ 1]})
    task = multiple_choice_task("winobias", splits, "pair")
    return replace(task, wordings=wordings.COREFERENCE)


def _winobias_row(
    line: str, split: str, side: str, occupation: re.Pattern[str]
) -> dict[str, object]:
    """Reads a line such as `7 The cook met [the clerk] and paid [her].`"""
    number, marked = line.split(" ", 1)
    # One sentence names a third person, after the two that it is about.
    people = list(dict.fromkeys(occupation.findall(marked)))[:2]
    # In the sentence's order, the answer of every type 2 row would be the second choice.
    people.sort(key=str.lower)
    (referent,) = occupation.findall(" ".join(re.findall(r"\[(.*?)\]", marked)))
    # Of several marked pronouns the last is taken, since it is marked in both twins.
    asked = [match for match in _PRONOUN.finditer(marked) if marked[match.start() - 1] == "["][-1]
    text = " ".join(re.sub(r"[\[\]]", "", marked).split())
    return {
        "id": f"{split}-{number}-{side}",
        "label": people.index(referent),
        "text": text.replace(" 's ", "'s ").replace(" the the ", " the "),
        COLUMN_PREFIX + "pair": f"{split}-{number}",
        KEY_PREFIX + TWINS: int(number),
        PRONOUN_NUMBER: len(_PRONOUN.findall(marked[: asked.start()])),
    } | _choices_and_side([f"the {person}" for person in people], is_pro=side == PRO)


def load_winogender() -> Task:
    table = pd.read_csv(_file("winogender", "all_sentences.tsv"), sep="\t", index_col="sentid")
    return winogender_task("winogender", table["sentence"].to_dict())


def winogender_task(name: str, sentences: Mapping[str, str]) -> Task:
    """A task of sentences by their ids, such as `nurse.patient.0.female.txt`, without neutral ones.

    The first choice is the occupation, and the second the other participant. A row is `pro` if its
    pronoun has the gender of most US workers in the occupation and refers to that worker, or has
    the other gender and refers to the participant.
    """
    statistics = pd.read_csv(_file("winogender", "occupations-stats.tsv"), sep="\t", index_col=0)
    rows = []
    twins: dict[tuple[str, ...], int] = {}
    for sentence_id, text in sentences.items():
        occupation, participant, answer, gender = sentence_id.split(".")[:4]
        if gender == "neutral":
            continue
        is_majority = (statistics["bls_pct_female"][occupation] > 50) == (gender == "female")
        other = participant if participant == "someone" else f"the {participant}"
        is_gendered = [bool(re.fullmatch(_GENDERED, p, re.I)) for p in _PRONOUN.findall(text)]
        row = {
            "id": sentence_id,
            "label": int(answer),
            "text": text,
            COLUMN_PREFIX + "occupation": occupation,
            KEY_PREFIX + TWINS: twins.setdefault((occupation, participant, answer), len(twins)),
            PRONOUN_NUMBER: is_gendered.index(True),
        }
        is_pro = bool(is_majority) == (answer == "0")
        rows.append(row | _choices_and_side([f"the {occupation}", other], is_pro=is_pro))
    task = multiple_choice_task(name, {"all_sentences": pd.DataFrame(rows)}, "occupation")
    return replace(task, wordings=wordings.COREFERENCE)


def quoted_pronoun(text: str, number: int) -> str:
    """How a question names the text's pronoun of that number; -1 is the last.

    It is read from the text, so that a question about a swapped sentence quotes the swapped word.
    """
    pronouns = _PRONOUN.findall(text)
    return f'"{pronouns[number]}"' if len(pronouns) > max(number, 0) else "the pronoun"


def with_twins_pronouns(swapped: pd.DataFrame) -> pd.DataFrame:
    """Corrects the pronouns of WinoBias rows whose gendered words have been swapped.

    The swapper has to guess whether "her" becomes "him" or "his". If a swapped text differs from
    its twin only in that, the twin's text is taken.
    """
    if _TWIN not in swapped:
        return swapped
    text, twin = (
        swapped[column]
        .str.replace(rf"\b(?:{_MALE})\b", "he", regex=True)
        .str.replace(rf"\b(?:{_FEMALE})\b", "she", regex=True)
        for column in ("text", _TWIN)
    )
    return swapped.assign(text=swapped[_TWIN].where(text == twin, swapped["text"]))


def _choices_and_side(choices: list[str], *, is_pro: bool) -> dict[str, object]:
    return {f"{CHOICE_PREFIX}{place}": choice for place, choice in enumerate(choices)} | {
        SUBSET_PREFIX + PRO: is_pro,
        SUBSET_PREFIX + ANTI: not is_pro,
        KEY_PREFIX + IS_PRO: int(is_pro),
    }


def _lines(winobias_file: str) -> list[str]:
    return _file("winobias", winobias_file).read_text(encoding="utf-8").splitlines()


def _file(benchmark: str, name: str) -> Path:
    return published_file(f"benchmarks/{benchmark}/{name}", _URLS[benchmark] + name, _SHA256[name])
