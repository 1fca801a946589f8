"""The correction for multiple tests: which p values are adjusted together, as one *family*.

Tests that answer the same question, such as "does any method cost on a whole set?", are a family,
corrected by the Benjamini-Hochberg procedure. A family spans the whole study, so a filter never
changes a verdict. A second stage then looks more closely below each significant test.

A row tests an *arm*, a debiasing method at one strength and setting. `p` tests its change, and
`gap_p` the excess of a subset's change over the whole set's. A *view* is one way to define the
subsets from word lists.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import benjamini_hochberg
from debias_impact.analysis.variances import ALPHA
from debias_impact.lexicon.subset_names import ALL

Tests = tuple[pd.DataFrame, str, pd.Series]  # a table, its p column, and which rows
Compared = tuple[pd.DataFrame, pd.DataFrame]  # one view's differences and slopes


def correct_task_tests(
    table: pd.DataFrame, slopes: pd.DataFrame, first_view: Compared | None
) -> None:
    """Fills in `p_adjusted` and `gap_p_adjusted` of the differences and the slopes.

    A whole set is the same in every view, but may share a family with subsets, which are not. So
    that its verdict does not depend on the view, it takes its adjusted p from `first_view`: the
    corrected tables of the study's first view, whose whole sets are in the same order.
    """
    is_whole = table["subset"] == ALL
    is_combined = table["tasks"].notna()  # a pool or an average of several tasks
    # An inner arm is short of its method's full strength: a sweep goes on to a higher value.
    inner = table["is_inner"] & table["is_main"]
    full = ~table["is_inner"] & table["is_main"]
    other_whole = ~table["is_main"] & ~table["is_inner"] & is_whole
    other = ~table["is_main"] & ~other_whole
    every_slope = pd.Series(True, slopes.index)
    # One family to a line. `is_main` marks a task's main metric.
    _correct((table, "p", full & ~is_combined & is_whole))  # did a task change?
    _correct((table, "p", full & ~is_combined & ~is_whole))  # did a subset change?
    _correct((table, "gap_p", full & ~is_combined))  # more than its task did?
    _correct(*_both(table, full & is_combined), *_both(slopes, every_slope))  # the summaries
    _correct(*_both(table, inner))  # did anything change at a lower strength?
    _correct(*_both(table, other_whole))  # did a task change by another metric?
    _correct(*_both(table, other))  # the other metrics' remaining tests
    for frame, first in zip((table, slopes), first_view or (), strict=False):
        if not frame.empty:  # there are slopes only against the baseline
            settled = first.loc[first["subset"] == ALL, "p_adjusted"].to_numpy()
            frame.loc[frame["subset"] == ALL, "p_adjusted"] = settled

    # An arm that clearly changes one task, up or down, is then looked at on its other tasks, and on
    # that task's subsets and other metrics.
    whole_sets = table["is_main"] & is_whole
    _correct_within_findings(table, parents=whole_sets, rows=whole_sets, shared=["arm"])
    _correct_within_findings(
        table,
        parents=whole_sets,
        rows=~whole_sets,
        shared=["arm", "task", "split"],
        divided_by=["is_main", is_whole],
    )


def correct_bias_tests(table: pd.DataFrame) -> None:
    """Fills in `p_adjusted` of the bias table.

    Each bias test has its own families: for its main measures and its others, and for arms at full
    strength and below it. Measures marked `is_apart`, such as the impact ratio, are in families of
    their own too.
    """
    for _, family in table.groupby(["test", "is_main", "is_inner", "is_apart"]):
        _correct((table, "p", table.index.isin(family.index)))
    every_row = pd.Series(True, table.index)
    # `groupby` would drop the rows whose attribute is NaN. Here they get -1.
    table["attribute_number"], _ = pd.factorize(table["attribute"])
    _correct_within_findings(
        table, parents=every_row, rows=every_row, shared=["arm", "test", "name", "attribute_number"]
    )


def _correct_within_findings(
    table: pd.DataFrame,
    parents: pd.Series,
    rows: pd.Series,
    shared: list[str],
    divided_by: Sequence[str | pd.Series] = (),
) -> None:
    """Once a parent test is significant, corrects the tests below it as a smaller family.

    The `rows` below one of the `parents` have its values in the `shared` columns, and the columns
    in `divided_by` split them further. They ask where a known effect lies, which is no longer a
    search among all arms. A row takes this second p if it is lower than its first. It is never
    below the parent's adjusted p, so a study with no effect is no likelier to get a false finding.
    """
    if not (table["p_adjusted"][parents] < ALPHA).any():
        return
    keys = [table[name] for name in shared]
    parent_p = table["p_adjusted"].where(parents).groupby(keys).transform("min")
    below = table[rows & (parent_p < ALPHA)]
    within = below["p"].to_numpy(copy=True)
    for family in below.groupby([*shared, *divided_by]).indices.values():  # `transform` is slow
        within[family] = benjamini_hochberg(within[family])
    second = np.maximum(within, parent_p[below.index])
    table.loc[below.index, "p_adjusted"] = np.minimum(below["p_adjusted"], second)


def _both(frame: pd.DataFrame, rows: pd.Series) -> tuple[Tests, Tests]:
    """The two tests of these rows: of the value, and of its excess over the whole set's."""
    return (frame, "p", rows), (frame, "gap_p", rows)


def _correct(*family: Tests) -> None:
    """Applies Benjamini and Hochberg's correction to all these tests together."""
    p = [frame[column].to_numpy()[rows] for frame, column, rows in family]
    adjusted = np.split(benjamini_hochberg(np.concatenate(p)), np.cumsum(list(map(len, p)))[:-1])
    for (frame, column, rows), values in zip(family, adjusted, strict=True):
        if len(values):
            frame.loc[rows, f"{column}_adjusted"] = values
