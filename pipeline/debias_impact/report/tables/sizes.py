"""Table 1: how many examples each subset has."""

import pandas as pd

from debias_impact.report.exhibits import Table
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import EXACT_COUNTS, make_caption
from debias_impact.report.text.words import number, view_title

_SUBSETS_PER_BLOCK, _SUBSETS_PER_COLUMN = 8, 5


def table1(selection: Selection, view: str | None = None) -> Table:
    sizes = selection.sizes(view)
    tasks, subsets = distinct(sizes["task_title"]), distinct(sizes["subset_title"])
    counts = sizes.set_index(["task_title", "subset_title"])["n"].to_dict()
    blocks = []
    for start in range(0, len(subsets), _SUBSETS_PER_BLOCK):
        shown = subsets[start : start + _SUBSETS_PER_BLOCK]
        rows = [[task, *(number(counts.get((task, s)), ",") for s in shown)] for task in tasks]
        blocks.append(pd.DataFrame(rows, columns=["Task", *shown], dtype=object))
    key = "Evaluation examples in each subset."
    if selection.results.plan.views:
        key = (
            f"Evaluation examples in each subset ({view_title(sizes['view'].iloc[0])}). "
            "Subsets overlap; None has no word of the lexicon's groups."
        )
    return Table(
        "table1",
        "Table 1: examples per subset",
        make_caption(selection, key, sizes, EXACT_COUNTS),
        without_titles(sizes),
        blocks,
        wide=len(subsets) > _SUBSETS_PER_COLUMN,
    )
