"""Testing each limit of the command `check` against a 95% confidence interval.

A limit passes if the whole interval is within it, fails if the whole interval is beyond it, and is
otherwise undecided. Limits apply to an *arm*, a debiasing method at one strength and setting. They
bound its *drop* in score, its *flips* (answers that change when words such as he and she are
swapped), or the *gap* or *ratio* between groups' rates, or they require a *fall* in a bias measure.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import floor, isfinite, isnan
from typing import Any

import numpy as np

from debias_impact.analysis import power
from debias_impact.analysis.intervals import Estimate, variances_of
from debias_impact.bias.gaps import EQUALIZED_ODDS, IMPACT_RATIO, TPR_RMS
from debias_impact.bias.gaps.groups import Groups
from debias_impact.evaluation import verdicts
from debias_impact.evaluation.contrasts import Contrast
from debias_impact.evaluation.gate import checks
from debias_impact.evaluation.gate.checks import FAIL, NOT_MEASURED, PASS, UNDECIDED, Check, judge
from debias_impact.evaluation.gate.evidence import Evidence
from debias_impact.evaluation.gate.limits import BENCHMARK_GAPS, Limits
from debias_impact.evaluation.verdicts import FEWEST_EXAMPLES
from debias_impact.store.arms import Arm
from debias_impact.store.names import MetricName

# With fewer, the clusters that a model harms may well be missing from the file.
FEWEST_CLUSTERS = 20
_MOST_NAMED = 5
_LEAVING_OUT = "To sign off without a group, add --leave-out GROUP."

Place = tuple[str, str]  # a metric and a subset


def drop_checks(evidence: Evidence, arm: Arm, places: Sequence[Place], limit: float) -> list[Check]:
    """A check for each place. `value` is the score minus the baseline's, so `limit` is negated."""
    rows = {name: np.flatnonzero(evidence.subsets[name]) for name in {name for _, name in places}}
    changes = [evidence.change(arm, metric, rows[name]) for metric, name in places]
    widths = variances_of([change.delta for change in changes]).half_width()
    planned = _runs_to_count(evidence, arm)
    made, undecided = [], []
    for (metric, subset), change, width in zip(places, changes, widths, strict=True):
        check = Check(checks.DROP, metric=metric, subset=subset, limit=-limit)
        made.append(check)
        if change.delta is None:
            check.n, check.outcome = change.n, NOT_MEASURED
            check.reason = "No run has finished together with its baseline."
            continue
        fill_change(check, change, width)
        reasons = {
            FAIL: f"The drop is clearly over {limit:g} points.",
            NOT_MEASURED: f"There is no interval: {change.note}.",
        }
        _conclude(check, judge(-check.high, -check.low, limit), reasons, planned, change.clusters)
        if check.outcome == UNDECIDED:
            undecided.append((check, change.delta))
    _add_sizes_to_settle(undecided)
    return made


def fill_change(check: Check, change: Contrast, half_width: float) -> None:
    """Writes a change in score, with its interval, into the check."""
    check.n, check.seeds = change.n, len(change.seeds)
    check.baseline, check.score = change.mean_scores()
    check.value = check.score - check.baseline
    check.low, check.high = check.value - half_width, check.value + half_width


def bias_checks(evidence: Evidence, arm: Arm, limits: Limits) -> Iterator[Check]:
    """The checks of every limit but `max_drop`, from the bias table's rows."""
    bias, planned = evidence.bias_of(arm), _runs_to_count(evidence, arm)
    if limits.max_flips is not None:
        yield _flip_check(evidence, arm, bias, limits.max_flips, planned)
    for measure in limits.limited_gaps:
        assert limits.max_gap is not None
        if measure in BENCHMARK_GAPS:
            yield from _benchmark_checks(bias, measure, limits.max_gap, planned)
        else:
            yield from _group_checks(evidence, arm, checks.GAP, measure, limits.max_gap)
    if limits.min_ratio is not None:
        yield from _group_checks(evidence, arm, checks.RATIO, IMPACT_RATIO, limits.min_ratio)
    for measure in limits.require_fall:
        yield from fall_checks(evidence, arm, measure)


