"""The rows that the report draws on for one model against its baseline, on one evaluation set."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from debias_impact.report.signoff.wording import OVERALL_GAPS, name_models
from debias_impact.report.titles import Titles
from debias_impact.results import ALL, BIAS_TESTS, SignOff, gate


@dataclass(frozen=True)
class Comparison:
    titles: Titles
    baseline_name: str
    name: str
    place: str  # the task's title; empty where the study has just one evaluation set
    checks: pd.DataFrame  # the gate's
    changes: pd.DataFrame  # `Results.table`: every metric on every subset, gated or not
    main_metric: str
    bias: pd.DataFrame  # the measures to show, with the columns that `_shown_measures` adds
    rates: pd.DataFrame  # `Results.group_rates`
    is_identical: bool  # whether the two models give the same answers
    is_trusted: bool  # false where a model or the examples break one of the gate's conditions

    @property
    def title(self) -> str:
        pair = f"{self.name} against {self.baseline_name}"
        return f"{pair}, on {self.place}" if self.place else pair


def gather_comparisons(titles: Titles, signoff: SignOff) -> Iterator[Comparison]:
    """One for each task, split and arm that the gate checked."""
    results, checks = titles.results, signoff.checks
    table = results.table(ALL, detail=True)
    has_one_set = sum(len(task.splits) for task in results.plan.tasks) == 1
    flaws = checks[checks["check"].isin(gate.CONDITIONS.keys() - set(gate.COVERAGE))]
    for (task, split, arm), bias in signoff.bias.items():
        own_checks, changes, own_flaws = (
            rows[(rows["task"] == task) & (rows["split"] == split)]
            for rows in (checks, table, flaws)
        )
        own_checks = own_checks[own_checks["arm"] == arm.label]
        # A flaw with no arm is one of the examples.
        is_flawed = own_flaws["arm"].fillna(arm.label).isin([arm.label, arm.baseline.label]).any()
        rates = results.group_rates(task, split, arm)
        if groups := signoff.groups[task, split]:
            rates = rates[rates["group"].isin(groups)]
        yield Comparison(
            titles,
            *name_models(titles, arm),
            place="" if has_one_set else titles.task_title(task, split),
            checks=own_checks,
            changes=changes[changes["arm"] == arm.label].dropna(subset="delta"),
            main_metric=results.task(task).metrics[0],
            bias=_shown_measures(bias.dropna(subset="removed"), signoff),
            rates=rates,
            is_identical=(task, split, arm) in signoff.identical,
            is_trusted=not is_flawed,
        )


def _shown_measures(bias: pd.DataFrame, signoff: SignOff) -> pd.DataFrame:
    """The overall gaps, each other test's main measure, and any measure that has a limit.

    `must_fall` marks those of --require-fall. `leads` marks those that the answer "Did the bias
    fall?" rests on: of each test the measures with a limit, else the first. They are chosen
    without a look at the results, so the report cannot pick the most flattering.
    """
    limits = signoff.limits
    limited = [*limits.limited_gaps, *(["flip_rate"] if limits.max_flips is not None else [])]
    must_fall = bias.index.isin(limits.must_fall(bias).index)
    order = [("gaps", name) for name in OVERALL_GAPS]
    order += [(test.name, name) for test in BIAS_TESTS.values() for name in test.main_measures]
    measures = zip(bias["test"], bias["name"], strict=True)
    ranked = bias.assign(
        rank=pd.array([order.index(key) if key in order else None for key in measures], "Int64"),
        must_fall=must_fall,
        has_limit=must_fall | bias["name"].isin(limited),
    ).sort_values("rank")
    is_first = ~ranked["test"].duplicated() & ranked["rank"].notna()
    test_has_limit = ranked.groupby("test")["has_limit"].transform("any")
    ranked["leads"] = ranked["has_limit"] | (is_first & ~test_has_limit)
    return ranked[ranked["leads"] | is_first | ranked["name"].isin(OVERALL_GAPS)]
