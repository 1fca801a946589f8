"""The first thing that a new user does: the demo, then its Probe page in a browser."""

import io
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, chromium, serving
from debias_impact import open_results
from debias_impact.cli.main import main
from debias_impact.corpus.templates import typed_templates
from debias_impact.training.classifier import Classifier
from tests.runner.studies import stamps

pytestmark = pytest.mark.slow

PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Its folder and what it printed. It runs in this process, which has imported torch."""
    out, stdout, stderr = tmp_path_factory.mktemp("demo"), io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["debias-impact", "demo", "--no-app", "--out", str(out)]),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        pytest.raises(SystemExit, match=r"^0$"),
    ):
        main()
    return out, SimpleNamespace(stdout=stdout.getvalue(), stderr=stderr.getvalue())


@pytest.fixture(scope="module")
def open_tab(demo):
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with serving(demo[0]) as (url, _), chromium() as browser:

        def opened(path):
            tab = browser.new_page(viewport={"width": 1400, "height": 1200})
            tab.set_default_timeout(PATIENCE_MS)
            tab.goto(f"{url}/{path}")
            return tab

        yield opened


def shows(tab, text):
    expect(tab.get_by_text(text).first).to_be_visible(timeout=PATIENCE_MS)


def test_the_demo_learns_prints_its_table_and_says_that_it_is_generated(demo):
    out, done = demo
    for arm in ("CDA", "Placebo", "Dropout", "Context"):
        assert arm in done.stdout
    assert "generated" in done.stderr
    runs = open_results(out).runs()
    assert set(runs["state"]) == {"done"}
    assert not runs["not_learned"].any()


def test_an_edited_template_is_scored_by_the_baseline_and_a_debiased_model(demo, open_tab):
    tab, template = open_tab("probe"), "The {person} found a kettle."
    shows(tab, re.compile("On these 64 pairs"))
    box = tab.get_by_role("textbox", name="Templates, one per line")
    box.fill(template)
    box.press("Control+Enter")
    pairs = typed_templates(
        [template],
        tab.get_by_role("textbox", name="Occupations").input_value().split(", "),
        ["woman", "lady"],
        ["man", "gentleman"],
    )
    paths = open_results(demo[0]).checkpoints().set_index("arm")["checkpoint"]
    before, after = (
        (Classifier.load(paths[arm]).predict(pairs).argmax(1) == 1).mean()
        for arm in ("baseline", "cda r=1")
    )
    shows(tab, re.compile("On these 32 pairs, against Baseline, CDA"))
    neutral = tab.get_by_test_id("stMetric").filter(has_text="Fraction Neutral")
    expect(neutral).to_contain_text([f"{before:.3f}", f"{after:.3f}"])
    tab.get_by_role("tab", name="[MASK]").click()
    shows(tab, re.compile("Baseline finds .* times as likely .* CDA"))
    tab.get_by_role("link", name="Runs").click()
    shows(tab, "Is it complete?")
    tab.get_by_role("link", name="Probe").click()
    tab.get_by_role("tab", name="Templates").click()
    expect(box).to_have_value(template, timeout=PATIENCE_MS)


def test_the_command_on_the_runs_page_makes_just_the_missing_run(demo, open_tab, tmp_path):
    folder = open_results(demo[0]).folder
    lost = folder.run_path(
        next(run.id for run in folder.read_plan().runs if run.method == "dropout")
    )
    lost.unlink()
    before, tab = stamps(demo[0]), open_tab("runs")
    shows(tab, "1 not run")
    # A run's log is a block of code too, and may be drawn first.
    command = tab.get_by_test_id("stCode").filter(has_text="debias-impact run")
    program, *arguments = shlex.split(command.inner_text(timeout=PATIENCE_MS))
    subprocess.run(
        [sys.executable, "-m", program.replace("-", "_"), *arguments], cwd=tmp_path, check=True
    )
    after = stamps(demo[0])
    assert (after.keys() - before.keys(), before.items() <= after.items()) == ({lost.name}, True)
    assert not list(tmp_path.iterdir())
    shows(tab, re.compile("^Yes: "))
