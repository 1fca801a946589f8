"""The sign-off report's tables for one model against its reference.

They show the bias before and after, the rates by group, and the limits that were checked by the
gate: the pass-or-fail test of `debias-impact check`. tables.html.jinja lays them out, and draws
each row's confidence interval as a line.
"""

from collections.abc import Collection, Iterator, Sequence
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
# A bare "Rose" would be read as the measure's own direction, and a ratio falls as bias rises.
_RESULTS = {answers.FELL: "Bias fell", answers.ROSE: "Bias rose"}


@dataclass(frozen=True)
class Row:
    """One line of a `RangeTable`. `result` is its last cell, and `tone` that cell's colour."""

    name: str
    # A row of the bias table or of the gate's checks. It has n, the scores before (baseline) and
    # after (score), the value that is drawn, its confidence interval (low, high) and its limit.
    figures: Any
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
    value_title: str  # empty where the intervals are of the new model's score, not of a change
    is_left_worse: bool  # whether lower values are worse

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


@dataclass(frozen=True)
class RatesTable:
    """A row per group, under a heading per attribute, and a column per class."""

    caption: str
    heads: list[str]
    rows: list[tuple[str, str, list[Any]]]  # heading, group, and each cell's rates and examples
    hidden_classes: int


def bias_tables(comparison: Comparison) -> Iterator[RangeTable]:
    """Each bias measure before and after, or just as it is for one system alone.

    Measures from 0 to 1 and measures in points get a table each, since a table has one scale.
    """
    bias, drawn = comparison.bias, "score" if comparison.is_alone else "removed"
    bias = bias.assign(
        value=bias[drawn], low=bias[f"{drawn}_low"], high=bias[f"{drawn}_high"], limit=np.nan
    )
    by_decimals: dict[int, list[Row]] = {}
    for row in each_row(bias):
        measure, direction = describe_measure(row.test, row.name), answers.direction_of(row)
        name = wording.capitalise(wording.name_measure(row.test, row.name))
        result = _RESULTS.get(direction, direction.capitalize())
        tone = _TONES.get(direction, gate.UNDECIDED)
        if comparison.is_alone:
            result = ""
        elif not comparison.is_trusted:
            result, tone = gate.NOT_COUNTED.capitalize(), gate.UNDECIDED
        term = f"{measure.title}. " if row.name in wording.OVERALL_GAPS else ""
        remark = term + wording.name_extremes(row, has_two_classes=comparison.has_two_classes)
        by_decimals.setdefault(measure.decimals, []).append(
            Row(name, row, result, tone, remark, _heading(row), measure.decimals)
        )
    for rows in by_decimals.values():
        headings = [row.heading for row in rows]
        rows.sort(key=lambda row: headings.index(row.heading) if row.heading else -1)
        if comparison.is_alone:
            is_left_worse = rows[0].figures.ideal == 1
            yield RangeTable("Bias.", rows, "", is_left_worse=is_left_worse)
        else:
            yield RangeTable("Bias before and after.", rows, "Removed", is_left_worse=True)


def limit_tables(comparison: Comparison) -> Iterator[RangeTable]:
    """The gate's checks against the user's limits, in a table for each kind of limit.

    The kinds are the largest drop in a task metric (a table per metric), the largest group gap or
    flip rate, the smallest impact ratio, and bias measures that are required to fall.
    """
    checks, titles = comparison.checks, comparison.titles
    drops = checks[checks["check"] == gate.DROP]
    for metric, of_metric in drops.groupby("metric", sort=False):
        rows = [
            _check_row(
                wording.name_subset(row.subset, titles),
                row,
                wording.subset_kind(row.subset, titles),
            )
            for row in each_row(of_metric)
        ]
        caption = f"Cost: the change in {metric_title(str(metric))}, in points out of 100."
        yield RangeTable(caption, rows, "Change", is_left_worse=True)
    if levels := each_row(checks[checks["check"].isin([gate.GAP, gate.FLIPS])]):
        caption = "The bias that is left, against its limit."
        yield RangeTable(caption, [_bias_row(row, 1) for row in levels], "", is_left_worse=False)
    if ratios := each_row(checks[checks["check"] == gate.RATIO]):
        caption = "The lowest group's selection rate over the highest's, against its limit."
        yield RangeTable(caption, [_bias_row(row, 2) for row in ratios], "", is_left_worse=True)
    for _, of_measure in checks[checks["check"] == gate.FALL].groupby("metric", sort=False):
        decimals = 3 if of_measure["baseline"].abs().max() < 1 else 1
        rows = [_bias_row(row, decimals) for row in each_row(of_measure)]
        yield RangeTable("A bias that must fall.", rows, "Removed", is_left_worse=True)


def _heading(row: Any) -> str:
    """Such as "By sex", or nothing where the groups come from word lists."""
    return wording.capitalise(wording.by_attribute(row).removeprefix(", "))


def _bias_row(check: Any, decimals: int) -> Row:
    name = wording.name_gated_measure(check.metric) + wording.by_attribute(check)
    return _check_row(name, check, decimals=decimals)


def _check_row(name: str, check: Any, heading: str = "", decimals: int = 1) -> Row:
    """One of the gate's checks as a row, with the reason for any outcome that needs one."""
    tone = check.outcome if check.outcome in gate.EXIT_CODES else gate.UNDECIDED
    is_explained = check.outcome not in (gate.PASS, gate.NOT_COUNTED)
    remark = check.reason if is_explained else ""
    name = name if heading == wording.FROM_COLUMN else wording.capitalise(name)
    return Row(name, check, check.outcome.capitalize(), tone, remark, heading, decimals)


def rates_tables(comparison: Comparison) -> Iterator[RatesTable]:
    """The rates behind the gaps and the ratios."""
    unit = "in percent." if comparison.is_alone else "in percent, before → after."
    if not comparison.selections.empty:
        caption = f"Selection rates: how often each group is given an answer, {unit}"
        yield _rates_table(comparison.selections, caption, "Answered", comparison.too_small)
    if not comparison.right_answers.empty:
        caption = f"Right answers in each group, {unit}"
        yield _rates_table(comparison.right_answers, caption, "Truly", comparison.too_small)


def _rates_table(
    rates: pd.DataFrame, caption: str, head: str, too_small: Collection[str]
) -> RatesTable:
    """A table of `rates`. With many classes, only those with the clearest gaps get a column."""
    by_label = rates.groupby("label", sort=False)
    both_models = by_label[["baseline", "score"]]
    gaps = (both_models.max() - both_models.min()).max(axis=1)
    # About two standard errors are taken off each gap, or the rarest classes would always lead.
    clearest = (gaps - 100 / np.sqrt(by_label["n"].min())).astype(float).nlargest(_MOST_CLASSES)
    labels = [label for label in gaps.index if label in clearest.index]
    by_group: dict[tuple[str, str], dict[str, tuple[str, str]]] = {}
    for row in each_row(rates[rates["label"].isin(labels)]):
        name = wording.name_subset(row.group) + " (too few to judge)" * (row.group in too_small)
        place = _heading(row) or wording.FROM_WORDS, name
        cell = from_to(row.baseline, row.score, 1, "→"), number(row.n, ",")
        by_group.setdefault(place, {})[row.label] = cell
    rows = [(*place, [cells.get(name) for name in labels]) for place, cells in by_group.items()]
    return RatesTable(
        caption, [f"{head} “{name}”" for name in labels], rows, len(gaps) - len(labels)
    )
