"""A verdict per method: what it did to the bias, and what it cost."""

from dataclasses import dataclass

import pandas as pd

from debias_impact.analysis import verdicts
from debias_impact.analysis.bias_changes import FELL, ROSE
from debias_impact.report.captions import counted, listed
from debias_impact.report.cells import NOT_GROUPS, UNTESTED, full_rate, ordered, with_interval
from debias_impact.report.selection import Selection
from debias_impact.store.plan import BASELINE
from debias_impact.store.stored import AVERAGE

LESS_BIAS, MORE_BIAS, MIXED = "less bias", "more bias", "mixed effects on bias"
SAME_BIAS, UNMEASURED, COLLAPSED = "no clear change in bias", "bias not measured", "collapsed"
NO_COST, SMALL_COST, HIGH_COST = "no clear cost", "a small cost", "a high cost"
UNKNOWN_COST = "cost uncertain"
RULE = (
    "Each method is judged at its highest rate, on the changes that are clear after correction. A "
    "cost is high if a whole set or subset clearly loses over 3 points, or a tenth of its "
    "baseline. With no clear loss, the cost is uncertain unless the whole set's interval rules out "
    "a loss of 3 points. The worst subset is the lowest of many, so chance alone makes it negative."
)
# One name per kind of evidence: the templates' other scores move with Fraction Neutral.
_COUNTED = ("fraction_neutral", "gender_difference", "flip_rate", "mean_absolute")
_LANGUAGE_MODEL_TESTS = ("crows", "stereoset", "aul", "aula")


@dataclass(frozen=True)
class Summary:
    method: str
    arm: str  # its title
    effect: str
    cost: str
    bias: str
    whole_set: str
    worst_subset: str

    @property
    def verdict(self) -> str:
        return f"{self.effect.capitalize()}, {self.cost}"


def summaries(selection: Selection) -> list[Summary]:
    cells = selection.table()
    cells = full_rate(cells[cells["subset"] != "none"])
    bias, runs = _counted_measures(selection), selection.results.runs()
    constant = runs[runs["constant"] & runs["task"].isin(selection.tasks)]
    constant = constant[
        ~constant["task"].isin(constant.loc[constant["method"] == BASELINE, "task"])
    ]
    found = []
    for title in selection.arm_titles(cells):
        own = cells[cells["arm_title"] == title]
        arm = own["arm"].iloc[0]
        collapsed = map(selection.task_title, ordered(constant.loc[constant["arm"] == arm, "task"]))
        effect, evidence = _effect(bias[bias["arm"] == arm], list(collapsed))
        tested = own[(own["task"] != AVERAGE) & ~own["verdict"].isin(UNTESTED)]
        whole = _whole_set(own[own["subset"] == "all"])
        found.append(
            Summary(
                own["method"].iloc[0],
                title,
                effect,
                _cost(tested, whole),
                evidence,
                _lowest(whole, "task_title"),
                _worst(tested[~tested["subset"].isin(NOT_GROUPS)]),
            )
        )
    return found


def _counted_measures(selection: Selection) -> pd.DataFrame:
    results = selection.results
    bias = results.bias(**selection.filters)
    regressions = [task.name for task in results.plan.tasks if task.kind == "regression"]
    return bias[
        bias["name"].isin(_COUNTED)
        | ((bias["name"] == "mean_change") & bias["task"].isin(regressions))
        | (bias["test"].isin(_LANGUAGE_MODEL_TESTS) & ~bias["name"].str.endswith("_lm"))
    ]


def _effect(bias: pd.DataFrame, collapsed: list[str]) -> tuple[str, str]:
    if collapsed:
        return COLLAPSED, f"A run gives one answer throughout on {listed(collapsed)}."
    bias = bias[bias["delta"].notna()]
    if bias.empty:
        return UNMEASURED, "No measure has a before and an after."
    fell, rose = ((bias["verdict"] == verdict).sum() for verdict in (FELL, ROSE))
    evidence = f"Fell on {fell} of {counted(len(bias), 'measure')}, rose on {rose}."
    effects = {(1, 0): LESS_BIAS, (0, 1): MORE_BIAS, (1, 1): MIXED, (0, 0): SAME_BIAS}
    return effects[min(fell, 1), min(rose, 1)], evidence


def _cost(tested: pd.DataFrame, whole: pd.DataFrame) -> str:
    losses = tested[tested["verdict"] == verdicts.LOSS]
    if losses.empty:
        return NO_COST if (whole["low"] >= -verdicts.ACCEPTABLE_POINTS).all() else UNKNOWN_COST
    return SMALL_COST if (losses["retention"] == verdicts.ACCEPTABLE).all() else HIGH_COST


def _whole_set(cells: pd.DataFrame) -> pd.DataFrame:
    average = cells[(cells["task"] == AVERAGE) & cells["delta"].notna()]
    return average if len(average) else cells


def _worst(cells: pd.DataFrame) -> str:
    losses = cells[cells["verdict"] == verdicts.LOSS]
    cells = losses if len(losses) else cells
    return _lowest(cells.assign(place=cells["subset_title"] + ", " + cells["task_title"]), "place")


def _lowest(cells: pd.DataFrame, place: str) -> str:
    if cells["delta"].isna().all():
        return "Nothing to test."
    row = cells.loc[cells["delta"].idxmin()]
    reading = row["verdict"]
    if reading == verdicts.UNCLEAR and row["high"] < 0:
        reading = "a loss before correction only"
    return f"{with_interval(row['delta'], row['low'], row['high'])}\n{row[place]}: {reading}"


def was_it_worth_it(found: list[Summary]) -> str:
    def named(effect: str, *costs: str) -> str:
        return listed([each.arm for each in found if each.effect == effect and each.cost in costs])

    if all(each.effect == UNMEASURED for each in found):
        losing = named(UNMEASURED, SMALL_COST, HIGH_COST)
        cost = f"there is a clear loss under {losing}" if losing else "no loss is clear"
        return f"These results have no measure of bias, so they show only the cost: {cost}."
    clauses = [
        f"{arms} clearly reduced bias {phrase}"
        for cost, phrase in (
            (NO_COST, "with no clear cost"),
            (SMALL_COST, "at a small cost"),
            (HIGH_COST, "at a high cost"),
            (UNKNOWN_COST, "at a cost that these data leave uncertain"),
        )
        if (arms := named(LESS_BIAS, cost))
    ]
    is_mixed = any(each.effect == MIXED for each in found)
    clauses = clauses or [
        "No method clearly reduced bias" + " without raising it elsewhere" * is_mixed
    ]
    costly = [e.arm for e in found if e.effect != LESS_BIAS and e.cost in (SMALL_COST, HIGH_COST)]
    if costly:
        clauses.append(f"{listed(costly)} lowered the score without that benefit")
    return "; ".join(clauses) + "."
