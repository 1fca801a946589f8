"""Loading a user's own task to fine-tune on, from a training file and an evaluation file.

A study file declares it under `[custom_tasks]`. An example's *attributes* are its columns besides
id, text and label, such as its group. `notes` gathers sentences that tell the user what was decided
while reading.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from debias_impact.corpus import labels
from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.labelled_file import (
    SPLIT,
    ExampleOptions,
    evaluation_rows,
    id_column,
    ids_are_texts,
    read_attributes,
    read_examples,
    training_rows,
)
from debias_impact.corpus.reading.columns import Columns, listing, name_key
from debias_impact.corpus.reading.table import UserTable, stack
from debias_impact.corpus.reading.text_batches import ROW
from debias_impact.corpus.task import Task, text_hashes
from debias_impact.corpus.unlabelled import refuse_marks
from debias_impact.errors import InputError, options_renamed
from debias_impact.paths import expand_home
from debias_impact.study.settings import CustomTask

# Texts recur by chance. So small a share of the evaluation rows cannot add a point of accuracy.
_HARMLESS_OVERLAP = 0.01
# Shared readers name command-line options in their errors. Here the user wrote a study file.
KEYS_FOR_OPTIONS = {
    "--id": "the task's key `id`",
    "--cluster": "the task's key `cluster`",
    "--ignore-column": "the task's key `ignore_columns`",
    "--group": "the task's key `group`",
    "--subset-column": "`[subsets]`",
    "--intersect": "the task's key `intersect`",
    "--kind": "the task's key `kind`",
    "--positive": "the task's key `positive`",
    "--unlabelled": "the task's key `unlabelled`",
    "--all-labelled": "`unlabelled = []`",
}


@options_renamed(KEYS_FOR_OPTIONS)
def load_custom_task(
    name: str,
    spec: CustomTask,
    base: Path,
    subset_columns: Sequence[str],
    *,
    score_training_rows: bool = False,
) -> Task:
    """Reads the task's two files, whose paths are relative to `base`.

    Of `subset_columns`, which are the whole study's, the task gets those that its evaluation file
    has. With `score_training_rows`, the training rows get ids and attributes too, so that
    some of them can be held out and scored.
    """
    if spec.train is None or spec.choices or spec.question:
        raise InputError(
            f"To fine-tune on '{name}', give it `train`, and no `choices` or `question`. To ask a "
            "model as it is, add [prompting] to the study file."
        )
    options = example_options(spec, subset_columns)
    notes: list[str] = []
    path = base / expand_home(spec.train)
    train = read_file(path, replace(options, id=None), notes, with_attributes=score_training_rows)
    evaluated = read_evaluated(base / expand_home(spec.eval), options, notes)

    classes, train_gold, eval_gold = _read_labels(train, evaluated, spec, notes)
    train_rows = training_rows(train, options, train_gold)
    eval_rows = evaluation_rows(evaluated, options, eval_gold)
    scored = evaluated
    kept = _rows_to_train_on(train_rows, eval_rows, evaluated, notes)
    if score_training_rows:
        train_rows["id"] = _training_ids(train, options)
        scored = stack([evaluated, _like_evaluated(train, evaluated, options.roles).take(kept)])
    attributes = read_attributes(scored, options)
    task = Task(
        name,
        "classification" if classes else "regression",
        classes.names if classes else (),
        labels.choose_metrics(classes, spec.metric, notes),
        {SPLIT: eval_rows},
        train_rows.take(kept).reset_index(drop=True),
        is_positive_chosen=spec.positive is not None,
    )
    task = attributes.added_to(task)
    return replace(task, notes=(*notes, *attributes.decisions))


def example_options(spec: CustomTask, subset_columns: Sequence[str]) -> ExampleOptions:
    groups = [spec.group] if isinstance(spec.group, str) else spec.group or []
    return ExampleOptions(
        spec.text,
        spec.label,
        spec.id,
        Roles(groups, subset_columns, spec.cluster, spec.ignore_columns, spec.intersect),
        unlabelled=spec.unlabelled or (),
        all_labelled=spec.unlabelled == [],
        choices=spec.choices or (),
    )


def read_evaluated(path: Path, options: ExampleOptions, notes: list[str]) -> UserTable:
    """The evaluation file, which must have every column that the task's keys name."""
    table, roles = read_file(path, options, notes, with_attributes=True), options.roles
    named = Columns([*roles.groups, *filter(None, [roles.cluster]), *roles.ignored])
    if named.missing_from(table.header):
        raise named.not_found(path, [table.header])
    return table


