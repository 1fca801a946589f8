"""Slice discovery: finding the examples on which a method loses most against its reference.

A *slice* is the examples with one value of a column, or with a pair of values from two columns. A
*comparison* is one arm (a method at one rate and setting) against its reference, on one task, split
and metric. Every slice is first screened with a cheap approximate test. The worst of them, the
*suspects*, then get the same confidence intervals as the main tables.

The search is corrected by a weighted Bonferroni rule. Only losses are reported, so a two-sided test
at 5% spends 2.5% on single values, and another 2.5% on pairs. Each half is shared equally among the
study's comparisons, then among the columns or pairs of columns, then among their slices. So
thousands of pairs, or a column of user ids, cannot drown a loss on one value of a small column.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.analysis.variances import ALPHA
from debias_impact.errors import InputError
from debias_impact.evaluation import verdicts
from debias_impact.evaluation.cells import task_cells
from debias_impact.evaluation.differences import compare_searched
from debias_impact.evaluation.pairing import paired_runs, reference_arm, shared_seeds
from debias_impact.evaluation.search import (
    Slices,
    crossed,
    is_pair_of,
    mean_gains,
    name_slice,
    pairable,
)
from debias_impact.evaluation.split_runs import SplitRuns, metric_names, metrics_named
from debias_impact.store.arms import Arm
from debias_impact.store.attributes import Column
from debias_impact.store.names import SubsetName
from debias_impact.store.reader import StoredStudy
from debias_impact.store.schema import conform

TOP = 20  # slices listed for each comparison
_SUSPECTS_PER_ROW = 2  # the screen is approximate with several seeds, or a metric that is no mean


class _Comparison(NamedTuple):
    task: str
    split: str
    metric: str
    arm: Arm
    reference: Arm


class _Screened(NamedTuple):
    """The slices of one column or of one pair of columns."""

    columns: tuple[Column, ...]
    first_rows: np.ndarray  # [slices]: an example that has each slice's values
    sizes: np.ndarray  # [slices]
    ranks: np.ndarray  # [2, slices]: `_ranks` of the loss, and of the loss beyond the whole set's
    tests: int  # what the p value of each of its slices is multiplied by


class _Suspect(NamedTuple):
    columns: tuple[Column, ...]
    row: int  # an example that has its values
    tests: int


def slices_table(
    study: StoredStudy,
    metric: str | None,
    against: str,
    tasks: Sequence[str],
    methods: Sequence[str],
    top: int,
) -> pd.DataFrame:
    """The `top` slices of each comparison, as `column`, `value` and the columns of differences.

    `attrs` has the `columns` that were searched, those left `unpaired`, and the number of `tests`.
    """
    if top < 1:
        raise InputError(f"--top is {top}. Give the number of slices to list, such as {TOP}.")
    comparisons = list(_comparisons(study, metric, against))
    tables = [conform(pd.DataFrame(), "differences").assign(column="", value="")]
    searched: dict[str, bool] = {}  # by column: whether it was paired with others
    tests = 0
    for comparison in comparisons:
        is_chosen = not tasks or comparison.task in tasks
        if is_chosen and (not methods or comparison.arm.method in methods):
            search = _Search(study, comparison, len(comparisons))
            tables.append(search.table(against, top))
            paired = {column.name for column in search.paired}
            searched |= {column.name: column.name in paired for column in search.columns}
            tests += search.tests
    table = pd.concat(tables, ignore_index=True).astype({"column": "str", "value": "str"})
    table = table[["column", "value", *table.columns.drop(["column", "value"])]]
    unpaired = [name for name, is_paired in searched.items() if not is_paired]
    table.attrs = {"columns": list(searched), "unpaired": unpaired, "tests": tests}
    return table


def _comparisons(study: StoredStudy, metric: str | None, against: str) -> Iterator[_Comparison]:
    """Every comparison in the study's plan.

    The correction counts them all, so that filtering by task or method changes no verdict.
    """
    named = metrics_named(study.plan.tasks, metric) if metric else []
    for task in (task for task in study.plan.tasks if not task.bias_measure):
        own = metric_names(task)
        chosen = [name for name in own if name in named] if metric else own[:1]
        for arm in study.arms(task.name):
            if reference := reference_arm(study, task.name, arm, against):
                for split in task.splits:
                    for name in chosen:
                        yield _Comparison(task.name, split, name, arm, reference)


class _Search:
    """The search within one comparison. `comparisons` counts the study's, for the correction."""

    def __init__(self, study: StoredStudy, comparison: _Comparison, comparisons: int) -> None:
        self._study, self._comparison, self._comparisons = study, comparison, comparisons
        task, split = comparison.task, comparison.split
        columns = _searched_columns(study.columns(task, split))
        self.paired = pairable(columns)
        self.columns = [column for column in columns if not is_pair_of(column, self.paired)]
        self.tests = 0  # the slices screened so far

    def table(self, against: str, top: int) -> pd.DataFrame | None:
        """None if there is nothing to search, or no slice that loses at all."""
        study, (task, split, metric, arm, _) = self._study, self._comparison
        if not self.columns:
            return None
        runs = SplitRuns(study, task, split, paired_runs(study, task, arm.model))
        gains = _gains(runs, self._comparison)
        if np.isnan(gains).all():
            return None
        suspects, masks = self._suspects(self._screen(runs, gains), _SUSPECTS_PER_ROW * top)
        if not suspects:
            return None
        cells = list(task_cells(runs, {"": masks}, [metric]))
        tests = {key: suspect.tests for key, suspect in suspects.items()}
        table = _in_order(compare_searched(study, cells, against, arm, tests))[:top]
        names = [self._name(suspects[key]) for key in table["subset"]]
        return table.assign(
            column=[name.column for name in names],
            value=[name.value for name in names],
            subset=list(map(str, names)),
            model=arm.model or study.plan.model,
        )

    def _screen(self, runs: SplitRuns, gains: np.ndarray) -> list[_Screened]:
        """Screens the slices of every column and of every pair of columns.

        A pair of values is dropped, by an infinite rank, if it ranks no worse than one of its two
        values alone or has the same examples. It would only repeat that finding.
        """
        singles = {
            column.name: self._screen_one(runs, gains, (column,), len(self.columns))
            for column in self.columns
        }
        screened = list(singles.values())
        for pair in combinations(self.paired, 2):
            both = self._screen_one(runs, gains, pair, comb(len(self.paired), 2))
            for column in pair:
                single, codes = singles[column.name], column.codes
                parents = codes[single.first_rows].searchsorted(codes[both.first_rows])
                is_repeat = both.ranks >= single.ranks[:, parents]
                both.ranks[is_repeat | (both.sizes == single.sizes[parents])] = np.inf
            screened.append(both)
        return screened

    def _screen_one(
        self, runs: SplitRuns, gains: np.ndarray, columns: tuple[Column, ...], alike: int
    ) -> _Screened:
        """Ranks the slices of one column or pair by a t test on their examples' mean gain.

        `alike` is the number of columns, or of pairs, among which the significance level is
        divided.
        """
        is_scored = ~np.isnan(gains)
        slices = Slices.of_column(crossed(*columns), is_scored)
        sizes, span = np.diff(slices.edges), runs.metric(self._comparison.metric)[0].span
        means, variances = mean_gains(slices.sums(gains)[:, :, 0], span)
        units = sizes
        if runs.clusters is not None and len(slices):
            clustered, units = slices.by_clusters(gains, means, runs.clusters)
            variances = np.maximum(variances, clustered)
        is_tested = (units > 1) & (sizes < np.count_nonzero(is_scored))
        self.tests += (count := int(is_tested.sum()))
        tests = self._comparisons * alike * max(count, 1)
        whole_loss = min(np.mean(gains, where=is_scored), 0)
        ranks = _ranks(np.array([means, means - whole_loss]), variances, units, tests)
        first_rows = slices.rows[slices.edges[:-1]]
        return _Screened(columns, first_rows, sizes, np.where(is_tested, ranks, np.inf), tests)

    def _suspects(
        self, screened: Sequence[_Screened], count: int
    ) -> tuple[dict[str, _Suspect], dict[str, np.ndarray]]:
        """The `count` worst slices by each of the two ranks, and their [n] masks by the same keys.

        Where much of the set loses, every large slice does. The second rank, of the loss beyond the
        whole set's, keeps them from crowding out a small slice that loses more. Of slices with the
        same examples, the first stays.
        """
        ranks = np.concatenate([each.ranks for each in screened], axis=1)
        starts = np.cumsum([0, *(len(each.sizes) for each in screened)])
        best = np.argsort(ranks, axis=1, kind="stable")[:, :count]
        places = pd.unique(best[np.isfinite(np.take_along_axis(ranks, best, axis=1))])
        suspects, masks, seen = {}, {}, set()
        for place, index in zip(places, starts.searchsorted(places, "right") - 1, strict=True):
            columns, first_rows, *_, tests = screened[index]
            row = first_rows[place - starts[index]]
            mask = np.all([column.codes == column.codes[row] for column in columns], axis=0)
            if (members := np.packbits(mask).tobytes()) not in seen:
                seen.add(members)
                suspects[str(place)], masks[str(place)] = _Suspect(columns, row, tests), mask
        return suspects, masks

    def _name(self, suspect: _Suspect) -> SubsetName:
        place = self._study, self._comparison.task, self._comparison.split
        return name_slice(*place, suspect.columns, suspect.row)


