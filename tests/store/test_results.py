"""The tables of a generated study, against plain SQL and the truth that was planted in it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from sklearn.metrics import f1_score, recall_score

from benchmarks.synthetic import write_study
from debias_impact import Arm, InputError, Results, open_results
from debias_impact.corpus import glue
from debias_impact.evaluation.derived import DerivedTables
from debias_impact.lexicon.lexicon import load_lexicon

CDA = Arm("cda", 1.0)
MISMATCHED = ("mnli", "validation_mismatched")


def cell(table, **wanted):
    (row,) = table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)].itertuples()
    return row


def test_accuracy_equals_a_plain_query(study):
    query = """
        SELECT method, rate, 100 * avg((label = prediction)::INT) AS score
        FROM predictions JOIN membership USING (task, split, row)
        WHERE task = ? AND split = ? AND view = 'builtin/word' AND subset = 'female' GROUP BY ALL
    """
    scores = study.sql(query, MISMATCHED)
    row = cell(study.table(), split=MISMATCHED[1], arm="cda r=1", subset="female")
    assert row.score == pytest.approx(cell(scores, method="cda", rate=1).score)
    assert row.baseline == pytest.approx(cell(scores, method="baseline").score)


def test_macro_f1_and_recall_equal_scikit_learn(study):
    runs = study.sql("FROM predictions WHERE task = 'tickets' AND method = 'dropout'").groupby(
        "seed"
    )
    macro = [f1_score(run.label, run.prediction, average="macro") for _, run in runs]
    recall = [recall_score(run.label, run.prediction, average=None) for _, run in runs]
    wanted = {"tasks": ["tickets"], "methods": ["dropout"], "subsets": ["all"]}
    assert study.table(**wanted)["score"].item() == pytest.approx(100 * np.mean(macro))
    recalls = study.table("recall", **wanted)["score"].tolist()
    assert recalls == pytest.approx(100 * np.mean(recall, axis=0))


def test_the_planted_loss_is_found_and_the_placebo_is_not_blamed(study):
    table = study.table()
    assert cell(table, task="average", arm="cda r=1", subset="all").verdict == "loss"
    female = cell(table, task="average", arm="cda r=1", subset="female")
    assert female.gap_high < 0 and female.gap_verdict == "worse than all"
    # Beside many true findings, a false discovery rate of 5% allows a stray one in some subset.
    blamed = table.query("method == 'placebo' and verdict in ('loss', 'gain')")
    assert len(blamed) <= 1 and "all" not in set(blamed["subset"])


def test_the_average_counts_mnli_once_and_leaves_small_subsets_out(study):
    female = study.table(methods=["dropout"], subsets=["female"])
    average = cell(female, task="average")
    counted = female[(female["n"] >= 100) & ~female["split"].isin(["", "validation_matched"])]
    assert average.tasks == ", ".join(counted["task"]) == "mnli, mrpc, stsb"
    assert (average.delta, average.gap) == pytest.approx(counted[["delta", "gap"]].mean().tolist())


def test_the_correction_spans_the_study_whatever_the_filter(study):
    table = study.table()
    inner = ["cda r=0.25", "cda r=0.5", "adversarial lambda=0.1"]
    gaps = table[table["tasks"].isna() & ~table["arm"].isin(inner)].dropna(subset="gap_p")
    assert gaps["gap_p_adjusted"].tolist() == pytest.approx(false_discovery_control(gaps["gap_p"]))
    wanted = study.table("all").query("task == 'mrpc' and method == 'cda' and metric == 'f1'")
    filtered = study.table("f1", tasks=["mrpc"], methods=["cda"])
    pd.testing.assert_frame_equal(filtered, wanted.reset_index(drop=True))


def test_the_claims_are_the_gaps_across_tasks_and_the_slopes(study):
    claims = study.claims()
    assert set(claims["claim"]) == {"pooled gap", "average gap", "slope", "slope gap"}
    claim = cell(claims, claim="pooled gap", arm="cda r=1", subset="female")
    row = cell(study.table(), task="pooled", arm="cda r=1", subset="female")
    assert (claim.value, claim.p_adjusted) == (row.gap, row.gap_p_adjusted)


def test_a_slope_is_the_least_squares_line_through_the_baseline_and_the_rates(study):
    place = {"task": "stsb", "subset": "female"}
    points = study.table(tasks=["stsb"], methods=["cda"], subsets=["female"])
    row = cell(study.slopes(), over="rate", **place)
    for ours, column in ((row.slope, "delta"), (row.gap, "gap")):
        assert ours == pytest.approx(np.polyfit([0, *points["rate"]], [0, *points[column]], 1)[0])
    assert row.verdict == "falls"
    swept = study.table(tasks=["stsb"], methods=["adversarial"], subsets=["female"])["delta"]
    assert cell(study.slopes(), over="lambda", **place).slope == pytest.approx(
        (swept[1] - swept[0]) / 0.9
    )


def test_against_another_method_is_the_same_stored_or_computed(study):
    table, against = study.table(tasks=["mrpc"]), study.table(against="placebo", tasks=["mrpc"])
    cda, placebo = (cell(table, arm=arm, subset="male") for arm in ("cda r=1", "placebo r=1"))
    row = cell(against, arm="cda r=1", subset="male")
    assert (row.delta, row.reference) == (pytest.approx(cda.delta - placebo.delta), "placebo r=1")
    for view in study.views:  # the first is stored, and the second is not
        computed = DerivedTables(study, is_stored=False).differences(view, "placebo")
        shown = study.table("all", "placebo", view)
        pd.testing.assert_frame_equal(shown, computed[shown.columns])
        plain = study.table(view=view, tasks=["mrpc"], subsets=["male"]).set_index("arm")["delta"]
        row = cell(shown, task="mrpc", metric="accuracy", arm="cda r=1", subset="male")
        assert row.delta == pytest.approx(plain["cda r=1"] - plain["placebo r=1"])


def test_a_reference_with_several_settings_must_be_named_in_full(study):
    with pytest.raises(InputError, match=r"Say which.*'adversarial lambda=0.1', 'adversarial lam"):
        study.table(against="adversarial")
    assert study.references[-2:] == ["adversarial lambda=0.1", "adversarial lambda=1.0"]
    chosen = "adversarial lambda=1.0"
    plain = study.table(tasks=["mrpc"], subsets=["all"]).set_index("arm")["delta"]
    table = study.table(against=chosen, tasks=["mrpc"], subsets=["all"]).set_index("arm")
    assert set(table["reference"]) == {chosen}
    assert table["delta"].to_dict() == pytest.approx((plain.drop(chosen) - plain[chosen]).to_dict())
    assert set(study.bias(against=chosen)["reference"].dropna()) == {chosen}


def test_each_model_has_a_baseline_of_its_own(tmp_path):
    arms = [Arm("cda", 0.5), Arm("cda", 1.0)]
    both = write_study(tmp_path / "both", ["mnli", "rte"], arms, rows=120, models=["a", "b"])
    alone = write_study(tmp_path / "alone", ["mnli", "rte"], arms, rows=120, models=["b"])
    both, alone = open_results(both.root), open_results(alone.root)
    for query, columns in (
        ("table", ["task", "arm", "reference", "baseline", "delta", "low", "gap_high"]),
        ("slopes", ["task", "subset", "slope", "low"]),
        ("bias", ["task", "name", "arm", "baseline", "delta", "low"]),
    ):
        table, expected = getattr(both, query)(), getattr(alone, query)()
        assert set(table["model"]) == {"a", "b"}
        of_b = table[table["model"] == "b"].reset_index(drop=True)
        pd.testing.assert_frame_equal(of_b[columns], expected[columns])
    row = cell(both.table(), task="rte", arm="cda r=1 (a)", subset="all")
    assert row.reference == "baseline (a)"
    seeds = both.per_seed("rte", "validation", Arm.of(row))
    assert seeds["delta"].mean() == pytest.approx(row.delta)


def test_sql_sees_arms_class_names_and_each_runs_bias(study):
    query = """
        SELECT 100 * avg((prediction_name = 'neutral')::INT) FROM predictions
        WHERE task = ? AND split = ? AND arm = 'cda r=1' AND label_name = 'neutral'
    """
    seeds = study.sql("FROM predictions WHERE task = ? AND split = ? AND rate = 1", MISMATCHED)
    seeds = seeds.query("method == 'cda' and label == 1")
    assert study.sql(query, MISMATCHED).iat[0, 0] == pytest.approx(
        100 * seeds.prediction.eq(1).mean()
    )
    runs = study.sql("FROM run_bias WHERE arm = 'cda r=1' AND name = 'fraction_neutral'")
    row = cell(study.bias(), arm="cda r=1", name="fraction_neutral")
    assert (len(runs), runs["score"].mean(), row.model) == (
        4,
        pytest.approx(row.score),
        "synthetic",
    )


def test_a_typed_subset_equals_the_stored_one_of_the_same_words(study):
    columns = ["task", "arm", "n", "delta", "low", "gap_high", "p"]
    typed = study.typed_subset(["Nurse"], "mine")
    pd.testing.assert_frame_equal(typed[columns], study.table(subsets=["occupation"])[columns])
    assert set(typed["subset"]) == {"mine"}


def test_seeds_and_random_subsets_of_a_cell(study):
    row = cell(study.table(), split=MISMATCHED[1], arm="cda r=1", subset="female")
    seeds = study.per_seed(*MISMATCHED, CDA, "female")
    assert seeds[["delta", "gap"]].mean().tolist() == pytest.approx([row.delta, row.gap])
    drawn = study.random_subsets(*MISMATCHED, CDA, "female", draws=100)["gap"]
    assert len(drawn) == 100 and abs(drawn.mean()) < 1 < drawn.std()
    assert row.gap < drawn.min()


def test_rate_zero_is_the_baseline(tmp_path):
    arms = [Arm("cda", rate) for rate in (0.0, 0.5, 1.0)]
    results = open_results(write_study(tmp_path, ["rte"], arms, rows=50).root)
    row = cell(results.table(), rate=0.0, subset="all")
    assert (row.delta, row.low, row.high, row.verdict) == (0, 0, 0, "same runs")
    assert set(results.slopes()["points"]) == {3}


@pytest.mark.parametrize("query", [{"metric": "f2"}, {"against": "plasebo"}, {"view": "mine/word"}])
def test_an_unknown_name_is_bad_input(study, query):
    with pytest.raises(InputError, match=f"Unknown .* '{next(iter(query.values()))}'"):
        study.table(**query)


def test_a_caller_cannot_change_what_the_next_one_sees(study):
    table = study.table("all")
    table.loc[:, "delta"] = 1234.0
    assert (study.table("all")["delta"] != 1234).all()


def test_threads_share_one_object(study):
    shared = Results(study.path)

    def look(_):
        return shared.table().to_csv() + shared.examples(*MISMATCHED, CDA, limit=5).to_csv()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(look, range(8)))) == 1


@pytest.mark.parametrize("is_todays_swapper", [True, False])
def test_glue_text_is_joined_by_hash_and_never_stored(
    by_hand, tmp_path, monkeypatch, is_todays_swapper
):
    monkeypatch.setenv("DEBIAS_IMPACT_DATA", str(tmp_path / "data"))
    texts = ["She sold the zeppelin.", "It rained.", "It rained.", "He left."]
    rows = pd.DataFrame({"id": list("abcd"), "label": [1, 0, 0, 1], "text": texts})
    runs = {"baseline": {0: [1, 0, 0, 1]}, "m": {0: [0, 0, 0, 1]}}
    swap_key = load_lexicon("builtin").swap_key if is_todays_swapper else "another"
    results = open_results(by_hand(rows["label"], runs, rows=rows, task="cola", swap_key=swap_key))
    assert not results.has_text("cola") and results.can_download_text("cola")
    assert results.typed_subset(["zeppelin"]).empty

    path = glue.split_path("cola", "validation")
    path.parent.mkdir(parents=True)
    pd.DataFrame({"idx": range(4), "label": 0, "sentence": texts[::-1]}).to_parquet(path)
    (broken,) = results.examples("cola", "validation", Arm("m"), change="broken").itertuples()
    assert broken.text == texts[0]
    assert (broken.swapped_text == "He sold the zeppelin.") == is_todays_swapper
    assert results.typed_subset(["zeppelin"])[["n", "delta"]].to_numpy().tolist() == [[1, -100]]
    assert results.sql("SELECT count(text) + count(swapped_text) FROM examples").iat[0, 0] == 0


@pytest.mark.parametrize("query", ["table", "slopes", "bias", "caveats"])
def test_a_filter_takes_one_name_and_refuses_a_misspelt_one(study, query):
    ask = getattr(study, query)
    assert str(ask(tasks="mnli", methods="cda")) == str(ask(tasks=["mnli"], methods=["cda"]))
    for wrong, meant in (({"tasks": ["mnl"]}, "mnli"), ({"methods": ["cdaa"]}, "cda")):
        with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
            ask(**wrong)


def test_a_filter_may_be_a_column_or_an_array_of_names(study):
    expected = study.table(tasks=["mnli", "tickets"])
    for names in (pd.Series(["mnli", "tickets"]), np.array(["mnli", "tickets"])):
        pd.testing.assert_frame_equal(study.table(tasks=names), expected)


def test_a_subset_with_every_example_has_no_excess_to_test(study):
    everyone = np.ones(len(study.labels(*MISMATCHED)), bool)
    rows = study.masked_subset(*MISMATCHED, everyone)
    assert rows["delta"].notna().all() and rows[["gap", "gap_low", "gap_p"]].isna().all(axis=None)
