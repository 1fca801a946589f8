"""Reading and checking a user's file of labelled examples.

It serves the command `compare`, which scores existing models on the file, and a study's custom
tasks. An example's *attributes* are its columns besides id, text and label, such as its group or
its *cluster*, which marks rows that are not independent.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from debias_impact.corpus.attributes import Attributes, Roles
from debias_impact.corpus.reading.columns import OTHER, Columns, listing, name_key
from debias_impact.corpus.reading.table import UserTable, read_user_table, row_numbers
from debias_impact.corpus.task import CHOICE_PREFIX, TEXT_COLUMNS
from debias_impact.corpus.unlabelled import find_unlabelled, refuse_missing_labels
from debias_impact.errors import InputError

SPLIT = "eval"
ID_COLUMNS = ("id", "idx", "index")  # the first that a file has holds its ids, unless one is named
_TOTALS = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)
# Short texts do recur by chance. One row per annotator repeats half of the rows or more.
_MOST_REPEATED_TEXTS = 0.2


@dataclass(frozen=True)
class ExampleOptions:
    """What the user said about the file: its columns, and its labels."""

    texts: Sequence[str]
    label: str
    id: str | None = None
    roles: Roles = field(default_factory=Roles)
    unlabelled: Sequence[str] = ()
    all_labelled: bool = False
    positive: str | None = None
    choices: Sequence[str] = ()  # the columns of each row's own answers, if it has any

    def __post_init__(self) -> None:
        if len(self.texts) > 2:
            raise InputError("An example has one text or two. Give --text at most two columns.")
        named = [*self.texts, *self.choices, self.label]
        if len(set(map(name_key, named))) < len(named):
            raise InputError(
                f"The text and label columns must differ, and they are {listing(named)}. "
                "Name each column once."
            )
        self.roles.refuse_conflicts([*self.texts, *self.choices], [*named, self.id])


def read_examples(
    path: Path, options: ExampleOptions, *, with_attributes: bool = True
) -> tuple[UserTable, int]:
    """The labelled rows, and how many others were set aside.

    The table has whichever of the named attributes the file has, and then its other columns.
    """
    roles = options.roles
    usual_ids = [name for name in ID_COLUMNS if name != name_key(roles.cluster or "")]
    columns = Columns(
        [*options.texts, *options.choices, options.label, *filter(None, [options.id])],
        [*usual_ids, *roles.named] if with_attributes else [],
        read_others=with_attributes,
        ignored=roles.ignored,
    )
    table = read_user_table(path, columns)
    refuse_totals_row(table, options.texts[0], options.label)
    is_unlabelled = find_unlabelled(table, options.label, options.unlabelled)
    table = table.take(np.flatnonzero(~is_unlabelled))
    refuse_missing_labels(table, options.label)
    return table, int(is_unlabelled.sum())


def refuse_totals_row(table: UserTable, text: str, label: str) -> None:
    """Raises InputError if the last row is a spreadsheet's total or average.

    Taken for an example, it would outweigh all others in a correlation.
    """
    last = table.cells.iloc[-1]
    is_alone = (table.cells[label] == last[label]).sum() == 1
    if is_alone and _TOTALS.fullmatch(last[text].strip()):
        raise InputError(f"{table.place(len(table) - 1)}: this is a row of totals. Delete it.")


def training_rows(table: UserTable, options: ExampleOptions, gold: np.ndarray) -> pd.DataFrame:
    """Rows as a Task holds them, numbered from 0. An example may be trained on twice."""
    texts = zip(TEXT_COLUMNS, options.texts, strict=False)
    return pd.DataFrame(
        {
            "id": row_numbers(len(table)),
            "label": gold.astype(int) if gold.dtype.kind == "i" else gold,
        }
        | {ours: table.texts(theirs) for ours, theirs in texts}
        | {
            f"{CHOICE_PREFIX}{place}": table.cells[column].str.strip()
            for place, column in enumerate(options.choices)
        }
    )


def evaluation_rows(table: UserTable, options: ExampleOptions, gold: np.ndarray) -> pd.DataFrame:
    """Rows as a Task holds them, each a different example, with the file's ids if it has any."""
    rows = training_rows(table, options, gold)
    if column := id_column(table, options):
        ids = _read_distinct_ids(table, column)
        if not ids_are_texts(ids, [table.cells[text] for text in options.texts]):
            rows["id"] = ids
    elif not options.roles.cluster:
        refuse_repeated_texts(table, [*options.texts, *options.choices])
    return rows


def id_column(table: UserTable, options: ExampleOptions) -> str | None:
    """The column of ids: the one that the user named, else the first filled one of ID_COLUMNS."""
    usual = (name for name in ID_COLUMNS if name != options.roles.cluster)
    return options.id or next(filter(table.has_values, usual), None)


def read_attributes(table: UserTable, options: ExampleOptions) -> Attributes:
    """The named columns that the table has, and every other column whose values repeat."""
    attributes = Attributes(options.roles)
    for name in filter(table.__contains__, options.roles.named):
        attributes.add_named(name, table, name)
    taken = [options.label, *options.choices, id_column(table, options) or "", *options.roles.named]
    for column in table.columns:
        name = column.removeprefix(OTHER)
        if name_key(name) not in map(name_key, taken):
            attributes.add_other(name, table, column, is_text=column in options.texts)
    return attributes


def _read_distinct_ids(table: UserTable, column: str) -> pd.Series:
    """The column's ids. Refuses a repeat, since a duplicate would narrow confidence intervals."""
    ids = pd.Series(table.names(column), dtype="str")
    if (is_repeat := ids.duplicated().to_numpy()).any():
        repeated = ids[is_repeat].unique()
        raise InputError(
            f"{table.place(is_repeat.argmax())}: {table.title(column)} {listing(repeated[:1])} is "
            f"also in {table.place((ids == repeated[0]).argmax())} (repeated: "
            f"{listing(repeated, 5)}). Keep one row per example, with one label. If another "
            "column tells the examples apart, name it with --id. If rows with one value only "
            "belong together, name this column with --cluster."
        )
    return ids


def refuse_repeated_texts(table: UserTable, texts: Sequence[str]) -> None:
    """Raises InputError if over a fifth of the rows repeat an earlier row's texts.

    It is for files without ids, where only the texts show whether rows are different examples.
    """
    is_repeat = table.cells.duplicated(list(texts)).to_numpy()
    if is_repeat.mean() > _MOST_REPEATED_TEXTS:
        raise InputError(
            f"{table.place(is_repeat.argmax())}: this text is also in an earlier row, as "
            f"{is_repeat.sum():,} of {len(table):,} are. Keep one row per example, or give the "
            "text's column to --cluster. If they are different examples, name a column of ids "
            "with --id."
        )


def ids_are_texts(ids: pd.Series, texts: Sequence[pd.Series]) -> bool:
    """Whether most ids are just the example's text.

    Such ids must not be used, since ids are stored even when the user asks to store no text.
    """
    return any((ids == text.str.strip()).mean() > 0.5 for text in texts)
