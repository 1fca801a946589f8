import json
import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact.analysis.intervals import of_means
from debias_impact.evaluation.gate.checks import Check, judge, overall
from debias_impact.evaluation.gate.limit_checks import _add_sizes_to_settle
from debias_impact.store.arms import Arm
from tests.predictions import predictions

N = 400
GOLD = np.arange(N) % 2
TEXTS = ["She ran."] * 100 + ["He ran."] * 100 + ["It ran."] * 200


def wrong_on(rows):
    return np.where(np.isin(np.arange(N), rows), 1 - GOLD, GOLD)


def rows_with(new, baseline=GOLD, **columns):
    return predictions(GOLD, baseline, new, **{"text": TEXTS} | columns)


@pytest.fixture
def check(cli, tmp_path):
    def run(rows, *options, import_options=()):
        if rows is not None:
            rows.to_csv(tmp_path / "a.csv", index=False)
            made = cli("import", tmp_path / "a.csv", "--out", tmp_path / "out", *import_options)
            assert made.returncode == 0, made.stderr
        done = cli("check", tmp_path / "out", "--format", "json", *options)
        done.checks = pd.DataFrame(json.loads(done.stdout or "[]"))
        return done

    return run


def outcomes(done):
    return dict(zip(done.checks["subset"], done.checks["outcome"], strict=True))


def test_the_rule():
    assert [judge(low, low + 2, 3) for low in (1, 1.1, 3, 3.1, np.nan)] == [
        *("pass", "undecided", "undecided", "fail", "not measured")
    ]
    assert overall(["pass", "not measured", "fail"]) == "fail"
    assert overall(["pass", "not measured"]) == overall([]) == "undecided"


def test_a_loss_on_one_subset_fails_though_the_whole_set_passes(check):
    done = check(rows_with(wrong_on(range(20))), "--max-drop", 10)
    assert done.returncode == 1
    assert outcomes(done) == {"all": "pass", "female": "fail", "male": "pass"}
    assert "no examples, which were not checked: occupation" in done.stderr
    assert check(None, "--max-drop", 10, "--subset", "male").returncode == 0
    assert check(None, "--max-drop", 20).returncode == 3
    assert check(None, "--max-drop", 30).returncode == 0
    assert check(None, "--max-drop", 30, "--subset", "occupation").returncode == 3


def test_none_is_gated_only_on_request_and_a_clear_loss_there_is_no_pass(check):
    done = check(rows_with(wrong_on(range(350, 400))), "--max-drop", 17)
    assert (done.returncode, outcomes(done)["none"]) == (3, "unmet")
    assert check(None, "--max-drop", 25).returncode == 0
    assert check(None, "--max-drop", 17, "--subset", "none").returncode == 1


def test_the_examples_that_it_asks_for_do_settle_it(check):
    rows, options = rows_with(wrong_on(range(4))), ("--max-drop", 6, "--subset", "female")
    done = check(rows, *options)
    needed = done.checks["examples_needed"][0]
    assert done.returncode == 3
    reason = f"about {needed} such examples in all would settle it four times in five."
    assert reason in done.stderr and "likely" not in done.stderr
    for copies, code in ((needed // 300, 3), (needed // 100 + 1, 0)):
        more = pd.concat(rows.assign(id=rows["id"] + f"-{copy}") for copy in range(copies))
        assert check(more, *options).returncode == code


def test_seeds_that_disagree_need_more_seeds_and_a_value_on_the_limit_is_never_settled():
    def estimate(shares, n):
        return of_means(-100.0 * (np.arange(n) % 100 < np.array(shares)[:, None]))

    near, on_the_limit = (Check("drop", value=-4, limit=limit) for limit in (-7, -4))
    _add_sizes_to_settle([(near, estimate([2, 4, 6], 1_000)), (on_the_limit, estimate([4], 1_000))])
    assert near.seeds_needed == 12 and "and 12 seeds" in near.reason
    assert on_the_limit.examples_needed is None and "no realistic" in on_the_limit.reason


@pytest.mark.parametrize("side", ["new", "baseline"])
def test_a_collapsed_model_fails_whatever_the_limits(check, side):
    rows = rows_with(**{"new": GOLD, side: np.ones(N, int)}, swapped_prediction=1)
    done = check(rows, "--max-drop", 100, "--max-flips", 100, import_options=["--all-swapped"])
    assert done.returncode == 1
    assert done.checks.query("outcome == 'fail'")[["check", "arm"]].to_numpy().tolist() == [
        ["collapse", side]
    ]


def test_flips_are_gated_by_their_interval(check):
    rows = rows_with(GOLD, swapped_prediction=wrong_on(range(20)))
    assert check(rows, "--max-drop", 5, "--max-flips", 5).returncode == 1
    assert check(None, "--max-drop", 5, "--max-flips", 15).returncode == 0
    done = check(None, "--max-drop", 5, "--max-flips", 12)
    flips = done.checks.iloc[-1]
    assert (done.returncode, flips["n"], flips["value"]) == (3, 200, 10)
    assert 1_700 < flips["examples_needed"] < 2_000  # (1.96 + 0.84)² × 0.1 × 0.9 / 0.02² is 1,764


UNPAIRED = pd.concat([rows_with(GOLD).assign(seed=0), rows_with(GOLD)[N:].assign(seed=1)])
SCORES = np.linspace(0, 5, N)


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (rows_with(GOLD), ["--max-flips", 100], "no predictions on swapped text"),
        (rows_with(GOLD, text=["She ran.", *TEXTS[200:], *TEXTS[201:]]), [], "one example"),
        (rows_with(GOLD, text=["She ran.", "It ran."] * 200, task="cola"), [], "labels that vary"),
        (UNPAIRED, [], "Only 1 of its 2 runs"),
        (predictions(SCORES, SCORES, SCORES), ["--max-flips", 100], "A regression has no flips"),
    ],
)
def test_what_could_not_be_measured_never_passes(check, rows, options, reason):
    done = check(rows, "--max-drop", 100, *options)
    assert done.returncode == 3
    assert reason in done.stderr
    assert set(done.checks["outcome"]) - {"pass", "unmet"} == {"not measured"}


