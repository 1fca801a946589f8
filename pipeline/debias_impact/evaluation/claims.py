"""The tests of the paper's two claims about the cost of debiasing.

The first is that the score on a whole evaluation set understates the loss on the examples that
debiasing affects, such as those with gendered words. The second is that the loss grows with the
debias rate. Nothing is computed here: the rows are picked from the differences and the slopes.
"""

import pandas as pd

from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.arms import RATE
from debias_impact.store.design import AVERAGE, POOLED

_PLACE = ["claim", "task", "split", "subset", "method", "arm", "seeds"]
_TESTED = ["low", "high", "p", "p_adjusted", "verdict"]


def claims_table(table: pd.DataFrame, slopes: pd.DataFrame) -> pd.DataFrame:
    """A row per test, with its estimate as `value`, its interval, p values and verdict.

    A *gap* is a subset's value minus the whole set's. For the first claim, "pooled gap" and
    "average gap" are gaps in the change of score over several tasks, weighted by examples or
    equally. For the second, "slope" is the score's trend over the rate, and "slope gap" is the gap
    in that trend.
    """
    slopes = slopes[slopes["over"] == RATE]
    slopes = slopes.assign(arm=(slopes["method"] + " " + slopes["fixed"]).str.strip())
    claims = [
        _gaps(table[table["task"] == POOLED]).assign(claim="pooled gap"),
        _gaps(table[table["task"] == AVERAGE]).assign(claim="average gap"),
        slopes.assign(claim="slope", value=slopes["slope"]),
        _gaps(slopes).assign(claim="slope gap"),
    ]
    return pd.concat(claims, ignore_index=True)[[*_PLACE, "value", *_TESTED, "tasks", "model"]]


def _gaps(frame: pd.DataFrame) -> pd.DataFrame:
    """The subsets' rows, with the columns of the gap's test in place of those of their own."""
    names = {"gap": "value"} | {f"gap_{name}": name for name in _TESTED}
    return frame[frame["subset"] != ALL].drop(columns=_TESTED).rename(columns=names)
