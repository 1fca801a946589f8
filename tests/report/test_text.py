import csv
import html
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from debias_impact.report.exhibits import Caption, Table
from debias_impact.report.render.escaping import escape_latex, marked_html
from debias_impact.report.render.files import render
from debias_impact.report.render.tabular import html_table, latex_table, markdown_table
from debias_impact.report.style import PRESETS
from debias_impact.report.text.words import number

AWKWARD = ["a_b & 50%", "<b>x</b>", "**x**", "=1+1"]
SYNTAX = st.text("ab1 \\`*_[]()<>|$~&#!;-+=/", min_size=1).map(lambda text: " ".join(text.split()))


def cells_of(table_html):
    return [html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", table_html)]


@given(SYNTAX)
def test_a_markdown_reader_gives_back_the_text(text):
    markdown = markdown_table(pd.DataFrame({"name": [text, *AWKWARD]}))
    page = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    assert cells_of(page) == [text, *AWKWARD]


def test_html_holds_no_markup_from_the_text():
    assert cells_of(html_table(pd.DataFrame({"name": AWKWARD}))) == AWKWARD
    assert marked_html("<i>she</i>", [(3, 6)]) == "&lt;i&gt;<mark>she</mark>&lt;/i&gt;"


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a_b & 50%", r"a\_b \& 50\%"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("<b>", r"\textless{}b\textgreater{}"),
        ("[1]\n\n*", "{[}1] {*}"),
        ("λ ≥ 1 🚀 é", r"$\lambda$ $\geq$ 1 {[}rocket] é"),
        ("女", r"\ifdefined\Umathchar 女\else {[}U+5973]\fi{}"),
    ],
)
def test_latex_escaping(text, latex):
    assert escape_latex(text) == latex


def test_csv_holds_no_formula_and_keeps_negative_numbers():
    data = pd.DataFrame({"method": ["=1+1"], "delta": [-1.5]})
    written = render(Table("t", "", Caption(""), data, [data]), "csv", PRESETS["acl"]).decode()
    assert list(csv.reader(io.StringIO(written)))[1] == ["'=1+1", "-1.5"]


@pytest.mark.parametrize(
    ("value", "text"), [(-5, "−5.00"), (0.5, "+0.50"), (-0.001, "0.00"), (float("nan"), "–")]
)
def test_numbers(value, text):
    assert number(value, "+.2f") == text


def test_a_plain_frame_as_latex():
    frame = pd.DataFrame({"task": ["cola"], "n": [1043], "delta": [-1.356], "p": [0.0002]})
    latex = latex_table(frame)
    assert r"\begin{tabular}{lrrr}" in latex
    assert r"cola & 1,043 & $-$1.36 & \textless{}0.001 \\" in latex


def test_a_long_table_continues_in_further_floats_and_loses_no_row():
    frame = pd.DataFrame({"task": [f"task{index}." for index in range(100)]})
    latex = render(
        Table("long", "", Caption("Caption."), frame, [frame]), "tex", PRESETS["acl"]
    ).decode()
    assert latex.count(r"\begin{table}") == 2
    assert latex.count(r"\label") == 1
    assert re.findall(r"task\d+\.", latex) == frame["task"].tolist()
