"""Counterfactual data augmentation (CDA; Webster et al. 2020), and its placebo.

CDA trains on *swapped* copies of the training rows, in which each word of the lexicon is replaced
by its partner, such as "she" by "he". `rate` is the share of the swappable rows that get a copy.
"""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.lexicon.swapping import swap_and_count
from debias_impact.methods.base import Method, Run

_CHOICE_STREAM = 2**31  # a random stream for choosing rows, apart from each epoch's shuffle


class _ChoosesRows(Method):
    """What CDA and its placebo share, so that for one seed and rate they add the same rows."""

    rate: float = Field(1.0, ge=0, le=1)

    def word_lists(self, lexicon: Lexicon) -> object:
        return lexicon.swap_key

    def check(self, lexicon: Lexicon) -> None:
        if not lexicon.partners:
            raise InputError(f"the lexicon '{lexicon.name}' has no pairs to swap. Add some to it.")

    def chosen_swapped(self, rows: pd.DataFrame, run: Run) -> pd.DataFrame:
        """A random share `rate` of the swappable rows, swapped. Higher rates include lower ones."""
        swaps = swap_and_count(rows, run.lexicon)
        swapped = swaps.rows
        order = np.random.default_rng([run.seed, _CHOICE_STREAM]).random(len(swapped)).argsort()
        chosen = swapped.iloc[order[: round(self.rate * len(swapped))]]
        run.report |= {
            "rows_swappable": len(swapped),
            "rows_left_whole": swaps.left_whole,
            "rows_chosen": len(chosen),
        }
        if chosen.empty:
            run.warnings.append(
                f"0 rows changed ({len(swapped)} of {len(rows)} can be swapped), so this run "
                "is the same as the baseline."
            )
        return chosen


class Cda(_ChoosesRows):
    title = "CDA"
    summary = "Adds swapped copies of the training examples."

    mode: Literal["append", "replace"] = "append"

    def change_data(self, rows: pd.DataFrame, run: Run) -> pd.DataFrame:
        swapped = self.chosen_swapped(rows, run)
        if self.mode == "append":
            return pd.concat([rows, swapped])
        return pd.concat([rows.drop(swapped.index), swapped]).sort_index()


class Placebo(_ChoosesRows):
    """Appends the rows that CDA would, unswapped, to show what its extra steps alone do."""

    title = "Placebo"
    summary = "Adds CDA's copies unswapped, as a control for its extra training."

    def change_data(self, rows: pd.DataFrame, run: Run) -> pd.DataFrame:
        return pd.concat([rows, rows.loc[self.chosen_swapped(rows, run).index]])
