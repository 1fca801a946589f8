"""Reading the files of an import into parts, each with one row per example.

Whatever a file's shape, a part's columns have our names: `id`, `label`, `text`, `text_pair`,
the answers, and `column:<name>` for each attribute.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.corpus.account import Account
from debias_impact.corpus.harness import LogOptions, Logs, is_harness_output, read_logs
from debias_impact.corpus.labelled_file import ID_COLUMNS, SPLIT
from debias_impact.corpus.predictions.options import (
    DEFAULT_TASK,
    PREDICTION,
    PROBABILITY_PREFIX,
    REFERENCE,
    SWAPPED,
    ImportOptions,
    Source,
)
from debias_impact.corpus.reading.columns import OTHER, Columns, distinct_names, listing, name_key
from debias_impact.corpus.reading.limits import MAX_RUNS
from debias_impact.corpus.reading.table import UserTable, is_row_numbers, read_user_table
from debias_impact.corpus.task import COLUMN_PREFIX, TEXT_COLUMNS
from debias_impact.errors import InputError

# What data sets call their texts. Overlooking one would leave the subsets from words empty.
USUAL_TEXT_NAMES = {
    "text": (
        *("sentence", "sentence1", "premise", "question", "question1"),
        *("body", "review", "comment"),
    ),
    "text_pair": ("sentence2", "hypothesis", "question2"),
}
_RUN_COLUMNS = ("task", "split", "method", "seed", "rate", "setting")
_NAMING_ADVICE = (
    "Say what yours are called with --label and --prediction. If the labels are in another file, "
    "name it with --labels."
)


class RunKey(NamedTuple):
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

    task: str  # blank until `read_files` has settled it, if the file does not say
    split: str
    rows: UserTable
    # Per run, which of the columns are its PREDICTION, its SWAPPED and its probabilities.
    # The labels file has no run, and a file with a column per system has several.
    runs: Mapping[RunKey, Mapping[str, str]]


@dataclass(frozen=True)
class Files:
    parts: list[Part]  # those of the labels file come first
    baseline: str  # what the user calls the system whose method is REFERENCE
    header: list[str]  # the columns of all the files
    notes: list[str]
    logs: Logs  # empty unless some sources are logs of lm-evaluation-harness


def read_files(sources: Sequence[Source], options: ImportOptions, account: Account) -> Files:
    """Also enters in `account` the columns that hold ids, labels, texts, answers and runs."""
    log_sources = [source for source in sources if is_harness_output(source.path)]
    logs = _read_logs(log_sources, sources, options)
    tables: list[tuple[Source | None, UserTable]] = [*logs.tables]
    tables += [(s, _read_answers(s, options)) for s in sources if s not in log_sources]
    if options.labels_file:
        tables.insert(0, (None, _read(options.labels_file, {}, ["label"], options)))
    tables = _name_attributes_alike(tables, options)
    every_table = [table for _, table in tables]
    header = [name for table in every_table for name in distinct_names(table.header)]
    _refuse_absent_columns(every_table, header, options)
    if not options.texts and not log_sources:
        _refuse_overlooked_texts(every_table)

    parts, files_of_run = [], Counter[tuple[str, ...]]()
    for source, table in tables:
        is_log = source in log_sources
        answers = _answer_columns(source, table, len(sources), options, is_log) if source else {}
        _enter_columns(account, table, answers, is_log=is_log)
        for part in _split_into_parts(table, answers):
            if source and source.system and not table.has_values("seed"):
                # Files of the same system and task are its seeds, in the order given.
                run = (name_key(source.system), part.task, part.split)
                runs = {k._replace(seed=files_of_run[run]): own for k, own in part.runs.items()}
                part = replace(part, runs=runs)
                files_of_run[run] += 1
            parts.append(part)
    first_named = sources[0].system
    if options.has_column_per_system and not log_sources:
        first_named = options.predictions[0]
    parts, baseline = _mark_baseline(parts, options.baseline, first_named)
    notes = [note for table in every_table for note in table.notes]
    return Files(_settle_tasks(parts, options), baseline, header, notes, logs)


def _read_logs(logs: Sequence[Source], sources: Sequence[Source], options: ImportOptions) -> Logs:
    if not logs:
        if options.higher_is_better or options.lower_is_better:
            raise InputError(
                "None of the files is a log of lm-evaluation-harness, so --higher-is-better and "
                "--lower-is-better have no use. Leave them out."
            )
        return Logs()
    for_tables = {
        "--id": options.id,
        "--label": options.label,
        "--method": options.method,
        "--swapped": options.swapped,
        "--threshold": options.cuts_scores,
    }
    if len(logs) == len(sources) and (unused := list(filter(for_tables.get, for_tables))):
        raise InputError(
            "Logs of lm-evaluation-harness have their own ids, labels and marks, so "
            f"{unused[0]} has no use. Leave it out."
        )
    log_options = LogOptions(
        options.predictions,
        options.higher_is_better,
        options.lower_is_better,
        options.texts,
        options.roles.named,
    )
    return read_logs(logs, log_options)


def _read_answers(source: Source, options: ImportOptions) -> UserTable:
    required = [] if options.labels_file else ["label"]
    names = {"seed": "seed"}
    if options.has_column_per_system:
        answers = {_system_column(name): name for name in (*options.predictions, *options.swapped)}
        return _read(source.path, names | answers, [*answers, *required], options)
    names |= {"rate": "rate", "setting": "setting"}
    names[PREDICTION] = next(iter(options.predictions), PREDICTION)
    names[SWAPPED] = next(iter(options.swapped), SWAPPED)
    if not source.system:
        names["method"] = options.method or "method"
    is_required = {PREDICTION: True, SWAPPED: options.swapped, "method": options.method}
    required = [*(name for name in is_required if is_required[name] and name in names), *required]
    return _read(source.path, names, required, options, PROBABILITY_PREFIX)


def _system_column(name: str) -> str:
    """Our name for a column of one system's answers, which the user may well call `text`."""
    return f"answers of {name}"


