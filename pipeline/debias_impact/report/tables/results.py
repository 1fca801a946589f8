"""The table that papers print: methods by tasks, as mean ± SD over the seeds, with their bias."""

from typing import Any

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Absent, Table
from debias_impact.report.headline import headline_bias
from debias_impact.report.rows import at_highest_rate, row_keys, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import make_caption
from debias_impact.report.text.words import Number, Strong, listed, number
from debias_impact.report.titles import metric_title, short_measure_title
from debias_impact.results import ALL, POOLED, Arm, describe_measure, verdicts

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
    columns = _score_columns(selection, scores) | _bias_columns(bias)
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
    key = (
        f"Mean ± standard deviation over the seeds, in points: {_name_metrics(selection, scores)}. "
        + "Bias is the mean over the seeds; arrows point the better way. " * bool(len(bias))
        + "Bold: clearly different from the baseline, by the paired interval and after correction."
    )
    data = pd.concat([scores, bias], ignore_index=True) if len(bias) else scores
    caption = make_caption(selection, key, data)
    return Table(
        "results",
        "Results: methods by tasks",
        caption,
        without_titles(data),
        [block],
        len(columns) > 3,
    )


def _score_columns(selection: Selection, scores: pd.DataFrame) -> Columns:
    cells = selection.on_main_splits(selection.table())
    is_clear = (cells["subset"] == ALL) & cells["verdict"].isin(verdicts.CLEAR)
    clear = set(row_keys(cells[is_clear], ("task", "arm")))
    columns: Columns = {}
    for row in each_row(scores):
        text = number(row.score, ".1f") + (f"±{row.sd:.1f}" if pd.notna(row.sd) else "")
        title = selection.task_title(row.task, selection.results.main_split(row.task))
        kind = Strong if (row.task, row.arm) in clear else Number
        columns.setdefault(("Task score", title), {})[row.arm] = kind(text)
    return columns


def _shown_bias(selection: Selection) -> pd.DataFrame:
    """The rows of the first few main measures."""
    bias = headline_bias(selection, selection.bias())
    keys = row_keys(bias, ("test", "name", "task"))
    shown = list(dict.fromkeys(keys))[:_MOST_BIAS_COLUMNS]
    return bias[pd.Series([key in shown for key in keys], bias.index, bool)]


def _bias_columns(bias: pd.DataFrame) -> Columns:
    columns: Columns = {_bias_heading(row): {} for row in each_row(bias)}
    # An arm's baseline is the mean over the seeds that it shares, so the fullest comes last.
    for row in each_row(bias.sort_values("seeds", kind="stable")):
        form = f".{describe_measure(row.test, row.name).decimals}f"
        text = number(row.score, form) + " (collapsed)" * (row.verdict == verdicts.COLLAPSED)
        texts = columns[_bias_heading(row)]
        texts[row.arm] = Strong(text) if row.verdict in verdicts.CLEAR else Number(text)
        texts[row.reference] = number(row.baseline, form)
    return columns


def _bias_heading(row: Any) -> tuple[str, str]:
    measure = describe_measure(row.test, row.name)
    arrow = _ARROWS.get(measure.direction, f" → {measure.ideal:g}")
    task = "pooled" if row.task == POOLED else row.task_title
    return "Bias", f"{short_measure_title(measure.title)}, {task}{arrow}"


def _name_metrics(selection: Selection, scores: pd.DataFrame) -> str:
    """Such as "Matthews correlation on CoLA; accuracy on RTE and QQP"."""
    tasks = selection.titled(scores).groupby("metric", sort=False)["task_title"].unique()
    return "; ".join(f"{metric_title(str(name))} on {listed(on)}" for name, on in tasks.items())
