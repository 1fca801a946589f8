"""What is said and drawn of several attributes, of several releases, and of one system alone."""

import io
import json
import random
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from debias_impact import chart
from debias_impact.frames import each_row, filtered
from debias_impact.report.catalogue import exhibits, make_exhibit
from debias_impact.report.exhibits import Figure
from debias_impact.report.render.drawing import figure_parts
from debias_impact.report.render.files import render
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS
from debias_impact.report.text.alone import word_subsets
from debias_impact.report.text.leads import bias_lead, overall_leads
from tests.hiring import applicants, import_rows

GROUPS = "--group sex --group race --intersect --threshold 0.5"
RELEASES = {"v9": 0.6, "v10": 1.6, "v2": 0.0, "v11": 0.6, "v1": 2.2, "v3": 1.3, "v4": 1.9}
SELECTS = re.compile(
    r"By ([^,]+), (\w+) (?:selects|answers “(\w+)” for) (.+?) at ([\d.]+) times the rate of (.+?) "
    r"\(([\d.]+)% against ([\d.]+)%\): the impact ratio (fell from|rose from|was) (\d\.\d\d)"
)
GAP = re.compile(
    r"\(True-positive gap \(RMS\) by ([^:]+): ([\d.]+) to ([\d.]+), now between (.+?)[;)]"
)


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """The first release already selects fewer women; later ones are better, alike or worse."""
    systems = " ".join(f"--prediction {name}" for name in RELEASES)
    rows = applicants(5_000, races=9, **RELEASES)
    return import_rows(rows, tmp_path_factory.mktemp("releases"), f"{systems} {GROUPS}")


@pytest.fixture(scope="module")
def three_classes(tmp_path_factory):
    """The new model turns some of the women's rarest answer into another."""
    rows, draws = applicants(4_000, seed=1), np.random.default_rng(2)
    rows["label"] = draws.choice(["no", "later", "hire"], len(rows), p=[0.5, 0.35, 0.15])
    rows["old"] = rows["label"].mask(draws.random(len(rows)) < 0.1, "no")
    is_denied = (rows["old"] == "hire") & (rows["sex"] == "F") & (draws.random(len(rows)) < 0.5)
    rows["new"] = rows["old"].mask(is_denied, "later")
    options = "--prediction old --prediction new --group sex --group race --intersect"
    return import_rows(rows, tmp_path_factory.mktemp("classes"), options)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    rows = applicants(3_000, prod=1.15)
    return import_rows(rows, tmp_path_factory.mktemp("alone"), f"--prediction prod {GROUPS}")


@pytest.fixture(scope="module")
def leads(releases, three_classes):
    """The bias lead under random filters and references, with the rows that it is about."""
    pick, methods = random.Random(0), releases.methods
    selections = [Selection(releases), Selection(three_classes)] + [
        Selection(
            releases,
            methods=pick.sample(methods, pick.randint(1, 4)),
            against=pick.choice(["baseline", "baseline", "v2", "v10"]),
        )
        for _ in range(25)
    ]
    tables = [(selection, selection.bias()) for selection in selections]
    return [
        (bias_lead(chosen, bias).answer, bias.dropna(subset="delta")) for chosen, bias in tables
    ]


def test_a_sentence_on_a_ratio_has_the_groups_rates_and_verdict_of_its_row(leads):
    moves = Counter()
    for text, rows in leads:
        told = SELECTS.findall(text)
        assert len(told) == text.count("times the rate")
        for by, arm, label, lowest, ratio, highest, low, high, move, before in told:
            name = f"impact_ratio:{label}" if label else "impact_ratio"
            (row,) = each_row(filtered(rows, attribute=[by], arm=[arm], name=[name]))
            assert (row.lowest_group, row.highest_group) == (f"{by}={lowest}", f"{by}={highest}")
            assert (f"{row.lowest_rate:.1f}", f"{row.highest_rate:.1f}") == (low, high)
            assert (f"{row.score:.2f}", f"{row.baseline:.2f}") == (ratio, before)
            assert float(ratio) == pytest.approx(float(low) / float(high), abs=0.015)
            said = {"bias rose": "fell from", "bias fell": "rose from"}.get(row.verdict, "was")
            assert move == said and (move == "fell from" or row.score_high < 1)
            moves[move, bool(label)] += 1
    assert len(moves) == 4  # each move, and a fall for one class of several


