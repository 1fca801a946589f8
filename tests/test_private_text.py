"""With store_text = false, no file that a command writes holds an example's text."""

from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from debias_impact import open_results
from tests.models import BERT_TINY
from tests.predictions import predictions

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


def test_training_and_compare(succeed):
    pd.DataFrame({"body": TEXTS, "label": LABELS}).to_csv("a.csv")
    Path("private.toml").write_text(f"""
        model = "{BERT_TINY}"
        tasks = ["notes"]
        seeds = 1
        store_text = false
        keep_checkpoints = "all"
        training.epochs = 1
        methods = [{{ name = "cda" }}, {{ name = "context" }}]
        custom_tasks.notes = {{ train = "a.csv", eval = "a.csv", text = ["body"], label = "label" }}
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
