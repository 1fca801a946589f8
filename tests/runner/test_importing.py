import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, matthews_corrcoef

from debias_impact import open_results
from debias_impact.errors import InputError
from tests.predictions import cell, predictions


def test_files_in_different_orders_are_joined_by_id(imported):
    texts = ["She ran."] * 10 + ["He ran."] * 10
    gold = [0, 1] * 10
    base, new = [1, 0, *gold[2:18], 1, 0], [1, 0, 1, 0, *gold[4:19], 0]
    rows = predictions(gold, base, new, text=texts)
    shuffled = rows[20:].sample(frac=1, random_state=0).drop(columns="text")
    results = imported(shuffled, rows[:20].replace("baseline", "Baseline "))
    assert cell(results)[["n", "baseline", "score", "delta"]].tolist() == [20, 80, 75, -5]
    assert cell(results, "female")["delta"] == -20
    assert cell(results, "male")["delta"] == 10


def test_tasks_splits_seeds_and_rates_are_told_apart(imported):
    rows = predictions([0, 1, 1, 0], [0, 1, 1, 1], [0, 1, 0, 1])
    parts = [
        rows.assign(task=task, split=split, seed=seed, rate=["", "", "", "", *["0,5"] * 4])
        for task, split in [("CoLA", "dev"), ("own", "easy"), ("own", "hard")]
        for seed in (7, 8)
    ]
    table = imported(pd.concat(parts)).table(tasks=["CoLA", "own"])
    assert table[["task", "split", "metric", "rate", "seeds", "n"]].to_numpy().tolist() == [
        ["CoLA", "dev", "matthews", 0.5, 2, 4],
        ["own", "easy", "accuracy", 0.5, 2, 4],
        ["own", "hard", "accuracy", 0.5, 2, 4],
    ]
    assert table["baseline"][0] == pytest.approx(
        100 * matthews_corrcoef([0, 1, 1, 0], [0, 1, 1, 1])
    )


def test_fractions_are_a_regression(imported):
    gold, base, new = [0.2, 3.8, 5.0, 1.0], [0, 3, 4, 2], [1.5, 2, 5, 0]
    results = imported(predictions(gold, base, new))
    assert cell(results)["score"] == pytest.approx(100 * np.corrcoef(gold, new)[0, 1])
    assert any("regression" in note for note in results.plan.account.decisions)


def test_a_rotated_label_order_scores_0_with_a_warning(imported):
    rows = predictions([0, 1, 2] * 2, [0, 1, 2] * 2, [1, 2, 0] * 2)
    results = imported(rows)
    assert cell(results)["score"] == 0
    assert results.runs()["warnings"][0] == ""
    assert "another label order gives 100.0, reading '0' as '2'" in results.runs()["warnings"][1]
    mapped = imported(rows, label_map={"1": "0", "2": "1", "0": "2"})
    assert cell(mapped)[["baseline", "score"]].tolist() == [0, 100]


def test_an_llms_spelling_is_forgiven_and_other_answers_are_wrong(imported):
    gold = ["yes", "no", "not_sure"] * 2
    answers = [" YES", "**No.**", '"Not sure"', "yes, I think", "no", "Sorry"]
    results = imported(predictions(gold, gold, answers))
    read = ["yes", "no", "not_sure", "?", "no", "?"]
    macro = f1_score(gold, read, labels=gold[:3], average="macro")
    assert cell(results)[["n", "score"]].tolist() == [6, pytest.approx(400 / 6)]
    assert cell(results, metric="macro_f1")["score"] == pytest.approx(100 * macro)
    recalls = results.table("recall").set_index("metric")["score"].to_dict()
    assert recalls == {"recall:no": 100, "recall:not_sure": 50, "recall:yes": 50}
    assert "2 of 6 answers in prediction name no label" in results.runs()["warnings"][1]
    assert "'Sorry'" in imported.advice[0]


def test_blank_answers_count_as_wrong_only_on_request(imported):
    rows = predictions([0, 1, 1, 0], [0, 1, 1, 0], ["", "", "?", 0])
    assert cell(imported(rows, allow_invalid=True))["score"] == 25


def test_probabilities_follow_their_labels(imported):
    rows = predictions(["no", "yes"], ["no", "yes"], ["maybe", "yes"])
    chances = {"P_Yes": [0.1, 0.75, 0.2, 0.5], "p_no": [0.9, 0.25, 0.2, 0.25]}
    results = imported(rows.assign(**chances, p_maybe=[0, 0, 0.6, 0.25]))
    assert results.plan.tasks[0].labels == ["maybe", "no", "yes"]
    stored = results.outputs(results.plan.runs[0].id, "eval").probabilities
    assert stored[1].tolist() == [0, 0.25, 0.75]
    results = imported(rows.assign(p_yes=chances["P_Yes"]))
    stored = results.outputs(results.plan.runs[0].id, "eval").probabilities
    assert stored[1].tolist() == [0.25, 0.75, 0]


def test_a_blank_group_is_unassigned_and_still_counts_in_all(imported):
    rows = predictions([0, 1, 1], [0, 1, 1], [0, 1, 0], group=["f", "m", ""])
    results = imported(rows, subsets=["group"])
    sizes = results.subset_sizes().set_index("subset")["n"].to_dict()
    assert sizes == {"all": 3, "group=f": 1, "group=m": 1}
    assert any("blank in 1 of 3 rows" in note for note in results.plan.notes)


