"""The search for slices: its error rates on studies in memory, then the command on files."""

import io

import numpy as np
import pandas as pd
import pytest

from benchmarks.slices import draw, finds, finds_any, finds_excess
from debias_impact.errors import InputError
from debias_impact.results import open_results
from tests.gate.files import GENDER, GOOD, LABEL, ROW, SYSTEMS, chance, spoiled, wide

REGION = np.array(["north", "south", "east", "west", ""])[ROW % 5]
PLAN = np.array(["free", "paid", "trial"])[ROW // 7 % 3]
NOISY = GOOD ^ (chance(0.08, 102) & chance(0.4, 1)) ^ (~chance(0.08, 102) & chance(0.035, 2))
NORTH_FREE = (REGION == "north") & (PLAN == "free")


def count(question, trials, **options):
    return sum(question(draw(seed, **options).slices()) for seed in range(trials))


def test_with_no_effect_it_seldom_finds_anything():
    assert count(finds_any, 20, n=4_000) <= 3  # at 1 in 20, more would come up 2% of the time


def test_it_finds_ten_points_on_500_of_20000_rows():
    assert count(finds("c9=0"), 10, harmed={9: 0}) >= 7


def test_clusters_are_honoured():
    assert count(finds_any, 5, cluster_size=100) == 0
    assert count(finds_any, 5, cluster_size=100, name_clusters=False) >= 4


def test_a_loss_on_every_row_blames_no_slice():
    table = draw(0, harmed={}).slices()
    assert finds_any(table) and not finds_excess(table)


@pytest.fixture
def imported(cli, tmp_path):
    def run(answers, *options, **columns):
        rows = wide(fair=answers, **{"region": REGION, "plan": PLAN} | columns)
        rows.to_csv(tmp_path / "a.csv", index=False)
        out = tmp_path / "study"
        made = cli("import", tmp_path / "a.csv", "--out", out, *SYSTEMS, *options)
        assert made.returncode == 0, made.stderr
        return out

    return run


def test_a_pair_leads_and_has_the_numbers_of_the_table(imported):
    results = open_results(imported(spoiled(NORTH_FREE & chance(0.3, 3), NOISY)))
    slices = results.slices()
    assert list(slices) == ["column", "value", *results.table()]
    first = slices.iloc[0]
    assert list(first[["column", "value", "verdict"]]) == ["region & plan", "north & free", "loss"]
    same = results.masked_subset(first["task"], first["split"], NORTH_FREE).iloc[0]
    numbers = ["n", "baseline", "score", "delta", "low", "high", "gap", "gap_low", "p"]
    assert list(first[numbers]) == pytest.approx(list(same[numbers]))
    assert first["p_adjusted"] / first["p"] == pytest.approx(3 * 15)  # pairs of columns, of values
    assert len(results.slices(top=2)) == 2


def test_a_losing_value_is_not_repeated_in_pairs_and_a_blank_is_a_value(imported):
    slices = open_results(imported(spoiled((REGION == "") & chance(0.3, 3), NOISY))).slices()
    assert list(slices.query("gap_verdict == 'worse than all'")["subset"]) == ["region=(blank)"]


def test_a_large_loss_does_not_crowd_out_a_small_slice_that_loses_more(imported):
    shop = ROW // 11 % 60
    harm = chance(0.15, 3) | ((shop == 7) & chance(0.3, 4))
    study = imported(spoiled(harm, NOISY), shop=[f"s{k}" for k in shop])
    assert open_results(study).slices(top=3)["subset"][0] == "shop=s7"


@pytest.mark.parametrize("metric", ["f1", "matthews", "recall:1"])
def test_a_metric_that_is_no_mean_over_all_rows(imported, metric):
    answers = spoiled((PLAN == "paid") & (LABEL == 1) & chance(0.3, 3), NOISY)
    study = imported(answers, *([] if ":" in metric else ["--metric", metric]))
    first = open_results(study).slices(metric).iloc[0]
    assert (first["metric"], first["subset"], first["verdict"]) == (metric, "plan=paid", "loss")


def test_an_intersection_is_listed_once_and_the_cluster_column_not_at_all(imported):
    groups = ("--group", "region", "--group", "plan", "--intersect", "--cluster", "user")
    study = imported(spoiled(NORTH_FREE & chance(0.3, 3), NOISY), *groups, user=ROW // 40)
    slices = open_results(study).slices(detail=True)
    assert slices["subset"][0] == "region & plan=north & free" and slices["subset"].is_unique
    assert "user" not in slices.attrs["columns"] and slices["clusters"].notna().all()


def test_a_filter_changes_no_verdict_and_a_wrong_name_is_refused(imported):
    answers = spoiled(NORTH_FREE & chance(0.1, 3), NOISY)
    results = open_results(imported(answers, "--prediction", "next", next=answers))
    whole = results.slices().query("method == 'next'").reset_index(drop=True)
    pd.testing.assert_frame_equal(results.slices(methods=["next"]), whole)
    assert results.slices(against="fair").query("method == 'next'").empty
    for wrong in ({"metric": "acuracy"}, {"methods": ["nxt"]}, {"against": "x"}, {"top": 0}):
        with pytest.raises(InputError):
            results.slices(**wrong)


def test_the_terminal_leads_with_the_answer_in_one_screen(cli, imported):
    shop = ROW % 97
    study = imported(spoiled((shop < 40) & chance(0.6, 3)), shop=[f"s{k}" for k in shop])
    done = cli("slices", study, "--top", 100)
    lines = (done.stdout + done.stderr).splitlines()
    assert lines[0].startswith("Slices   fair loses ") and " on shop" in lines[0]
    assert len(lines) <= 50 and max(map(len, lines)) <= 100
    rows = pd.read_csv(io.StringIO(cli("slices", study, "--format", "csv").stdout))
    assert list(rows) == list(open_results(study).slices()) and len(rows) == 20
    for form in ("json", "latex", "markdown"):
        assert rows["value"][0] in cli("slices", study, "--format", form).stdout


@pytest.mark.parametrize(
    ("answers", "ignored", "words"),
    [
        (GOOD, [], "No slice shows a clear loss"),
        (NOISY, [], "No slice shows a clear loss"),
        (NOISY, ["region", "plan", "gender"], "nothing to search"),
    ],
)
def test_it_says_why_it_names_nothing(cli, imported, answers, ignored, words):
    study = imported(answers, *(f"--ignore-column={name}" for name in ignored))
    for options in ([], ["--full"], ["--format", "csv"]):
        done = cli("slices", study, *options)
        assert done.returncode == 0 and words in done.stdout + done.stderr


def test_a_private_folder_names_only_the_values_of_named_columns(cli, imported):
    harmed = (REGION == "north") & (GENDER == "F")
    study = imported(spoiled(harmed & chance(0.5, 3)), "--group", "gender", "--no-store-text")
    value = open_results(study).slices()["value"][0]
    assert value == f"F & (as in id {np.argmax(harmed)})"
    for options in ([], ["--full"], ["--format", "json"]):
        done = cli("slices", study, *options)
        assert not any(word in done.stdout + done.stderr for word in ("north", "free", "trial"))


def test_an_intersection_is_searched_once(imported):
    answers, groups = (
        spoiled(NORTH_FREE & chance(0.3, 3), NOISY),
        ("--group=region", "--group=plan"),
    )
    plain, intersected = (
        open_results(imported(answers, *groups, *more)).slices() for more in ([], ["--intersect"])
    )
    assert intersected.attrs == plain.attrs
    assert intersected["p_adjusted"].tolist() == plain["p_adjusted"].tolist()
