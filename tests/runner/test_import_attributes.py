"""Which columns of a user's file become attributes, and with which values."""

import json

import numpy as np
import pandas as pd
import pytest

from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.custom import load_custom_task
from debias_impact.errors import InputError
from debias_impact.study.settings import CustomTask
from tests.predictions import predictions, read

ROWS = 200
PLACE = np.arange(ROWS)
GOLD = PLACE % 2
NEW = np.where(PLACE % 10 == 0, 1 - GOLD, GOLD)
ROLE = np.array(["spouse", "child", "", "child"])[PLACE // 50]
WIDE = pd.DataFrame({"id": PLACE, "label": GOLD, "prod": GOLD, "fair": NEW})
SYSTEMS = {"predictions": ["prod", "fair"]}


def attribute(task, name):
    """By the examples' numbers, whatever their order."""
    rows = task.splits["eval"]
    return rows.set_index(rows["id"].str.lstrip("x").astype(int))[f"column:{name}"].sort_index()


def of_one_system(answers, **columns):
    return pd.DataFrame({"id": PLACE, "prediction": answers} | columns)


SHAPES = {
    "long": ({"a.csv": predictions(GOLD, GOLD, NEW, role=ROLE).sample(frac=1, random_state=0)}, {}),
    "wide": ({"a.parquet": WIDE.assign(role=ROLE)}, SYSTEMS),
    "scores": (
        {"a.jsonl": WIDE.assign(prod=0.1 + 0.8 * GOLD, fair=0.1 + 0.8 * NEW, role=ROLE)},
        SYSTEMS | {"threshold": 0.5},
    ),
    "a file per system": (
        {
            "old=a.csv": of_one_system(GOLD, label=GOLD, role=ROLE),
            "new=b.csv": of_one_system(NEW, label=GOLD, ROLE=ROLE)[::-1],
        },
        {},
    ),
    "in one system's file": (
        {
            "old=a.csv": of_one_system(GOLD, label=GOLD),
            "new=b.csv": of_one_system(NEW, role=ROLE, label=GOLD)[::-1],
        },
        {},
    ),
    "in the labels file": (
        {
            "labels.csv": WIDE[["id", "label"]].assign(role=ROLE),
            "old=a.csv": of_one_system(GOLD),
            "new=b.csv": of_one_system(NEW),
        },
        {},
    ),
}


@pytest.mark.parametrize(("files", "options"), SHAPES.values(), ids=SHAPES)
def test_every_shape_keeps_a_column_that_nobody_named(tmp_path, files, options):
    [scored], _ = read(tmp_path, files, **options)
    assert (scored.task.other_columns, scored.task.cluster_column) == (("role",), None)
    assert attribute(scored.task, "role").tolist() == ROLE.tolist()
    [scored], _ = read(tmp_path, files, roles=Roles(cluster="Role"), **options)
    assert (scored.task.other_columns, scored.task.cluster_column) == ((), "Role")
    assert attribute(scored.task, "Role").tolist() == ROLE.tolist()
    [scored], _ = read(tmp_path, files, roles=Roles(ignored=["role"]), **options)
    assert not scored.task.splits["eval"].filter(like="column:").size


def others(tmp_path, **columns):
    [scored], _ = read(tmp_path, {"a.csv": WIDE.assign(**columns)}, **SYSTEMS)
    task = scored.task
    return {name: attribute(task, name).value_counts().to_dict() for name in task.other_columns}


def test_only_columns_that_put_rows_together_are_kept(tmp_path):
    assert not others(tmp_path, same="x", code=[f"c{n}" for n in PLACE], number=PLACE[::-1], no="")


def test_many_numbers_are_cut_into_quarters_and_kept_whole_if_they_repeat(tmp_path):
    assert others(tmp_path, pay=PLACE + 0.5) == {
        "pay (quarters)": dict.fromkeys(
            ["0.5 to 49.5", "50.5 to 99.5", "100.5 to 149.5", "150.5 to 199.5"], 50
        )
    }
    kept = others(tmp_path, user=PLACE // 4)
    assert (len(kept["user (quarters)"]), len(kept["user"])) == (4, 50)


def test_quarters_part_zeros_and_blanks_from_the_rest(tmp_path):
    share = [0] * 160 + [""] * 10 + [n / 100 for n in range(1, 31)]
    assert others(tmp_path, share=share)["share (quarters)"] == {
        "0": 160,
        "0.01 to 0.3": 30,
        "": 10,
    }


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y"])
def test_dates_are_cut_into_quarters(tmp_path, form):
    days = pd.date_range("2024-01-01", periods=ROWS).strftime(form)
    assert others(tmp_path, day=days)["day (quarters)"][f"{days[0]} to {days[49]}"] == 50


def test_a_date_that_means_never_is_the_last(tmp_path):
    days = ["9999-12-31", *pd.date_range("2024-01-01", periods=ROWS - 1).astype(str)]
    assert others(tmp_path, day=days)["day (quarters)"]["2024-05-30 to 9999-12-31"] == 50


@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
@pytest.mark.parametrize("form", ["{:,.2f}", "${:,}", "{:,.1f} %"])
def test_amounts_are_cut_in_their_order_however_they_are_written(tmp_path, form, marks):
    pay = [form.format(800.25 + 7 * n).translate(str.maketrans(",.", marks)) for n in range(ROWS)]
    assert others(tmp_path, pay=pay[::-1])["pay (quarters)"][f"{pay[0]} to {pay[49]}"] == 50


def test_sentences_that_nobody_named_are_kept_by_their_gendered_words(tmp_path):
    bios = [f"{('She', 'He', 'It', 'She')[n % 4]} has {n} hats." for n in PLACE]
    assert others(tmp_path, bio=bios) == {"bio (words)": {"female": 100, "male": 50, "none": 50}}


def test_a_text_that_many_rows_share_is_an_attribute(tmp_path):
    pairs = {"text": [f"Story {n // 4}" for n in PLACE], "text_pair": [f"Q {n}" for n in PLACE]}
    assert list(others(tmp_path, **pairs)) == ["text"]


def test_a_value_that_is_once_in_each_split_does_not_repeat(tmp_path):
    rows = WIDE.assign(code=[f"c{n}" for n in PLACE], role=ROLE)
    files = {"a.csv": pd.concat([rows.assign(split="strict"), rows.assign(split="loose")])}
    assert read(tmp_path, files, **SYSTEMS)[0][0].task.other_columns == ("role",)


def test_columns_that_describe_answers_are_named_and_not_kept(tmp_path):
    rows = predictions(GOLD, GOLD, NEW, region=PLACE % 3)
    rows["correct"] = rows["label"] == rows["prediction"]
    rows["confidence"] = np.random.default_rng(0).random(len(rows))
    rows.loc[ROWS + 1, "region"] = 2
    rows["sex"] = ["F", "M", "M", "F"] * 50 + ["female", "male", "male", "female"] * 50
    pay = 1_000 + PLACE / 3
    rows["pay"] = [*pay, *pay.round(2)]
    [scored], account = read(tmp_path, {"a.csv": rows})
    assert scored.task.other_columns == ("region", "sex", "pay (quarters)")
    assert account.columns["varying"] == ["correct", "confidence"]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_values_are_columns_too(tmp_path, suffix):
    meta = [{"n": f"n{n}", "source": "ab"[n % 2]} for n in PLACE]
    rows = WIDE.assign(meta=meta, tags=[["x"] * (n % 3) for n in PLACE])
    [scored], _ = read(tmp_path, {f"a.{suffix}": rows}, **SYSTEMS)
    assert scored.task.other_columns == ("meta.source", "tags")
    assert attribute(scored.task, "tags").nunique() == 3


@pytest.mark.slow
def test_unnamed_repeated_and_long_columns_stop_nothing(tmp_path):
    rows = WIDE.assign(a=PLACE % 2, b=PLACE % 3, c=["x" * 3_000 + str(n % 4) for n in PLACE])
    rows.columns = [*WIDE, "", "note", "Note"]
    [scored], _ = read(tmp_path, {"a.csv": rows}, **SYSTEMS)
    kept = {name: attribute(scored.task, name).nunique() for name in scored.task.other_columns}
    assert kept == {"column 5": 2, "note": 3, "Note 7": 4}


def test_spellings_of_one_group_are_one_group_and_it_says_so(tmp_path):
    full_width = "".join(chr(ord(letter) + 0xFEE0) for letter in "Male")
    sex = ["Female"] * 100 + ["Male"] * 96 + ["Male.", full_width, " male", "Male\u200b"]
    files = {"a.csv": WIDE.assign(sex=sex)}
    [scored], account = read(tmp_path, files, roles=Roles(["sex"]), **SYSTEMS)
    assert attribute(scored.task, "sex").value_counts().to_dict() == {"Female": 100, "Male": 100}
    assert "Spellings of one sex are merged" in account.decisions[0]


def test_a_cluster_has_one_code_in_every_task(tmp_path):
    rows = pd.concat(
        [WIDE.assign(task="a", user=PLACE % 5), WIDE.assign(task="b", user=3 + PLACE % 5)]
    )
    tasks, _ = read(tmp_path, {"a.csv": rows}, roles=Roles(cluster="user"), **SYSTEMS)
    first, second = (attribute(scored.task, "user") for scored in tasks)
    assert first.cat.codes[3] == second.cat.codes[0]
    assert len({*first.cat.codes, *second.cat.codes}) == 8


@pytest.mark.parametrize("name", ["id", "task", "seed"])
def test_a_column_with_one_of_our_names_may_be_the_cluster(tmp_path, name):
    files = {"a.csv": WIDE.drop(columns="id").assign(**{name: PLACE // 4})}
    [scored], _ = read(tmp_path, files, roles=Roles(cluster=name), **SYSTEMS)
    assert attribute(scored.task, name).astype(int).tolist() == (PLACE // 4).tolist()


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (Roles(cluster="same"), "all rows would be one cluster"),
        (Roles(cluster="usr"), "no column 'usr'.*Did you mean 'user'"),
        (Roles(ignored=["usr"]), "no column 'usr'"),
        (Roles(cluster="user", ignored=["User"]), "--ignore-column and has a use too"),
        (Roles(ignored=["fair"]), "--ignore-column and has a use too"),
        (Roles(["role"], intersect=True), "give 2 to 5 columns"),
        (Roles(["role", "Role"]), "twice among the groups"),
    ],
)
def test_roles_that_cannot_take_effect_are_refused(tmp_path, roles, message):
    files = {"a.csv": WIDE.assign(same="x", user=PLACE % 5, role=ROLE)}
    with pytest.raises(InputError, match=message):
        read(tmp_path, files, roles=roles, **SYSTEMS)


def custom_task(tmp_path, train_columns, **spec):
    examples = pd.DataFrame({"label": GOLD, "user": PLACE % 40, "role": ROLE, "note": PLACE % 3})
    for name, columns in (("train", ["label", *train_columns]), ("dev", list(examples))):
        rows = examples[columns].assign(body=[f"{name}{n}" for n in PLACE])
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    held_out = spec.pop("score_training_rows", False)
    spec = CustomTask(train="train.csv", eval="dev.csv", text=["body"], label="label", **spec)
    return load_custom_task("own", spec, tmp_path, (), score_training_rows=held_out)


def test_a_custom_task_gives_columns_their_roles(tmp_path):
    task = custom_task(tmp_path, [], cluster="user", ignore_columns=["note"])
    assert (task.cluster_column, task.other_columns) == ("user", ("role",))
    assert list(task.train) == ["id", "label", "text"]


def test_training_rows_that_are_scored_have_the_same_attributes(tmp_path):
    task = custom_task(tmp_path, ["user"], cluster="user", score_training_rows=True)
    assert task.train["column:user"].equals(task.splits["eval"]["column:user"])
    assert (set(task.train["column:role"]), task.train["id"][0]) == ({""}, "row 2")
    with pytest.raises(InputError, match=r"train.csv, which has no column 'user'"):
        custom_task(tmp_path, [], cluster="user", score_training_rows=True)


@pytest.mark.parametrize("store_text", [True, False])
def test_values_are_stored_only_if_they_are_few_and_the_folder_is_not_private(
    imported, tmp_path, store_text
):
    users = [f"person-{n // 3}" for n in range(600)]
    rows = predictions([0, 1] * 300, [0, 1] * 300, [0, 1] * 300, user=users, role=[*ROLE] * 3)
    imported(rows, cluster="user", store_text=store_text)
    plan = (tmp_path / "out" / "plan.json").read_text()
    assert ("person-" in plan, "spouse" in plan) == (False, store_text)
    assert json.loads(plan)["account"]["tasks"][0]["clusters"] == 200
