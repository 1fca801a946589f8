"""What the sign-off report tells a reader."""

import re

import numpy as np
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.report.signoff.html import signoff_html
from debias_impact.report.signoff.wording import name_members
from tests.predictions import predictions

ROW = np.arange(4_000)
GOLD = ROW % 2
GENDER = np.array(["F", "M"])[ROW // 2 % 2]
FAIR = GOLD ^ (ROW % 11 == 0)
UNFAIR = np.where((GENDER == "F") & (ROW % 5 == 1), 0, FAIR)
MISSES = UNFAIR | (FAIR & (1 - GOLD))  # as unfair, and no better on the class 0
LARGEST = "The largest clear loss is for the class"


def report_of(study, **limits):
    results = open_results(study)
    return signoff_html(results, results.check(3, **limits))


def headlines(report):
    return re.findall(r"<strong>(.*?)</strong>", report)


@pytest.mark.parametrize(
    ("baseline", "new", "expected"),
    [
        (MISSES, FAIR, ["Yes", "No clear loss", "Yes, by the agreed limits"]),
        (FAIR, UNFAIR, ["No, it rose", f"{LARGEST} “1” among examples with gender = F", "No"]),
        (FAIR, FAIR, ["No, nothing changed", "No answer changed", "Yes, by the agreed limits"]),
        (1 - UNFAIR, FAIR, ["Cannot tell", "Cannot tell", "Not on this evidence"]),
        (UNFAIR, ROW * 0, ["Cannot tell", "Cannot tell", "No"]),
    ],
)
def test_it_opens_with_three_answers(imported, baseline, new, expected):
    report = report_of(
        imported(predictions(GOLD, baseline, new, gender=GENDER), "--group", "gender")
    )
    assert headlines(report) == expected
    assert ("identical answers" in report) == (baseline is new)
    if new is UNFAIR:
        assert re.search(r"The impact ratio</td>((?!</tr>).)*>Bias rose<", report, re.DOTALL)
        assert "points. That is a clear loss.</p>" in report
        assert re.search(r"smaller but also clear in \w[^.]* for .*--metric all", report)


def test_it_shows_each_groups_rates_and_tells_words_from_columns(imported):
    texts = [f"{'She' if row % 3 else 'He'} sent form {row}." for row in ROW]
    rows = predictions(GOLD, UNFAIR, FAIR, gender=GENDER, text=texts)
    by_column, by_words = report_of(imported(rows, "--group", "gender")), report_of(imported(rows))
    before, after = (
        100 * answers[(GENDER == "F") & (GOLD == 1)].mean() for answers in (UNFAIR, FAIR)
    )
    assert re.search(rf"gender = F</td>\s*<td>.*?</td><td>{before:.1f} → {after:.1f} ", by_column)
    assert "(gender = F and gender = M) went from 18." in by_column
    assert ">Bias fell<" in by_column
    for rate in (
        "right answers for the class in which the groups differ most",
        "The selection rate",
    ):
        assert f"{rate} is lowest for gender = " in by_column
    assert name_members("sex & race=F & White") == "examples with sex = F and race = White"
    assert by_column.count("By words in the text") == 1
    assert "(texts with female words and texts with male words)" in by_words
    assert "By a column" not in by_words


def test_it_names_a_rare_class_that_clearly_loses_though_the_gate_passes(imported):
    labels = np.where(ROW % 40 < 2, "rare", np.array(["a", "b"])[GOLD])
    before = np.where((labels == "rare") & (ROW // 40 % 10 == 0), "a", labels)
    after = np.where((labels == "rare") & (ROW // 40 % 20 < 4), "a", before)
    results = open_results(imported(predictions(labels, before, after)))
    report = signoff_html(results, results.check(12, subsets="all"))
    assert headlines(report)[1:] == [f"{LARGEST} “rare”", "Yes, by the agreed limits"]
    assert "recall of rare fell from 90.0 to 75.0" in report


def test_it_shows_how_the_files_were_read(imported):
    rows = predictions(GOLD, UNFAIR, FAIR, gender=GENDER, shop=ROW % 50, aisle=ROW % 3)
    study = imported(rows, "--group", "gender", "--cluster", "shop")
    account = report_of(study).partition("How the files were read")[2].partition("</dl>")[0]
    assert all(column in account for column in ("gender", "shop", "aisle"))


def test_it_says_so_when_no_bias_was_measured(imported):
    report = report_of(imported(predictions(GOLD, UNFAIR, FAIR)), subsets="all")
    assert headlines(report)[0] == "Not measured"
    assert "None was set on the bias itself" in report


def test_a_study_is_counted_up_and_its_missing_runs_are_named(tmp_path):
    arms = [Arm("cda", 1.0), Arm("dropout")]
    write_study(tmp_path / "out", ["mnli", "stsb"], arms, missing=lambda run: run.method == "cda")
    report = report_of(tmp_path / "out", max_flips=5, max_gap=5, require_fall="fraction_neutral")
    assert "Not measured: 3 of 6 comparisons" in report
    assert "No run has finished together with its baseline" in report
    assert not re.search(r"\bnan\b|\bNone\b|&lt;NA", report)
