"""What an exhibit must own up to, and which arms it shows."""

import re

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.report.catalogue import exhibits, make_exhibit
from debias_impact.report.exhibits import Table
from debias_impact.report.render.files import exhibit_files
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS
from debias_impact.report.text.captions import make_caption
from debias_impact.store.outputs import outputs_table, write_table

SIZES_ONLY = {"table1", "matching"}


def by_name(folder, **filters):
    selection = Selection(open_results(folder.root), **filters)
    return {exhibit.name: exhibit for exhibit in exhibits(selection)}


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    """On RTE one CDA run collapsed and another lacks swapped text; MRPC's baseline guesses."""
    arms = [Arm("cda", 0.5), Arm("cda", 1.0), Arm("dropout")]
    folder = write_study(tmp_path_factory.mktemp("flawed"), ["rte", "mrpc", "qnli"], arms, 3)
    rows, random = np.arange(400), np.random.default_rng(0)
    for run in folder.read_plan().runs:
        if (run.task, run.rate, run.seed) == ("rte", 1.0, 2):
            write_table(folder.run_path(run.id), outputs_table("validation", rows, rows * 0))
        if (run.task, run.rate, run.seed) == ("rte", 1.0, 0):
            folder.measure_path(run, "swapped").unlink()
        if (run.task, run.method) == ("mrpc", "baseline"):
            guesses = outputs_table("validation", rows, random.integers(0, 2, 400))
            write_table(folder.run_path(run.id), pa.concat_tables([guesses]))
    return folder


def test_flaws_are_in_the_caption_of_every_exhibit_that_they_touch(flawed):
    for name, exhibit in by_name(flawed).items():
        has_runs, has_bias = (
            name not in SIZES_ONLY,
            "test" in exhibit.data or "occupation" in exhibit.data,
        )
        collapsed = "Collapsed to one answer, and kept in the means: CDA r=1 on RTE (seed 2)."
        assert (collapsed in exhibit.caption.flaws) == has_runs, name
        assert ("does not clearly beat guessing on MRPC" in exhibit.caption.flaws) == has_runs, name
        lacking = "Not measured on swapped text: CDA r=1 on RTE (seed 0)."
        assert (lacking in exhibit.caption.flaws) == has_bias, name


@pytest.mark.parametrize(
    "filters", [{"tasks": ["qnli"]}, {"tasks": ["rte"], "methods": ["dropout"]}]
)
def test_flaws_elsewhere_are_left_out(flawed, filters):
    for name, exhibit in by_name(flawed, **filters).items():
        for words in ("Collapsed to", "guessing", "Not measured"):
            assert words not in str(exhibit.caption), name


def test_each_task_shows_its_own_highest_rate(tmp_path):
    arms = [Arm("cda", 0.5), Arm("cda", 1.0)]
    folder = write_study(
        tmp_path, ["rte", "qnli"], arms, 2, missing=lambda run: (run.task, run.rate) == ("rte", 1)
    )
    found = by_name(folder)
    for name in ("table2", "heatmap", "heatmap_gap", "forest", "results", "bias_counterfactual"):
        rows = found[name].data.query("method == 'cda' and task in ['rte', 'qnli']")
        assert set(zip(rows["task"], rows["rate"], strict=True)) == {("rte", 0.5), ("qnli", 1)}


def test_emoji_greek_and_control_characters_are_drawn(tmp_path):
    arms = [Arm("ok 🚀\x1b", None, f"λ={value}") for value in (1, 2)]
    found = by_name(write_study(tmp_path, ["mnli"], arms, 2, 100))
    assert all(name.isascii() for name in found)
    files = dict(exhibit_files(found["heatmap"], PRESETS["acl"]))
    assert "ok [rocket]  λ=1" in files["heatmap.svg"].decode()
    assert files["heatmap.pdf"].startswith(b"%PDF")


@pytest.mark.parametrize("name", ["forest", "figure1", "results", "table2"])
def test_a_caption_gives_the_rate_each_tasks_metric_and_any_correction(planted, name):
    caption = str(make_exhibit(planted, name).caption)
    assert "Matthews correlation on CoLA; accuracy on MNLI" in caption
    assert ("r = 0.5 to 1 for CDA" if name == "figure1" else "r = 1 for CDA and Placebo") in caption
    assert "share of the swappable training examples" in caption
    assert ("Benjamini–Hochberg" in caption) == (name != "figure1")  # which draws no verdict
    if name == "figure1":
        what = make_exhibit(planted, "figure1_bias").caption.key.partition(". ")[0]
        assert "Fraction Neutral" in what and what.endswith("plotted against the debias rate")


def test_a_tables_caption_explains_just_the_marks_that_it_has(planted, uploaded):
    explanations = {"†": "†:", "°": "°:", "±": "±:|mean ±"}
    tables = [each for s in (planted, uploaded) for each in exhibits(s) if isinstance(each, Table)]
    for table in tables:
        printed = "".join(str(cell) for block in table.blocks for cell in block.to_numpy().flat)
        for mark, explanation in explanations.items():
            assert (mark in printed) == bool(re.search(explanation, table.caption.key)), table.name


def test_an_uploads_captions_speak_of_nothing_that_it_lacks(uploaded):
    for exhibit in exhibits(uploaded):
        caption = str(exhibit.caption)
        assert not re.search(r"\b(seeds?|arms?|debias rate|lexicon|imported)\b", caption), caption
        has_n = isinstance(exhibit, Table) and "n" in exhibit.blocks[0]
        assert bool(re.search(r"\bn is\b", caption)) == has_n, exhibit.name


def test_a_caption_says_when_its_intervals_are_by_clusters(planted, uploaded):
    for name in ("forest", "table2", "results", "bias_gaps"):
        assert "clustered by “author”" in make_exhibit(uploaded, name).caption.origin
        assert "cluster" not in str(make_exhibit(planted, name).caption)


def test_a_note_is_shared_only_if_every_row_has_that_whole_sentence(planted):
    rows = planted.bias().query("test == 'counterfactual'")[:2]
    notes = ["2 runs failed. In points.", "12 runs failed. In points."]
    origin = make_caption(planted, "", rows.assign(note=notes)).origin
    assert "In points." in origin
    assert "failed" not in origin


def test_a_caption_names_only_the_study_that_its_figure_shows(tmp_path):
    for model in ("small", "large"):
        write_study(
            tmp_path / model, ["rte"], [Arm("cda", 0.5), Arm("cda", 1.0)], 2, models=[model]
        )
    both = Selection(open_results(tmp_path / "small", tmp_path / "large"))
    assert str(make_exhibit(both, "figure1").caption).count("Model: ") == 1
    assert str(make_exhibit(both, "forest").caption).count("Model: ") == 2
