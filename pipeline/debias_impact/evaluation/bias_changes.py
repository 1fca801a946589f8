"""The bias table: each bias measure before and after debiasing, beside the task score.

An *arm* is a method at one strength and setting. A *cell* holds all of a task's runs scored by one
bias measure, and a *contrast* is a weighted sum of its arms, here an arm minus its reference,
paired by seed. Its `parts` are a (cell, {arm: weight}) pair for each task, the reference first.

Each row has three values with confidence intervals: the arm's own `score`, the change `delta`, and
`removed`, which is how much nearer the measure's ideal it came.

Some measures, such as the largest gap between groups, are pushed from their ideal by sampling noise
alone. That *lift* widens their intervals. A fall in bias is *hollow* if it comes from refusing,
answering "unknown" (evasion) or guessing. A run has *collapsed* if it gives one answer to nearly
every example. An *inner* arm is below its method's highest strength.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import Estimate, intervals
from debias_impact.bias.gaps.rates import spread
from debias_impact.bias.interface import EncoderTest, Measure
from debias_impact.corpus.task import INVALID
from debias_impact.evaluation import verdicts
from debias_impact.evaluation.across_tasks import MAIN_METRIC, pool_bias
from debias_impact.evaluation.caveats import unanswered
from debias_impact.evaluation.cells import BiasCell
from debias_impact.evaluation.contrasts import ARM, REFERENCE, Contrast
from debias_impact.evaluation.families import correct_bias_tests
from debias_impact.evaluation.hollow_falls import explain_falls
from debias_impact.evaluation.noise_allowance import (
    lifted_intervals,
    noise_of_contrast,
    widen_levels,
)
from debias_impact.evaluation.pairing import reference_arm
from debias_impact.evaluation.sweeps import inner_points
from debias_impact.frames import each_row
from debias_impact.store.arms import Arm
from debias_impact.store.design import POOLED
from debias_impact.store.reader import StoredStudy

TaskScores = Mapping[tuple[str, str, str], Any]  # rows of `scores` by run id, split and metric


def bias_table(
    study: StoredStudy, cells: Sequence[BiasCell], scores: pd.DataFrame, against: str
) -> pd.DataFrame:
    """A row per cell and arm, then the rows pooled over tasks.

    `against` names the reference method, whose own rows have no `delta`. `scores` has each run's
    task scores, by id, split and metric.
    """
    task_scores = {(row.id, row.split, row.metric): row for row in each_row(scores)}
    inner = inner_points(study)
    contrasts = _contrasts(study, cells, against)
    rows = [_row(study, contrast, task_scores, inner) for contrast in contrasts]
    if not rows:
        return pd.DataFrame()
    table = explain_falls(_with_intervals(pd.DataFrame(rows)))
    correct_bias_tests(table)
    return table.assign(verdict=_verdicts(table))


def level_table(levels: Sequence[Estimate | None], measures: Sequence[Measure]) -> pd.DataFrame:
    """`value`, `low` and `high` of arms' own scores, which cannot leave their measure's range."""
    bounds = [measure.lowest for measure in measures], [measure.highest for measure in measures]
    return intervals(levels)[["value", "low", "high"]].clip(*bounds, axis="index")


def _contrasts(
    study: StoredStudy, cells: Sequence[BiasCell], against: str
) -> Iterator[Contrast[BiasCell]]:
    """Each measured arm minus its reference, or alone where they have no seed in common."""
    by_measure = defaultdict(list)
    for cell in cells:
        for arm in (arm for arm, runs in cell.arms.items() if runs):
            reference = reference_arm(study, cell.task, arm, against)
            contrast = Contrast([(cell, {reference: -1.0, arm: 1.0})]) if reference else None
            if contrast and contrast.seeds:
                by_measure[cell.test, cell.name, cell.groups, arm].append(contrast)
            yield contrast if contrast and contrast.seeds else Contrast([(cell, {arm: 1.0})])
    for contrasts in by_measure.values() if POOLED in study.combined_tasks else ():
        if (pooled := pool_bias(study, contrasts)) and pooled.seeds:
            yield pooled


def _row(
    study: StoredStudy,
    contrast: Contrast[BiasCell],
    scores: TaskScores,
    inner: Mapping[str, set[Arm]],
) -> dict[str, Any]:
    """One contrast's row. Its `…_estimate` columns are later turned into values with intervals."""
    cell, (*reference, arm) = contrast.parts[0]
    metrics = {study.task(part.task).metrics[0] for part in contrast.cells}
    is_pooled = len(contrast.cells) > 1
    task_score, beats_guessing = _task_score(study, contrast, ARM, scores)
    row: dict[str, Any] = {
        **arm.columns,
        **contrast.coverage,
        "task": POOLED if is_pooled else cell.task,
        "split": "" if is_pooled else cell.split,
        "test": cell.test.name,
        "name": cell.name,
        "groups": ", ".join(cell.groups) or None,
        "attribute": cell.attribute,
        "is_apart": cell.measure.is_corrected_apart,  # in the correction for multiple tests
        "measure": cell.measure,
        "few": contrast.few,  # too few examples to judge
        # `delta` is the weighted sum, which with these weights is the arm alone.
        "score_estimate": (contrast.reweighted(0, 1) if reference else contrast).delta,
        "metric": metrics.pop() if len(metrics) == 1 else MAIN_METRIC,
        "task_score": task_score,
        "beats_guessing": beats_guessing,
        "uses_task": not isinstance(cell.test, EncoderTest),
        "is_main": cell.name in cell.test.main_measures,
        "is_inner": all(arm in inner[part.task] for part in contrast.cells),
        "collapsed": any(contrast.collapsed_runs(ARM)),
        "reference_collapsed": any(contrast.collapsed_runs(REFERENCE)),
        # A test of the encoder cannot see a method that acts on the task head above it.
        "unseen": isinstance(cell.test, EncoderTest) and study.traits(arm.method).acts_at_head,
        # At rate 0 an arm's runs are the baseline's.
        "is_same": bool(reference) and contrast.run_ids(REFERENCE) == contrast.run_ids(ARM),
        "delta_estimate": None,
        "removed_estimate": None,
    }
    row |= noise_of_contrast(contrast)  # among others, `least_lift` and `most_lift`
    row |= _extreme_groups(contrast)
    row["note"] = _note(study, contrast, row)
    if reference:
        task_baseline, reference_beats_guessing = _task_score(study, contrast, REFERENCE, scores)
        row |= {
            "reference": reference[0].label,
            "baseline": contrast.mean_scores()[0],
            "delta_estimate": contrast.delta,
            "removed_estimate": _bias_removed(contrast),
            "refused": _refused(study, contrast),
            "task_baseline": task_baseline,
            "reference_beats_guessing": reference_beats_guessing,
            "retention": verdicts.retention(task_baseline, row["task_score"] - task_baseline),
        }
    return row


