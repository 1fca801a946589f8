"""`table`: what each method changed, in the task score by subset or in the bias.

By default it prints a summary in sentences. Filters, --full and other formats list the rows. A
*view* is a lexicon and a kind of word matching, which define the subsets.
"""

from typing import Annotated

import typer

from debias_impact.cli.printing import FullOption, TableFormatOption, say_view
from debias_impact.errors import InputError, unknown

Filter = list[str] | None


def command(
    results: Annotated[
        list[str],
        typer.Argument(help="Study folders, .duckdb files or shipped studies, side by side."),
    ],
    metric: Annotated[
        str | None, typer.Option(help="Every row of this metric, or of 'all' metrics.")
    ] = None,
    against: Annotated[str, typer.Option(help="The method to compare with.")] = "baseline",
    bias: Annotated[
        bool, typer.Option("--bias", help="Show the bias measures, not the task scores.")
    ] = False,
    slopes: Annotated[
        bool, typer.Option("--slopes", help="Show how the score moves with the rate or a setting.")
    ] = False,
    view: Annotated[
        str | None, typer.Option(help="Other word lists or matching, such as builtin/substring.")
    ] = None,
    task: Annotated[Filter, typer.Option(help="Only this task; may be repeated.")] = None,
    method: Annotated[Filter, typer.Option(help="Only this method; may be repeated.")] = None,
    subset: Annotated[Filter, typer.Option(help="Only this subset; may be repeated.")] = None,
    margin: Annotated[
        float,
        typer.Option(
            metavar="POINTS", help="A change whose interval lies within ± this is negligible."
        ),
    ] = 1.0,
    full: FullOption = False,
    format: TableFormatOption = "text",
) -> None:
    """Say what each method cost and who pays. A filter or --full lists the rows instead."""
    from debias_impact.cli import summary
    from debias_impact.report.selection import Selection
    from debias_impact.results import BASELINE, open_results

    if bias and (slopes or metric or view or subset):
        raise InputError(
            "--bias is a table of its own. Leave out --slopes, --metric, --view and --subset."
        )
    if slopes and (metric or against != BASELINE):
        raise InputError("Slopes are of the main metric. Leave out --metric and --against.")
    study = open_results(*results)
    if not bias and against in study.methods and set(method or study.methods) == {against}:
        raise InputError(
            f"The only method to show, {against}, is also the reference. Leave out --against."
        )
    if format == "text" and not (full or slopes or metric or task or method or subset):
        selection = Selection(study, view=view, against=against, margin=margin)
        (summary.print_bias if bias else summary.print_costs)(selection)
        return
    # The summary needs none of these, and is quicker without them.
    from debias_impact.cli import tables
    from debias_impact.report.tables import listings

    known_subsets = list(study.subset_sizes(view)["subset"].unique()) if subset else []
    for name in set(subset or ()) - set(known_subsets):
        raise unknown("subset", name, known_subsets)
    listing: tables.Listing
    if bias:
        rows, listing = study.bias(task, method, against, detail=True), listings.bias_listing
    elif slopes:
        rows = study.slopes(view, task, method, margin, detail=True)
        listing = listings.slopes_listing
    elif Selection(study).is_alone:
        rows, listing = study.scores(metric, view, task), listings.scores_listing
    else:
        rows = study.table(metric, against, view, task, method, margin=margin, detail=True)
        listing = listings.changes_listing
    rows = rows[rows["subset"].isin(subset)] if subset else rows
    tables.print_table(study, rows, listing, format)
    if rows.empty:
        tables.say_why_empty(study, task or [], of_slopes=slopes)
    elif not bias and Selection(study).has_word_subsets:
        say_view(study.view(view))
    tables.say_caveats(study, rows, task or [], method or [])
