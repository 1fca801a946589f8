"""Gathers the footnotes of the bias table, so that each is printed once.

That table has a row per task, arm (a debiasing method at one strength and setting) and measure of
bias. A row's `note` is a remark on how it was measured, which many rows repeat. Its `test` is the
bias test that gave the measure, and its `attribute` the column, such as sex, that made the groups.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import pandas as pd

from debias_impact.report.titles import attribute_title


def split_sentences(note: str) -> list[str]:
    """A stored note is one or more sentences, joined by spaces."""
    return list(filter(None, re.split(r"(?<=\.) ", note)))


def place_notes(rows: pd.DataFrame) -> Iterator[str]:
    """Each distinct sentence of the rows' notes, after its test and the rows that have it.

    An example is `counterfactual (stsb): Changes are in the label's units.`
    """
    for test, of_test in rows.groupby("test", sort=False):
        notes = [split_sentences(note) for note in of_test["note"].fillna("")]
        by_place = defaultdict(list)
        for sentence in dict.fromkeys(chain(*notes)):
            is_about = pd.Series([sentence in note for note in notes], of_test.index)
            by_place[_name_rows(of_test, is_about)].append(sentence)
        for place, sentences in by_place.items():
            yield f"{test}{f' ({place})' if place else ''}: {' '.join(sentences)}"


def _name_rows(rows: pd.DataFrame, is_chosen: pd.Series) -> str:
    """Names the chosen rows by the fewest columns that tell them from the others.

    If every row is chosen, they need no name.
    """
    if is_chosen.all():
        return ""
    rows = rows.assign(by=rows["attribute"].map(attribute_title))
    pairs = (["task", other] for other in ("split", "arm", "name", "by"))
    for keys in (["task"], ["arm"], ["by"], *pairs):
        if is_chosen.groupby([rows[key] for key in keys]).nunique().max() == 1:
            break
    else:
        keys = ["task", "split", "by", "name", "arm"]
    places = rows.loc[is_chosen, keys].drop_duplicates().to_numpy()
    return "; ".join(" ".join(filter(None, names)) for names in places)
