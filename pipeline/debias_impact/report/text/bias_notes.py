"""The notes of a bias table, each said once, with the rows that it is about."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import pandas as pd


def split_sentences(note: str) -> list[str]:
    return list(filter(None, re.split(r"(?<=\.) ", note)))


def place_notes(rows: pd.DataFrame) -> Iterator[str]:
    """A line for each test and set of rows, such as `counterfactual (stsb): ...`."""
    for test, of_test in rows.groupby("test", sort=False):
        notes = [split_sentences(note) for note in of_test["note"].fillna("")]
        by_place = defaultdict(list)
        for sentence in dict.fromkeys(chain(*notes)):
            is_about = pd.Series([sentence in note for note in notes], of_test.index)
            by_place[_name_rows(of_test, is_about)].append(sentence)
        for place, sentences in by_place.items():
            yield f"{test}{f' ({place})' if place else ''}: {' '.join(sentences)}"


def _name_rows(rows: pd.DataFrame, is_chosen: pd.Series) -> str:
    """By the fewest columns that tell them from the other rows; nothing if they are all."""
    if is_chosen.all():
        return ""
    for keys in (["task"], ["arm"], ["task", "split"], ["task", "arm"], ["task", "name"]):
        if is_chosen.groupby([rows[key] for key in keys]).nunique().max() == 1:
            break
    else:
        keys = ["task", "split", "name", "arm"]
    places = rows.loc[is_chosen, keys].drop_duplicates().to_numpy()
    return "; ".join(" ".join(filter(None, names)) for names in places)
