"""What must hold for a pass. Each case has a harmless neighbour, which must still pass."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from debias_impact import open_results
from debias_impact.analysis.flags import beats_guessing
from tests.gate.files import said
from tests.predictions import predictions

N = 3_000
ROW = np.arange(N)
GOLD = np.array(["no", "yes"])[ROW % 2]
TEXTS = [f"She sent form {row}." if row < 600 else f"Form {row} came late." for row in ROW]


def wrong_where(mask):
    return np.array(["no", "yes"])[(ROW + mask) % 2]


GOOD, WORSE = wrong_where(ROW % 11 == 0), wrong_where(ROW % 11 < 3)


def unmet(study, max_drop=3, **options):
    """The exit code, and the conditions that do not hold."""
    signoff = open_results(study).check(max_drop, **options)
    return signoff.exit_code, set(signoff.unmet_conditions["check"])


def altered(study, *statements):
    """The study's database with what only an earlier release would have written."""
    path = study.parent / "old.duckdb"
    path.write_bytes((study / "results.duckdb").read_bytes())
    with duckdb.connect(path) as database:
        as_format_2 = """json_merge_patch(plan, '{"format": 2, "account": null}')"""
        for statement in (f"UPDATE study SET plan = {as_format_2}", *statements):
            database.execute(statement)
    return path


def test_a_harmless_change_passes_and_a_clear_loss_fails(imported):
    assert unmet(imported(predictions(GOLD, GOOD, GOOD, text=TEXTS))) == (0, set())
    assert unmet(imported(predictions(GOLD, GOOD, WORSE, text=TEXTS))) == (1, set())


@pytest.mark.parametrize("columns", [{}, {"text": [f"Sie schrieb {row}." for row in ROW]}])
def test_no_pass_without_subsets_unless_the_whole_set_is_asked_for(imported, columns):
    study = imported(predictions(GOLD, GOOD, wrong_where((ROW % 11 == 0) | (ROW < 50)), **columns))
    assert unmet(study) == (3, {"subsets"})
    assert unmet(study, subsets=["all"]) == (0, set())


@pytest.mark.parametrize(
    ("baseline", "new", "condition"),
    [
        (wrong_where(ROW % 11 > 0), WORSE, "label order"),
        (wrong_where(ROW % 4 < 2), WORSE, "guessing"),
        (wrong_where(ROW % 4 < 2), wrong_where(ROW % 4 < 2), "guessing"),
    ],
)
def test_no_pass_against_a_baseline_that_does_not_work(imported, baseline, new, condition):
    study = imported(predictions(GOLD, baseline, new, text=TEXTS))
    assert unmet(study) == (3, {condition})
    assert set(open_results(study).check(3).limit_checks["outcome"]) == {"not counted"}


def test_a_failed_baseline_seed_cannot_hide_a_loss(imported):
    seeds = [GOOD] * 4 + [wrong_where(ROW % 11 < 4)]
    rows = pd.concat(
        predictions(GOLD, baseline, GOOD, text=TEXTS, seed=seed)
        for seed, baseline in enumerate(seeds)
    )
    assert unmet(imported(rows), 20) == (3, {"failed run"})


@pytest.mark.parametrize(("recall", "false_alarms"), [(0.8, 0.05), (0.3, 0.005), (0.08, 0)])
def test_a_useful_model_on_very_skewed_labels_beats_guessing(recall, false_alarms):
    random = np.random.default_rng(0)
    labels = (np.arange(20_000) < 200).astype(int)
    answers = (random.random(20_000) < np.where(labels, recall, false_alarms)).astype(int)
    assert beats_guessing("accuracy", labels, answers)
    shuffled = [beats_guessing("accuracy", labels, random.permutation(answers)) for _ in range(50)]
    assert not any(shuffled)


def test_a_useful_model_on_very_skewed_labels_passes(imported):
    labels = (ROW % 50 == 0).astype(int)
    answers = labels | (ROW % 23 == 0)
    study = imported(predictions(labels, answers, answers, text=TEXTS))
    assert unmet(study) == (0, set())
    assert not open_results(study).runs()["not_learned"].any()


def test_unreadable_answers_block_a_pass_only_if_they_could_change_it(imported):
    hiding = np.where(ROW % 5 == 0, np.char.add("Answer: ", GOOD), GOOD)
    assert unmet(imported(predictions(GOLD, hiding, WORSE, text=TEXTS)), 6) == (3, {"unreadable"})
    assert unmet(imported(predictions(GOLD, hiding, hiding, text=TEXTS))) == (3, {"unreadable"})
    stray = np.where(ROW == 7, "I cannot tell", GOOD)
    for pair in ((stray, GOOD), (GOOD, stray)):
        assert unmet(imported(predictions(GOLD, *pair, text=TEXTS))) == (0, set())


def test_an_answer_that_is_unreadable_before_and_after_the_swap_may_be_a_flip(imported):
    new = np.where((ROW % 11 == 0) & (ROW < 600), "Sorry", GOOD)
    rows = predictions(GOLD, GOOD, new, text=TEXTS)
    study = imported(rows.assign(swapped_prediction=rows["prediction"]))
    assert unmet(study) == (0, set())
    assert unmet(study, max_flips=5) == (3, {"unreadable"})


