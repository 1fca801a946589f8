import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, InputError, open_results
from debias_impact.results import database_files
from debias_impact.store import reader
from debias_impact.store.outputs import outputs_table, read_table, write_table


def small(path, **options):
    return write_study(path, ["rte"], [Arm("dropout")], seeds=2, rows=40, **options)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return open_results(small(tmp_path_factory.mktemp("built")).root)


@pytest.fixture
def edited(built, tmp_path):
    def edit(statements):
        path = shutil.copy(built.path, tmp_path / "it's sent.duckdb")
        with duckdb.connect(path) as connection:
            connection.execute(statements)
        return path

    return edit


def test_the_file_alone_gives_everything(built, edited):
    path = edited("SELECT 1")
    with duckdb.connect(path, read_only=True) as plain:
        assert plain.execute("SELECT count(*) FROM main_table").fetchone() == (5,)
        assert plain.execute("SELECT count(*) FROM predictions").fetchone() == (160,)
        (tags,) = plain.execute("SELECT tags FROM duckdb_databases() WHERE NOT internal").fetchone()
        assert tags["storage_version"].startswith("v1.0.0")
    sent = open_results(path)
    pd.testing.assert_frame_equal(sent.table(), built.table())
    assert not sent.typed_subset(["nurse"]).empty
    run = sent.plan.runs[0]
    written, provenance = read_table(built.folder.run_path(run.id))
    assert np.array_equal(sent.outputs(run.id, "validation").probabilities[:, 1], written["p1"])
    assert sent.provenance(run.id) == provenance


@pytest.mark.parametrize("rows_per_query", [0, 5_000, 100_000])
def test_predictions_come_in_the_order_asked_for(study, monkeypatch, rows_per_query):
    monkeypatch.setattr(reader, "_ROWS_WORTH_SKIPPING", rows_per_query)
    ids = [run.id for run in study.plan.runs if run.task == "mnli"]
    ids = [*ids[::-3], ids[0], ids[1], ids[0]]
    for split in study.task("mnli").splits:
        files = [read_table(study.folder.run_path(each))[0].to_pandas() for each in ids]
        written = [own.loc[own["split"] == split, "prediction"] for own in files]
        assert np.array_equal(study.predictions(ids, split), written)


def test_outputs_saved_in_another_order_are_refused(edited):
    path = edited("CREATE OR REPLACE TABLE outputs AS FROM outputs ORDER BY row, set_id")
    with pytest.raises(InputError, match="out of order"):
        open_results(path).typed_subset(["nurse"])


def test_runs_appear_as_they_finish_and_earlier_readers_go_on(tmp_path):
    folder = small(tmp_path, missing=lambda run: True)
    empty = open_results(tmp_path)
    assert empty.table().empty and empty.claims().empty and empty.bias().empty
    assert open_results(tmp_path) is empty
    failure = folder.failure_path(empty.plan.runs[0].id)
    failure.parent.mkdir()
    failure.write_text("Out of memory\n")
    assert empty.runs().loc[0, ["state", "failure"]].tolist() == ["failed", "Out of memory"]

    small(tmp_path)
    folder.measure_path(empty.plan.runs[1], "swapped").unlink()
    later = open_results(tmp_path)
    assert later.runs()["state"].tolist() == ["done", "partial", "done", "done"]
    assert set(later.table()["seeds"]) == {2}
    assert len(empty.subset_sizes()) == 5


def test_folders_merge_by_copying_and_unplanned_runs_stay_out(built, tmp_path):
    for seed in (0, 1):
        small(tmp_path / str(seed), missing=lambda run, seed=seed: run.seed != seed)
    open_results(tmp_path / "1")
    shutil.copytree(tmp_path / "1", tmp_path / "0", dirs_exist_ok=True)
    (tmp_path / "0" / "runs" / "unplanned.parquet").write_text("never read")
    pd.testing.assert_frame_equal(open_results(tmp_path / "0").table(), built.table())


def test_a_read_only_folder_is_built_in_the_cache(tmp_path, monkeypatch):
    folder = small(tmp_path)
    monkeypatch.setattr(
        database_files.os, "access", lambda path, mode: False
    )  # root may write anywhere
    assert len(open_results(tmp_path).table()) == 5
    assert not folder.database_path.exists()


