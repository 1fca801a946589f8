"""The report's tables for one comparison: its bias, its rates by group, and its limits.

tables.html.jinja lays them out, and draws each row's confidence interval as a line.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.signoff import answers, wording
from debias_impact.report.signoff.comparison import Comparison
from debias_impact.report.text.words import from_to, number
from debias_impact.report.titles import metric_title
from debias_impact.results import describe_measure, gate

CHART_WIDTH, _MARGIN = 150, 16
_MOST_CLASSES = 4
_TONES = {answers.FELL: gate.PASS, answers.ROSE: gate.FAIL}


@dataclass(frozen=True)
class Row:
    """One line of a `RangeTable`. `result` is its last cell, and `tone` that cell's colour."""

    name: str
    figures: Any  # has n, baseline, score, value, low, high and limit
    result: str
    tone: str
    remark: str = ""
    heading: str = ""  # shared by the rows that follow one another under it
    decimals: int = 1


@dataclass(frozen=True)
class RangeTable:
    """A table whose rows each have a confidence interval, all drawn on one scale."""

    caption: str
    rows: Sequence[Row]
    value_title: str  # empty where the range is that of the new model's own score
    is_left_worse: bool

    def place(self, value: float) -> float:
        """The horizontal position of a value, from 0 to CHART_WIDTH."""
        low, high = self._span
        share = (value - low) / (high - low or 1)
        return round(_MARGIN + share * (CHART_WIDTH - 2 * _MARGIN), 1)

    @cached_property
    def _span(self) -> tuple[float, float]:
        ends = [
            end
            for row in self.rows
            for end in (row.figures.low, row.figures.high, row.figures.limit)
        ]
        return np.nanmin([0, *ends]), np.nanmax([0, *ends])


def bias_tables(comparison: Comparison) -> Iterator[RangeTable]:
    """Each bias measure before and after. Measures from 0 to 1 and measures in points get a table
    each, since a table has one scale."""
    bias = comparison.bias.assign(
        value=comparison.bias["removed"],
        low=comparison.bias["removed_low"],
        high=comparison.bias["removed_high"],
        limit=np.nan,
    )
    by_decimals: dict[int, list[Row]] = {}
    for row in each_row(bias):
        measure, direction = describe_measure(row.test, row.name), answers.direction_of(row)
        name = wording.capitalise(wording.name_measure(row.test, row.name))
        result, tone = direction.capitalize(), _TONES.get(direction, gate.UNDECIDED)
        if not comparison.is_trusted:
            result, tone = gate.NOT_COUNTED.capitalize(), gate.UNDECIDED
        remark = measure.title if measure.title != name and row.test == "gaps" else ""
        by_decimals.setdefault(measure.decimals, []).append(
            Row(name, row, result, tone, remark, decimals=measure.decimals)
        )
    for rows in by_decimals.values():
        yield RangeTable("Bias before and after.", rows, "Removed", is_left_worse=True)


def limit_tables(comparison: Comparison) -> Iterator[RangeTable]:
    """The gate's checks: a table for each gated metric, one for the bias left, and the falls."""
    checks = comparison.checks
    drops = checks[checks["check"] == gate.DROP]
    for metric, of_metric in drops.groupby("metric", sort=False):
        rows = [
            _check_row(wording.name_subset(row.subset), row, wording.subset_kind(row.subset))
            for row in each_row(of_metric)
        ]
        caption = f"Cost: the change in {metric_title(str(metric))}, in points out of 100."
        yield RangeTable(caption, rows, "Change", is_left_worse=True)
    if levels := each_row(checks[checks["check"].isin([gate.GAP, gate.FLIPS])]):
        rows = [_check_row(wording.name_gated_measure(row.metric), row) for row in levels]
        caption = "The bias that is left, against its limit. The range is the new model's."
        yield RangeTable(caption, rows, "", is_left_worse=False)
    for fall in each_row(checks[checks["check"] == gate.FALL]):
        decimals = 3 if abs(fall.baseline) < 1 else 1
        rows = [_check_row(wording.name_gated_measure(fall.metric), fall, decimals=decimals)]
        yield RangeTable("A bias that must fall.", rows, "Removed", is_left_worse=True)


def _check_row(name: str, check: Any, heading: str = "", decimals: int = 1) -> Row:
    tone = check.outcome if check.outcome in gate.EXIT_CODES else gate.UNDECIDED
    is_explained = check.outcome not in (gate.PASS, gate.NOT_COUNTED)
    remark = check.reason if is_explained else ""
    name = name if heading == wording.FROM_COLUMN else wording.capitalise(name)
    return Row(name, check, check.outcome.capitalize(), tone, remark, heading, decimals)


def rates_table(comparison: Comparison) -> pd.DataFrame:
    """A row per group and a column per class. A cell is the share of right answers before and
    after, and the number of examples. Of many classes, those with the clearest gaps are shown."""
    rates = comparison.rates
    by_label = rates.groupby("label", sort=False)
    both_models = by_label[["baseline", "score"]]
    gaps = (both_models.max() - both_models.min()).max(axis=1)
    # About two standard errors are taken off each gap, or the rarest classes would always lead.
    clearest = (gaps - 100 / np.sqrt(by_label["n"].min())).astype(float).nlargest(_MOST_CLASSES)
    shown = rates[rates["label"].isin(clearest.index)]
    cells = [
        (from_to(row.baseline, row.score, 1, "→"), number(row.n, ",")) for row in each_row(shown)
    ]
    table = shown.assign(cell=cells).pivot(index="group", columns="label", values="cell")
    return table.rename(index=wording.name_subset)
