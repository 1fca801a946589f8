"""Sentences about a study of one model (a *system*), which has nothing to be compared with.

They give its task scores and its bias as levels with 95% intervals. Nothing is tested. `selection`
is the open study, and each row's `arm_title` is the system's name. `word_` in a function's name is
a verb: to put into words.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.rows import NOT_GROUPS
from debias_impact.report.selection import Selection
from debias_impact.report.text.groups import by_attribute, measure_name, two_groups
from debias_impact.report.text.ratio_sentences import word_selection
from debias_impact.report.text.words import counted, interval, listed_briefly, number
from debias_impact.report.titles import metric_title
from debias_impact.results import ALL, describe_measure, gaps

_MOST_RATIOS = 3


def word_scores(selection: Selection, scores: pd.DataFrame) -> str:
    """Each whole set's score. `scores` are rows of `selection.scores()`."""
    sentences = []
    for system, rows in scores[scores["subset"] == ALL].groupby("arm_title", sort=False):
        levels = (
            f"{_level(row.score, row.low, row.high, 1)} in {metric_title(row.metric)}"
            f"{_on_task(selection, row)} ({counted(row.n, 'example')})"
            for row in each_row(rows)
        )
        sentences.append(f"{system} scores {listed_briefly(levels)}.")
    return " ".join([*sentences, "There is no other system to compare with."])


def word_subsets(selection: Selection, scores: pd.DataFrame) -> str:
    """The lowest and the highest subset, in the task where they lie furthest apart."""
    subsets = scores[~scores["subset"].isin(NOT_GROUPS) & (scores["n"] > 0)]
    if subsets.empty:
        return "There are no subsets."
    large = subsets[(subsets["n"] >= gaps.FEWEST_IN_GROUP) & subsets["score"].notna()]
    places = [rows for _, rows in large.groupby(["task_title", "arm"], sort=False) if len(rows) > 1]
    if not places:
        fewer = "Fewer" if selection.has_no_task_name else "On each task, fewer"
        return f"{fewer} than two subsets have a score on {gaps.FEWEST_IN_GROUP} examples or more."
    widest = max(places, key=lambda rows: rows["score"].max() - rows["score"].min())
    rows = each_row(widest.sort_values("score"))
    lowest, highest = (
        f"{_level(row.score, row.low, row.high, 1)} for {row.subset_title}"
        for row in (rows[0], rows[-1])
    )
    text = f"The score{_on_task(selection, rows[0])} runs from {lowest} to {highest}"
    if small := len(subsets) - len(large):
        text += f", leaving out {counted(small, 'subset')} too small to judge"
    return f"{text}."


def word_levels(selection: Selection, rows: Sequence[Any]) -> str:
    """Sentences on one system's bias, from its `rows` of the bias table.

    Up to three impact ratios (the lowest group's selection rate over the highest's) get a sentence
    each. Every other measure gets one, about its row that is furthest from the ideal value.
    """
    rows = [row for row in rows if pd.notna(row.score)]
    ratios = [row for row in rows if gaps.is_ratio(row.name)]
    # The first ratios in order, and the worst of the rest, so that the lowest is never left out.
    told = (
        ratios[: _MOST_RATIOS - 1]
        + sorted(ratios[_MOST_RATIOS - 1 :], key=_distance_from_ideal)[-1:]
    )
    sentences = [
        f"{word_selection(row, row.arm_title, _on_task(selection, row))}, with a 95% interval of "
        f"{interval(row.score_low, row.score_high, '.2f') or 'unknown width'}."
        for row in told
    ]
    by_measure: dict[tuple[str, str], list[Any]] = {}
    for row in rows:
        if not gaps.is_ratio(row.name):
            by_measure.setdefault((row.test, row.name), []).append(row)
    for some in by_measure.values():
        row = max(some, key=_distance_from_ideal)
        measure = describe_measure(row.test, row.name)
        level = _level(row.score, row.score_low, row.score_high, measure.decimals)
        name, place = measure_name(row), _on_task(selection, row)
        if len(some) > 1:
            name = f"{name.removesuffix(by_attribute(row))} is furthest from its ideal"
            place = by_attribute(row) + place
        sentences.append(f"{name}{place}: {', '.join(filter(None, [level, two_groups(row)]))}.")
    sentences += [
        f"{system} gives nearly every example one answer, which only looks unbiased."
        for system in dict.fromkeys(row.arm_title for row in rows if row.collapsed)
    ]
    return " ".join(sentences) or "No measure of bias is defined on these examples."


def _distance_from_ideal(row: Any) -> float:
    return abs(row.score - row.ideal)


def _level(score: float, low: float, high: float, decimals: int) -> str:
    form = f".{decimals}f"
    return f"{number(score, form)} {interval(low, high, form)}".strip()


def _on_task(selection: Selection, row: Any) -> str:
    return "" if selection.has_no_task_name else f" on {row.task_title}"
