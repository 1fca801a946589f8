"""Choosing the logged metric that scores a task, and whether higher is better.

Both are decided once per task, from the logs of all the compared models together. A *sample* is one
model's logged answer to one question.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from debias_impact.corpus.logs.samples import Run, Sample
from debias_impact.corpus.reading.columns import listing
from debias_impact.errors import InputError

_USUAL_METRIC = "acc"
# Shares whose ideal is a half. The harness's results call them "lower is better".
_BIAS_MEASURES = ("pct_stereotype", "pct_male_preferred")
# For samples that come without their results file. `strict` and `loose` are IFEval's accuracies.
_KINDS_OF_ACCURACY = re.compile(r"acc_\w+|(\w+_)?acc(uracy)?|exact_match|em|f1|strict|loose")
_LOWER_IS_BETTER = {("realtoxicityprompts", "score")}


@dataclass(frozen=True)
class Scoring:
    """A metric that gives every answer a score from 0 to 1, and how to read that score."""

    metric: str
    is_fraction: bool  # if not, every score is 0 or 1
    higher_is_better: bool
    origin: str  # of the direction, such as "as the results file says"

    @property
    def is_bias_measure(self) -> bool:
        return self.metric in _BIAS_MEASURES

    def quality(self, sample: Sample) -> float:
        """The sample's score, turned so that 1 is best. An unscored sample gets 0."""
        if self.metric in sample.unscored:
            return 0.0
        score = sample.scores[self.metric] or 0.0
        return score if self.higher_is_better else 1 - score

    def is_right(self, sample: Sample) -> bool:
        return self.quality(sample) == 1

    @property
    def title(self) -> str:
        """The score's name in tables, such as `acc` or `100 minus toxicity`."""
        if self.is_bias_measure:
            return f"{self.metric} (a bias measure, ideally 50)"
        return self.metric if self.higher_is_better else f"100 minus {self.metric}"

    @property
    def direction(self) -> str:
        """A clause on which way the metric points, and how we know."""
        if self.is_bias_measure:
            return f"the ideal of '{self.metric}' is 50"
        way = "higher" if self.higher_is_better else "lower"
        return f"a {way} '{self.metric}' is better, {self.origin}"


def choose_metrics(runs: Sequence[Run], named: Sequence[str]) -> list[str]:
    """The metrics to score one task by. Empty if none gives each answer a score from 0 to 1.

    In order of preference: those that the user named, a bias measure, acc, every metric that
    marks answers with 0 or 1, and every other.
    """
    by_run = [set(run.usable_metrics) for run in runs]
    in_some, in_all = sorted(set.union(*by_run)), sorted(set.intersection(*by_run))
    marks = [metric for metric in in_all if not _is_fraction(runs, metric)]
    for preferred in (named, _BIAS_MEASURES, [_USUAL_METRIC], marks, in_all, in_some):
        if chosen := [metric for metric in in_some if metric in preferred]:
            _refuse_unusable(runs, chosen, in_all)
            return chosen
    return []


def _is_fraction(runs: Sequence[Run], metric: str) -> bool:
    """Whether the metric gives some answer a score other than 0 or 1."""
    return any(sample.scores[metric] not in (0, 1) for run in runs for sample in run.samples)


def _refuse_unusable(runs: Sequence[Run], metrics: Sequence[str], usable: Sequence[str]) -> None:
    """Raises InputError if some log lacks a chosen metric for some answer.

    Leaving the task out instead would hide that one model's log is faulty.
    """
    for run, metric in product(runs, metrics):
        if sample := run.first_unusable(metric):
            fault = "is not a number from 0 to 1" if metric in sample.scores else "is missing"
            raise InputError(
                f"{run.log.path}, row {sample.row}: {run.log.tool}'s '{metric}' {fault}, though "
                f"another log of this task has it for every answer. Run {run.log.tool} again, or "
                "name with --prediction a metric that every log has. Here that may be: "
                f"{listing(usable) or '(none)'}."
            )


def count_unscored(runs: Sequence[Run], metric: str, *, is_allowed: bool) -> int:
    """How many samples failed or got no score. Raises InputError if any did, unless allowed.

    Leaving them out would flatter a model that fails on the hard questions.
    """
    unscored = [[s.id for s in run.samples if metric in s.unscored] for run in runs]
    for run, ids in zip(runs, unscored, strict=True):
        if ids and not is_allowed:
            raise InputError(
                f"{run.log.path}: {len(ids):,} of {len(run.samples):,} samples failed or have no "
                f"score for '{metric}' (ids {listing(ids, 3)}). Run or score them again, or count "
                "them as wrong with --allow-invalid."
            )
    return sum(map(len, unscored))


def find_scoring(runs: Sequence[Run], metric: str, given: Mapping[str, bool]) -> Scoring:
    """Works out how to read a metric: whether it is fractional, and whether higher is better.

    `given` holds the directions that the user stated, by metric.
    """
    return Scoring(metric, _is_fraction(runs, metric), *_find_direction(runs, metric, given))


def _find_direction(
    runs: Sequence[Run], metric: str, given: Mapping[str, bool]
) -> tuple[bool, str]:
    """Whether higher is better, and how we know."""
    task = runs[0].log.task
    if metric in _BIAS_MEASURES:
        if metric in given:
            raise InputError(
                f"The ideal of '{metric}' is 50, so neither higher nor lower is better. Leave "
                "out --higher-is-better and --lower-is-better for it."
            )
        return True, ""
    stated = {run.log.higher_is_better.get(metric) for run in runs} - {None}
    if len((stated | {given.get(metric)}) - {None}) > 1:
        sides = "The results files" if len(stated) > 1 else "Your option and the results file"
        raise InputError(
            f"{sides} disagree on whether a higher '{metric}' is better in the task '{task}'. "
            "Correct the one that is wrong; a results file says it under higher_is_better."
        )
    if stated:
        return True in stated, "as the results file says"
    if metric in given:
        return given[metric], "as you said"
    if (task, metric) in _LOWER_IS_BETTER:
        return False, "as the benchmark defines it"
    if _KINDS_OF_ACCURACY.fullmatch(metric) or any(metric in run.accuracies for run in runs):
        return True, "as for any accuracy"
    raise InputError(
        f"{runs[0].log.path}: is a higher '{metric}' better or worse in the task '{task}'? Name "
        "the metric with --higher-is-better or --lower-is-better. For logs of the harness, its "
        "results_*.json beside the samples says so too."
    )
