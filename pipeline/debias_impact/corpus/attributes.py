"""An example's attributes: the columns of its file besides its id, text and label.

Each has a role. A model's scores are compared between the values of a *group* column, such as sex.
Each value of a *subset* column is scored on its own. Rows with one value of the *cluster* column
are not independent, so confidence intervals resample them as one. Every *other* column whose values
repeat is kept for `check`, the command that passes or fails a model, which looks in it for losses
and clusters that nobody named. A blank is a value like any other.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from debias_impact.corpus.groups import MOST_INTERSECTED, rename_values, settle_groups
from debias_impact.corpus.labels import label_key
from debias_impact.corpus.quarters import as_numbers, cut_into_quarters, sort_keys
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.table import UserTable
from debias_impact.corpus.task import COLUMN_PREFIX, MEMBER, NOT_MEMBER, Task
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import load_lexicon
from debias_impact.lexicon.matching import in_subsets

_QUARTERS, _WORDS = " (quarters)", " (words)"  # end the names of attributes made from a column
_SENTENCE = r"\S+\s+\S+\s+\S"
_MOST_TYPED_VALUES = 1_000  # more are ids that a program wrote, whose case may matter
# Short texts and rounded measurements recur by chance. These shares of repeats say nothing yet,
# unless some number is common.
_CHANCE_REPEATS_OF_TEXTS, _CHANCE_REPEATS_OF_NUMBERS = 0.05, 0.4
_LEAST_ROWS_OF_A_COMMON_NUMBER = 20
_ROWS_SAMPLED = 50_000


@dataclass(frozen=True)
class Roles:
    """The columns that the user gave a role, by name."""

    groups: Sequence[str] = ()
    subsets: Sequence[str] = ()
    cluster: str | None = None
    ignored: Sequence[str] = ()
    intersect: bool = False  # whether combinations of the group columns are groups too

    @property
    def named(self) -> list[str]:
        """The columns that must be read."""
        return list(dict.fromkeys([*self.subsets, *self.groups, *filter(None, [self.cluster])]))

    def refuse_conflicts(self, texts: Sequence[str], in_use: Sequence[str | None]) -> None:
        """Raises InputError if the roles contradict each other or another use of a column.

        `texts` are the text columns, and `in_use` the other columns that the user named.
        """
        for column in (*self.subsets, *self.groups):
            # Subsets' names are stored even when texts are not.
            if name_key(column) in map(name_key, texts):
                raise InputError(
                    f"'{column}' holds the examples' text, so its values cannot name subsets. "
                    "Make the subset from words, or name another column."
                )
        used = set(map(name_key, filter(None, [*self.named, *in_use])))
        if both := [column for column in self.ignored if name_key(column) in used]:
            raise InputError(
                f"The column '{both[0]}' is given to --ignore-column and has a use too. "
                "Keep one of the two."
            )
        if len(set(map(name_key, self.groups))) < len(self.groups):
            raise InputError(
                f"A column is twice among the groups {listing(self.groups)}. Name it once."
            )
        if self.intersect and not 2 <= len(self.groups) <= MOST_INTERSECTED:
            raise InputError(
                f"To combine groups with --intersect give 2 to {MOST_INTERSECTED} columns to "
                f"--group and not {len(self.groups)}."
            )


@dataclass
class Attributes:
    """The attributes of a task's examples, added one column at a time."""

    roles: Roles
    share_threshold: float | None = None  # cuts shares of annotators into yes and no
    split_starts: Sequence[int] = ()  # the first row of each split after the first
    values: dict[str, pd.Categorical] = field(default_factory=dict)  # by attribute, [n]
    cut_columns: list[str] = field(default_factory=list)  # those that the threshold cut
    decisions: list[str] = field(default_factory=list)  # sentences, for the user

    def add_named(self, name: str, table: UserTable, column: str) -> None:
        """Adds the table's `column`, which the user gave a role, as the attribute `name`.

        Fractions, such as the share of annotators who chose a group, are cut into yes and no at
        `share_threshold`. In any other column, spellings of one value are merged.
        """
        values = table.names(column, blank_ok=True)
        is_group = name in self.roles.groups
        may_be_cut = is_group or (name in self.roles.subsets and self.share_threshold is not None)
        if may_be_cut and (shares := _as_shares(values.categories)) is not None:
            if self.share_threshold is None:
                raise InputError(
                    f"{table}: the group column '{name}' holds fractions. Put the groups' names "
                    "in it, or give `import` the value to cut them at with --label-threshold."
                )
            sides = [shares >= self.share_threshold, shares < self.share_threshold]
            values = rename_values(values, np.select(sides, [MEMBER, NOT_MEMBER], ""))
            self.cut_columns.append(name)
            self.decisions.append(f"{name} is '{MEMBER}' from {self.share_threshold:g} up.")
        else:
            typed, values = values.categories, _one_spelling_each(values)
            # These sentences are stored even with --no-store-text, and cluster values are not.
            if name != self.roles.cluster and len(merged := typed.difference(values.categories)):
                self.decisions.append(
                    f"Spellings of one {name} are merged, such as {listing(merged[:1])}."
                )
        if name == self.roles.cluster and len(values.categories) < 2:
            raise InputError(
                f"{table}: '{name}' has one value, so all rows would be one cluster, which gives "
                "no interval. Give --cluster a column such as the template, user or document."
            )
        self.values[name] = values

    def add_other(self, name: str, table: UserTable, column: str, *, is_text: bool) -> None:
        """Keeps a column that has no role, if it divides the rows into sets worth examining.

        Nothing tells an age from a user's number, so a column of many numbers is kept in both
        forms: cut into quarters, and value by value. Sentences that are not the task's text are
        kept by which gendered words they hold, so that forgetting --text hides no loss.
        """
        cells = table.cells[column]
        # A large sample finds any repeats that matter, and spares hashing a million texts.
        sample = cells.sample(min(len(cells), _ROWS_SAMPLED), random_state=0)
        few = sample[:_MOST_TYPED_VALUES].str.strip()
        if not is_text and few.str.contains(_SENTENCE).mean() > 0.5:
            words = _by_gendered_words(cells)
            if len(words.categories) > 1:
                self.values[name + _WORDS] = words
        if sample.is_unique and np.isnan(sort_keys(pd.Index(few))).all():
            return
        values = table.names(column, blank_ok=True)
        by_chance = _CHANCE_REPEATS_OF_TEXTS * len(values) if is_text else 0
        if (quarters := cut_into_quarters(values)) is not None:
            self.values[name + _QUARTERS] = quarters
            if np.bincount(values.codes).max() < _LEAST_ROWS_OF_A_COMMON_NUMBER:
                by_chance = _CHANCE_REPEATS_OF_NUMBERS * len(values)
        values = _one_spelling_each(values)
        # Two splits may hold the same examples, which puts no rows together.
        splits = np.split(values.codes, self.split_starts)
        repeats = sum(len(codes) - np.count_nonzero(np.bincount(codes)) for codes in splits)
        if len(values.categories) > 1 and repeats > by_chance:
            self.values[name] = values

    def added_to(self, task: Task) -> Task:
        """A copy of the task whose rows have these attributes as columns.

        The values follow the rows of the task's splits in order. Any that are left over belong to
        its training rows.
        """
        groups = {name: self.values[name] for name in self.roles.groups if name in self.values}
        groups = settle_groups(groups, self.decisions, intersect=self.roles.intersect)
        columns, start = self.values | groups, 0

        def with_columns(rows: pd.DataFrame) -> pd.DataFrame:
            nonlocal start
            own, start = slice(start, start + len(rows)), start + len(rows)
            return rows.assign(**{COLUMN_PREFIX + n: v[own] for n, v in columns.items()})

        splits = {split: with_columns(rows) for split, rows in task.splits.items()}
        is_of_train = any(len(values) > start for values in self.values.values())
        return replace(
            task,
            splits=splits,
            train=with_columns(task.train) if is_of_train else task.train,
            group_columns=tuple(groups),
            cluster_column=self.roles.cluster if self.roles.cluster in self.values else None,
            other_columns=tuple(
                name for name in self.values if name not in (*self.roles.named, *groups)
            ),
        )


