"""`table`: the differences by subset, or in bias scores."""

from typing import Annotated, Literal

import typer

from debias_impact.errors import InputError, unknown

Filter = list[str] | None


def command(
    results: Annotated[
        list[str],
        typer.Argument(help="Study folders, .duckdb files or shipped studies, side by side."),
    ],
    metric: Annotated[
        str | None, typer.Option(help="A metric, or 'all'. Default: each task's main one.")
    ] = None,
    against: Annotated[str, typer.Option(help="The method to compare with.")] = "baseline",
    bias: Annotated[bool, typer.Option("--bias", help="Bias scores instead.")] = False,
    slopes: Annotated[
        bool, typer.Option("--slopes", help="Slopes over the rate and other sweeps instead.")
    ] = False,
    view: Annotated[
        str | None, typer.Option(help="Another stored lexicon/matching, such as builtin/substring.")
    ] = None,
    task: Annotated[Filter, typer.Option(help="Only this task; may be repeated.")] = None,
    method: Annotated[Filter, typer.Option(help="Only this method; may be repeated.")] = None,
    subset: Annotated[Filter, typer.Option(help="Only this subset; may be repeated.")] = None,
    margin: Annotated[
        float, typer.Option(metavar="POINTS", help="A change surely below this is negligible.")
    ] = 1.0,
    full: Annotated[
        bool, typer.Option("--full", help="Every row, in place of the summary.")
    ] = False,
    format: Annotated[
        Literal["text", "csv", "json", "latex", "markdown"],
        typer.Option(help="csv and json have every column."),
    ] = "text",
) -> None:
    """Print what each method cost on each subset, with 95% intervals."""
    from debias_impact.cli import tables
    from debias_impact.cli.printing import say, say_view
    from debias_impact.report.tables import listings
    from debias_impact.results import BASELINE, COMBINED_TASKS, open_results

    if bias and (slopes or metric or view or subset):
        raise InputError(
            "--bias is a table of its own. Leave out --slopes, --metric, --view and --subset."
        )
    if slopes and (metric or against != BASELINE):
        raise InputError("Slopes are of the main metric. Leave out --metric and --against.")
    study = open_results(*results)
    known_subsets = list(study.subset_sizes(view)["subset"].unique()) if subset else []
    for name in set(subset or ()) - set(known_subsets):
        raise unknown("subset", name, known_subsets)
    listing: tables.Listing
    if bias:
        frame, listing = study.bias(task, method, against), listings.bias_listing
    elif slopes:
        frame, listing = study.slopes(view, task, method, margin), listings.slopes_listing
    else:
        frame = study.table(metric, against, view, task, method, margin=margin)
        listing = listings.changes_listing
    frame = frame[frame["subset"].isin(subset)] if subset else frame
    tables.print_table(study, frame, listing, format)
    if study.plan.views and not (bias or frame.empty):
        say_view(study.view(view))
    unfinished = [run.task for run in study.run_rows() if run.state != "done"]
    is_across_tasks = bool(set(COMBINED_TASKS) & set(task or ()))
    if frame.empty and is_across_tasks:
        say(
            "Nothing to show: a row across tasks needs finished runs on two tasks, and is of their "
            "main metric. Pooled costs take only tasks that were learned and lead with accuracy."
        )
    elif frame.empty:
        needs = (
            "a method at two or more rates or settings" if slopes else "a method and its reference"
        )
        advice = " `debias-impact status RESULTS` shows what is missing." * bool(unfinished)
        say(f"Nothing to show: this needs finished runs of {needs}.{advice}")
    shown_tasks = task
    if task and is_across_tasks:
        # An unfinished task counts too: it may be missing from the rows for that reason.
        combined = [name for names in frame["tasks"].dropna() for name in names.split(", ")]
        shown_tasks = list({*task, *combined, *unfinished} - set(COMBINED_TASKS))
    references = [
        arm.method for arm in study.arms() if arm.label in set(frame.get("reference", ()))
    ]
    for caveat in study.caveats(shown_tasks, method and [*method, *references]):
        say(f"Note: {caveat}")
