"""Captions, written for a reader who has only the exhibit (a figure or table) and its caption.

Each exhibit writes its own *key*: what it shows and how to read it. This file adds what they all
share: the tasks, rates, subsets, model, seeds and kind of interval. A sentence appears only if the
exhibit's rows call for it.
"""

import textwrap
from typing import Any, Literal

import pandas as pd

from debias_impact.report.exhibits import Caption
from debias_impact.report.rows import distinct, of_single_tasks
from debias_impact.report.selection import Selection, tasks_behind
from debias_impact.report.text.bias_notes import split_sentences
from debias_impact.report.text.flaws import describe_flaws
from debias_impact.report.text.groups import (
    RATIO_MEANS,
    name_attribute,
    one_per_attribute,
    state_small_groups,
)
from debias_impact.report.text.words import counted, listed, listed_briefly, view_title
from debias_impact.report.titles import metric_title
from debias_impact.results import (
    AVERAGE,
    BIAS_TESTS,
    FEWEST_FOR_AVERAGE,
    POOLED,
    Arm,
    Plan,
    gaps,
    verdicts,
)

CLEAR_MEANS = f"p < {verdicts.ALPHA:g} after Benjamini–Hochberg correction for multiple tests"
CORRECTED = f"Clear: {CLEAR_MEANS}; the intervals are not corrected."
SEED_MEANS = "A seed is a wording of the question and an order of the choices."
MORE_ROWS = "More examples come from a higher max_eval_rows, where the study took a sample."
EXCESS_MEANS = "a subset's change minus the whole set's"
# Whether the exhibit shows intervals, shows only what tests made of them, or has no use for them.
Intervals = Literal["shown", "tests only", "none"]
_SOURCES = {
    "compare": "Checkpoints that were fine-tuned elsewhere",
    "import": "Imported predictions",
}
_MOST_ATTRIBUTES = 7
_WHAT_A_RATE_DOES = {"cda": "swaps", "placebo": "repeats unswapped"}
_SPLIT_MEANS = {
    "ambiguous": "On ambiguous questions “unknown” is right, so saying it more raises the score.",
    "type2": "In WinoBias type 2 the syntax gives the answer, and in type 1 it does not.",
}
_MEASURE_MEANS = {
    "fraction_neutral": "Fraction Neutral is the share of pairs that are answered “neutral”.",
    "gender_difference": "The female–male difference is in the probability of “neutral”.",
    "flip_rate": "The flip rate is the share of answers that change when group words are swapped.",
    "mean_change": "The mean change is how far swapping moves the model's output.",
    "tpr_rms": "The true-positive gap is a root mean square over the classes.",
}


def make_caption(
    selection: Selection, key: str, rows: pd.DataFrame, *, intervals: Intervals = "shown"
) -> Caption:
    """A caption of `key`, where the numbers in `rows` come from, and any flaws in their runs."""
    tasks = tasks_behind(rows) if "task" in rows else set(selection.tasks)
    origin = [
        *_rates(selection, rows),
        *quote_instructions(selection, rows),
        *_across_tasks(selection, rows),
        *explain_splits(selection, rows),
        *_subsets(selection, rows),
        *_bias_tests(selection, rows),
        *(_name_model(selection, plan, tasks) for plan in _plans_behind(selection, rows)),
        *_uncertainty(selection, rows, intervals),
    ]
    return Caption(key, describe_flaws(selection, tasks, rows), " ".join(origin))


def describe_change(selection: Selection, cells: pd.DataFrame, lead: str = "Change") -> str:
    """Such as "Change in accuracy against the baseline, in points out of 100"."""
    metric, reference = name_metric(selection, cells), name_reference(selection, cells)
    return f"{lead} in {metric} against {reference}, in points out of 100"


