"""Deciding which examples belong to each subset on which scores are reported.

Each *group* of a lexicon is a word list, such as `female`, and its subset is the examples that hold
one of its words. `none` is the examples in no group. The user's own subsets come from further word
lists, or from the values of a column. A benchmark may bring subsets of its own.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from debias_impact.corpus.task import (
    COLUMN_PREFIX,
    SUBSET_PREFIX,
    columns_with_prefix,
    text_columns,
)
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon, load_lexicon
from debias_impact.lexicon.matching import MATCHES, in_subsets
from debias_impact.lexicon.subset_names import NO_GROUP, check_subset_names
from debias_impact.study.settings import Subset

MAX_COLUMN_VALUES = 100
Masks = dict[str, np.ndarray]  # subset -> [n] bool


def subset_views(
    rows: pd.DataFrame, lexicon: Lexicon, match: str, subsets: Mapping[str, Subset]
) -> dict[str, Masks]:
    """Each subset's rows under each view, which is a lexicon and a kind of matching.

    Matching is by whole word or by substring. The views are `<lexicon>/<match>`, then the other
    kind of matching, then `builtin/word`.

    Rows without text get only the subsets that are made from columns.
    """
    check_subsets(lexicon, subsets)
    word_lists = {name: subset.words for name, subset in subsets.items() if subset.words}
    marked = columns_with_prefix(rows, SUBSET_PREFIX)
    check_subset_names([*word_lists, *lexicon.groups], taken=marked)
    by_column = {name: rows[column].to_numpy() for name, column in marked.items()}
    by_column |= _column_masks(rows, subsets)
    views = [(lexicon, kind) for kind in dict.fromkeys((match, *MATCHES))]
    if lexicon.name != "builtin":
        views.append((load_lexicon("builtin"), "word"))

    def by_words(each: Lexicon, kind: str) -> Masks:
        if not text_columns(rows):
            return {}
        return group_masks(rows, each, kind) | in_subsets(rows, word_lists, kind)

    return {f"{each.name}/{kind}": by_words(each, kind) | by_column for each, kind in views}


def group_masks(rows: pd.DataFrame, lexicon: Lexicon, match: str) -> Masks:
    """A row mask for each of the lexicon's groups, and `none` for the rows in none of them."""
    masks = in_subsets(rows, lexicon.groups if match == "word" else lexicon.substring_groups, match)
    return masks | {NO_GROUP: ~np.any([np.zeros(len(rows), bool), *masks.values()], axis=0)}


def check_subsets(lexicon: Lexicon, subsets: Mapping[str, Subset]) -> None:
    """Refuses subsets whose names are taken, and blank words."""
    word_lists = {name: subset.words for name, subset in subsets.items() if subset.words}
    # A column's subsets are named <subset>=<value>, so only word lists can take a group's name.
    check_subset_names(subsets)
    check_subset_names(word_lists, taken={*lexicon.groups, *load_lexicon("builtin").groups})
    for name, words in word_lists.items():
        if not all(word.strip() for word in words):
            raise InputError(f"The subset '{name}' has a blank among its words. Remove it.")


def unassigned_notes(rows: pd.DataFrame, subsets: Mapping[str, Subset]) -> list[str]:
    """A sentence for each column whose blanks leave rows out of its subsets."""
    return [
        f"The column '{subsets[name].column}' is blank in {blanks:,} of {len(rows):,} rows, which "
        f"are unassigned: they count in 'all' and in no '{name}' subset."
        for name, values in _column_values(rows, subsets).items()
        if (blanks := int((values == "").sum()))
    ]


def _column_values(rows: pd.DataFrame, subsets: Mapping[str, Subset]) -> dict[str, pd.Series]:
    """By subset, its column's values. A subset whose column this task lacks is left out."""
    return {
        name: rows[column].astype("str").fillna("").str.strip()
        for name, subset in subsets.items()
        if subset.column is not None and (column := COLUMN_PREFIX + subset.column) in rows
    }


def _column_masks(rows: pd.DataFrame, subsets: Mapping[str, Subset]) -> Masks:
    """A row mask for each value of each subset's column, named `<subset>=<value>`."""
    masks: Masks = {}
    for name, values in _column_values(rows, subsets).items():
        codes, distinct = values.mask(values == "").factorize(sort=True)
        if len(distinct) > MAX_COLUMN_VALUES:
            raise InputError(
                f"The column '{subsets[name].column}' has {len(distinct):,} different values, and "
                f"at most {MAX_COLUMN_VALUES} can be subsets. Group them, or choose another column."
            )
        masks |= {f"{name}={value}": codes == code for code, value in enumerate(distinct)}
    return masks
