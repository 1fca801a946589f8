"""With store_text = false, no file that a command writes holds an example's text."""

import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from debias_impact import open_results
from debias_impact.paths import cache_folder
from debias_impact.results import database_files
from tests.models import BERT_TINY
from tests.predictions import predictions

pytestmark = pytest.mark.slow

SECRET = "zqxjkv"
TEXTS = [f"{who} told {SECRET} {number}." for number in range(20) for who in ("She", "The nurse")]
LABELS = ["no", "yes"] * 20


def contents(path):
    """The file's bytes, and what it holds once unpacked."""
    yield path.read_bytes().decode("latin-1")
    if path.suffix == ".parquet":
        yield str(pq.read_table(path).to_pydict())
    if path.suffix == ".duckdb":
        with duckdb.connect() as database:
            database.execute(f"ATTACH '{path}' AS stored (READ_ONLY)")
            for (table,) in database.execute("SELECT table_name FROM duckdb_tables()").fetchall():
                yield str(database.execute(f"FROM stored.{table}").fetchall())


def leaks(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    return {path.suffix for path in files if any(SECRET in each for each in contents(path))}


@pytest.fixture
def succeed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        done = cli(*line.split())
        assert done.returncode in ((0, 1, 3) if line.startswith("check") else (0,)), done.stderr

    return run


def test_import_and_what_is_made_from_it(succeed):
    answers = [f"About {SECRET}, I cannot say", *LABELS[1:]]
    rows = predictions(LABELS, LABELS, answers, text=TEXTS, swapped_prediction=answers)
    Path("a.csv").write_text(f"{SECRET} as a title\n{rows.to_csv()}")
    succeed("import a.csv --out out")
    assert leaks("out") == {".parquet", ".duckdb"}
    succeed("import a.csv --out out --no-store-text")
    succeed("check out --max-drop 3 --max-flips 3 --report out/report.html")
    succeed("export out --to out/figures")
    assert not leaks("out")


@pytest.fixture
def with_text(succeed):
    """An import that stored its text."""
    predictions(LABELS, LABELS, LABELS, text=TEXTS).to_csv("a.csv")
    succeed("import a.csv --out out")


def test_a_private_folder_stays_private(succeed, with_text):
    succeed("import a.csv --out out --no-store-text")
    succeed("import a.csv --out out")
    assert not leaks("out")
    Path("out/study.toml").unlink()
    succeed("import a.csv --out out --store-text")
    assert not leaks("out")


def test_drafts_and_cached_databases_lose_their_text_too(succeed, with_text, monkeypatch, tmp_path):
    monkeypatch.setenv("DEBIAS_IMPACT_CACHE", str(tmp_path / "cache"))
    for path in [Path("out/results.duckdb"), *Path("out/examples").iterdir()]:
        (path.parent / ".partial-killed").mkdir()
        shutil.copy(path, path.parent / ".partial-killed")
    with monkeypatch.context() as read_only:
        read_only.setattr(database_files.os, "access", lambda path, mode: False)
        for old, new in (("out", "moved"), ("moved", "out")):
            Path(old).rename(new)
            Path(new, "plan.json").touch()
            open_results(new)
    assert len(list(cache_folder().rglob("*.duckdb"))) == 2
    succeed("import a.csv --out out --no-store-text")
    assert not leaks("out")
    assert not list(cache_folder().rglob("*.duckdb"))


def test_text_that_windows_will_not_delete_is_an_error(cli, succeed, with_text, like_windows):
    private = "import a.csv --out out --no-store-text"
    with Path("out/results.duckdb").open():
        refused = cli(*private.split())
    assert (refused.returncode, "is in use" in refused.stderr) == (2, True)
    succeed("import a.csv --out out")
    assert not leaks("out")


def write_task_files():
    pd.DataFrame({"body": TEXTS, "label": LABELS}).to_csv("a.csv")
    pd.DataFrame({"body": [f"{text} Twice." for text in TEXTS], "label": LABELS}).to_csv("b.csv")


def test_a_trained_folder_becomes_private_and_stays_so(succeed):
    write_task_files()
    Path("talker.py").write_text(
        "from debias_impact.methods.base import Method\n"
        "class Talker(Method):\n"
        "    def prepare_model(self, run): print(run.rows['text'][0])\n"
    )

    def run(settings):
        Path("out/study.toml").write_text(f"""
            model = "{BERT_TINY}"
            tasks = ["t"]
            {settings}
            training.epochs = 1
            methods = [{{ name = "../talker.py:Talker" }}]
            [custom_tasks.t]
            train = "../b.csv"
            eval = "../a.csv"
            text = ["body"]
            label = "label"
        """)
        succeed("run out/study.toml --out out --workers 1")
        return leaks("out")

    Path("out").mkdir()
    assert run("seeds = 1") == {".parquet", ".duckdb", ".log"}
    assert not run("seeds = 1\nstore_text = false")
    assert not run("seeds = 2")


def test_training_and_compare(succeed):
    write_task_files()
    Path("private.toml").write_text(f"""
        model = "{BERT_TINY}"
        tasks = ["notes"]
        seeds = 1
        store_text = false
        keep_checkpoints = "all"
        training.epochs = 1
        methods = [{{ name = "cda" }}, {{ name = "context" }}]
        custom_tasks.notes = {{ train = "b.csv", eval = "a.csv", text = ["body"], label = "label" }}
    """)
    succeed("run private.toml --out trained")
    assert list(Path("trained/logs").iterdir())
    assert not leaks("trained")

    models = " ".join(open_results("trained").checkpoints()["checkpoint"][:2])
    compare = f"compare {models} --eval a.csv --text body --label label --out compared"
    succeed(compare)
    assert leaks("compared") == {".parquet", ".duckdb"}
    succeed(f"{compare} --no-store-text")
    assert not leaks("compared")
