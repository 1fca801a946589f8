"""The results that a fresh clone opens on, and what the README and the findings say of them."""

import re
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import findings
from debias_impact import Arm, open_results
from debias_impact.paths import shipped
from debias_impact.report.catalogue import make_exhibit
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import make_caption
from debias_impact.runner.experiment import Experiment
from debias_impact.study.file import read_study
from tests.guides import DOCS

RESULTS = shipped("data", "results")
COMMAND = re.compile(r"`(make findings|debias-impact [^`]+)`")
# An estimate with its interval, "from a to b", "a of b", or a number alone.
NUMBER = r"-?\d+(?:\.\d+)?%?"
FIGURE = re.compile(rf"(?<![\w.-]){NUMBER}(?: \[{NUMBER}, {NUMBER}\]| (?:to|of) {NUMBER})?")


@pytest.mark.parametrize(
    ("name", "runs", "seeds", "precision"),
    [
        ("tiny", 216, 3, "float32"),
        ("bert-base", 360, 5, "bfloat16"),
        ("bert-base-cda", 138, 23, "bfloat16"),
        ("flan-t5-base", 54, 3, "float32"),
    ],
)
@pytest.mark.slow
def test_each_study_is_whole_and_of_one_precision(name, runs, seeds, precision):
    results = open_results(name)
    assert results.runs()["state"].tolist() == ["done"] * runs
    assert set(results.table()["seeds"]) == {seeds}
    assert {results.provenance(run.id)["precision"] for run in results.plan.runs} == {precision}
    assert "sample of" in make_caption(Selection(results), "", results.runs()).origin


@pytest.mark.parametrize("name", ["bert-base", "bert-base-cda", "flan-t5-base"])
def test_the_shipped_study_file_is_the_one_that_made_the_results(name):
    ours, stored = read_study(name).study, read_study(RESULTS / name / "study.toml").study
    assert ours.model_copy(update={"slurm": stored.slurm}) == stored


def test_bert_base_agrees_with_an_independent_script():
    table = open_results("bert-base").table(tasks="pooled").set_index(["arm", "subset"])
    assert table.loc["dropout", "n"].tolist()[:4] == [57_282, 3_287, 5_863, 4_811]
    expected = {
        "cda r=1": [-0.14, 0.09, 0.04, 0.0],
        "dropout": [-0.92, 0.03, 0.34, -0.02],
        "context": [-0.16, 0.03, 0.12, -0.35],
    }
    for arm, values in expected.items():
        rows = table.loc[arm]
        assert [rows["delta"]["all"], *rows["gap"][1:4]] == pytest.approx(values, abs=0.006)


def test_the_prompted_study_is_small_and_todays_code_samples_the_same_rows(real_data):
    files = (path for path in (RESULTS / "flan-t5-base").rglob("*") if path.is_file())
    assert sum(path.stat().st_size for path in files) < 3e6
    experiment, results = Experiment(read_study("flan-t5-base")), open_results("flan-t5-base")
    for task in results.plan.tasks:
        for split, rows in experiment.task(task.name).splits.items():
            assert results.labels(task.name, split).tolist() == rows["label"].tolist()


def test_dropouts_losses_are_found():
    whole = open_results("bert-base").table(methods="dropout", subsets="all")
    assert set(whole.query("task in ('mnli', 'qqp', 'cola', 'pooled')")["verdict"]) == {"loss"}


@pytest.mark.slow
def test_the_files_are_small_and_hold_no_sentence():
    files = [path for path in RESULTS.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 75e6
    assert {path.suffix for path in files} == {".parquet", ".json", ".toml"}
    for path in RESULTS.rglob("*.parquet"):
        for column in pq.read_table(path).columns:
            if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
                assert not any(" " in text for text in column.drop_null().unique().to_pylist())


@pytest.mark.slow
def test_examples_show_the_swapped_texts_of_the_swapper_that_made_them(real_data):
    examples = open_results("tiny").examples("mrpc", "validation", Arm("dropout"))
    assert examples["swapped_text"].notna().any()


def test_the_papers_values_are_pooled_with_our_weights():
    rows = make_exhibit(Selection(open_results("bert-base")), "pooled_reported").data
    reported = rows.groupby("method", sort=False)["reported"].agg(list)
    assert reported["cda"] == pytest.approx([-0.36, -0.43, -0.12, -0.06], abs=0.006)
    assert reported["context"] == pytest.approx([0.11, -0.32, -0.23, -0.22], abs=0.006)


def plain(text):
    """Numbers as the commands and the docs would both write them, with no + and no 1,000s comma."""
    return " ".join(re.sub(r"\+|(?<=\d),(?=\d{3})", "", text.replace("−", "-")).split())


def claims():
    """Each paragraph and bullet of the findings that states a result, and the README's finding."""
    readme = (DOCS.parent / "README.md").read_text("utf-8")
    page = (DOCS / "findings.md").read_text("utf-8")
    results = page[page.index("\n## ") :].replace("\n\n|", "\n|")  # a table goes with its lead-in
    blocks = [block for block in re.split(r"\n\n|\n- ", results) if block.strip()[0] not in "#!"]
    return [*blocks, *re.findall(r"\n\n(\*\*The finding.*?)\n\n", readme, re.DOTALL)]


def unsupported_figures(claim, output):
    """The claim's numbers that the output lacks."""
    prose = plain(re.sub(r"`[^`]+`|\]\([^)]+\)|\*", "", claim))
    # "From a to b" is a table's baseline, and the score beside it.
    in_a_row = {figure: re.escape(figure.replace(" to ", " ")) for figure in FIGURE.findall(prose)}
    return [
        figure
        for figure, pattern in in_a_row.items()
        if not re.search(rf"(?<![\d.-]){pattern}(?!\.?\d)", plain(output))
    ]


@pytest.mark.slow
def test_every_finding_names_a_command_that_prints_its_numbers(cli, capsys):
    findings.main()
    printed = {"make findings": capsys.readouterr().out}
    assert "**The finding" in claims()[-1]
    for claim in claims():
        commands = COMMAND.findall(" ".join(claim.split()))
        assert commands, claim
        for command in set(commands) - set(printed):
            done = cli(*shlex.split(command)[1:])
            assert done.returncode == 0, command
            printed[command] = done.stdout + done.stderr
        assert not unsupported_figures(claim, " ".join(map(printed.get, commands))), claim

    wrong = "−0.01 [−0.30, +0.28], +0.43, 3,168 and 66 of 90"
    assert len(unsupported_figures(wrong, printed["make findings"])) == 4