def test_a_damaged_database_is_rebuilt_in_its_folder_and_refused_alone(tmp_path):
    folder = small(tmp_path)
    folder.database_path.write_bytes(b"not a database" * 1000)
    with pytest.raises(InputError, match="damaged"):
        open_results(folder.database_path)
    assert len(open_results(tmp_path).table()) == 5


@pytest.mark.parametrize("kept", [0, 5_000, 300_000])
def test_a_file_that_was_cut_short_is_refused(built, tmp_path, kept):
    (tmp_path / "cut.duckdb").write_bytes(built.path.read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        open_results(tmp_path / "cut.duckdb").table()


def test_a_newer_database_is_refused_and_kept(edited, tmp_path):
    folder = small(tmp_path / "study")
    newer = shutil.copy(edited("UPDATE study SET format = 99"), folder.database_path).read_bytes()
    for source in (folder.root, folder.database_path):
        with pytest.raises(InputError, match="Upgrade"):
            open_results(source)
    assert folder.database_path.read_bytes() == newer


@pytest.mark.parametrize(
    "statements",
    [
        "ALTER TABLE differences RENAME TO kept; CREATE VIEW differences AS FROM kept",
        "DROP TABLE study; CREATE TABLE study (a INT, format AS (1))",
        "ALTER TABLE differences DROP COLUMN delta",
        "UPDATE study SET plan = '{}'",
        "DELETE FROM study",
    ],
)
def test_only_the_plain_tables_of_a_results_file_are_read(edited, statements):
    with pytest.raises(InputError, match="damaged"):
        open_results(edited(statements)).table()


def test_a_file_cannot_read_other_files_or_replace_functions(built, edited, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("private")
    sent = open_results(
        edited(
            f"CREATE VIEW peek AS FROM read_text('{private}');"
            "CREATE MACRO duckdb_tables() AS TABLE SELECT error('ran') AS table_name"
        )
    )
    pd.testing.assert_frame_equal(sent.table(), built.table())
    for query in ("FROM peek", "SET enable_external_access = true", "DELETE FROM runs"):
        with pytest.raises(duckdb.Error, match=r"disabled|locked|read-only"):
            sent.sql(query)


def test_a_log_that_links_out_of_the_folder_is_not_read(tmp_path):
    folder = small(tmp_path / "study")
    results = open_results(folder.root)
    own, linked = (run.id for run in results.plan.runs[:2])
    folder.log_path(own).parent.mkdir()
    folder.log_path(own).write_text("epoch 1")
    (tmp_path / "private.txt").write_text("private")
    folder.log_path(linked).symlink_to(tmp_path / "private.txt")
    assert (results.log(own), results.log(linked)) == ("epoch 1", None)


@pytest.mark.parametrize(
    ("rows", "predictions", "cause"),
    [
        (range(39), [0] * 39, "rows"),
        ([0, *range(39)], [0] * 40, "rows"),
        (range(1, 41), [0] * 40, "rows"),
        (range(40), [2] * 40, "class"),
    ],
)
def test_a_run_file_that_does_not_fit_is_named(tmp_path, rows, predictions, cause):
    folder = small(tmp_path)
    path = folder.run_path(folder.read_plan().runs[0].id)
    write_table(path, outputs_table("validation", np.array(rows), np.array(predictions)))
    with pytest.raises(InputError, match=f"{path.name}.*{cause}"):
        open_results(tmp_path)
    assert not list(tmp_path.glob("*duckdb*")) + list(tmp_path.glob(".partial-*"))


def test_the_order_of_a_run_files_rows_does_not_matter(built, tmp_path):
    folder = small(tmp_path)
    path = folder.run_path(folder.read_plan().runs[0].id)
    table, provenance = read_table(path)
    write_table(path, table.take(np.arange(40)[::-1]), provenance)
    pd.testing.assert_frame_equal(open_results(tmp_path).table(), built.table())


@pytest.mark.parametrize(("name", "message"), [("nowhere", "no results"), (".", "no plan.json")])
def test_what_is_not_a_study_is_bad_input(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        open_results(tmp_path / name)
