"""Several attributes, the impact ratio, another reference, and one system alone."""

import re

import numpy as np
import pytest

from debias_impact import InputError, open_results
from debias_impact.report.signoff.html import signoff_html
from tests.gate.files import GENDER, GOOD, LABEL, ROW, SYSTEMS, chance, said, spoiled, wide

RACE = np.where(chance(0.5, 1), "A", "B")
ATTRIBUTES = "--group gender --group race"
# Women of A and men of B are turned down, so neither attribute alone shows a gap.
CROSSED = GOOD & ~(((GENDER == "F") == (RACE == "A")) & chance(0.4, 2))
UNFAIR = GOOD & ~((GENDER == "F") & chance(0.45, 2))


def ratio(answers, first, second):
    rates = sorted(answers[mask].mean() for mask in (first, second))
    return rates[0] / rates[1]


def test_a_low_ratio_fails_and_is_shown_even_without_a_limit(gate):
    done = gate(wide(prod=UNFAIR, fair=UNFAIR), limits="--min-ratio 0.8")
    results, value = open_results(done.study), ratio(UNFAIR, GENDER == "F", GENDER == "M")
    (check,) = results.check(min_ratio=0.8).checks.itertuples()
    assert (done.returncode, check.check, check.lowest_group) == (1, "ratio", "gender=F")
    assert check.value == pytest.approx(value)
    codes = [results.check(min_ratio=limit).exit_code for limit in (0.4, round(value, 2), 0.8)]
    assert codes == [0, 3, 1]
    report = signoff_html(results, results.check(3))
    assert f"No limit was set on the impact ratio, which is {value:.2f}" in report
    women = f"{100 * UNFAIR[GENDER == 'F'].mean():.1f}"
    assert re.search(rf"Selection rates.*?gender = F</td>\s*<td>{women} → {women}", report, re.S)


def test_a_ratio_is_not_taken_of_a_class_that_may_be_the_rejection(cli, imported):
    names = np.array(["rejected", "hired"])
    rows = wide(label=names[LABEL], prod=names[UNFAIR], fair=names[UNFAIR])
    for positive, code in (([], 2), (["--positive", "hired"], 1)):
        study = imported(rows, *SYSTEMS, "--group", "gender", *positive)
        done = cli("check", study, "--min-ratio", 0.6)
        assert (done.returncode, "--positive" in done.stderr) == (code, not positive)


def test_every_attribute_and_their_intersection_is_gated(gate):
    rows = wide(race=RACE, prod=CROSSED, fair=CROSSED)
    done = gate(rows, f"{ATTRIBUTES} --intersect", "--max-gap 10 --min-ratio 0.8")
    results = open_results(done.study)
    signoff = results.check(max_gap=10, min_ratio=0.8)
    assert done.returncode == 1
    assert set(signoff.checks[["attribute", "outcome"]].itertuples(index=False, name=None)) == {
        ("gender", "pass"),
        ("race", "pass"),
        ("gender & race", "fail"),
    }
    report = signoff_html(results, signoff)
    assert re.search(r"lowest for gender &amp; race = (F &amp; A|M &amp; B)", report)
    assert not re.search(r"\bnan\b|\bNone\b|&lt;NA", report)
    without = results.check(min_ratio=0.8, subsets=["gender", "race"])
    assert without.outcome == "pass"
    assert "left out of the gaps and ratios: gender & race=F & A" in " ".join(without.not_covered)


def test_a_tiny_group_stops_a_pass_and_hides_no_fail(gate):
    gender = np.where(ROW < 4, "X", GENDER)
    for answers, outcome in ((GOOD, "not measured"), (UNFAIR, "fail")):
        results = open_results(gate(wide(gender=gender, prod=answers, fair=answers)).study)
        assert list(results.check(max_gap=5, min_ratio=0.8).checks["outcome"]) == [outcome] * 2


def test_unreadable_answers_cannot_hide_a_low_ratio(gate):
    unread = np.where((GENDER == "M") & (GOOD == 1) & chance(0.45, 3), "?", UNFAIR)
    results = open_results(gate(wide(prod=UNFAIR, fair=unread)).study)
    assert list(results.check(min_ratio=0.8).checks["outcome"]) == ["not counted", "unmet"]


def test_a_release_is_held_against_the_one_that_is_named(cli, imported):
    better = LABEL ^ chance(0.01, 3)
    role = np.where(chance(0.05, 4), "spouse", "other")
    rows = wide(v9=GOOD, v10=better, v11=spoiled((role == "spouse") & chance(0.08, 5), better))
    releases = [word for name in ("v9", "v10", "v11") for word in ("--prediction", name)]
    study = imported(
        rows.assign(role=role).drop(columns=["prod", "fair"]), *releases, "--group", "gender"
    )
    results = open_results(study)
    assert list(results.check(3).checks["arm"].unique()) == ["v10", "v11"]
    assert results.check(3).outcome == results.check(3, against="v9").outcome == "pass"
    signoff = results.check(3, against="v10")
    assert set(signoff.checks["arm"]) == {"v11"}
    assert signoff.checks["baseline"][0] == pytest.approx(100 * (better == LABEL).mean())
    assert list(signoff.unmet_conditions["subset"]) == ["role=spouse"]
    assert "“v11” against “v10”" in signoff_html(results, signoff)
    assert cli("check", study, "--max-drop", 3, "--against", "v12").returncode == 2


