"""Picking and reading the rows of a result table."""

from collections.abc import Collection, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

Names = Collection[str] | None  # a filter; None or empty keeps everything


def as_list(names: Iterable[str] | None) -> list[str]:
    """One name, or any collection of them such as a DataFrame's column, as a list."""
    if names is None or isinstance(names, str):
        return [names] if names else []
    return list(names)


def filtered(frame: pd.DataFrame, **wanted: Names) -> pd.DataFrame:
    """The rows that have one of the wanted names in each column."""
    keep = np.ones(len(frame), bool)
    for column, names in wanted.items():
        if names:
            keep &= frame[column].isin(names).to_numpy()
    return (frame if keep.all() else frame[keep]).reset_index(drop=True)


def each_row(frame: pd.DataFrame) -> list[Any]:
    """The rows as objects with an attribute per column. `itertuples` is slow on a wide frame."""
    names = list(frame)
    rows = frame.to_numpy(object).tolist()
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows]


def to_records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows as dictionaries, with None for undefined values."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
