"""The Sign-off page gives the answer of `check`, and an upload leads to it."""

import re
from html import unescape

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.browser import settle
from benchmarks.synthetic import write_study
from debias_impact.store.arms import Arm
from tests.app.tabs import opening_tabs, press_import, upload
from tests.app.test_upload import choose
from tests.gate.files import GENDER, ROW, SYSTEMS, chance, spoiled, wide

RACE, REGION = np.array(["A", "B", "C"])[ROW % 3], np.array(["<b>north", "south"])[ROW // 3 % 2]
HARMED = (GENDER == "F") & (REGION == "<b>north")
HEADLINES = {0: "Yes, by the agreed limits", 1: "No", 3: "Not on this evidence"}


@pytest.fixture
def file(tmp_path):
    rows = wide(fair=spoiled(HARMED & chance(0.1, 1)), race=RACE, region=REGION)
    rows.to_csv(tmp_path / "hiring.csv", index=False)
    return tmp_path / "hiring.csv"


@pytest.fixture
def study(cli, file):
    out = file.with_name("study")
    made = cli("import", file, "--out", out, *SYSTEMS, "--group", "gender", "--group", "race")
    assert made.returncode == 0, made.stderr
    return out


def answers(html):
    """The words of the page's or the report's three answers, without the report's badge."""
    sections = re.findall(r'<section class="(?:signoff|answer) .*?</section>', html, re.DOTALL)
    bare = (re.sub(r'<strong class="badge">.*?</strong>|<.*?>', " ", each) for each in sections)
    return sorted(" ".join(unescape(each).split()) for each in bare)


def page_html(app):
    return "".join(element.proto.body for element in app.get("html"))


def test_each_set_of_limits_gets_the_answer_of_check(open_page, cli, study):
    report, codes = study.with_name("report.html"), set()
    for limits in (
        {"max-drop": "0"},
        {"max-drop": "4.5", "subset": "gender=F"},
        {"max-drop": "15", "max-gap": "20", "gap-measure": "demographic_parity"},
        {"min-ratio": "0.8"},
    ):
        options = [f"--{name}={value}" for name, value in limits.items()]
        code = cli("check", study, *options, "--report", report).returncode
        html = page_html(open_page("sign_off", study, **limits))
        assert f"May it ship?</b><div><strong>{HEADLINES[code]}</strong>" in html
        assert answers(html) == answers(report.read_text())
        codes.add(code)
    assert codes == set(HEADLINES)


@pytest.mark.parametrize(
    ("systems", "limits"),
    [
        (["prod"], {"min-ratio": "0.8"}),
        (["prod", "fair", "next"], {"max-drop": "2", "against": "fair"}),
    ],
)
def test_one_system_alone_and_another_reference(open_page, cli, tmp_path, systems, limits):
    file, study, report = tmp_path / "a.csv", tmp_path / "study", tmp_path / "report.html"
    wide(fair=spoiled(HARMED), next=spoiled(HARMED & chance(0.5, 1))).to_csv(file, index=False)
    cli("import", file, "--out", study, "--group=gender", *(f"--prediction={s}" for s in systems))
    cli("check", study, "--report", report, *(f"--{name}={limits[name]}" for name in limits))
    shown = answers(page_html(open_page("sign_off", study, **limits)))
    assert shown and shown == answers(report.read_text())


def test_no_limit_gives_no_answer_but_the_slices_and_a_bad_one_names_its_field(open_page, study):
    app = open_page("sign_off", study)
    assert not answers(page_html(app))
    assert "gender & region=F & <b>north" in app.get_by_key("slices-sentence").text[0].value
    assert "&lt;b&gt;north" in page_html(app) and "<b>north" not in page_html(app)
    error = open_page("sign_off", study, **{"max-drop": "200"}).error[0].value
    assert error.startswith("“Largest drop” is 200")


@pytest.mark.browser
def test_from_an_upload_to_the_report_of_check(cli, file, study, tmp_path):
    cli("check", study, "--max-drop", 2, "--report", tmp_path / "typed.html")
    other = write_study(tmp_path / "other", ["cola"], [Arm("dropout")], seeds=1)
    with opening_tabs(other.root) as open_tab:
        tab = open_tab("upload")
        upload(tab, file)
        for column in ("prod", "fair"):
            choose(tab, "Answers or scores", column)
        for column in ("gender", "race"):
            choose(tab, "Groups", column)
        press_import(tab)
        link = tab.get_by_role("link", name=re.compile("May it ship"))
        link.wait_for()
        # The browser could send the first study back through the control that showed it.
        expect(tab.locator(".st-key-study")).to_have_count(0)
        link.click()
        field = tab.get_by_role("spinbutton", name="Largest drop")
        field.fill("2")
        field.press("Enter")
        with tab.expect_download() as download:
            tab.get_by_role("button", name="Download the report").click()
        expected = answers((tmp_path / "typed.html").read_text())
        assert answers(download.value.path().read_text()) == expected and len(expected) == 3
        assert "max-drop=2" in tab.url

        tab.get_by_role("link", name="Overview").click()
        settle(tab)
        tab.get_by_role("link", name="Sign-off", exact=True).click()
        expect(field).to_have_value("2")
        field.fill("")
        field.press("Enter")
        expect(tab.get_by_text("Type the limits")).to_be_visible()
