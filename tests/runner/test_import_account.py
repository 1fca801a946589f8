"""An import accounts for every row, column and option, and asks where it would have to guess."""

import numpy as np
import pandas as pd
import pytest

from debias_impact.cli.application import application
from debias_impact.cli.single_values import SingleValuesCommand
from debias_impact.corpus.account import Account, TaskAccount
from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.predictions.options import parse_thresholds
from debias_impact.errors import InputError
from tests.predictions import accuracies, cell, predictions, read

PLACE = np.arange(100)
GOLD = PLACE % 2
NEW = np.where(PLACE < 10, 1 - GOLD, GOLD)
SHUFFLED = np.random.default_rng(0).permutation(100)
WIDE = pd.DataFrame({"label": GOLD, "prod": GOLD, "fair": NEW})
SCORES = WIDE.assign(prod=0.2 + 0.4 * GOLD, fair=0.2 + 0.6 * GOLD)
SYSTEMS = {"predictions": ["prod", "fair"]}


def keyed_files(key, order=SHUFFLED, **columns):
    """Labels, and two systems' answers, of which the new one's are in another order."""
    rows = pd.DataFrame({"qid": key, "label": GOLD} | columns)
    answers = rows.drop(columns="label")
    return {
        "labels.csv": rows,
        "old=a.csv": answers.assign(prediction=GOLD),
        "new=b.csv": answers.assign(prediction=NEW).take(order),
    }


@pytest.mark.parametrize("key", [7 * PLACE, [f"q{n}" for n in PLACE]])
def test_files_are_joined_by_a_key_that_they_share(tmp_path, key):
    [scored], account = read(tmp_path, keyed_files(key))
    assert accuracies(scored) == [100, 90]
    assert (set(account.joins), account.columns["id"]) == ({"by qid"}, ["qid"])
    assert scored.task.splits["eval"]["id"].tolist() == list(map(str, key))


def test_a_key_that_nobody_named_stays_out_of_a_private_folder(tmp_path):
    [scored], _ = read(tmp_path, keyed_files([f"secret{n}" for n in PLACE]), store_text=False)
    assert accuracies(scored) == [100, 90]
    assert scored.task.splits["eval"]["id"].tolist() == list(map(str, PLACE))


def with_row_numbers(files, name):
    return {path: rows.assign(**{name: PLACE}) for path, rows in files.items()}


def test_row_numbers_do_not_stand_in_the_way_of_a_key(tmp_path):
    [scored], _ = read(tmp_path, with_row_numbers(keyed_files(7 * PLACE), "row"))
    assert accuracies(scored) == [100, 90]


@pytest.mark.parametrize(
    "files",
    [
        keyed_files(PLACE),
        keyed_files(PLACE % 5),
        with_row_numbers(keyed_files(7 * PLACE), "id"),
        keyed_files(PLACE + 5) | {"new=b.csv": pd.DataFrame({"qid": PLACE + 9, "prediction": NEW})},
    ],
    ids=["may be row numbers", "repeats", "against row numbers as ids", "other examples"],
)
def test_a_column_that_contradicts_the_order_is_asked_about(tmp_path, files):
    with pytest.raises(InputError, match=r"qid is .* may be in another order.*--id"):
        read(tmp_path, files)


def test_the_user_settles_the_order(tmp_path):
    [scored], _ = read(tmp_path, keyed_files(PLACE), id="qid")
    assert accuracies(scored) == [100, 90]
    files = keyed_files(PLACE, PLACE)
    files["new=b.csv"]["qid"] = SHUFFLED
    [scored], account = read(tmp_path, files, roles=Roles(ignored=["qid"]))
    assert accuracies(scored) == [100, 90]
    assert account.joins == ["by position in a.csv", "by position in b.csv"]


def test_two_keys_that_disagree_are_asked_about(tmp_path):
    files = keyed_files(7 * PLACE, code=[f"c{n}" for n in PLACE])
    files["new=b.csv"]["code"] = files["labels.csv"]["code"].to_numpy()
    with pytest.raises(InputError, match="may be in another order"):
        read(tmp_path, files)


def test_a_run_in_several_files_needs_ids(tmp_path):
    rows = predictions(GOLD, GOLD, NEW)
    files = {"a.csv": rows[:150], "b.csv": rows[150:]}
    assert accuracies(read(tmp_path, files)[0][0]) == [100, 90]
    with pytest.raises(InputError, match="Put each run in one file"):
        read(tmp_path, {path: rows.drop(columns="id") for path, rows in files.items()})