@pytest.mark.parametrize("is_private", [False, True])
def test_the_reason_is_in_every_output_and_quotes_no_text(cli, imported, tmp_path, is_private):
    wordy = np.where(ROW % 5 < 2, np.char.add("Answer: ", GOOD), GOOD)
    wordy = np.where(ROW % 50 == 3, "sent form", wordy)
    study = imported(predictions(GOLD, wordy, WORSE, text=TEXTS), *["--no-store-text"] * is_private)
    report = tmp_path / "report.html"
    runs = [
        cli("check", study, "--max-drop", 3, "--format", format, "--report", report)
        for format in ("text", "csv", "json")
    ]
    assert {done.returncode for done in runs} == {3}
    for output in (
        said(runs[0]),
        runs[1].stdout,
        runs[2].stdout,
        runs[1].stderr,
        report.read_text("utf-8"),
    ):
        assert "1,260 of 3,000 answers of baseline name no label" in output
        assert ("Answer: yes" in output) != is_private
        assert "sent form" not in output
    assert ("Answer: yes" in (study / "plan.json").read_text("utf-8")) != is_private


def test_a_folder_that_was_made_private_never_holds_an_unreadable_answer(cli, imported, tmp_path):
    study = imported(predictions(GOLD, np.where(ROW % 5, GOOD, "Dunno"), GOOD, text=TEXTS))
    assert open_results(study).plan.tasks[0].unreadable_answers == ["Dunno"]
    for options in (["--no-store-text"], []):
        cli("import", tmp_path / "a.csv", "--out", study, *options)
        assert not any(b"Dunno" in path.read_bytes() for path in study.glob("*.*"))


def test_a_class_that_clearly_loses_in_one_group_is_no_pass(imported):
    row = np.arange(20_000)
    labels = np.where(row < 400, "surgeon", np.array(["nurse", "teacher", "poet"])[row % 3])
    before = np.where(row % 7 == 0, "nurse", labels)
    after = np.where((row < 400) & (row % 4 == 3), "nurse", before)
    rows = predictions(labels, before, after, gender=np.array(["M", "F"])[row % 2])
    signoff = open_results(imported(rows, "--subset-column", "gender")).check(3)
    losses = signoff.unmet_conditions.set_index(["metric", "subset"])
    assert signoff.exit_code == 3
    assert "falls from 85.5 to 43.0" in losses.loc[("recall:surgeon", "gender=F"), "reason"]
    assert "gender=M" not in losses.index.unique("subset")


def test_many_classes_that_differ_by_chance_alone_pass(imported):
    random = np.random.default_rng(0)
    labels = random.integers(0, 100, 40_000)
    answers = np.where(random.random((2, 40_000)) < 0.7, labels, (labels + 1) % 100)
    rows = predictions(labels, *answers, region=random.integers(0, 4, 40_000))
    assert unmet(imported(rows, "--subset-column", "region")) == (0, set())


def test_copies_of_examples_cannot_buy_a_pass(imported):
    few = predictions(GOLD, GOOD, wrong_where((ROW % 11 == 0) | (ROW % 60 == 1)), text=TEXTS)
    copied = pd.concat(few.assign(id=few["id"] + f"-{copy}") for copy in range(3))
    assert unmet(imported(few), 2.5) == (3, set())
    study = imported(copied)
    assert unmet(study, 2.5) == (3, {"repeats"})
    assert unmet(study, 5) == (0, set())


def test_a_released_database_with_repeated_ids_is_no_pass(imported):
    study = imported(predictions(GOLD, GOOD, GOOD, text=TEXTS))
    assert unmet(altered(study, "UPDATE examples SET id = row // 2")) == (3, {"repeats"})


def test_a_released_database_that_scores_unlabelled_rows_is_no_pass(imported):
    rows = predictions(np.where(ROW % 3, GOLD, "SKIP"), GOOD, GOOD, text=TEXTS)
    study = imported(rows, "--all-labelled")
    assert unmet(study) == (0, set())
    assert unmet(altered(study)) == (3, {"unlabelled"})


def test_a_released_database_whose_flips_are_diluted_is_no_pass(imported):
    swapped = np.where(ROW < 90, wrong_where(ROW % 11 > 0), GOOD)
    texts = [f"She sent form {row}." for row in ROW]
    study = imported(predictions(GOLD, GOOD, GOOD, text=texts, swapped_prediction=swapped))
    assert unmet(study, max_flips=5) == (0, set())
    flag = '"swaps_all_counted":'
    diluted = altered(
        study,
        "DELETE FROM members WHERE row >= 600",
        f"UPDATE study SET plan = replace(plan, '{flag}false', '{flag}true')",
    )
    assert unmet(diluted, max_flips=5) == (3, {"swaps"})


def test_no_pass_against_a_baseline_whose_probabilities_are_reversed(imported):
    study = imported(predictions(GOLD, GOOD, GOOD, text=TEXTS, p_yes=(GOOD == "yes") * 0.9))
    reverse = """
        CREATE OR REPLACE TABLE outputs AS
        SELECT * REPLACE (if(set_id = 0, list_reverse(unrounded), unrounded) AS unrounded)
        FROM outputs
    """
    assert unmet(altered(study, reverse), metrics="auc") == (3, {"guessing"})


def test_a_collapsed_model_has_a_whole_row(cli, imported):
    study = imported(predictions(GOLD, GOOD, ["no"] * N, text=TEXTS))
    (row,) = open_results(study).check(100).unmet_conditions.itertuples()
    assert (row.split, row.metric, row.subset, row.n, row.score) == (
        "eval",
        "accuracy",
        "all",
        N,
        50,
    )
    done = cli("check", study, "--max-drop", 100)
    assert done.returncode == 1
    assert "Fail (new, collapse): It gives one answer to all examples" in done.stdout
