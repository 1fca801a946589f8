"""Rows that nobody labelled, which data sets mark with a label such as -1 or a dash."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from debias_impact.corpus.labels import label_key
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.reading.table import NUMBER, UserTable
from debias_impact.errors import InputError

# The labels to set aside. None: the user has not said. Empty: they say that every label is real.
Unlabelled = Sequence[str] | None

_NUMBER_MARKS = {"-1", "-9", "-99", "-100", "-999"}
_PLAIN_MARKS = {"-", "--", "?", "unlabelled", "unlabeled"}
# These may also name a class.
_WORD_MARKS = {
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "missing",
    "unknown",
    "unk",
    "tbd",
    "todo",
    "unannotated",
    "no label",
    "no_label",
}


def labels_to_set_aside(unlabelled: list[str] | None, all_labelled: bool) -> Unlabelled:
    if unlabelled and all_labelled:
        raise InputError("Use either --unlabelled or --all-labelled: they contradict each other.")
    return [] if all_labelled else unlabelled or None


def find_unlabelled(table: UserTable, column: str, unlabelled: Unlabelled) -> np.ndarray:
    """[n]: whether each row's label is one of `unlabelled`."""
    if not unlabelled:
        return np.zeros(len(table), bool)
    values = table.names(column, blank_ok=True)
    marks = set(map(label_key, unlabelled))
    is_marked = np.array([label_key(name) in marks for name in values.categories])[values.codes]
    if is_marked.all():
        raise InputError(
            f"{table}: every {table.title(column)} is {listing(unlabelled)}, so no row has a "
            "label. Use a labelled file, such as the validation split."
        )
    return is_marked


def refuse_unlabelled(
    table: UserTable,
    column: str,
    unlabelled: Unlabelled,
    is_answer: Callable[[str], bool] | None = None,
) -> None:
    """Stops at a label that looks like a mark for no label, since no system can get it right.

    `is_answer` says whether the systems give that label, where they are known. Then it is a class.
    """
    table.refuse(
        table.is_blank(column),
        column,
        'is blank. Fill it in, or set such rows aside by giving "" for --unlabelled.',
    )
    values = table.names(column)
    if list(values.categories) == ["-1"]:
        raise InputError(
            f"{table}: every {table.title(column)} is -1, as in GLUE's test split, whose labels "
            "are withheld. Use the validation split."
        )
    if unlabelled is not None and not unlabelled:
        return
    marks = [
        name
        for name in _likely_marks(values.categories, systems_known=is_answer is not None)
        if is_answer is None or not is_answer(name)
    ]
    table.refuse(
        values.isin(marks),
        column,
        "looks like a mark for a row that has no label. To set such rows aside, name it with "
        "--unlabelled. If it is a real label, say so with --all-labelled.",
    )


def _likely_marks(names: pd.Index, *, systems_known: bool) -> list[str]:
    keys = names.str.lower()
    is_number = keys.str.fullmatch(NUMBER)
    marks = _PLAIN_MARKS - ({"-", "--"} if "+" in keys else set())
    # Labels of -1 and 1 are a usual way to write two classes, and -2 to 2 is a scale.
    others = keys[is_number & ~keys.isin(_NUMBER_MARKS)]
    if not others.str.startswith("-").any():
        marks |= _NUMBER_MARKS - ({"-1"} if set(others) in ({"1"}, {"+1"}) else set())
    if systems_known or (is_number | keys.isin(_WORD_MARKS)).all():
        marks |= _WORD_MARKS
    return list(names[keys.isin(marks)])
