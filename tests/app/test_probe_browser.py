"""What only a browser shows of Probe: pasting, and what Markdown does to typed text."""

import pytest
from playwright.sync_api import expect

from benchmarks.browser import pick, settle
from benchmarks.synthetic import write_study
from debias_impact import Arm
from debias_impact.app.views.probe.picker import TYPED
from tests.app.tabs import opening_tabs
from tests.models import save_random, small_config

pytestmark = pytest.mark.browser
PATIENCE_MS = 90_000  # the first model loads torch


def test_a_pasted_name_arrives_whole_and_swapped_text_stays_text(tmp_path):
    study = write_study(tmp_path / "study", ["sst2"], [Arm("dropout")], 1, rows=40).root
    for name in ("model", "model-cda"):
        save_random(study / name, small_config("bert", id2label={0: "negative", 1: "positive"}))
    with opening_tabs(study, delay=0.1) as open_tab:
        tab = open_tab("probe")
        tab.set_default_timeout(PATIENCE_MS)
        tab.get_by_role("tab", name="Sentence").click()
        tab.get_by_role("textbox", name="Second text").wait_for()
        settle(tab)
        pick(tab, "First model", TYPED)
        field = tab.get_by_role("textbox", name="First model's folder or hub name")
        for name in ("model", "model-cda"):
            field.select_text()
            tab.keyboard.insert_text(name)  # in one piece, as a paste is
            tab.keyboard.press("Enter")
            answer = tab.locator(".st-key-answer")
            expect(answer).to_contain_text(f"{name} says", timeout=PATIENCE_MS)
            settle(tab)

        typed = "She said :smile: -> <= -- :red[no] *a*  $b$"
        tab.get_by_role("textbox", name="Text", exact=True).fill(typed)
        tab.keyboard.press("Control+Enter")
        swapped = tab.locator(".typed span")
        expect(swapped).to_contain_text("He said", timeout=PATIENCE_MS)
        assert swapped.inner_text() == typed.replace("She", "He")