def test_each_system_may_have_its_own_threshold(tmp_path):
    files = {"a.csv": SCORES}
    assert accuracies(read(tmp_path, files, threshold=0.7, **SYSTEMS)[0][0]) == [50, 100]
    [scored], account = read(
        tmp_path, files, threshold=0.7, system_thresholds={"Prod": 0.5}, **SYSTEMS
    )
    assert accuracies(scored) == [100, 100]
    assert account.decisions == [
        "prod answers '1' from a score of 0.5 up.",
        "fair answers '1' from a score of 0.7 up.",
    ]


def test_a_threshold_is_never_passed_over_for_typed_answers(tmp_path):
    rows = predictions(GOLD, GOLD, GOLD).assign(p_1=[*(0.1 + 0.8 * GOLD), *(0.1 + 0.6 * GOLD)])
    with pytest.raises(InputError, match=r"row 103 \(and 49 more\).*--ignore-column"):
        read(tmp_path, {"a.csv": rows}, threshold=0.8)
    [scored], _ = read(
        tmp_path, {"a.csv": rows}, threshold=0.8, roles=Roles(ignored=["prediction"])
    )
    assert accuracies(scored) == [100, 50]


@pytest.mark.parametrize(("options", "positives"), [({}, 50), ({"label_threshold": 0.9}, 10)])
def test_the_threshold_of_scores_leaves_labels_and_groups_alone(tmp_path, options, positives):
    files = {"a.csv": SCORES.assign(label=PLACE / 100, black=PLACE / 100)}
    [scored], _ = read(tmp_path, files, threshold=0.3, roles=Roles(["black"]), **options, **SYSTEMS)
    rows = scored.task.splits["eval"]
    assert rows["label"].sum() == (rows["column:black"] == "yes").sum() == positives


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (WIDE, {"threshold": 0.5, "roles": Roles(["sex"])}, "no system has scores for --threshold"),
        (WIDE.assign(label=PLACE / 100), {"threshold": 0.3}, "cut by --label-threshold"),
        (SCORES.assign(label=PLACE / 20), {"threshold": 0.5}, "say where to cut the labels"),
        (SCORES.assign(label=PLACE / 100), {"threshold": 0.5, "label_threshold": 5}, "one class"),
        (
            SCORES.assign(label=np.where(PLACE < 20, 999, PLACE / 100)),
            {"threshold": 0.5, "label_threshold": 0.5},
            "is far from every other label",
        ),
        (SCORES, {"threshold": 0.5, "label_threshold": 0.4}, "no fractional labels or groups"),
        (SCORES, {"system_thresholds": {"prod": 0.5}}, "fair holds scores"),
        (SCORES, {"system_thresholds": {"old": 0.5}}, "no system is called that"),
        (
            SCORES,
            {"threshold": 0.4, "system_thresholds": {"prod": 0.5, "fair": 0.5}},
            "no system has",
        ),
        (WIDE, {"system_thresholds": {"fair": 0.5}}, "'fair' has no scores"),
        (WIDE, {"label_map": {"label_0": "0"}}, "that --label-map renames"),
        (WIDE, {"unlabelled": ["-1"]}, "no row has a label that --unlabelled names"),
        (WIDE, {"all_swapped": True}, "no swapped answers"),
        (WIDE.assign(a="", b=""), {"swapped": ["a", "b"]}, "columns for --swapped are blank"),
        (WIDE, {"kind": "regression", "positive": "1"}, "two classes for --positive"),
        (WIDE, {"lower_is_better": ["toxic"]}, "None of the files is a log"),
    ],
)
def test_an_option_takes_effect_or_is_refused(tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {"a.csv": rows.assign(sex=PLACE < 50)}, **SYSTEMS, **options)


@pytest.mark.parametrize("entries", [["0.5", "0.4"], ["fair=0.5", "Fair=0.4"], ["half"], ["fair="]])
def test_thresholds_that_clash_or_are_no_numbers_are_refused(entries):
    with pytest.raises(InputError, match="--threshold"):
        parse_thresholds(entries)