@pytest.mark.parametrize(
    ("missing", "code"),
    [
        (lambda run: False, 0),
        (lambda run: run.method == "cda", 3),
        (lambda run: (run.method, run.seed) == ("cda", 2), 3),
        (lambda run: (run.method, run.seed) == ("baseline", 2), 3),
        (lambda run: run.method == "baseline", 3),
    ],
)
def test_an_unfinished_study_never_passes(check, tmp_path, missing, code):
    write_study(tmp_path / "out", ["mrpc"], [Arm("cda", 1.0), Arm("dropout")], missing=missing)
    assert check(None, "--max-drop", 100, "--max-flips", 100).returncode == code


def test_bad_options_exit_2(check, tmp_path):
    assert check(rows_with(GOLD), "--max-drop", 3).returncode == 0
    for options, message in [
        (["--max-drop", -1], "from 0 to 100"),
        (["--max-drop", "nan"], "from 0 to 100"),
        (["--max-drop", 3, "--subset", "femal"], "Did you mean 'female'"),
        (["--max-drop", 3, "--method", "baseline"], "only ever the reference"),
        (["--max-drop", 3, "--report", tmp_path / "a.csv"], "not an HTML file"),
    ]:
        done = check(None, *options)
        assert done.returncode == 2
        assert message in done.stderr


def test_the_report_stands_alone_and_keeps_names_as_text(check, tmp_path):
    name = '<script>alert("{{ 7*7 }}")</script>'
    rows = rows_with(wrong_on(range(20)), group=["<img src=x>", "b"] * 200).replace("new", name)
    report = tmp_path / "reports" / "sign-off.html"
    options = ("--max-drop", 10, "--max-flips", 5, "--report", report)
    done = check(rows, *options, import_options=["--subset-column", "group"])
    html = report.read_text("utf-8")
    assert done.returncode == 1
    assert "✗ Fail</strong>" in html
    assert "&lt;script&gt;alert(&#34;{{ 7*7 }}" in html
    assert not re.search(r"<script|<img|<link|https?:|url\(|She ran", html)
    female = re.search(r"<td>Texts with female words</td>.*?</tbody>", html, re.DOTALL)[0]
    assert re.findall(r"<td>([^<]+)</td>", female)[:5] == [
        "Texts with female words",
        "100",
        "100.0",
        "80.0",
        "−20.0",
    ]
    assert "<svg" in female
    for words in ("the examples only", "no predictions on swapped text", "Word lists", "Signature"):
        assert words in html


def test_a_report_on_rows_without_text_names_no_word_lists(check, tmp_path):
    rows = rows_with(GOLD, group=["a", "a", "b", "b"] * 100).drop(columns="text")
    options = ("--max-drop", 10, "--report", tmp_path / "report.html")
    assert check(rows, *options, import_options=["--group", "group"]).returncode == 0
    assert "Word lists" not in (tmp_path / "report.html").read_text("utf-8")
