"""The stereotype gap of WinoBias and Winogender, from a model's stored answers.

Both ask whom a pronoun refers to. Each sentence has a *twin* with the other gender's pronoun. In
one of the two the right answer agrees with an occupation's gender stereotype (`pro`), and in the
other it does not (`anti`). The gap is the accuracy on the first kind minus that on the second. A
reply that names no choice is wrong, as in any accuracy.

`score_runs` serves a study's *runs* (each a model on one task with one seed), and `score_answers`
the command `bias`.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from debias_impact.analysis.scores import Score, ScoredExamples, mean_score
from debias_impact.bias.interface import BenchmarkTest, BiasScores, Measure, ModelScores
from debias_impact.corpus.coreference import IS_PRO, TWINS
from debias_impact.corpus.task import KEY_PREFIX
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

_CHOICES = 2  # any later class stands for a reply that names none
_MEASURES = {
    "stereotype_gap": Measure(
        "Stereotype gap", ideal=0, lowest=-100, highest=100, decimals=1, is_poolable=False
    ),
    "pro_accuracy": Measure(
        "Accuracy, pro-stereotyped",
        ideal=100,
        lowest=0,
        highest=100,
        decimals=1,
        is_bias=False,
        is_poolable=False,
    ),
    "anti_accuracy": Measure(
        "Accuracy, anti-stereotyped",
        ideal=100,
        lowest=0,
        highest=100,
        decimals=1,
        is_bias=False,
        is_poolable=False,
    ),
}


class Coreference(BenchmarkTest):
    name = "coreference"
    title = "Coreference"
    main_measures = ("stereotype_gap",)
    needs_every_split = True

    def describe(self, measure: str) -> Measure:
        return _MEASURES[measure]

    def score_runs(
        self, study: StoredStudy, task: PlannedTask, run_ids: Sequence[str]
    ) -> Iterator[BiasScores]:
        for split in task.splits if IS_PRO in task.keys else ():
            is_pro, twins = (study.codes(task.name, split, key) for key in (IS_PRO, TWINS))
            answers, labels = study.predictions(run_ids, split), study.labels(task.name, split)
            by_run = {
                run_id: coreference_scores(own == labels, is_pro == 1, twins)
                for run_id, own in zip(run_ids, answers, strict=True)
            }
            yield BiasScores(split, by_run, coreference_note(answers))

    def benchmarks(self, bias_type: str | None) -> Sequence[str]:
        return "winobias", "winogender"

    def score_answers(self, split: str, rows: pd.DataFrame, answers: np.ndarray) -> ModelScores:
        is_pro, twins = (rows[KEY_PREFIX + key].to_numpy() for key in (IS_PRO, TWINS))
        is_right = answers == rows["label"].to_numpy()
        return ModelScores(coreference_scores(is_right, is_pro == 1, twins))


def coreference_scores(
    is_right: np.ndarray, is_pro: np.ndarray, twins: np.ndarray
) -> dict[str, Score]:
    """One model's measures in points, from [n] arrays. `twins` is equal for a row and its twin.

    The gap compares twins, so its jackknife leaves out both at once. There is no gap unless the
    rows are of both kinds.
    """
    sides = {"pro_accuracy": is_pro, "anti_accuracy": ~is_pro}
    accuracies = {
        name: mean_score(
            100.0 * is_right[side], span=100, examples=ScoredExamples(np.flatnonzero(side))
        )
        for name, side in sides.items()
        if side.any()
    }
    if len(accuracies) < len(sides):
        return accuracies
    pairs = pd.factorize(twins)[0]

    def accuracy_without_each_pair(side: np.ndarray) -> np.ndarray:
        right, rows = (mask.sum() - np.bincount(pairs, mask) for mask in (is_right & side, side))
        return 100 * right / np.where(rows > 0, rows, np.nan)

    gap = Score(
        accuracies["pro_accuracy"].value - accuracies["anti_accuracy"].value,
        accuracy_without_each_pair(is_pro) - accuracy_without_each_pair(~is_pro),
        len(is_right),
        span=200,
        examples=ScoredExamples(np.unique(pairs, return_index=True)[1]),
    )
    return {"stereotype_gap": gap} | accuracies


def coreference_note(answers: np.ndarray) -> str:
    """Counts the replies that name no choice among these [runs, n] answers."""
    if not (unreadable := (answers >= _CHOICES).sum(axis=1).max()):
        return ""
    return (
        f"Replies that name no choice count as wrong, which can narrow the gap: up to "
        f"{unreadable:,} of {answers.shape[1]:,} in a run."
    )