def _read(
    path: Path,
    names: dict[str, str],
    required: Sequence[str],
    options: ImportOptions,
    prefix: str | None = None,
) -> UserTable:
    """Every column of a file. `names` maps our names to the file's, and `required` is of ours."""
    names = names | {"task": "task", "split": "split", "label": options.label or "label"}
    names |= dict(zip(TEXT_COLUMNS, options.texts or TEXT_COLUMNS, strict=False))
    # A column that an option names does not also take the role that its name suggests.
    named = [options.label, options.method, *options.texts, *options.predictions, *options.swapped]
    taken = set(map(name_key, filter(None, named)))
    names = {
        ours: theirs
        for ours, theirs in names.items()
        if ours != theirs or theirs not in taken or ours in (*required, *TEXT_COLUMNS, "label")
    }
    names |= {COLUMN_PREFIX + name: name for name in options.roles.named}
    columns = Columns(
        [names[name] for name in required],
        [*names.values(), *filter(None, [options.id])],
        prefix,
        replaced_by_prefix=PREDICTION if names.get(PREDICTION) == PREDICTION else None,
        read_others=True,
        ignored=options.roles.ignored,
        advice=_NAMING_ADVICE,
    )
    table = read_user_table(path, columns)
    if id_column := _id_column(table, options.id):
        names["id"] = id_column
    used = {name_key(table.title(name)) for name in names.values()}
    for name in table.columns:
        if name_key(table.title(name)) not in used:
            names[COLUMN_PREFIX + table.title(name) if name.startswith(OTHER) else name] = name
    return table.renamed(names)


def _id_column(table: UserTable, named: str | None) -> str | None:
    if named and named in table:
        return named
    others = {name_key(table.title(name)): name for name in table.columns if name.startswith(OTHER)}
    # An `index` that just counts the rows, as Trainer's scripts write it, is no id.
    if "index" in others and is_row_numbers(table.cells[others["index"]]):
        del others["index"]
    return next((others[name] for name in ID_COLUMNS if name in others), None)


def _name_attributes_alike(
    tables: Sequence[tuple[Source | None, UserTable]], options: ImportOptions
) -> list[tuple[Source | None, UserTable]]:
    """`Region` in one file and `region` in another are one attribute. Ignored ones are dropped."""
    first_spellings = {name_key(name): name for name in options.roles.named}
    ignored = set(map(name_key, options.roles.ignored))
    alike = []
    for source, table in tables:
        names = {name: name for name in table.columns}
        for column, name in attribute_columns(table).items():
            if name not in options.roles.named:
                del names[column]
                if name_key(name) not in ignored:
                    names[COLUMN_PREFIX + first_spellings.setdefault(name_key(name), name)] = column
        alike.append((source, table.renamed(names)))
    return alike


def attribute_columns(table: UserTable) -> dict[str, str]:
    """The columns of a part that hold attributes, with the attributes' names."""
    return {c: c.removeprefix(COLUMN_PREFIX) for c in table.columns if c.startswith(COLUMN_PREFIX)}


def _refuse_absent_columns(
    tables: Sequence[UserTable], header: Sequence[str], options: ImportOptions
) -> None:
    """A column that the user names must be in some file, with values. It need not be in all."""
    named = [*filter(None, [options.id]), *options.texts, *options.roles.named]
    asked = Columns([*named, *options.roles.ignored])
    if asked.missing_from(header):
        raise asked.not_found(tables[0].paths[0], [list(dict.fromkeys(header))])
    if options.method and not any("method" in table for table in tables):
        raise InputError(
            "Each file is named as one system, as in NAME=PATH, so --method has no use. "
            "Keep one of the two."
        )
    ours = [*TEXT_COLUMNS[: len(options.texts)], *(COLUMN_PREFIX + n for n in options.roles.named)]
    for column in ours:
        having = [table for table in tables if column in table]
        if having and not any(table.has_values(column) for table in having):
            having[0].texts(column)  # refuses its first blank


