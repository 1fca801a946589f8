"""Exports fit their page with text at its full size, and lose nothing when they are split."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.report.catalogue import exhibits, make_exhibit
from debias_impact.report.render.drawing import figure_parts, figure_svg
from debias_impact.report.render.files import exhibit_files, render
from debias_impact.report.render.table_pages import table_pages, table_width
from debias_impact.report.selection import Selection
from debias_impact.report.style import POINTS_PER_CM, PRESETS
from debias_impact.report.text.words import Number

SMALLEST = {"acl": 7, "slides": 9}
TASKS = ["cola", "mnli", "mrpc", "qnli", "qqp", "rte"]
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
needs_poppler = pytest.mark.skipif(not shutil.which("pdftohtml"), reason="needs poppler-utils")


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Six tasks that are not pooled, so that the forest plot has a stripe for each."""
    arms = [Arm("cda", 1.0), Arm("placebo", 1.0), Arm("dropout")]
    folder = write_study(tmp_path_factory.mktemp("crowded"), [*TASKS, "sst2"], arms, 2, 300)
    return Selection(open_results(folder.root), TASKS)


def smallest_text(pdf):
    """In points, as the PDF is drawn, to the nearest third."""
    command = ["pdftohtml", "-xml", "-stdout", "-i", "-zoom", "3", pdf]
    xml = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    return min(map(int, re.findall(r'<fontspec id="\d+" size="(\d+)"', xml))) / 3


def compile_document(folder, preset, names):
    preamble, page = DOCUMENTS[preset]
    pages = "".join(page % name for name in names)
    (folder / "main.tex").write_text(
        rf"{preamble}\usepackage{{booktabs,graphicx}}\begin{{document}}{pages}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2_000:]
    assert "too large" not in done.stdout
    assert all(float(pt) < 1 for pt in re.findall(r"Overfull \\.box \(([\d.]+)pt", done.stdout))
    return folder / "main.pdf"


@pytest.mark.parametrize(("preset", "name"), [("acl", "forest"), ("slides", "heatmap")])
@pytest.mark.slow
def test_a_crowded_figure_is_split_into_pages_that_hold_every_point(crowded, preset, name):
    figure, sizes = make_exhibit(crowded, name), PRESETS[preset]
    parts = figure_parts(figure, sizes)
    assert [part.figure.name for part in parts][:2] == [name, f"{name}-2"]
    drawn = pd.concat([part.figure.points for part in parts])
    assert sorted(drawn.index) == sorted(figure.points.index)
    heights = []
    for _, svg in parts:
        size = re.search(r'width="(\S+)" height="(\S+)" viewBox="\S+ 0 (\S+)', svg).groups()
        width, height, drawn_width = map(float, size)
        assert width == drawn_width == pytest.approx(sizes.wide_cm * POINTS_PER_CM, abs=1e-3)
        assert height <= sizes.tallest_cm * POINTS_PER_CM
        assert set(re.findall(r'font-size="([\d.]+)px"', svg)) == {f"{sizes.font_size}"}
        heights.append(height)
    in_one_file = re.search(r'height="(\S+)"', figure_svg(figure, sizes))[1]
    assert float(in_one_file) == pytest.approx(sum(heights))


def test_long_names_take_both_columns_rather_than_smaller_text(tmp_path):
    name = "A method WITH A VERY LONG NAME THAT GOES ON AND ON"
    write_study(tmp_path, ["cola", "rte"], [Arm(name)], 2, 1_500)
    figure = make_exhibit(Selection(open_results(tmp_path)), "average_gap")
    files = dict(exhibit_files(figure, PRESETS["acl"]))
    assert not figure.wide
    assert rb"\begin{figure*}" in files["average_gap.tex"]
    size = re.search(rb'width="(\S+)pt".*?viewBox="\S+ 0 (\S+)', files["average_gap.svg"])
    assert size[1] == size[2]


def test_a_large_table_is_divided_and_each_part_names_its_rows():
    names = pd.MultiIndex.from_product([["CDA", "Dropout", "Context"], ["All", "Female", "Male"]])
    cells = [[Number(f"{row}.{column}±0.55") for column in range(9)] for row in range(30)]
    block = pd.DataFrame(cells, columns=names, dtype=object)
    block.insert(0, ("", "Task"), [f"task {row}" for row in range(30)])
    parts = [part for page in table_pages([block], 398, 170) for part in page]
    assert all(table_width(part) <= 398 and part.columns[0] == ("", "Task") for part in parts)
    assert {len(part.columns) for part in parts} == {4, 7}  # a method's subsets stay together
    printed = [cell for part in parts for cell in part.iloc[:, 1:].to_numpy().flat]
    assert sorted(printed) == sorted(cell for row in cells for cell in row)


@pytest.mark.tex
@needs_poppler
@pytest.mark.parametrize("preset", DOCUMENTS)
def test_no_text_is_too_small_in_any_exported_pdf_or_on_its_page(
    planted, crowded, tmp_path, preset
):
    found = {exhibit.name: exhibit for exhibit in exhibits(planted)}
    for name in ("forest", "table2", "results", "trade_off", "bias_counterfactual"):
        found[name] = make_exhibit(crowded, name)
    for exhibit in found.values():
        for name, content in exhibit_files(exhibit, PRESETS[preset]):
            (tmp_path / name).write_bytes(content)
    for pdf in tmp_path.glob("*.pdf"):
        assert smallest_text(pdf) == PRESETS[preset].font_size, pdf.name
    assert smallest_text(compile_document(tmp_path, preset, found)) >= SMALLEST[preset]


@pytest.mark.tex
@needs_poppler
def test_every_number_of_the_downloaded_table2_is_on_a_slide(crowded, tmp_path):
    table = make_exhibit(crowded, "table2")
    (tmp_path / "table2.tex").write_bytes(render(table, "tex", PRESETS["slides"]))
    pdf = compile_document(tmp_path, "slides", ["table2"])
    text = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, text=True).stdout
    cells = " ".join(cell for block in table.blocks for cell in block.to_numpy().flat)
    assert text.count("\f") > 1
    assert sorted(re.findall(r"\d+\.\d\d±[\d.]+", text)) == sorted(
        re.findall(r"\d+\.\d\d±[\d.]+", cells)
    )


@pytest.mark.tex
@pytest.mark.parametrize("preset", DOCUMENTS)
def test_latex_compiles_with_awkward_names(tmp_path, preset):
    names = ["a_b & 50%", "<b>x</b>", r"\bad{ #~^", "[*", "ok 🚀", "λ≥1", "女性 ąð\x1b"]
    write_study(tmp_path / "study", ["cola"], list(map(Arm, names)), seeds=2)
    awkward, shown = Selection(open_results(tmp_path / "study")), ("table2", "results", "forest")
    for name in shown:
        for file, content in exhibit_files(make_exhibit(awkward, name), PRESETS[preset]):
            (tmp_path / file).write_bytes(content)
    assert compile_document(tmp_path, preset, shown).exists()
