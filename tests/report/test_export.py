import io
import re
import shlex
import subprocess

import pandas as pd
import pytest
from PIL import Image

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.corpus.glue import GLUE
from debias_impact.report.catalogue import exhibits, make_exhibit
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.render.drawing import figure_svg
from debias_impact.report.render.files import exhibit_files
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS
from debias_impact.report.tables.reported import reported_table1, reported_table2
from debias_impact.report.tables.typed_subset import typed_table
from debias_impact.report.text.commands import export_command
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
        assert points * 2.54 / 72 == pytest.approx(16 if found[name].wide else 7.7, abs=1e-3), name
        assert b"/FontFile" in pdf
        shrinkage = points / float(re.search(r'viewBox="\S+ 0 (\S+)', svg)[1])
        sizes = map(float, re.findall(r'font-size="([\d.]+)px"', svg))
        assert min(sizes) * shrinkage >= 7, name


@pytest.mark.parametrize(("preset", "widest", "tallest"), [("acl", 16, 20), ("slides", 30, 16)])
def test_a_figure_of_nine_tasks_is_no_taller_than_its_page(tmp_path, preset, widest, tallest):
    write_study(
        tmp_path, list(GLUE), [Arm("cda", 1.0), Arm("placebo", 1.0), Arm("dropout")], 2, 300
    )
    selection = Selection(open_results(tmp_path))
    for name in ("trade_off", "heatmap", "bias_counterfactual", "bias_occupations"):
        figure = make_exhibit(selection, name)
        svg = figure_svg(figure, PRESETS[preset])
        size = re.search(r'width="([\d.]+)" height="([\d.]+)"', svg).groups()
        width, height = (float(points) * 2.54 / 72 for points in size)
        assert height <= tallest + 1e-3, name
        assert width == pytest.approx(widest) or not figure.wide


def test_the_results_table_has_each_arms_mean_and_deviation_and_its_bias(planted, found):
    block = found["results"].blocks[0].set_index(("", "Method"))
    assert block.index[:3].tolist() == ["Baseline", "CDA", "Placebo"]
    scores = planted.results.runs().query("task == 'cola' and arm == 'cda r=1'")["score"]
    assert block["Task score", "CoLA"]["CDA"] == f"{scores.mean():.1f}±{scores.std():.1f}"
    row = planted.bias().query("name == 'fraction_neutral' and arm == 'cda r=1'").iloc[0]
    neutral = block["Bias", "Fraction Neutral, MNLI↑"]
    assert neutral[["Baseline", "CDA"]].tolist() == [f"{row.baseline:.3f}", f"{row.score:.3f}"]
    assert (type(neutral["CDA"]), type(neutral["Placebo"])) == (Strong, Number)


def test_captions_state_model_rows_seeds_and_interval(found):
    for name, exhibit in found.items():
        for fact in ("Model: synthetic", "MNLI 1,000", "5 seeds", "nterval", "generated"):
            assert fact in str(exhibit.caption), name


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


DOCUMENTS = {
    "acl": (
        r"\documentclass[11pt,twocolumn]{article}"
        r"\usepackage[a4paper,margin=2.5cm,columnsep=0.6cm]{geometry}",
        r"\input{%s}\clearpage",
    ),
    "slides": (
        r"\documentclass[aspectratio=169]{beamer}",
        r"\begin{frame}{A}\input{%s}\end{frame}",
    ),
}


@pytest.mark.tex
@pytest.mark.parametrize("preset", DOCUMENTS)
def test_latex_compiles_with_awkward_names_and_fits_the_page(found, tmp_path, preset):
    names = ["a_b & 50%", "<b>x</b>", r"\bad{ #~^", "[*", "ok 🚀", "λ≥1", "女性 ąð\x1b"]
    write_study(tmp_path / "study", ["cola"], list(map(Arm, names)), seeds=2)
    awkward = Selection(open_results(tmp_path / "study"))
    replaced = {name: make_exhibit(awkward, name) for name in ("table2", "results", "forest")}
    for exhibit in (found | replaced).values():
        for name, content in exhibit_files(exhibit, PRESETS[preset]):
            (tmp_path / name).write_bytes(content)
    preamble, page = DOCUMENTS[preset]
    pages = "".join(page % path.name for path in tmp_path.glob("*.tex"))
    (tmp_path / "main.tex").write_text(
        rf"{preamble}\usepackage{{booktabs,graphicx}}\begin{{document}}{pages}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2_000:]
    assert "too large" not in done.stdout
    assert all(float(pt) < 1 for pt in re.findall(r"Overfull \\.box \(([\d.]+)pt", done.stdout))
