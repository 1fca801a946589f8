"""The change in score on a subset that a reader defines by typing words or phrases in the app.

Each word or phrase is an *entry*. `match` says whether entries match whole words or substrings.
"""

from debias_impact.frames import each_row
from debias_impact.lexicon.matching import in_subsets
from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Table
from debias_impact.report.rows import at_highest_rate, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.tables.changes import explain_marks, format_changes, grid_blocks
from debias_impact.report.text.captions import (
    describe_change,
    make_caption,
)


def count_entries(selection: Selection, entries: list[str], match: str) -> dict[str, int]:
    """How many examples have each word or phrase, in the chosen tasks whose text is available."""
    results, counts = selection.results, dict.fromkeys(entries, 0)
    for task in selection.tasks:
        for split in results.task(task).splits:
            if (texts := results.texts(task, split)) is None:
                continue
            # One pass finds the few rows that are worth a pass for each entry.
            texts = texts[in_subsets(texts, {"any": entries}, match)["any"]]
            for entry, mask in in_subsets(texts, {e: [e] for e in entries}, match).items():
                counts[entry] += int(mask.sum())
    return counts


def typed_table(selection: Selection, entries: list[str], match: str) -> Table | Absent:
    """Tabulates each method's change in score on the examples that have any of `entries`."""
    cells = selection.narrow(  # `detail` adds the columns from which the caption is written
        selection.results.typed_subset(
            entries, match=match, tasks=selection.tasks, against=selection.against, detail=True
        )
    )
    cells = selection.titled(at_highest_rate(cells[cells["seeds"] > 0]))
    if cells.empty:
        return Absent(NEEDS_PAIR)
    sizes = cells.groupby("task_title")["n"].transform("max")
    shown = cells.assign(
        task_title=[
            f"{row.task_title} (n = {n:,})" for row, n in zip(each_row(cells), sizes, strict=True)
        ],
        subset_title=cells["arm_title"],  # the grid has a column per subset; here, per method
        group="Your subset",
    )
    blocks = grid_blocks(shown, format_changes(shown), "group")
    key = (
        f"{describe_change(selection, cells)}, on the examples that match (by {match}) any of: "
        f"{', '.join(entries)}. {explain_marks(selection, blocks)} The correction covers this "
        "subset alone, not the other word lists that were tried."
    )
    return Table(
        "typed_subset",
        "Change in score on your subset",
        make_caption(selection, key, cells),
        without_titles(cells),
        blocks,
        wide=True,
    )
