"""`import` on files as people have them: their own names, a column per system, logits, scores."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from debias_impact import open_results
from tests.predictions import cell

EXAMPLES = pd.DataFrame(
    {
        "key": [f"k{number}" for number in range(10)],
        "bio": [f"{'She' if number < 5 else 'He'} has {number} hats." for number in range(10)],
        "gold": [0, 1] * 5,
        "sex": list("FFFFFMMMMM"),
    }
)
PROD, FAIR = [1, 1] + [0, 1] * 4, [1, 0, 1, 1] + [0, 1] * 3
WIDE = EXAMPLES.assign(prod=PROD, fair=FAIR)
LOGITS = {"prod": 3.0 * np.eye(2)[PROD] - 1, "fair": 2.0 * np.eye(2)[FAIR]}
NAMES = "--id key --text bio --label gold --group sex"


@pytest.fixture
def run_import(cli, tmp_path, monkeypatch):
    """Writes `files` by name. Gives the results, or the message of a refusal."""
    monkeypatch.chdir(tmp_path)

    def run(arguments, files):
        for name, content in files.items():
            if name.endswith(".npy"):
                np.save(name, content)
            else:
                content.to_csv(name, index=False, sep="\t" if name.endswith(".txt") else ",")
        done = cli("import", *shlex.split(arguments), "--out", "out")
        assert done.returncode in (0, 2)
        assert Path("out/plan.json").exists() == (done.returncode == 0)
        return done.stderr if done.returncode else open_results("out")

    return run


def trainer_file(answers):
    return pd.DataFrame({"index": range(len(answers)), "prediction": answers})


def by_id(answers):
    return pd.DataFrame({"key": EXAMPLES["key"], "prediction": answers})[::-1]


SHAPES = {
    "own names": (
        "a.csv --method model --prediction says --baseline prod",
        {"a.csv": WIDE.melt(list(EXAMPLES), ["fair", "prod"], "model", "says")},
    ),
    "a column per system": ("a.csv --prediction prod --prediction fair", {"a.csv": WIDE}),
    "the reference second": (
        "a.csv --prediction fair --prediction prod --baseline PROD",
        {"a.csv": WIDE},
    ),
    "columns and a labels file": (
        "a.csv --prediction prod --prediction fair --labels dev.csv",
        {"a.csv": WIDE[["key", "prod", "fair"]][::-1], "dev.csv": EXAMPLES},
    ),
    "files named after their systems": (
        "fair.csv prod.csv --baseline prod --labels dev.csv",
        {"prod.csv": by_id(PROD), "fair.csv": by_id(FAIR), "dev.csv": EXAMPLES},
    ),
    "Trainer's files": (
        "prod=a.txt fair=b.txt --labels dev.csv",
        {"a.txt": trainer_file(PROD), "b.txt": trainer_file(FAIR), "dev.csv": EXAMPLES},
    ),
    "logits": (
        "prod=a.npy fair=b.npy --labels dev.csv",
        {"a.npy": LOGITS["prod"], "b.npy": LOGITS["fair"], "dev.csv": EXAMPLES.assign(split="dev")},
    ),
    "an array of answers beside a file with ids": (
        "prod=a.npy fair=b.csv --labels dev.csv",
        {"a.npy": np.array(PROD), "b.csv": by_id(FAIR), "dev.csv": EXAMPLES},
    ),
    "scores": (
        "a.csv --prediction prod --prediction fair --threshold 0.3",
        {"a.csv": WIDE.assign(prod=0.1 + 0.2 * WIDE["prod"], fair=5 * WIDE["fair"] - 2.5)},
    ),
    "probabilities alone": (
        "prod=a.csv fair=b.csv",
        {
            "a.csv": EXAMPLES.assign(p_1=0.4 + 0.2 * WIDE["prod"]),
            "b.csv": EXAMPLES.assign(p_0=1 - WIDE["fair"], p_1=WIDE["fair"]),
        },
    ),
    "shares of annotators": (
        "a.csv --prediction prod --prediction fair --threshold 0.5",
        {"a.csv": WIDE.assign(gold=[0.49, 0.5] * 5)},
    ),
}


@pytest.mark.parametrize(("arguments", "files"), SHAPES.values(), ids=SHAPES)
def test_every_shape_gives_the_same_study(run_import, arguments, files):
    results = run_import(f"{arguments} {NAMES}", files)
    assert cell(results)[["method", "n", "baseline", "score"]].tolist() == ["fair", 10, 90, 70]
    assert cell(results, "female")["delta"] == cell(results, "sex=F")["delta"] == -40
    assert results.plan.baseline_name == "prod"
    assert set(results.sql("SELECT id FROM examples")["id"]) == set(EXAMPLES["key"])
    by_position = [how for how in results.plan.account.joins if "by position" in how]
    assert len(by_position) == sum(name.endswith((".npy", ".txt")) for name in files)


def stored_probabilities(results):
    return [results.outputs(run.id, "eval").probabilities for run in results.plan.runs]


def test_logits_become_probabilities_of_the_classes_that_the_user_names(run_import):
    files = {"a.npy": LOGITS["prod"], "b.npy": softmax(LOGITS["fair"], axis=1)}
    files["dev.csv"] = pd.DataFrame({"label": ["spam", "ham"] * 5})
    arguments = "old=a.npy new=b.npy --labels dev.csv"
    assert "--label-map, as in 0=LABEL" in run_import(arguments, files)
    results = run_import(f"{arguments} --label-map 0=spam --label-map 1=ham", files)
    assert cell(results)[["baseline", "score"]].tolist() == [90, 70]
    for stored, logits in zip(stored_probabilities(results), LOGITS.values(), strict=True):
        np.testing.assert_allclose(stored, softmax(logits, axis=1)[:, ::-1], rtol=1e-12)


def test_scores_are_stored_unrounded(run_import):
    scores = 1 - np.arange(1, 11) * 1e-12
    files = {"a.csv": EXAMPLES.assign(a=scores, b=scores[::-1])}
    results = run_import(f"a.csv --prediction a --prediction b --threshold 0.5 {NAMES}", files)
    assert stored_probabilities(results)[0][:, 1].tolist() == scores.tolist()


def test_a_score_is_of_the_positive_class(run_import):
    rows = WIDE.assign(
        gold=["legit", "fraud"] * 5, prod=0.9 * WIDE["prod"], fair=0.9 * WIDE["fair"]
    )
    arguments = f"a.csv --prediction prod --prediction fair --threshold 0.5 {NAMES}"
    assert "Say which with --positive" in run_import(arguments, {"a.csv": rows})
    assert cell(run_import(f"{arguments} --positive fraud", {}))["baseline"] == 90


def test_a_threshold_cuts_the_one_probability_that_is_given(run_import):
    rows = pd.DataFrame({"id": [1, 2], "label": ["fraud", "legit"], "p_fraud": [0.2, 0.1]})
    results = run_import("old=a.csv new=a.csv --threshold 0.2", {"a.csv": rows})
    assert cell(results)["score"] == 100


def test_files_of_one_name_are_seeds(run_import):
    files = {"a.npy": LOGITS["prod"], "b.npy": LOGITS["fair"], "dev.csv": EXAMPLES}
    results = run_import(f"old=a.npy old=a.npy new=a.npy new=b.npy --labels dev.csv {NAMES}", files)
    assert cell(results)[["seeds", "baseline", "score"]].tolist() == [2, 90, 80]


def test_each_system_may_have_a_column_of_swapped_answers(run_import):
    rows = WIDE.assign(prod2=PROD, fair2=[0, 1, *FAIR[2:]])
    options = "--prediction prod --prediction fair --swapped prod2 --swapped fair2"
    flips = run_import(f"a.csv {options} {NAMES}", {"a.csv": rows}).bias()
    assert flips.query("name == 'flip_rate'")["score"].tolist() == [0, 20]


def test_unlabelled_rows_of_a_labels_file_keep_their_place(run_import):
    files = {"a.npy": LOGITS["prod"], "b.npy": LOGITS["fair"]}
    files["dev.csv"] = EXAMPLES.assign(gold=[-1, *EXAMPLES["gold"][1:]])
    arguments = f"old=a.npy new=b.npy --labels dev.csv {NAMES}"
    assert "dev.csv, row 2: gold '-1' looks like a mark" in run_import(arguments, files)
    row = cell(run_import(f"{arguments} --unlabelled -1", files))
    assert row[["n", "baseline", "score"]].tolist() == [9, 100, pytest.approx(700 / 9)]


class LeavesAFile:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


LABELS = EXAMPLES.rename(columns={"gold": "label"})


@pytest.mark.parametrize(
    ("new", "labels", "message"),
    [
        (LOGITS["fair"][:9], LABELS, "b.npy, row 1 has 9 rows, and there are 10 from dev.csv"),
        (np.array([LeavesAFile()] * 10), LABELS, "b.npy is not a whole array of numbers"),
        (np.zeros((10, 4, 2)), LABELS, "shape (10, 4, 2)"),
        (np.array([0, np.nan] * 5), LABELS, "b.npy, row 2: a value is NaN"),
        (LOGITS["fair"], LABELS.assign(label=[1, 2] * 5), "do not match the labels ('1', '2')"),
        (LOGITS["fair"], LABELS.assign(text="Same."), "this text is also in an earlier row"),
        (
            by_id(FAIR).rename(columns={"key": "name"}),
            LABELS,
            "b.csv, row 2: name is 'k9', and key is 'k0' in dev.csv, row 2",
        ),
        (trainer_file(FAIR), LABELS.assign(idx=range(9, -1, -1)), "may be in another order"),
        (
            trainer_file(FAIR).assign(id=range(1, 11)),
            LABELS.assign(id=range(10)),
            "id '10' is missing from the labels file",
        ),
        (
            trainer_file(FAIR).assign(label=1),
            LABELS,
            "b.csv, row 2: id '0' has the label '1', but '0' in dev.csv, row 2",
        ),
    ],
)
def test_what_cannot_be_joined_with_the_labels_is_refused(run_import, new, labels, message):
    name = "b.npy" if isinstance(new, np.ndarray) else "b.csv"
    files = {"a.npy": LOGITS["prod"], name: new, "dev.csv": labels}
    assert message in run_import(f"old=a.npy new={name} --labels dev.csv", files)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv", "no column 'prediction', 'label'. Its columns are 'key', 'bio'"),
        ("a.csv --label gold --prediction prod --prediction fiar", "Did you mean 'fair'?"),
        ("a.csv --label gold --prediction prod --prediction gold", "'gold' is named twice"),
        ("a.csv --label gold --prediction prod --method gold", "'gold' is named twice"),
        ("{} --id number", "no column 'number'"),
        ("{} --id sex", "row 3: id 'F' of the run"),
        ("{} --text notes", "row 2 (and 9 more): notes is blank"),
        ("{} --text boi", "Did you mean 'bio'?"),
        ("{} --text bio --group bio", "holds the examples' text"),
        ("{} --baseline old", "no system is called 'old'. They are 'prod', 'fair'"),
        ("{} --swapped sex", "as many columns for --swapped as for --prediction"),
        ("{} --threshold 0.5", "no system has scores for --threshold"),
        ("{} --threshold nan", "must be a number"),
        ("{} --positive 2", "must be one of two"),
        ("x={}", "is named as one system"),
    ],
)
def test_options_that_do_not_fit_the_file_are_refused(run_import, arguments, message):
    wide = "a.csv --label gold --prediction prod --prediction fair"
    assert message in run_import(arguments.format(wide), {"a.csv": WIDE.assign(notes="")})
