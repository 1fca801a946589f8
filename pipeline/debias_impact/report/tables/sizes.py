"""The table of how many evaluation examples each subset of each task has.

A *subset* is the examples with a word from one list, such as female words, or with one value of a
column. This is Table 1 of Kaneko et al. (arXiv:2309.09092), the paper that the project replicates.
"""

import pandas as pd

from debias_impact.report.exhibits import Table
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import (
    make_caption,
)
from debias_impact.report.text.words import number

_SUBSETS_PER_BLOCK, _SUBSETS_PER_COLUMN = 8, 5


def table1(selection: Selection, view: str | None = None) -> Table:
    """Tabulates the counts by task and subset. `view` names the lexicon and kind of matching."""
    sizes = selection.sizes(view)
    tasks, subsets = distinct(sizes["task_title"]), distinct(sizes["subset_title"])
    counts = sizes.set_index(["task_title", "subset_title"])["n"].to_dict()
    blocks = []
    for start in range(0, len(subsets), _SUBSETS_PER_BLOCK):
        shown = subsets[start : start + _SUBSETS_PER_BLOCK]
        rows = [[task, *(number(counts.get((task, s)), ",") for s in shown)] for task in tasks]
        blocks.append(pd.DataFrame(rows, columns=["Task", *shown], dtype=object))
    key = "The number of evaluation examples in each subset. Subsets may overlap."
    return Table(
        "table1",
        "Table 1: examples per subset",
        make_caption(selection, key, sizes, intervals="none"),
        without_titles(sizes),
        blocks,
        wide=len(subsets) > _SUBSETS_PER_COLUMN,
    )
