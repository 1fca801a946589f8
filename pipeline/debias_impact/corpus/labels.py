"""From a column of gold labels to classes or to values, and from a model's answers to classes.

A *key* is a label's normal form, by which spellings are matched. `label_map` is the user's renaming
of a model's answers, and `notes` gathers sentences on what was decided. This file also chooses a
task's metrics, which depend on its classes.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from debias_impact.analysis.metrics import METRICS, RECALL
from debias_impact.corpus.glue import GLUE, GlueTask
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.limits import MAX_CLASSES
from debias_impact.corpus.reading.table import NUMBER, UserTable
from debias_impact.corpus.task import GRADES, Kind
from debias_impact.errors import InputError, unknown

OUTSIDE = -1  # the index of a value that names no class
# The metrics that a task of each kind gets besides its main one.
_ALWAYS = {
    "classification": ("accuracy", "macro_f1", RECALL),
    # A correlation is blind to a shift or a scaling of the answers, and r2 is not.
    "regression": ("pearson", "spearman", "r2"),
}
_AS_CLASSES = "Correct it, or if the labels are classes, choose classification with --kind."
IF_UNLABELLED = "If a label marks rows that nobody labelled, name it with --unlabelled."
_AS_VALUES = "If the labels are scores, choose regression with --kind."
_POSITIVE_NAMES = ("yes", "y", "true", "positive", "pos", "label_1")
_LABEL_SEPARATOR = re.compile("[#|;,]")
_WRAPPING = "\"'`*“”‘’[]()!. "  # noqa: RUF001

LabelColumn = tuple[UserTable, str]


def label_key(label: str) -> str:
    """A label's normal form, which is the same for `Not entailment.` and `not_entailment`."""
    key = name_key(label)
    return key.removesuffix(".") or key


def answer_keys(answer: str) -> list[str]:
    """The `label_key`s that an answer may stand for: `**Yes**` is also `yes`.

    A label is never looked for inside a sentence.
    """
    has_letter = re.search(r"[^\W\d]", answer)
    return [label_key(answer), *([label_key(answer.strip(_WRAPPING))] if has_letter else [])]


@dataclass(frozen=True)
class Classes:
    """A task's class names in their stored order. Labels and answers become indices into it."""

    names: tuple[str, ...]  # of two, the second is the positive one
    is_positive_chosen: bool = False

    @classmethod
    def of(cls, names: Iterable[str]) -> Self:
        """The distinct classes among `names`, in a fixed order.

        The order is GLUE's if they are a GLUE task's names, else by value or by alphabet.
        """
        by_key: dict[str, str] = {}
        for name in names:
            by_key.setdefault(label_key(name), name)
        keys = sorted(by_key)
        if all(re.fullmatch(NUMBER, key) for key in keys):
            keys.sort(key=lambda key: float(key.replace(",", ".")))
        known = (task.labels for task in GLUE.values() if sorted(task.labels) == keys)
        return cls(tuple(by_key[key] for key in next(known, keys)))

    def with_positive(self, name: str | None) -> Self:
        """These two classes, reordered so that the one that --positive names is second."""
        if name is None:
            return self
        if len(self.names) != 2 or self.index(name) == OUTSIDE:
            raise InputError(
                f"The positive class must be one of two, and the labels are {listing(self.names)}."
                f" Give one of them for --positive in place of '{name}', or leave it out."
            )
        names = self.names if self.index(name) == 1 else self.names[::-1]
        return replace(self, names=names, is_positive_chosen=True)

    @property
    def is_positive_known(self) -> bool:
        """Whether the user or the names, such as no and yes, show which of two is positive."""
        first, second = map(label_key, self.names)
        is_clear = (
            second in _POSITIVE_NAMES
            or re.fullmatch(NUMBER, second)
            or re.fullmatch(rf"(not?|non|un|in)_?{re.escape(second)}", first)
        )
        return bool(is_clear) or self.is_positive_chosen

    def require_positive(self, need: str) -> None:
        """Refuses two classes whose names do not show that the second is the positive one.

        `need` starts the message, and says why a positive class is needed.
        """
        if not self.is_positive_known:
            raise InputError(
                f"{need}, so one of {listing(self.names)} must be the positive class. "
                "Say which with --positive."
            )

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {label_key(name): index for index, name in enumerate(self.names)}

    def index(self, value: str) -> int:
        return self._by_key.get(label_key(value), OUTSIDE)

    def answer_index(self, answer: str, label_map: Mapping[str, str]) -> int:
        """The index of the class that a model's answer names after `label_map`, or OUTSIDE."""
        for key in answer_keys(answer):
            index = self.index(label_map.get(key, key))
            if index != OUTSIDE:
                return index
        return OUTSIDE

    def encode(
        self, values: pd.Categorical, label_map: Mapping[str, str] | None = None
    ) -> np.ndarray:
        """Class indices of gold labels, or of answers if there is a `label_map` (even empty)."""
        indices = [
            self.index(value) if label_map is None else self.answer_index(value, label_map)
            for value in values.categories
        ]
        return np.array(indices, np.int16)[values.codes]


def comparable_labels(cells: Sequence[str]) -> np.ndarray:
    """[n] values that are equal for two spellings of one label, be it a class or a number."""
    codes, typed = pd.factorize(pd.Series(cells))
    keys = [
        np.float32(key.replace(",", ".")) if re.fullmatch(NUMBER, key) else key
        for key in map(label_key, typed)
    ]
    return np.array(keys, object)[codes]


