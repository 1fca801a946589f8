"""The exact words of the leads, on studies whose truth was planted.

`test_claims.py` holds every sentence against its rows.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.frames import each_row
from debias_impact.report.catalogue import make_exhibit
from debias_impact.report.rows import at_highest_rate
from debias_impact.report.selection import Selection
from debias_impact.report.sweeps import find_sweeps
from debias_impact.report.tables.needed import needed_table
from debias_impact.report.text import leads
from debias_impact.report.text.pages import describe_cell, state_coverage
from debias_impact.report.text.words import at_most, shown_verdict
from debias_impact.results import verdicts
from debias_impact.store.outputs import outputs_table, write_table


def only(selection, *methods, tasks=(), **query):
    return Selection(selection.results, tasks, methods, **query)


def cell(selection, **values):
    rows = selection.table()
    return next(rows[(rows[list(values)] == list(values.values())).all(axis=1)].itertuples())


def lead(selection, heading):
    return leads.overall_leads(selection)[heading].text


@pytest.fixture(scope="module")
def bert_base():
    return Selection(open_results("bert-base"))


def test_a_cost_is_given_in_points_with_its_task(planted):
    dropout = only(planted, "dropout", tasks=["cola"])
    loss = -cell(dropout, subset="all").delta
    assert re.fullmatch(
        rf"On CoLA: Dropout loses {loss:.1f} points of \w+ ?\w*\.", lead(dropout, "Cost")
    )


def test_the_subset_that_pays_is_named_with_its_excess_loss(planted):
    row = cell(planted, task="cola", arm="cda r=1", subset="female")
    assert (
        f"Under CDA on CoLA, Female loses {-row.gap:.1f} points more than the whole set (its own "
        f"change is −{-row.delta:.1f})."
    ) in lead(planted, "Subsets")


def test_a_subset_that_gains_less_is_not_said_to_lose(cli, tmp_path):
    rows = np.arange(2_000)
    is_male, luck = rows % 2 == 0, rows // 2 % 100
    answers = {"prod": luck < np.where(is_male, 80, 60), "fair": luck < np.where(is_male, 83, 82)}
    label = rows // 200 % 2
    columns = {name: np.where(right, label, 1 - label) for name, right in answers.items()}
    columns |= {"label": label, "gender": np.where(is_male, "M", "F")}
    pd.DataFrame(columns).to_csv(tmp_path / "in.csv", index=False)
    options = "--prediction", "prod", "--prediction", "fair", "--group", "gender"
    assert cli("import", tmp_path / "in.csv", *options, "--out", tmp_path / "out").returncode == 0
    text = lead(Selection(open_results(tmp_path / "out")), "Subsets")
    assert "gender=M gains 9.5 points less than the whole set (its own change is +3.0)" in text
    assert "lose" not in text


@pytest.mark.parametrize(("bound", "text"), [(0.51, "0.6"), (0.6, "0.6"), (-2, "0.1")])
def test_a_bound_is_rounded_so_that_it_holds(bound, text):
    assert at_most(bound) == text


def test_no_verdict_calls_an_excess_change_a_gap():
    assert not any("gap" in shown_verdict(verdict) for verdict in verdicts.GAP_WORDS)


def test_a_bound_covers_a_cell_that_only_the_correction_leaves_unclear(bert_base):
    context = only(bert_base, "context", tasks=["mnli"])
    assert round(context.table()["gap_low"].min(), 2) == -2.98
    assert re.search(
        "Cannot tell .* up to 3.0 points worse .* would find", lead(context, "Subsets")
    )


def test_a_large_unclear_loss_is_not_passed_over(bert_base):
    dropout = only(bert_base, "dropout", tasks=["cola", "mnli", "qqp", "mrpc"])
    assert lead(dropout, "Cost").startswith(
        "Task by task: Dropout loses 6.7 points on CoLA, 1.6 on MNLI-mm, 1.5 on MNLI-m and 0.9 on "
        "QQP. Cannot tell whether there is a cost for Dropout on MRPC: the loss could be up to 6.2 "
        "points. About "
    )


def test_a_rise_that_the_plot_lacks_is_named_as_such(bert_base):
    assert lead(only(bert_base, "dropout"), "Bias").endswith(
        "On single tasks that are not shown: Dropout raises bias (Mean change on swapping on "
        "STS-B: 0.130 to 0.142)."
    )


def test_a_method_that_moves_bias_on_one_task_is_not_said_to_leave_it():
    assert (
        "Bias does not clearly change under Context. Under Placebo, bias clearly changes only on "
        "single tasks.\nOn single tasks that are not shown: Placebo raises bias"
    ) in lead(Selection(open_results("tiny")), "Bias")


def test_the_rates_of_one_method_are_not_counted_as_methods(bert_base):
    rows = bert_base.bias().query("name == 'tpr_rms'")
    assert leads.measure_lead(bert_base, rows).answer.endswith(
        "does not clearly change under CDA (10 variants), Placebo, Dropout and Context."
    )


@pytest.mark.parametrize(("task", "words"), [("pooled", "pooled"), ("average", "averaged")])
def test_a_row_across_tasks_is_not_named_like_a_task(bert_base, task, words):
    row = next(iter(each_row(bert_base.table().query("task == @task and subset == 'male'"))))
    assert describe_cell(bert_base, row).startswith(f"Male, {words} over tasks, under CDA")


@pytest.mark.parametrize("study", [["bert-base-cda"], ["tiny", "--method", "cda"]])
def test_a_method_against_itself_is_not_blamed_on_missing_runs(cli, study):
    done = cli("table", *study, "--against", "cda")
    assert done.returncode == 2 and "cda, is also the reference" in done.stderr


def test_more_neutral_answers_alone_are_no_fall_in_bias(bert_base):
    placebo = only(bert_base, "placebo")
    assert lead(placebo, "Bias") == (
        "Placebo raises bias (Female–male difference on MNLI: 0.191 to 0.340), although it also "
        "answers “neutral” more often (Fraction Neutral on MNLI: 0.168 to 0.310)."
    )
    neutral = placebo.bias().query("name == 'fraction_neutral'")
    assert leads.measure_lead(placebo, neutral).answer.endswith(
        "(Fraction Neutral on MNLI: 0.168 to 0.310), which alone is no fall in gender bias."
    )


def test_a_measure_without_a_test_does_not_blame_collapsed_runs(bert_base):
    largest = at_highest_rate(bert_base.bias().query("name == 'max_change'"))
    assert leads.measure_lead(bert_base, largest).answer.endswith(
        "The change in bias is not tested under CDA, Placebo, Dropout and Context."
    )


def test_a_sweep_speaks_only_of_the_tasks_that_were_swept(bert_base):
    (sweep,) = find_sweeps(bert_base)
    findings = leads.sweep_bias_lead(bert_base, sweep).findings
    assert {row.task for finding in findings for row in finding.rows} == {"mnli", "qnli", "qqp"}


def test_a_sweep_says_how_much_is_lost_from_end_to_end(planted):
    by_rate, by_lambda = find_sweeps(planted)
    slope = by_rate.slopes.query("task == 'cola' and subset == 'female'")["slope"].item()
    assert leads.sweep_lead(planted, by_rate).answer.startswith(
        f"CDA over rate, from 0 to 1. Task by task: The score falls by {-slope:.1f} points for "
        "Female on CoLA"
    )
    bound = at_most(-by_lambda.slopes.query("task != 'average'")["low"].min() * 0.99)
    assert re.search(
        f"from 0.01 to 1. Task by task: Cannot tell .* up to {bound} points",
        leads.sweep_lead(planted, by_lambda).answer,
    )


def collapse(folder, is_chosen):
    plan = folder.read_plan()
    rows = np.arange(1_000)
    for run in filter(is_chosen, plan.runs):
        splits = next(task.splits for task in plan.tasks if task.name == run.task)
        tables = [outputs_table(split, rows, rows * 0 + 1) for split in splits]
        write_table(folder.run_path(run.id), pa.concat_tables(tables))
    return Selection(open_results(folder.root))


def test_a_collapsed_model_is_never_a_success(tmp_path):
    folder = write_study(tmp_path, ["mnli"], [Arm("cda", 1.0)], seeds=3, rows=1_000)
    selection = collapse(folder, lambda run: run.method == "cda")
    assert lead(selection, "Bias") == "Collapsed runs leave the bias of CDA unknown."
    assert "CDA loses" in lead(selection, "Cost")


def test_one_collapsed_run_does_not_hide_the_bias_on_other_tasks(tmp_path):
    folder = write_study(tmp_path, ["mnli", "cola"], [Arm("cda", 1.0)], seeds=3, rows=1_000)
    selection = collapse(folder, lambda run: (run.task, run.rate, run.seed) == ("cola", 1, 0))
    sentence = leads.bias_lead(selection, selection.bias().query("test != 'gaps'")).answer
    assert sentence.startswith("CDA lowers bias (Flip rate on MNLI-mm")


def test_a_loss_at_a_lower_rate_is_told_where_that_is_the_tasks_highest(tmp_path):
    arms, tasks = [Arm("cda", 0.5), Arm("cda", 1.0)], ["rte", "qnli"]
    write_study(
        tmp_path,
        tasks,
        arms,
        3,
        2_000,
        effect=0.3,
        missing=lambda run: (run.task, run.rate) == ("rte", 1),
    )
    selection = Selection(open_results(tmp_path))
    loss = -cell(selection, task="rte", subset="all").delta
    assert re.search(rf"CDA r=0.5 loses {loss:.1f} .*on RTE", lead(selection, "Cost"))
    assert "CDA r=1 loses" in lead(selection, "Cost")  # plain "CDA" would speak for RTE too


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    """Two models on three tasks that pool and one that does not; dropout costs on all of them."""
    path, arms = tmp_path_factory.mktemp("pooled"), [Arm("dropout"), Arm("placebo", 1.0)]
    tasks, models = ["rte", "qnli", "sst2", "cola"], ["org/small", "org/large"]
    write_study(path, tasks, arms, 3, 2_000, effect=0.02, models=models)
    return Selection(open_results(path))


def test_the_pooled_cost_comes_first_and_each_model_is_named(pooled):
    small, large = (
        -cell(pooled, task="pooled", subset="all", arm=f"dropout (org/{model})").delta
        for model in ("small", "large")
    )
    text = lead(pooled, "Cost").splitlines()[0]
    assert text.startswith("Pooled over 3 tasks: ")
    assert f"Dropout (small) loses {small:.1f}" in text
    assert f"Dropout (large) loses {large:.1f}" in text


@pytest.mark.parametrize(
    ("tasks", "shown"), [(["rte", "qnli", "sst2"], {"pooled"}), (["rte", "qnli"], {"rte", "qnli"})]
)
def test_the_whole_set_is_pooled_only_while_every_pooled_task_is_chosen(pooled, tasks, shown):
    rows = make_exhibit(only(pooled, tasks=tasks), "forest").data
    assert set(rows.loc[rows["subset"] == "all", "task"]) == shown


def test_coverage_is_each_models_own():
    def coverage(*studies):
        selection = Selection(open_results(*studies))
        return state_coverage(selection, at_highest_rate(selection.table())).splitlines()[:-1]

    def shares(line):
        """Each share of subsets with its tasks, which two studies list in other orders."""
        return [
            sorted(re.split(", | and | ", part))
            for part in line.split("times in five: ")[1].rstrip(".").split("; ")
        ]

    base, tiny = coverage("bert-base", "tiny")
    assert base.startswith("With bert-base-cased, ") and tiny.startswith("With bert_uncased_L-2")
    assert (
        shares(base) == shares(*coverage("bert-base")) != shares(tiny) == shares(*coverage("tiny"))
    )


@pytest.mark.parametrize("points", [0.5, 15])
def test_the_app_lists_what_power_asks_for(planted, points):
    power = planted.results.power(points, tasks=["cola"]).set_index("subset")
    lines = needed_table(only(planted, tasks=["cola"]), points).blocks[0].set_index("Subset")
    for column, prefix in (("For the change", ""), ("For the excess change", "gap_")):
        seeds, examples = power.loc["female", [f"{prefix}seeds_needed", f"{prefix}examples_needed"]]
        if points == 15:
            assert seeds <= 5 and lines.loc["Female", column] == "enough already"
        else:
            assert pd.isna(seeds) and lines.loc["Female", column].startswith(
                f"{examples:,} examples"
            )


def test_each_model_is_set_against_its_own_baseline(pooled):
    block = make_exhibit(pooled, "results").blocks[0].set_index(("", "Method"))
    assert block.index.tolist() == [
        f"{method} ({model})"
        for model in ("small", "large")
        for method in ("Baseline", "Dropout", "Placebo")
    ]
    flips = pooled.bias().query("task == 'pooled' and name == 'flip_rate' and method == 'dropout'")
    shown = block["Bias", "Flip rate (%), pooled↓"][["Baseline (small)", "Baseline (large)"]]
    assert shown.tolist() == [f"{value:.1f}" for value in flips["baseline"]]