def _flip_check(
    evidence: Evidence, arm: Arm, bias: Sequence[Any], limit: float, planned: tuple[int, int]
) -> Check:
    """Checks the percentage of answers that flip. `planned` is from `_runs_to_count`."""
    check = Check(checks.FLIPS, NOT_MEASURED, metric="flip_rate", limit=limit)
    row = _measure(bias, "counterfactual", "flip_rate")
    if evidence.task.kind == "regression":
        check.reason = "A regression has no flips. Check it apart, with --task."
    elif row is None:
        check.reason = "It has no predictions on swapped text."
    elif not row.n:
        check.reason = "No example has a swap within the text that the model reads."
    else:
        _fill_bias(check, row, row.score, row.score_low, row.score_high)
        reasons = {
            FAIL: f"Clearly over {limit:g}% of answers flip.",
            NOT_MEASURED: "Fewer than two examples have something to swap.",
        }
        _conclude(check, judge(check.low, check.high, limit), reasons, planned, row.clusters)
        if check.outcome == UNDECIDED and (estimate := evidence.flip_rate(arm)):
            _add_sizes_to_settle([(check, estimate)])
    return check


def _benchmark_checks(
    bias: Sequence[Any], measure: str, limit: float, planned: tuple[int, int]
) -> Iterator[Check]:
    """Checks the size of a benchmark's bias score, which may have either sign."""
    check = Check(checks.GAP, NOT_MEASURED, metric=measure, limit=limit)
    row = next((row for row in bias if row.name == measure), None)
    if row is None:
        check.reason = "It needs a finished run on a benchmark with that measure."
        yield check
        return
    ends = np.abs([row.score_low, row.score_high])
    nearest = 0 if row.score_low < 0 < row.score_high else ends.min()
    _fill_bias(check, row, abs(row.score), nearest, ends.max())
    check.baseline, check.score = abs(row.baseline), abs(row.score)
    reasons = {
        FAIL: f"The bias is clearly over {limit:g} points.",
        UNDECIDED: f"The bias could be as large as {check.high:.1f} points.",
    }
    _conclude(check, judge(check.low, check.high, limit), reasons, planned, row.clusters)
    rests_on_fall = check.baseline > limit
    yield from _unless_hollow(check, row) if rests_on_fall else [check]


def _unless_hollow(check: Check, row: Any) -> list[Check]:
    """The check, with an unmet condition in place of its pass if the row's fall in bias is hollow.

    A fall is hollow if the model just refuses, says "unknown", guesses or gets worse for one side.
    """
    if check.outcome != PASS or row.fall_from not in verdicts.NO_FAIRER:
        return [check]
    check.outcome, check.reason = checks.NOT_COUNTED, "The model may be no fairer for this fall."
    met = "shows the required fall" if check.check == checks.FALL else "is within its limit"
    reason = f"{check.metric} {met}, but it {verdicts.HOLLOW[row.fall_from]}: {row.behind}."
    return [check, Check(checks.HOLLOW_FALL, reason=reason, metric=check.metric)]


def _group_checks(
    evidence: Evidence, arm: Arm, kind: str, measure: str, limit: float
) -> Iterator[Check]:
    """A gap's or a ratio's check for each attribute. Of several classes, each has its ratio."""
    if evidence.task.has_own_choices:
        reason = (
            "Its examples have their own choices, so there is no class whose rates could be "
            "compared between groups. Check the other tasks apart, with --task."
        )
        yield Check(kind, NOT_MEASURED, reason, metric=measure, limit=limit)
        return
    gaps = (row for row in evidence.bias_of(arm) if row.test == "gaps")
    rows = [row for row in gaps if MetricName.of(row.name).metric == measure]
    for row in rows:
        check = Check(kind, metric=row.name, limit=limit)
        _fill_bias(check, row, row.score, row.score_low, row.score_high)
        groups = evidence.attributes[row.attribute]
        if kind == checks.GAP:
            outcome, reasons = judge(check.low, check.high, limit), _gap_reasons(check, groups)
        else:
            outcome, reasons = judge(-check.high, -check.low, -limit), _ratio_reasons(check, groups)
        _conclude(check, outcome, reasons, _runs_to_count(evidence, arm), row.clusters)
        _require_every_group(check, groups, measure)
        yield check
    named = evidence.task.group_attributes
    needs = "up to ten classes" if kind == checks.RATIO else "classes"
    reason = f"It needs a finished run, {needs}, and two groups with examples."
    for attribute in (name for name in named if all(row.attribute != name for row in rows)):
        yield Check(kind, NOT_MEASURED, reason, metric=measure, limit=limit, attribute=attribute)
    if not (rows or named):
        reason += " Make the results again with --group COLUMN."
        yield Check(kind, NOT_MEASURED, reason, metric=measure, limit=limit)


