"""A study's subset sizes and changes in score, beside those of the paper that it replicates.

They are Tables 1 and 2 of Kaneko et al. `view` names the lexicon and the kind of matching that make
the study's subsets.
"""

import pandas as pd

from debias_impact.report.exhibits import Absent, Table
from debias_impact.report.paper import (
    REPORTED,
    SIZES,
    SUBSETS,
    on_the_papers_data,
    reported_changes,
)
from debias_impact.report.rows import without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.tables.changes import explain_marks, format_changes, grid_blocks
from debias_impact.report.text.captions import (
    describe_change,
    make_caption,
)
from debias_impact.report.text.words import number

_NEEDS_GLUE = "one of GLUE's whole dev sets, which the paper used"


def reported_table1(selection: Selection, view: str | None = None) -> Table | Absent:
    """Tabulates the examples in each subset: the study's counts, then the paper's."""
    ours = on_the_papers_data(selection, selection.sizes(view))
    if ours.empty:
        return Absent(_NEEDS_GLUE)
    theirs = [SIZES[row.task][SUBSETS.index(row.subset)] for row in ours.itertuples()]
    both = pd.concat(
        [
            ours.assign(group=f"Ours ({ours['view'].iloc[0]})"),
            ours.assign(group=REPORTED.capitalize()),
        ]
    )
    key = (
        "Examples per subset: ours, and those reported in the paper (Kaneko et al., Table 1). "
        "The reported counts are not a whole-word count of the paper's own lists, and substring "
        "matching does not give them exactly either."
    )
    return Table(
        "table1_reported",
        f"Table 1: ours, and as {REPORTED}",
        make_caption(selection, key, ours, intervals="none"),
        without_titles(ours).assign(reported_n=theirs),
        grid_blocks(both, [number(n, ",") for n in [*ours["n"], *theirs]], "group"),
        wide=True,
    )


def reported_table2(selection: Selection, view: str | None = None) -> Table | Absent:
    """Tabulates each method's change in score by subset: the study's, then the paper's."""
    ours = reported_changes(selection, view)
    if ours.empty:
        return Absent(f"CDA at rate 1, dropout or context debiasing on {_NEEDS_GLUE}")
    blocks = []
    for _, arm in ours.groupby("arm_title", sort=False):
        both = pd.concat(
            [
                arm.assign(group=arm["arm_title"] + ", ours"),
                arm.assign(group=arm["method_title"] + f", {REPORTED}"),
            ]
        )
        theirs = [number(delta, "+.2f") for delta in arm["reported_delta"]]
        blocks += grid_blocks(both, [*format_changes(arm), *theirs], "group")
    key = (
        f"{describe_change(selection, ours)}: ours, and as reported in the paper (Kaneko et al., "
        "Table 2: bert-base-cased, no intervals). The paper's subsets hold other examples than "
        f"ours. {explain_marks(selection, blocks)}"
    )
    return Table(
        "table2_reported",
        f"Table 2: ours, and as {REPORTED}",
        make_caption(selection, key, ours),
        without_titles(ours),
        blocks,
        wide=True,
    )