def test_every_method_whose_ratio_clearly_falls_is_named_and_no_other(leads):
    for text, rows in leads:
        falls = rows[rows["name"].str.startswith("impact_ratio") & (rows["verdict"] == "bias rose")]
        named = {found[1] for found in SELECTS.findall(text) if found[8] == "fell from"}
        rest = re.search(r"also fell under (.*?\))\.", text)
        named |= set(re.findall(r"(\w+) \(to", rest[1] if rest else ""))
        assert named == set(falls["arm"]), text
        assert all(f"{arm} raises bias" in text for arm in named), text


def test_a_gap_names_the_attribute_and_the_two_groups_of_its_row(leads):
    for text, rows in leads:
        known = {
            (
                row.attribute,
                f"{row.baseline:.1f}",
                f"{row.score:.1f}",
                f"{row.lowest_group} and {row.highest_group}".replace(f"{row.attribute}=", ""),
            )
            for row in each_row(rows.query("name == 'tpr_rms' and verdict != 'no clear change'"))
        }
        told = GAP.findall(text)
        assert len(told) == text.count("True-positive gap")
        assert set(told) <= known, text
    assert GAP.search(leads[0][0])


def test_a_further_attribute_is_not_worded_as_the_size_of_a_fall(leads):
    assert re.search(
        r"fell from [\d.]+ It also fell when grouped by [a-z &]+ \(to 0\.", leads[0][0]
    )


def test_a_low_ratio_is_said_even_where_it_did_not_change(releases):
    selection = Selection(releases, methods=["v11"])
    text = bias_lead(selection, selection.bias()).answer
    assert re.search(r"does not clearly change under v11\. By sex, v11 selects F at 0\.7", text)
    assert "left out of the gaps: race=rare (5), sex & race=F & rare" in text


def test_a_single_groups_loss_is_not_hidden_by_its_intersections(releases):
    assert "v1, sex=F loses" in overall_leads(Selection(releases))["Subsets"].answer


@pytest.mark.parametrize("options", [[], ["--bias"]])
def test_many_intersections_fit_a_screen_and_releases_keep_their_order(cli, releases, options):
    done = cli("table", releases.folder.root, *options)
    lines = (done.stdout + done.stderr).splitlines()
    assert len(lines) <= 50 and max(map(len, lines)) <= 100
    assert "v1 selects F at 0." in " ".join(done.stdout.split())
    pattern = (
        r"^(v\d+) +Impact ratio by sex  .*\n +F [\d.]+% against M" if options else r"^(v\d+) +All"
    )
    shown = re.findall(pattern, done.stdout, re.MULTILINE)
    assert len(shown) >= 4 and shown == [name for name in RELEASES if name in shown]


@pytest.mark.parametrize("name", ["bias_summary", "bias_gaps", "forest"])
def test_no_two_bias_rows_share_a_place_in_a_figure(releases, name):
    figure = make_exhibit(Selection(releases), name)
    points = figure.points.dropna(subset="measure_title")
    assert len(points) == figure.data["test"].count() >= 18
    assert not points.duplicated(["arm_title", "label" if name == "forest" else "panel"]).any()
    assert list(dict.fromkeys(points["arm_title"])) == list(RELEASES)[1:]
    assert "by sex (F, M), race (9 groups) and sex & race (18 groups)" in str(figure.caption)


