"""Selection rates and the impact ratio, over several attributes: against fairlearn and a null."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, demographic_parity_ratio, selection_rate

from benchmarks.ratio_coverage import simulate
from debias_impact import open_results
from debias_impact.bias.gaps import gap_scores
from debias_impact.bias.gaps.groups import Groups


def ratio_of(chosen, members):
    names = list(map(str, range(members.max() + 1)))
    groups = Groups(names, ["no", "yes"], np.arange(len(chosen)), members, chosen, attribute="a")
    return gap_scores(groups, chosen[None])[0]["impact_ratio"]


@pytest.mark.parametrize("groups", [2, 5])
def test_the_value_is_fairlearns_and_leaving_out_is_exact(groups):
    random = np.random.default_rng(groups)
    members = np.arange(80) % groups
    chosen = (random.random(80) < 0.3 + 0.08 * members).astype(int)
    found = ratio_of(chosen, members)
    expected = demographic_parity_ratio(chosen, chosen, sensitive_features=members)
    without = [ratio_of(np.delete(chosen, k), np.delete(members, k)).value for k in range(80)]
    assert found.value == pytest.approx(expected)
    assert found.left_out == pytest.approx(without)


def test_a_model_that_selects_nobody_has_no_ratio():
    assert np.isnan(ratio_of(np.zeros(40, int), np.arange(40) % 2).value)


@pytest.mark.parametrize("groups", [2, 6])
def test_two_fair_models_are_not_called_unfair_or_different(groups):
    trials = simulate(groups, 3_000, (0.1, 1.0), (0.4, 1.0), trials=100)
    assert trials["score"].mean() < 0.98  # noise alone lowers it
    assert (trials["score_high"] < 1).mean() <= 0.05
    assert ((trials["low"] > 0) | (trials["high"] < 0)).mean() <= 0.05


def test_a_real_fall_is_found_and_covered():
    trials = simulate(2, 5_000, (0.3, 1.0), (0.3, 0.56), trials=60)
    assert (trials["high"] < 0).all() and (trials["score_high"] < 0.8).all()
    assert ((trials["low"] < -0.44) & (trials["high"] > -0.44)).mean() >= 0.9


@pytest.fixture(scope="module")
def hiring(tmp_path_factory):
    """The new model selects women at about 0.56 times the rate of men. One race has five rows."""
    from debias_impact.cli.main import main

    folder, random, n = tmp_path_factory.mktemp("hiring"), np.random.default_rng(0), 6_000
    rows = pd.DataFrame({"id": range(n), "sex": random.choice(["F", "M"], n)})
    rows["race"] = np.where(rows["id"] < 5, "D", random.choice(list("ABC"), n))
    rows["label"] = (random.random(n) < 0.4) * 1
    rows["old"] = rows["label"] ^ (random.random(n) < 0.1) * 1
    rows["new"] = rows["old"] * ((rows["sex"] == "M") | (random.random(n) < 0.56))
    rows.to_csv(folder / "a.csv", index=False)
    arguments = f"import {folder}/a.csv --prediction old --prediction new --out {folder}/out"
    arguments += " --group sex --group race"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("sys.argv", ["debias-impact", *arguments.split()])
        main()
    return rows, open_results(folder / "out")


def test_each_attribute_has_its_ratio_and_names_the_two_groups(hiring):
    rows, results = hiring
    ratios = results.bias().query("name == 'impact_ratio' and method == 'new'")
    sex, race = ratios.itertuples()
    rates = 100 * rows.groupby("sex")["new"].mean()
    assert (sex.attribute, sex.lowest_group, sex.highest_group) == ("sex", "sex=F", "sex=M")
    assert (sex.lowest_rate, sex.highest_rate) == pytest.approx(rates.tolist())
    assert sex.score == pytest.approx(rates["F"] / rates["M"])
    assert (sex.verdict, race.verdict) == ("bias rose", "no clear change")


def test_a_small_group_is_named_and_left_out_of_the_measures_alone(hiring):
    rows, results = hiring
    race = results.bias().query("name == 'impact_ratio' and attribute == 'race'").iloc[-1]
    assert race["n"] > 1_000 and "race=D (5)" in race["note"]
    expected = MetricFrame(
        metrics=selection_rate,
        y_true=rows["label"],
        y_pred=rows["new"],
        sensitive_features=rows["race"],
    )
    task = results.plan.tasks[0]
    rates = results.selection_rates(task.name, task.main_split)
    found = rates.query("attribute == 'race' and arm == 'new'")["rate"]
    assert found.tolist() == pytest.approx((100 * expected.by_group).tolist())


def test_each_system_has_its_own_score_with_an_interval(hiring):
    rows, results = hiring
    new = results.scores(subsets="sex=F").query("method == 'new'").iloc[0]
    women = rows[rows["sex"] == "F"]
    share = (women["new"] == women["label"]).mean()
    assert new["score"] == pytest.approx(100 * share)
    error = 100 * np.sqrt(share * (1 - share) / len(women))
    assert new["high"] - new["score"] == pytest.approx(1.96 * error, rel=0.02)


def test_two_attributes_coded_0_and_1_are_each_compared_within_themselves(cli, tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 2, (4_000, 3)), columns=["label", "sex", "race"])
    is_harmed = (rows["sex"] == 0) & (rows["race"] == 0) & (random.random(len(rows)) < 0.6)
    rows.assign(old=rows["label"], new=rows["label"].mask(is_harmed, 0)).to_csv(tmp_path / "a.csv")
    options = ["--prediction", "old", "--prediction", "new", "--group", "sex", "--group", "race"]
    cli("import", tmp_path / "a.csv", *options, "--out", tmp_path / "out")
    bias = open_results(tmp_path / "out").bias()
    odds = bias.query("name == 'equalized_odds' and method == 'new'").set_index("attribute")[
        "score"
    ]
    assert odds.to_dict() == pytest.approx({"sex, race": 0, "sex": 30, "race": 30}, abs=4)


def test_no_class_is_taken_for_the_selecting_one_on_a_guess():
    members, answers = np.arange(200) % 2, (np.arange(200) % 8 > 2) * 1

    def ratios(**chosen):
        shape = (["F", "M"], ["hired", "rejected"], np.arange(200), members, answers)
        scores = gap_scores(Groups(*shape, attribute="sex", **chosen), answers[None])[0]
        return {name: score.value for name, score in scores.items() if "ratio" in name}

    assert ratios() == pytest.approx({"impact_ratio:hired": 1 / 2, "impact_ratio:rejected": 2 / 3})
    assert ratios(is_positive_chosen=True) == pytest.approx({"impact_ratio": 2 / 3})
