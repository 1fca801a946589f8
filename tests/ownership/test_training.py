"""Which studies a folder takes from `run`. The runs are written by hand, not trained."""

import shutil

import numpy as np
import pytest

from debias_impact import open_results
from debias_impact.cli import running, starting
from debias_impact.store.outputs import outputs_table, write_table
from tests.released.copies import copy_database, copy_folder
from tests.runner.studies import write_study

CDA, DROPOUT = '[[methods]]\nname = "cda"\n', '[[methods]]\nname = "dropout"\n'


@pytest.fixture
def take(cli, tmp_path, monkeypatch):
    """Runs a study; returns whether the folder took it. A refusal must leave the plan alone."""

    def write_runs(jobs, workers, watcher):
        outputs = outputs_table("validation", np.arange(600), np.arange(600) % 2)
        for job in jobs:
            if not (path := job.folder.run_path(job.run.id)).exists():
                write_table(path, outputs)

    monkeypatch.setattr(running, "run_locally", write_runs)
    monkeypatch.setattr(starting, "_print_findings", lambda out: None)
    monkeypatch.setattr(starting, "worker_context", lambda: None)

    def run(study, out=tmp_path / "out", *options):
        before = {path: path.read_bytes() for path in out.glob("[!.]*.*")}
        done = cli("run", study, "--out", out, *options)
        if done.returncode:
            assert (done.returncode, "would be overwritten" in done.stderr) == (2, True)
            assert {path: path.read_bytes() for path in out.glob("[!.]*.*")} == before
        return done.returncode == 0

    return run


@pytest.mark.slow
def test_the_same_file_may_be_edited_and_another_may_only_add(take, tmp_path):
    assert take(write_study(tmp_path, CDA))
    assert take(write_study(tmp_path, DROPOUT, seeds=2))
    assert take(write_study(tmp_path, "batch_size = 8\n" + DROPOUT))
    assert not take(write_study(tmp_path, DROPOUT, tasks=["sample-nli"]))

    (other := tmp_path / "other").mkdir()
    assert not take(write_study(other, "batch_size = 8\n" + CDA))
    assert take(write_study(other, "batch_size = 8\n" + CDA + DROPOUT))


@pytest.mark.slow
def test_a_moved_folder_and_its_own_study_file_go_on(take, tmp_path):
    assert take(write_study(tmp_path, CDA))
    (tmp_path / "archive").mkdir()
    moved = shutil.move(tmp_path / "out", tmp_path / "archive" / "moved")
    assert take(write_study(tmp_path, DROPOUT), moved)
    settings = moved / "study.toml"
    settings.write_text(settings.read_text().replace("dropout", "cda"))
    assert take(settings, moved)
    assert open_results(moved).methods == ["cda"]


def test_a_study_may_start_again_after_its_runs_are_deleted(take, tmp_path):
    assert take(write_study(tmp_path, CDA))
    shutil.rmtree(tmp_path / "out" / "runs")
    assert take(write_study(tmp_path, DROPOUT))
    assert open_results(tmp_path / "out" / "results.duckdb").methods == ["dropout"]


def test_a_released_folder_takes_its_own_study_only(take, tmp_path):
    out = copy_folder("trained", tmp_path, with_database=True)
    study, other = tmp_path / "small.toml", tmp_path / "other.toml"
    other.write_text(study.read_text().replace("cda", "placebo"))
    assert not take(other, out)
    stored = {path: path.read_bytes() for path in out.glob("runs/*")}
    study.write_text(study.read_text().replace("seeds = 2", "seeds = 3"))
    assert take(study, out, "--retrain")
    assert set(open_results(out).table()["seeds"]) == {3}
    assert {path: path.read_bytes() for path in stored} == stored


def test_a_co_authors_database_and_an_import_are_refused(take, tmp_path):
    imported = copy_folder("imported", tmp_path)
    assert not take(tmp_path / "small.toml", imported)
    assert not take(tmp_path / "small.toml", copy_database("trained", tmp_path / "sent").parent)
