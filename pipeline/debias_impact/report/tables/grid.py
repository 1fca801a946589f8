"""Rows of the table as a grid of tasks by subsets, with each value's interval and verdict."""

from collections.abc import Sequence

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.rows import distinct, row_keys
from debias_impact.report.text.words import Number, Strong, number
from debias_impact.results import verdicts

MARKS_EXPLAINED = (
    "Bold: clear after correction for the number of tests. †: clearly different from All. "
    f"°: negligible, with the whole interval within ±{verdicts.MARGIN:g} point. "
    "Parentheses: too few examples. –: undefined or not run."
)
_COLUMNS_PER_BLOCK = 8


def format_changes(cells: pd.DataFrame, value: str = "delta") -> list[Number]:
    """Each row as "−1.36±0.90", marked as `MARKS_EXPLAINED` says."""
    texts = []
    for row, points in zip(each_row(cells), cells[value], strict=True):
        text = str(number(points, "+.2f"))
        if pd.notna(row.high):
            text += f"±{row.high - points:.2f}"
        if row.verdict == verdicts.TOO_FEW:
            text = f"({text})"
        text += "°" * (row.verdict == verdicts.NEGLIGIBLE) + "†" * (
            row.gap_verdict in verdicts.CLEAR
        )
        texts.append(Strong(text) if row.verdict in verdicts.CLEAR else Number(text))
    return texts


def grid_blocks(
    cells: pd.DataFrame, texts: Sequence[str], group: str, order: Sequence[str] = ()
) -> list[pd.DataFrame]:
    """Tasks down, and subsets across under each value of `group`, in blocks that fit a page."""
    tasks, subsets = distinct(cells["task_title"]), distinct(cells["subset_title"])
    by_place = dict(zip(row_keys(cells, (group, "subset_title", "task_title")), texts, strict=True))
    columns = [(name, subset) for name in order or distinct(cells[group]) for subset in subsets]
    step = _COLUMNS_PER_BLOCK // len(subsets) * len(subsets) or _COLUMNS_PER_BLOCK
    blocks = []
    for start in range(0, len(columns), step):
        shown = columns[start : start + step]
        rows = [
            [task, *(by_place.get((*column, task), number(None)) for column in shown)]
            for task in tasks
            if any((*column, task) in by_place for column in shown)
        ]
        header = pd.MultiIndex.from_tuples([("", "Task"), *shown])
        blocks.append(pd.DataFrame(rows, columns=header, dtype=object))
    return blocks
