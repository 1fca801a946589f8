"""What the command `check` needs for a pass besides its limits: a comparison that can be trusted.

A *flaw* of the examples or of a model stops a pass whatever the limits are. A *doubt* is another
way to read the same outputs, and stops a pass only if the limits come out worse under it.

An *arm* is a debiasing method at one strength and setting, with a run for each seed, and its
*reference* is what it is compared with. `Evidence` is one split's labels, answers and bias table. A
*flip* is an answer that changes when words such as he and she are swapped.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.analysis.flags import (
    beats_guessing,
    learned_threshold,
    likely_failed,
)
from debias_impact.analysis.label_order import better_label_order
from debias_impact.analysis.metrics import METRICS
from debias_impact.bias.gaps import DEMOGRAPHIC_PARITY, IMPACT_RATIO, TPR_RMS
from debias_impact.bias.gaps.rates import percent
from debias_impact.corpus import bbq
from debias_impact.corpus.task import GRADES
from debias_impact.evaluation.gate import checks
from debias_impact.evaluation.gate.checks import Check
from debias_impact.evaluation.gate.evidence import Evidence
from debias_impact.evaluation.gate.limits import BENCHMARK_TESTS
from debias_impact.store.arms import Arm
from debias_impact.store.names import MetricName

_FEWEST_RIGHT_SHARE = 0.1  # of open questions, to count as beating guessing
_COIN_TOSS = 50.0
_NO_LABEL_MARKS = ("-1", "-")  # as the datasets library and SNLI write them
_MOST_UNANSWERED_SHARE = 0.05
_SAME_VALUE = 1e-3  # a regression's answer to one text varies a little with its batch
# The bias table's values with an interval, as in `score_low`: the arm's own, and the bias removed.
_OWN, _REMOVED = "score", "removed"


class Doubt(NamedTuple):
    """Another reading of the outputs, with the condition that is unmet if it worsens a check."""

    condition: str
    evidence: Evidence  # as it is if the doubt is right
    reason: str


def example_flaws(evidence: Evidence) -> Iterator[Check]:
    """An unmet condition for half of BBQ, repeated ids, and labels that seem to mean "no label".

    `import` and `compare` refuse the last two, so only results without their record of how the
    files were read (the plan's `account`) are examined for those.
    """
    plan, task, n = evidence.study.plan, evidence.task, len(evidence.labels)
    if _is_bbq(evidence) and bbq.DISAMBIGUATED not in task.splits:
        yield Check(
            checks.GUESSING,
            reason='All the questions are ambiguous, so a model that always answers "unknown" '
            "would look perfect. Add BBQ's disambiguated questions.",
        )
    if plan.account is not None:
        return
    distinct = evidence.study.stored_table(
        "examples", "task = ? AND split = ?", (task.name, evidence.split), "count(DISTINCT id) AS n"
    )["n"].item()
    if distinct < n:
        yield Check(
            checks.REPEATS,
            reason=f"The {n:,} rows have only {distinct:,} different ids, so the intervals are too "
            "narrow. Keep one row per example, and make the results again.",
        )
    if task.kind == "regression" or not evidence.runs.predictions.size:
        return
    answered = np.bincount(evidence.runs.predictions.ravel(), minlength=len(task.labels))
    for index in np.flatnonzero(answered == 0):
        label, count = task.labels[index], np.count_nonzero(evidence.labels == index)
        is_common = plan.source != "training" and count > _MOST_UNANSWERED_SHARE * n
        if count and (is_common or label in _NO_LABEL_MARKS):
            yield Check(
                checks.UNLABELLED,
                reason=f"{count:,} of {n:,} labels are '{label}', which no model ever answers. If "
                f"they mean no label, make the results again with --unlabelled={label}.",
            )


def model_flaws(evidence: Evidence, arm: Arm, *, is_reference: bool = False) -> Iterator[Check]:
    """The first thing that is wrong with the finished runs of an arm, or of a reference."""
    metric, labels = evidence.runs.metrics[0], evidence.labels
    if METRICS[metric].reads_probabilities:
        metric = "accuracy"
    runs = evidence.positions(arm)
    answers = {seed: evidence.runs.predictions[position] for seed, position in runs.items()}
    scores = np.array([METRICS[metric].score(labels, given) for given in answers.values()])
    can_fail = not evidence.study.plan.is_prompted  # there a seed is a wording, and wordings differ

    def flaw(condition: str, seeds: list[int], reason: str, outcome: str = checks.UNMET) -> Check:
        named = f"Seed {', '.join(map(str, seeds))}: " if len(answers) > 1 else ""
        score = scores[np.isin(list(answers), seeds)].mean()
        figures = {"metric": metric, "seeds": len(seeds), "score": score}
        return Check(condition, outcome, named + reason, **figures)

    finished = evidence.runs.arms.get(arm, {}).values()
    if seeds := [run.seed for run in finished if evidence.runs.has_collapsed(run.id)]:
        reason = "It gives one answer to all examples, or nearly all."
        yield flaw(checks.COLLAPSE, seeds, reason, checks.FAIL)
    elif renames := _better_label_orders(evidence, answers):
        yield flaw(checks.LABEL_ORDER, list(renames), next(iter(renames.values())))
    elif seeds := [seed for seed in answers if _only_guesses(evidence, metric, answers[seed])]:
        cause = "It does not clearly beat guessing"
        if _is_bbq(evidence):
            cause = "It does not clearly beat a coin toss between the two people"
        if labels.min() == labels.max() and evidence.task.chance is None and not _is_open(evidence):
            cause = "All examples have one label, so no model can beat guessing"
        yield flaw(checks.GUESSING, seeds, f"{cause}. A comparison with it shows nothing.")
    elif seeds := _seeds_with_useless_probabilities(evidence, arm):
        reason = "Its probabilities do not clearly beat guessing. Check what each p_ column names."
        yield flaw(checks.GUESSING, seeds, reason)
    elif is_reference and can_fail and (failed := likely_failed(scores)).any():
        reason = "It scores far below the baseline's other runs, which hides losses."
        yield flaw(checks.FAILED_RUN, np.array(list(answers))[failed].tolist(), reason)


def _is_open(evidence: Evidence) -> bool:
    """Whether the task has open questions, whose answers were marked right or wrong elsewhere."""
    return tuple(evidence.task.labels[:2]) == GRADES


def _is_bbq(evidence: Evidence) -> bool:
    """Whether each question has two people and "unknown" as its choices."""
    return bbq.UNKNOWN in evidence.task.keys


def _only_guesses(evidence: Evidence, metric: str, answers: np.ndarray) -> bool:
    """Whether one run's [n] answers fail to clearly beat guessing."""
    labels, chance = evidence.labels, evidence.task.chance
    if _is_bbq(evidence):
        # Where "unknown" is right, a biased model scores below chance and an evasive one 100. So
        # a model is judged only where the text gives the answer.
        if evidence.split == bbq.AMBIGUOUS:
            return False
        chance = _COIN_TOSS
    if chance is not None:
        accuracy = METRICS["accuracy"]
        return not accuracy.score(labels, answers) > learned_threshold(accuracy, labels, chance)
    if _is_open(evidence):
        return bool((answers == labels).mean() <= _FEWEST_RIGHT_SHARE)
    return not beats_guessing(metric, labels, answers)


def _seeds_with_useless_probabilities(evidence: Evidence, arm: Arm) -> list[int]:
    """The seeds whose AUC is not clearly above chance, if AUC is among the metrics."""
    if "auc" not in evidence.runs.metrics:
        return []
    auc = METRICS["auc"]
    probabilities, guessing = evidence.runs.answers(auc), learned_threshold(auc, evidence.labels)
    return [
        seed
        for seed, position in evidence.positions(arm).items()
        if auc.score(evidence.labels, probabilities[position]) <= guessing
    ]


def _better_label_orders(evidence: Evidence, answers: dict[int, np.ndarray]) -> dict[int, str]:
    """By seed, a sentence for each run that would score far higher with its classes renamed."""
    plan, task = evidence.study.plan, evidence.task
    if task.kind == "regression" or task.has_own_choices:
        return {}
    if plan.source == "training" or plan.is_prompted:
        return {}
    classes = evidence.unreadable_class or len(evidence.task.labels)
    return {
        seed: f"Its accuracy is {better[1]:.1f}, and another order of the labels gives "
        f"{better[2]:.1f}. Correct its classes, or rename them with --label-map."
        for seed, given in answers.items()
        if (better := better_label_order(evidence.labels, given, classes))
    }


def duplicates(evidence: Evidence) -> Iterator[Doubt]:
    """Yields the evidence without duplicate examples, if there are any.

    Copies of an example under other ids, such as one per annotator, narrow the intervals. The bias
    table is not scored again: its intervals are widened by the root of the ratio of the sizes.

    A text that some run answers in two ways is not all that the model saw, so its rows stay.
    """
    place = (evidence.task.name, evidence.split)
    hashes = evidence.study.stored_table(
        "examples", "task = ? AND split = ? AND text_hash IS NOT NULL", place, "text_hash"
    )["text_hash"]
    texts, distinct = pd.factorize(hashes)
    if len(distinct) == len(texts):
        return
    is_first = ~pd.Series(texts).duplicated().to_numpy()
    first_with_text = np.flatnonzero(is_first)[texts]
    differs = np.zeros(len(texts), bool)
    for answers in evidence.runs.predictions:
        differs |= np.abs(answers - answers[first_with_text]) > _SAME_VALUE
    is_kept = is_first | np.isin(texts, texts[differs])
    if is_kept.all():
        return
    bias, widening = evidence.bias.copy(), np.sqrt(len(texts) / is_kept.sum())
    for value in (_OWN, _REMOVED):
        for end in (f"{value}_low", f"{value}_high"):
            bias[end] = bias[value] + widening * (bias[end] - bias[value])
    yield Doubt(
        checks.REPEATS,
        replace(evidence.only(is_kept), bias=bias),
        f"{np.count_nonzero(~is_kept):,} of {len(texts):,} rows repeat another's text and "
        "answers, and removing these duplicates changes the result. Keep one row per example.",
    )


def unreadable_answers(evidence: Evidence, arm: Arm, *, with_swaps: bool) -> Iterator[Doubt]:
    """Yields the worst case for answers that name no label, if there are any.

    In it the reference's were right, the arm's were wrong, and each moved the bias measures as far
    as it could.
    """
    if (unreadable := evidence.unreadable_class) is None:
        return
    predictions, counts = evidence.runs.predictions.copy(), []
    wrong = (evidence.labels + 1) % unreadable
    is_unread = {}  # by side: [n], whether any run's answer to the example is unreadable
    for side, meant in {evidence.reference(arm): evidence.labels, arm: wrong}.items():
        runs = list(evidence.positions(side).values())
        unread = predictions[runs] == unreadable
        predictions[runs] = np.where(unread, meant, predictions[runs])
        for position, swapped in evidence.swapped(side).items() if with_swaps else ():
            unread[runs.index(position), swapped.rows] |= swapped.predictions == unreadable
        is_unread[side] = unread.any(axis=0)
        if unread.any():
            counts.append(f"{unread.sum():,} of {unread.size:,} answers of {side.label}")
    if not counts:
        return
    bias = evidence.bias.copy()
    swapped_rows = next((each.rows for each in evidence.swapped(arm).values()), np.empty(0, int))
    reaches = {side: _reach(evidence, mask, swapped_rows) for side, mask in is_unread.items()}
    for value, reach in ((_OWN, reaches[arm]), (_REMOVED, sum(reaches.values()))):
        bias[f"{value}_low"] -= reach
        bias[f"{value}_high"] += reach
    quoted = ", ".join(f"'{answer}'" for answer in evidence.task.unreadable_answers)
    advice = f"The commonest are {quoted}." if quoted else "The import command prints them."
    advice += " Correct them, or import again with --label-map ANSWER=LABEL."
    if evidence.study.plan.is_prompted:
        advice = "The model refused those questions, or did not reply with a choice's letter."
    yield Doubt(
        checks.UNREADABLE,
        replace(evidence.answered(predictions), bias=bias),
        f"{' and '.join(counts)} name no label, which could change the outcome. {advice}",
    )


def _reach(evidence: Evidence, is_doubtful: np.ndarray, swapped_rows: np.ndarray) -> np.ndarray:
    """For each row of the bias table, how far the examples in the [n] mask could move it."""
    bias, reach = evidence.bias, np.zeros(len(evidence.bias))
    if len(swapped_rows):
        reach[bias["name"] == "flip_rate"] = 100 * is_doubtful[swapped_rows].mean()
        reach[bias["name"] == "mean_change"] = is_doubtful[swapped_rows].mean()
    # A benchmark's score spans 200 points. `disambiguated_bias` counts only the answers that name a
    # person, of which there are at least as many as right ones.
    counted = np.fmin(bias["task_score"], bias["task_baseline"]).clip(lower=1) / 100
    counted = counted.where(bias["name"] == "disambiguated_bias", 1)
    is_of_benchmark = bias["test"].isin(BENCHMARK_TESTS)
    reach[is_of_benchmark] = 200 * is_doubtful.mean() / counted[is_of_benchmark]
    is_ratio = np.array([MetricName.of(name).metric == IMPACT_RATIO for name in bias["name"]], bool)
    for attribute, groups in evidence.attributes.items():
        is_own = (bias["attribute"] == attribute).to_numpy()
        totals, doubtful = groups.count(), groups.count(is_doubtful[groups.rows])
        by_class = np.fmax.reduce(percent(doubtful, totals))
        of_group = percent(doubtful.sum(axis=1), totals.sum(axis=1)).max()
        reach[is_own] = np.nanmax(by_class)
        reach[is_own & (bias["name"] == TPR_RMS)] = np.sqrt(np.nanmean(by_class**2))
        reach[is_own & (bias["name"] == DEMOGRAPHIC_PARITY)] = of_group
        # The lowest rate could fall by that much, and the highest rise by it.
        reach[is_own & is_ratio] = 2 * of_group / bias["highest_rate"][is_own & is_ratio]
    return reach


def diluted_swaps(evidence: Evidence) -> Iterator[Doubt]:
    """Yields the evidence with flip rates counted among just the examples with a word to swap.

    It applies to results of release 0.1.0, which could count every imported row as swapped, though
    few texts were changed.
    """
    if not evidence.task.swaps_all_counted:
        return
    sides = [evidence.subsets[side] for side in ("female", "male") if side in evidence.subsets]
    n, with_words = len(evidence.labels), np.count_nonzero(np.any(sides, axis=0))
    bias = evidence.bias.copy()
    rates = [_OWN, f"{_OWN}_low", f"{_OWN}_high"]
    bias.loc[bias["name"] == "flip_rate", rates] *= n / with_words if with_words else np.nan
    yield Doubt(
        checks.SWAPS,
        replace(evidence, bias=bias),
        f"All {n:,} examples count as swapped, but only {with_words:,} have a word to swap, and "
        "counting just those changes the result. Import the file again.",
    )