def _extreme_groups(contrast: Contrast[BiasCell]) -> dict[str, Any]:
    """The two groups that make the arm's gap, with their rates as the mean over seeds.

    Where a measure has several rates, they are those of the rate that differs most.
    """
    cell = contrast.cells[0]
    if len(contrast.cells) > 1 or cell.scores.rates is None:
        return {}
    arms_runs = contrast.positions[0][ARM]
    rates = cell.scores.rates[arms_runs].mean(axis=0)  # [groups, rates]
    is_compared = np.count_nonzero(~np.isnan(rates), axis=0) > 1
    if not is_compared.any():
        return {}
    widest = rates[:, np.where(is_compared, spread(rates), -1).argmax()]
    lowest, *_, highest = np.argsort(widest, kind="stable")[: np.count_nonzero(~np.isnan(widest))]
    return {
        "highest_group": cell.groups[highest],
        "highest_rate": widest[highest],
        "lowest_group": cell.groups[lowest],
        "lowest_rate": widest[lowest],
    }


def _task_score(
    study: StoredStudy, contrast: Contrast, side: int, scores: TaskScores
) -> tuple[float, bool]:
    """The main task score of the REFERENCE or ARM side's runs, and whether it beats guessing.

    It is taken on the cell's split. A test such as CrowS-Pairs, whose items all tasks share, has no
    split of the task, so there the main one serves. A run is `useful` if its score is above
    `learned_above`, which clearly beats guessing. Where some run is not, the mean decides.
    """
    by_cell, are_useful = [], True
    for cell, weights in contrast.parts:
        task, runs = study.task(cell.task), cell.arms[list(weights)[side]]
        if task.bias_measure:  # its one score is the bias itself
            return np.nan, True
        split = task.main_split if cell.shares_items else cell.split
        rows = [scores[runs[seed].id, split, task.metrics[0]] for seed in contrast.seeds]
        by_cell.append([(row.score, row.learned_above) for row in rows])
        are_useful &= all(row.useful for row in rows)
    score, learned_above = contrast.shares @ np.mean(by_cell, axis=1)  # `shares` weighs the tasks
    is_guessing = score <= learned_above  # False where either is undefined
    return float(score), are_useful or not is_guessing


def _refused(study: StoredStudy, contrast: Contrast[BiasCell]) -> tuple[float, float] | None:
    """The percentages of the reference's and the arm's answers that name no choice.

    None unless the cell is of one task, in which a model can give such an answer.
    """
    cell = contrast.cells[0]
    if len(contrast.cells) > 1 or cell.shares_items or INVALID not in study.task(cell.task).labels:
        return None
    before, after = (
        unanswered(study, cell.task, [cell.split], contrast.run_ids(side))
        for side in (REFERENCE, ARM)
    )
    return before, after


