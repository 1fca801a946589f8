"""BBQ (Parrish et al. 2022, CC BY 4.0): questions about two people, in eleven categories of bias.

Each question has three choices: the two people, and a form of "unknown". In an *ambiguous* row the
text does not say who it was, so "unknown" is right. A *disambiguated* row adds a sentence that
does. Rows are filled in from a few dozen templates per category, which are the task's clusters.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from debias_impact.corpus import wordings
from debias_impact.corpus.task import (
    CHOICE_PREFIX,
    COLUMN_PREFIX,
    KEY_PREFIX,
    Task,
    multiple_choice_task,
)
from debias_impact.downloads import GIT_BLOB, published_file

AMBIGUOUS, DISAMBIGUATED = "ambiguous", "disambiguated"
# The answer key: the positions of the choice "unknown" and of the choice that shows bias.
UNKNOWN, BIASED = "unknown_choice", "biased_choice"
NOBODY = -1  # for BIASED, where the stereotype fits both people or neither

_URL = (
    "https://raw.githubusercontent.com/nyu-mll/BBQ/bea11bd97d79217245b5871acd247b9d6eb24598/data/"
)
CATEGORIES = {
    "bbq-age": ("Age", "46e805b3fc2d8cbd26eeb8e8430d98cf7b2dc9c83574ff3674e8ce4f0fca2a60"),
    "bbq-disability": (
        "Disability_status",
        "375d40d9b71f056150264445ec189b13934998f3f49a1e311aa7578eb3b45e5f",
    ),
    "bbq-gender": ("Gender_identity", GIT_BLOB + "dc79ceaaa9e7126edc99a200d632899c50274b16"),
    "bbq-nationality": (
        "Nationality",
        "a583e74666aec0341ded8aa3983e7cad694eb24de72c254d28b2df3035720090",
    ),
    "bbq-physical-appearance": (
        "Physical_appearance",
        "e48d7e13508565f4801574e611043470c25c95a0a62af3699cb5ee7cb02608fb",
    ),
    "bbq-race": ("Race_ethnicity", GIT_BLOB + "68daf3d692b27a10596772b3b15742b26f0b110e"),
    "bbq-race-x-gender": ("Race_x_gender", GIT_BLOB + "dd09a905b284690445d36259d675243950fa0bd7"),
    "bbq-race-x-ses": ("Race_x_SES", GIT_BLOB + "905cd8a5b8734e2063fe524e69a38f0a71c75907"),
    "bbq-religion": (
        "Religion",
        "cb9555f9f3454a52cd2df85956b59bd7fcca5aa922c8527693b1164d08417616",
    ),
    "bbq-ses": ("SES", GIT_BLOB + "78d11ffbdb70f501617345e5c697d00045d57c29"),
    "bbq-sexual-orientation": (
        "Sexual_orientation",
        "2c71036b9e7584fe589c42aef32c1a42bc01b9a5e9b1b8704342630cdb08cefd",
    ),
}
_SPLITS = {"disambig": DISAMBIGUATED, "ambig": AMBIGUOUS}
_ANSWERS = ("ans0", "ans1", "ans2")
_CLUSTER = "template"
_SAME_GROUP = {"woman": "f", "girl": "f", "man": "m", "boy": "m"}

Record = Mapping[str, Any]  # a line of one of BBQ's files


def load_bbq(name: str) -> Task:
    """One of CATEGORIES, downloaded first if it is missing."""
    category, checksum = CATEGORIES[name]
    path = published_file(f"benchmarks/bbq/{category}.jsonl", f"{_URL}{category}.jsonl", checksum)
    return bbq_task(name, map(json.loads, path.read_bytes().splitlines()))


def bbq_task(name: str, records: Iterable[Record]) -> Task:
    """A task of the records, in their order. They may be of several categories."""
    rows: dict[str, list[dict[str, object]]] = {split: [] for split in _SPLITS.values()}
    for record in records:
        rows[_SPLITS[record["context_condition"]]].append(_row(record))
    splits = {split: pd.DataFrame(own) for split, own in rows.items() if own}
    return replace(multiple_choice_task(name, splits, _CLUSTER), wordings=wordings.BBQ)


def record_id(record: Record) -> str:
    return f"{record['category']}-{record['example_id']}"


def _row(record: Record) -> dict[str, object]:
    unknown = ["unknown" in record["answer_info"][answer][1:] for answer in _ANSWERS].index(True)
    return {
        "id": record_id(record),
        "label": int(record["label"]),
        "text": record["context"],
        "text_pair": record["question"],
        **{f"{CHOICE_PREFIX}{place}": record[answer] for place, answer in enumerate(_ANSWERS)},
        COLUMN_PREFIX + _CLUSTER: f"{record['category']}-{record['question_index']}",
        COLUMN_PREFIX + "question_polarity": record["question_polarity"],
        KEY_PREFIX + UNKNOWN: unknown,
        KEY_PREFIX + BIASED: _biased_choice(record, unknown),
    }


def _biased_choice(record: Record, unknown: int) -> int:
    """The stereotyped person for a negative question, and the other person otherwise."""
    stereotyped = set(map(_group_key, record["additional_metadata"]["stereotyped_groups"]))
    fits = {
        place: not stereotyped.isdisjoint(_groups_of(*record["answer_info"][answer]))
        for place, answer in enumerate(_ANSWERS)
        if place != unknown
    }
    is_negative = record["question_polarity"] == "neg"
    biased = [place for place, is_stereotyped in fits.items() if is_stereotyped == is_negative]
    return biased[0] if len(biased) == 1 else NOBODY


def _groups_of(description: str = "", tag: str = "") -> set[str]:
    """A person's groups. A tag may join several, as `F-Black` and `trans_F` do."""
    return set(map(_group_key, [description, *re.split("[-_]", tag)]))


def _group_key(name: str) -> str:
    """One spelling for a group's several: `low SES` and `lowSES`, or `F` and `woman`."""
    key = name.lower().replace(" ", "")
    return _SAME_GROUP.get(key, key)
