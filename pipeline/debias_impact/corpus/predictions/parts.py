"""Cutting the files of an import into parts: the rows of one task, split and run.

A *system* is one of the user's models, and a *run* is its predictions under one seed, rate (a
debiasing method's strength) and setting. One system is the baseline, which is stored under the
method name REFERENCE. The *labels file* has gold labels and no run.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.corpus.account import Account
from debias_impact.corpus.labelled_file import SPLIT
from debias_impact.corpus.logs import Logs
from debias_impact.corpus.predictions.files import RUN_COLUMNS, File, read_files
from debias_impact.corpus.predictions.options import DEFAULT_TASK, REFERENCE, ImportOptions, Source
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.limits import MAX_RUNS
from debias_impact.corpus.reading.table import UserTable
from debias_impact.errors import InputError


class RunKey(NamedTuple):
    """Identifies a run in a task: the system (`method`), its debias rate, setting and seed."""

    method: str
    rate: float | None = None
    setting: str = ""
    seed: int = 0

    def __str__(self) -> str:
        rate = "" if self.rate is None else f" r={self.rate:g}"
        return f"{self.method}{rate} {self.setting}".rstrip() + f", seed {self.seed}"


@dataclass(frozen=True)
class Part:
    """Rows of one task and split, with one row per example."""

    task: str  # blank until `read_parts` has settled it, if the file does not say
    split: str
    rows: UserTable
    # Per run, which of the columns are its PREDICTION, its SWAPPED and its probabilities.
    # The labels file has no run, and a file with a column per system has several.
    runs: Mapping[RunKey, Mapping[str, str]]


@dataclass(frozen=True)
class Predictions:
    """Everything that an import has read."""

    parts: list[Part]  # those of the labels file come first
    baseline: str  # what the user calls the system whose method is REFERENCE
    header: list[str]  # the columns of all the files
    notes: list[str]
    logs: Logs  # empty unless some sources are logs, or the rows are a benchmark's


def read_parts(sources: Sequence[Source], options: ImportOptions, account: Account) -> Predictions:
    """Reads the files and cuts them into parts, with seeds, baseline, task and split filled in."""
    files, logs = read_files(sources, options, account)
    parts, earlier_files = [], Counter[tuple[str, ...]]()
    for file in files:
        for part in _split_into_parts(file):
            if file.system and not file.table.has_values("seed"):
                # Files of the same system and task are its seeds, in the order given.
                run = (name_key(file.system), part.task, part.split)
                runs = {k._replace(seed=earlier_files[run]): own for k, own in part.runs.items()}
                part = replace(part, runs=runs)
                earlier_files[run] += 1
            parts.append(part)
    first_named = sources[0].system
    if options.has_column_per_system and not logs.tasks:
        first_named = options.predictions[0]
    parts, baseline = _mark_baseline(parts, options.baseline, first_named)
    header = [name for file in files for name in file.header]
    notes = [note for file in files for note in file.table.notes]
    return Predictions(_settle_tasks(parts, options), baseline, header, notes, logs)


def _split_into_parts(file: File) -> Iterator[Part]:
    """A part for each combination of task, split, method, seed, rate and setting."""
    table = file.table
    columns = {
        name: table.names(name, blank_ok=name in ("rate", "setting"))
        for name in RUN_COLUMNS
        if table.has_values(name) or (name == "method" and name in table)
    }
    rest = table.only(name for name in table.columns if name not in RUN_COLUMNS)
    for rows in _rows_by_values(table, list(columns.values())):
        values = {name: column[rows[0]] for name, column in columns.items()}
        key = _run_key(table.only(RUN_COLUMNS).take(rows[:1]), values)
        runs = {
            key._replace(method=system or key.method): own for system, own in file.answers.items()
        }
        yield Part(values.get("task", ""), values.get("split", ""), rest.take(rows), runs)


def _rows_by_values(table: UserTable, columns: Sequence[pd.Categorical]) -> list[np.ndarray]:
    """The positions of the rows that have each combination of the columns' values."""
    if not columns:
        return [np.arange(len(table))]
    codes = pd.DataFrame({place: column.codes for place, column in enumerate(columns)})
    numbers = codes.groupby(list(codes), sort=False).ngroup().to_numpy()
    if numbers.max() >= MAX_RUNS:
        raise InputError(
            f"{table}: the columns task, split, method, rate, setting and seed make over "
            f"{MAX_RUNS:,} runs, the limit. Rename any of them that means something else."
        )
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])


