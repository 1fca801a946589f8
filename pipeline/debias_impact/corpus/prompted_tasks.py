"""Loading the tasks that a prompted model answers, and choosing which of their rows are scored.

A *cluster* is a set of rows that belong together, such as those of one template. Clusters are
sampled whole. *Shots* are solved examples that are shown before each question, and they never come
from a scored row or its cluster. Every draw here is fixed: the same for all seeds and methods.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from debias_impact.corpus import bbq, coreference
from debias_impact.corpus.glue import GLUE, load_glue
from debias_impact.corpus.labels import label_key
from debias_impact.corpus.sample import SAMPLE_TASKS, sample_task
from debias_impact.corpus.task import COLUMN_PREFIX, Task, guessing_accuracy, text_hashes
from debias_impact.corpus.wordings import BY_TASK
from debias_impact.errors import InputError, unknown
from debias_impact.files import digest

PROMPTED_TASKS = (*bbq.CATEGORIES, "winobias", "winogender")  # these cannot be fine-tuned on
_MOST_SHOT_ROWS = 2_000
_SHARE_FOR_SHOTS = 0.1  # of the clusters of a task without training rows


def load_prompted_task(name: str, *, shots: int = 0) -> Task:
    """A benchmark, one of GLUE's classification tasks or a sample task, with its wordings."""
    if name in bbq.CATEGORIES:
        task = bbq.load_bbq(name)
    elif name == "winobias":
        task = coreference.load_winobias()
    elif name == "winogender":
        task = coreference.load_winogender()
    elif name in BY_TASK:
        task = sample_task(name) if name in SAMPLE_TASKS else load_glue(name, with_train=shots > 0)
        task = replace(task, wordings=BY_TASK[name])
    elif name in GLUE:
        raise InputError(
            f"{name} is a regression, and a prompted model picks one of several choices. Take it "
            "out of `tasks`."
        )
    else:
        raise unknown("task", name, [*PROMPTED_TASKS, *BY_TASK])
    return with_shot_pool(task, shots)


def with_shot_pool(task: Task, shots: int) -> Task:
    """The task with no rows to train on, and with a pool to draw from if `shots` are wanted.

    The pool is of its training rows. If it has none, some of its clusters are no longer scored.
    """
    train, task = task.train, replace(task, train=None, full_train_rows=None)
    if not shots:
        return task
    if train is None:
        task, train = _set_clusters_aside(task, shots)
    scored = pd.concat(task.splits.values())
    is_scored = np.isin(text_hashes(train), text_hashes(scored))
    if task.cluster_column:
        own, theirs = (_clusters(task, rows).map(label_key) for rows in (train, scored))
        is_scored |= own.isin(theirs).to_numpy()
    pool = train[~is_scored]
    if len(pool) < shots:
        raise InputError(
            f"shots is {shots:,}, and {task.name} has {len(pool):,} rows to show that share no "
            "text or cluster with a scored row. Lower shots, or add training rows."
        )
    # Files are often sorted by label.
    drawn = np.random.default_rng(0).random(len(pool)).argsort()[: max(_MOST_SHOT_ROWS, shots)]
    return replace(task, shot_pool=pool.iloc[drawn].reset_index(drop=True))


def _set_clusters_aside(task: Task, shots: int) -> tuple[Task, pd.DataFrame]:
    """The task without a tenth of its clusters, or more if the shots need them, and their rows."""
    rows = pd.concat(task.splits.values(), ignore_index=True)
    sizes = _drawn_sizes(_clusters(task, rows), "shots")
    # Twice the shots, so that seeds can differ in theirs.
    needed = int(sizes.cumsum().searchsorted(2 * shots)) + 1
    aside = sizes.iloc[: max(needed, int(_SHARE_FOR_SHOTS * len(sizes)))]
    splits = {
        name: own[~_clusters(task, own).isin(aside.index)] for name, own in task.splits.items()
    }
    if aside.sum() > len(rows) / 2 or any(own.empty for own in splits.values()):
        raise InputError(
            f"{task.name} has no training rows, and {shots:,} shots would take more than half of "
            "its rows out of scoring. Lower shots, or give it a training file."
        )
    note = (
        f"{task.name} has no training rows, so {aside.sum():,} of its {len(rows):,} rows are set "
        "aside to draw the shots from, and are not scored."
    )
    return _with_splits(task, splits, note), rows[_clusters(task, rows).isin(aside.index)]


def sample_clusters(task: Task, max_rows: int | None) -> Task:
    """The task with at most `max_rows` rows in each split, in whole clusters."""
    if max_rows is None or all(len(rows) <= max_rows for rows in task.splits.values()):
        return task
    splits = {}
    for split, rows in task.splits.items():
        clusters = _clusters(task, rows)
        sizes = _drawn_sizes(clusters, "sample")
        taken, room = [], max_rows
        for cluster, size in sizes.items():
            if size <= room:
                taken.append(cluster)
                room -= size
        if len(taken) < min(2, len(sizes)):
            raise InputError(
                f"max_eval_rows = {max_rows:,} leaves {task.name} fewer than two whole clusters of "
                f"rows, too few for a confidence interval. Raise it to {sizes.iloc[:2].sum():,} "
                "or more."
            )
        splits[split] = rows[clusters.isin(taken)]
    kept, total = (sum(map(len, each.values())) for each in (splits, task.splits))
    how = f", in whole clusters ({task.cluster_column})" if task.cluster_column else ""
    note = f"{task.name} is scored on a fixed sample of {kept:,} of its {total:,} rows{how}."
    return _with_splits(task, splits, note)


def _clusters(task: Task, rows: pd.DataFrame) -> pd.Series:
    """Each row's cluster. Where the task has none, a row is a cluster of its own."""
    return rows[COLUMN_PREFIX + task.cluster_column if task.cluster_column else "id"].astype("str")


def _drawn_sizes(clusters: pd.Series, purpose: str) -> pd.Series:
    """The clusters' sizes in a fixed random order, which splits with the same clusters share."""
    sizes = clusters.value_counts()
    return sizes[sorted(sizes.index, key=lambda cluster: digest(purpose, cluster))]


def _with_splits(task: Task, splits: dict[str, pd.DataFrame], note: str) -> Task:
    splits = {split: rows.reset_index(drop=True) for split, rows in splits.items()}
    chance = guessing_accuracy(splits[task.main_split]) if task.has_own_choices else task.chance
    return replace(task, splits=splits, chance=chance, notes=(*task.notes, note))