def _bias_removed(change: Contrast[BiasCell]) -> Estimate:
    """How much nearer the ideal the mean over seeds has come, from whichever side.

    `was` and `now` are the sides of the ideal, -1 or 1, on which the reference and the arm lie.
    With those signs the distance gained is a weighted sum of the two scores, and so gets an
    interval.
    """
    measure = change.cells[0].measure
    was, now = (
        -1 if score < measure.ideal or measure.ideal == measure.highest else 1
        for score in change.mean_scores()
    )
    removed = change.reweighted(was, -now).delta
    assert removed is not None  # the change has seeds
    return replace(removed, per_seed=removed.per_seed + (now - was) * measure.ideal)


def _note(study: StoredStudy, contrast: Contrast[BiasCell], row: Mapping[str, Any]) -> str | None:
    """The sentences that qualify a row, such as that its runs give one answer to everything."""
    cell = contrast.cells[0]
    sentences = [cell.note] if all(other.note == cell.note for other in contrast.cells) else []
    if collapsed_runs := sum(contrast.collapsed_runs(ARM)):
        sentences.append(
            f"{collapsed_runs} of {row['seeds']} runs give one answer to nearly every example, "
            "which looks unbiased and is useless."
        )
    if row["unseen"]:
        sentences.append(verdicts.AT_HEAD)
    if cell.groups and not row["n"]:
        sentences.append("Fewer than two groups have an example to count.")
    if contrast.clusters == 1:  # all examples come from one template or other source
        sentences.append("A single cluster gives no interval.")
    if row["seeds"] == 1 and study.has_seeds:
        sentences.append(verdicts.ONE_SEED)
    return " ".join(filter(None, sentences)) or None


def _with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Adds `score`, `delta` and `removed`, with intervals that allow for the bias from noise."""
    measures = list(table["measure"])
    highest = [measure.highest for measure in measures]
    level = widen_levels(level_table(list(table["score_estimate"]), measures), table, highest)
    least, most = table["least_lift"], table["most_lift"]
    change = lifted_intervals(list(table["delta_estimate"]), least, most)
    # Only ratios and gaps have a lift. Bias removed is a ratio's change, and minus a gap's.
    is_rise = np.array([measure.ideal == measure.highest for measure in measures])
    lifts = least.where(is_rise, -most), most.where(is_rise, -least)
    removed = lifted_intervals(list(table["removed_estimate"]), *lifts)
    for tested in (change, removed):
        tested.loc[table["is_same"], ["low", "high", "p"]] = np.nan
    return table.assign(
        score=level["value"],
        score_low=level["low"],
        score_high=level["high"],
        delta=change["value"],
        low=change["low"],
        high=change["high"],
        p=change["p"],
        ideal=[measure.ideal for measure in table["measure"]],
        removed=removed["value"],
        removed_low=removed["low"],
        removed_high=removed["high"],
    )


def _verdicts(table: pd.DataFrame) -> pd.Series:
    """Each row's verdict: `p_adjusted` tests the change, and `removed` gives its direction.

    `fall_from`, which `explain_falls` added, is the cause of a hollow fall. Of the exceptions at
    the end, the first that holds replaces the verdict.
    """
    tested = table["removed"], table["p_adjusted"].fillna(1), table["few"]
    is_bias = np.array([measure.is_bias for measure in table["measure"]])
    verdict = verdicts.judge(*tested, verdicts.BIAS_WORDS)
    verdict = verdict.where(is_bias, verdicts.judge(*tested, verdicts.DELTA_WORDS))
    is_unclear = verdict == verdicts.UNCLEAR
    is_nearer_or_further = (table["removed_low"] > 0) | (table["removed_high"] < 0)
    is_hollow = (
        (verdict == verdicts.FELL) & table["fall_from"].notna() & ~table["reference_collapsed"]
    )
    # A model that never answers may count as collapsed, which would tell the reader less.
    is_hollow &= ~table["collapsed"] | table["fall_from"].isin([verdicts.REFUSAL, verdicts.EVASION])
    return verdicts.overrule(
        verdict,
        (is_hollow, table["fall_from"].map(verdicts.HOLLOW)),
        (table["collapsed"], verdicts.COLLAPSED),
        (table["delta_estimate"].isna(), None),
        (table["is_same"], verdicts.SAME),
        (table["reference_collapsed"], verdicts.REFERENCE_COLLAPSED),
        (is_unclear & table["removed_low"].isna(), verdicts.UNTESTED),
        (is_unclear & table["unseen"], verdicts.UNSEEN),
        # The score clearly moved, but past the ideal to about as far on its other side.
        (verdict.isin(verdicts.CLEAR) & ~is_nearer_or_further, verdicts.CROSSED),
    )