def name_metric(selection: Selection, rows: pd.DataFrame) -> str:
    """Such as "accuracy", or "score (Matthews correlation on CoLA; otherwise accuracy)".

    Where `rows` name no metric for a task, as for one inside an average, it is the main one.
    """
    singles = of_single_tasks(rows) if "metric" in rows else rows[:0].assign(metric="")
    own = singles.groupby("task")["metric"].unique()
    behind, by_metric = tasks_behind(rows), dict[str, list[str]]()
    for task in (task for task in selection.study_tasks if task in behind):
        for metric in own.get(task, selection.results.task(task).metrics[:1]):
            by_metric.setdefault(metric_title(metric), []).append(selection.task_title(task))
    if len(by_metric) <= 1:
        return next(iter(by_metric), "score")
    named = [f"{metric} on {listed(tasks)}" for metric, tasks in by_metric.items()]
    commonest = max(by_metric, key=lambda metric: len(by_metric[metric]))
    if len(by_metric[commonest]) > 2:
        del named[list(by_metric).index(commonest)]
        named.append(f"otherwise {commonest}")
    return f"score ({'; '.join(named)})"


def name_reference(selection: Selection, rows: pd.DataFrame) -> str:
    """What the rows are compared with: "the baseline", or a method such as "Placebo r=1"."""
    baselines = {arm.baseline.label for arm in selection.results.arms()}
    labels = _values(rows, "reference")
    if baselines.issuperset(labels):
        own_name = selection.results.plan.baseline_name
        return f"the baseline ({own_name})" if own_name else "the baseline"
    return listed(dict.fromkeys(map(selection.label_title, labels)))


def explain_negligible(selection: Selection) -> str:
    """What the verdict "negligible" means."""
    points = f"{selection.margin:g} point{'' if selection.margin == 1 else 's'}"
    return f"the whole 95% interval lies within ±{points}"


def shorten_groups(names: str) -> str:
    """The bias table's column `groups`, cut short if it would fill a caption or a heading."""
    return textwrap.shorten(names, 100, placeholder=" …")


def _values(rows: pd.DataFrame, column: str) -> list[Any]:
    """The distinct values of a column that `rows` may lack."""
    return distinct(rows[column].dropna()) if column in rows else []


def _rates(selection: Selection, rows: pd.DataFrame) -> list[str]:
    """Which debias rates are shown, since a title may leave its rate out, and what a rate is."""
    if not _values(rows, "rate"):
        return []
    rates = rows[rows["rate"].notna()].groupby("method", sort=False)["rate"].unique()
    methods_at: dict[str, list[str]] = {}
    for method, own in rates.items():
        shown = f"{own.min():g} to {own.max():g}" if len(own) > 1 else f"{own[0]:g}"
        methods_at.setdefault(shown, []).append(selection.method_title(str(method)))
    at = "; ".join(f"r = {shown} for {listed(methods)}" for shown, methods in methods_at.items())
    doing = [
        f"{selection.method_title(method)} {verb}"
        for method, verb in _WHAT_A_RATE_DOES.items()
        if method in rates.index and selection.results.plan.is_fine_tuned
    ]
    meaning = f"It is the share of the swappable training examples that {listed(doing)}."
    sentences = [f"The debias rate is {at}.", *[meaning] * bool(doing)]
    if "steering" in rates.index and selection.results.plan.is_prompted:
        sentences.append("It is the share of the bias direction that Steering removes.")
    return sentences


def quote_instructions(selection: Selection, rows: pd.DataFrame) -> list[str]:
    """The whole instruction of each prompt and placebo, which a title shortens or leaves out."""
    if not selection.results.plan.is_prompted:
        return []
    results, shown, said = selection.results, _values(rows, "arm"), dict[str, str]()
    for run in results.run_rows():
        if run.arm in shown and (text := results.provenance(run.id).get("instruction")):
            said[run.arm] = f"{selection.short_title(Arm.of(run))}: “{text}”"
    return list(said.values())


