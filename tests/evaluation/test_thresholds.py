"""The curves over thresholds, against importing the same scores again at those thresholds."""

import numpy as np
import pandas as pd
import pytest

from debias_impact import open_results
from debias_impact.evaluation.thresholds import GAP_MEASURES
from tests.hiring import applicants, import_rows

GROUPS = "--prediction old --prediction new --group sex --group race"


def curves(results):
    task = results.plan.tasks[0]
    return results.thresholds(task.name, task.main_split)


def assert_agree(rows, results):
    """`rows` have one threshold for each arm and attribute."""
    scores = results.scores(rows["metric"].iloc[0], subsets="all").set_index("arm")["score"]
    gaps = results.bias().set_index(["arm", "attribute", "name"])["score"]
    assert len(rows) == 4
    for row in rows.itertuples():
        assert row.score == pytest.approx(scores[row.arm])
        for name in GAP_MEASURES:
            expected = gaps[row.arm, row.attribute, name]
            assert getattr(row, name) == pytest.approx(expected, nan_ok=True), name


@pytest.mark.parametrize(
    ("metric", "threshold"), [("accuracy", 0.25), ("f1", 0.6), ("macro_f1", 0.8), ("matthews", 0.4)]
)
def test_a_curve_has_the_numbers_of_an_import_at_that_threshold(tmp_path, metric, threshold):
    rows, options = applicants(800).round(2), f"{GROUPS} --metric {metric}"  # rounding makes ties
    table = curves(import_rows(rows, tmp_path / "a", f"{options} --threshold 0.5"))
    again = import_rows(rows, tmp_path / "b", f"{options} --threshold {threshold}")
    at_threshold = table[table["threshold"] == threshold]
    assert_agree(at_threshold, again)
    assert at_threshold["selected"].iloc[0] == pytest.approx(100 * (rows.old >= threshold).mean())


def test_each_systems_own_cut_is_found_and_scored(tmp_path):
    options = f"{GROUPS} --threshold 0.5 --threshold new=0.35 --metric auc"
    results = import_rows(applicants(3_000), tmp_path, options)
    own = curves(results).query("is_own")
    assert own["threshold"].tolist() == [0.5, 0.5, 0.35, 0.35]
    assert set(own["metric"]) == {"accuracy"}
    assert_agree(own, results)


def test_answers_that_are_no_cut_of_the_scores_are_scored_as_given(tmp_path):
    rows = applicants(800)
    by_sex = (rows["old"] >= np.where(rows["sex"] == "F", 0.3, 0.6)).astype(int).astype(str)
    answers = {"baseline": (rows["old"] >= 0.5) * 1, "by_sex": by_sex.mask(rows.index < 9, "?")}
    both = pd.concat(
        rows[["id", "sex", "race", "label"]].assign(method=name, p_1=rows["old"], prediction=given)
        for name, given in answers.items()
    )
    results = import_rows(both, tmp_path, "--group sex --group race --metric matthews")
    assert_agree(curves(results).query("is_own"), results)


def test_without_probabilities_there_are_no_rows_and_side_by_side_keeps_each_studys(tmp_path):
    rows = applicants(300)
    cut = rows.assign(old=(rows["old"] > 0.5) * 1, new=(rows["new"] > 0.5) * 1)
    plain = import_rows(cut, tmp_path / "plain", GROUPS)
    scored = import_rows(rows, tmp_path / "scored", f"{GROUPS} --threshold 0.5")
    assert curves(plain).empty
    both = open_results(plain.folder.root, scored.folder.root)
    assert curves(both)["score"].tolist() == curves(scored)["score"].tolist()
