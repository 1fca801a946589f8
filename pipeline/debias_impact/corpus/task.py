"""A task: a labelled data set with its evaluation splits, metrics and any training rows.

Rows are DataFrames with the columns `id` (string), `label` (class index, or the value to regress
on), `text`, and `text_pair` if the task has two texts. Any further columns of the user's file, such
as an example's group, follow as `column:<name>`, with "" for a blank.
"""

import hashlib
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from debias_impact.files import digest

Kind = Literal["classification", "regression"]
TEXT_COLUMNS = ("text", "text_pair")
COLUMN_PREFIX = "column:"
MEMBER, NOT_MEMBER = "yes", "no"  # the values of a column that stands for one group
INVALID = "(invalid)"  # the class of every answer that names no label; no example has it
# The classes of open questions, whose answers were marked elsewhere. Every label is the second.
GRADES = ("marked wrong", "marked right")
HELD_OUT = "held_out"  # the split of labelled rows that training did not use
NLI_LABELS = ("entailment", "neutral", "contradiction")


@dataclass(frozen=True)
class Task:
    name: str
    kind: Kind
    labels: tuple[str, ...]  # class names by index; empty for a regression
    metrics: tuple[str, ...]  # the first is the main one
    splits: dict[str, pd.DataFrame]  # the evaluation sets
    train: pd.DataFrame | None = None
    full_train_rows: int | None = None  # the whole set's size, where `train` is a sample of it
    notes: tuple[str, ...] = ()  # what reading the data decided, to tell the user
    group_columns: tuple[str, ...] = ()  # scores are compared between the values of each
    cluster_column: str | None = None  # rows with one value of it are resampled together
    other_columns: tuple[str, ...] = ()  # with no role; the command `check` searches them
    chance: float | None = None  # what guessing scores (0 to 100), if the labels do not show it
    is_positive_chosen: bool = False  # whether the user named the second of two classes as positive
    bias_measure: str | None = None  # set where the task's accuracy is a measure of bias


def is_three_way_nli(labels: tuple[str, ...] | list[str]) -> bool:
    return sorted(label.lower() for label in labels) == sorted(NLI_LABELS)


def text_columns(rows: pd.DataFrame) -> list[str]:
    return [column for column in TEXT_COLUMNS if column in rows]


def row_texts(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(zip(*(rows[column].tolist() for column in text_columns(rows)), strict=True))


def text_hashes(rows: pd.DataFrame) -> np.ndarray:
    """Per row, the first eight bytes (little-endian) of the MD5 of its texts joined by U+001F."""
    joined = rows["text"] + "\x1f" + rows["text_pair"] if "text_pair" in rows else rows["text"]
    texts = pa.array(joined, pa.large_string()).cast(pa.large_binary())
    few = (texts[start : start + 4096].to_pylist() for start in range(0, len(texts), 4096))
    digests = (
        hashlib.md5(text, usedforsecurity=False).digest() for text in chain.from_iterable(few)
    )
    return np.fromiter(digests, dtype="S8", count=len(rows)).view("<u8")


def content_digest(rows: pd.DataFrame) -> str:
    """A hash of the texts and labels in their order, however the file was saved."""
    parts = [text_hashes(rows)] if "text" in rows else []
    if "label" in rows:
        parts.append(rows["label"].to_numpy("<f4"))
    return digest([hashlib.sha256(part.tobytes()).hexdigest() for part in parts])
