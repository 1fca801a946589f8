"""Finding slices of the examples on which a method loses, for the commands `check` and `slices`.

A slice is the examples that have one value of a column, or a pair of values. There can be many
thousands, and a full confidence interval for each would be slow. So a search first screens them all
with sums of their examples' *gains*: the method's score on an example minus its reference's. Only
the few suspects then get the intervals of the main tables. This file has what both searches share.

Each corrects for its tests in its own way, since their worst mistakes are opposite. `slices` must
not list a loss that is only noise, so it uses Bonferroni's rule. `check` must not overlook a loss,
so it uses Benjamini-Hochberg, which finds all that Bonferroni's would among the same tests.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import guard
from debias_impact.evaluation.verdicts import FEWEST_EXAMPLES
from debias_impact.store.attributes import MOST_STORED_VALUES, Column
from debias_impact.store.names import SubsetName
from debias_impact.store.reader import StoredStudy

BLANK = "(blank)"  # names the examples with no value in a column, as in `gender=(blank)`
_AND = " & "
_MOST_PAIRED_COLUMNS = 40  # the time grows with the square of their number


@dataclass(frozen=True, eq=False)
class Slices:
    """Sets of examples with no example in common, such as those with each value of a column."""

    name: str  # a subset's or a column's
    rows: np.ndarray  # the examples' positions, slice after slice
    edges: np.ndarray  # [slices + 1]: where in `rows` each slice starts and ends

    @classmethod
    def of_subset(cls, name: str, mask: np.ndarray) -> Self:
        return cls(name, np.flatnonzero(mask), np.array([0, np.count_nonzero(mask)]))

    @classmethod
    def of_column(cls, column: Column, among: np.ndarray) -> Self:
        """A slice for each value that enough of the examples in the [n] mask have."""
        sizes = np.bincount(column.codes[among], minlength=int(column.codes.max()) + 1)
        is_enough = sizes >= FEWEST_EXAMPLES
        rows = np.flatnonzero(among & is_enough[column.codes])
        rows = rows[np.argsort(column.codes[rows], kind="stable")].astype(np.int32)
        return cls(column.name, rows, np.append(0, sizes[is_enough].cumsum()))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.rows[self.edges[index] : self.edges[index + 1]]

    def sums(
        self, gains: np.ndarray, labels: np.ndarray | None = None, classes: int = 1
    ) -> np.ndarray:
        """[3, slices, classes]: the number of examples, and the sums of their [n] `gains` and of
        those squared. Without the [n] `labels`, all examples are of one class."""
        cells, own = self._slice_of_each_row() * classes, gains[self.rows]
        if labels is not None:
            cells += labels[self.rows]
        sums = [np.bincount(cells, weights, len(self) * classes) for weights in (None, own, own**2)]
        return np.reshape(sums, (3, len(self), classes))

    def by_clusters(
        self, gains: np.ndarray, means: np.ndarray, clusters: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """[slices] each: the cluster-robust variance of the `means` of the [n] `gains`, and the
        effective number of the [n] `clusters` behind it."""
        count, sizes = int(clusters.max()) + 1, np.diff(self.edges)
        # A part is the examples that one cluster has in one slice.
        parts, distinct = pd.factorize(self._slice_of_each_row() * count + clusters[self.rows])
        part_sizes, slice_of_part = np.bincount(parts), distinct // count
        errors = np.bincount(parts, gains[self.rows]) - part_sizes * means[slice_of_part]
        variances = np.bincount(slice_of_part, errors**2) / sizes**2
        return variances, sizes**2 / np.bincount(slice_of_part, part_sizes**2)

    def _slice_of_each_row(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), np.diff(self.edges))


def mean_gains(sums: np.ndarray, span: float = 100) -> tuple[np.ndarray, np.ndarray]:
    """Each slice's mean gain, and the variance of that mean if rows are independent.

    `sums` is one class's [3, slices] `Slices.sums`. Both results are NaN for a slice too small to
    test. `span`, the metric's range, scales the variance floor for small samples.
    """
    n, total, squares = np.where(sums[0] >= FEWEST_EXAMPLES, sums, np.nan)
    return total / n, np.maximum(squares - total**2 / n, 0) / (n - 1) / n + guard(n, span)


def pairable(columns: Iterable[Column]) -> list[Column]:
    """The columns to search in pairs: none of ids, and no intersection, which is a pair already."""
    few_valued = (column for column in columns if column.codes.max() <= MOST_STORED_VALUES)
    single = [c for c in few_valued if not (c.role == "group" and _AND in c.name)]
    return single[:_MOST_PAIRED_COLUMNS]


def is_pair_of(column: Column, paired: Sequence[Column]) -> bool:
    """Whether the column is the intersection of two of these, as --intersect makes them."""
    return any(column.name == f"{a.name}{_AND}{b.name}" for a, b in permutations(paired, 2))


def crossed(first: Column, second: Column | None = None) -> Column:
    """A column with a code for each pair of values. Both have few, so 16 bits hold them."""
    if second is None:
        return first
    codes = first.codes.astype(np.int16) * (MOST_STORED_VALUES + 1) + second.codes.astype(np.int16)
    return first._replace(codes=codes, values=None)


def name_slice(
    study: StoredStudy, task: str, split: str, columns: Sequence[Column], row: int
) -> SubsetName:
    """Names a slice by the columns' values in one of its rows, as in `sex & race=F & B`."""
    values = [_name_value(study, task, split, column, row) for column in columns]
    if all(column.values is None for column in columns):
        values = values[:1]  # both would name the same example
    return SubsetName(_AND.join(column.name for column in columns), _AND.join(values))


def _name_value(study: StoredStudy, task: str, split: str, column: Column, row: int) -> str:
    """The column's value in a row. A value that was not stored is named by that example's id."""
    if column.values is not None:
        return column.values[column.codes[row]] or BLANK
    place = task, split, int(row)
    ids = study.stored_table("examples", "task = ? AND split = ? AND row = ?", place, "id")
    return f"(as in id {ids['id'].item()})"
