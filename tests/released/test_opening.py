"""What the release wrote opens whole, with the scores that it printed."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from debias_impact import open_results
from tests.released.copies import FORMAT_2_STUDIES, RELEASED, STUDIES, copy_database, copy_folder

CELL = ["task", "split", "metric", "subset", "arm"]
SCORES = ["n", "seeds", "baseline", "score", "delta"]


@pytest.mark.parametrize("name", STUDIES + FORMAT_2_STUDIES)
@pytest.mark.parametrize("kind", ["folder", "folder with its database", "database alone"])
def test_it_opens_whole(tmp_path, name, kind):
    if kind == "database alone":
        source = copy_database(name, tmp_path)
    else:
        source = copy_folder(name, tmp_path, with_database=kind != "folder")
    results = open_results(source)

    printed = pd.read_csv(RELEASED / f"{name}.csv").fillna({"split": ""}).set_index(CELL)[SCORES]
    table = results.table(metric="all").set_index(CELL).loc[printed.index, SCORES]
    np.testing.assert_allclose(table.astype(float), printed, atol=1e-4)
    assert set(results.runs()["state"]) == {"done"}
    assert not results.bias().empty
    task = results.plan.tasks[0]
    ((split, examples),) = task.splits.items()
    texts = pq.read_table(RELEASED / name / "examples" / examples)["text"]
    assert results.texts(task.name, split)["text"].tolist() == texts.to_pylist()
    for run in results.plan.runs:
        written = pq.read_table(RELEASED / name / "runs" / f"{run.id}.parquet")
        assert np.array_equal(results.outputs(run.id, split).probabilities[:, 1], written["p1"])
        assert results.provenance(run.id)["id"] == run.id


@pytest.mark.parametrize("name", STUDIES + FORMAT_2_STUDIES)
def test_opening_changes_none_of_its_files(tmp_path, name):
    open_results(copy_folder(name, tmp_path))
    for path in filter(lambda path: path.is_file(), (RELEASED / name).rglob("*")):
        assert (tmp_path / path.relative_to(RELEASED)).read_bytes() == path.read_bytes()


def test_a_database_of_format_2_alone_gains_the_values_of_format_3(tmp_path):
    results = open_results(copy_database("imported-2", tmp_path))
    task = results.task("Reviews, English")
    assert (task.group_columns, task.cluster) == (["team"], None)
    (team,) = results.columns(task.name, task.main_split)
    assert (team.role, team.values) == ("group", ["north", "south", ""])
    assert np.bincount(team.codes).tolist() == [20, 20, 20]
    assert results.swept_values(results.arms()[0]) == {"strength": 2}
    pooled = results.table(tasks="pooled", subsets="all", detail=True)
    assert pooled["task_names"].tolist() == [("Reviews, English", "tickets")]


def test_the_intervals_of_format_2_are_those_that_it_printed(tmp_path):
    bounds = ["low", "high", "gap_low", "gap_high", "p_adjusted"]
    table = open_results(copy_folder("trained-2", tmp_path)).table(metric="all")
    np.testing.assert_allclose(table[bounds], pd.read_csv(RELEASED / "trained-2.csv")[bounds])
