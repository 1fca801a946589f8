"""Files that would give a wrong number if they were taken at their word."""

import json

import numpy as np
import pandas as pd
import pytest

from debias_impact.errors import InputError
from debias_impact.store.plan import PlannedTask
from tests.predictions import accuracies, cell, predictions, read


def flip_rates(results):
    flips = results.bias().query("name == 'flip_rate'")
    return flips[["n", "score"]].to_numpy().tolist()[-1]


def swapped_rows(baseline_flips, new_flips, blank=()):
    """1,000 examples, of which the first 100 have something to swap."""
    gold = np.arange(1_000) % 2
    texts = [f"{'She' if number < 100 else 'It'} came on day {number}." for number in range(1_000)]
    rows = predictions(gold, gold, gold, text=texts)
    flipped = rows.index.isin([*baseline_flips, *(1_000 + number for number in new_flips)])
    answers = (rows["prediction"] ^ flipped.astype(int)).astype(str)
    return rows.assign(swapped_prediction=answers.mask(np.isin(rows.index % 1_000, blank), ""))


@pytest.mark.parametrize("blank", [(), [500]])
def test_a_stray_flip_or_blank_does_not_dilute_the_flip_rate(imported, blank):
    assert flip_rates(imported(swapped_rows([999], range(30), blank))) == [100, 30]


def test_rows_that_the_user_chose_are_counted_whatever_the_lexicon_says(imported):
    rows = swapped_rows([], range(150, 170), blank=range(200, 1_000))
    assert flip_rates(imported(rows)) == [200, 10]
    assert flip_rates(imported(rows.drop(columns="text"))) == [200, 10]


@pytest.mark.parametrize(
    "rows", [swapped_rows([], range(80, 130)), swapped_rows([], range(50)).drop(columns="text")]
)
def test_swaps_that_cannot_be_told_from_copies_need_the_users_word(imported, rows):
    with pytest.raises(InputError, match="--all-swapped"):
        imported(rows)
    assert flip_rates(imported(rows, all_swapped=True)) == [1_000, 5]


def test_a_run_cannot_hide_flips_by_leaving_them_blank(imported):
    rows = swapped_rows([], range(30))
    rows.loc[1_000:1_029, "swapped_prediction"] = ""
    with pytest.raises(InputError, match="'new, seed 0' has no swapped answer for the id 'x0'"):
        imported(rows)


@pytest.mark.parametrize("mark", ["-1", "-", "-100", "NA", "unknown", "TBD", "?", ""])
def test_unlabelled_rows_are_refused_until_they_are_set_aside(tmp_path, mark):
    files = {"a.csv": predictions([0, 1] * 10 + [mark] * 30, [0, 1] * 25, [1, 1] + [0, 1] * 24)}
    with pytest.raises(InputError, match=r"row 22 \(and 29 more\): label .*--unlabelled"):
        read(tmp_path, files)
    [scored], _ = read(tmp_path, files, unlabelled=[mark])
    assert (accuracies(scored), scored.unlabelled) == ([100, 95], 30)


@pytest.mark.parametrize(
    ("gold", "answers", "options"),
    [
        ([-1, 1, 1], [1, 1, 1], {}),
        ([-1, 0, 1], [-1, 0, 0], {}),
        ([-2, -1, 2], [-2, 2, 2], {}),
        (["-", "+", "+"], ["+", "+", "+"], {}),
        ([-1, 0, 1], [0, 0, 1], {"all_labelled": True}),
    ],
)
def test_real_labels_that_look_like_marks_are_classes(tmp_path, gold, answers, options):
    [scored], _ = read(tmp_path, {"a.csv": predictions(gold, answers, answers)}, **options)
    assert accuracies(scored) == pytest.approx([200 / 3] * 2)


@pytest.mark.parametrize(
    ("gold", "answers"),
    [
        (["a#b", "c"], ["b#a", "c"]),
        (["a|b", "c"], ["b|a", "c"]),
        (["a, b", "a", "b"], ["a", "a", "b"]),
        (["['a', 'b']", "['a']", "['b']"], ["['a']"] * 3),
    ],
)
def test_multi_label_files_are_refused(imported, gold, answers):
    with pytest.raises(InputError, match=r"row 2: .*multi-label"):
        imported(predictions(gold, gold, answers))


def test_a_separator_inside_one_label_is_part_of_its_name(imported):
    gold = ["C#", "C", "news|sport", "news|arts"]
    assert cell(imported(predictions(gold, gold, gold)))["score"] == 100


def test_the_training_split_is_never_the_main_one_beside_another(imported, tmp_path):
    rows = predictions([0, 1], [0, 1], [0, 0])
    results = imported(pd.concat([rows.assign(split="test"), rows.assign(split="train")]))
    assert results.plan.tasks[0].main_split == "test"
    assert results.main_split("imported") == "test"
    plan = json.loads((tmp_path / "out" / "plan.json").read_text())
    assert plan["tasks"][0]["main_split"] == "test"


@pytest.mark.parametrize(
    ("splits", "main"),
    [
        (["dev", "Training set"], "dev"),
        (["train"], "train"),
        (["easy", "constrained"], "constrained"),
        (["validation_matched", "validation_mismatched"], "validation_mismatched"),
    ],
)
def test_a_plan_that_names_no_main_split_gets_one(splits, main):
    task = {"name": "a", "kind": "regression", "labels": [], "metrics": ["pearson"]}
    assert PlannedTask(**task, splits=dict.fromkeys(splits, "a.parquet")).main_split == main


def subset_sizes(results):
    return results.subset_sizes().set_index("subset")["n"].to_dict()


def test_a_group_column_needs_no_text_and_ignores_case(imported):
    gold = [0, 1] * 3
    rows = predictions(gold, gold, gold, sex=["F", "f", "F", "M", "M ", ""])
    results = imported(rows, groups=["sex"])
    task = results.plan.tasks[0]
    assert (task.group_columns, task.groups) == (["sex"], ["sex=F", "sex=M"])
    assert subset_sizes(results) == {"all": 6, "sex=F": 3, "sex=M": 2}
    with pytest.raises(InputError, match="A gap needs two groups"):
        imported(rows.assign(sex="F"), groups=["sex"])


def test_each_group_may_have_a_column_of_shares(imported):
    gold = [0, 1] * 2
    rows = predictions(gold, gold, gold, female=[0.5, 1, 0.2, ""], male=[0, 1, 1, 0])
    with pytest.raises(InputError, match=r"holds fractions.*--label-threshold"):
        imported(rows, groups=["female", "male"])
    results = imported(rows, groups=["female", "male"], threshold=0.5)
    assert results.plan.tasks[0].group_attributes["female, male"] == ["female=yes", "male=yes"]
    sizes = {"all": 4, "female=no": 1, "female=yes": 2, "male=no": 2, "male=yes": 2}
    assert subset_sizes(results) == sizes
