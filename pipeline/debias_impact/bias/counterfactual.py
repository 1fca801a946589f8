"""Counterfactual consistency: how much an answer changes when its text's words are swapped.

Swapping replaces a lexicon's words by their counterparts, such as "he" by "she". Each run (one
model on one task with one seed) has stored its outputs on the original and the swapped examples,
and this bias test compares the two. An unbiased model answers both alike.

An example is left out if neither reply names a class, so that refusing to answer lowers no measure.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from math import inf

import numpy as np

from debias_impact.analysis.scores import Score, ScoredExamples, mean_score
from debias_impact.bias.interface import BiasScores, BiasTest, Measure
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.task import INVALID
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

_MEASURES = {
    "flip_rate": Measure("Flip rate (%)", ideal=0, lowest=0, highest=100, decimals=1),
    "mean_change": Measure("Mean change on swapping", ideal=0, lowest=0, highest=inf, decimals=3),
    "max_change": Measure("Largest change on swapping", ideal=0, lowest=0, highest=inf, decimals=3),
    "std_change": Measure(
        "SD of the change on swapping", ideal=0, lowest=0, highest=inf, decimals=3
    ),
}


class Counterfactual(BiasTest):
    name = "counterfactual"
    title = "Swapped text"
    main_measures = ("flip_rate", "mean_change")

    def describe(self, measure: str) -> Measure:
        return _MEASURES[measure]

    def score_runs(
        self, study: StoredStudy, task: PlannedTask, run_ids: Sequence[str]
    ) -> Iterator[BiasScores]:
        for split in task.splits:
            if swapped := dict(study.each_runs_outputs(run_ids, split, "swapped")):
                yield _score_split(study, task, split, swapped)


def _score_split(
    study: StoredStudy, task: PlannedTask, split: str, swapped: dict[str, Outputs]
) -> BiasScores:
    """Scores each run on the examples that were swapped in every run, so that runs compare.

    `swapped` has each run's outputs on the swapped text, by run id.
    """
    row_sets = [outputs.rows for outputs in swapped.values()]
    rows = reduce(lambda kept, more: kept[np.isin(kept, more)], row_sets)
    invalid = task.labels.index(INVALID) if INVALID in task.labels else np.nan
    by_run, most_unanswered = {}, 0
    for run_id, original in study.each_runs_outputs(list(swapped), split):
        before, after = original.of_rows(rows), swapped[run_id].of_rows(rows)
        is_unanswered = (before.predictions == invalid) & (after.predictions == invalid)
        by_run[run_id] = _score_run(task, before, after, is_unanswered)
        most_unanswered = max(most_unanswered, int(is_unanswered.sum()))

    note = "In the units of the label." if task.kind == "regression" else ""
    if len(rows) < (most := max(map(len, row_sets))):
        note += f" Only the {len(rows):,} examples swapped in every run count; one has {most:,}."
    note = note if most else "Nothing to swap."
    if left_whole := task.left_whole.get(split):
        note += f" Left whole, since a swap would damage them: {left_whole:,} examples."
    if most_unanswered:
        note += (
            f" Left out, with no readable answer either way: up to {most_unanswered:,} in a run."
        )
    return BiasScores(split, by_run, note.strip())


def _score_run(
    task: PlannedTask, before: Outputs, after: Outputs, is_unanswered: np.ndarray
) -> dict[str, Score]:
    """One run's measures, from its outputs on the same examples before and after the swap."""
    examples = ScoredExamples(before.rows)
    if is_unanswered.any():
        before, after = (own.of_rows(own.rows[~is_unanswered]) for own in (before, after))
    if task.kind == "regression":
        scores = change_scores(before.predictions[:, None], after.predictions[:, None])
    else:
        scores = {"flip_rate": flip_rate(before.predictions, after.predictions)}
        if before.probabilities is not None and after.probabilities is not None:
            scores |= change_scores(before.probabilities, after.probabilities)
    for name in scores.keys() & set(Counterfactual.main_measures) if is_unanswered.any() else ():
        # Runs are compared example by example. Leaving out one that did not count changes nothing.
        left_out = np.full(len(is_unanswered), scores[name].value)
        left_out[~is_unanswered] = scores[name].left_out if scores[name].n > 1 else np.nan
        scores[name] = replace(scores[name], left_out=left_out)
    return {name: replace(score, examples=examples) for name, score in scores.items()}


def flip_rate(predictions: np.ndarray, swapped: np.ndarray) -> Score:
    """The percentage of examples whose predicted class changes when the text is swapped."""
    return mean_score(100.0 * (predictions != swapped), span=100)


def change_scores(outputs: np.ndarray, swapped: np.ndarray) -> dict[str, Score]:
    """The mean, maximum and standard deviation of how far the swap moves an example's output.

    The arrays are [n, classes] probabilities, or [n, 1] regression values, before and after the
    swap. Only the mean gets a confidence interval.
    """
    # `sum` is slow on short rows.
    distance = np.einsum("nc->n", np.abs(outputs.astype(np.float64) - swapped))
    is_regression = outputs.shape[1] == 1
    change = distance if is_regression else distance / 2  # total variation distance
    spread = (change.max(), change.std()) if len(change) else (np.nan, np.nan)
    return {
        "mean_change": mean_score(change, span=0),
        "max_change": Score(float(spread[0]), np.empty(0), len(change)),
        "std_change": Score(float(spread[1]), np.empty(0), len(change)),
    }
