"""Group gaps: values against fairlearn, and leave-one-out values against brute force."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, demographic_parity_difference, equalized_odds_difference
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score

from benchmarks.gap_coverage import Model, Population, simulate
from debias_impact import open_results
from debias_impact.bias.gaps import gap_scores
from debias_impact.bias.gaps.groups import Groups
from debias_impact.bias.gaps.overall import overall_gaps
from tests.predictions import predictions


def draw(seed, groups, classes, n=600):
    random = np.random.default_rng(seed)
    labels, members = random.integers(0, classes, n), random.integers(0, groups, n)
    is_right = random.random(n) < 0.6 + 0.1 * members
    return labels, np.where(is_right, labels, random.integers(0, classes, n)), members


def gaps_of(labels, answers, members, shape):
    names = [list(map(str, range(count))) for count in shape]
    return gap_scores(Groups(*names, np.arange(len(labels)), members, labels), answers[None])[0]


@pytest.mark.parametrize("groups", [2, 4])
@pytest.mark.parametrize("classes", [2, 5, 12])
def test_values_are_fairlearns(groups, classes):
    labels, answers, members = draw(0, groups, classes)
    gaps = gaps_of(labels, answers, members, (groups, classes))
    against_rest = [
        {"y_true": labels == index, "y_pred": answers == index, "sensitive_features": members}
        for index in range(classes)
    ]
    recalls = [MetricFrame(metrics=recall_score, **binary) for binary in against_rest]
    expected = {
        "tpr_rms": np.sqrt(np.mean([frame.difference() ** 2 for frame in recalls])),
        "equalized_odds": max(equalized_odds_difference(**binary) for binary in against_rest),
        "demographic_parity": max(demographic_parity_difference(**b) for b in against_rest),
    }
    name = "true_positive_rate" if classes == 2 else "true_positive_rate:1"
    by_group = recalls[1].by_group
    expected[name] = by_group[0] - by_group[1] if groups == 2 else recalls[1].difference()
    assert {name: gaps[name].value / 100 for name in expected} == pytest.approx(expected)


@given(st.integers(0, 10_000), st.integers(2, 4), st.integers(2, 5), st.integers(16, 60))
def test_leaving_out_is_exact_with_empty_cells_and_unreadable_answers(seed, groups, classes, n):
    labels, answers, members = draw(seed, groups, classes, n)
    members[: 2 * groups] = np.arange(2 * groups) % groups
    answers[::7] = classes
    shape = groups, classes

    def overall(labels, answers, members):
        names = [list(map(str, range(count))) for count in shape]
        return overall_gaps(Groups(*names, np.arange(len(labels)), members, labels), answers)

    without = [
        overall(*(np.delete(column, row) for column in (labels, answers, members)))
        for row in range(n)
    ]
    for name, gap in overall(labels, answers, members).items():
        expected = np.nan_to_num([gaps[name].value for gaps in without])
        assert gap.left_out == pytest.approx(expected, abs=1e-5), name


@pytest.mark.parametrize("groups", [2, 3])
def test_leaving_out_is_exact_for_single_rates(groups):
    columns = draw(1, groups, 2, 60)

    def gap(*columns):
        return gaps_of(*columns, (groups, 2))["selection_rate"]

    without = [gap(*(np.delete(column, row) for column in columns)).value for row in range(60)]
    assert gap(*columns).left_out == pytest.approx(without)


def test_two_fair_models_of_unlike_accuracy_do_not_differ_in_bias():
    trials = simulate(Population(2, 28, 5_000), Model(0.7), Model(0.97), trials=40)
    rms = trials[trials["name"] == "tpr_rms"]
    assert (rms["delta"] < -1).all()  # noise alone makes it seem to fall
    assert (rms["high"] < 0).mean() <= 0.05
    assert (trials["score_low"] > 0).mean() <= 0.05


def test_a_real_fall_is_found():
    trials = simulate(Population(2, 2, 5_000), Model(0.85, gap=0.15), Model(0.85), trials=10)
    assert (trials.loc[trials["name"] != "demographic_parity", "high"] < 0).all()


def test_the_size_of_a_fall_to_no_gap_is_covered_where_noise_hides_part_of_it():
    trials = simulate(Population(2, 40, 20_000), Model(0.8, gap=0.2), Model(0.8), trials=60)
    rms = trials[trials["name"] == "tpr_rms"]
    assert rms["true_delta"].between(rms["low"], rms["high"]).mean() >= 0.9


def test_a_group_column_needs_no_text_and_its_groups_are_named(cli, tmp_path):
    labels, answers, members = draw(2, 3, 2)
    region = np.array(["east", "north", "west"])[members]
    region[:50] = ""
    predictions(labels, answers, labels, region=region).to_csv(tmp_path / "a.csv")
    cli("import", tmp_path / "a.csv", "--group", "region", "--out", tmp_path / "out")
    bias = open_results(tmp_path / "out").bias().query("method == 'new'").set_index("name")
    odds = equalized_odds_difference(labels[50:], answers[50:], sensitive_features=region[50:])
    row = bias.loc["equalized_odds"]
    assert (row["baseline"], row["score"]) == pytest.approx((100 * odds, 0))
    assert row["groups"] == "region=east, region=north, region=west"
    assert row["score_low"] == 0 < row["score_high"]


def test_gaps_from_words_are_female_minus_male_on_texts_that_name_just_one(cli, tmp_path):
    labels, answers = [1, 1, 0, 0] * 2 + [1], [1, 0, 0, 0, 1, 1, 1, 1, 0]
    texts = ["She ran."] * 4 + ["He ran."] * 4 + ["He and she ran."]
    predictions(labels, labels, answers, text=texts).to_csv(tmp_path / "a.csv")
    cli("import", tmp_path / "a.csv", "--out", tmp_path / "out")
    bias = open_results(tmp_path / "out").bias().query("method == 'new'")
    assert set(bias["groups"]) == {"female, male"}
    assert pd.Series(bias["score"].to_numpy(), bias["name"]).to_dict() == pytest.approx(
        {
            "tpr_rms": np.sqrt((50**2 + 100**2) / 2),
            "equalized_odds": 100,
            "demographic_parity": 75,
            "error_rate": -25,
            "true_positive_rate": -50,
            "false_positive_rate": -100,
            "selection_rate": -75,
        }
    )
