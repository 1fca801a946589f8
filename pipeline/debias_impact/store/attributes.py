"""Storing the examples' attributes: the columns of the user's file whose values repeat.

Group columns (whose values are compared for bias) and subset columns are stored as subsets, with a
mask per value. The cluster column (which says which examples belong together) and the columns that
nobody named are stored as one integer code per example. plan.json has the values that the codes
stand for, unless they could identify someone. A benchmark's answer key is stored as it is, so its
bias test works in a folder without text too.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from debias_impact.corpus.task import COLUMN_PREFIX, KEY_PREFIX, Task, columns_with_prefix
from debias_impact.store.names import SubsetName
from debias_impact.store.plan import Attribute, PlannedTask

MOST_STORED_VALUES = 100  # a column with more, such as user ids, keeps only its codes
BLANK = ""
_NAMES_SAMPLED, _LARGEST_SCORE = 1_000, 100
Codes = dict[str, np.ndarray]  # column -> [n] integers


class Column(NamedTuple):
    """One attribute of one split's examples."""

    name: str
    role: Literal["group", "subset", "cluster", "other"]
    codes: np.ndarray  # [n] integers from 0; not every code need occur
    values: list[str] | None  # by code; None where they were not stored


def encode_attributes(task: Task, *, keep_values: bool) -> tuple[list[Attribute], dict[str, Codes]]:
    """The plan's entries for a task's cluster, other and key columns, and their codes by split."""
    roles: dict[str, Literal["cluster", "other"]] = dict.fromkeys(task.other_columns, "other")
    if task.cluster_column is not None:
        roles[task.cluster_column] = "cluster"
    attributes: list[Attribute] = []
    codes: dict[str, Codes] = {split: {} for split in task.splits}
    ends = np.cumsum([len(rows) for rows in task.splits.values()])
    for name, role in roles.items():
        # A categorical column keeps its categories, so that its codes agree between tasks.
        column = pd.Categorical(pd.concat(r[COLUMN_PREFIX + name] for r in task.splits.values()))
        is_kept = keep_values and len(column.categories) <= MOST_STORED_VALUES
        values = list(map(str, column.categories)) if is_kept else None
        is_measured = role == "other" and _are_small_fractions(column.categories)
        attributes.append(
            Attribute(name=name, role=role, values=values, is_measurement=is_measured)
        )
        for split, part in zip(task.splits, np.split(column.codes, ends[:-1]), strict=True):
            codes[split][name] = part
    for name, key in columns_with_prefix(next(iter(task.splits.values())), KEY_PREFIX).items():
        attributes.append(Attribute(name=name, role="key"))
        for split, rows in task.splits.items():
            codes[split][name] = rows[key].to_numpy(np.int32)
    return attributes, codes


def _are_small_fractions(names: pd.Index) -> bool:
    """Whether they look like probabilities or logits. A large fraction may be a batch's time."""
    from debias_impact.corpus.quarters import as_numbers  # it loads the file readers

    numbers = as_numbers(names[:: len(names) // _NAMES_SAMPLED + 1].astype("str"))
    return bool(np.mean((numbers % 1 > 0) & (np.abs(numbers) < _LARGEST_SCORE)) > 0.5)


def subset_columns(task: PlannedTask, subsets: Mapping[str, np.ndarray]) -> list[Column]:
    """Rebuilds the group and subset columns from [n] masks with names such as `gender=F`.

    An example that is in none of a column's masks gets the value BLANK.
    """
    masks: dict[str, dict[str, np.ndarray]] = {}
    for name, mask in subsets.items():
        column, value = SubsetName.of(name)
        if column is not None:
            masks.setdefault(column, {})[value] = mask
    columns = []
    for name, by_value in masks.items():
        codes = np.full(len(next(iter(by_value.values()))), len(by_value), np.int16)
        for code, mask in enumerate(by_value.values()):
            codes[mask] = code
        is_group = name in task.group_columns
        columns.append(Column(name, "group" if is_group else "subset", codes, [*by_value, BLANK]))
    return columns
