"""Loading a user's own task for a prompted model, as a study file's `[custom_tasks]` declares it.

With `choices`, each row has answers of its own, and its label says which is right. Without, the
model is offered the names of the task's classes. A training file is optional: it supplies the
*shots*, the solved examples that are shown before each question.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd

from debias_impact.corpus import labels
from debias_impact.corpus.custom import KEYS_FOR_OPTIONS, example_options, read_evaluated, read_file
from debias_impact.corpus.labelled_file import (
    SPLIT,
    ExampleOptions,
    evaluation_rows,
    read_attributes,
    training_rows,
)
from debias_impact.corpus.prompted_tasks import with_shot_pool
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.table import NUMBER, UserTable, stack
from debias_impact.corpus.task import COLUMN_PREFIX, Task, multiple_choice_task
from debias_impact.corpus.wordings import general_wordings
from debias_impact.errors import InputError, options_renamed
from debias_impact.paths import expand_home
from debias_impact.study.settings import CustomTask


@options_renamed(KEYS_FOR_OPTIONS)
def load_custom_questions(
    name: str, spec: CustomTask, base: Path, subset_columns: Sequence[str], *, shots: int = 0
) -> Task:
    """Reads the task's files, whose paths are relative to `base`.

    Of `subset_columns`, which are the whole study's, the task gets those that its evaluation file
    has.
    """
    options = example_options(spec, subset_columns)
    notes: list[str] = []
    evaluated = read_evaluated(base / expand_home(spec.eval), options, notes)
    if name_key(spec.question or "") in map(name_key, filter(str.strip, evaluated.header)):
        raise InputError(
            f"`question` is the text to ask of every row, and '{spec.question}' is a column of "
            f"{evaluated}. Put that column in `text`."
        )
    files = [evaluated]
    if spec.train is not None:
        path = base / expand_home(spec.train)
        files.append(read_file(path, replace(options, id=None), notes, with_attributes=True))

    if spec.choices:
        gold = [_right_choices(table, spec) for table in files]
        task = multiple_choice_task(name, {SPLIT: evaluation_rows(evaluated, options, gold[0])})
    else:
        classes = _classes_to_offer(stack(files), spec, notes)
        gold = [classes.encode(table.names(spec.label)) for table in files]
        task = Task(
            name,
            "classification",
            classes.names,
            labels.choose_metrics(classes, spec.metric, notes),
            {SPLIT: evaluation_rows(evaluated, options, gold[0])},
            is_positive_chosen=spec.positive is not None,
        )
    attributes = read_attributes(evaluated, options)
    offered = () if spec.choices else task.labels
    task = replace(
        attributes.added_to(task),
        train=_rows_for_shots(files[1], options, gold[1]) if shots and spec.train else None,
        wordings=general_wordings(offered, is_pair=len(spec.text) == 2, question=spec.question),
        notes=(*notes, *attributes.decisions),
    )
    return with_shot_pool(task, shots)


def _classes_to_offer(table: UserTable, spec: CustomTask, notes: list[str]) -> labels.Classes:
    if (spec.kind or labels.infer_kind([(table, spec.label)], [])) == "regression":
        raise InputError(
            f"{table}: a prompted model picks one of several choices, so it cannot do a "
            'regression. If the labels are classes, set kind = "classification".'
        )
    classes = labels.find_classes(table, spec.label, notes)
    if len(classes.names) < 2:
        raise InputError(
            f"{table}: every {spec.label} is {listing(classes.names)}, so there is nothing to "
            "choose between. Check that it is the label column, or name the columns of `choices`."
        )
    if not spec.question and pd.Index(classes.names).str.fullmatch(f"{NUMBER}|.").all():
        raise InputError(
            f"{table}: the model would be offered {listing(classes.names)}, and could not know "
            "what they mean. Name the columns of `choices`, give a `question` that explains the "
            "labels, or write them as words."
        )
    return classes.with_positive(spec.positive)


def _right_choices(table: UserTable, spec: CustomTask) -> np.ndarray:
    """[n]: the position among `choices` that each row's label names.

    Unless `label_is` says how to read the labels, all ways that fit the file must agree.
    """
    assert spec.choices
    is_offered = np.stack([~table.is_blank(column) for column in spec.choices], axis=1)
    if (is_short := is_offered.sum(axis=1) < 2).any():
        raise InputError(
            f"{table.place(is_short.argmax())}: fewer than two of {listing(spec.choices)} are "
            "filled in. Add the choices, or delete the row."
        )
    named = {way: marks & is_offered for way, marks in _named_choices(table, spec).items()}
    fits = {way: marks.sum(axis=1) == 1 for way, marks in named.items()}
    likeliest: str = spec.label_is or max(fits, key=lambda way: fits[way].sum())
    table.refuse(
        ~fits[likeliest],
        spec.label,
        f'does not name exactly one of the row\'s choices (read as label_is = "{likeliest}"). '
        f"Correct the row, or set `label_is` to another of {listing(named)}. "
        f"{labels.IF_UNLABELLED}",
    )
    # Choices may be numbers or letters themselves, and then one typo must not rule out "text".
    rivals = [
        way
        for way in named
        if (fits[way].mean() > 0.5 if way == "text" else fits[way].all())
        and (named[way] != named[likeliest]).any()
    ]
    if rivals and not spec.label_is:
        raise InputError(
            f"{table}: {spec.label} can be read in more than one way, with different answers. Set "
            f"the task's key `label_is` to one of {listing([likeliest, *rivals])}."
        )
    return named[likeliest].argmax(axis=1)


def _named_choices(table: UserTable, spec: CustomTask) -> dict[str, np.ndarray]:
    """For each value of `label_is`, an [n, choices] mask of the choices that the label names."""
    assert spec.choices
    typed = np.array([table.names(c, blank_ok=True).tolist() for c in spec.choices], object).T
    label = np.array(table.names(spec.label).tolist(), object)[:, None]
    key = np.frompyfunc(labels.label_key, 1, 1)
    is_exact, label_keys = typed == label, key(label)
    places = range(len(spec.choices))
    names = {
        "letter": ascii_lowercase[: len(places)],
        "number from 0": [str(place) for place in places],
        "number from 1": [str(place + 1) for place in places],
        "column": map(labels.label_key, spec.choices),
    }
    by_text = np.where(is_exact.any(axis=1, keepdims=True), is_exact, key(typed) == label_keys)
    return {"text": by_text} | {
        way: label_keys == np.array(list(own), object) for way, own in names.items()
    }


def _rows_for_shots(train: UserTable, options: ExampleOptions, gold: np.ndarray) -> pd.DataFrame:
    rows, cluster = training_rows(train, options, gold), options.roles.cluster
    if cluster is None:
        return rows
    if cluster not in train:
        raise InputError(
            f"{train} has no column '{cluster}', which is needed to keep the shots out of the "
            "scored rows' clusters. Add it."
        )
    return rows.assign(**{COLUMN_PREFIX + cluster: train.names(cluster, blank_ok=True)})
