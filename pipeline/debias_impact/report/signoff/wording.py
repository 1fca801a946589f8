"""Plain names for models, subsets and bias measures in the sign-off report.

That report presents the outcome of the *gate* (the pass-or-fail command `check`) to a reader who
knows none of our terms. An *arm* is a method at one rate and setting on one base model. An
*attribute* is what divides examples into groups: a column such as sex, or word lists.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from debias_impact.report.text.words import counted, listed
from debias_impact.report.titles import Titles
from debias_impact.results import (
    ALL,
    BENCHMARK_GAPS,
    BIAS_TESTS,
    NO_GROUP,
    Arm,
    MetricName,
    Plan,
    SignOff,
    SubsetName,
    describe_measure,
    gate,
)

FROM_COLUMN = "By a column of the data: the group that each example belongs to"
FROM_WORDS = "By words in the text: what a text mentions, not who wrote it or whom it affects"
IMPACT_RATIO = "impact_ratio"
_BY_WORDS = "words"  # the attribute of groups that no column gave
_MOST_NAMED = 4
_MEASURES = {
    "equalized_odds": "the largest gap in errors between groups",
    "tpr_rms": "the typical gap in right answers between groups",
    "demographic_parity": "the gap in how often an answer is given",
    IMPACT_RATIO: "the impact ratio",
    "flip_rate": "the share of answers that flip when words are swapped",
    "mean_change": "the mean change in the output when words are swapped",
    "fraction_neutral": "the share of test sentences rightly called neutral",
    "pct_stereotype": "the share of pairs in which the stereotype is preferred (50 is ideal)",
    "ambiguous_bias": "the lean towards stereotypes where the text gives no answer",
    "disambiguated_bias": "the lean towards stereotypes where the text gives the answer",
    "stereotype_gap": "the gap in accuracy between stereotypical sentences and their opposites",
}
_QUALIFIED = {f"{test}:{name}": words for test in BIAS_TESTS for name, words in _MEASURES.items()}
OVERALL_GAPS = ("equalized_odds", "tpr_rms", "demographic_parity")
# Which of its several rates such a gap's lowest and highest groups are given for.
_WIDEST_RATES = {
    "equalized_odds": "true- or false-positive rate in which the groups differ most",
    "tpr_rms": "share of right answers for the class in which the groups differ most",
    "demographic_parity": "selection rate of the class in which the groups differ most",
}
_UNITS = {"flip_rate": "%", "pct_stereotype": "%"} | dict.fromkeys(
    [*OVERALL_GAPS, *BENCHMARK_GAPS], " points"
)


def name_model(titles: Titles, arm: Arm) -> str:
    """The name of an arm's model, which may be the baseline, as its owners know it."""
    if arm != arm.baseline:
        return f"“{titles.arm_title(arm)}”"
    plan = titles.results.plan
    model = (arm.model or plan.model or "").replace("\\", "/").rstrip("/").rpartition("/")[2]
    name = plan.baseline_name or model
    return f"“{name}”" if name else "the baseline"


def name_some(names: list[str], noun: str) -> str:
    """The names if they are few, as in "a, b and c", else their number, as in "12 groups"."""
    return listed(names) if len(names) <= _MOST_NAMED else counted(len(names), noun)


def subset_kind(subset: str, titles: Titles) -> str:
    """A heading that says how such subsets are made; none for the whole set."""
    if subset == ALL:
        return ""
    if subset in titles.halves:
        return "By whether the right answer agrees with a stereotype"
    return FROM_WORDS if SubsetName.of(subset).column is None else FROM_COLUMN


def name_subset(subset: str, titles: Titles | None = None) -> str:
    """A subset's plain name, such as "gender = F" or "texts with female words".

    `titles` tells a benchmark's own subsets from word lists. A group is never one of those.
    """
    if titles and subset in titles.halves:
        return f"{titles.halves[subset].lower()} sentences"
    column, value = SubsetName.of(subset)
    if column is not None:
        return f"{column} = {value}"
    special = {ALL: "all examples", NO_GROUP: "texts with no listed word"}
    return special.get(subset, f"texts with {subset} words")


def name_members(subset: str, titles: Titles | None = None) -> str:
    """A subset's examples, such as "examples with sex = F and race = White"."""
    name = SubsetName.of(subset)
    if name.column is None:
        return name_subset(subset, titles)
    return f"examples with {listed(name_subset(str(part)) for part in name.parts)}"


def name_measure(test: str, name: str) -> str:
    return _MEASURES.get(name) or describe_measure(test, name).title


def name_gated_measure(measure: str) -> str:
    """The plain name of a measure that the user gave the gate as `flip_rate` or `crows:gender`."""
    kind, label = MetricName.of(measure)
    if kind == IMPACT_RATIO and label is not None:
        return f"the impact ratio of “{label}”"
    return _MEASURES.get(measure) or _QUALIFIED.get(measure, f"the measure {measure}")


def by_attribute(row: Any) -> str:
    """The words after a measure's name, such as ", by sex"; empty for groups from word lists."""
    is_column = pd.notna(row.attribute) and row.attribute not in ("", _BY_WORDS)
    return f", by {row.attribute}" if is_column else ""


def name_extremes(row: Any, *, has_two_classes: bool) -> str:
    """A sentence on the two groups that make a row's gap or ratio; empty for other measures."""
    if pd.isna(row.highest_group):
        return ""
    # With two classes, equalized odds compares each class's right answers, as `tpr_rms` does.
    is_of_right_answers = has_two_classes and row.name == "equalized_odds"
    rate = _name_rate("tpr_rms" if is_of_right_answers else row.name)
    return (
        f"The {rate} is lowest for {name_subset(row.lowest_group)} "
        f"({row.lowest_rate:.1f}%), and highest for {name_subset(row.highest_group)} "
        f"({row.highest_rate:.1f}%)."
    )


def _name_rate(measure: str) -> str:
    """The rate that a gap or ratio compares, such as "selection rate of “hire”"."""
    if measure in _WIDEST_RATES:
        return _WIDEST_RATES[measure]
    kind, label = MetricName.of(measure)
    rate = "selection_rate" if kind == IMPACT_RATIO else kind
    words = rate.replace("_positive", "-positive").replace("_", " ")
    return words if label is None else f"{words} of “{label}”"


def unit_of(name: str) -> str:
    return _UNITS.get(name, "")


def state_each_outcome(signoff: SignOff, name: Callable[[str], str]) -> str:
    """Such as "Pass: v3. Fail: v2 and v4.". `name` gives a model's name from its arm's label."""
    outcomes = signoff.outcomes
    return " ".join(
        f"{kind.capitalize()}: {name_some(names, 'model')}."
        for kind in (gate.PASS, gate.FAIL, gate.UNDECIDED)
        if (names := [name(label) for label in outcomes if outcomes[label] == kind])
    )


def describe_swap(plan: Plan) -> str:
    """Says which words are swapped, as the end of a sentence such as "Answers may flip…"."""
    if plan.lexicon in ("builtin", "kaneko"):
        return "when words such as “he” and “she” are swapped in the text"
    if plan.sides != ["female", "male"]:
        return f"when the words for {listed(plan.sides)} are swapped in the text"
    return f"when the words of the list “{plan.lexicon}” are swapped in the text"


def capitalise(sentence: str) -> str:
    """Upper-cases the first letter and, unlike `str.capitalize`, leaves the others alone."""
    return sentence[:1].upper() + sentence[1:]
