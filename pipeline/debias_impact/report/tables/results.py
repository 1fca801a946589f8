"""The table that papers print: methods by tasks, as mean ± SD over the seeds, with their bias.

A row is an *arm*: a method at one setting on one base model, here at its highest rate (strength).
Bold marks a *clear* difference from the baseline: significant after correction for multiple tests.
A *collapsed* model gives one answer to nearly every example, so its low bias means nothing. A
selection `is_alone` if it has one system, and so no baseline.
"""

from typing import Any

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Absent, Table
from debias_impact.report.rows import at_highest_rate, headline_bias, row_keys, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import (
    CLEAR_MEANS,
    Intervals,
    make_caption,
    name_metric,
)
from debias_impact.report.text.groups import measure_name
from debias_impact.report.text.words import Number, Strong, number
from debias_impact.results import ALL, POOLED, Arm, describe_measure, gaps, verdicts

_MOST_BIAS_COLUMNS = 3
_ARROWS = {"higher is better": "↑", "lower is better": "↓"}
Columns = dict[tuple[str, str], dict[str, Number]]  # by heading, then by the arm's label


def results_table(selection: Selection) -> Table | Absent:
    runs = selection.runs()
    runs = at_highest_rate(runs[runs["score"].notna()])
    if runs.empty:
        return Absent("a finished run")
    place = ["task", "metric", "method", "rate", "setting", "model", "arm", "arm_title"]
    scores = runs.groupby(place, sort=False, dropna=False, as_index=False)["score"].agg(
        seeds="size", score="mean", sd="std"
    )
    bias = _shown_bias(selection)
    columns = _score_columns(selection, scores) | _bias_columns(selection, bias)
    arms = {row.arm_title: Arm.of(row) for row in each_row(scores)}
    rows = [
        [
            selection.short_title(arm),
            *(texts.get(arm.label, number(None)) for texts in columns.values()),
        ]
        for arm in map(arms.__getitem__, selection.arm_titles(scores))
    ]
    header = pd.MultiIndex.from_tuples([("", "Method"), *columns])
    block = pd.DataFrame(rows, columns=header, dtype=object)
    key = _key(selection, scores, block, bias)
    data = pd.concat([scores, bias], ignore_index=True) if len(bias) else scores
    intervals: Intervals = "none" if selection.is_alone else "tests only"
    caption = make_caption(selection, key, data, intervals=intervals)
    return Table(
        "results",
        "Results: methods by tasks",
        caption,
        without_titles(data),
        [block],
        wide=len(columns) > 3,
    )


def _key(
    selection: Selection, scores: pd.DataFrame, block: pd.DataFrame, bias: pd.DataFrame
) -> str:
    """The part of the caption that says how to read the table, for just the marks that it has."""
    has_seeds = scores["sd"].notna().any()
    key = f"Each method's {name_metric(selection, scores)}, in points out of 100"
    key += ": mean ± standard deviation over the seeds." if has_seeds else "."
    if selection.is_alone:
        return key
    if len(bias):
        key += " Bias scores are means over the seeds." if has_seeds else ""
        key += " An arrow points toward less bias."
    if any(isinstance(text, Strong) for text in block.to_numpy().flat):
        return f"{key} Bold: clearly different from the baseline in a paired test ({CLEAR_MEANS})."
    if _whole_sets(selection)["p"].isna().all() and bias["p"].isna().all():
        return f"{key} Nothing here could be tested against the baseline."
    # A fall in bias that came from refusing or guessing is clear, and is marked in words instead.
    other = "other " if bias["verdict"].isin(verdicts.HOLLOW.values()).any() else ""
    return (
        f"{key} Paired tests show no {other}clear difference from the baseline in this table "
        f"({CLEAR_MEANS})."
    )


def _whole_sets(selection: Selection) -> pd.DataFrame:
    """Each arm's change from the baseline on all the examples of each task's main split."""
    cells = selection.on_main_splits(selection.table())
    return cells[cells["subset"] == ALL]


def _score_columns(selection: Selection, scores: pd.DataFrame) -> Columns:
    """A column per task, in bold where the change on the whole set is significant."""
    cells = _whole_sets(selection)
    clear = set(row_keys(cells[cells["verdict"].isin(verdicts.CLEAR)], ("task", "arm")))
    columns: Columns = {}
    for row in each_row(scores):
        text = number(row.score, ".1f") + (f"±{row.sd:.1f}" if pd.notna(row.sd) else "")
        title = selection.task_title(row.task, selection.results.main_split(row.task))
        kind = Strong if (row.task, row.arm) in clear else Number
        columns.setdefault(("Task score", title), {})[row.arm] = kind(text)
    return columns


def _shown_bias(selection: Selection) -> pd.DataFrame:
    """The rows of the first few main bias measures.

    The impact ratio, one group's selection rate over another's, is left out: it means little
    without those two rates, for which there is no room.
    """
    bias = headline_bias(selection, selection.bias())
    bias = bias[bias["name"] != gaps.IMPACT_RATIO]
    keys = row_keys(bias, ("test", "name", "task", "attribute_title"))
    shown = list(dict.fromkeys(keys))[:_MOST_BIAS_COLUMNS]
    return bias[pd.Series([key in shown for key in keys], bias.index, bool)]


def _bias_columns(selection: Selection, bias: pd.DataFrame) -> Columns:
    """A column per bias measure and task, with each arm's value and its reference's."""
    columns: Columns = {_bias_heading(selection, row): {} for row in each_row(bias)}
    # Each row has the baseline's mean over its own seeds. The row with the most seeds sets it last.
    for row in each_row(bias.sort_values("seeds", kind="stable")):
        form = f".{describe_measure(row.test, row.name).decimals}f"
        only_looks_fair = row.verdict in (verdicts.COLLAPSED, *verdicts.HOLLOW.values())
        text = number(row.score, form) + f" ({row.verdict})" * only_looks_fair
        texts = columns[_bias_heading(selection, row)]
        texts[row.arm] = Strong(text) if row.verdict in verdicts.CLEAR else Number(text)
        texts[row.reference] = number(row.baseline, form)
    return columns


def _bias_heading(selection: Selection, row: Any) -> tuple[str, str]:
    measure = describe_measure(row.test, row.name)
    arrow = _ARROWS.get(measure.direction, f" → {measure.ideal:g}")
    task = "pooled" if row.task == POOLED else row.task_title
    on_task = "" if selection.has_no_task_name else f", {task}"
    return "Bias", f"{measure_name(row)}{on_task}{arrow}"
