"""Held-out rows are labelled rows whose texts training never met."""

import numpy as np
import pandas as pd
import pytest

from debias_impact import InputError
from debias_impact.corpus.held_out import divide_training_rows
from debias_impact.corpus.task import HELD_OUT, Task
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.planning import plan_study
from debias_impact.study.file import read_study
from tests.runner.studies import write_study

OWN_TASK = '[custom_tasks.own]\ntrain = "train.csv"\neval = "dev.csv"\ntext = ["t"]\nlabel = "y"\n'


def pairs(first, second, **columns):
    ids = [str(number) for number in range(len(first))]
    return pd.DataFrame({"id": ids, "label": 0, "text": first, "text_pair": second, **columns})


def task_of(train, dev=None, name="t", **fields):
    dev = pairs(["a dev text"], ["another"]) if dev is None else dev
    return Task(name, "classification", ("a", "b"), ("accuracy",), {"dev": dev}, train, **fields)


def texts(rows):
    return {text.lower().strip() for text in (*rows["text"], *rows["text_pair"])}


@pytest.mark.parametrize("limit", [None, 200])
@pytest.mark.parametrize("seed", range(5))
def test_no_held_out_row_shares_a_text_with_training_or_is_a_dev_row(seed, limit):
    random = np.random.default_rng(seed)
    first, second = (
        [random.choice([f"text {n}", f"Text {n} "]) for n in random.integers(3_000, size=1_000)]
        for _ in range(2)
    )
    rows = pairs(first, second)
    task = task_of(rows, dev=rows[::10])
    divided = divide_training_rows(task, limit, 150)
    held = divided.splits[HELD_OUT]
    assert len(held) == 150 and not texts(held) & texts(divided.train)
    assert not set(held["id"]) & set(rows["id"][::10])
    assert (len(divided.train), divided.full_train_rows) == (limit or 850, 1_000)
    if limit:
        assert divided.train.equals(divide_training_rows(task, limit, 0).train)
        assert set(divide_training_rows(task, limit, 50).splits[HELD_OUT]["id"]) < set(held["id"])


def test_rows_of_one_premise_leave_training_together():
    rows = pairs([f"premise {n // 3}" for n in range(300)], [f"guess {n}" for n in range(300)])
    held = divide_training_rows(task_of(rows), None, 100).splits[HELD_OUT]
    assert held["text"].value_counts().tolist() == [3] * 33


@pytest.mark.parametrize(("dev_user", "users_in_both"), [("new", 0), ("0", 10)])
def test_clusters_are_kept_apart_if_the_dev_set_keeps_them_apart(dev_user, users_in_both):
    users = np.arange(400) % 10
    rows = pairs(list(map(str, range(400))), "", **{"column:user": users.astype(str)})
    dev = pairs(["dev"], "", **{"column:user": dev_user})
    divided = divide_training_rows(task_of(rows, dev, cluster_column="user"), None, 120)
    held, trained = (
        set(users[each["id"].astype(int)]) for each in (divided.splits[HELD_OUT], divided.train)
    )
    assert len(held & trained) == users_in_both and "column:user" not in divided.train


@pytest.mark.parametrize(
    ("name", "second", "limit", "hold_out", "reason"),
    [
        ("sst2", "", 20, 10, "phrases of one another"),
        ("t", "", 100, 10, "leaves none of its 100"),
        ("t", "", None, 51, "more than half"),
        ("t", "one question", 20, 10, "shares a text"),
        ("t", "one question", None, 10, "shares a text"),
    ],
)
def test_a_task_that_can_spare_none_says_why(name, second, limit, hold_out, reason):
    task = task_of(pairs(list(map(str, range(100))), second), name=name)
    divided = divide_training_rows(task, limit, hold_out)
    assert list(divided.splits) == ["dev"] and reason in divided.notes[0]
    assert divided.train.equals(divide_training_rows(task, limit, 0).train)


def test_a_custom_tasks_held_out_rows_have_its_groups(tmp_path):
    def plan(training_columns):
        for name, start, columns in (
            ("train", 0, training_columns),
            ("dev", 500, ["t", "y", "sex"]),
        ):
            rows = {"t": [f"she wrote {start + n}" for n in range(200)], "y": [*"ab"] * 100}
            rows["sex"] = [*"FFMM"] * 50
            pd.DataFrame(rows)[columns].to_csv(tmp_path / f"{name}.csv", index=False)
        study = write_study(tmp_path, f'hold_out = 60\n{OWN_TASK}group = "sex"', tasks=["own"])
        return plan_study(Experiment(read_study(study)))

    planned = plan(["t", "y", "sex"])
    (task,) = planned.plan.tasks
    held = dict(planned.examples)[task.splits[HELD_OUT]]
    assert (task.main_split != HELD_OUT, task.train_rows, len(held)) == (True, 96, 60)
    groups = [held[f"in:{planned.plan.views[0]}:{group}"].to_numpy() for group in task.groups]
    assert len(groups) == 2 and (groups[0] != groups[1]).all()
    with pytest.raises(InputError, match="sex"):
        plan(["t", "y"])
