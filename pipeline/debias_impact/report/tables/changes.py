"""Changes in score as a grid of tasks by subsets: Table 2, and a sweep's slopes.

Table 2 is laid out as in Kaneko et al. (arXiv:2309.09092). A *sweep* is one method at several
values of one setting. Bold marks a *clear* change, which is significant after correction for
multiple tests. A dagger marks a subset whose change clearly differs from the whole set's
(`gap_verdict`). Other tables borrow the grid and these marks.
"""

from collections.abc import Sequence

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Table
from debias_impact.report.rows import at_highest_rate, distinct, row_keys, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.sweeps import Sweep
from debias_impact.report.text.captions import (
    CLEAR_MEANS,
    describe_change,
    explain_negligible,
    make_caption,
    name_metric,
)
from debias_impact.report.text.words import UNDEFINED, Number, Strong, number
from debias_impact.results import NO_GROUP, verdicts

_COLUMNS_PER_BLOCK = 8


def table2(selection: Selection, cells: pd.DataFrame | None = None) -> Table | Absent:
    """Tabulates each method's change in score against its reference, by task and subset.

    `cells` are rows of `Selection.table`; by default each method's at its highest rate.
    """
    cells = at_highest_rate(selection.table()) if cells is None else cells
    shown = cells[(cells["subset"] != NO_GROUP) & (cells["n"] > 0)]
    if shown.empty:
        return Absent(NEEDS_PAIR)
    blocks = grid_blocks(shown, format_changes(shown), "arm_title", selection.arm_titles(shown))
    key = (
        f"{describe_change(selection, shown)}; negative is a loss. "
        f"{explain_marks(selection, blocks)}"
    )
    caption, title = make_caption(selection, key, shown), "Table 2: change in score by subset"
    return Table("table2", title, caption, without_titles(cells), blocks, wide=True)


def slopes_table(selection: Selection, sweep: Sweep) -> Table:
    """How fast each subset's score moves as the sweep's setting grows."""
    slopes = sweep.slopes
    grouped = slopes.assign(group=sweep.title)
    blocks = grid_blocks(grouped, format_changes(slopes, "slope"), "group")
    key = (
        f"{sweep.title}: the least-squares slope of {name_metric(selection, slopes)}, in points "
        f"per unit of {sweep.over}; negative means that a higher {sweep.over} scores lower. "
        f"{explain_marks(selection, blocks)}"
    )
    caption, title = make_caption(selection, key, slopes), f"Slopes of {sweep.title}"
    return Table(f"{sweep.name}_slopes", title, caption, without_titles(slopes), blocks, wide=True)


def format_changes(cells: pd.DataFrame, column: str = "delta") -> list[Number]:
    """Each row's value in `column` as "−1.36±0.90", with marks for its verdicts.

    The number after ± is the distance to the upper end of the 95% confidence interval.
    """
    texts = []
    for row, points in zip(each_row(cells), cells[column], strict=True):
        text = str(number(points, "+.2f"))
        if pd.notna(row.high):
            text += f"±{row.high - points:.2f}"
        if row.verdict == verdicts.TOO_FEW:
            text = f"({text})"
        if row.verdict == verdicts.NEGLIGIBLE:
            text += "°"
        if row.gap_verdict in verdicts.CLEAR:
            text += "†"
        texts.append(Strong(text) if row.verdict in verdicts.CLEAR else Number(text))
    return texts


def explain_marks(selection: Selection, blocks: list[pd.DataFrame]) -> str:
    """A sentence for each mark that occurs in these grids."""
    texts = [text for block in blocks for text in block.to_numpy().flat if isinstance(text, Number)]
    meanings = {
        "±": "±: half the width of the 95% confidence interval.",
        "†": "†: clearly different from the change on All, the whole set.",
        "°": f"°: negligible, since {explain_negligible(selection)}.",
        "(": "Parentheses: too few examples for a test.",
        UNDEFINED: f"{UNDEFINED}: undefined or not run.",
    }
    sentences = [meaning for mark, meaning in meanings.items() if any(mark in t for t in texts)]
    clear = f"No change is clear ({CLEAR_MEANS})."
    if any(isinstance(text, Strong) for text in texts):
        clear = f"Bold: clear ({CLEAR_MEANS})."
    return " ".join([*sentences[:1], clear, *sentences[1:]])


def grid_blocks(
    cells: pd.DataFrame, texts: Sequence[str], group: str, order: Sequence[str] = ()
) -> list[pd.DataFrame]:
    """Lays `texts`, one per row of `cells`, out as grids that each fit a page's width.

    Tasks run down. Subsets run across, under each value of the column `group`.
    """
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
