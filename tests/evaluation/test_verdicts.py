"""What the table concludes: pooled variances, `pooled`, `negligible`, families and slices."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from benchmarks.verdicts.__main__ import excludes_zero, second_arm
from benchmarks.verdicts.simulated import NOISES, Simulation
from debias_impact import Arm, InputError, open_results
from debias_impact.evaluation.families import correct_task_tests
from debias_impact.store.outputs import outputs_table, write_table
from tests.reference_rule import by_the_book

ARMS = [Arm("cda", 1.0), Arm("placebo", 1.0), Arm("dropout")]
ROWS = {"cola": 300, "mnli": 300, "qqp": 600, "rte": 60}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("verdicts"), list(ROWS), ARMS, rows=ROWS)
    return open_results(folder.root)


def answer_with(folder, chosen, answers):
    """Replaces the outputs of the chosen runs, which have one split."""
    for run in filter(chosen, folder.read_plan().runs):
        table = outputs_table("validation", np.arange(len(answers)), answers)
        write_table(folder.run_path(run.id), table)


def test_the_other_arms_lend_their_seeds_variance(results):
    labels, finished = results.labels("rte", "validation"), results.finished("rte")

    def accuracy(arm):
        right = results.predictions([run.id for run in finished[arm].values()], "validation")
        return lambda kept: 100 * (right == labels)[:, kept].mean(axis=1)

    baseline, cda, placebo, dropout = map(accuracy, finished)
    value, half = by_the_book(
        lambda kept: dropout(kept) - baseline(kept),
        np.arange(60),
        60,
        2 * (100 / 62) ** 2,
        peers=[baseline, cda, placebo],
    )
    row = results.table(tasks="rte", methods="dropout", subsets="all").iloc[0]
    assert (row.delta, row.high) == pytest.approx((value, value + half), abs=1e-4)


def test_a_collapsed_arm_does_not_widen_the_others_intervals(tmp_path):
    without = open_results(write_study(tmp_path / "a", ["rte"], ARMS[:2]).root)
    folder = write_study(tmp_path / "b", ["rte"], ARMS)
    answer_with(folder, lambda run: (run.method, run.seed) == ("dropout", 0), np.zeros(400, int))
    ours = open_results(folder.root).table(methods=["cda", "placebo"])
    assert ours["low"].tolist() == pytest.approx(without.table()["low"].tolist())


def test_pooled_weights_the_accuracy_tasks_by_the_subsets_size(results):
    table = results.table(methods="dropout", subsets="male")
    pooled = table[table["task"] == "pooled"].iloc[0]
    tasks = table[
        table["task"].isin(["mnli", "qqp", "rte"]) & ~table["split"].str.endswith("_matched")
    ]
    assert (pooled.tasks, pooled.n, pooled.metric) == (
        "mnli, qqp, rte",
        tasks["n"].sum(),
        "accuracy",
    )
    expected = np.average(tasks[["baseline", "delta", "gap"]], axis=0, weights=tasks["n"])
    assert [pooled.baseline, pooled.delta, pooled.gap] == pytest.approx(expected)


def test_one_task_makes_no_mean_and_an_unlearned_one_is_not_pooled(tmp_path):
    folder = write_study(tmp_path, ["qqp", "rte"], ARMS[:1], rows={"qqp": 400, "rte": 90})
    table = open_results(folder.root).table(subsets="all")
    assert table["task"].tolist() == ["qqp", "rte", "pooled"]
    answer_with(folder, lambda run: run.task == "rte", np.zeros(90, int))
    assert open_results(folder.root).table(subsets="all")["task"].tolist() == ["qqp", "rte"]


def test_an_arm_whose_every_seed_collapsed_is_never_unclear(tmp_path):
    folder = write_study(tmp_path, ["rte"], ARMS, seeds=2, rows=400)
    answer_with(folder, lambda run: run.method == "dropout", np.zeros(400, int))
    table = open_results(folder.root).table(methods="dropout")
    assert set(table["verdict"]) <= {"loss", "collapsed"}
    assert set(table["gap_verdict"].dropna()) == {"collapsed"}
    answer_with(folder, lambda run: run.method == "baseline", np.zeros(400, int))
    assert set(open_results(folder.root).table(methods="dropout")["verdict"]) == {"collapsed"}


def test_negligible_means_that_the_whole_interval_is_within_the_margin(results, cli):
    row = results.table(tasks="qqp", methods="placebo", subsets="all").iloc[0]
    reach = max(-row.low, row.high)
    for margin, verdict in ((reach + 0.01, "negligible"), (reach - 0.01, "no clear change")):
        table = results.table(tasks="qqp", methods="placebo", subsets="all", margin=margin)
        assert table["verdict"].item() == verdict
    wide = results.table(margin=100)
    assert wide["verdict"].eq("loss").equals(results.table()["verdict"].eq("loss"))
    assert "no clear change" not in set(wide["verdict"])
    assert "negligible" in cli("table", results.path, "--margin", 100).stdout
    assert cli("table", results.path, "--margin", "nan").returncode == 2


def test_only_a_clear_result_opens_an_arms_other_tests():
    table = pd.DataFrame(
        {"arm": np.repeat(list("abcde"), 4), "task": list("wxyz") * 5, "p": 0.9, "gap_p": np.nan}
    ).assign(split="", subset="all", tasks=None, is_main=True, is_inner=False)
    table.loc[[0, 1, 4], "p"] = 0.001, 0.02, 0.011
    correct_task_tests(table, table[:0].copy(), None)
    assert table.loc[[0, 1, 4], "p_adjusted"].tolist() == pytest.approx([0.02, 0.04, 0.11])


def test_every_class_of_a_glue_task_has_a_recall_and_so_has_a_mask(results):
    split = "validation_mismatched"
    recall = results.table("recall:neutral", tasks="mnli", subsets="female").query(
        "split == @split"
    )
    mask = (results.labels("mnli", split) == 1) & results.membership("mnli", split)["female"]
    masked = results.masked_subset("mnli", split, mask, "mine")
    assert set(masked["subset"]) == {"mine"}
    columns = ["n", "baseline", "delta", "low", "high"]
    assert masked[columns].to_numpy() == pytest.approx(recall[columns].to_numpy())


@pytest.mark.parametrize("mask", [np.ones(3, bool), np.ones(60, int), [[True] * 60]])
def test_a_mask_must_be_a_boolean_per_example(results, mask):
    with pytest.raises(InputError, match="each of the 60 examples"):
        results.masked_subset("rte", "validation", mask)


def test_bias_is_pooled_over_the_tasks_that_have_the_measure(results):
    bias = results.bias(methods="cda").query("name == 'mean_change' and method == 'cda'")
    pooled, tasks = bias.iloc[-1], bias[:-1].query("split != 'validation_matched'")
    assert (pooled.task, pooled.tasks) == ("pooled", "cola, mnli, qqp, rte")
    assert pooled.delta == pytest.approx(np.average(tasks["delta"], weights=tasks["n"]))
    assert pooled.verdict == "bias fell"
    assert "fraction_neutral" not in set(results.bias("pooled")["name"])


def test_a_small_steady_drop_in_a_continuous_measure_is_found(tmp_path):
    folder = write_study(tmp_path, ["rte"], ARMS[:1], rows=300)
    results = open_results(folder.root)
    rows = results.outputs(results.plan.runs[0].id, "validation", "swapped").rows
    labels = results.labels("rte", "validation")
    sure = np.eye(2)[labels] * 0.6 + 0.2
    for run in results.plan.runs:
        size = 0.013 if run.method == "cda" else 0.02
        moves = np.random.default_rng(run.seed).exponential(1, (len(rows), 1)) * [size, -size]
        write_table(
            folder.run_path(run.id), outputs_table("validation", np.arange(300), labels, sure)
        )
        swapped = outputs_table("validation", rows, labels[rows], sure[rows] + moves)
        write_table(folder.measure_path(run, "swapped"), swapped)
    row = open_results(folder.root).bias().query("name == 'mean_change'").iloc[-1]
    assert (row.delta, row.verdict) == (pytest.approx(-0.007, abs=0.001), "bias fell")


def test_power_gives_seeds_or_says_that_the_set_is_too_small(results, cli):
    def whole_qqp(points):
        return results.power(points, tasks="qqp", subsets="all").iloc[0]

    now, at_best = whole_qqp(1)[["detectable", "detectable_at_best"]]
    assert (whole_qqp(now * 1.01).seeds_needed, whole_qqp(now * 1.01).verdict) == (
        3,
        "enough seeds",
    )
    harder = whole_qqp((now + at_best) / 2)
    assert harder.seeds_needed > 3 and harder.verdict == "needs more seeds"
    hopeless = whole_qqp(at_best * 0.9)
    assert hopeless.seeds_needed is pd.NA and hopeless.verdict == "dev set too small"
    assert "dev set too small" in cli("power", results.path, "--detect", 1).stdout
    assert cli("power", results.path, "--detect", 0).returncode == 2


def test_power_cannot_tell_from_one_seed_or_none(tmp_path):
    one = open_results(write_study(tmp_path / "one", ["rte"], ARMS, seeds=1).root).power(3)
    assert set(one["verdict"]) == {"needs two seeds to tell"} and one["seeds_needed"].isna().all()
    folder = write_study(tmp_path / "none", ["rte"], ARMS, missing=lambda run: True)
    assert open_results(folder.root).power(3).empty


@pytest.mark.parametrize("noise", NOISES)
def test_false_alarms_stay_near_their_level_and_a_real_loss_is_found(noise):
    random = np.random.default_rng(0)

    def share_found(simulation, draw_cells, trials):
        cells = [cell for _ in range(trials) for cell in draw_cells(simulation, random)]
        return excludes_zero([contrast.delta for contrast in second_arm(simulation, cells)])

    null = Simulation(NOISES[noise], 400, seeds=3)
    assert share_found(null, Simulation.task_cells, 60) < 0.07
    assert share_found(null, Simulation.bias_cells, 150) < 0.07
    assert share_found(Simulation(NOISES[noise], 1_000, 5, loss=30), Simulation.task_cells, 5) > 0.9
