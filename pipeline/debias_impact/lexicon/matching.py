"""Finding the rows whose text holds a word of a list, as a whole word or as a substring."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from debias_impact.corpus.task import text_and_choice_columns
from debias_impact.errors import unknown
from debias_impact.lexicon.patterns import column_patterns, find_entries

MATCHES = ("word", "substring")


def in_subsets(
    rows: pd.DataFrame, groups: Mapping[str, Iterable[str]], match: str = "word"
) -> dict[str, np.ndarray]:
    """Per group, an [n] bool mask of the rows with one of its words in any text or choice."""
    if match not in MATCHES:
        raise unknown("kind of matching", match, MATCHES)
    columns = [pa.array(rows[name], pa.large_string()) for name in text_and_choice_columns(rows)]

    def mask_of(words: Iterable[str]) -> np.ndarray:
        mask = np.zeros(len(rows), dtype=bool)
        for pattern in column_patterns(frozenset(words), whole=match == "word"):
            for column in columns:
                found = pc.match_substring_regex(column, pattern, ignore_case=True)
                mask |= found.fill_null(False).to_numpy(zero_copy_only=False)
        return mask

    return {name: mask_of(words) for name, words in groups.items()}


def word_spans(text: str, words: Iterable[str]) -> list[tuple[int, int]]:
    """The start and end of each whole word of `words` in `text`, in order and not overlapping."""
    return find_entries(text, frozenset(words))