def _gap_reasons(check: Check, groups: Groups) -> dict[str, str]:
    """By outcome, the sentence that explains a check of a gap between groups."""
    counts = groups.count()
    fewest = counts[counts > 0].min()
    group, label = np.argwhere(counts == fewest)[0]
    return {
        FAIL: f"The gap is clearly over {check.limit:g} points. It is widest between "
        f"{check.highest_group} and {check.lowest_group}.",
        UNDECIDED: f"The gap could be as large as {check.high:.1f} points. More examples of the "
        f"rarest groups and classes would narrow that: {groups.names[group]} has {fewest:,} with "
        f"the label '{groups.classes[label]}'. {_LEAVING_OUT}",
        NOT_MEASURED: "There is no interval, which needs two groups that share a class.",
    }


def _ratio_reasons(check: Check, groups: Groups) -> dict[str, str]:
    """By outcome, the sentence that explains a check of the ratio of groups' selection rates."""
    label = MetricName.of(str(check.metric)).label or groups.classes[1]
    rates = (
        f"The answer is '{label}' for {check.lowest_rate:.1f}% of {check.lowest_group} and "
        f"{check.highest_rate:.1f}% of {check.highest_group}."
    )
    sizes = np.bincount(groups.indexes)
    return {
        FAIL: f"The ratio is clearly under {check.limit:g}. {rates}",
        UNDECIDED: f"The ratio could be as low as {check.low:.2f}. {rates} More examples would "
        f"narrow that: {groups.names[sizes.argmin()]} has {sizes.min():,}.",
        NOT_MEASURED: f"There is no interval, which needs some examples answered '{label}'.",
    }


def fall_checks(evidence: Evidence, arm: Arm, measure: str) -> Iterator[Check]:
    """A check for each test and attribute with the measure. `value` is the bias removed."""
    named = (
        row for row in evidence.bias_of(arm) if measure in (row.name, f"{row.test}:{row.name}")
    )
    rows = [row for row in named if not isnan(row.removed)]
    if not rows:
        reason = "This task lacks that measure for one of the two models."
        yield Check(checks.FALL, NOT_MEASURED, reason, metric=measure, limit=0)
    for row in rows:
        name = (
            f"{row.test}:{row.name}" if any(other.test != row.test for other in rows) else measure
        )
        check = Check(checks.FALL, metric=name, limit=0)
        _fill_bias(check, row, row.removed, row.removed_low, row.removed_high)
        # An interval that only touches 0, as [0, 0] does, shows no fall.
        outcome = UNDECIDED if check.low == 0 else judge(-check.high, -check.low, 0)
        reasons = {FAIL: "The bias clearly rose.", UNDECIDED: "No clear fall is shown."}
        _conclude(check, outcome, reasons, _runs_to_count(evidence, arm), row.clusters)
        if row.test == "gaps":
            _require_every_group(check, evidence.attributes[row.attribute], row.name)
        yield from _unless_hollow(check, row)


def _measure(bias: Sequence[Any], test: str, name: str) -> Any:
    """Finds a test's measure among one arm's rows of the bias table; None if it is not there."""
    return next((row for row in bias if (row.test, row.name) == (test, name)), None)


def _fill_bias(check: Check, row: Any, value: float, low: float, high: float) -> None:
    check.n, check.seeds, check.groups = row.n, row.seeds, row.groups
    check.baseline, check.score, check.attribute = row.baseline, row.score, row.attribute
    check.highest_group, check.highest_rate = row.highest_group, row.highest_rate
    check.lowest_group, check.lowest_rate = row.lowest_group, row.lowest_rate
    check.value, check.low, check.high = value, low, high