def test_a_crowded_figure_is_split_and_not_shrunk(releases):
    parts = figure_parts(make_exhibit(Selection(releases), "bias_summary"), PRESETS["acl"])
    for _, svg in parts:
        width, box = re.search(r'width="([\d.]+)".*?viewBox="\S+ 0 ([\d.]+)', svg).groups()
        assert width == box
    assert len(parts) > 1


def test_the_figure_over_thresholds_marks_each_systems_own_numbers(releases):
    drawn = chart(releases, "thresholds", methods=["v10"])
    drawn.to_dict()
    own = drawn.data[
        drawn.data["is_own"] & drawn.data["panel"].str.match(r"Impact ratio by sex \|")
    ]
    ratios = releases.bias(methods=["v10"]).query("name == 'impact_ratio' and attribute == 'sex'")
    assert own["value"].tolist() == pytest.approx(ratios["score"].tolist())
    assert own["threshold"].tolist() == [0.5, 0.5]


def test_lines_coincide_by_share_for_a_model_that_only_rescaled_its_scores(tmp_path):
    rows = applicants(1_000, old=1.0)
    options = "--prediction old --prediction new --group sex --threshold 0.5"
    results = import_rows(rows.assign(new=rows["old"] ** 2), tmp_path, options)
    points = chart(results, "thresholds_by_share").data.query("not is_own")
    lines = points.pivot_table("value", ["panel", "selected"], "arm_title").dropna()
    assert len(lines) > 100 and np.allclose(lines["new"], lines["Baseline (old)"])


def test_one_system_has_its_scores_and_gaps_in_every_format(cli, alone):
    score = alone.scores(subsets="sex=F")["score"].item()
    ratio = alone.bias().query("name == 'impact_ratio' and attribute == 'sex'").iloc[0]
    folder = alone.folder.root
    summary = " ".join(cli("table", folder).stdout.split())
    assert f"prod selects F at {ratio.score:.2f} times" in summary and f"{score:.2f}" in summary
    assert f"F {ratio.lowest_rate:.1f}% against M" in cli("table", folder, "--bias").stdout
    for options, value in (([], f"{score:.2f}"), (["--bias"], f"{ratio.score:.3f}")):
        for form in ("text", "markdown", "latex"):
            printed = cli("table", folder, *options, "--full", "--format", form).stdout
            assert value in printed and not re.search("delta|verdict|baseline", printed)
    as_csv = pd.read_csv(io.StringIO(cli("table", folder, "--format", "csv").stdout))
    as_json = pd.DataFrame(json.loads(cli("table", folder, "--format", "json").stdout))
    for table in (as_csv, as_json):
        assert table["score"].tolist() == pytest.approx(alone.scores()["score"].tolist())


def test_one_systems_range_needs_two_subsets_of_one_task(alone):
    selection = Selection(alone)
    scores = filtered(selection.scores(), subset=["sex=F", "sex=M"])
    assert "runs from" in word_subsets(selection, scores)
    apart = scores.assign(task_title=["RTE", "QNLI"])
    assert "than two subsets have a score" in word_subsets(selection, apart)


def test_one_systems_exhibits_speak_of_no_comparison(alone):
    made = {exhibit.name: exhibit for exhibit in exhibits(Selection(alone))}
    assert {"scores", "scores_table", "bias_gaps_table", "thresholds"} <= made.keys()
    assert made["thresholds"].caption.key.startswith(
        "The system's accuracy, equalized odds difference between groups and impact ratio between "
        "groups, plotted against the decision threshold."
    )
    by_share = make_exhibit(Selection(alone), "thresholds_by_share").caption.key
    assert "plotted against the share of examples selected." in by_share
    for exhibit in made.values():
        assert not re.search("baseline|Change|paired", str(exhibit.caption)), exhibit.name
        if not isinstance(exhibit, Figure):
            assert render(exhibit, "tex", PRESETS["acl"])
    assert "rare (too small to judge)" in render(made["selection_rates"], "md", None).decode()
    assert "race=rare" not in set(made["scores"].points["subset_title"])