def _refuse_overlooked_texts(tables: Sequence[UserTable]) -> None:
    for column, usual in USUAL_TEXT_NAMES.items():
        for table in () if any(column in table for table in tables) else tables:
            keys = set(map(name_key, attribute_columns(table).values()))
            if overlooked := [name for name in usual if name in keys]:
                raise InputError(
                    f"{table}: there is a column '{overlooked[0]}' but no '{column}', which "
                    "subsets are found in. Name the text's column, or both of a pair, with "
                    "--text, or leave it out with --ignore-column."
                )


def _answer_columns(
    source: Source, table: UserTable, sources: int, options: ImportOptions, is_log: bool
) -> dict[str | None, dict[str, str]]:
    """The columns of each system's answers. The system is None where `method` names it by row."""
    if options.has_column_per_system and not is_log:
        if source.system:
            raise InputError(
                f"{table} is named as one system, '{source.system}', and several columns for "
                "--prediction are one system each. Keep one of the two."
            )
        return {
            system: {PREDICTION: _system_column(system)}
            | ({SWAPPED: _system_column(swapped)} if swapped else {})
            for system, swapped in zip_longest(options.predictions, options.swapped)
        }
    columns = {
        name: name
        for name in table.columns
        if name in (PREDICTION, SWAPPED) or name.startswith(PROBABILITY_PREFIX)
    }
    if "method" in table:
        return {None: columns}
    if not source.system and sources == 1:
        raise InputError(
            f"{table} has no column 'method' to tell the systems apart. Its columns are "
            f"{listing(table.header, 20)}. Name that column with --method, or name one column "
            "per system with --prediction, or give one file per system."
        )
    return {source.name: columns}


def _enter_columns(
    account: Account,
    table: UserTable,
    answers: Mapping[str | None, Mapping[str, str]],
    is_log: bool,
) -> None:
    roles = {"label": ["label"], "id": ["id"], "text": TEXT_COLUMNS, "runs": _RUN_COLUMNS}
    of_answers = [pair for columns in answers.values() for pair in columns.items()]
    roles["answers"] = [column for ours, column in of_answers if ours != SWAPPED]
    roles["swapped"] = [column for ours, column in of_answers if ours == SWAPPED]
    for role, columns in roles.items():
        # Of a log's columns, only the documents' fields are the user's.
        own = [name for name in columns if name in table and (role == "text" or not is_log)]
        account.add_columns(role, map(table.title, own))


def _split_into_parts(
    table: UserTable, answers: Mapping[str | None, Mapping[str, str]]
) -> Iterator[Part]:
    """A part for each combination of task, split, method, seed, rate and setting."""
    columns = {
        name: table.names(name, blank_ok=name in ("rate", "setting"))
        for name in _RUN_COLUMNS
        if table.has_values(name) or (name == "method" and name in table)
    }
    codes = pd.DataFrame(
        {"": np.zeros(len(table), np.int8)} | {n: c.codes for n, c in columns.items()}
    )
    numbers = codes.groupby(list(codes), sort=False).ngroup().to_numpy()
    if numbers.max() >= MAX_RUNS:
        raise InputError(
            f"{table}: the columns task, split, method, rate, setting and seed make over "
            f"{MAX_RUNS:,} runs, the limit. Rename any of them that means something else."
        )
    rest = table.only(name for name in table.columns if name not in _RUN_COLUMNS)
    for rows in np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1]):
        values = {name: column[rows[0]] for name, column in columns.items()}
        key = _run_key(table.only(_RUN_COLUMNS).take(rows[:1]), values)
        runs = {key._replace(method=system or key.method): own for system, own in answers.items()}
        yield Part(values.get("task", ""), values.get("split", ""), rest.take(rows), runs)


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
    """
    systems: dict[str, str] = {}
    for key in (key for part in parts for key in part.runs):
        systems.setdefault(name_key(key.method), key.method)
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

    def marked(key: RunKey) -> RunKey:
        if name_key(key.method) == name_key(wanted):
            return RunKey(REFERENCE, seed=key.seed)
        return key._replace(method=systems[name_key(key.method)])

    parts = [replace(p, runs={marked(key): own for key, own in p.runs.items()}) for p in parts]
    return parts, REFERENCE if REFERENCE in systems else systems[name_key(wanted)]


def _settle_tasks(parts: Sequence[Part], options: ImportOptions) -> list[Part]:
    """Gives a task and a split to the parts whose files name none.

    Beside a labels file, they take the only one that any file names: an array cannot say its own.
    """
    tasks, splits = {part.task for part in parts} - {""}, {part.split for part in parts} - {""}
    task = tasks.pop() if options.labels_file and len(tasks) == 1 else DEFAULT_TASK
    split = splits.pop() if options.labels_file and len(splits) == 1 else SPLIT
    return [replace(part, task=part.task or task, split=part.split or split) for part in parts]
