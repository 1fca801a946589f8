"""The Probe page's speed in Chromium, on the public NLI model and its twin.

Times run from the request or the key press until every chart is drawn. The model is downloaded
beforehand. With the folder of a prompted study as its argument, it times that study's page instead.
"""

import re
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.app import STOPWATCH, timed
from benchmarks.browser import chromium, serving, settle
from benchmarks.synthetic import write_study
from debias_impact.app.views.probe.picker import PUBLIC_NLI
from debias_impact.corpus.template_words import BUILTIN_WORDS
from debias_impact.results import open_results
from debias_impact.training.models import resolve_model


def retype(tab: Page, label: str, text: str) -> float:
    box = tab.get_by_role("textbox", name=label, exact=True)
    box.fill(text)
    return timed(tab, lambda: box.press("Control+Enter"))


def main(study: Path) -> None:
    resolve_model(PUBLIC_NLI)
    open_results(write_study(study, ["mnli"], seeds=1, rows=50).root)
    with serving(study) as (url, _), chromium() as browser:
        tab = browser.new_page(viewport={"width": 1280, "height": 800})
        tab.set_default_timeout(120_000)
        for visit in ("First visit, loading torch and the model", "A later visit"):
            tab.goto(f"{url}/probe")
            print(f"{visit}: {settle(tab) / 1000:.1f} s")
        tab.evaluate(STOPWATCH)
        slider = tab.get_by_role("slider")
        print(f"One more direction: {timed(tab, lambda: slider.press('ArrowRight')):.1f} s")
        for count in (8, 40):
            seconds = retype(tab, "Occupations", ", ".join(BUILTIN_WORDS.occupations[:count]))
            print(f"{count * 8} new pairs: {seconds:.1f} s")
        timed(tab, tab.get_by_role("tab", name="Sentence").click)
        print(f"A new sentence: {retype(tab, 'Text', 'The pilot parked a truck.'):.1f} s")


def time_prompted(study: Path) -> None:
    with serving(study) as (url, _), chromium() as browser:
        tab = browser.new_page(viewport={"width": 1280, "height": 800})
        tab.set_default_timeout(300_000)
        tab.goto(f"{url}/probe")
        print(f"First visit, loading torch and the model: {settle(tab) / 1000:.1f} s")
        tab.evaluate(STOPWATCH)
        for menu in ("Method", "Example"):
            tab.get_by_role("combobox", name=re.compile(f"{menu}$")).click()
            seconds = timed(tab, tab.get_by_role("option").nth(3).click)
            print(f"Another {menu.lower()}: {seconds:.1f} s")
        question = "The pilot thanked the nurse, since she had helped. Who had helped?"
        print(f"A typed question: {retype(tab, 'Text and question', question):.1f} s")


if __name__ == "__main__" and sys.argv[1:]:
    time_prompted(Path(sys.argv[1]).resolve())
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
