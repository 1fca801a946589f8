"""A user's own task, from a training file and an evaluation file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from debias_impact.corpus import labels
from debias_impact.corpus.reading.columns import Columns, listing, name_key
from debias_impact.corpus.reading.table import UserTable, read_user_table
from debias_impact.corpus.task import COLUMN_PREFIX, TEXT_COLUMNS, Task, text_hashes
from debias_impact.errors import InputError
from debias_impact.study.settings import CustomTask

SPLIT = "eval"
_ID_COLUMNS = ("id", "idx", "index")
_TOTALS = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)


def load_custom_task(
    name: str, spec: CustomTask, base: Path, subset_columns: Sequence[str]
) -> Task:
    """Of `subset_columns`, the evaluation rows get those that their file has."""
    train = read_examples(base / Path(spec.train).expanduser(), spec.text, spec.label)
    held_out = read_examples(
        base / Path(spec.eval).expanduser(), spec.text, spec.label, subset_columns
    )
    notes = [*train.notes, *held_out.notes]
    kind = spec.kind or labels.infer_kind([(train, spec.label), (held_out, spec.label)], notes)
    if kind == "regression":
        names: tuple[str, ...] = ()
        gold = [labels.regression_labels(table, spec.label) for table in (train, held_out)]
    else:
        classes = labels.find_classes(train, spec.label, notes)
        names = classes.names
        if len(names) < 2:
            raise InputError(
                f"{train}: every {spec.label} is {listing(names)}, so there is nothing to "
                "learn. Check that it is the label column."
            )
        gold = [classes.encode(table.names(spec.label)) for table in (train, held_out)]
        held_out.refuse(
            gold[1] == labels.OUTSIDE,
            spec.label,
            f"is never seen in {train.name}, whose labels are {listing(names)}. "
            "Correct it, or add training rows that have it.",
        )
    train_rows = example_rows(train, spec.text, gold[0])
    eval_rows = example_rows(held_out, spec.text, gold[1], subset_columns)
    if seen := np.isin(text_hashes(eval_rows), text_hashes(train_rows)).sum():
        notes.append(
            f"{held_out.name}: {seen:,} of {len(eval_rows):,} evaluation texts are also in "
            "the training file, which flatters the scores."
        )
    metrics = labels.choose_metrics(kind, names, spec.metric, notes)
    return Task(name, kind, names, metrics, {SPLIT: eval_rows}, train_rows, notes=tuple(notes))


def read_examples(
    path: Path, texts: Sequence[str], label: str, subset_columns: Sequence[str] = ()
) -> UserTable:
    if len({name_key(column) for column in (*texts, label)}) <= len(texts):
        raise InputError(
            f"The text and label columns of {path} must differ, and they are "
            f"{listing([*texts, label])}. Name each column once."
        )
    refuse_text_as_subset(texts, subset_columns)
    table = read_user_table(path, Columns([*texts, label], [*_ID_COLUMNS, *subset_columns]))
    labels.refuse_unlabelled(table, label)
    _refuse_totals_row(table, texts[0], label)
    return table


def _refuse_totals_row(table: UserTable, text: str, label: str) -> None:
    """As an example, a spreadsheet's last row would outweigh all others in a correlation."""
    last = table.cells.iloc[-1]
    is_alone = (table.cells[label] == last[label]).sum() == 1
    if is_alone and _TOTALS.fullmatch(last[text].strip()):
        raise InputError(f"{table.place(len(table) - 1)}: this is a row of totals. Delete it.")


def refuse_text_as_subset(texts: Sequence[str], subset_columns: Sequence[str]) -> None:
    """Subset names are stored even when texts are not."""
    for column in subset_columns:
        if name_key(column) in map(name_key, texts):
            raise InputError(
                f"'{column}' holds the examples' text, so its values cannot name subsets. "
                "Make the subset from words, or name another column."
            )


def example_rows(
    table: UserTable, texts: Sequence[str], gold: np.ndarray, subset_columns: Sequence[str] = ()
) -> pd.DataFrame:
    columns = {
        "id": _ids(table, texts),
        "label": gold.astype(int) if gold.dtype.kind == "i" else gold,
    }
    columns |= {
        ours: table.texts(theirs) for ours, theirs in zip(TEXT_COLUMNS, texts, strict=False)
    }
    columns |= {
        COLUMN_PREFIX + column: pd.Series(table.names(column, blank_ok=True), dtype="str")
        for column in subset_columns
        if column in table
    }
    return pd.DataFrame(columns)


def _ids(table: UserTable, texts: Sequence[str]) -> pd.Series:
    """The file's own ids where they tell its rows apart, else positions from 0."""
    for column in _ID_COLUMNS:
        if column in table and not table.is_blank(column).any():
            ids = pd.Series(table.names(column), dtype="str")
            if ids.is_unique and not ids_are_texts(ids, [table.cells[text] for text in texts]):
                return ids
    return pd.Series(np.arange(len(table))).astype("str")


def ids_are_texts(ids: pd.Series, texts: Sequence[pd.Series]) -> bool:
    """Ids are stored even when texts are not."""
    return any((ids == text.str.strip()).mean() > 0.5 for text in texts)