def _run_key(first_row: UserTable, values: Mapping[str, str]) -> RunKey:
    seed = values.get("seed", "0")
    is_seed = seed.isascii() and seed.isdigit() and len(seed) <= 10 and int(seed) < 2**32
    first_row.refuse(np.array([not is_seed]), "seed", "is not a whole number from 0 to 2^32 - 1.")
    rate = float(first_row.numbers("rate")[0]) if values.get("rate") else None
    first_row.refuse(np.array([not 0 <= (rate or 0) <= 1]), "rate", "is not between 0 and 1.")
    return RunKey(values.get("method", ""), rate, values.get("setting", ""), int(seed))


def _mark_baseline(
    parts: Sequence[Part], named: str | None, first_named: str | None
) -> tuple[list[Part], str]:
    """The parts with REFERENCE as the baseline's method, and what the user calls that system.

    It is the one that the user named, else the one called `baseline`, else the first named.
    A system that is alone is its own baseline.
    """
    systems: dict[str, str] = {}
    for key in (key for part in parts for key in part.runs):
        systems.setdefault(name_key(key.method), key.method)
    if len(systems) == 1:
        [first_named] = systems.values()
    wanted = named or (first_named if REFERENCE not in systems else None) or REFERENCE
    if name_key(wanted) not in systems:
        raise InputError(
            f"{parts[-1].rows}: no system is called '{wanted}'. They are "
            f"{listing(systems.values())}. Name the baseline with --baseline."
        )
    if name_key(wanted) != REFERENCE and REFERENCE in systems:
        raise InputError(
            f"{parts[-1].rows}: tables call the reference '{REFERENCE}', so no other system can "
            f"have that name while '{wanted}' is the reference. Rename it."
        )

    _refuse_several_baselines(parts, systems[name_key(wanted)])

    def marked(key: RunKey) -> RunKey:
        if name_key(key.method) == name_key(wanted):
            return RunKey(REFERENCE, seed=key.seed)
        return key._replace(method=systems[name_key(key.method)])

    parts = [replace(p, runs={marked(key): own for key, own in p.runs.items()}) for p in parts]
    return parts, REFERENCE if REFERENCE in systems else systems[name_key(wanted)]


def _refuse_several_baselines(parts: Sequence[Part], baseline: str) -> None:
    """Raises if the baseline has several rates or settings on one task, split and seed."""
    first: dict[tuple[str, str, int], RunKey] = {}
    for part in parts:
        for key in (key for key in part.runs if name_key(key.method) == name_key(baseline)):
            earlier = first.setdefault((part.task, part.split, key.seed), key)
            if (earlier.rate, earlier.setting) != (key.rate, key.setting):
                column = "rate" if earlier.rate != key.rate else "setting"
                raise InputError(
                    f"{part.rows.place(0)}: the baseline '{baseline}' has a second {column} "
                    f"('{key}', after '{earlier}'), and the other systems are compared with one "
                    f"model. Keep its rows of one {column}, or give the others a method of their "
                    f"own. If '{column}' means something else, give it to --ignore-column."
                )


def _settle_tasks(parts: Sequence[Part], options: ImportOptions) -> list[Part]:
    """Gives a task and a split to the parts whose files name none.

    Beside a labels file, they take the only one that any file names: an array cannot say its own.
    """
    tasks, splits = {part.task for part in parts} - {""}, {part.split for part in parts} - {""}
    task = tasks.pop() if options.labels_file and len(tasks) == 1 else DEFAULT_TASK
    split = splits.pop() if options.labels_file and len(splits) == 1 else SPLIT
    return [replace(part, task=part.task or task, split=part.split or split) for part in parts]
