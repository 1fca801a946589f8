"""The tests of the paper's two claims, picked from the differences and the slopes."""

import pandas as pd

from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.arms import RATE
from debias_impact.store.design import AVERAGE, POOLED

_PLACE = ["claim", "task", "split", "subset", "method", "arm", "seeds"]
_TESTED = ["low", "high", "p", "p_adjusted", "verdict"]


def claims_table(table: pd.DataFrame, slopes: pd.DataFrame) -> pd.DataFrame:
    """Does the whole set understate the loss across tasks, and does the loss grow with the rate?"""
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
    names = {"gap": "value"} | {f"gap_{name}": name for name in _TESTED}
    return frame[frame["subset"] != ALL].drop(columns=_TESTED).rename(columns=names)