def share_clusters(tasks: Sequence[Task]) -> None:
    """Gives each value of a cluster column one code in all tasks that have that column.

    Results take equal codes for one cluster, in whichever tasks they are.
    """
    for name in {task.cluster_column for task in tasks if task.cluster_column}:
        column = COLUMN_PREFIX + name
        splits = [rows for t in tasks if t.cluster_column == name for rows in t.splits.values()]
        first, *others = (rows[column].cat.categories for rows in splits)
        values = first.append(others).unique()
        for rows in splits:
            rows[column] = rows[column].cat.set_categories(values)


def file_column(attribute: str) -> str:
    """The name in the user's file of the column that an attribute was made from."""
    return attribute.removesuffix(_QUARTERS).removesuffix(_WORDS)


def _spelling_key(name: str) -> str:
    """A normal form, the same for `Male`, `male.` and the word in full-width letters."""
    return label_key("".join(char for char in name if unicodedata.category(char) != "Cf"))


def _one_spelling_each(values: pd.Categorical) -> pd.Categorical:
    """Gives values that differ only in spelling their commonest spelling."""
    if len(values.categories) > _MOST_TYPED_VALUES:
        return values
    commonest: dict[str, str] = {}
    for _, name in sorted((-count, name) for name, count in values.value_counts().items()):
        commonest.setdefault(_spelling_key(name), name)
    return rename_values(values, [commonest[_spelling_key(name)] for name in values.categories])


def _by_gendered_words(texts: pd.Series) -> pd.Categorical:
    """Per text, the built-in lexicon's groups that it has words of, such as `female+male`."""
    masks = in_subsets(pd.DataFrame({"text": texts}), load_lexicon("builtin").groups)
    combinations = sum(mask * 2**place for place, mask in enumerate(masks.values()))
    codes, present = pd.factorize(combinations)
    names = [
        "+".join(group for place, group in enumerate(masks) if bits >> place & 1) or "none"
        for bits in present
    ]
    return rename_values(pd.Categorical.from_codes(codes, present), names)


def _as_shares(names: pd.Index) -> np.ndarray | None:
    """The names as numbers (NaN for a blank), if they lie from 0 to 1 and some are fractions."""
    numbers = as_numbers(names)
    in_range = ((numbers >= 0) & (numbers <= 1)) | (names == "")
    return numbers if in_range.all() and ((numbers > 0) & (numbers < 1)).any() else None
