"""Printing a result table row by row, with its notes. `summary.py` is the short form.

A *listing* is a function that lays out rows of results as a table for people to read, in blocks
with headings and a caption. It takes a `Selection`, a study narrowed to some tasks and methods.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import pandas as pd

from debias_impact.cli.printing import align_rows, as_typed, print_frame, printable, say
from debias_impact.cli.summary import print_costs, say_nothing_to_show
from debias_impact.report.exhibits import Table
from debias_impact.report.render.tabular import latex_table, markdown_table, sections
from debias_impact.report.rows import without_titles
from debias_impact.report.selection import Selection, tasks_behind
from debias_impact.report.text.bias_notes import place_notes
from debias_impact.results import COMBINED_TASKS, Results

Listing = Callable[[Selection, pd.DataFrame, bool], Table]


def print_table(
    results: Results,
    rows: pd.DataFrame,
    listing: Listing,
    format: Literal["text", "csv", "json", "latex", "markdown"],
) -> None:
    """Prints `rows` as raw CSV or JSON, or else as laid out by `listing`.

    A listing's explanation of how to read it, and any notes of bias tests, go to standard error.
    """
    if format == "csv" or format == "json":
        print_frame(without_titles(rows), format)
    elif not rows.empty:
        selection = Selection(results)
        table = listing(selection, selection.titled(rows), False)
        renderers: dict[str, Callable[[pd.DataFrame], str]] = {
            "text": partial(_text_table, selection),
            "latex": latex_table,
            "markdown": markdown_table,
        }
        print("\n".join(map(renderers[format], table.blocks)), end="")
        say(table.caption.key)
        if "test" in rows:
            for note in place_notes(rows):
                say(note)


def print_summary(results: Results, lines_used: int = 0) -> None:
    """Prints what the study found, at the end of a command that has printed `lines_used` lines."""
    print_costs(Selection(results), lines_used)


def say_why_empty(results: Results, tasks: list[str], *, of_slopes: bool) -> None:
    """Tells the user why a table has no rows. `tasks` are those that they asked for."""
    if set(COMBINED_TASKS) & set(tasks):
        say(
            "Nothing to show: a row across tasks needs finished runs on two tasks, and is of their "
            "main metric. Pooled costs take only tasks that were learned and lead with accuracy."
        )
    elif of_slopes:
        say_nothing_to_show(results, "a method at two or more rates or settings")
    else:
        say_nothing_to_show(results, "a method and its reference")


def say_caveats(results: Results, rows: pd.DataFrame, tasks: list[str], methods: list[str]) -> None:
    """Prints the caveats of the tasks and methods asked for, and of those that `rows` rest on."""
    if set(COMBINED_TASKS) & set(tasks):
        # An unfinished task counts too: it may be missing from the rows for that reason.
        unfinished = [run.task for run in results.run_rows() if run.state != "done"]
        tasks = list({*tasks, *tasks_behind(rows), *unfinished} - set(COMBINED_TASKS))
    labels = set(rows.get("reference", ()))
    references = [arm.method for arm in results.arms() if arm.label in labels]
    for caveat in results.caveats(tasks, methods and [*methods, *references]):
        say(f"Note: {caveat}")


def _text_table(selection: Selection, block: pd.DataFrame) -> str:
    """One block of a listing as plain text, with an aligned table under each heading."""
    if selection.results.plan.source != "training":
        block = _for_outside_models(selection, block)
    cells = [list(map(as_typed, row)) for row in block.to_numpy().tolist()]
    return "".join(
        f"{printable(heading)}\n{align_rows(list(block.columns), cells[members])}\n\n"
        for heading, members in sections(block)
    )


def _for_outside_models(selection: Selection, block: pd.DataFrame) -> pd.DataFrame:
    """Adapts a listing to models that were not trained here, but compared or imported.

    It drops the seeds if there is only one and the task if it has no name, and heads the column
    `arm` (the model compared) "method".
    """
    if (block["seeds"] <= 1).all():
        block = block.drop(columns="seeds")
    if selection.has_no_task_name:
        headings = block.index.to_frame().drop(columns=["task", "split"], errors="ignore")
        block = block.set_axis(pd.MultiIndex.from_frame(headings))
    return block.rename(columns={"arm": "method"})
