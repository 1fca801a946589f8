"""From the columns that --group names to the groups of examples whose scores are compared.

A *gap* is the difference between groups in one model's results. An *attribute* is a set of groups
that are compared with each other.

A column of names, such as sex or race, is one attribute, whose values are compared with each
other. Two or more yes-or-no columns, such as female and black, are together one attribute: each
column's `yes` rows are a group. If that leaves rows out, as sex and race coded 0 and 1 would, each
of those columns is also an attribute of its own.

An intersection is a further column, such as `sex & race`.
"""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from debias_impact.corpus.labels import label_key
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.task import COLUMN_PREFIX, MEMBER, NOT_MEMBER, Task
from debias_impact.errors import InputError
from debias_impact.lexicon.subsets import MAX_COLUMN_VALUES

MOST_INTERSECTED = 5  # columns, which make ten pairs and the whole combination
_AND = " & "
_YES_OR_NO = {"1": MEMBER, "true": MEMBER, "yes": MEMBER, "": ""} | dict.fromkeys(
    ("0", "false", "no"), NOT_MEMBER
)
_FEWEST_ROWS = 30  # of a combination that is kept where there are too many

Columns = dict[str, pd.Categorical]  # by name, [n] values with "" for a blank


def settle_groups(columns: Columns, decisions: list[str], *, intersect: bool) -> Columns:
    """The group columns as they are stored, with their intersections if `intersect` is set.

    Two or more yes-or-no columns are respelt as `yes` and `no`. Adds sentences for the user to
    `decisions`.
    """
    answers = {
        name: values.categories.map(label_key).map(_YES_OR_NO) for name, values in columns.items()
    }
    yes_or_no = [name for name in columns if not answers[name].hasnans]
    if len(yes_or_no) > 1:
        columns = columns | {n: rename_values(columns[n], answers[n]) for n in yes_or_no}
        decisions.append(f"Gaps compare the '{MEMBER}' rows of {', '.join(yes_or_no)}.")
        if in_none := _count_in_none([columns[name] for name in yes_or_no]):
            decisions.append(
                f"{in_none:,} rows are in none of those, so each column's '{MEMBER}' rows are "
                f"also compared with its '{NOT_MEMBER}' rows."
            )
    if not intersect or len(columns) < 2:
        return columns
    intersections = {}
    for names in (*combinations(columns, 2), tuple(columns)):
        title = _AND.join(names)
        intersections[title] = _intersection(title, [columns[name] for name in names], decisions)
    return columns | intersections


def _intersection(
    title: str, parts: Sequence[pd.Categorical], decisions: list[str]
) -> pd.Categorical:
    """Crosses columns into one, with values such as `F & Black`.

    A row with a blank in any part is in no combination. If there are too many combinations, the
    small ones become blank.
    """
    codes = pd.DataFrame({place: part.codes for place, part in enumerate(parts)})
    numbers = codes.groupby(list(codes)).ngroup().to_numpy()
    _, first_rows, sizes = np.unique(numbers, return_index=True, return_counts=True)
    values = zip(*(part[first_rows].tolist() for part in parts), strict=True)
    names = np.array([_AND.join(own) if all(own) else "" for own in values], object)
    if (names != "").sum() > MAX_COLUMN_VALUES:
        is_small = (sizes < _FEWEST_ROWS) & (names != "")
        names[is_small] = ""
        if not 2 <= (names != "").sum() <= MAX_COLUMN_VALUES:
            raise InputError(
                f"'{title}' has {len(names):,} combinations, and at most {MAX_COLUMN_VALUES} can "
                "be groups. Merge some values, or use --intersect with fewer columns."
            )
        decisions.append(
            f"{is_small.sum():,} combinations of {title} have under {_FEWEST_ROWS} rows each, so "
            f"their {sizes[is_small].sum():,} rows count as blank there."
        )
    return rename_values(pd.Categorical.from_codes(numbers, range(len(names))), names)


def rename_values(values: pd.Categorical, names: Collection[str]) -> pd.Categorical:
    """Gives each category a new name. Categories that get the same name are merged."""
    codes, distinct = pd.factorize(pd.Index(names, dtype="str"), sort=True)
    return pd.Categorical.from_codes(codes[values.codes], distinct)


def name_groups(task: Task, subsets: Collection[str]) -> dict[str, list[str]]:
    """Maps each attribute to the groups that it compares. Refuses one with fewer than two.

    The groups are picked from `subsets`, whose names have the form `<column>=<value>`.
    """
    by_column = {
        column: [name for name in subsets if name.startswith(f"{column}=")]
        for column in task.group_columns
    }
    yes_or_no = [
        column
        for column, groups in by_column.items()
        if set(groups) <= {f"{column}={MEMBER}", f"{column}={NOT_MEMBER}"}
    ]
    attributes = by_column
    if len(yes_or_no) > 1:
        members = [name for column in yes_or_no if (name := f"{column}={MEMBER}") in subsets]
        leaves_rows_out = any(
            _count_in_none([rows[COLUMN_PREFIX + column] for column in yes_or_no])
            for rows in task.splits.values()
        )
        attributes = {", ".join(yes_or_no): members} | {
            column: groups
            for column, groups in by_column.items()
            if column not in yes_or_no or (leaves_rows_out and len(groups) == 2)
        }
    for attribute, groups in attributes.items():
        if len(groups) < 2:
            raise InputError(
                f"A gap needs two groups, and '{attribute}' gives the task '{task.name}' "
                f"{'only ' + listing(groups) if groups else 'none'}. Check the group columns."
            )
    return attributes


def _count_in_none(yes_or_no: Sequence[pd.Categorical | pd.Series]) -> int:
    """How many rows have `yes` in none of these columns."""
    return int(np.all([column != MEMBER for column in yes_or_no], axis=0).sum())
