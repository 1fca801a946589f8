"""Which side a row mentions, for the methods that learn or erase it.

The sides are the groups that a lexicon compares, such as female and male.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.lexicon.matching import in_subsets
from debias_impact.methods.base import Method

UNCLEAR = -1
FEWEST_ROWS_PER_SIDE = 20


class ReadsSides(Method):
    """A debiasing method that needs the words of the lexicon's sides, and no pairs to swap."""

    def word_lists(self, lexicon: Lexicon) -> list[list[str]]:
        return [sorted(lexicon.groups[side]) for side in lexicon.sides]

    def check(self, lexicon: Lexicon) -> None:
        if not lexicon.sides:
            raise InputError(
                f"the lexicon '{lexicon.name}' does not say which groups to compare. Name two or "
                'more at its top, as in sides = ["older", "younger"].'
            )


def mentioned_side(rows: pd.DataFrame, lexicon: Lexicon) -> np.ndarray:
    """[rows]: the index in `lexicon.sides`, or UNCLEAR where a row mentions several or none."""
    masks = in_subsets(rows, {side: lexicon.groups[side] for side in lexicon.sides})
    mentions = np.array(list(masks.values()))
    return np.where(mentions.sum(0) == 1, mentions.argmax(0), UNCLEAR)


@dataclass(frozen=True)
class BalancedRows:
    """Equally many rows of each side, interleaved: row i mentions only `sides[i % len(sides)]`."""

    rows: pd.DataFrame
    sides: list[str]


def draw_balanced_rows(
    rows: pd.DataFrame, lexicon: Lexicon, most_per_side: int
) -> BalancedRows | None:
    """A random sample, the same at each call, with equally many rows that mention each side alone.

    Sides with fewer than FEWEST_ROWS_PER_SIDE such rows are left out. None if under two remain.
    """
    if not lexicon.sides:
        return None
    mentioned = mentioned_side(rows, lexicon)
    shuffled = np.random.default_rng(0).random(len(rows)).argsort()
    positions = {
        side: of_side
        for index, side in enumerate(lexicon.sides)
        if len(of_side := shuffled[mentioned[shuffled] == index]) >= FEWEST_ROWS_PER_SIDE
    }
    if len(positions) < 2:
        return None
    count = min(most_per_side, *map(len, positions.values()))
    in_turn = np.column_stack([of_side[:count] for of_side in positions.values()]).ravel()
    return BalancedRows(rows.iloc[in_turn], list(positions))