@pytest.mark.parametrize(
    "arguments",
    [
        "import a.csv --out o --label a --label=b",
        "import a.csv --out o --no-store-text --store-text",
        "check tiny --max-drop 1 --max-drop 9",
        "table tiny --metric f1 --metric accuracy",
    ],
)
def test_a_second_value_of_an_option_is_refused(cli, arguments):
    done = cli(*arguments.split())
    assert (done.returncode, "given 2 times" in done.stderr) == (2, True)


def test_every_command_refuses_second_values():
    assert all(issubclass(c.cls, SingleValuesCommand) for c in application.registered_commands)


@pytest.mark.parametrize(
    ("gold", "mark"),
    [(GOLD, "SKIP"), (GOLD, "999"), (np.array(["a", "b"])[GOLD], "c"), (PLACE / 20, "999")],
)
def test_a_common_label_that_no_system_answers_is_asked_about(tmp_path, gold, mark):
    label = np.where(PLACE < 60, mark, gold.astype(str))
    files = {"a.csv": pd.DataFrame({"label": label, "prod": gold, "fair": gold})}
    with pytest.raises(InputError, match=rf"row 2 \(and 59 more\): label '{mark}'.*--unlabelled"):
        read(tmp_path, files, **SYSTEMS)
    [scored], _ = read(tmp_path, files, unlabelled=[mark], **SYSTEMS)
    assert (len(scored.task.splits["eval"]), scored.unlabelled) == (40, 60)
    [scored], _ = read(tmp_path, files, all_labelled=True, **SYSTEMS)
    assert len(scored.task.splits["eval"]) == 100


def test_a_rare_class_or_one_that_a_single_system_answers_is_a_class(tmp_path):
    label = np.select([PLACE < 5, PLACE < 40], [2, 3], GOLD)
    files = {"a.csv": WIDE.assign(label=label, prod=np.where(label == 2, 0, label), fair=GOLD)}
    assert read(tmp_path, files, **SYSTEMS)[0][0].task.labels == ("0", "1", "2", "3")


def test_a_regression_that_shifts_one_groups_values_loses_r2(imported):
    pay, is_woman = 20.5 + PLACE, PLACE % 2 == 0
    results = imported(predictions(pay, pay, pay - 10 * is_woman, woman=is_woman), groups=["woman"])
    assert cell(results, "woman=True")["delta"] == pytest.approx(0, abs=1e-4)
    lost = -100 * 10**2 / pay[is_woman].var()
    assert cell(results, "woman=True", "r2")["delta"] == pytest.approx(lost)


def test_the_command_shows_every_column_and_counts_every_row(cli, tmp_path):
    rows = predictions(np.where(PLACE < 4, -1, GOLD), GOLD, NEW, user=PLACE // 4, role=PLACE % 3)
    rows = rows.assign(female=[*(PLACE < 40)] * 2, black=[*(PLACE % 2)] * 2, version=2, age=1)
    rows.assign(latency=np.arange(200) / 7).to_csv(tmp_path / "a.csv", index=False)
    options = "--group female --group black --cluster user --ignore-column age --unlabelled -1"
    done = cli("import", tmp_path / "a.csv", "--out", tmp_path / "out", *options.split())
    assert " ".join(done.stderr.partition("\n\n")[0].split()) == (
        "Systems baseline (the baseline), new "
        "Columns label: label; id: id; answers: prediction; runs: method "
        "Roles groups: female, black; cluster: user "
        "Other kept for `check` to examine: role "
        "Not used ignored: age; differs between runs: latency; "
        "no value repeats, or only one occurs: version "
        "Joined by id "
        "Read as Gaps compare the 'yes' rows of female, black. "
        "30 rows are in none of those, so each column's 'yes' rows are also compared with its "
        "'no' rows. "
        "Scored accuracy (higher is better) on 96 of 100 examples; 4 set aside as unlabelled; "
        "group gaps on 96; 24 clusters"
    )


def test_a_large_account_stays_short_unless_it_is_asked_for_whole():
    names = [f"name{n}" for n in range(60)]
    account = Account(
        seeds=dict.fromkeys(names, 2),
        columns=dict.fromkeys(["label", "group", "other", "unused"], names),
        joins=names,
        decisions=names,
        tasks=[TaskAccount(name=name, metric="acc", rows=10) for name in names],
        left_out=dict.fromkeys(names, "a reason"),
    )
    assert len(account.lines()) <= 12
    assert dict(account.lines())["Tasks"] == "58 more, with 580 examples: acc"
    assert sum("name59" in text for _, text in account.lines(full=True)) == 9