def _searched_columns(columns: Sequence[Column]) -> list[Column]:
    """Each column once, but not the cluster column: a single cluster gives no interval."""
    by_name: dict[str, Column] = {}
    for column in columns:
        if column.role != "cluster":
            by_name.setdefault(column.name, column)
    return list(by_name.values())


def _gains(runs: SplitRuns, comparison: _Comparison) -> np.ndarray:
    """[n]: what each example adds to the change in the metric; NaN where that is not measured.

    These are jackknife pseudo-values. Their mean over a slice is its change: exactly for a metric
    that is a mean, such as accuracy, and nearly enough to pick suspects for the others.
    """
    metric, rows = runs.metric(comparison.metric)
    labels, gains = runs.labels[rows], np.full(len(runs.labels), np.nan)
    sides = [runs.arms.get(arm, {}) for arm in (comparison.reference, comparison.arm)]
    seeds = shared_seeds(sides)
    if not seeds or metric.why_undefined(labels):
        return gains
    answers, n = runs.answers(metric), len(labels)

    def pseudo_values(run_id: str) -> np.ndarray:
        score, without = metric.left_out(labels, answers[runs.positions[run_id]][rows])
        return n * score - (n - 1) * without

    before, after = (sum(pseudo_values(side[seed].id) for seed in seeds) for side in sides)
    gains[rows] = np.round((after - before) / len(seeds), 6)  # no change must be exactly 0
    return gains


def _ranks(means: np.ndarray, variances: np.ndarray, units: np.ndarray, tests: int) -> np.ndarray:
    """Sort keys that put the worst slice first. `units` counts each slice's rows or clusters.

    A significant loss gets the upper end of its corrected confidence interval, which is negative.
    Any other loss gets the interval's half-width divided by the loss, which is at least 1. A slice
    that loses nothing gets infinity.
    """
    from scipy.special import stdtrit  # slow to import

    half_width = -stdtrit(np.maximum(units - 1, 1), ALPHA / 2 / tests) * np.sqrt(variances)
    shortfall = np.divide(half_width, -means, out=np.full(means.shape, np.inf), where=means < 0)
    return np.where(shortfall < 1, means + half_width, shortfall)


def _in_order(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that lose. First come the clear losses, led by those that are clearly worse than
    the whole set. Otherwise they stay in the order of `_ranks`: the largest change alone would
    favour the smallest slices, which are the noisiest."""
    table = table[table["delta"] < 0]
    is_clear, is_worse = table["verdict"] == verdicts.LOSS, table["gap_verdict"] == verdicts.WORSE
    return table.iloc[np.lexsort((~is_clear, ~is_worse))]