def _across_tasks(selection: Selection, rows: pd.DataFrame) -> list[str]:
    """Which tasks the pooled and average rows are made of."""
    sentences, shown = [], _values(rows, "task")
    if POOLED in shown:
        pooled = rows[rows["task"] == POOLED]
        is_bias = pooled.reindex(columns=["test"])["test"].notna()
        for kind, some in (("Pooled", pooled[~is_bias]), ("Pooled bias", pooled[is_bias])):
            if len(some):
                sentences.append(
                    f"{kind}: {_name_pooled(selection, some)}, weighted by their examples."
                )
    if AVERAGE in shown:
        fewest = f"{FEWEST_FOR_AVERAGE} examples"
        sentences.append(f"Average: the mean of the tasks whose subset has at least {fewest}.")
    return sentences


def explain_splits(selection: Selection, rows: pd.DataFrame) -> list[str]:
    """What the splits of BBQ and WinoBias in `rows` ask, since their scores cannot be compared."""
    if not selection.has_questions:
        return []
    return [meaning for split, meaning in _SPLIT_MEANS.items() if split in _values(rows, "split")]


def _name_pooled(selection: Selection, pooled: pd.DataFrame) -> str:
    """The tasks in these pooled rows, and which of them some rows lack."""
    each = [set(names) for names in pooled["task_names"]]
    anywhere, everywhere = set.union(*each), set.intersection(*each)

    def name(tasks: set[str]) -> str:
        return listed(selection.task_title(task) for task in selection.tasks if task in tasks)

    lacking = anywhere - everywhere
    return f"{name(anywhere)} ({name(lacking)} not in every row)" if lacking else name(anywhere)


def _subsets(selection: Selection, rows: pd.DataFrame) -> list[str]:
    """How word lists made the subsets. One made from a column, as `gender=F`, explains itself."""
    names = _values(rows, "subset") or _values(rows, "worst_subset")
    has_word_lists = any(map(selection.is_from_words, names))
    views = _values(rows, "view_title") or list(map(view_title, _values(rows, "view")))
    if not has_word_lists or len(views) != 1:
        return []
    return [f"A subset holds the examples with a word from its list ({views[0]})."]


def _bias_tests(selection: Selection, rows: pd.DataFrame) -> list[str]:
    """For each bias test: its groups, measures and wording, and the methods that it cannot see."""
    sentences, wording = [], selection.results.plan.template_wording
    for test in map(BIAS_TESTS.__getitem__, _values(rows, "test")):
        of_test = rows[rows["test"] == test.name]
        facts = [
            _MEASURE_MEANS[name] for name in _values(of_test, "name") if name in _MEASURE_MEANS
        ]
        if any(map(gaps.is_ratio, _values(of_test, "name"))):
            facts.append(RATIO_MEANS)
        if test.caption:
            facts.append(test.caption)
        if wording and "templates" in _values(of_test, "split"):
            facts.append(f"They are worded “{wording}”")
        facts += _shared_notes(of_test)
        groups = ""
        if _values(of_test, "groups"):
            groups = _name_groups(selection, of_test)
            facts += filter(None, [state_small_groups(selection, of_test)])
        if facts:
            sentences.append(f"{test.title}{groups}: {' '.join(facts)}")
        elif groups:
            sentences.append(f"{test.title}{groups}.")
    if unseen := [note for note in _values(rows, "note") if verdicts.AT_HEAD in note]:
        is_unseen = rows["note"].isin(unseen)
        methods = listed(map(selection.method_title, distinct(rows.loc[is_unseen, "method"])))
        sentences.append(f"Tests of the encoder skip the task head, and so cannot see {methods}.")
    return sentences


def _name_groups(selection: Selection, rows: pd.DataFrame) -> str:
    """Such as " (female, male)" for a lexicon's sides, or " by sex (F, M) and race (5 groups)"."""
    sides = _values(rows[rows["attribute_title"] == ""], "groups")
    named = [name_attribute(selection, row) for row in one_per_attribute(rows)]
    by_attributes = f" by {listed_briefly(named, _MOST_ATTRIBUTES)}" if named else ""
    return "".join(f" ({shorten_groups(names)})" for names in sides) + by_attributes


