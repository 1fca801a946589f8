"""A check: one row of the table of the *gate*, the command `check`, which passes or fails a model.

A check tests either a *limit* that the user set, such as the largest drop in score, or a
*condition* that must hold for the comparison to be trusted. It passes a limit only if the whole
confidence interval is within it. An *arm* is a debiasing method at one strength and setting. A
*flip* is an answer that changes when words such as he and she are swapped.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isnan, nan

import pandas as pd

from debias_impact.lexicon.subset_names import ALL

PASS, FAIL, UNDECIDED = "pass", "fail", "undecided"
NOT_MEASURED = "not measured"  # the study lacks what the limit needs
UNMET = "unmet"  # a condition that does not hold
NOT_COUNTED = "not counted"  # within its limit, in a comparison that cannot be trusted
ACCEPTED = "accepted"  # a loss beyond the limit that the user has agreed to
EXIT_CODES = {PASS: 0, FAIL: 1, UNDECIDED: 3}

# The kinds of limit that a user sets. Each has a row, whatever its outcome. They are on the drop in
# score, the flips, the gap and the ratio between groups, and the fall of a bias measure.
DROP, FLIPS, GAP, RATIO, FALL = "drop", "flips", "gap", "ratio", "fall"

# What must hold besides. A condition has a row only where it does not hold.
COLLAPSE, GUESSING, FAILED_RUN = "collapse", "guessing", "failed run"
LABEL_ORDER, UNREADABLE, UNLABELLED = "label order", "unreadable", "unlabelled"
REPEATS, CLUSTERS, SWAPS = "repeats", "clusters", "swaps"
SUBSETS, GROUPS, UNGATED, COLUMN_LOSS = "subsets", "groups", "ungated loss", "column loss"
HOLLOW_FALL = "hollow fall"
CONDITIONS = {
    COLLAPSE: "No model gives one answer to everything.",
    GUESSING: "Each model clearly beats guessing.",
    HOLLOW_FALL: "No limit is met only by not answering, by guessing, or by a loss for one side.",
    FAILED_RUN: "No run of the baseline scores far below its others.",
    LABEL_ORDER: "No model's classes are mixed up.",
    UNREADABLE: "Answers that could not be read are too few to change the outcome.",
    UNLABELLED: "Every example has a real label.",
    REPEATS: "The outcome does not rest on duplicate examples.",
    CLUSTERS: "The outcome does not rest on treating related examples as independent.",
    SWAPS: "Flips are not diluted by examples that have nothing to swap.",
    SUBSETS: "Subsets were checked, unless the whole set alone was asked for.",
    GROUPS: "A limit on the gap between groups is held against the groups that were meant.",
    UNGATED: "No class, other metric or remaining example clearly loses more than was agreed.",
    COLUMN_LOSS: "No value of another column, or pair of values, clearly loses more than agreed.",
}
OF_ONE_MODEL = (COLLAPSE, GUESSING, FAILED_RUN, LABEL_ORDER)  # it may be the reference
LOSSES = (UNGATED, COLUMN_LOSS)
OF_THE_DROP = (SUBSETS, *LOSSES)  # they are examined only where --max-drop is set
# These say that the limits asked too little. Any other puts the figures themselves in doubt.
COVERAGE = (SUBSETS, GROUPS, HOLLOW_FALL, *LOSSES)

_COLUMNS = (
    dict.fromkeys(("task", "split", "method", "arm", "check", "metric", "subset"), "str")
    | dict.fromkeys(("n", "seeds"), "Int64")
    | dict.fromkeys(("baseline", "score", "value", "low", "high", "limit"), "float64")
    | {"outcome": "str", "examples_needed": "Int64", "seeds_needed": "Int64", "reason": "str"}
    | {"groups": "str", "attribute": "str"}
    | {"highest_group": "str", "highest_rate": "float64"}
    | {"lowest_group": "str", "lowest_rate": "float64"}
)


@dataclass
class Check:
    """One row of `SignOff.checks`, whose columns are these fields. docs/gate.md describes them."""

    check: str  # a kind of limit, or a condition
    outcome: str = UNMET
    reason: str = ""  # every outcome but a pass has one
    task: str | None = None
    split: str | None = None
    method: str | None = None  # empty, like `arm`, for a check of the examples alone
    arm: str | None = None
    metric: str | None = None
    subset: str = ALL
    groups: str | None = None
    n: int | None = None
    seeds: int | None = None
    baseline: float = nan
    score: float = nan
    value: float = nan  # what the limit applies to, with its 95% interval
    low: float = nan
    high: float = nan
    limit: float = nan
    examples_needed: int | None = None
    seeds_needed: int | None = None
    attribute: str | None = None  # what the `groups` are of, such as sex
    highest_group: str | None = None  # with `lowest_group`, the two that make a gap or a ratio
    highest_rate: float = nan
    lowest_group: str | None = None
    lowest_rate: float = nan


def checks_table(checks: Iterable[Check]) -> pd.DataFrame:
    table = pd.DataFrame(list(map(vars, checks)), columns=list(_COLUMNS)).astype(_COLUMNS)
    return table.assign(reason=table["reason"].mask(table["reason"] == ""))


def judge(low: float, high: float, limit: float) -> str:
    """The outcome for the interval of a harm, such as a drop, that may be at most `limit`."""
    if isnan(low) or isnan(high):
        return NOT_MEASURED
    return FAIL if low > limit else PASS if high <= limit else UNDECIDED


def overall(outcomes: Iterable[str]) -> str:
    """The outcome of the whole gate: a pass only if something was checked and all of it passed."""
    distinct = set(outcomes) - {ACCEPTED}
    return FAIL if FAIL in distinct else PASS if distinct == {PASS} else UNDECIDED
