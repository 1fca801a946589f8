"""Choosing one cell of the table. The choice is in the URL, and carries from page to page."""

import pandas as pd

from debias_impact.app.choices import choose
from debias_impact.report.cells import full_rate, ordered
from debias_impact.report.selection import Selection

NO_PAIRS = (
    "Nothing to compare yet: no chosen method has finished a seed that its reference has finished "
    "too. Widen the filters, or see the Runs page for what is missing."
)


def pick_view(selection: Selection) -> str:
    views = selection.results.views
    help = "The word lists, and whether they match whole words or substrings."
    return choose("Subsets by", views, "view", help)


def pick_cell(cells: pd.DataFrame) -> pd.DataFrame:
    """One row of `cells`. At first it is a subset at a full rate, which has the most to show."""
    later = 2 * ~cells.index.isin(full_rate(cells).index) + (cells["subset"] == "all")
    cells = cells.loc[later.sort_values(kind="stable").index]
    for label, column, key in (
        ("Task", "task_title", "split"),
        ("Arm", "arm_title", "arm"),
        ("Subset", "subset_title", "subset"),
    ):
        cells = cells[cells[column] == choose(label, ordered(cells[column]), key)]
    return cells
