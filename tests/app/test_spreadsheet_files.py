"""Files that a real spreadsheet program saved: LibreOffice Calc."""

import os
import subprocess
from xml.sax.saxutils import escape

import pytest
from playwright.sync_api import expect

from benchmarks.synthetic import write_study
from debias_impact import open_results
from debias_impact.store.arms import Arm
from tests.app.tabs import opening_tabs, press_import, upload

pytestmark = pytest.mark.spreadsheet

ROWS, BROKEN = 100, 20
TEXTS = ['She said "no"; he left, café.', "Two\nlines", "=1+1", "NA", "他走了"]
_DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<office:document office:version="1.2"
 office:mimetype="application/vnd.oasis.opendocument.spreadsheet"
 xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
 xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2">
<office:body><office:spreadsheet>
<table:table table:name="Answers">{}</table:table>
</office:spreadsheet></office:body></office:document>"""
# What Calc is asked to write, by the saved file's name. The numbers are the codes of the
# separator, the quote and the character set (76 is UTF-8).
FORMATS = {
    "workbook/sheet.xlsx": "xlsx",
    "commas/sheet.csv": "csv:Text - txt - csv (StarCalc):44,34,76",
    "semicolons/sheet.csv": "csv:Text - txt - csv (StarCalc):59,34,76",
    "old/sheet.xls": "xls",
}


def text(value):
    lines = "".join(f"<text:p>{escape(line)}</text:p>" for line in value.split("\n"))
    return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'


def formula(expression):
    return f'<table:table-cell table:formula="of:={expression}"/>'


def sheet():
    """A title, a header, and a row per example and system, with numbers that Calc works out."""
    rows = [[text("Release review")], map(text, ["id", "text", "method", "label", "prediction"])]
    for method, wrong in (("baseline", 0), ("new", BROKEN)):
        for n in range(ROWS):
            example = [text(f"{n:03}"), text(f"{TEXTS[n % len(TEXTS)]} {n}"), text(method)]
            rows.append([*example, formula(f"MOD({n};2)"), formula(f"MOD({n + (n < wrong)};2)")])
    return _DOCUMENT.format(
        "".join(f"<table:table-row>{''.join(r)}</table:table-row>" for r in rows)
    )


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calc")
    (folder / "sheet.fods").write_text(sheet(), "utf-8")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    for name, kind in FORMATS.items():
        options = ["--convert-to", kind, "--outdir", (folder / name).parent, folder / "sheet.fods"]
        environment = os.environ | {"LC_ALL": "C.UTF-8"}
        subprocess.run(["soffice", profile, "--headless", *options], env=environment, check=True)
    return folder


@pytest.fixture(scope="module")
def open_tab(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("a") / "small", ["cola"], [Arm("dropout")], seeds=1)
    with opening_tabs(study.root) as opened:
        yield opened


@pytest.mark.parametrize("name", [name for name in FORMATS if not name.endswith(".xls")])
def test_every_cell_arrives_as_it_was_typed(saved, cli, tmp_path, name):
    done = cli("import", saved / name, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    results = open_results(tmp_path / "out")
    row = results.table(subsets=["all"]).iloc[0]
    assert (row.n, row.baseline, row.score) == (ROWS, 100, pytest.approx(ROWS - BROKEN))
    examples = results.sql("SELECT id, text FROM examples ORDER BY id")
    assert examples["id"].tolist() == [f"{n:03}" for n in range(ROWS)]
    assert examples["text"].tolist() == [f"{TEXTS[n % len(TEXTS)]} {n}" for n in range(ROWS)]


def test_upload_says_why_it_cannot_read_xls_and_then_reads_xlsx(saved, open_tab):
    tab = open_tab("upload")
    upload(tab, saved / "old/sheet.xls")
    expect(tab.get_by_test_id("stAlert")).to_contain_text("sheet.xls")
    expect(tab.get_by_test_id("stAlert")).to_contain_text(".xlsx")
    upload(tab, saved / "workbook/sheet.xlsx")
    press_import(tab)
    expect(tab.get_by_text("20.0 points").first).to_be_visible()