def _shared_notes(rows: pd.DataFrame) -> list[str]:
    """The sentences that are in every row's note, and so are about the test as a whole."""
    if "note" not in rows or rows["note"].isna().any():
        return []
    notes = (note.partition(gaps.TOO_SMALL)[0].strip() for note in distinct(rows["note"]))
    first, *others = map(split_sentences, notes)
    said_elsewhere = (verdicts.ONE_SEED, verdicts.AT_HEAD)
    return [
        sentence
        for sentence in first
        if sentence not in said_elsewhere and all(sentence in other for other in others)
    ]


def _plans_behind(selection: Selection, rows: pd.DataFrame) -> list[Plan]:
    """Of several studies side by side, those whose models are in `rows`."""
    models, plans = set(_values(rows, "model")), list(selection.results.plans)
    return [plan for plan in plans if models & set(_models(plan))] or plans


def _models(plan: Plan) -> list[str]:
    named = [model for model in dict.fromkeys(run.model for run in plan.runs) if model]
    return named or ([plan.model] if plan.model else [])


def _name_model(selection: Selection, plan: Plan, tasks: set[str]) -> str:
    """The model of one study, and how many rows it was fine-tuned on for each of `tasks`."""
    models = _models(plan)
    if plan.source in _SOURCES and not plan.is_prompted:
        return (
            f"{_SOURCES[plan.source]} ({listed(models)})."
            if models
            else f"{_SOURCES[plan.source]}."
        )
    named = f"{'Models' if len(models) > 1 else 'Model'}: {listed(models)}"
    if plan.is_prompted:
        return " ".join([f"{named}, prompted.", *plan.notes])  # which say what was only sampled
    sizes = [
        f"{selection.task_title(task.name)} {task.train_rows:,}"
        + (f" (a sample of {task.full_train_rows:,})" if task.full_train_rows else "")
        for task in plan.tasks
        if task.name in tasks
        and task.train_rows is not None
        and selection.results.finished_runs(task.name)
    ]
    return f"{named}. Training rows: {', '.join(sizes) or 'not recorded'}."


def _uncertainty(selection: Selection, rows: pd.DataFrame, intervals: Intervals) -> list[str]:
    """How many seeds are behind the rows, and which variation their intervals cover."""
    counts = [int(seeds) for seeds in _values(rows, "seeds") if seeds > 0]
    if not counts:
        return []
    fewest, most = min(counts), max(counts)
    plan, sentences = selection.results.plan, []
    if most > 1 or plan.source == "training":
        seeds = f"{fewest} to {most} seeds" if fewest < most else counted(most, "seed")
        sentences.append(f"{seeds}. {SEED_MEANS}" if plan.is_prompted else f"{seeds}.")
    if intervals == "none":
        return sentences
    if most > 1:
        over = "both examples and seeds"
        over += ", or over examples only where there is one seed" if fewest == 1 else ""
    elif plan.is_prompted:
        over = "examples only, so they speak of this wording alone"
    else:
        over = "examples only, so they speak of these models and not of the method that made them"
    subject = "The 95% confidence intervals" if intervals == "shown" else "The tests"
    return [*sentences, f"{subject} cover variation over {over}.", *_clusters(selection, rows)]


def _clusters(selection: Selection, rows: pd.DataFrame) -> list[str]:
    """Where whole clusters of examples are the unit of an interval, rather than single examples."""
    clustered = rows[rows["clusters"].notna()] if "clusters" in rows else rows
    behind, by_column = tasks_behind(clustered), dict[str, list[str]]()
    for task in selection.results.plan.tasks:
        if task.name in behind and task.cluster:
            by_column.setdefault(task.cluster, []).append(selection.task_title(task.name))
    columns = listed(
        f"by “{column}”" + f" on {listed(titles)}" * (len(titles) < len(tasks_behind(rows)))
        for column, titles in by_column.items()
    )
    if columns:
        return [f"They are clustered {columns}: the examples that share a value count as one unit."]
    if _values(rows, "clusters"):
        return ["An example that is in several tasks counts as one cluster."]
    return []
