"""Reading the files of an import into tables with standard column names ("our" names).

Whatever a file's shape, those are `id`, `label`, `text` and `text_pair`, the RUN_COLUMNS, the
columns of predictions (*answers*), and `column:<name>` for each *attribute*: any other column, such
as sex or region. A *system* is one of the user's models. A file may be long, with a row per system
and example, or wide, with a column per system, or be an evaluation tool's log.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from debias_impact.corpus.account import Account
from debias_impact.corpus.labelled_file import ID_COLUMNS, refuse_totals_row
from debias_impact.corpus.logs import LogOptions, Logs, is_log, read_logs
from debias_impact.corpus.predictions.bbq_answers import read_bbq_answers
from debias_impact.corpus.predictions.options import (
    PREDICTION,
    PROBABILITY_PREFIX,
    SWAPPED,
    ImportOptions,
    Source,
)
from debias_impact.corpus.reading.columns import OTHER, Columns, distinct_names, name_key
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
RUN_COLUMNS = ("task", "split", "method", "seed", "rate", "setting")  # these tell runs apart
_NAMING_ADVICE = (
    "Say what yours are called with --label and --prediction. If the labels are in another file, "
    "name it with --labels."
)


@dataclass(frozen=True)
class File:
    table: UserTable
    # Per system, which columns are its PREDICTION, its SWAPPED and its probabilities. The system
    # is None where the column `method` names it row by row. The labels file has no entry.
    answers: Mapping[str | None, Mapping[str, str]] = field(default_factory=dict)
    system: str | None = None  # the NAME of NAME=PATH

    @property
    def header(self) -> list[str]:
        return distinct_names(self.table.header)


def read_files(
    sources: Sequence[Source], options: ImportOptions, account: Account
) -> tuple[list[File], Logs]:
    """The files, and what the logs among them say about their tasks.

    The labels file comes first, then the logs' tables, then the other files. Each column's role is
    recorded in `account`, which tells the user how the files were read.
    """
    log_sources = [source for source in sources if is_log(source.path)]
    logs = _read_logs(log_sources, sources, options)
    of_logs = [
        File(t, {source.name: _answer_columns(t)}, source.system) for source, t in logs.tables
    ]
    logs.tables.clear()
    of_labels = [
        File(_read(path, {}, ["label"], options)) for path in filter(None, [options.labels_file])
    ]
    read = _read_system_columns if options.has_column_per_system else _read_system_rows
    of_answers = [read(source, options) for source in sources if source not in log_sources]
    is_one_system = len(sources) == 1
    if options.benchmark:
        of_answers = _as_bbq(of_answers, options, logs, account)
        # BBQ's answers are published as a file for each category.
        categories = [name for file in of_answers for name in file.table.distinct("task")]
        is_one_system = not log_sources and len(set(categories)) == len(categories)
    if is_one_system and len(options.predictions) == 1:
        of_answers = [_named_after_its_column(file, options.predictions[0]) for file in of_answers]
    files = _name_attributes_alike([*of_labels, *of_logs, *of_answers], options)
    _refuse_absent_columns(files, options)
    if not options.texts and not log_sources:
        _refuse_overlooked_texts([file.table for file in files])
    for file in (*of_labels, *of_answers):
        _record_column_roles(account, file)
    account.add_columns("text", options.texts)
    return files, logs


def _read_logs(logs: Sequence[Source], sources: Sequence[Source], options: ImportOptions) -> Logs:
    """Reads the `logs` among the `sources`, and refuses options that cannot apply."""
    if not logs:
        if options.higher_is_better or options.lower_is_better:
            raise InputError(
                "None of the files is a log of lm-evaluation-harness or Inspect, so "
                "--higher-is-better and --lower-is-better have no use. Leave them out."
            )
        return Logs()
    for_tables = {
        "--benchmark": options.benchmark,
        "--id": options.id,
        "--label": options.label,
        "--method": options.method,
        "--swapped": options.swapped,
        "--threshold": options.cuts_scores,
    }
    if len(logs) == len(sources) and (unused := list(filter(for_tables.get, for_tables))):
        raise InputError(
            "Logs have their own tasks, ids, labels and marks, so "
            f"{unused[0]} has no use. Leave it out."
        )
    log_options = LogOptions(
        options.predictions,
        options.higher_is_better,
        options.lower_is_better,
        options.texts,
        options.roles.named,
        options.allow_invalid,
    )
    return read_logs(logs, log_options)


def _as_bbq(
    files: Sequence[File], options: ImportOptions, logs: Logs, account: Account
) -> list[File]:
    columns = [[c for own in file.answers.values() for c in own.values()] for file in files]
    pairs = [(file.table, own) for file, own in zip(files, columns, strict=True)]
    tables = read_bbq_answers(pairs, options, logs.benchmarks, account)
    return [replace(file, table=table) for file, table in zip(files, tables, strict=True)]


def _read_system_rows(source: Source, options: ImportOptions) -> File:
    """A file in which each row holds one system's answer."""
    names = {name: name for name in ("seed", "rate", "setting")}
    names[PREDICTION] = next(iter(options.predictions), PREDICTION)
    names[SWAPPED] = next(iter(options.swapped), SWAPPED)
    required = [PREDICTION]
    if options.swapped:
        required.append(SWAPPED)
    if not source.system:
        names["method"] = options.method or "method"
        required += ["method"] if options.method else []
    required += [] if options.labels_file else ["label"]
    table = _read(source.path, names, required, options, PROBABILITY_PREFIX)
    system = None if "method" in table else source.name
    return File(table, {system: _answer_columns(table)}, source.system)


