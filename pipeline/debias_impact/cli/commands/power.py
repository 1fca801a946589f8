"""`power`: the seeds that a study needs to find a change of a given size."""

from typing import Annotated

import typer

from debias_impact.cli.printing import FormatOption, print_frame, say, say_view

Filter = list[str] | None
_SHOWN = {
    "task": "task",
    "split": "split",
    "model": "model",
    "subset": "subset",
    "n": "n",
    "seeds": "seeds",
    "detectable": "finds now",
    "detectable_at_best": "at best",
    "seeds_needed": "seeds needed",
    "gap_seeds_needed": "for the gap",
    "verdict": "verdict",
}


def command(
    results: Annotated[str, typer.Argument(help="A study folder, .duckdb file or shipped study.")],
    detect: Annotated[float, typer.Option(metavar="POINTS", help="The change to be found.")],
    task: Annotated[Filter, typer.Option(help="Only this task; may be repeated.")] = None,
    method: Annotated[Filter, typer.Option(help="Go by this method's runs; repeatable.")] = None,
    subset: Annotated[Filter, typer.Option(help="Only this subset; may be repeated.")] = None,
    view: Annotated[str | None, typer.Option(help="Another stored lexicon/matching.")] = None,
    format: FormatOption = "text",
) -> None:
    """Per task and subset: the seeds needed to find a change, or that no number would do."""
    from debias_impact.results import open_results

    study = open_results(results)
    table = study.power(detect, view, task, method, subset)
    if format == "text":
        table = table[list(_SHOWN)].rename(columns=_SHOWN)
        table = table if len(study.models) > 1 else table.drop(columns="model")
    print_frame(table, format)
    if table.empty:
        say("Nothing to show: this needs finished runs of a method and the baseline.")
        return
    say(
        f"'Seeds needed' give a true {detect:g}-point change an interval that excludes 0 four "
        "times in five, before correction for the number of tests. 'For the gap' is the same for "
        "a subset's change minus that of all. 'Finds now' is the smallest change that today's "
        "seeds find so often, and 'at best' what any number could find on these examples."
    )
    if study.plan.views:
        say_view(study.view(view))
