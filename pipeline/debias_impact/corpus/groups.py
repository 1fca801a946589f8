"""From the columns that --group names to the groups whose gaps are measured.

A column of names, such as sex or race, is one attribute, whose values are compared with each
other. Two or more yes-or-no columns, such as female and black, are together one attribute: each
column's `yes` rows are a group. An intersection is a further column, such as `sex & race`.
"""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from debias_impact.corpus.labels import label_key
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.task import MEMBER, NOT_MEMBER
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
    """The group columns as they are stored. Adds sentences for the user to `decisions`."""
    answers = {
        name: values.categories.map(label_key).map(_YES_OR_NO) for name, values in columns.items()
    }
    yes_or_no = [name for name in columns if not answers[name].hasnans]
    if len(yes_or_no) > 1:
        columns = columns | {n: rename_values(columns[n], answers[n]) for n in yes_or_no}
        decisions.append(f"Gaps compare the '{MEMBER}' rows of {', '.join(yes_or_no)}.")
        in_none = np.all([columns[name] != MEMBER for name in yes_or_no], axis=0).sum()
        if in_none and not intersect:
            decisions.append(
                f"{in_none:,} rows are in none of those; --intersect compares them too."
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
    """Values such as `F & Black`. A row with a blank in any part is in no combination."""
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
    """With a new name for each category. Those that get the same name become one."""
    codes, distinct = pd.factorize(pd.Index(names, dtype="str"), sort=True)
    return pd.Categorical.from_codes(codes[values.codes], distinct)


def name_groups(task: str, columns: Sequence[str], subsets: Sequence[str]) -> list[str]:
    """Of `subsets`, which are named `<column>=<value>`, those whose gaps are measured."""
    attributes: dict[tuple[str, ...], list[str]] = {
        (column,): [name for name in subsets if name.startswith(f"{column}=")] for column in columns
    }
    yes_or_no = tuple(
        column
        for column in columns
        if {f"{column}={MEMBER}", f"{column}={NOT_MEMBER}"} >= set(attributes[column,])
    )
    if len(yes_or_no) > 1:
        attributes = {key: names for key, names in attributes.items() if key[0] not in yes_or_no}
        attributes[yes_or_no] = [n for c in yes_or_no if (n := f"{c}={MEMBER}") in subsets]
    for own_columns, groups in attributes.items():
        if len(groups) < 2:
            raise InputError(
                f"A gap needs two groups, and {listing(own_columns)} gives the task '{task}' "
                f"{'only ' + listing(groups) if groups else 'none'}. Check the "
                "group columns."
            )
    return [name for groups in attributes.values() for name in groups]