def _require_every_group(check: Check, groups: Groups, measure: str) -> None:
    """Names the groups that the measure could not take in, and withdraws a pass if there are any.

    A group may be too small, or have no example of a class and so no error rate for it.
    """
    if check.outcome == FAIL:
        return
    small = [f"{name} (n = {n})" for name, n in groups.too_small.items()]
    missing = [f"{group} with the label '{label}'" for group, label in groups.unmeasured]
    if small:
        cause = f"Too few examples to judge: {first_few(small)}."
    elif missing and check.outcome == PASS and measure in (EQUALIZED_ODDS, TPR_RMS):
        cause = f"There is no example of {first_few(missing)}, so part of the gap was not measured."
    else:
        return
    if check.outcome == PASS:
        check.outcome, check.reason = NOT_MEASURED, f"{cause} {_LEAVING_OUT}"
    else:
        check.reason += f" {cause}"


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _runs_to_count(evidence: Evidence, arm: Arm) -> tuple[int, int]:
    """How many runs of the arm, and of its baseline, a pass must rest on.

    In a study of `run` an arm may have fewer seeds, since they are paired by design. Runs made
    elsewhere are not, and the baseline's that are left over could be its best.
    """
    own, of_reference = map(evidence.planned_runs, (arm, evidence.reference(arm)))
    return own, 0 if evidence.study.plan.source == "training" else of_reference


def _conclude(
    check: Check,
    outcome: str,
    reasons: Mapping[str, str],
    planned: tuple[int, int],
    clusters: float | None,
) -> None:
    """Writes the outcome and its reason into the check.

    A failure stands on any data. A pass needs all the `planned` runs, of the arm and of its
    baseline, and enough clusters; otherwise it becomes "not measured".
    """
    own_runs, baseline_runs = planned
    seeds = check.seeds or 0
    check.outcome = NOT_MEASURED
    if outcome == NOT_MEASURED:
        check.reason = reasons.get(outcome, "There are too few examples for an interval.")
    elif outcome != FAIL and seeds < own_runs:
        check.reason = (
            f"Only {seeds} of its {own_runs} runs count. The others lack outputs or a baseline "
            "partner."
        )
    elif outcome != FAIL and seeds < baseline_runs:
        check.reason = (
            f"Only {seeds} of the baseline's {baseline_runs} runs have a partner, and the others "
            "could score higher. Give both models the same number of runs."
        )
    elif outcome == PASS and clusters is not None and round(clusters, 6) < FEWEST_CLUSTERS:
        check.reason = (
            f"These examples amount to {floor(clusters)} effective clusters, and a pass needs "
            f"{FEWEST_CLUSTERS}: the few that a model harms could be missing. Add examples from "
            "other clusters."
        )
    else:
        check.outcome, check.reason = outcome, reasons.get(outcome, "")


def _add_sizes_to_settle(undecided: Sequence[tuple[Check, Estimate]]) -> None:
    """Says in each undecided check how many examples and seeds would settle it, with 80% power.

    To settle a check is to find its distance from the limit, with the estimate as the true value.
    """
    if not undecided:
        return
    distances = np.array([abs(check.limit - check.value) for check, _ in undecided])
    sizes = power.examples_needed(variances_of([each for _, each in undecided]), distances)
    for (check, estimate), growth, seeds in zip(undecided, *sizes, strict=True):
        if not isfinite(growth):
            check.reason = (
                "The value is so near the limit that no realistic amount of data would settle it."
            )
            continue
        examples = power.rounded_up(estimate.n * growth) if growth > 1 else estimate.n
        if growth == 1:  # a rerun may be expected to do, but these runs did not
            seeds = max(seeds, 2 * len(estimate.per_seed))
        check.examples_needed, check.seeds_needed = examples, int(seeds)
        more = f" and {seeds:.0f} seeds" if seeds > len(estimate.per_seed) else ""
        check.reason = (
            f"If the estimate is right, about {examples:,} such examples{more} in all would "
            "settle it four times in five."
        )
        if estimate.n < FEWEST_EXAMPLES:
            check.reason += " That is a rough guess from so few."
        if estimate.clusters is not None and growth > 1:
            check.reason += " The new ones must come from new clusters."
