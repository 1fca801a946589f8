import subprocess
import sys

import numpy as np
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.analysis.scores import mean_score
from debias_impact.bias.interface import BiasScores, BiasTest, Measure
from debias_impact.bias.registry import BIAS_TESTS


class FirstClass(BiasTest):
    name, title, main_measures = "first", "First class", ("share",)

    def describe(self, measure):
        return Measure("Answers of the first class (%)", 50, 0, 100, 1)

    def score_runs(self, study, task, run_ids):
        answers = zip(run_ids, study.predictions(run_ids, task.main_split), strict=True)
        scores = {run: {"share": mean_score(100.0 * (given == 0), 100)} for run, given in answers}
        yield BiasScores(task.main_split, scores)


@pytest.mark.slow
def test_a_registered_test_reaches_the_tables_and_the_exports(tmp_path, monkeypatch, cli):
    monkeypatch.setitem(BIAS_TESTS, "first", FirstClass())
    results = open_results(write_study(tmp_path / "s", ["rte"], [Arm("dropout")], rows=60).root)
    row = results.bias().query("test == 'first'").iloc[-1]
    answers = results.sql("SELECT prediction FROM predictions WHERE arm = 'dropout'")
    assert row.score == pytest.approx(100 * np.mean(answers["prediction"] == 0))
    assert row.low < row.delta < row.high
    assert cli("export", tmp_path / "s", "--to", tmp_path / "out").returncode == 0
    assert "first class" in (tmp_path / "out" / "bias_first_table.md").read_text()


def test_reading_results_does_not_import_torch():
    script = "import sys, debias_impact.results; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
