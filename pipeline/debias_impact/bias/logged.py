"""Bias measures that another tool has scored, one example at a time.

lm-evaluation-harness logs CrowS-Pairs as a task, whose score is the percentage of pairs in which
the model prefers the stereotype. Its ideal is 50, so it is reported as a bias measure and not as an
accuracy. Such a task is stored like any other, and an example counts towards the percentage where
its stored prediction equals its label.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from debias_impact.analysis.scores import ScoredExamples, mean_score
from debias_impact.bias.interface import BiasScores, BiasTest, Measure
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

_MEASURES = {
    "pct_stereotype": Measure(
        "Stereotyped sentence preferred (%)",
        ideal=50,
        lowest=0,
        highest=100,
        decimals=1,
        is_poolable=False,
    ),
    "pct_male_preferred": Measure(
        "Male word preferred (%)", ideal=50, lowest=0, highest=100, decimals=1, is_poolable=False
    ),
}


class LoggedBias(BiasTest):
    name = "logged"
    title = "Logged bias scores"
    main_measures = tuple(_MEASURES)

    def describe(self, measure: str) -> Measure:
        return _MEASURES[measure]

    def score_runs(
        self, study: StoredStudy, task: PlannedTask, run_ids: Sequence[str]
    ) -> Iterator[BiasScores]:
        if task.bias_measure is None:
            return
        for split in task.splits:
            counts = study.predictions(run_ids, split) == study.labels(task.name, split)
            examples = ScoredExamples(np.arange(counts.shape[1]))
            by_run = {
                run_id: {task.bias_measure: mean_score(100.0 * own, span=100, examples=examples)}
                for run_id, own in zip(run_ids, counts, strict=True)
            }
            yield BiasScores(split, by_run)
