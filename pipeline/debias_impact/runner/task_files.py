"""Preparing a task for a study folder: its tables in examples/ and its entry in plan.json.

The tables record which examples are in each subset under each *view*: a *lexicon* (lists of group
words) and a kind of matching, by word or by substring. They may also hold each example's *swapped*
copy, with those words exchanged, such as "he" for "she". This module needs no torch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

import pandas as pd
import pyarrow as pa

from debias_impact.corpus.groups import name_groups
from debias_impact.corpus.task import HELD_OUT, Task
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon, load_lexicon
from debias_impact.lexicon.subsets import subset_views, unassigned_notes
from debias_impact.lexicon.swapping import swap_and_count
from debias_impact.store.attributes import encode_attributes
from debias_impact.store.examples import examples_file_name, examples_table
from debias_impact.store.plan import PlannedTask
from debias_impact.store.templates import templates_table
from debias_impact.study.settings import Subset


@dataclass(frozen=True)
class TaskFiles:
    """A task's entry in the plan, its tables of examples, and the notes for the study's reader."""

    planned: PlannedTask
    tables: list[tuple[str, pa.Table]]  # for store.examples.write_examples
    views: list[str]
    swapped: dict[str, pd.DataFrame]  # split -> the rows that swapping changes
    notes: list[str]


def plan_task(
    task: Task,
    lexicon: Lexicon,
    match: str,
    subsets: Mapping[str, Subset],
    *,
    store_text: bool,
    templates: pd.DataFrame | None = None,
    swap: bool = True,
) -> TaskFiles:
    """Finds each split's subsets and, with `swap`, its swapped texts. It writes no file.

    `templates` are the sentence pairs of the NLI bias test, if the task has them.
    """
    splits, tables, views, swapped = {}, [], [], {}
    subsets = _with_group_subsets(task, subsets)
    subset_names: dict[str, None] = {}
    left_whole: dict[str, int] = {}
    notes = list(task.notes)
    attributes, codes = encode_attributes(task, keep_values=store_text)
    for split, rows in task.splits.items():
        notes += [f"{task.name}: {note}" for note in unassigned_notes(rows, subsets)]
        if swap:
            swaps = swap_and_count(rows, lexicon)
            swapped[split], left_whole[split] = swaps.rows, swaps.left_whole
        membership = subset_views(rows, lexicon, match, subsets)
        table = examples_table(
            rows, membership, swapped.get(split), store_text=store_text, codes=codes[split]
        )
        splits[split], views = examples_file_name(table), list(membership)
        tables.append((splits[split], table))
        subset_names |= dict.fromkeys(membership[views[0]])
    templates_file = None
    if templates is not None:
        table = templates_table(templates, store_text)
        templates_file = examples_file_name(table)
        tables.append((templates_file, table))
    by_attribute = name_groups(task, subset_names)
    # Held-out rows join the dev set when tasks are combined, and never stand for the task.
    dev_splits = [split for split in splits if split != HELD_OUT]
    has_held_out = task.train is not None and HELD_OUT in splits
    planned = PlannedTask(
        name=task.name,
        kind=task.kind,
        labels=list(task.labels),
        metrics=list(task.metrics),
        splits=splits,
        main_split=dev_splits[-1] if has_held_out else task.main_split,
        templates=templates_file,
        train_rows=None if task.train is None else len(task.train),
        full_train_rows=task.full_train_rows,
        group_columns=list(task.group_columns),
        groups=list(dict.fromkeys(chain(*by_attribute.values()))),
        group_attributes=by_attribute,
        swap_key=lexicon.swap_key if swap else None,
        left_whole=left_whole,
        attributes=attributes,
        chance=task.chance,
        is_positive_chosen=task.is_positive_chosen,
        bias_measure=task.bias_measure,
        has_own_choices=task.has_own_choices,
    )
    return TaskFiles(planned, tables, views, swapped, notes)


def _with_group_subsets(task: Task, subsets: Mapping[str, Subset]) -> dict[str, Subset]:
    """Adds a subset for each value of each group column, under the column's name."""
    of_groups = {column: Subset(column=column) for column in task.group_columns}
    for name, subset in of_groups.items():
        if subsets.get(name, subset) != subset:
            raise InputError(f"The subset '{name}' has the group column's name. Rename it.")
    return of_groups | dict(subsets)


def gap_sides(lexicon: Lexicon) -> list[str]:
    """The lexicon's groups between which bias is measured, such as female and male.

    A lexicon that has no such sides gets the `builtin` lexicon's, whose subsets every study stores.
    """
    return list(lexicon.sides or load_lexicon("builtin").sides)


def own_words(lexicon: Lexicon, subsets: Mapping[str, Subset]) -> dict[str, list[str]]:
    """The user's own word lists, which the plan stores because a reader has no other copy."""
    groups = {name: sorted(words) for name, words in lexicon.groups.items() if lexicon.is_own}
    return groups | {name: subset.words for name, subset in subsets.items() if subset.words}
