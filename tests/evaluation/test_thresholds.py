"""The curves over thresholds, against importing the same scores again at those thresholds."""

import numpy as np
import pandas as pd
import pytest

from debias_impact import chart, open_results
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


def test_raw_scores_are_drawn_on_their_own_scales_and_are_no_probabilities(tmp_path):
    rows = applicants(800)
    rows = rows.assign(old=np.ceil(10 * rows["old"]), new=300 + 550 * rows["new"])
    results = import_rows(rows, tmp_path / "a", f"{GROUPS} --threshold 5 --threshold new=600")
    assert all(results.outputs(run.id, "eval").probabilities is None for run in results.plan.runs)
    assert not {"auc", "brier"} & set(results.metrics)
    table = curves(results)
    assert not table["is_probability"].any()
    assert table.query("is_own and arm == 'baseline'")["threshold"].tolist() == [5, 5]
    assert set(table.query("arm == 'baseline'")["threshold"]) == set(range(1, 11))
    assert_agree(table.query("is_own"), results)
    cut = table.query("arm == 'new'")["threshold"].iloc[30]
    again = import_rows(rows, tmp_path / "b", f"{GROUPS} --threshold 8 --threshold new={cut}")
    assert_agree(table[table["threshold"].isin([8, cut])], again)
    for name, systems in {"thresholds": 1, "thresholds_by_share": 2}.items():
        assert set(chart(results, name).data.groupby("panel")["arm_title"].nunique()) == {systems}


def test_a_system_has_probabilities_only_if_all_its_scores_lie_from_0_to_1(tmp_path):
    rows = applicants(400).assign(split=["a", "b"] * 200)
    rows.loc[0, "new"] = -0.2  # in the split a
    results = import_rows(rows, tmp_path, f"{GROUPS} --threshold 0.5")
    old, new = (run.id for run in results.plan.runs)
    assert results.outputs(new, "b").probabilities is None and results.raw_scores(old, "b") is None
    assert results.raw_scores(new, "b") == pytest.approx(rows["new"][1::2].to_numpy())
    assert set(chart(results, "thresholds").data.groupby("panel")["arm_title"].nunique()) == {2}
