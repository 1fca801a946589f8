"""Opening the app in a real browser, and what its user does there."""

import re
from contextlib import contextmanager, nullcontext

from playwright.sync_api import expect

from benchmarks.browser import chromium, serving, settle
from tests.app.relay import delayed

PATIENCE_MS = 45_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def opening_tabs(study, delay=0.0, height=1200):
    """A function that opens a path of the app on `study`. No tab may ask another server."""
    elsewhere = []
    with (
        serving(study) as (direct, _),
        delayed(direct, delay) if delay else nullcontext(direct) as url,
        chromium() as browser,
    ):
        window = browser.new_context(viewport={"width": 1400, "height": height})
        window.set_default_timeout(PATIENCE_MS)
        window.on("request", lambda sent: url in sent.url or elsewhere.append(sent.url))

        def open_tab(path):
            tab = window.new_page()
            tab.goto(f"{url}/{path}")
            settle(tab)
            return tab

        yield open_tab
    assert not elsewhere


def upload(tab, path, place=0):
    with tab.expect_response(re.compile("upload_file")):
        tab.locator("input[type=file]").nth(place).set_input_files(path)
    expect(tab.get_by_role("button", name="Import")).to_be_enabled()
    settle(tab)


def press_import(tab):
    tab.get_by_role("button", name="Import").click()
