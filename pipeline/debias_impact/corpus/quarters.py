"""Quartile binning of a column of many numbers or dates, such as age.

Single values have too few rows to test for a loss of accuracy, and a quarter of the rows has more.
"""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from debias_impact.corpus.reading.table import NUMBER

_MOST_UNCUT_VALUES = 20
_MOST_WORDS = 10  # among the numbers, such as a blank, NA and "unknown"
_LONGEST_DATE = 40  # characters; guessing the format of a long text is slow
_UNITS = r"[$€£¥% \x{A0}\x{202F}]"
_COMMA_AS_DECIMAL_MARK = r",(?:[0-9]{0,2}|[0-9]{4,})$|^[+-]?0,|\.[0-9]*,"


def cut_into_quarters(values: pd.Categorical) -> pd.Categorical | None:
    """Bins the values into up to four ranges of similar size, such as `18 to 31`.

    The few values that are words, such as `unknown`, stay as they are. Returns None for a column
    that has few values, holds neither numbers nor dates, or just numbers the rows.
    """
    names = values.categories
    if len(names) <= _MOST_UNCUT_VALUES:
        return None
    keys = sort_keys(names)
    is_cut = ~np.isnan(keys)
    if is_cut.sum() <= _MOST_UNCUT_VALUES or (~is_cut).sum() > _MOST_WORDS:
        return None
    if keys.min() in (0, 1) and len(names) == len(values) == np.ptp(keys) + 1:
        return None  # they number the rows
    ascending = np.flatnonzero(is_cut)[keys[is_cut].argsort()]
    counts = np.bincount(values.codes)[ascending]
    # A value goes whole to the quarter that holds the middle of its rows, so a column that is
    # mostly zeros still parts its zeros from the rest.
    quarter = (4 * (counts.cumsum() - counts / 2) / counts.sum()).astype(int)
    ranges = np.split(ascending, np.flatnonzero(np.diff(quarter)) + 1)
    titles = [" to ".join(dict.fromkeys([names[part[0]], names[part[-1]]])) for part in ranges]
    codes = np.empty(len(names), np.int8)
    for code, part in enumerate([*ranges, *np.flatnonzero(~is_cut)]):
        codes[part] = code
    return pd.Categorical.from_codes(codes[values.codes], [*titles, *names[~is_cut]])


def sort_keys(names: pd.Index) -> np.ndarray:
    """Per name, a number that puts it in order, or NaN if it is neither an amount nor a date.

    Only the order is used, so this forgives more than reading a label or a score does.
    """
    keys = as_numbers(names)
    if names.str.contains(",", regex=False).any() or np.isnan(keys).sum() > _MOST_WORDS:
        bare = names.str.replace(_UNITS, "", regex=True)
        thousands_mark = "." if bare.str.contains(_COMMA_AS_DECIMAL_MARK).any() else ","
        keys = as_numbers(bare.str.replace(thousands_mark, "", regex=False))
    return _as_dates(names) if np.isnan(keys).mean() > 0.5 else keys


def as_numbers(names: pd.Index) -> np.ndarray:
    """Parses each name as a float, with a decimal point or comma. NaN where it is no number."""
    numbers = names.where(names.str.fullmatch(NUMBER)).str.replace(",", ".").str.removeprefix("+")
    return numbers.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


def _as_dates(names: pd.Index) -> np.ndarray:
    """The time since 1970, or NaN. The day or the month is first, whichever reads more."""
    with_digits = (name for name in names[: _MOST_WORDS + 1] if any(map(str.isdigit, name)))
    example = next(with_digits, "")[:_LONGEST_DATE]
    with warnings.catch_warnings(action="ignore"):  # that the example fits only one of the two
        formats = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    readings = [
        pd.to_datetime(names, format=form, errors="coerce", utc=True)
        for form in dict.fromkeys(formats)
        if form and "%d" in form
    ]
    if not readings:
        return np.full(len(names), np.nan)
    dates = min(readings, key=lambda dates: dates.isna().sum())
    return np.where(dates.isna(), np.nan, dates.asi8)
