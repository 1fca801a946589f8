import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.browser import pick, settle
from benchmarks.synthetic import write_study
from debias_impact.store.arms import Arm
from tests.app.tabs import opening_tabs

ARMS = [Arm("cda", 1.0), Arm("dropout")]


def write(path, **options):
    return write_study(path, ["cola", "mnli"], ARMS, seeds=2, **options)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("studies") / "running"
    return write(path, missing=lambda run: (run.task, run.method, run.seed) == ("mnli", "cda", 1))


@pytest.fixture(scope="module")
def open_tab(study):
    with opening_tabs(study.root) as opened:
        yield opened


def test_filter_click_a_cell_reload_and_download(open_tab):
    tab = open_tab("subsets")
    chart = tab.locator(".st-key-heatmap")
    expect(chart).to_contain_text("CoLA")
    pick(tab, "Tasks", "MNLI")
    expect(chart).not_to_contain_text("CoLA")
    settle(tab)

    cell = chart.get_by_label(re.compile("Task: MNLI-mm; Method: Dropout; Subset: Male;"))
    cell.click()
    sentence = tab.get_by_text(re.compile(r"^Male on MNLI-mm under Dropout \("))
    expect(sentence).to_be_visible()
    expect(tab).to_have_url(re.compile("subset=Male"))

    pick(tab, "Subset", "No listed word")
    expect(sentence).to_have_count(0)
    settle(tab)
    cell.click()
    expect(sentence).to_be_visible()
    expect(tab).to_have_url(re.compile("subset=Male"))

    tab.reload()
    expect(sentence).to_be_visible()
    expect(tab.get_by_test_id("stVegaLiteChart").last).to_contain_text("Change in points")
    settle(tab)
    expect(chart).not_to_contain_text("CoLA")

    with tab.expect_download() as download:
        tab.locator(".st-key-download-heatmap-pdf button").click()
    assert download.value.suggested_filename == "heatmap.pdf"
    assert b"/MediaBox [0 0 453.54" in Path(download.value.path()).read_bytes()

    tab.get_by_role("link", name="Its examples").click()
    expect(
        tab.get_by_text(re.compile("Dropout broke .* examples in the subset “Male” of MNLI-mm"))
    ).to_be_visible()
    assert "task=mnli" in tab.url
    tab.close()


def test_back_returns_to_the_clicked_cell_and_then_to_the_one_before(open_tab):
    tab = open_tab("subsets?method=dropout")
    sentence, steps = tab.locator(".st-key-cell-sentence"), tab.evaluate("history.length")
    for task, subset in (("CoLA", "Occupation"), ("MNLI-m", "Male")):
        label = re.compile(f"Task: {task}; Method: Dropout; Subset: {subset};")
        tab.get_by_label(label).first.click()
        expect(sentence).to_contain_text(f"{subset} on {task} under")
        settle(tab)
    tab.get_by_role("link", name="Runs").click()
    expect(tab.get_by_role("heading", name="Is it complete?")).to_be_visible()
    settle(tab)
    assert (tab.evaluate("history.length") - steps, tab.url[-20:]) == (3, "/runs?method=dropout")
    for place in ("Male on MNLI-m", "Occupation on CoLA"):
        tab.go_back()
        expect(sentence).to_contain_text(f"{place} under Dropout")
    tab.close()


def test_what_was_typed_is_there_after_leaving_and_returning(open_tab):
    tab = open_tab("coverage")
    tab.get_by_role("textbox", name="Words").fill("a train")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("Examples with each entry")).to_be_visible()
    for link, question in (("Runs", "Is it complete?"), ("Coverage", "Can this benchmark tell?")):
        tab.get_by_role("link", name=link).click()
        expect(tab.get_by_role("heading", name=question)).to_be_visible()
        settle(tab)
    expect(tab.get_by_role("textbox", name="Words")).to_have_value("a train")
    tab.close()


def test_two_tabs_and_an_arriving_run_leave_each_other_alone(open_tab, study):
    watching, working = open_tab("runs"), open_tab("coverage?task=mnli")
    expect(working.get_by_text("Incomplete").first).to_be_visible()
    expect(watching.get_by_text("Not yet: 11 of 12")).to_be_visible()
    words = working.get_by_role("textbox", name="Words")
    words.fill("river")

    write(study.root)
    expect(working.get_by_text("Incomplete")).to_have_count(0)
    expect(watching.get_by_text("Yes: 12 of 12")).to_be_visible()
    settle(working)
    expect(words).to_have_value("river")
    words.press("Enter")
    expect(working.get_by_text(re.compile(r"MNLI-mm \(n = \d+\)"))).to_be_visible()
    expect(working.get_by_text("CoLA")).to_have_count(0)
    assert watching.url.endswith("/runs")
    watching.close()
    working.close()


def test_what_the_user_typed_is_shown_as_typed(open_tab):
    typed = "a :smile: :+1: :material/home: :red[b] -> <- <-> -- >= <= ~= *c* $d$ 12:30:45"
    tab = open_tab(f"runs?study={quote(typed)}")
    expect(tab.get_by_test_id("stAlert").first).to_contain_text(f"“{typed}” is not open here")
    tab.close()