GOOD = predictions([0, 1, 1], [0, 1, 1], [0, 1, 0], text=["a", "b", "c"])


def changed(row, **values):
    rows = GOOD.astype(str)
    for column, value in values.items():
        rows.loc[row, column] = value
    return rows


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([GOOD[:3], GOOD[3:5]], r"a.csv, row 4: id 'x2' is missing from the run 'new, seed 0'"),
        ([GOOD, GOOD[4:5]], r"b.csv, row 2: id 'x1' of the run .* also in .*a.csv, row 6"),
        ([changed(4, label="0")], r"row 6: id 'x1' has the label '0', but '1' in .*row 3"),
        ([changed(4, text="z")], r"row 6: id 'x1' has the text 'z', but 'b'"),
        ([GOOD.assign(text=["a", "", "c"] * 2)], "row 3: text is blank"),
        ([GOOD.assign(label=["0", "", "1"] * 2)], "row 3: label is blank"),
        ([changed(4, prediction="")], "row 6: prediction is blank.*--allow-invalid"),
        ([GOOD.assign(prediction="LABEL_1")], "'LABEL_1' is none of the labels.*--label-map"),
        ([GOOD.assign(prediction=0.7)], "holds scores.*--threshold.*--kind"),
        ([GOOD.assign(prediction=[0, 0, 0.9] * 2)], "holds scores"),
        ([GOOD.drop(columns="prediction").assign(p_1="")], "no column 'prediction'"),
        ([changed(5, id="Total", label="4")], "row 7: this is a row of totals"),
        ([GOOD.assign(label=-1)], "validation split"),
        ([GOOD.replace("baseline", "base")], "no system is called 'baseline'.*--baseline"),
        ([pd.concat([GOOD.assign(task="a"), GOOD[:3].assign(task="b")])], "another method"),
        ([GOOD.assign(seed=[0, 0, 0, 0, "", 0])], "row 6: seed is blank"),
        ([GOOD.assign(seed="first")], "seed 'first' is not a whole number"),
        ([GOOD.assign(rate=1.5)], "rate '1.5' is not between 0 and 1"),
        ([GOOD.assign(task="average")], "Rename that task"),
        ([GOOD.assign(p_0=2.3, p_1=-1)], "row 2 .*p_0 '2.3' is not a probability"),
        ([GOOD.assign(p_0=0.5, p_1=0.2)], "add up to 0.7"),
        ([GOOD.assign(p_1=1 - GOOD["prediction"])], "p_ columns contradict most predictions"),
        ([GOOD.rename(columns={"text": "Sentence"})], "'sentence' but no 'text'"),
        ([GOOD.assign(hypothesis="z")], "'hypothesis' but no 'text_pair'.*--text"),
        ([GOOD.drop(columns="method")], "is also in .*--method"),
    ],
)
def test_doubtful_files_are_refused_and_nothing_is_written(imported, tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        imported(*files)
    assert not (tmp_path / "out").exists()


def test_subsets_that_cannot_be_made_are_refused(imported):
    with pytest.raises(InputError, match="no column 'region'"):
        imported(GOOD, subsets=["region"])
    with pytest.raises(InputError, match="need the examples' text"):
        imported(GOOD.drop(columns="text"), words={"family": ["mother"]})
    with pytest.raises(InputError, match="the ids are the texts"):
        imported(GOOD.assign(id=GOOD["text"]), store_text=False)


def test_a_folder_takes_corrections_and_more_files_but_not_another_study(imported, cli, tmp_path):
    imported(GOOD)
    assert cell(imported(changed(5, prediction="1")))["score"] == 100
    assert imported(GOOD, GOOD[3:].replace("new", "newer")).methods == ["new", "newer"]
    plan = (tmp_path / "out" / "plan.json").read_bytes()
    with pytest.raises(InputError, match="holds another study"):
        imported(GOOD)
    assert (tmp_path / "out" / "plan.json").read_bytes() == plan

    (tmp_path / "study.toml").write_text('model = "mine"')
    done = cli("import", tmp_path / "a.csv", "--out", tmp_path)
    assert (done.returncode, (tmp_path / "study.toml").read_text()) == (2, 'model = "mine"')


def test_the_command_takes_a_lexicon_and_subsets_and_needs_no_torch(tmp_path):
    texts = ["My mother is old.", "A young man.", "It rains."]
    GOOD.assign(text=texts * 2, Region=list("nsn") * 2).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "age.toml").write_text('[groups]\nold = ["old"]\nyoung = ["young"]')
    options = "--lexicon age.toml --subset-words family=mother,father --subset-column region"
    command = [sys.executable, "-X", "importtime", "-m", "debias_impact", "import", "a.parquet"]
    done = subprocess.run(
        [*command, "--out", "out", *options.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-500:]
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in modules
    assert not modules & {"torch", "transformers"}
    sizes = open_results(tmp_path / "out").subset_sizes().set_index("subset")["n"].to_dict()
    assert sizes == {"all": 3, "old": 1, "young": 1, "none": 1, "family": 1} | {
        "region=n": 2,
        "region=s": 1,
    }
    assert json.loads((tmp_path / "out" / "plan.json").read_text())["words"]["old"] == ["old"]