def _read_system_columns(source: Source, options: ImportOptions) -> File:
    """A file with a column of answers for each system."""
    if source.system:
        raise InputError(
            f"{source.path} is named as one system, '{source.system}', and several columns for "
            "--prediction are one system each. Keep one of the two."
        )
    # The user's own names could clash with ours: a system may well be called `text`.
    ours = {name: f"answers of {name}" for name in (*options.predictions, *options.swapped)}
    names = {column: name for name, column in ours.items()}
    required = [*names, *([] if options.labels_file else ["label"])]
    answers: dict[str | None, dict[str, str]] = {
        system: {PREDICTION: ours[system]} for system in options.predictions
    }
    for system, swapped in zip(options.predictions, options.swapped, strict=False):
        answers[system][SWAPPED] = ours[swapped]
    return File(_read(source.path, names | {"seed": "seed"}, required, options), answers)


def _answer_columns(table: UserTable) -> dict[str, str]:
    return {
        name: name
        for name in table.columns
        if name in (PREDICTION, SWAPPED) or name.startswith(PROBABILITY_PREFIX)
    }


def _read(
    path: Path,
    names: dict[str, str],
    required: Sequence[str],
    options: ImportOptions,
    prefix: str | None = None,
) -> UserTable:
    """Every column of a file, renamed to our names.

    `names` maps our names to the file's, and `required` lists those of ours that must be there.
    Columns that start with `prefix` hold probabilities. All others become attributes.
    """
    names = names | {"task": "task", "split": "split", "label": options.label or "label"}
    names |= dict(zip(TEXT_COLUMNS, options.texts or TEXT_COLUMNS, strict=False))
    # A column called `rate` or `task` tells no runs apart if an option gives it another use.
    roles = options.roles
    in_use = [options.id, options.label, roles.cluster, *roles.groups, *options.predictions]
    taken = set(map(name_key, filter(None, in_use))).intersection(RUN_COLUMNS) - set(required)
    names = {ours: theirs for ours, theirs in names.items() if ours not in taken}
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
    table = table.renamed(names)
    for column in filter(table.__contains__, ("id", "text")) if "label" in table else ():
        refuse_totals_row(table, column, "label")
    return table


def _id_column(table: UserTable, named: str | None) -> str | None:
    """The column of ids: the one `named` with --id, or else an unused one with a usual name."""
    if named and named in table:
        return named
    others = {name_key(table.title(name)): name for name in table.columns if name.startswith(OTHER)}
    # An `index` that just counts the rows, as Trainer's scripts write it, is no id.
    if "index" in others and is_row_numbers(table.cells[others["index"]]):
        del others["index"]
    return next((others[name] for name in ID_COLUMNS if name in others), None)


def _name_attributes_alike(files: Sequence[File], options: ImportOptions) -> list[File]:
    """`Region` in one file and `region` in another are one attribute. Ignored ones are dropped."""
    first_spellings = {name_key(name): name for name in options.roles.named}
    ignored = set(map(name_key, options.roles.ignored))
    alike = []
    for file in files:
        names = {name: name for name in file.table.columns}
        for column, name in attribute_columns(file.table).items():
            if name not in options.roles.named:
                del names[column]
                if name_key(name) not in ignored:
                    names[COLUMN_PREFIX + first_spellings.setdefault(name_key(name), name)] = column
        alike.append(replace(file, table=file.table.renamed(names)))
    return alike


def attribute_columns(table: UserTable) -> dict[str, str]:
    """The columns that hold attributes, with the attributes' names: {"column:sex": "sex"}."""
    return {c: c.removeprefix(COLUMN_PREFIX) for c in table.columns if c.startswith(COLUMN_PREFIX)}


def _named_after_its_column(file: File, column: str) -> File:
    """The files' only system is called as its column is, unless something else names it."""
    if file.system or None in file.answers or column == PREDICTION:
        return file
    return replace(file, answers={column: _answer_columns(file.table)})


def _refuse_absent_columns(files: Sequence[File], options: ImportOptions) -> None:
    """A column that the user names must be in some file, with values. It need not be in all."""
    tables = [file.table for file in files]
    header = [name for file in files for name in file.header]
    named = [*filter(None, [options.id]), *options.texts, *options.roles.named]
    asked = Columns([*named, *options.roles.ignored], advice="Check its spelling.")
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
    """Raises if no file has a text column, but one has a likely one such as `sentence`."""
    for column, usual in USUAL_TEXT_NAMES.items():
        for table in () if any(column in table for table in tables) else tables:
            keys = set(map(name_key, attribute_columns(table).values()))
            if overlooked := [name for name in usual if name in keys]:
                raise InputError(
                    f"{table}: there is a column '{overlooked[0]}' but no '{column}', which "
                    "subsets are found in. Name the text's column, or both of a pair, with "
                    "--text, or leave it out with --ignore-column."
                )


def _record_column_roles(account: Account, file: File) -> None:
    """Records the role of each of the file's columns, under the user's name for it."""
    roles = {"label": ["label"], "id": ["id"], "text": TEXT_COLUMNS, "runs": RUN_COLUMNS}
    of_answers = [pair for columns in file.answers.values() for pair in columns.items()]
    roles["answers"] = [column for ours, column in of_answers if ours != SWAPPED]
    roles["swapped"] = [column for ours, column in of_answers if ours == SWAPPED]
    for role, columns in roles.items():
        account.add_columns(role, map(file.table.title, filter(file.table.has_values, columns)))