def read_file(
    path: Path, options: ExampleOptions, notes: list[str], *, with_attributes: bool
) -> UserTable:
    """A file's labelled rows. Refuses a label such as -1 that seems to mean "unlabelled"."""
    table, unlabelled = read_examples(path, options, with_attributes=with_attributes)
    if not (options.all_labelled or options.choices):
        refuse_marks(table, options.label)
    notes += table.notes
    if unlabelled:
        rows = len(table) + unlabelled
        notes.append(f"{table.name}: {unlabelled:,} of {rows:,} rows are set aside as unlabelled.")
    return table


def _read_labels(
    train: UserTable, evaluated: UserTable, spec: CustomTask, notes: list[str]
) -> tuple[labels.Classes | None, np.ndarray, np.ndarray]:
    """The classes (None for a regression), then each file's labels as indices or values."""
    label = spec.label
    if (
        spec.kind or labels.infer_kind([(train, label), (evaluated, label)], notes)
    ) == "regression":
        if spec.positive is not None:
            raise InputError(f"{train}: a regression has no classes, so remove --positive.")
        return (
            None,
            labels.regression_labels(train, label),
            labels.regression_labels(evaluated, label),
        )
    classes = labels.find_classes(train, label, notes).with_positive(spec.positive)
    if len(classes.names) < 2:
        raise InputError(
            f"{train}: every {label} is {listing(classes.names)}, so there is nothing to learn. "
            "Check that it is the label column."
        )
    eval_gold = classes.encode(evaluated.names(label))
    evaluated.refuse(
        eval_gold == labels.OUTSIDE,
        label,
        f"is never seen in {train.name}, whose labels are {listing(classes.names)}. "
        f"Correct it, or add training rows that have it. {labels.IF_UNLABELLED}",
    )
    return classes, classes.encode(train.names(label)), eval_gold


def _training_ids(train: UserTable, options: ExampleOptions) -> pd.Series:
    """The file's ids if each row has its own, else the rows' numbers in the file."""
    if column := id_column(train, replace(options, id=None)):
        ids = pd.Series(train.names(column, blank_ok=True), dtype="str")
        if ids.is_unique and not ids_are_texts(ids, [train.cells[text] for text in options.texts]):
            return ids
    return "row " + train.cells[ROW].astype("str")


def _like_evaluated(train: UserTable, evaluated: UserTable, roles: Roles) -> UserTable:
    """The training file's columns that the evaluation file has too, under the same names."""
    if missing := [name for name in roles.named if name in evaluated and name not in train]:
        raise InputError(
            f"hold_out scores rows of {train}, which has no column {listing(missing)}. Add it, or "
            "remove hold_out."
        )
    by_key = {name_key(train.title(column)): column for column in train.columns}
    keys = {column: name_key(evaluated.title(column)) for column in evaluated.columns}
    return train.renamed({column: by_key[key] for column, key in keys.items() if key in by_key})


def _rows_to_train_on(
    train: pd.DataFrame, evaluated: pd.DataFrame, eval_file: UserTable, notes: list[str]
) -> np.ndarray:
    """The positions of the training rows to keep, after removing leaks of evaluation texts.

    An overlap of up to 1% of the evaluation rows is left alone. One that makes up most of the
    training file is refused.
    """
    train_hashes, evaluated_hashes = text_hashes(train), text_hashes(evaluated)
    seen = np.isin(evaluated_hashes, train_hashes)
    if seen.mean() <= _HARMLESS_OVERLAP:
        return np.arange(len(train))
    is_evaluated = np.isin(train_hashes, evaluated_hashes)
    overlap = f"{seen.sum():,} of {len(seen):,} evaluation texts are also in the training file"
    if is_evaluated.mean() > 0.5:
        raise InputError(
            f"{eval_file.place(int(seen.argmax()))}: {overlap}, and make up most of it. Split the "
            "examples between the two files."
        )
    notes.append(f"{eval_file.name}: {overlap}, so {is_evaluated.sum():,} rows are not trained on.")
    return np.flatnonzero(~is_evaluated)
