"""`power`: the seeds or examples that a study needs to find a change of a given size.

This is a power analysis, at 80% power. Columns named `gap_*` give the same for the *excess* change,
a subset's change in score minus the whole set's.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from debias_impact.cli.printing import FormatOption, print_frame, say, say_view

if TYPE_CHECKING:
    import pandas as pd

    from debias_impact.results import Results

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
_HEADINGS_WITHOUT_SEEDS = {"detectable": "finds now", "examples_needed": "examples needed"}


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
    from debias_impact.report.titles import Titles
    from debias_impact.results import open_results

    study = open_results(results)
    table, titles = study.power(detect, view, task, method, subset), Titles(study)
    # Two imported models are all that there is: nobody can train them again with other seeds.
    has_seeds = study.plan.source == "training" or bool((table["seeds"] > 1).any())
    if format == "text":
        table = _text_columns(study, table, "gap_" if excess else "", has_seeds=has_seeds)
        table = table.drop(columns=["task", "split"]) if titles.has_no_task_name else table
    print_frame(table, format)
    if table.empty:
        say("Nothing to show: this needs finished runs of a method and the baseline.")
        return
    _explain(study, detect, excess=excess, has_seeds=has_seeds)
    if titles.has_word_subsets:
        say_view(study.view(view))


def _text_columns(
    study: Results, table: pd.DataFrame, prefix: str, *, has_seeds: bool
) -> pd.DataFrame:
    """The columns that say something about this study, under their headings."""
    is_shown = {
        "model": len(study.models) > 1,
        "seeds": has_seeds,
        "hold_out_needed": study.plan.is_fine_tuned,
    }
    place = [column for column in _PLACE if is_shown.get(column, True)]
    headings = {
        f"{prefix}{column}": heading
        for column, heading in (_HEADINGS if has_seeds else _HEADINGS_WITHOUT_SEEDS).items()
        if is_shown.get(column, True)
    }
    return table.dropna(subset=f"{prefix}verdict")[[*place, *headings]].rename(columns=headings)


def _explain(study: Results, points: float, *, excess: bool, has_seeds: bool) -> None:
    """Prints what the table's columns mean."""
    value = "excess change (a subset's change minus the whole set's)" if excess else "change"
    say(
        f"A study finds a true {points:g}-point {value} if its interval excludes 0 four times in "
        "five, before correction for the number of tests. 'Finds now' is the smallest that this "
        "study finds."
    )
    if has_seeds:
        say(
            "'At best' is the smallest that any number of seeds would find on these examples, and "
            "'seeds needed' is for these examples too. 'Or examples' is the size of the subset "
            "that would do instead, with today's seeds unless 'with seeds' gives more."
        )
    else:
        say(
            "'Examples needed' is the size of the subset that would do. It is blank where there "
            "are enough, or too few to estimate it from."
        )
    if study.plan.is_prompted:
        from debias_impact.report.text.captions import MORE_ROWS, SEED_MEANS

        say(f"{SEED_MEANS} {MORE_ROWS}")
    if study.plan.is_fine_tuned:
        say(
            "'hold_out' is the value of that key of [training] which would bring so many examples. "
            "It is blank where the training set cannot spare them."
        )
    if not excess:
        say("--excess gives the same for a subset's change minus the whole set's.")
