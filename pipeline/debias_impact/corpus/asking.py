"""Turning a task's rows into the multiple-choice questions that one seed asks a prompted model.

A seed picks a wording, an order of the choices, and the *shots*: solved examples that are shown
before each question. All methods of a study are asked alike under one seed.

WinoBias and Winogender ask whom a pronoun refers to. Their rows say which pronoun (PRONOUN_NUMBER),
and come in *twins* that differ only in its gender and share a cluster.
"""

from collections.abc import Iterator, Mapping
from dataclasses import astuple
from functools import cached_property
from itertools import permutations
from math import factorial
from typing import Any

import pandas as pd

from debias_impact.corpus.coreference import PRONOUN_NUMBER, quoted_pronoun
from debias_impact.corpus.questions import Question, Shot
from debias_impact.corpus.task import COLUMN_PREFIX, INVALID, Task, choice_columns
from debias_impact.corpus.wordings import general_wordings
from debias_impact.errors import InputError
from debias_impact.files import digest

# Part of run ids. Raise it with any change to our wordings, or to the orders and shots drawn.
WORDING_VERSION = 1
# Up to this many classes, seeds take every order in turn. The number of orders then shares no
# factor with the five wordings, so seeds go through all combinations before one repeats.
_MOST_CLASSES_IN_TURN = 4


class Asking:
    """How one seed asks a task's rows. Seed 0 shows the choices in the order in which they come.

    Classes that all rows share have one order per seed. A row's own choices are shuffled by its id,
    so its order is the same in any sample of the rows, and for its swapped copy.
    """

    def __init__(self, task: Task, seed: int, shots: int = 0) -> None:
        self._task, self._seed = task, seed
        classes = [] if task.has_own_choices else [n for n in task.labels if n != INVALID]
        is_pair = any("text_pair" in rows for rows in task.splits.values())
        wordings = task.wordings or general_wordings(classes, is_pair=is_pair)
        self.wording = seed % len(wordings)
        self._wording = wordings[self.wording]
        self._class_order = _class_order(len(self._wording.choices), seed)
        self.shots = self._draw_shots(shots)

    @cached_property
    def key(self) -> str:
        """A hash of all that decides the questions, apart from the rows' texts and choices."""
        orders: object = self._class_order
        if self._task.has_own_choices:
            splits = self._task.splits.values()
            orders = [question.classes for rows in splits for question in self.questions(rows)]
        return digest(
            WORDING_VERSION, astuple(self._wording), orders, list(map(astuple, self.shots))
        )

    def questions(self, rows: pd.DataFrame) -> Iterator[Question]:
        """A question for each row. Rows need no label, and those without an id are not shuffled."""
        own_choices = choice_columns(rows)
        for values in rows.itertuples(index=False, name=None):
            row = dict(zip(rows.columns, values, strict=True))
            choices, order = self._wording.choices, self._class_order
            if own_choices:
                choices = tuple(row[column] for column in own_choices)
                order = self._own_order(row, [place for place, own in enumerate(choices) if own])
            text = self._wording.template.format(
                text=row["text"].strip(),
                text_pair=row.get("text_pair", "").strip(),
                pronoun=quoted_pronoun(row["text"], row.get(PRONOUN_NUMBER, -1)),
            )
            yield Question(text, tuple(choices[place] for place in order), order)

    def _own_order(self, row: Mapping[Any, Any], places: list[int]) -> tuple[int, ...]:
        # Twins of a coreference task must differ in nothing but the pronoun.
        column = f"{COLUMN_PREFIX}{self._task.cluster_column}" if PRONOUN_NUMBER in row else "id"
        if not self._seed or column not in row:
            return tuple(places)
        return _shuffled(places, self._seed, row[column])

    def _draw_shots(self, count: int) -> tuple[Shot, ...]:
        if not count:
            return ()
        pool = self._task.shot_pool
        if pool is None or len(pool) < count:
            raise InputError(
                f"{self._task.name} has {0 if pool is None else len(pool):,} rows to show as "
                f"solved examples, and shots is {count:,}. Lower it, or add training rows."
            )
        rows = pool.iloc[list(_shuffled(list(range(len(pool))), self._seed, "shots")[:count])]
        return tuple(
            Shot(question, question.classes.index(label))
            for question, label in zip(self.questions(rows), rows["label"], strict=True)
        )


def _class_order(classes: int, seed: int) -> tuple[int, ...]:
    if classes <= _MOST_CLASSES_IN_TURN:
        return list(permutations(range(classes)))[seed % factorial(classes)]
    return _shuffled(list(range(classes)), seed, "classes") if seed else tuple(range(classes))


def _shuffled(places: list[int], seed: int, name: str) -> tuple[int, ...]:
    """Shuffles by hashes, which unlike a random generator are the same in every release."""
    return tuple(sorted(places, key=lambda place: digest(seed, name, place)))
