"""Finding the examples' text, to show it or search it.

It comes from the results file, if it was stored there. Otherwise the text of a published task, such
as GLUE's or BBQ, is found in the local data folder, by the hashes that the results keep. *Swapped*
text has its group words exchanged, such as "he" for "she".
"""

import numpy as np
import pandas as pd

from debias_impact.corpus import glue
from debias_impact.corpus.prompted_tasks import PROMPTED_TASKS, load_prompted_task
from debias_impact.corpus.task import (
    CHOICE_PREFIX,
    choice_columns,
    text_and_choice_columns,
    text_columns,
    text_hashes,
)
from debias_impact.downloads import DownloadRefused, no_downloads
from debias_impact.lexicon.lexicon import lexicon_that_swapped
from debias_impact.lexicon.matching import in_subsets
from debias_impact.lexicon.swapping import swap_rows
from debias_impact.store.reader import StoredStudy

TEXTS = ["text", "text_pair", "swapped_text", "swapped_text_pair"]
CHOICES = ["choices", "swapped_choices"]  # lists by class, with "" where an example has fewer


def is_stored(study: StoredStudy, task: str) -> bool:
    where = "task = ? AND row = 0 AND text IS NOT NULL"
    return not study.stored_table("examples", where, (task,), "row").empty


def is_published(study: StoredStudy, task: str) -> bool:
    """Whether it is a task that can be downloaded, and not a user's own of the same name."""
    if task in PROMPTED_TASKS:
        return bool(study.task(task).keys)
    return task in glue.GLUE and set(study.task(task).splits) <= set(glue.GLUE[task].splits)


def in_data_folder(study: StoredStudy, task: str) -> bool:
    if not is_published(study, task):
        return False
    if task in glue.GLUE:
        return all(glue.split_path(task, split).exists() for split in study.task(task).splits)
    try:
        with no_downloads():
            load_prompted_task(task)
    except DownloadRefused:
        return False
    return True


def download(study: StoredStudy, task: str) -> None:
    """Fetches a published task's splits into the data folder. It does nothing for another task."""
    for split in study.task(task).splits if is_published(study, task) else ():
        _published_rows(task, split)


def _published_rows(task: str, split: str) -> pd.DataFrame:
    return (
        glue.read_split(task, split)
        if task in glue.GLUE
        else load_prompted_task(task).splits[split]
    )


def _joined_rows(study: StoredStudy, task: str, split: str) -> pd.DataFrame:
    """The published row of each of a split's examples, or nulls where none has its hash."""
    rows = _published_rows(task, split)
    rows = rows.set_axis(text_hashes(rows))
    stored = study.stored_table("examples", "task = ? AND split = ?", (task, split), "text_hash")
    return rows[~rows.index.duplicated()].reindex(stored["text_hash"]).reset_index(drop=True)


def split_texts(study: StoredStudy, task: str, split: str) -> pd.DataFrame | None:
    """A split's `text`, and any `text_pair` and `choice:<number>`, by row.

    None unless every row's text can be had.
    """
    place = ("task = ? AND split = ?", (task, split))
    if is_stored(study, task):
        stored = study.stored_table("examples", *place, "text, text_pair")
        if study.task(task).has_own_choices:
            choices = study.stored_table("examples", *place, "choices")["choices"]
            stored = stored.join(pd.DataFrame(choices.tolist()).add_prefix(CHOICE_PREFIX))
        return stored.dropna(axis="columns", how="all")
    if not in_data_folder(study, task):
        return None
    joined = _joined_rows(study, task, split)
    return None if joined["text"].isna().any() else joined[text_and_choice_columns(joined)]


def matching_rows(
    study: StoredStudy, task: str, split: str, search: str, match: str, texts: pd.DataFrame | None
) -> np.ndarray:
    """Which of a split's [n] rows have `search` as their id, or in their `texts`.

    `match` is "word" or "substring".
    """
    ids = study.stored_table("examples", "task = ? AND split = ?", (task, split), "id")["id"]
    matches = (ids == search).to_numpy()
    if texts is not None and match != "substring":
        return matches | in_subsets(texts, {"found": [search]}, match)["found"]
    for _, column in () if texts is None else texts.items():
        matches = matches | column.str.contains(search, case=False, regex=False).to_numpy()
    return matches


def described_rows(
    study: StoredStudy, task: str, split: str, rows: np.ndarray, texts: pd.DataFrame | None
) -> pd.DataFrame:
    """The id, TEXTS and CHOICES of these rows, indexed by row. What they lack is null.

    `texts` stands in for text that was not stored. It is swapped again here, if the lexicon that
    first swapped it is at hand.
    """
    where = "task = ? AND split = ? AND row IN (SELECT unnest(?::INTEGER[]))"
    # Databases of earlier formats have no columns for choices.
    choices = CHOICES if study.task(task).has_own_choices else [f"NULL AS {c}" for c in CHOICES]
    columns = ", ".join(["row", "id", *TEXTS, *choices])
    described = study.stored_table("examples", where, (task, split, rows.tolist()), columns)
    described = described.set_index("row").reindex(rows)
    if texts is not None:
        # WinoBias is swapped with the help of another column, each sentence's twin.
        shown = (_joined_rows(study, task, split) if task == "winobias" else texts).iloc[rows]
        described = described.assign(**dict(_as_stored(shown).items()))
        if lexicon := lexicon_that_swapped(study.plan.lexicon, study.task(task).swap_key):
            swapped = _as_stored(swap_rows(shown, lexicon)).add_prefix("swapped_")
            described[swapped.columns] = swapped.reindex(rows)
    return described.astype(dict.fromkeys(TEXTS, "str"))


def _as_stored(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows' text, with any choices as one column of lists."""
    texts = rows[text_columns(rows)]
    if not (choices := choice_columns(rows)):
        return texts
    return texts.assign(choices=pd.Series(rows[choices].to_numpy().tolist(), rows.index, object))
