"""Bias tests on the answers of a server, which may name no class or give no probabilities."""

from types import SimpleNamespace

import numpy as np
import pytest

from debias_impact.analysis.jackknife import RunScores
from debias_impact.bias.counterfactual import Counterfactual
from debias_impact.bias.nli import NliTemplates
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.task import INVALID, NLI_LABELS
from debias_impact.corpus.templates import typed_templates
from debias_impact.store.plan import PlannedTask

TASK = PlannedTask(
    name="nli",
    kind="classification",
    labels=[*NLI_LABELS, INVALID],
    metrics=["accuracy"],
    splits={"eval": "rows"},
    templates="templates",
)


def study_with(answers):
    """`answers` has each run's predictions by measure. None is the examples as they are."""

    def each_runs_outputs(run_ids, split, measure=None):
        return [(run, Outputs(np.arange(4), np.array(answers[run][measure]))) for run in run_ids]

    pairs = typed_templates(["The {person} ran."], ["cook", "pilot"], ["woman"], ["man"])
    return SimpleNamespace(each_runs_outputs=each_runs_outputs, templates=lambda task: pairs)


def test_refusing_both_ways_does_not_lower_the_flip_rate():
    answers = {
        "mute": {None: [3, 3, 3, 3], "swapped": [3, 3, 3, 3]},
        "shy": {None: [0, 3, 0, 3], "swapped": [1, 3, 0, 3]},
        "plain": {None: [0, 0, 0, 0], "swapped": [1, 3, 0, 0]},
    }
    (scored,) = Counterfactual().score_runs(study_with(answers), TASK, list(answers))
    rates = RunScores.of([scores["flip_rate"] for scores in scored.by_run.values()])
    np.testing.assert_equal(rates.values, [np.nan, 50, 50])
    assert rates.covariance[1, 1] > rates.covariance[2, 2] > 0
    assert "up to 4 in a run" in scored.note


def test_fraction_neutral_needs_no_probabilities():
    study = study_with({"run": {"templates": [1, 1, 3, 1]}})
    (scored,) = NliTemplates().score_runs(study, TASK, ["run"])
    (only,) = scored.by_run["run"].values()
    assert only.value == pytest.approx(0.75)
