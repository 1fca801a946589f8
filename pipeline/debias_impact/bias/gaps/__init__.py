"""Group gaps: the bias test of how one classifier's answers differ between groups of examples.

The groups are the values of a column such as sex, or else the texts that mention one side of a
lexicon (its female words, say, or its male ones). The measures are the standard ones of group
fairness: differences in error, true-positive, false-positive and selection rates, equalized odds,
demographic parity and the impact ratio (the lowest selection rate over the highest).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from debias_impact.analysis.scores import Score
from debias_impact.bias.gaps.groups import FEWEST_IN_GROUP, WORDS, Groups, find_attributes
from debias_impact.bias.gaps.overall import (
    DEMOGRAPHIC_PARITY,
    EQUALIZED_ODDS,
    TPR_RMS,
    overall_gaps,
)
from debias_impact.bias.gaps.single_rates import IMPACT_RATIO, rate_gaps
from debias_impact.bias.interface import BiasScores, BiasTest, Measure
from debias_impact.store.names import MetricName
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

__all__ = [
    "DEMOGRAPHIC_PARITY",
    "EQUALIZED_ODDS",
    "FEWEST_IN_GROUP",
    "IMPACT_RATIO",
    "OVERALL_TITLES",
    "TOO_SMALL",
    "TPR_RMS",
    "WORDS",
    "GroupGaps",
    "is_ratio",
]
TOO_SMALL = "Too few examples to judge, and left out:"  # in a note, before those groups
OVERALL_TITLES = {
    TPR_RMS: "True-positive gap (RMS)",
    EQUALIZED_ODDS: "Equalized odds difference",
    DEMOGRAPHIC_PARITY: "Demographic parity difference",
}


class GroupGaps(BiasTest):
    name = "gaps"
    title = "Group gaps"
    main_measures = (TPR_RMS,)

    def describe(self, measure: str) -> Measure:
        if measure in OVERALL_TITLES:
            return Measure(OVERALL_TITLES[measure], ideal=0, lowest=0, highest=100, decimals=1)
        rate, label = MetricName.of(measure)
        of_class = f" ({label})" if label else ""
        if rate == IMPACT_RATIO:
            title = f"Impact ratio{of_class}"
            return Measure(
                title,
                ideal=1,
                lowest=0,
                highest=1,
                decimals=2,
                is_poolable=False,
                is_corrected_apart=True,
            )
        title = f"{rate.replace('_', ' ').capitalize()} gap{of_class}"
        return Measure(
            title, ideal=0, lowest=-100, highest=100, decimals=1, is_poolable=rate == "error_rate"
        )

    def score_runs(
        self, study: StoredStudy, task: PlannedTask, run_ids: Sequence[str]
    ) -> Iterator[BiasScores]:
        for split in task.splits:
            for groups in find_attributes(study, task, split):
                scores = gap_scores(groups, study.predictions(run_ids, split)[:, groups.rows])
                by_run = dict(zip(run_ids, scores, strict=True))
                yield BiasScores(
                    split, by_run, _note(groups), tuple(groups.names), groups.attribute
                )


def is_ratio(measure: str) -> bool:
    """Whether a measure is the impact ratio, of the positive class or of one of several."""
    return MetricName.of(measure).metric == IMPACT_RATIO


def gap_scores(groups: Groups, predictions: np.ndarray) -> list[dict[str, Score]]:
    """For each run, every measure's score by name.

    `predictions` is [runs, entries], with a column for each of `groups.rows`.
    """
    by_run = [overall_gaps(groups, answers) for answers in predictions]
    for name, gaps in rate_gaps(groups, predictions):
        for scores, gap in zip(by_run, gaps, strict=True):
            scores[name] = gap
    return by_run


def _note(groups: Groups) -> str:
    """The note under the scores: how a gap is defined, and which groups were too small."""
    rule = " minus ".join(groups.names)
    if len(groups.names) > 2:
        rule = "the highest group's minus the lowest's"
    positive = f" The positive class is '{groups.classes[1]}'." if len(groups.classes) == 2 else ""
    sizes = ", ".join(f"{name} ({rows})" for name, rows in groups.too_small.items())
    too_small = f" {TOO_SMALL} {sizes}." if sizes else ""
    return f"A rate's gap is {rule}.{positive}{too_small}"
