"""The rows that the Examples page lists, and its search."""

import re

import numpy as np
import pandas as pd
import pytest

from debias_impact import open_results
from debias_impact.store.arms import Arm
from tests.predictions import predictions

ROWS, SEEDS = 400, 5


@pytest.fixture
def imported(cli, tmp_path):
    def run(rows, *options):
        rows.to_csv(tmp_path / "in.csv", index=False)
        done = cli("import", tmp_path / "in.csv", "--out", tmp_path / "out", *options)
        assert done.returncode == 0, done.stderr
        return tmp_path / "out"

    return run


def changed_rows(folder, change):
    results, place = open_results(folder), ("imported", "eval", Arm("new"))
    rows = results.examples(*place, change=change, limit=ROWS)
    assert len(rows) == results.changed_examples(*place)[change] > 5
    return rows


def test_no_broken_row_looks_right_when_the_seeds_tie(imported):
    random = np.random.default_rng(0)
    labels = random.integers(0, 4, ROWS)

    def answers():
        return np.where(random.random(ROWS) < 0.4, labels, random.integers(0, 4, ROWS))

    runs = (predictions(labels, answers(), answers(), seed=seed) for seed in range(SEEDS))
    folder = imported(pd.concat(runs))
    broken, fixed = changed_rows(folder, "broken"), changed_rows(folder, "fixed")
    assert ((broken.baseline == broken.label) & (broken.prediction != broken.label)).all()
    assert ((fixed.baseline != fixed.label) & (fixed.prediction == fixed.label)).all()


@pytest.mark.parametrize(("change", "sign"), [("broken", 1), ("fixed", -1)])
def test_every_listed_row_of_a_regression_moved_that_way(imported, change, sign):
    random = np.random.default_rng(0)
    labels = random.normal(size=ROWS)
    noises = random.normal(size=(SEEDS, 2, ROWS))
    runs = (predictions(labels, *(labels + noise), seed=seed) for seed, noise in enumerate(noises))
    rows = changed_rows(imported(pd.concat(runs)), change)
    rise_in_error = (rows.prediction - rows.label).abs() - (rows.baseline - rows.label).abs()
    assert (sign * rise_in_error > 0).all()
    assert (sign * rows.change < 0).all()


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"search": " he "}, ["x0"]),
        ({"search": "he", "match": "substring"}, ["x0", "x1", "x2"]),
        ({"search": ":smile: ->"}, ["x3"]),
    ],
)
def test_the_search_finds_whole_words_unless_told_otherwise(open_page, imported, query, found):
    texts = ["He left.", "She left.", "The end.", "Fun :smile: -> on"]
    folder = imported(predictions([0, 1, 0, 1], [0, 1, 0, 1], [0, 1, 1, 0], text=texts))
    app = open_page("examples", folder, subset="All", change="all", **query)
    html = "".join(element.proto.body for element in app.get("html"))
    assert sorted(re.findall(r"Id (\w+) ", html)) == found
