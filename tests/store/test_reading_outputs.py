"""Many runs' outputs are read in few queries, and each run must still get its own."""

import numpy as np
import pytest

from debias_impact.analysis.metrics import METRICS
from debias_impact.evaluation.split_runs import SplitRuns
from debias_impact.store import reader

SPLIT = "validation_mismatched"  # the other split's outputs lie between its own


@pytest.mark.parametrize("measure", [None, "swapped"])
@pytest.mark.parametrize("limit", [None, "_ROWS_WORTH_SKIPPING", "_MOST_ROWS_PER_QUERY"])
def test_each_run_gets_the_rows_that_sql_gives_it(study, monkeypatch, measure, limit):
    if limit:
        monkeypatch.setattr(reader, limit, 2 * len(study.labels("mnli", SPLIT)))
    every = [run.id for run in study.finished_runs("mnli")]
    wanted = [*every[::-3], every[1]]
    found = dict(study.each_runs_outputs([*wanted, "no such run"], SPLIT, measure))
    assert found.keys() == set(wanted)
    query = """SELECT DISTINCT row, prediction, probabilities FROM run_outputs
        WHERE run_id = ? AND split = ? AND measure IS NOT DISTINCT FROM ? ORDER BY row"""
    for run_id, outputs in found.items():
        stored = study.sql(query, (run_id, SPLIT, measure))
        assert np.array_equal(outputs.rows, stored["row"])
        assert np.array_equal(outputs.predictions, stored["prediction"])
        assert np.array_equal(outputs.probabilities, np.stack(stored["probabilities"]))
    if measure is None:
        in_order = [found[run_id].predictions for run_id in wanted]
        assert np.array_equal(study.predictions(wanted, SPLIT), in_order)


@pytest.mark.parametrize("is_read_before", [False, True])
def test_runs_narrowed_twice_keep_each_examples_probabilities(study, is_read_before):
    runs, same = (SplitRuns(study, "mnli", SPLIT, study.finished("mnli")) for _ in range(2))
    if is_read_before:
        runs.answers(METRICS["auc"])
    rows = np.arange(len(runs.labels))
    even = runs.reread(runs.predictions, rows % 2 == 0)
    late = even.reread(np.zeros_like(even.predictions), rows[::2] >= 10)
    assert np.array_equal(late.labels, same.labels[10::2])
    assert np.array_equal(late.answers(METRICS["auc"]), same.answers(METRICS["auc"])[:, 10::2])
    assert not late.predictions.any() and late.health == same.health
