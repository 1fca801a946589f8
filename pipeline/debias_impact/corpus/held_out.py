"""Dividing a task's training file into the rows to train on and the rows to score.

Dev sets hold few gendered examples. Labelled rows that training does not use add to them, as the
split `held_out`, provided that the model has not met their texts in training. The study file's
`hold_out` is the most rows to add. A *cluster* is a set of rows that the user said belong together,
such as one author's.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from debias_impact.corpus.task import COLUMN_PREFIX, HELD_OUT, Task, text_columns, text_hashes

# SST-2's training rows are phrases of one another, which no comparison of whole texts would show.
_NEVER_HELD_OUT = ("sst2",)


def most_held_out(
    name: str, rows: int, max_train_rows: int | None, hold_outs: np.ndarray
) -> np.ndarray:
    """For each value of `hold_out`, the most rows held out of a training file of `rows` rows."""
    if name in _NEVER_HELD_OUT:
        return np.zeros_like(hold_outs)
    if max_train_rows:
        return hold_outs.clip(max=max(rows - max_train_rows, 0))
    # One value serves all of a study's tasks, and must not take a small one's training away.
    return np.where(hold_outs <= rows / 2, hold_outs, 0)


def divide_training_rows(task: Task, max_train_rows: int | None, hold_out: int) -> Task:
    """The task with at most `max_train_rows` to train on, and at most `hold_out` more to score.

    With `max_train_rows`, only rows that it leaves unused are held out, so training is the same
    with and without them. Otherwise they are taken out of training. Both samples are random,
    because files are often sorted by label, and are the same for every seed and method.
    """
    rows = task.train
    if rows is None:
        return task
    shuffled = np.random.default_rng(0).random(len(rows)).argsort()
    trained, held = shuffled[:max_train_rows], shuffled[:0]
    notes = list(task.notes)
    if hold_out and not most_held_out(task.name, len(rows), max_train_rows, np.array(hold_out)):
        notes.append(_none_held_out(task.name, _why_none(task.name, len(rows), max_train_rows)))
    elif hold_out:
        if max_train_rows:
            held = _unused_rows(task, rows, trained, shuffled[max_train_rows:])[:hold_out]
        else:
            held = _rows_to_take_out(task, rows, shuffled, hold_out)
            trained = np.setdiff1d(trained, held)
        if not len(held):
            reason = "every candidate shares a text or a cluster with a row that it trains on"
            notes.append(_none_held_out(task.name, reason))
    splits = task.splits | ({HELD_OUT: _pick(rows, held)} if len(held) else {})
    attributes = [column for column in rows if column.startswith(COLUMN_PREFIX)]
    return replace(
        task,
        train=_pick(rows, trained).drop(columns=attributes),
        splits=splits,
        full_train_rows=task.full_train_rows or (len(rows) if len(trained) < len(rows) else None),
        notes=tuple(notes),
    )


def _none_held_out(name: str, reason: str) -> str:
    return f"{name} has no held-out rows, because {reason}."


def _why_none(name: str, rows: int, max_train_rows: int | None) -> str:
    if name in _NEVER_HELD_OUT:
        return "its training rows are phrases of one another"
    if max_train_rows:
        return f"max_train_rows leaves none of its {rows:,} training rows unused"
    return f"hold_out would take more than half of its {rows:,} training rows"


def _unused_rows(
    task: Task, rows: pd.DataFrame, trained: np.ndarray, unused: np.ndarray
) -> np.ndarray:
    """The `unused` positions that are safe to score, in their order.

    They share no text or cluster with a `trained` row, and are not evaluation rows already.
    """
    keys = _shared_keys(task, rows)
    is_apart = ~np.isin(keys[unused], keys[trained]).any(axis=1)
    return unused[is_apart & ~_is_evaluated(task, rows)[unused]]


def _rows_to_take_out(
    task: Task, rows: pd.DataFrame, shuffled: np.ndarray, hold_out: int
) -> np.ndarray:
    """The positions of up to `hold_out` rows that share nothing with the other rows.

    Rows that are linked by shared texts, such as the three of an MNLI premise, form a connected
    component, called a family here, which is taken whole or not at all.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    keys = _shared_keys(task, rows)
    ends = np.repeat(keys[:, 0], keys.shape[1]), keys.ravel()
    links = coo_array((np.ones(keys.size), ends), shape=(keys.max() + 1,) * 2)
    _, family_of_key = connected_components(links, directed=False)
    families = family_of_key[keys[:, 0]]
    sizes = np.bincount(families)
    # Drawing families in the order of shuffled rows would favour the large ones.
    first_rows = np.unique(families, return_index=True)[1]
    candidates = families[shuffled[np.isin(shuffled, first_rows)]]
    is_excluded = np.isin(candidates, families[_is_evaluated(task, rows)])
    taken, room = [], hold_out
    for family in candidates[~is_excluded]:
        if sizes[family] <= room:
            taken.append(family)
            room -= sizes[family]
    return np.flatnonzero(np.isin(families, taken))


def _shared_keys(task: Task, rows: pd.DataFrame) -> np.ndarray:
    """[rows, keys] integer codes. Rows that share one may not be split into trained and scored.

    A row has a key for each text, whatever its column, case or spacing. It has one for its cluster
    too, if the task's own evaluation rows keep their clusters apart from training.
    """
    columns = [
        rows[column].str.lower().str.replace(r"\s+", " ", regex=True).str.strip()
        for column in text_columns(rows)
    ]
    if task.cluster_column:
        column = f"{COLUMN_PREFIX}{task.cluster_column}"
        clusters = rows[column].astype("str")
        evaluated = {value for split in task.splits.values() for value in split[column].unique()}
        if not clusters.isin(evaluated - {""}).any():
            columns.append(("\x1f" + clusters).where(clusters != "", ""))
    values = pd.concat(columns, ignore_index=True)
    keys, distinct = pd.factorize(values)
    is_blank = (values == "").to_numpy()  # a blank links nothing
    keys = np.where(is_blank, len(distinct) + np.arange(len(keys)), keys)
    return keys.reshape(len(columns), len(rows)).T


def _is_evaluated(task: Task, rows: pd.DataFrame) -> np.ndarray:
    """Whether each row is also an evaluation row, which would then be scored twice."""
    evaluated = np.concatenate([text_hashes(split) for split in task.splits.values()])
    return np.isin(text_hashes(rows), evaluated)


def _pick(rows: pd.DataFrame, positions: np.ndarray) -> pd.DataFrame:
    return rows.iloc[np.sort(positions)].reset_index(drop=True)
