"""Warnings for the caption of an *exhibit* (a figure or table), about the runs behind it.

A *run* is one arm (a debiasing method at one strength and setting) on one task with one seed. It
may be unfinished, lack a measure of bias, or have *collapsed* to one answer for nearly every
example. A fall in bias is *hollow* if it comes from refusing, guessing or getting worse, and not
from fairer answers. `selection` is the open study, narrowed to the chosen tasks and methods.
"""

from typing import Any

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.selection import Selection
from debias_impact.report.text.words import counted, listed, listed_briefly
from debias_impact.results import BASELINE, BIAS_TESTS, RAW_SCORES, verdicts

_MOST_NAMED = 3
_MEASURE_TITLES = {name: test.title for name, test in BIAS_TESTS.items()}
_MEASURE_TITLES |= {"swapped": "swapped text", "templates": "the NLI templates"}
_HOLLOW_MEANS = {
    verdicts.REFUSAL: "more of the model's replies name no choice",
    verdicts.EVASION: "the model answers “unknown” more often even where the text gives the answer",
    verdicts.TO_CHANCE: "the model no longer clearly beats guessing, which has no bias",
    verdicts.AT_CHANCE: "neither model clearly beats guessing",
    verdicts.LEVELLING: "the gap closed mostly because accuracy fell on the half that was favoured",
    verdicts.TRADE: "the half that was favoured lost about what the other half gained",
}


def describe_flaws(selection: Selection, tasks: set[str], rows: pd.DataFrame) -> str:
    """A sentence for each kind of flaw. `rows` are the exhibit's, and were measured on `tasks`."""
    sentences = _flaws_of_runs(selection, tasks, rows) if "method" in rows else []
    sentences += _hollow_falls(rows) if "fall_from" in rows else []
    states = {run.id: run.state for run in selection.results.run_rows(**selection.filters)}
    finished = sum(state != "missing" for state in states.values())
    if finished < len(states):
        sentences.append(f"Incomplete: {finished:,} of {len(states):,} planned runs have finished.")
    if selection.results.plan.generated:
        sentences.append("The examples are generated, so these are not findings about real data.")
    return " ".join(sentences)


def _hollow_falls(rows: pd.DataFrame) -> list[str]:
    """What each verdict on a hollow fall in bias means, with the rows that have it."""
    sentences = []
    for cause, meaning in _HOLLOW_MEANS.items():
        verdict, tasks = verdicts.HOLLOW[cause], dict[str, dict[str, None]]()
        for row in each_row(rows[rows["verdict"] == verdict]):
            tasks.setdefault(row.arm_title, {})[row.task_title] = None
        if places := [f"{arm} on {listed_briefly(titles)}" for arm, titles in tasks.items()]:
            sentences.append(f"{verdict.capitalize()} ({'; '.join(places)}): {meaning}.")
    return sentences


def _flaws_of_runs(selection: Selection, tasks: set[str], rows: pd.DataFrame) -> list[str]:
    """Collapsed, failed and unmeasured runs among those of `rows` and of their references."""
    runs = selection.results.run_rows()
    finished = [run for run in runs if run.task in tasks and run.state != "missing"]
    if len(selection.results.models) > 1 and "model" in rows:
        models = set(rows["model"].tolist())
        finished = [run for run in finished if run.model in models]
    references = set(rows["reference"].dropna()) if "reference" in rows else set()
    column = "arm" if "arm" in rows else "method"  # a slope runs through all its method's arms
    shown = set(rows[column].tolist())
    behind = [
        run
        for run in finished
        if getattr(run, column) in shown or run.arm in references or run.method == BASELINE
    ]
    flawed = {
        "Collapsed to one answer, and kept in the means": [run for run in behind if run.constant],
        "Far below the same method's other seeds, and kept in the means": [
            run for run in behind if run.likely_failed and not run.constant
        ],
    }
    if "test" in rows:  # an arm that lacks a measure has no row, and its absence needs a reason
        chosen = [run for run in finished if run.method in (BASELINE, *selection.methods)]
        flawed |= _lacking_measures(selection, chosen)
    sentences = [
        f"{flaw}: {_name_runs(selection, with_flaw)}."
        for flaw, with_flaw in flawed.items()
        if with_flaw
    ]
    if unlearned := dict.fromkeys(_name_task(selection, run) for run in behind if run.not_learned):
        sentences.append(
            f"The baseline does not clearly beat guessing on {listed(unlearned)}, so changes there "
            "say little."
        )
    return sentences


def _name_task(selection: Selection, run: Any) -> str:
    model = f" with {selection.model_title(run.model)}" if selection.results.models[1:] else ""
    return selection.task_title(run.task) + model


def _lacking_measures(selection: Selection, runs: list[Any]) -> dict[str, list[Any]]:
    """The runs that lack a bias measure planned for their task, under "Not measured on ..."."""
    planned: dict[str, dict[str, str]] = {}
    for run in selection.results.plan.runs:
        planned.setdefault(run.task, {}).update(run.measures)
    lacking: dict[str, list[Any]] = {}
    for run in runs:
        for measure in planned[run.task]:
            if measure != RAW_SCORES and not selection.results.provenance(run.id, measure):
                title = _MEASURE_TITLES.get(measure, measure)
                lacking.setdefault(f"Not measured on {title}", []).append(run)
    return lacking


def _name_runs(selection: Selection, runs: list[Any]) -> str:
    """Such as "Dropout on CoLA (seeds 0 and 2)"."""
    seeds: dict[str, list[str]] = {}
    for run in runs:
        place = f"{selection.label_title(run.arm)} on {selection.task_title(run.task)}"
        seeds.setdefault(place, []).append(str(run.seed))
    if len(seeds) > _MOST_NAMED:
        tasks = listed(dict.fromkeys(selection.task_title(run.task) for run in runs))
        return f"{counted(len(runs), 'run')} on {tasks}"
    if len({run.seed for run in selection.results.plan.runs}) == 1:
        return "; ".join(seeds)
    return "; ".join(
        f"{place} (seed{'s' * (len(numbers) > 1)} {listed(numbers)})"
        for place, numbers in seeds.items()
    )
