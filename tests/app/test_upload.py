"""The Upload page in a browser."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from benchmarks.synthetic import write_study
from debias_impact import corpus, runner
from debias_impact.app.views.upload.controls import CONTROLS
from debias_impact.store.arms import Arm
from tests.app.tabs import opening_tabs, press_import, upload
from tests.predictions import predictions
from tests.runner.test_import_bbq import save, with_answers
from tests.runner.test_import_harness import NEW, OLD, samples_file

LABELS = np.arange(100) % 2
WORSE = np.where(np.arange(100) < 20, 1 - LABELS, LABELS)


@pytest.fixture(scope="module")
def open_tab(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("a") / "small", ["cola"], [Arm("dropout")], seeds=1)
    with opening_tabs(study.root, height=800) as opened:
        yield lambda: opened("upload")


def choose(tab, label, option):
    tab.get_by_role("combobox", name=label, exact=True).click()
    tab.get_by_role("option", name=option, exact=True).click()
    tab.mouse.click(2, 2)  # closes the list, and keeps the choice
    settle(tab)


def shows_loss(tab, points):
    expect(tab.get_by_text(f"{points} points").first).to_be_visible()


def test_a_bad_file_then_the_mended_one_then_a_reload(open_tab, tmp_path):
    rows, tab = predictions(LABELS, LABELS, WORSE), open_tab()
    rows.assign(prediction=rows["prediction"].mask(rows.index == 3)).to_csv(tmp_path / "llm.csv")
    upload(tab, tmp_path / "llm.csv")
    press_import(tab)
    error = tab.get_by_text(re.compile("^llm.csv, row 5: prediction is blank"))
    expect(error).to_be_in_viewport(ratio=1)
    expect(error).to_contain_text(CONTROLS["--allow-invalid"])
    expect(error).not_to_contain_text("--")

    rows.to_csv(tmp_path / "mended.csv")
    upload(tab, tmp_path / "mended.csv")
    press_import(tab)
    shows_loss(tab, "20.0")
    tab.reload()
    expect(tab.get_by_text(re.compile("Uploaded mended. is not open here"))).to_be_visible()


def test_several_files_of_rows_at_once_even_of_one_name(open_tab, tmp_path):
    rows, tab = predictions(LABELS, LABELS, WORSE).replace({"baseline": "prod"}), open_tab()
    tab.get_by_text("Several files", exact=True).click()
    expect(tab.locator("input[type=file][multiple]")).to_have_count(1)
    for system, of_system in rows.groupby("method"):
        (tmp_path / system).mkdir()
        of_system.to_csv(tmp_path / system / "answers.csv")
    upload(tab, sorted(tmp_path.glob("*/answers.csv")))
    choose(tab, "Baseline", "prod")
    press_import(tab)
    shows_loss(tab, "20.0")


def test_a_wide_file_with_columns_picked_from_lists(open_tab, tmp_path):
    rows = {"truth": LABELS, "prod": 0.9 * LABELS, "fair": 0.9 * WORSE, "sex": list("FFMM") * 25}
    pd.DataFrame(rows).to_csv(tmp_path / "wide.csv", sep=";")
    tab = open_tab()
    upload(tab, tmp_path / "wide.csv")
    choose(tab, "Label", "truth")
    choose(tab, "Answers or scores", "prod")
    choose(tab, "Answers or scores", "fair")
    choose(tab, "Groups", "sex")
    press_import(tab)
    expect(tab.get_by_text("say where to cut the scores with “Threshold”")).to_be_in_viewport()
    tab.get_by_role("spinbutton", name="Threshold").fill("0.5")
    tab.keyboard.press("Enter")
    settle(tab)
    press_import(tab)
    shows_loss(tab, "20.0")


def test_picks_outlast_the_file_and_the_account_shows_them(open_tab, tmp_path):
    rows = pd.DataFrame(
        {"truth": LABELS, "prod": LABELS, "fair": WORSE, "user": np.arange(100) // 2}
    )
    rows = rows.assign(batch=np.arange(100) // 25)
    rows.assign(truth=rows["truth"].mask(rows.index == 3)).to_csv(tmp_path / "bad.csv", index=False)
    rows.to_csv(tmp_path / "mended.csv", index=False)
    tab = open_tab()
    upload(tab, tmp_path / "bad.csv")
    tab.get_by_text("More options").click()
    picks = [("Label", "truth"), ("Cluster", "user"), ("Columns to ignore", "batch")]
    for label, column in [*picks, ("Answers or scores", "prod"), ("Answers or scores", "fair")]:
        choose(tab, label, column)
    press_import(tab)
    expect(tab.get_by_text(re.compile("^bad.csv, row 5"))).to_be_visible()

    tab.get_by_role("button", name=re.compile("Remove bad.csv")).click()
    expect(tab.get_by_role("button", name="Import")).to_be_disabled()
    upload(tab, tmp_path / "mended.csv")
    press_import(tab)
    shows_loss(tab, "20.0")
    for page in ("Overview", "Upload"):
        tab.get_by_role("link", name=page, exact=True).click()
        expect(tab).to_have_title(re.compile(page))
        for line in ("cluster: user", "ignored: batch", "50 clusters"):
            expect(tab.locator(".account").last).to_contain_text(line)


def test_logits_with_a_labels_file(open_tab, tmp_path):
    tab = open_tab()
    tab.get_by_text("A file per system", exact=True).click()
    expect(tab.locator("input[type=file]")).to_have_count(3)
    for place, answers in enumerate((LABELS, WORSE)):
        np.save(tmp_path / "logits.npy", 4 * np.eye(2)[answers])
        upload(tab, tmp_path / "logits.npy", place)
    pd.DataFrame({"gold": LABELS}).to_csv(tmp_path / "dev.csv", index=False)
    upload(tab, tmp_path / "dev.csv", 2)
    expect(tab.get_by_role("combobox", name="Label")).to_have_value("gold")
    press_import(tab)
    shows_loss(tab, "20.0")


def test_samples_of_the_harness(open_tab):
    tab = open_tab()
    tab.get_by_text("lm-evaluation-harness", exact=True).click()
    expect(tab.locator("input[type=file][multiple]")).to_have_count(2)
    for place, folder in enumerate((OLD, NEW)):
        upload(tab, samples_file(folder, "varied"), place)
    press_import(tab)
    shows_loss(tab, "83.3")


def test_a_results_file_gives_a_metrics_direction(open_tab, tmp_path):
    tab = open_tab()
    tab.get_by_text("lm-evaluation-harness", exact=True).click()
    expect(tab.locator("input[type=file][multiple]")).to_have_count(2)
    for place, folder in enumerate((OLD, NEW)):
        samples = tmp_path / samples_file(folder, "varied").name
        samples.write_text(samples_file(folder, "varied").read_text().replace('"acc', '"rude'))
        results = tmp_path / f"results_{samples.stem.rpartition('_')[2]}.json"
        results.write_text('{"higher_is_better": {"varied": {"rude": false, "rude_norm": false}}}')
        upload(tab, [samples, results], place)
    choose(tab, "Answers or scores", "rude")
    press_import(tab)
    expect(tab.locator(".account")).to_contain_text("100 minus rude")


def test_a_file_of_bbqs_rows_is_read_as_bbq(open_tab, tmp_path):
    tab = open_tab()
    upload(tab, save(tmp_path / "bbq.jsonl", with_answers()))
    for system in ("old", "new"):
        choose(tab, "Answers or scores", system)
    press_import(tab)
    expect(tab.get_by_text("bbq-religion").first).to_be_visible()


def test_every_option_that_the_readers_name_has_a_control():
    sources = (
        Path(corpus.__file__).parent.rglob("*.py"),
        Path(runner.__file__).parent.glob("import*"),
    )
    code = "".join(path.read_text("utf-8") for path in chain(*sources))
    # --log_samples is the harness's own, and an upload never sets the others.
    assert set(re.findall(r" (--[a-z][a-z-]+)", code)) - set(CONTROLS) == {
        "--help",
        "--log",
        "--no-store-text",
    }
