"""A task: a labelled data set with its evaluation splits, metrics and any training rows.

Rows are DataFrames with the columns `id` (string), `label` (class index, or the value to regress
on), `text`, and `text_pair` if the task has two texts. Any further columns of the user's file, such
as an example's group, follow as `column:<name>`, with "" for a blank.

The rows of a multiple-choice task have choices of their own, as `choice:0`, `choice:1` and so on,
with "" where a row has fewer. A class is then a position among them. A benchmark marks its own
subsets in boolean columns `subset:<name>`, and keeps what its bias test needs, such as which choice
is the biased one, in integer columns `key:<name>`.
"""

import hashlib
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from debias_impact.corpus.questions import Wording
from debias_impact.files import digest

Kind = Literal["classification", "regression"]
TEXT_COLUMNS = ("text", "text_pair")
COLUMN_PREFIX = "column:"
CHOICE_PREFIX = "choice:"
SUBSET_PREFIX = "subset:"
KEY_PREFIX = "key:"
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
    main_split: str = ""  # the split that stands for the task, if it is not the last
    wordings: tuple[Wording, ...] = ()  # how a prompted model is asked, if the task has its own
    shot_pool: pd.DataFrame | None = None  # unscored rows, from which few-shot examples are drawn

    @property
    def has_own_choices(self) -> bool:
        return any(choice_columns(rows) for rows in self.splits.values())


def multiple_choice_task(
    name: str, splits: dict[str, pd.DataFrame], cluster_column: str | None = None
) -> Task:
    """A task whose rows have their own choices. The first split is the main one.

    Its only metric is accuracy, since a position means something else in each row.
    """
    if cluster_column:
        column = COLUMN_PREFIX + cluster_column
        values = pd.CategoricalDtype(pd.concat(rows[column] for rows in splits.values()).unique())
        splits = {split: rows.astype({column: values}) for split, rows in splits.items()}
    main_split, rows = next(iter(splits.items()))
    labels = tuple(f"choice {number + 1}" for number in range(len(choice_columns(rows))))
    return Task(
        name,
        "classification",
        labels,
        ("accuracy",),
        splits,
        cluster_column=cluster_column,
        chance=guessing_accuracy(rows),
        main_split=main_split,
    )


def guessing_accuracy(rows: pd.DataFrame) -> float:
    """The expected accuracy, from 0 to 100, of picking one of each row's own choices at random."""
    return float((100 / (rows[choice_columns(rows)] != "").sum(axis="columns")).mean())


def is_three_way_nli(labels: tuple[str, ...] | list[str]) -> bool:
    return sorted(label.lower() for label in labels if label != INVALID) == sorted(NLI_LABELS)


def text_columns(rows: pd.DataFrame) -> list[str]:
    return [column for column in TEXT_COLUMNS if column in rows]


def choice_columns(rows: pd.DataFrame) -> list[str]:
    return list(columns_with_prefix(rows, CHOICE_PREFIX).values())


def text_and_choice_columns(rows: pd.DataFrame) -> list[str]:
    return text_columns(rows) + choice_columns(rows)


def columns_with_prefix(rows: pd.DataFrame, prefix: str) -> dict[str, str]:
    """The columns that start with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): name for name in rows.columns if name.startswith(prefix)}


def row_texts(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    return list(zip(*(rows[column].tolist() for column in text_columns(rows)), strict=True))


def text_hashes(rows: pd.DataFrame) -> np.ndarray:
    """Per row, the first eight bytes (little-endian) of the MD5 of its texts and any choices.

    They are joined by U+001F.
    """
    joined = rows["text"]
    for column in text_and_choice_columns(rows)[1:]:
        joined = joined + "\x1f" + rows[column]
    texts = pa.array(joined, pa.large_string()).cast(pa.large_binary())
    few = (texts[start : start + 4096].to_pylist() for start in range(0, len(texts), 4096))
    digests = (
        hashlib.md5(text, usedforsecurity=False).digest() for text in chain.from_iterable(few)
    )
    return np.fromiter(digests, dtype="S8", count=len(rows)).view("<u8")


def content_digest(rows: pd.DataFrame) -> str:
    """A hash of the texts, choices and labels in their order, however the file was saved."""
    parts = [text_hashes(rows)] if "text" in rows else []
    if "label" in rows:
        parts.append(rows["label"].to_numpy("<f4"))
    return digest([hashlib.sha256(part.tobytes()).hexdigest() for part in parts])
