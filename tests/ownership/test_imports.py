"""Which imports a folder takes. `compare` writes its folder through the same code."""

import random
import shutil
from pathlib import Path

import pytest

from debias_impact import open_results
from tests.predictions import predictions
from tests.released.copies import copy_database, copy_folder


def make_rows(seed, topic=None):
    """Sixty examples with the same ids under every seed, and with text if there is a topic."""
    draws = random.Random(seed)
    labels, baseline, new = ([draws.choice("ny") for _ in range(60)] for _ in range(3))
    texts = {"text": [f"She wrote on {topic} {number}." for number in range(60)]} if topic else {}
    return predictions(labels, baseline, new, **texts)


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


@pytest.fixture
def take(cli, tmp_path, monkeypatch):
    """Imports rows; returns whether they were taken. A refusal must leave every file as it was."""
    monkeypatch.chdir(tmp_path)

    def run(rows, name="a.csv", out="out"):
        Path(name).parent.mkdir(exist_ok=True)
        rows.to_csv(name, index=False)
        before = snapshot(out)
        done = cli("import", name, "--out", out)
        if done.returncode:
            assert (done.returncode, "would be overwritten" in done.stderr) == (2, True)
            assert snapshot(out) == before
        return done.returncode == 0

    return run


@pytest.mark.parametrize("topics", [("tax", "golf"), (None, None), ("tax", None), (None, "golf")])
def test_an_unrelated_file_of_the_same_name_is_refused(take, topics):
    assert take(make_rows(0, topics[0]))
    assert not take(make_rows(1, topics[1]))


def test_other_systems_or_another_file_are_refused(take):
    assert take(make_rows(0, "tax"))
    assert not take(make_rows(1, "tax").replace("new", "unrelated"))
    assert not take(make_rows(1, "tax"), "elsewhere/a.csv")


@pytest.mark.parametrize("topic", ["tax", None])
@pytest.mark.slow
def test_corrections_are_taken(take, topic):
    rows = make_rows(0, topic)
    assert take(rows)
    rows.loc[rows["id"].isin(["x0", "x1", "x2"]), ["label", "prediction"]] = "y"
    assert take(rows)
    rows = rows.replace("new", "renamed")
    assert take(rows)
    rows = rows[rows["id"] != "x9"]
    assert take(rows)
    assert take(rows.assign(text="He wrote " + rows["id"]))
    assert open_results("out").methods == ["renamed"]


def test_a_moved_folder_takes_corrections(take):
    assert take(make_rows(0, "tax"))
    Path("archive").mkdir()
    shutil.move("out", "archive/moved")
    assert take(make_rows(1, "tax"), out="archive/moved")
    assert not take(make_rows(2, "golf"), out="archive/moved")


def test_a_released_folder_takes_corrections_and_nothing_else(take, cli, tmp_path):
    copy_folder("imported", tmp_path, with_database=True)
    assert not take(make_rows(0, "tax"), "other.csv", "imported")
    source = Path("predictions.csv")
    source.write_text(source.read_text().replace("debiased", "mended"))
    assert cli("import", source, "--out", "imported").returncode == 0
    assert open_results("imported").methods == ["mended"]
    assert not take(make_rows(0, "tax"), "predictions.csv", "imported")


@pytest.mark.parametrize("lost", ["plan.json", "examples", "runs"])
def test_repeating_the_command_mends_a_folder(take, lost):
    assert take(make_rows(0, "tax"))
    shutil.move(Path("out", lost), "lost")
    assert take(make_rows(0, "tax"))
    assert set(open_results("out").runs()["state"]) == {"done"}


def test_a_co_authors_database_is_never_replaced(take, tmp_path):
    sent = copy_database("imported", tmp_path / "alone").read_bytes()
    assert not take(make_rows(0, "tax"), out="alone")
    (tmp_path / "alone" / "results.duckdb").write_text("the user's own")
    assert not take(make_rows(0, "tax"), out="alone")

    assert take(make_rows(0, "tax"))
    copy_database("imported", tmp_path / "out")
    assert open_results("out").methods == ["new"]
    assert not take(make_rows(0, "tax"))
    assert Path("out/results.duckdb").read_bytes() == sent
