"""A click that is sent before the last one's answer arrives must undo nothing.

The browser reaches the app through a relay that adds 100 ms each way.
"""

import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.browser import pick, settle
from benchmarks.synthetic import write_study
from debias_impact.app.studies import WATCH_SECONDS
from debias_impact.store.arms import Arm
from tests.app.tabs import opening_tabs, press_import, upload
from tests.predictions import predictions

DELAY = 0.1
# Timed in the browser: the first click has reached the server, and its answer is not yet back.
CLICK_BOTH = """async ([first, second]) => {
    first.click();
    await new Promise(done => setTimeout(done, 120));
    second.click();
}"""


@pytest.fixture(scope="module")
def open_tab(tmp_path_factory):
    arms = [Arm("cda", 1.0), Arm("dropout")]
    study = write_study(tmp_path_factory.mktemp("a") / "first", ["cola"], arms, 2, effect=0.3)
    with opening_tabs(study.root, DELAY) as opened:
        yield opened


def choices(tab):
    """Those in the URL, once nothing is under way in either direction."""
    for _ in range(2):
        tab.wait_for_timeout(4_000 * DELAY)
        settle(tab)
    return {key: value for key, (value,) in parse_qs(urlsplit(tab.url).query).items()}


def click_both(tab, first, second):
    tab.evaluate(CLICK_BOTH, [first.element_handle(), second.element_handle()])


def test_typed_words_outlast_a_click_on_a_toggle(open_tab):
    tab = open_tab("coverage")
    words, steps = tab.get_by_role("textbox", name="Words"), tab.evaluate("history.length")
    words.fill("river")
    tab.get_by_text("Whole words and substrings").first.click(delay=50)
    assert choices(tab) == {"words": "river", "matchings": "true"}
    expect(words).to_have_value("river")
    assert tab.evaluate("history.length") - steps <= 2
    tab.close()


def test_a_toggle_can_be_switched_back_at_once(open_tab):
    tab = open_tab("coverage")
    toggle = tab.get_by_text("Whole words and substrings").first
    click_both(tab, toggle, toggle)
    assert choices(tab) == {}
    tab.close()


def test_a_link_takes_along_a_choice_that_was_changed_after_it_was_drawn(open_tab):
    tab = open_tab("examples")
    tab.get_by_role("combobox", name=re.compile("Subsets by$")).click()
    option = tab.get_by_role("option", name="substrings")
    click_both(tab, option, tab.locator("a", has_text="Coverage"))
    expect(tab.get_by_role("heading", name="Can this benchmark tell?")).to_be_visible()
    assert choices(tab) == {"view": "builtin/substring"}
    tab.close()


def test_an_upload_stays_open_through_the_timer_and_a_filter(open_tab, tmp_path):
    labels, tab = np.arange(100) % 2, open_tab("upload")
    worse = np.where(np.arange(100) < 20, 1 - labels, labels)
    predictions(labels, labels, worse).to_csv(tmp_path / "mine.csv")
    upload(tab, tmp_path / "mine.csv")
    press_import(tab)
    loss = tab.get_by_text("20.0 points").first
    expect(loss).to_be_visible()
    tab.wait_for_timeout(1_200 * WATCH_SECONDS)
    tab.get_by_role("combobox", name=re.compile("Methods$")).click()
    tab.get_by_role("option").first.click()
    assert choices(tab).keys() == {"study", "method"}
    assert choices(tab)["study"] == "Uploaded mine"
    expect(loss).to_be_visible()
    tab.close()


def test_examples_keeps_its_place_on_a_reload_and_on_back_from_probe(open_tab):
    tab = open_tab("examples?arm=Dropout&subset=All&change=all")
    number, first_id = tab.get_by_role("spinbutton"), tab.get_by_text(re.compile(r"^Id \d+")).first
    number.fill("3")
    number.press("Enter")
    place = choices(tab)
    assert place == {"arm": "Dropout", "subset": "All", "change": "all", "page": "3"}
    shown = first_id.inner_text()

    tab.reload()
    expect(first_id).to_have_text(shown)
    settle(tab)
    tab.get_by_role("button", name="Probe").first.click()
    expect(tab.get_by_role("heading", name="What about my sentence?")).to_be_visible()
    settle(tab)
    tab.go_back()
    expect(first_id).to_have_text(shown)
    assert choices(tab) == place

    pick(tab, "Subset", "Male")
    expect(number).to_have_value("1")
    assert "page" not in choices(tab)
    tab.close()
