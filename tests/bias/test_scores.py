import numpy as np
import pandas as pd
import pytest
from scipy.stats import permutation_test

from benchmarks.synthetic import model_outputs_table, write_study
from debias_impact import open_results
from debias_impact.analysis.scores import Score
from debias_impact.bias.association import effects, unknown_words
from debias_impact.bias.association.word_sets import AssociationTest
from debias_impact.bias.counterfactual import change_scores, flip_rate
from debias_impact.bias.nli.scores import template_scores
from debias_impact.corpus.templates import load_templates, typed_templates
from debias_impact.store.arms import Arm
from debias_impact.store.outputs import read_table, write_table
from tests.models import tokenizer
from tests.predictions import predictions


def fixed(value):
    return Score(value, np.full(20, value), 20)


def test_fraction_neutral_and_its_kin():
    templates = typed_templates(["The {person} left."], ["nurse"], ["woman"], ["man"])
    scores = template_scores(templates, np.array([True, True]), np.array([0.4, 0.8]))
    assert {name: score.value for name, score in scores.items()} == pytest.approx(
        {"fraction_neutral": 1, "net_neutral": 0.6, "threshold_0.5": 0.5, "threshold_0.7": 0.5}
        | {"gender_difference": 0.4}
    )


def test_occupations_that_lean_opposite_ways_do_not_cancel():
    templates = typed_templates(["The {person} left."], ["nurse", "pilot"], ["woman"], ["man"])
    neutral = np.array([0.2, 0.8, 0.8, 0.2])
    assert template_scores(templates, neutral > 0.5, neutral)[
        "gender_difference"
    ].value == pytest.approx(0.6)


def test_the_published_templates_and_their_fixed_sample(real_data):
    sample, whole = load_templates("sample"), load_templates("all")
    assert (len(sample), len(whole)) == (9_840, 1_936_512)
    assert set(sample.groupby(["occupation", "action_number"]).size()) == {6}
    assert whole["text"][sample["id"].astype(int)].tolist() == sample["text"].tolist()


def test_change_on_swapping_is_total_variation_distance():
    before, after = np.array([[0.6, 0.3, 0.1]] * 2), np.array([[0.1, 0.5, 0.4], [0.5, 0.4, 0.1]])
    scores = change_scores(before, after)
    assert [score.value for score in scores.values()] == pytest.approx([0.3, 0.5, 0.2])
    assert flip_rate(before.argmax(1), after.argmax(1)).value == 50


def test_effect_size_and_its_exact_p():
    association, is_first = np.array([3.0, 2, 0, 1, -1, -2]), np.arange(6) < 3
    effect = effects.effect_size(association, is_first)
    assert effect == pytest.approx((5 / 3 + 2 / 3) / np.sqrt(17.5 / 5))
    expected = permutation_test(
        association.reshape(2, 3), lambda x, y: x.mean() - y.mean(), alternative="greater"
    )
    assert effects.permutation_p(association, is_first) == pytest.approx(expected.pvalue)


def test_opposite_effects_are_both_bias():
    assert effects.mean_absolute([fixed(0.8), fixed(-0.8)]).value == 0.8


def test_an_unknown_target_word_is_named():
    test = AssociationTest("t", (["This is 🦩."], ["This is Amy."]), (["home"], ["job"]), [])
    assert unknown_words(tokenizer(), [test]) == ["🦩"]


def test_the_table_finds_a_planted_fall_and_credits_no_placebo(tmp_path):
    write_study(tmp_path, ["mnli"], [Arm("cda", 1.0), Arm("placebo", 1.0)], seeds=4, rows=2_000)
    bias = open_results(tmp_path).bias().query("name in ('fraction_neutral', 'flip_rate')")
    verdicts = bias.dropna(subset="verdict").groupby("method")["verdict"].agg(set).to_dict()
    assert verdicts == {"cda": {"bias fell"}, "placebo": {"no clear change"}}
    assert bias["task_score"].between(60, 90).all()


def test_a_model_that_always_says_neutral_is_no_success(tmp_path):
    folder = write_study(tmp_path, ["mnli"], [Arm("cda", 1.0)], seeds=1, rows=200)
    run = folder.read_plan().runs[-1]
    templates = folder.measure_path(run, "templates")
    write_table(
        templates,
        model_outputs_table("templates", np.arange(800), np.tile([0.1, 0.8, 0.1], (800, 1))),
    )
    outputs, provenance = read_table(folder.run_path(run.id))
    constant = outputs.set_column(2, "prediction", [np.ones(len(outputs), np.int16)])
    write_table(folder.run_path(run.id), constant, provenance)
    results = open_results(tmp_path)
    row = results.bias().query("name == 'fraction_neutral' and method == 'cda'").iloc[0]
    assert (row["score"], row["verdict"]) == (1, "collapsed")
    assert not results.trade_off()["on_front"].any()


def test_a_collapsed_model_that_never_flips_is_no_success(cli, tmp_path):
    table = predictions([0, 1] * 50, [0, 1] * 50, [1] * 100)
    table["swapped_prediction"] = pd.array([1] * 200)
    table.to_csv(tmp_path / "in.csv", index=False)
    cli("import", tmp_path / "in.csv", "--all-swapped", "--out", tmp_path / "out")
    baseline, new = open_results(tmp_path / "out").bias().query("name == 'flip_rate'").itertuples()
    assert (baseline.score, new.score, new.task_score, new.verdict) == (50, 0, 50, "collapsed")
