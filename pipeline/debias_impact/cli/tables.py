"""Printing the report's tables."""

from collections.abc import Callable
from typing import Literal

import pandas as pd

from debias_impact.cli.printing import align_rows, print_frame, printable, say
from debias_impact.report.exhibits import Table
from debias_impact.report.render.tabular import latex_table, markdown_table, sections
from debias_impact.report.selection import Selection
from debias_impact.report.text.bias_notes import place_notes
from debias_impact.report.text.numbers import UNDEFINED
from debias_impact.results import Results

Listing = Callable[[Selection, pd.DataFrame, bool], Table]


def print_table(
    results: Results,
    rows: pd.DataFrame,
    listing: Listing,
    format: Literal["text", "csv", "json", "latex", "markdown"],
) -> None:
    """Prints `rows` whole as CSV or JSON, or else as their `listing`, with its key as a message."""
    if format == "csv" or format == "json":
        print_frame(rows, format)
    elif not rows.empty:
        selection = Selection(results)
        table = listing(selection, selection.titled(rows), False)
        render = {"text": _text_table, "latex": latex_table, "markdown": markdown_table}[format]
        print("\n".join(map(render, table.blocks)), end="")
        say(table.caption.key)
        if "test" in rows:
            for note in place_notes(rows):
                say(note)


def print_summary(results: Results, lines_used: int = 0) -> None:
    """What the study found, for the end of a command that has printed `lines_used` lines."""
    from debias_impact.report.tables.listings import changes_listing

    print_table(results, results.table(), changes_listing, "text")


def _text_table(block: pd.DataFrame) -> str:
    cells = [list(map(_typed, row)) for row in block.to_numpy().tolist()]
    return "".join(
        f"{printable(heading)}\n{align_rows(list(block.columns), cells[members])}\n\n"
        for heading, members in sections(block)
    )


def _typed(cell: object) -> object:
    """A cell as one would type it: with a hyphen for a minus, and blank where undefined."""
    if not isinstance(cell, str):
        return cell
    return type(cell)("" if cell == UNDEFINED else cell.replace("−", "-"))