def parse_label_map(entries: Iterable[str]) -> dict[str, str]:
    """Parses entries such as `LABEL_0=negative` into a mapping from `label_key` to new name."""
    label_map: dict[str, str] = {}
    for entry in entries:
        old, _, new = map(str.strip, entry.partition("="))
        if not old or not new or "=" in new:
            raise InputError(
                f"Cannot read the label mapping '{entry}'. Give each as MODEL_NAME=YOUR_NAME, "
                "such as LABEL_0=negative."
            )
        if label_map.setdefault(label_key(old), new) != new:
            raise InputError(f"The label '{old}' is mapped twice. Keep one of the two.")
    return label_map


def infer_kind(columns: Sequence[LabelColumn], notes: list[str]) -> Kind:
    """Regression if any label is a fraction, which is said in `notes`. Else classification."""
    for table, column in columns:
        distinct = table.names(column).categories
        numbers = distinct[distinct.str.fullmatch(NUMBER)].str.replace(",", ".").astype(float)
        if (numbers.to_numpy() % 1 > 0).any():
            notes.append(f"{table.name}: {column} holds fractions, so the task is a regression.")
            return "regression"
    return "classification"


def regression_labels(table: UserTable, column: str) -> np.ndarray:
    return table.numbers(column, f"{_AS_CLASSES} {IF_UNLABELLED}").astype(np.float32)


def find_classes(table: UserTable, column: str, notes: list[str]) -> Classes:
    """The classes in a column of labels, each under its commonest spelling."""
    counts = table.names(column).value_counts()
    if len(counts) > MAX_CLASSES:
        raise InputError(
            f"{table}: {column} has {len(counts):,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes. Check that it is the label column. {_AS_VALUES}"
        )
    refuse_multi_label(table, column)
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for name, count in counts.items():
        spellings[label_key(name)][name] = count
    notes += [
        f"The labels {listing(sorted(found))} are read as one class."
        for found in spellings.values()
        if len(found) > 1
    ]
    return Classes.of(max(sorted(found), key=found.__getitem__) for found in spellings.values())


def refuse_multi_label(table: UserTable, column: str, answers: Iterable[str] = ()) -> None:
    """Stops at a label such as `a#b` if `a` and `b` are labels too, or `b#a` is seen anywhere."""
    values = table.names(column)
    alone: set[str] = set()
    orders: dict[frozenset[str], set[tuple[str, ...]]] = defaultdict(set)
    label_parts = {name: _split_labels(name) for name in values.categories}
    if all(len(parts) < 2 for parts in label_parts.values()):
        return
    for parts in (*label_parts.values(), *map(_split_labels, answers)):
        orders[frozenset(parts)].add(parts)
        alone.update(parts if len(parts) == 1 else ())
    several = [
        name
        for name, parts in label_parts.items()
        if len(parts) > 1 and (alone.issuperset(parts) or len(orders[frozenset(parts)]) > 1)
    ]
    table.refuse(
        values.isin(several),
        column,
        "holds several labels, and multi-label tasks are not supported. Make a yes-or-no task "
        "of each label.",
    )


def _split_labels(name: str) -> tuple[str, ...]:
    """The `label_key`s of the parts of a label such as `a#b` or `a, b`."""
    parts = (part.strip(_WRAPPING) for part in _LABEL_SEPARATOR.split(name))
    keys = tuple(map(label_key, parts))
    return keys if all(keys) else (label_key(name),)  # C# is one label


def glue_task(name: str) -> GlueTask | None:
    """The GLUE task of that name, however it is spelt (`SST-2`, `sst2`), or None."""
    return GLUE.get(re.sub(r"[-_]", "", name_key(name)))


def choose_metrics(
    classes: Classes | None,
    main: str | None,
    notes: list[str],
    like: str = "",
    *,
    has_probabilities: bool = True,
) -> tuple[str, ...]:
    """A task's metrics, the main one first. With no `classes`, the task is a regression.

    They are the user's `main`, then GLUE's if `like` is the name of a GLUE task, and then the
    usual ones for a task of this kind.
    """
    kind: Kind = "classification" if classes else "regression"
    labels = classes.names if classes else ()
    if labels == GRADES and main in (None, "accuracy"):  # answers marked right or wrong elsewhere
        return ("accuracy",)
    first = [main] if main else []
    if (glue := glue_task(like)) and len(glue.labels) == len(labels):
        first += glue.metrics
    possible = _possible_main_metrics(kind)
    for metric in first:
        if metric not in possible:
            raise unknown(f"{kind} metric", metric, possible)
    if "f1" in first:
        if len(labels) != 2:
            raise InputError(
                f"The metric f1 needs two classes, and there are {len(labels)} "
                f"({listing(labels)}). Use macro_f1."
            )
        if classes and main == "f1":
            classes.require_positive("The metric is f1")
        notes.append(f"F1 takes '{labels[1]}' as the positive class.")
    of_probabilities = [name for name in possible if METRICS[name].reads_probabilities]
    if main in of_probabilities and not has_probabilities:
        raise InputError(
            f"The metric {main} needs probabilities. Add a column p_<label> for each class, or "
            "choose another metric."
        )
    last = of_probabilities if has_probabilities else ()
    return tuple(dict.fromkeys((*first, *_ALWAYS[kind], *last)))


def _possible_main_metrics(kind: Kind) -> list[str]:
    """The metrics that can be a task's main one. Recall cannot, since it is a score per class."""
    return [
        name
        for name, metric in METRICS.items()
        if name != RECALL and metric.for_regression == (kind == "regression")
    ]
