"""`import --benchmark bbq`: files of BBQ's own rows, with each system's answers in a column.

An answer names one of its row's three choices by text, letter or number. Any other answer is passed
on as it is, to be counted as naming no label.

BBQ is a bias benchmark of questions about two people, whose third choice is "unknown". A *system*
is one of the user's models, and a *record* is one of BBQ's rows as a dictionary.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from debias_impact.corpus.account import Account
from debias_impact.corpus.bbq import CATEGORIES
from debias_impact.corpus.labels import answer_keys, label_key
from debias_impact.corpus.logs.benchmarks import (
    BBQ,
    BBQ_CHOICES,
    BenchmarkTasks,
    Record,
    find_choice,
    without_own_fields,
)
from debias_impact.corpus.predictions.options import PROBABILITY_PREFIX, ImportOptions
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.table import NUMBER, UserTable
from debias_impact.errors import InputError

_NESTED_FIELDS = {"answer_info": BBQ_CHOICES, "additional_metadata": ("stereotyped_groups",)}
_ALLOWED_VALUES = {
    "label": BBQ.classes,
    "context_condition": ("ambig", "disambig"),
    "question_polarity": ("neg", "nonneg"),
}
_STRAY_SHARE = 0.1  # so few 3s beside the 0s name no choice; more suggest another numbering


def has_bbq_fields(header: Iterable[str]) -> bool:
    return {name_key(name).partition(".")[0] for name in header} >= set(BBQ.fields)


def read_bbq_answers(
    files: Sequence[tuple[UserTable, Sequence[str]]],
    options: ImportOptions,
    tasks: BenchmarkTasks,
    account: Account,
) -> list[UserTable]:
    """Takes each file's table and its columns of answers, and adds its rows to `tasks`.

    The tables come back with BBQ's tasks, splits, ids and texts, and choices' numbers as answers.
    `account` records how numbers were read.
    """
    reader = _Reader(options, tasks, account)
    tables = [reader.read(table, columns) for table, columns in files]
    if options.label_map and not reader.has_renamed:
        raise InputError(f"{tables[0]}: no answer is one that --label-map renames. Leave it out.")
    return tables


class _Reader:
    def __init__(self, options: ImportOptions, tasks: BenchmarkTasks, account: Account) -> None:
        self._options, self._tasks, self._account = options, tasks, account
        self.has_renamed = False

    def read(self, table: UserTable, answer_columns: Sequence[str]) -> UserTable:
        records = _read_records(table)
        if probabilities := [c for c in answer_columns if c.startswith(PROBABILITY_PREFIX)]:
            raise InputError(
                f"{table}: --benchmark bbq reads answers and not probabilities. Give "
                f"{listing(probabilities)} to --ignore-column."
            )
        for column in answer_columns:
            table = table.assign(**{column: self._choice_numbers(table, column, records)})
        table = without_own_fields(BBQ, table, self._options.roles.named)
        return self._tasks.add(BBQ, "bbq", table, records)

    def _choice_numbers(
        self, table: UserTable, column: str, records: Sequence[Record]
    ) -> list[str]:
        typed = table.names(column, blank_ok=True)
        answers = np.array(list(map(self._renamed, typed.categories)), object)[typed.codes].tolist()
        zeros, threes = answers.count("0"), answers.count("3")
        if zeros and threes > _STRAY_SHARE * zeros:
            raise InputError(
                f"{table}: {table.title(column)} has both 0 and 3, so its numbers may count from "
                "0 or from 1. Give the choices as letters, or rename them with --label-map."
            )
        first = int(threes > zeros)
        by_number = {str(first + place): place for place in range(len(BBQ_CHOICES))}
        if not by_number.keys().isdisjoint(answers):
            self._account.decisions.append(
                f"The numbers in {table.title(column)} count the choices from {first}."
            )
        by_number |= {name: place for place, name in enumerate(BBQ_CHOICES)}
        numbers = []
        for answer, record in zip(answers, records, strict=True):
            place = by_number.get(answer)
            if place is None:
                place = find_choice(answer, BBQ.choices(record), int(record["label"]))
            numbers.append(_as_unreadable(answer) if place is None else str(place))
        return numbers

    def _renamed(self, answer: str) -> str:
        for key in filter(self._options.label_map.__contains__, answer_keys(answer)):
            self.has_renamed = True
            return self._options.label_map[key]
        return answer.removesuffix(".")


def _as_unreadable(answer: str) -> str:
    """An answer that names no choice, in a form that cannot pass for a number or a score."""
    is_numeric = any(re.fullmatch(NUMBER, key) for key in answer_keys(answer))
    return f"the number {answer}" if is_numeric else answer


def _read_records(table: UserTable) -> list[Record]:
    columns = {name_key(table.title(column)): column for column in table.columns}
    columns["label"] = "label"
    fields: dict[str, Sequence[Any]] = {}
    for name in BBQ.fields:
        if name in _NESTED_FIELDS:
            fields[name] = _read_nested(table, columns, name)
            continue
        column = _find_column(table, columns, name)
        values = table.names(column)
        if allowed := _ALLOWED_VALUES.get(name):
            cause = f"is none of BBQ's values, {listing(allowed)}. Correct it."
            table.refuse(~values.isin(allowed), column, cause)
        fields[name] = values.tolist()
    spellings = {label_key(category): category for category, _ in CATEGORIES.values()}
    typed = {
        name: spellings.setdefault(label_key(name), name)
        for name in dict.fromkeys(fields["category"])
    }
    fields["category"] = [typed[name] for name in fields["category"]]
    records = [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
    unknowns = [sum("unknown" in tags[1:] for tags in r["answer_info"].values()) for r in records]
    if (is_off := np.array(unknowns) != 1).any():
        raise InputError(
            f"{table.place(int(is_off.argmax()))}: answer_info must mark one choice as 'unknown'. "
            "Copy the row from BBQ again."
        )
    return list(records)


def _find_column(table: UserTable, columns: dict[str, str], name: str) -> str:
    if name not in columns:
        raise InputError(
            f"{table} has no column '{name}'. For --benchmark bbq, keep all of BBQ's own columns "
            "beside the answers, and give none of them to --ignore-column."
        )
    return columns[name]


def _read_nested(
    table: UserTable, columns: dict[str, str], name: str
) -> list[dict[str, list[str]]]:
    """Per row, the lists of names in a nested field, by key.

    JSON and Parquet give a column for each key, such as `answer_info.ans0`. CSV may have one
    column that holds the whole object as text.
    """
    by_key = {}
    for key in _NESTED_FIELDS[name]:
        is_whole = name in columns
        column = _find_column(table, columns, name if is_whole else f"{name}.{key}")
        lists = [
            _names_in(cell, key if is_whole else None) for cell in table.texts(column).tolist()
        ]
        cause = f"does not hold BBQ's list of {key}. Copy the row from BBQ again."
        table.refuse(np.array([names is None for names in lists]), column, cause)
        by_key[key] = [names or [] for names in lists]
    return [dict(zip(by_key, row, strict=True)) for row in zip(*by_key.values(), strict=True)]


@lru_cache(maxsize=4096)
def _names_in(cell: str, key: str | None) -> list[str] | None:
    """The list that a cell holds, or holds under `key`. None if it holds something else."""
    if key is None and not cell.lstrip().startswith("["):
        return [name.strip() for name in cell.split(",")]  # as Parquet's lists are read
    try:
        value = ast.literal_eval(cell.strip())
        names = value if key is None else value[key]
    except (ValueError, SyntaxError, LookupError, TypeError, RecursionError):
        return None
    return list(map(str, names)) if isinstance(names, list) else None
