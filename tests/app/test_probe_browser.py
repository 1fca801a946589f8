"""What only a browser shows of Probe: pasting, Markdown's symbols, and menus that are replaced."""

import pytest
from playwright.sync_api import expect

from benchmarks.browser import pick, settle
from benchmarks.synthetic import write_study
from debias_impact import Arm
from debias_impact.app.views.probe.picker import TYPED
from tests.app.tabs import opening_tabs
from tests.models import save_random, small_config

PATIENCE_MS = 120_000  # the first model loads torch


@pytest.fixture(scope="module")
def open_tab(tmp_path_factory):
    root = tmp_path_factory.mktemp("probe")
    study = write_study(root / "study", ["mnli"], [Arm("dropout")], 1, rows=40).root
    for name in ("model", "model-cda"):
        save_random(study / name, small_config("bert", id2label={0: "negative", 1: "positive"}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", str(root / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")  # so an attempt to download shows as its failure
        with opening_tabs(study, delay=0.1) as opened:
            yield opened


def send_and_dismiss_a_row(tab):
    tab.get_by_role("button", name="Probe").first.click()
    expect(tab.get_by_text("lack the weights")).to_be_visible()
    settle(tab)
    tab.get_by_role("button", name="Dismiss the row").click()
    expect(tab.get_by_text("a row from Examples")).to_have_count(0)
    settle(tab)


def test_dismissing_a_row_downloads_nothing(open_tab):
    tab = open_tab("examples?change=all")
    send_and_dismiss_a_row(tab)
    expect(tab.get_by_role("button", name="Download cross-encoder")).to_be_visible()
    expect(tab.get_by_text("could not be downloaded")).to_have_count(0)


def test_a_pasted_name_and_a_swapped_text_arrive_whole_and_outlast_a_row(open_tab):
    tab = open_tab("examples?change=all")
    tab.get_by_role("link", name="Probe").click()
    tab.get_by_role("tab", name="Sentence").click()
    tab.get_by_role("textbox", name="Second text").wait_for()
    settle(tab)
    pick(tab, "First model", TYPED)
    field = tab.get_by_role("textbox", name="First model's folder or hub name")
    answer = tab.locator(".st-key-answer")
    for name in ("model", "model-cda"):
        field.select_text()
        tab.keyboard.insert_text(name)  # in one piece, as a paste is
        tab.keyboard.press("Enter")
        expect(answer).to_contain_text(f"{name} says", timeout=PATIENCE_MS)
        settle(tab)

    typed = "She said :smile: -> <= -- :red[no] *a*  $b$"
    tab.get_by_role("textbox", name="Text", exact=True).fill(typed)
    tab.keyboard.press("Control+Enter")
    swapped = tab.locator(".typed span")
    expect(swapped).to_contain_text("He said")
    assert swapped.inner_text() == typed.replace("She", "He")

    tab.get_by_role("link", name="Examples").click()
    send_and_dismiss_a_row(tab)
    expect(answer).to_contain_text("model-cda says")
