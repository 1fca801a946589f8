"""Gathers the sign-off report's data for each model and its reference, on one evaluation set.

The report presents a `SignOff`, the result of the *gate*: the command `check`, which passes or
fails a model against the user's limits. Its *conditions* say whether the numbers can be trusted,
such as that each model beats guessing. An *arm* is a method at one rate and setting on one base
model, and its *reference* is the arm that it is compared with.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import nan

import pandas as pd

from debias_impact.frames import filtered
from debias_impact.report.signoff.wording import IMPACT_RATIO, OVERALL_GAPS, name_model
from debias_impact.report.titles import Titles
from debias_impact.results import (
    ALL,
    BIAS_TESTS,
    Arm,
    MetricName,
    Results,
    SignOff,
    gate,
    is_binary,
)

_RATE_KEYS = ["attribute", "group", "label", "n"]


@dataclass(frozen=True)
class Comparison:
    """Everything that the report shows about one model against its reference on one split."""

    titles: Titles
    baseline_name: str  # the reference's name; empty in a study of one system
    name: str
    place: str  # the task's title; empty where the study has just one evaluation set
    checks: pd.DataFrame  # the gate's checks of this model
    changes: pd.DataFrame  # `Results.table`: every metric on every subset, gated or not
    main_metric: str
    bias: pd.DataFrame  # the measures to show, with the columns that `_shown_measures` adds
    # Both have a row per group and class, with its `n` and the rates `baseline` and `score`.
    right_answers: pd.DataFrame  # how often the group's examples of that class are right
    selections: pd.DataFrame  # how often the group is given that class
    too_small: Collection[str]  # the groups with too few examples to judge
    unsearched_columns: Collection[str]  # of the user's file, where a loss would have gone unseen
    has_two_classes: bool
    is_identical: bool  # whether the two models give the same answers
    is_trusted: bool  # false where a model or the examples break one of the gate's conditions

    @property
    def is_alone(self) -> bool:
        return not self.baseline_name

    @property
    def title(self) -> str:
        models = self.name if self.is_alone else f"{self.name} against {self.baseline_name}"
        return f"{models}, on {self.place}" if self.place else models


def gather_comparisons(titles: Titles, signoff: SignOff) -> Iterator[Comparison]:
    """Yields a `Comparison` for each task, split and arm that the gate checked."""
    results, checks = titles.results, signoff.checks
    table = results.table(ALL, signoff.against, detail=True).dropna(subset="delta")
    has_one_set = sum(len(task.splits) for task in results.plan.tasks) == 1
    flaws = checks[checks["check"].isin(gate.CONDITIONS.keys() - set(gate.COVERAGE))]
    for task, split, arm, reference, is_identical, groups, too_small, bias in signoff.compared:
        # A flaw with no arm lies in the examples, and so counts against every arm.
        flawed = filtered(flaws, task=[task], split=[split])["arm"].fillna(arm.label)
        right_answers, selections = (
            filtered(rates(results, task, split, arm, reference), group=groups)
            for rates in (_right_answers, _selections)
        )
        own_checks = filtered(checks, task=[task], split=[split], arm=[arm.label])
        # The gate searches the other columns only under a limit on drops that has not yet failed.
        drops = set(own_checks.loc[own_checks["check"] == gate.DROP, "outcome"])
        others = [column.name for column in results.task(task).attributes if column.role == "other"]
        yield Comparison(
            titles,
            baseline_name="" if signoff.is_alone else name_model(titles, reference),
            name=name_model(titles, arm),
            place="" if has_one_set else titles.task_title(task, split),
            checks=own_checks,
            changes=filtered(table, task=[task], split=[split], arm=[arm.label]),
            main_metric=results.task(task).metrics[0],
            bias=_shown_measures(bias, signoff),
            right_answers=right_answers,
            selections=selections,
            too_small=too_small,
            unsearched_columns=() if drops and gate.FAIL not in drops else others,
            has_two_classes=is_binary(results.task(task)),
            is_identical=is_identical,
            is_trusted=not flawed.isin([arm.label, reference.label]).any(),
        )


def _right_answers(
    results: Results, task: str, split: str, arm: Arm, reference: Arm
) -> pd.DataFrame:
    """Each group's recall of each class, for the reference (`baseline`) and the arm (`score`)."""
    rates = results.group_rates(task, split, arm)
    if reference == arm:
        return rates.assign(baseline=nan)
    if reference == arm.baseline:
        return rates
    return rates.assign(baseline=results.group_rates(task, split, reference)["score"])


def _selections(results: Results, task: str, split: str, arm: Arm, reference: Arm) -> pd.DataFrame:
    """Each group's selection rates, for the reference (`baseline`) and the arm (`score`).

    It is empty if the task has no group columns, since nobody is selected by the words of a text.
    """
    if not results.task(task).groups:
        return pd.DataFrame(columns=[*_RATE_KEYS, "baseline", "score"])
    rates = results.selection_rates(task, split)
    before, after = (filtered(rates, arm=[side.label]) for side in (reference, arm))
    baseline = nan if reference == arm else before["rate"]
    return after[_RATE_KEYS].assign(baseline=baseline, score=after["rate"])


def _shown_measures(bias: pd.DataFrame, signoff: SignOff) -> pd.DataFrame:
    """The bias rows to show: overall group gaps, impact ratio, main measures, any with a limit.

    `must_fall` marks those of --require-fall. `leads` marks those that the report's first answer
    rests on: of each test and attribute the measures with a limit, else the first. They are chosen
    without a look at the results, so the report cannot pick the most flattering.
    """
    limits, bias = signoff.limits, bias.dropna(subset="score" if signoff.is_alone else "removed")
    optional = {"flip_rate": limits.max_flips, IMPACT_RATIO: limits.min_ratio}
    limited = {*signoff.limited_gaps, *(name for name in optional if optional[name] is not None)}
    must_fall = bias.index.isin(limits.must_fall(bias).index)
    always_shown = [*OVERALL_GAPS, IMPACT_RATIO]
    order = [("gaps", name) for name in always_shown]
    order += [(test.name, name) for test in BIAS_TESTS.values() for name in test.main_measures]
    measures = zip(bias["test"], bias["name"], strict=True)
    ranked = bias.assign(
        attribute=bias["attribute"].fillna(""),
        rank=pd.array([order.index(key) if key in order else None for key in measures], "Int64"),
        must_fall=must_fall,
        has_limit=must_fall
        | bias["name"].map(lambda name: MetricName.of(name).metric).isin(limited),
    ).sort_values("rank", kind="stable")
    is_first = ~ranked.duplicated(["test", "attribute"]) & ranked["rank"].notna()
    test_has_limit = ranked.groupby("test")["has_limit"].transform("any").astype(bool)
    ranked["leads"] = ranked["has_limit"] | (is_first & ~test_has_limit)
    return ranked[ranked["leads"] | is_first | ranked["name"].isin(always_shown)]
