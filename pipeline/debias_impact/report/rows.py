"""Filters that pick the rows of a result table for a figure, a table or a sentence.

`cells` are rows of the table of changes in task score, one per task, arm, metric and subset. `bias`
are rows of the bias table, one per task, arm and bias measure. An *arm* is a method at one rate
(its strength, from 0 to 1) and setting. Two made-up tasks combine the real ones: `pooled` weights
them by size, and `average` equally.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from debias_impact.results import (
    ALL,
    AVERAGE,
    BIAS_TESTS,
    COMBINED_TASKS,
    NO_GROUP,
    POOLED,
    gaps,
    verdicts,
)

if TYPE_CHECKING:
    from debias_impact.report.selection import Selection

_DETAIL = ("task_names", "clusters")  # the columns that `detail=True` adds
NOT_GROUPS = (ALL, NO_GROUP)
UNTESTED = (verdicts.TOO_FEW, verdicts.UNDEFINED, verdicts.SAME, verdicts.UNTESTED)


def distinct(values: pd.Series) -> list[Any]:
    """The distinct values, as they first appear."""
    return list(dict.fromkeys(values.tolist()))


def row_keys(rows: pd.DataFrame, columns: Sequence[str]) -> list[tuple[Any, ...]]:
    """Each row's values in `columns`."""
    return list(zip(*(rows[name].tolist() for name in columns), strict=True))


def with_keys(rows: pd.DataFrame, columns: Sequence[str], keys: Any) -> np.ndarray:
    """Which rows have one of `keys` as their values in `columns`."""
    wanted = set(keys)
    return np.array([key in wanted for key in row_keys(rows, columns)], bool)


def tasks_of_each(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    """The tasks that each row was measured on: its own, or those in a `pooled` or `average` row."""
    tasks = rows["task"].tolist()
    if set(COMBINED_TASKS).isdisjoint(tasks):
        return [(task,) for task in tasks]
    names = rows["task_names"].tolist()
    return [
        some if task in COMBINED_TASKS else (task,) for task, some in zip(tasks, names, strict=True)
    ]


def at_highest_rate(rows: pd.DataFrame) -> pd.DataFrame:
    """Keeps the rows of the highest rate, among a task's arms that differ only in their rate.

    A `pooled` or `average` row stays if its rate is the highest of every task in it.
    """
    rates = np.nan_to_num(rows["rate"].to_numpy(float)).tolist()
    tasks = tasks_of_each(rows)
    arms = row_keys(rows.fillna({"model": ""}), ("model", "method", "setting"))
    keys = list(zip(tasks, arms, rates, strict=True))
    highest = {
        (task, arm): rate
        for names, arm, rate in sorted(set(keys), key=lambda key: key[2])
        for task in names
    }
    kept = {
        (names, arm, rate)
        for names, arm, rate in set(keys)
        if all(highest[task, arm] == rate for task in names)
    }
    return rows[np.array([key in kept for key in keys], bool)]


def depth(name: str) -> int:
    """How many columns make a subset or an attribute: 2 for `sex & race` or `sex & race=F & A`."""
    return name.partition("=")[0].count(" & ") + 1


def of_single_tasks(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows["task"].isin(COMBINED_TASKS)]


def pooled_else_by_task(rows: pd.DataFrame, within: Sequence[str] = ("arm",)) -> pd.DataFrame:
    """For each value of the columns `within`: its pooled rows if any, or else each task's."""
    is_pooled = (rows["task"] == POOLED).to_numpy()
    has_pooled = with_keys(rows, within, row_keys(rows[is_pooled], within))
    return rows[is_pooled | (~has_pooled & (rows["task"] != AVERAGE).to_numpy())]


def of_measure(bias: pd.DataFrame, test: str, name: str) -> pd.DataFrame:
    return bias[(bias["test"] == test) & (bias["name"] == name)]


def of_main_measures(bias: pd.DataFrame) -> pd.DataFrame:
    """The rows of each bias test's main measures, in the tests' order, then the impact ratio's."""
    main = [(test.name, name) for test in BIAS_TESTS.values() for name in test.main_measures]
    main.append((gaps.GroupGaps.name, gaps.IMPACT_RATIO))
    rows = bias[with_keys(bias, ("test", "name"), main)]
    places = [main.index(key) for key in row_keys(rows, ("test", "name"))]
    return rows.iloc[np.argsort(places, kind="stable")]


def of_ratios(bias: pd.DataFrame) -> pd.DataFrame:
    """The rows of the impact ratio, of which a task with several classes has one for each."""
    return bias[bias["name"].isin(list(filter(gaps.is_ratio, distinct(bias["name"]))))]


def headline_cells(selection: "Selection", cells: pd.DataFrame) -> pd.DataFrame:
    """The rows that sum a study up: each method at its highest rate, pooled if it can be."""
    cells = at_highest_rate(selection.on_main_splits(cells))
    return pooled_else_by_task(cells[cells["subset"] != NO_GROUP])


def main_bias_changes(selection: "Selection", bias: pd.DataFrame) -> pd.DataFrame:
    """The rows of the main bias measures that have a change, at each method's highest rate.

    A benchmark such as BBQ is summed up by its own test alone.
    """
    bias = of_main_measures(selection.on_main_splits(bias))
    own = [test.name for test in BIAS_TESTS.values() if test.needs_every_split]
    is_own = bias["test"].isin(own)
    bias = bias[is_own | ~bias["task"].isin(bias.loc[is_own, "task"])]
    return at_highest_rate(bias[bias["delta"].notna()])


def headline_bias(selection: "Selection", bias: pd.DataFrame) -> pd.DataFrame:
    """The changes in the main bias measures at the highest rates, pooled over tasks if possible."""
    within = ("arm", "test", "name", "attribute_title")
    return pooled_else_by_task(main_bias_changes(selection, bias), within)


def leading_levels(selection: "Selection", bias: pd.DataFrame) -> pd.DataFrame:
    """The bias rows that sum up a study of one system: its main measures, or else all it has."""
    bias = selection.on_main_splits(bias)
    main = of_main_measures(bias).sort_index()
    return main if len(main) else bias


def typical_detectable(cells: pd.DataFrame) -> pd.DataFrame:
    """The minimum detectable effect at 80% power, per model, task and subset.

    `detectable` is the median over that model's methods. Subsets that are too small to test are
    left out.
    """
    cells = cells[(cells["task"] != AVERAGE) & ~cells["verdict"].isin(UNTESTED)]
    place = ["model", "task", "split", "subset", "task_title", "subset_title"]
    groups = cells[cells["detectable"] > 0].groupby(place, sort=False, as_index=False, dropna=False)
    return groups.agg(n=("n", "max"), detectable=("detectable", "median"))


def without_titles(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` without the display titles and internal columns, as a CSV file has them."""
    return rows.drop(columns=[name for name in rows if name.endswith("_title") or name in _DETAIL])