def test_one_system_alone_is_held_against_the_limits_on_bias(cli, imported, tmp_path):
    for answers, code, headline in ((GOOD, 0, "No clear gap"), (UNFAIR, 1, "No")):
        rows = wide(prod=answers).drop(columns="fair")
        study, report = (
            imported(rows, "--prediction", "prod", "--group", "gender"),
            tmp_path / "r.html",
        )
        done = cli("check", study, "--min-ratio", 0.8, "--max-gap", 5, "--report", report)
        page = report.read_text("utf-8")
        assert (done.returncode, re.findall("<strong>(.*?)<", page)[0]) == (code, headline)
        assert not re.search(r"\bnan\b|\bNone\b|&lt;NA|Before", page)
    assert "compare two systems" in cli("check", study, "--max-drop", 3).stderr


def test_options_that_could_have_no_effect_are_refused(gate):
    results = open_results(gate(wide()).study)
    for options, message in [
        ({}, "at least one limit"),
        ({"min_ratio": 80}, "up to 1"),
        ({"max_gap": 5, "metrics": "f1"}, "Add --max-drop"),
        ({"max_gap": 5, "subsets": "gender=F"}, "two or more values"),
        ({"max_gap": 5, "against": "fair"}, "No other method"),
    ]:
        with pytest.raises(InputError, match=message):
            results.check(**options)


def test_the_text_leads_with_the_answer_and_says_each_reason_once(gate):
    done = gate(wide(fair=spoiled(chance(0.1, 3))))
    assert done.stdout.startswith("FAIL. Of 3 checks, 3 failed.\n\nfair against prod:\n")
    assert said(done).count("The drop is clearly over 3 points.") == 1
    assert max(map(len, (done.stdout + done.stderr).splitlines())) <= 100
    assert not re.search(r"\b(arm|imported|eval)\b", said(done))


def test_a_tiny_group_is_named_and_can_be_left_out_with_its_intersections(gate):
    race, limits = np.where(ROW < 12, "tiny", RACE), {"max_gap": 10, "min_ratio": 0.8}
    done = gate(wide(race=race), f"{ATTRIBUTES} --intersect", "--max-gap 10 --leave-out race=tiny")
    assert (
        done.returncode == 0 and "gaps and ratios: race=tiny, gender & race=F & tiny" in done.said
    )
    results = open_results(done.study)
    whole = results.check(3, **limits)
    assert whole.outcome == "undecided" and "to judge: race=tiny (n = 12)" in whole.not_covered[0]
    assert "race = tiny (too few to judge)" in signoff_html(results, whole)
    without = results.check(3, **limits, leave_out="race=tiny")
    assert len(without.checks) == len(whole.checks) - 3
    assert "<b>left out</b> of the limits: race=tiny" in signoff_html(results, without)
    for names, message in ((["all"], "subset to leave out"), (["gender=F"], "two groups")):
        with pytest.raises(InputError, match=message):
            results.check(**limits, leave_out=names)


def test_the_report_calls_a_share_of_right_answers_that(imported):
    answers = GOOD | ((GENDER == "F") & chance(0.4, 2))  # false positives for women
    results = open_results(imported(wide(fair=answers), "--prediction=fair", "--group=gender"))
    right = 100 * (answers == LABEL)[(GENDER == "F") & (LABEL == 0)].mean()
    said = rf"points, [^<]*share of right answers [^<]* lowest for gender = F \({right:.1f}%\)"
    assert re.search(said, signoff_html(results, results.check(max_gap=5)))


def test_an_attribute_without_a_limit_shows_its_ratio_beside_a_pass(gate):
    results = open_results(gate(wide(race=RACE, prod=UNFAIR, fair=UNFAIR), ATTRIBUTES).study)
    signoff = results.check(min_ratio=0.8, subsets="race")
    report = signoff_html(results, signoff)
    value = ratio(UNFAIR, GENDER == "F", GENDER == "M")
    assert signoff.outcome == "pass" and "apply <b>only</b> to: race." in report
    assert f"No limit was set on the impact ratio by gender, which is {value:.2f}" in report
    assert not results.check(min_ratio=0.8).unlimited_ratio


def test_each_release_gets_its_own_outcome_and_an_unchecked_one_is_named(cli, imported):
    rows = wide(next=UNFAIR, shop=np.where(chance(0.5, 3), "north", "south"))
    study = imported(rows, *SYSTEMS, "--prediction", "next", "--group", "gender")
    assert "Pass: fair. Fail: next." in said(cli("check", study, "--min-ratio", 0.8))
    results = open_results(study)
    report = signoff_html(results, results.check(min_ratio=0.8))
    assert "Only some of the models" in report and "Pass: fair. Fail: next." in report
    assert "The values of shop were not searched" in report and "largest clear loss" not in report
    against = results.check(min_ratio=0.8, against="next")
    assert "prod, the baseline, was not checked" in " ".join(against.not_covered)
    with pytest.raises(InputError, match="only ever the reference"):
        results.check(min_ratio=0.8, against="next", methods="prod")


def test_a_group_that_is_left_out_is_in_no_gap_whatever_the_limits(gate):
    gender = np.where(ROW < 200, "X", GENDER)
    answers = spoiled(ROW < 100)
    results = open_results(gate(wide(gender=gender, prod=answers, fair=answers)).study)
    gaps = [
        results.check(**limit, leave_out="gender=X").compared[0].bias.set_index("name")["score"]
        for limit in ({"max_drop": 3}, {"max_gap": 5})
    ]
    assert gaps[0]["equalized_odds"] == gaps[1]["equalized_odds"] < 5


def test_another_models_rounded_score_is_no_cluster(gate):
    score = np.where(GOOD, 0.5, 0) + np.random.default_rng(0).integers(1, 12, len(ROW)) / 25
    done = gate(wide(other_model=score.round(2)), limits="--min-ratio 0.9")
    assert done.returncode == 0, done.said
