"""An imported task's labels: whether they are classes or values, and which classes.

`examples` has the column `label`, and each of `runs` is one model's answers to them. A run may have
a *p_ column* for each class, such as `p_spam`, with that class's probability.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from debias_impact.corpus import labels
from debias_impact.corpus.predictions.options import PREDICTION, PROBABILITY_PREFIX, ImportOptions
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.reading.table import UserTable
from debias_impact.corpus.task import GRADES, INVALID, Kind
from debias_impact.corpus.unlabelled import refuse_unanswered_value
from debias_impact.errors import InputError

_COMMONEST_ANSWERS = 2_000  # only so many of a run's distinct answers are counted


def cut_fractional_labels(examples: UserTable, options: ImportOptions) -> UserTable | None:
    """The examples with fractional labels, such as a share of annotators, thresholded to 0 and 1.

    None if the labels stay as they are: there is no threshold, no fraction, or regression was
    chosen.
    """
    threshold = options.share_threshold  # --label-threshold, or 0.5 if scores have a threshold
    if threshold is None or options.kind == "regression":
        return None
    if labels.infer_kind([(examples, "label")], []) != "regression":
        return None
    values = examples.numbers("label", labels.IF_UNLABELLED)
    if options.label_threshold is None:
        examples.refuse(
            (values < 0) | (values > 1),
            "label",
            "is not between 0 and 1, so say where to cut the labels with --label-threshold.",
        )
    elif not options.all_labelled:  # a far-off value, such as 999, may stand for no label
        refuse_unanswered_value(examples, "label", values, [np.array([0, 1])])
    is_positive = values >= threshold
    if is_positive.all() or not is_positive.any():
        raise InputError(
            f"{examples}: the labels lie from {values.min():g} to {values.max():g}, so cutting "
            f"them at {threshold:g} leaves one class. Give another --label-threshold."
        )
    return examples.assign(label=pd.Series(["0", "1"]).take(is_positive.astype(int)).array)


def choose_kind(task: str, examples: UserTable, options: ImportOptions, notes: list[str]) -> Kind:
    """Classification or regression: as --kind says, or else as the labels suggest.

    A task that is named like GLUE's regression is one, even if its labels are all whole numbers.
    """
    glue = labels.glue_task(task)
    if glue and not glue.labels and options.share_threshold is None:
        return options.kind or "regression"
    return options.kind or labels.infer_kind([(examples, "label")], notes)


def answer_shares(runs: Sequence[UserTable], label_map: Mapping[str, str]) -> Counter[str]:
    """For each label, by its normalised name: the largest share of a run's answers that name it.

    A label that no run predicts may be a placeholder for unlabelled rows, which the caller checks
    with these shares. One that has a p_ column or is a target of --label-map gets a share of 1.
    """
    named = [*_probability_names(runs, label_map).values(), *label_map.values()]
    shares = Counter(dict.fromkeys(map(labels.label_key, named), 1))
    for run in (run for run in runs if PREDICTION in run):
        own = Counter[str]()
        counts = run.names(PREDICTION, blank_ok=True).value_counts().nlargest(_COMMONEST_ANSWERS)
        for answer, count in counts.items():
            for key in set(labels.answer_keys(answer)):
                own[key] += count / len(run)
        shares |= own
    return shares


def find_task_classes(
    examples: UserTable,
    runs: Sequence[UserTable],
    choices: Sequence[str],
    options: ImportOptions,
    notes: list[str],
) -> tuple[labels.Classes, dict[str, int]]:
    """The classes, and each p_ column's class.

    They are a multiple-choice task's `choices`, or the labels' and any more that p_ columns name.
    """
    classes = (
        labels.Classes.of(choices) if choices else labels.find_classes(examples, "label", notes)
    )
    if classes.index(INVALID) != labels.OUTSIDE:
        raise InputError(f"{examples}: the label '{INVALID}' is reserved. Rename that class.")
    # Answers that were graded elsewhere are "marked wrong" or "marked right", and every label is
    # the second, so the labels alone would give one class too few.
    if classes.names == GRADES[1:]:
        return labels.Classes(GRADES), {}
    answers = (answer for run in runs for answer in run.distinct(PREDICTION))
    labels.refuse_multi_label(examples, "label", answers)
    named = _probability_names(runs, options.label_map)
    if _match_classes(classes, list(named.values())):
        classes = labels.Classes.of([*classes.names, *named.values()])
    elif named:
        cause = (
            f"the columns {listing(named)} do not match the labels ({listing(classes.names)}) "
            "one to one"
        )
        for run in runs:
            _refuse_if_only_answer(run, list(named), cause)
        notes.append(f"No probabilities are stored, since {cause}.")
        named = {}
    if options.positive is not None and len(classes.names) > 2:
        names = examples.names("label")
        examples.refuse(
            names == names.value_counts().idxmin(),
            "label",
            f"is the rarest of {len(classes.names)} labels ({listing(classes.names)}), and the "
            "positive class must be one of two. Correct it, or leave out --positive.",
        )
    classes = classes.with_positive(options.positive)
    return classes, {column: classes.index(name) for column, name in named.items()}


def _probability_names(runs: Sequence[UserTable], label_map: Mapping[str, str]) -> dict[str, str]:
    """Per p_ column that is in use, the class that it names."""
    return {
        column: label_map.get(labels.label_key(name), name)
        for run in runs
        for column in run.columns
        if (name := column.removeprefix(PROBABILITY_PREFIX)) != column and run.has_values(column)
    }


def _match_classes(classes: labels.Classes, names: Sequence[str]) -> bool:
    """Whether the `names` of the p_ columns can stand for the classes.

    Every label needs a column, or p_0 and p_1 would pass for the labels 1 and 2. Of two classes,
    one column is enough.
    """
    covered = set(map(classes.index, names))
    is_one_of_two = len(classes.names) == 2 and covered and labels.OUTSIDE not in covered
    is_distinct = len(set(map(labels.label_key, names))) == len(names)
    return is_distinct and bool(is_one_of_two or covered >= set(range(len(classes.names))))


def _refuse_if_only_answer(run: UserTable, columns: Sequence[str], cause: str) -> None:
    """Raises if a row has no prediction besides these p_ `columns`, which cannot be used."""
    is_only_answer = np.zeros(len(run), bool)
    for column in filter(run.__contains__, columns):
        is_only_answer |= ~run.is_blank(column)
    if PREDICTION in run:
        is_only_answer &= run.is_blank(PREDICTION)
    if is_only_answer.any():
        raise InputError(
            f"{run.place(int(is_only_answer.argmax()))}: there is no prediction, and {cause}. "
            "A .npy file's columns count from 0. Say which label each is with --label-map, "
            f"as in {columns[0].removeprefix(PROBABILITY_PREFIX)}=LABEL. {labels.IF_UNLABELLED}"
        )
