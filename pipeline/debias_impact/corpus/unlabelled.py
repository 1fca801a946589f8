"""Finding rows that nobody labelled, which data sets give a *mark* such as -1, SKIP or a dash.

Every system (a model being compared) gets such a row wrong, which shrinks each difference between
them. So the user must set these rows aside with --unlabelled, or say with --all-labelled that the
label is real.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from debias_impact.corpus.labels import label_key
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.reading.table import NUMBER, UserTable
from debias_impact.errors import InputError

NO_SUCH_LABEL = "no row has a label that --unlabelled names. Check its spelling, or leave it out."
_ADVICE = (
    "To set such rows aside, name it with --unlabelled. If it is a real label, say so with "
    "--all-labelled."
)
_NUMBER_MARKS = {"-1", "-9", "-99", "-100", "-999"}
_PLAIN_MARKS = {"-", "--", "?", "unlabelled", "unlabeled"}
# These may also name a class.
_WORD_MARKS = {
    *("na", "n/a", "#n/a", "nan", "null", "none", "missing", "unknown", "unk"),
    *("tbd", "todo", "unannotated", "no label", "no_label"),
}
# A label of any spelling is suspect if it is this common and no system answers it. A rarer one
# may be a class that none has learned, and hardly moves a difference.
_LEAST_ROWS, _LEAST_SHARE = 10, 0.02


def find_unlabelled(table: UserTable, column: str, unlabelled: Sequence[str]) -> np.ndarray:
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


def refuse_missing_labels(table: UserTable, column: str) -> None:
    """Raises InputError at a blank label, or if every label is -1."""
    table.refuse(
        table.is_blank(column),
        column,
        'is blank. Fill it in, or set such rows aside by giving "" for --unlabelled.',
    )
    if table.distinct(column) == ["-1"]:
        raise InputError(
            f"{table}: every {table.title(column)} is -1, as in GLUE's test split, whose labels "
            "are withheld. Use the validation split."
        )


def refuse_marks(
    table: UserTable, column: str, is_answer: Callable[[str], bool] | None = None
) -> None:
    """Raises InputError at a label that is a usual mark for "unlabelled", such as -1 or `?`.

    `is_answer` tells from a normalised label whether models give it as an answer, in which case it
    is taken for a real class.
    """
    values = table.names(column)
    marks = _usual_marks(values.categories, with_words=is_answer is not None)
    unanswered = [mark for mark in marks if not (is_answer and is_answer(label_key(mark)))]
    _refuse_as_marks(table, column, values, unanswered)


def refuse_unanswered_labels(
    table: UserTable, column: str, answer_shares: Callable[[], Mapping[str, float]]
) -> None:
    """Stops at a label that the systems hardly ever answer, if it is common or a usual mark.

    `answer_shares` gives, by `label_key`, the largest share of a system's answers that name it.
    """
    values = table.names(column)
    marks = _usual_marks(values.categories, with_words=True)
    if not marks and len(values.categories) <= 2:
        return
    answered, counts = answer_shares(), values.value_counts()
    shares = counts / len(table)
    how_often = (
        pd.Series({name: answered.get(label_key(name), 0) for name in counts.index}) / shares
    )
    # A few such answers prove no class: scripts write -1 for an answer that they cannot read.
    _refuse_as_marks(table, column, values, [name for name in marks if how_often[name] < 0.1])
    is_unanswered = how_often < 0.01
    # With fewer than two labels answered, the fault is in the answers, and is reported there.
    if (~is_unanswered).sum() >= 2:
        is_suspect = is_unanswered & (counts >= _LEAST_ROWS) & (shares >= _LEAST_SHARE)
        table.refuse(
            values.isin(is_suspect.index[is_suspect]),
            column,
            f"is a label that no system answers. {_ADVICE} If the systems spell it otherwise, "
            "rename their answer with --label-map.",
        )


def refuse_unanswered_value(
    table: UserTable, column: str, gold: np.ndarray, answers: Iterable[np.ndarray]
) -> None:
    """Stops at a regression's common label, such as 999, that is far from every other number."""
    for extreme in (gold.max(), gold.min()):
        is_extreme = gold == extreme
        if max(_LEAST_ROWS, _LEAST_SHARE * len(gold)) <= is_extreme.sum() < len(gold):
            answers = list(answers)
            rest = np.concatenate([gold[~is_extreme], *answers])
            if max(extreme - rest.max(), rest.min() - extreme) > np.ptp(rest):
                cause = f"is far from every other label and every answer. {_ADVICE}"
                table.refuse(is_extreme, column, cause)


def _refuse_as_marks(
    table: UserTable, column: str, values: pd.Categorical, marks: Sequence[str]
) -> None:
    cause = f"looks like a mark for a row that has no label. {_ADVICE}"
    table.refuse(values.isin(marks), column, cause)


def _usual_marks(names: pd.Index, *, with_words: bool) -> list[str]:
    """The labels among `names` that commonly mean "unlabelled".

    Words such as `unknown` count only if `with_words` is set, or all other labels are numbers.
    """
    keys = names.str.lower()
    is_number = keys.str.fullmatch(NUMBER)
    marks = _PLAIN_MARKS - ({"-", "--"} if "+" in keys else set())
    # Labels of -1 and 1 are a usual way to write two classes, and -2 to 2 is a scale.
    others = keys[is_number & ~keys.isin(_NUMBER_MARKS)]
    if not others.str.startswith("-").any():
        marks |= _NUMBER_MARKS - ({"-1"} if set(others) in ({"1"}, {"+1"}) else set())
    if with_words or (is_number | keys.isin(_WORD_MARKS)).all():
        marks |= _WORD_MARKS
    return list(names[keys.isin(marks)])
