"""Subset membership: a lexicon's groups, `none`, and the user's own subsets."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from debias_impact.corpus.task import COLUMN_PREFIX
from debias_impact.errors import InputError, unknown
from debias_impact.lexicon.lexicon import Lexicon, load_lexicon
from debias_impact.lexicon.matching import MATCHES, in_subsets
from debias_impact.study.settings import Subset

MAX_COLUMN_VALUES = 200
Masks = dict[str, np.ndarray]  # subset -> [n] bool


def subset_views(
    rows: pd.DataFrame, lexicon: Lexicon, match: str, subsets: Mapping[str, Subset]
) -> dict[str, Masks]:
    """Membership under `<lexicon>/<match>`, then the other matching, then `builtin/word`."""
    views = [(lexicon, kind) for kind in dict.fromkeys((match, *MATCHES))]
    if lexicon.name != "builtin":
        views.append((load_lexicon("builtin"), "word"))
    own = _own_subsets(rows, subsets)
    return {f"{each.name}/{kind}": group_masks(rows, each, kind) | own for each, kind in views}


def group_masks(rows: pd.DataFrame, lexicon: Lexicon, match: str) -> Masks:
    """The lexicon's groups, and `none` for the rows in none of them."""
    masks = in_subsets(rows, lexicon.groups if match == "word" else lexicon.substring_groups, match)
    return masks | {"none": ~np.any([np.zeros(len(rows), bool), *masks.values()], axis=0)}


def _own_subsets(rows: pd.DataFrame, subsets: Mapping[str, Subset]) -> Masks:
    masks: Masks = {}
    for name, subset in subsets.items():
        if subset.words is not None:
            masks |= in_subsets(rows, {name: subset.words})
        elif (column := f"{COLUMN_PREFIX}{subset.column}") in rows:
            values = rows[column].astype("str").fillna("").str.strip()
            masks |= {
                f"{name}={value}": (values == value).to_numpy()
                for value in sorted(set(values) - {""})
            }
    return masks
