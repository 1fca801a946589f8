"""What every caption says about where its numbers come from."""

import pandas as pd

from debias_impact.report.exhibits import Caption
from debias_impact.report.rows import distinct
from debias_impact.report.selection import Selection, tasks_behind
from debias_impact.report.text.bias_notes import split_sentences
from debias_impact.report.text.flaws import describe_flaws
from debias_impact.report.text.words import counted, listed
from debias_impact.report.titles import metric_title
from debias_impact.results import AVERAGE, BASELINE, BIAS_TESTS, POOLED, Plan, verdicts

EXACT_COUNTS = "Counts are exact, so they have no interval."
CORRECTED = "Verdicts are corrected for the number of tests, and the intervals are not."
NEGLIGIBLE_KEY = f"Negligible: the whole interval lies within ±{verdicts.MARGIN:g} point."
_SOURCES = {
    "compare": "Checkpoints that were fine-tuned elsewhere",
    "import": "Imported predictions",
}


def make_caption(
    selection: Selection, key: str, rows: pd.DataFrame, interval: str | None = None
) -> Caption:
    """`key`, with the origin and the flaws of the runs behind `rows`.

    `interval` is a sentence to use where the intervals are not those of `Results.table`.
    """
    plan = selection.results.plan
    tasks = tasks_behind(rows) if "task" in rows else set(selection.tasks)
    origin = [
        *_across_tasks(selection, rows),
        *_bias_tests(selection, rows),
        *[f"Subsets: {view}." for view in _values(rows, "view_title")[:1] if plan.views],
        *(_training(selection, one, tasks) for one in selection.results.plans),
        *_seeds(selection, rows, interval),
    ]
    return Caption(key, describe_flaws(selection, tasks, rows), " ".join(origin))


def describe_change(selection: Selection, cells: pd.DataFrame) -> str:
    """Such as "Change in accuracy against the baseline, in points"."""
    return f"Change in {name_metric(cells)} against {name_reference(selection, cells)}, in points"


def name_metric(cells: pd.DataFrame) -> str:
    metrics = distinct(cells["metric"])
    return metric_title(metrics[0] if len(metrics) == 1 else "")


def name_reference(selection: Selection, rows: pd.DataFrame) -> str:
    labels = [label for labels in _values(rows, "reference") for label in labels.split(", ")]
    if all(label.partition(" (")[0] == BASELINE for label in labels):
        return "the baseline"
    return listed(dict.fromkeys(map(selection.label_title, labels)))


def _values(rows: pd.DataFrame, column: str) -> list[str]:
    return distinct(rows[column].dropna()) if column in rows else []


def _across_tasks(selection: Selection, rows: pd.DataFrame) -> list[str]:
    sentences, shown = [], _values(rows, "task")
    if POOLED in shown:
        pooled = rows[rows["task"] == POOLED]
        for kind, is_bias in (("Pooled", False), ("Pooled bias", True)):
            has_test = pooled["test"].notna() if "test" in pooled else pooled["task"].isna()
            if tasks := tasks_behind(pooled[has_test == is_bias]):
                titles = [selection.task_title(name) for name in selection.tasks if name in tasks]
                sentences.append(f"{kind}: {listed(titles)}, weighted by their examples.")
    if AVERAGE in shown:
        sentences.append("Average: over the tasks whose subset has at least 100 examples.")
    return sentences


def _bias_tests(selection: Selection, rows: pd.DataFrame) -> list[str]:
    """What the tests need said: their wording, their unit, their groups and what they miss."""
    sentences = []
    for test in map(BIAS_TESTS.__getitem__, _values(rows, "test")):
        of_test = rows[rows["test"] == test.name]
        facts = [test.caption] if test.caption else []
        if "templates" in _values(of_test, "split") and selection.results.plan.template_wording:
            facts.append(f"They are worded “{selection.results.plan.template_wording}”")
        groups = "".join(f" ({names})" for names in _values(of_test, "groups"))
        facts += _shared_notes(of_test)
        if facts or groups:
            sentences.append(f"{test.title}{groups}" + (f": {' '.join(facts)}" if facts else "."))
    if any(verdicts.AT_HEAD in note for note in _values(rows, "note")):
        unseen = rows[rows["note"].str.contains(verdicts.AT_HEAD, regex=False, na=False)]
        methods = listed(map(selection.method_title, distinct(unseen["method"])))
        sentences.append(f"Tests of the encoder skip the task head, and so cannot see {methods}.")
    return sentences


def _shared_notes(rows: pd.DataFrame) -> list[str]:
    """The sentences that are in every row's note, and so speak of the test."""
    notes = distinct(rows["note"].fillna("")) if "note" in rows else [""]
    return [text for text in split_sentences(notes[0]) if all(text in note for note in notes)]


def _training(selection: Selection, plan: Plan, shown: set[str]) -> str:
    results = selection.results
    models = list(filter(None, dict.fromkeys(run.model for run in plan.runs))) or list(
        filter(None, [plan.model])
    )
    if plan.source in _SOURCES:
        named = f" ({listed(models)})" if models else ""
        return f"{_SOURCES[plan.source]}{named}; their training rows are not recorded."
    rows = [
        f"{selection.task_title(task.name)} {task.train_rows:,}"
        + (f" (a sample of {task.full_train_rows:,})" if task.full_train_rows else "")
        for task in plan.tasks
        if task.name in shown and task.train_rows is not None and results.finished_runs(task.name)
    ]
    return (
        f"Model{'s' * (len(models) > 1)}: {listed(models)}. "
        f"Training rows: {', '.join(rows) or 'not recorded'}."
    )


def _seeds(selection: Selection, rows: pd.DataFrame, interval: str | None) -> list[str]:
    plan = selection.results.plan
    paired = [int(seeds) for seeds in _values(rows, "seeds") if int(seeds) > 0]
    if paired:
        fewest, most = min(paired), max(paired)
        seeds = counted(most, "seed") if fewest == most else f"{fewest} to {most} seeds"
        return [f"{seeds}.", interval or _interval(fewest, most)]
    planned = f"The study has {counted(len({run.seed for run in plan.runs}), 'seed')}."
    return list(filter(None, [planned if plan.source == "training" else "", interval]))


def _interval(fewest: int, most: int) -> str:
    if most == 1:
        return (
            "Intervals are 95% jackknife intervals over examples only: with one seed they speak "
            "of these models, not of the method."
        )
    exception = "; those with one seed cover examples only" if fewest == 1 else ""
    return f"Intervals are 95% and cover both examples and seeds{exception}."
