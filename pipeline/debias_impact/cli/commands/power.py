"""`power`: the seeds or examples that a study needs to find a change of a given size."""

from typing import Annotated

import typer

from debias_impact.cli.printing import FormatOption, print_frame, say, say_view

Filter = list[str] | None
_PLACE = ["task", "split", "model", "subset", "n", "seeds"]
_HEADINGS = {
    "detectable": "finds now",
    "detectable_at_best": "at best",
    "seeds_needed": "seeds needed",
    "examples_needed": "or examples",
    "examples_seeds": "with seeds",
    "hold_out_needed": "hold_out",
    "verdict": "verdict",
}


def command(
    results: Annotated[str, typer.Argument(help="A study folder, .duckdb file or shipped study.")],
    detect: Annotated[
        float, typer.Option(metavar="POINTS", help="The size of the change to be found.")
    ],
    excess: Annotated[
        bool,
        typer.Option(
            "--excess",
            help="Answer for a subset's change minus the whole set's. csv and json have both.",
        ),
    ] = False,
    task: Annotated[Filter, typer.Option(help="Only this task. Repeatable.")] = None,
    method: Annotated[Filter, typer.Option(help="Use only this method's runs. Repeatable.")] = None,
    subset: Annotated[Filter, typer.Option(help="Only this subset. Repeatable.")] = None,
    view: Annotated[
        str | None, typer.Option(help="Other stored subsets, such as kaneko/substring.")
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Per task and subset: the seeds, or the examples, needed to find a change."""
    from debias_impact.results import open_results

    study = open_results(results)
    is_trained = study.plan.source == "training"
    table = study.power(detect, view, task, method, subset)
    if format == "text":
        prefix = "gap_" if excess else ""
        headings = {f"{prefix}{column}": heading for column, heading in _HEADINGS.items()}
        table = table.dropna(subset=f"{prefix}verdict")[[*_PLACE, *headings]]
        hidden = [] if len(study.models) > 1 else ["model"]
        hidden += [] if is_trained else [f"{prefix}hold_out_needed"]
        table = table.drop(columns=hidden).rename(columns=headings)
    print_frame(table, format)
    if table.empty:
        say("Nothing to show: this needs finished runs of a method and the baseline.")
        return
    _explain(detect, excess=excess, is_trained=is_trained)
    if study.plan.views:
        say_view(study.view(view))


def _explain(points: float, *, excess: bool, is_trained: bool) -> None:
    value = "excess change (a subset's change minus the whole set's)" if excess else "change"
    say(
        f"A study finds a true {points:g}-point {value} if its interval excludes 0 four times in "
        "five, before correction for the number of tests. 'Finds now' is the smallest that this "
        "study finds, and 'at best' the smallest that any number of seeds would find on these "
        "examples. 'Seeds needed' is for these examples. 'Or examples' is the size of the subset "
        "that would do, with today's seeds unless 'with seeds' gives more."
    )
    if is_trained:
        say(
            "'hold_out' is the value of that key of [training] which would bring so many examples. "
            "It is blank where the training set cannot spare them."
        )
    if not excess:
        say("--excess gives the same for a subset's change minus the whole set's.")
