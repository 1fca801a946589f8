"""`slices`: searches for the examples on which a debiasing method loses most.

A *slice* is the examples with one value of a column, or with a pair of values from two columns.
"""

from typing import Annotated

import typer

from debias_impact.cli.printing import FullOption, TableFormatOption, say

Filter = list[str] | None


def command(
    results: Annotated[str, typer.Argument(help="A study folder or a .duckdb file.")],
    metric: Annotated[
        str | None, typer.Option(help="Search this metric in place of the main one, or 'all'.")
    ] = None,
    against: Annotated[str, typer.Option(help="The method to compare with.")] = "baseline",
    task: Annotated[Filter, typer.Option(help="Only this task; may be repeated.")] = None,
    method: Annotated[Filter, typer.Option(help="Only this method; may be repeated.")] = None,
    top: Annotated[int, typer.Option(help="The most slices for each method and task.")] = 20,
    full: FullOption = False,
    format: TableFormatOption = "text",
) -> None:
    """Find the values of any column, and pairs of them, on which a method loses most."""
    from debias_impact.cli import summary, tables
    from debias_impact.report.selection import Selection
    from debias_impact.report.tables.slices import describe_search, slices_answer, slices_listing
    from debias_impact.results import open_results

    study = open_results(results)
    rows, selection = (
        study.slices(metric, against, task, method, top, detail=True),
        Selection(study),
    )
    if format == "text" and not full:
        summary.print_slices(selection, rows)
        return
    tables.print_table(study, rows, slices_listing, format)
    say(f"{slices_answer(selection, rows)} {describe_search(rows)}".strip())
    tables.say_caveats(study, rows, task or [], method or [])
