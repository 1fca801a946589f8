import io
import re
import shlex

import pandas as pd
import pytest
from PIL import Image

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.report.catalogue import exhibits, make_exhibit
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.render.files import exhibit_files
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS
from debias_impact.report.tables.reported import reported_table1, reported_table2
from debias_impact.report.tables.typed_subset import typed_table
from debias_impact.report.text.pages import export_command
from debias_impact.report.text.words import Number, Strong


@pytest.fixture(scope="module")
def found(planted):
    return {exhibit.name: exhibit for exhibit in exhibits(planted)}


@pytest.fixture(scope="module")
def files(found):
    return dict(file for each in found.values() for file in exhibit_files(each, PRESETS["acl"]))


def test_the_papers_tables_and_figures_come_in_every_format(files):
    for name in ("table1", "table2"):
        assert {f"{name}.{kind}" for kind in ("tex", "md", "csv", "txt")} <= set(files)
    for name in ("figure1", "figure2"):
        assert {f"{name}.{kind}" for kind in ("pdf", "svg", "png", "tex", "csv")} <= set(files)


def test_pngs_are_opaque_to_their_edges(files):
    for name in (name for name in files if name.endswith(".png")):
        assert Image.open(io.BytesIO(files[name])).getchannel("A").getextrema() == (255, 255), name


def test_acl_pdfs_have_the_exact_width_and_embedded_fonts_of_readable_size(found, files):
    for name in (name for name, each in found.items() if isinstance(each, Figure)):
        pdf, svg = files[f"{name}.pdf"], files[f"{name}.svg"].decode()
        points = float(re.search(rb"/MediaBox \[0 0 ([\d.]+)", pdf)[1])
        is_wide = rb"\begin{figure*}" in files[f"{name}.tex"]
        assert points * 2.54 / 72 == pytest.approx(16 if is_wide else 7.7, abs=1e-3), name
        assert b"/FontFile" in pdf
        shrinkage = points / float(re.search(r'viewBox="\S+ 0 (\S+)', svg)[1])
        sizes = map(float, re.findall(r'font-size="([\d.]+)px"', svg))
        assert min(sizes) * shrinkage == 8, name


def test_the_results_table_has_each_arms_mean_and_deviation_and_its_bias(planted, found):
    block = found["results"].blocks[0].set_index(("", "Method"))
    assert block.index[:3].tolist() == ["Baseline", "CDA", "Placebo"]
    scores = planted.results.runs().query("task == 'cola' and arm == 'cda r=1'")["score"]
    assert block["Task score", "CoLA"]["CDA"] == f"{scores.mean():.1f}±{scores.std():.1f}"
    row = planted.bias().query("name == 'fraction_neutral' and arm == 'cda r=1'").iloc[0]
    neutral = block["Bias", "Fraction Neutral, MNLI↑"]
    assert neutral[["Baseline", "CDA"]].tolist() == [f"{row.baseline:.3f}", f"{row.score:.3f}"]
    assert (type(neutral["CDA"]), type(neutral["Placebo"])) == (Strong, Number)


def test_a_results_table_with_no_pair_of_runs_claims_no_test(tmp_path):
    def is_unpaired(run):
        return (run.method == "baseline") == (run.seed == 0)

    write_study(tmp_path, ["rte"], [Arm("dropout")], seeds=2, rows=40, missing=is_unpaired)
    key = make_exhibit(Selection(open_results(tmp_path)), "results").caption.key
    assert key.endswith("Nothing here could be tested against the baseline.")


def test_captions_state_model_and_rows_and_how_uncertain_their_numbers_are(found):
    for name, exhibit in found.items():
        caption = str(exhibit.caption)
        task = "CoLA" if name.startswith("thresholds") else "MNLI"  # MNLI has three classes
        for fact in ("Model: synthetic", f"{task} 1,000", "generated"):
            assert fact in caption, name
        is_a_count = name in ("table1", "matching")
        assert ("5 seeds" in caption) != is_a_count, name


def test_a_caption_names_only_the_tasks_behind_its_numbers(tmp_path):
    tasks = ["cola", "rte", "mrpc"]
    write_study(tmp_path, tasks, [Arm("dropout")], 2, missing=lambda run: run.task == "rte")
    whole = Selection(open_results(tmp_path))
    for name in ("table2", "average_gap", "detectable"):
        text = str(make_exhibit(whole, name).caption)
        assert ("CoLA 1,000" in text, "RTE" in text, "8 of 12 planned" in text) == (
            True,
            False,
            True,
        )
    typed = typed_table(Selection(whole.results, ["cola"]), ["nurse"], "word")
    assert set(typed.data["task"]) == {"cola"}
    assert "MRPC" not in str(typed.caption) and "Incomplete" not in str(typed.caption)


def test_table2_prints_the_tables_numbers(planted, found):
    table = planted.results.table(tasks=["cola"], methods=["cda"], subsets=["female"])
    row = table[table["rate"] == 1].iloc[0]
    block = found["table2"].blocks[0].set_index(("", "Task"))
    assert block["CDA r=1", "Female"]["CoLA"] == f"−{-row.delta:.2f}±{row.high - row.delta:.2f}†"


def test_the_export_pages_command_writes_the_same_selection(planted, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    selection = Selection(planted.results, ["cola"], ["dropout"])
    done = cli(*shlex.split(export_command(selection, "acl"))[1:])
    assert done.returncode == 0
    assert "figure1" in done.stderr  # dropout has no rates, and the user is told
    written = pd.read_csv(tmp_path / "figures" / "table2.csv")
    assert set(zip(written["task"], written["method"], strict=True)) == {("cola", "dropout")}
    assert sorted(done.stdout.split()) == sorted(f"figures/{f.name}" for f in tmp_path.glob("*/*"))


@pytest.mark.parametrize(
    ("option", "message"), [("--task=col", "Did you mean 'cola'"), ("--method=x", "cda, placebo")]
)
def test_an_unknown_name_writes_nothing(planted, cli, tmp_path, option, message):
    done = cli("export", planted.results.path, "--to", tmp_path / "out", option)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_an_unfinished_one_seed_study_says_so_in_its_captions(tmp_path):
    arms = [Arm("cda", 1.0), Arm("dropout")]
    write_study(tmp_path, ["cola"], arms, seeds=1, missing=lambda run: run.method == "dropout")
    (table2,) = (e for e in exhibits(Selection(open_results(tmp_path))) if e.name == "table2")
    for fact in ("1 seed.", "examples only", "2 of 3 planned runs"):
        assert fact in str(table2.caption)


def test_reported_figures_appear_only_beside_the_papers_own_data(tmp_path):
    sizes = {"cola": 1_043, "rte": 50}  # the first is as large as the real dev set
    folder = write_study(tmp_path, list(sizes), [Arm("cda", 0.5), Arm("cda", 1.0)], 2, sizes)
    generated = Selection(open_results(tmp_path))
    assert isinstance(reported_table2(generated), Absent)

    folder.write_plan(folder.read_plan().model_copy(update={"generated": False}))
    selection = Selection(open_results(tmp_path))
    (block,) = reported_table2(selection).blocks
    assert block["", "Task"].tolist() == ["CoLA"]
    assert block["CDA, reported in the paper"].iloc[0].tolist() == [
        "−1.36",
        "−3.42",
        "−2.01",
        "−1.45",
    ]
    assert reported_table1(selection).data["reported_n"].tolist() == [
        1_043,
        174,
        722,
        96,
    ]
