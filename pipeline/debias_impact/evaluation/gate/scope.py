"""From the names that a user gives to the tasks, subsets, metrics and measures that are gated."""

from collections.abc import Sequence
from itertools import chain

import pandas as pd

from debias_impact.analysis.metrics import METRICS, RECALL
from debias_impact.bias.gaps import OVERALL_TITLES
from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.corpus.task import INVALID
from debias_impact.errors import InputError, unknown
from debias_impact.lexicon.subset_names import NO_GROUP
from debias_impact.store.plan import PlannedTask


def choose_names(kind: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names in the study's order. Choosing none chooses all."""
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
    return [name for name in known if not names or name in names]


def column_of(subset: str) -> str | None:
    """The column of a subset such as `gender=F`; None for one that is made from words."""
    column, is_value, _ = subset.partition("=")
    return column if is_value else None


def expand_subsets(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The subsets that these name. A column's name stands for all its values."""
    choose_names("subset", names, [*known, *dict.fromkeys(filter(None, map(column_of, known)))])
    return [subset for subset in known if subset in names or column_of(subset) in names]


def gated_subsets(sizes: pd.DataFrame, task: str, split: str, asked: Sequence[str]) -> list[str]:
    """Those with examples. One that was asked for and is empty everywhere is kept, to show."""
    here = sizes[(sizes["task"] == task) & (sizes["split"] == split)]
    somewhere = set(sizes.loc[sizes["n"] > 0, "subset"])
    return [
        subset
        for subset, n in zip(here["subset"], here["n"], strict=True)
        if (subset in asked if asked else subset != NO_GROUP)
        and (n or (asked and subset not in somewhere))
    ]


def is_named(metric: str, names: Sequence[str]) -> bool:
    """Whether the names hold the metric, or `recall` for the recall of a class."""
    return metric in names or metric.partition(":")[0] in names


def check_metrics(tasks: Sequence[PlannedTask], names: Sequence[str]) -> None:
    """Refuses a metric that can score none of the tasks."""
    choose_names("metric", names, list(dict.fromkeys(chain(*map(_possible_metrics, tasks)))))


def gated_metrics(tasks: Sequence[PlannedTask], asked: Sequence[str]) -> dict[str, list[str]]:
    """By task, those of the metrics that can score it. `recall` stands for every class's."""
    chosen = {}
    for task in tasks:
        chosen[task.name] = [name for name in asked if name in _possible_metrics(task)]
        if asked and not chosen[task.name]:
            raise InputError(
                f"No --metric can score {task.name}. Add one such as {task.metrics[0]}, or leave "
                "that task out with --task."
            )
    return {task.name: chosen[task.name] or task.metrics[:1] for task in tasks}


def _possible_metrics(task: PlannedTask) -> list[str]:
    is_regression = task.kind == "regression"
    names = [name for name, metric in METRICS.items() if metric.for_regression == is_regression]
    if len(set(task.labels) - {INVALID}) > 2:
        names.remove("f1")
    return names + [f"{RECALL}:{label}" for label in task.labels]


def check_measures(names: Sequence[str], bias: pd.DataFrame) -> None:
    """Refuses a name that is neither in the bias table nor any test's main measure."""
    main = [name for test in BIAS_TESTS.values() for name in test.main_measures]
    qualified = set(bias["test"] + ":" + bias["name"])
    plain = list(dict.fromkeys([*OVERALL_TITLES, *main, *bias["name"]]))
    choose_names("bias measure", [name for name in names if name not in qualified], plain)
