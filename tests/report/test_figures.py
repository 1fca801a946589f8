import re
from dataclasses import replace

import altair as alt
import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.report import style
from debias_impact.report.catalogue import make_exhibit
from debias_impact.report.exhibits import Caption, Figure
from debias_impact.report.figures.cost_sweep import cost_sweep_figure
from debias_impact.report.figures.heat_map import heat_map
from debias_impact.report.render.drawing import figure_svg
from debias_impact.report.render.files import render
from debias_impact.report.rows import at_highest_rate
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS
from debias_impact.report.sweeps import find_sweeps

ACL = PRESETS["acl"]


def scatter(points):
    data = pd.DataFrame({"x": range(points)})

    def draw(rows, canvas):
        return alt.Chart(rows, width=canvas.plot_width(1)).mark_tick().encode(x="x:Q")

    return Figure("scatter", "", Caption(""), data, data, draw)


def test_text_survives_a_font_that_is_not_installed():
    assert b"/FontFile" in render(scatter(3), "pdf", replace(ACL, font="No Such Font"))


def test_long_names_that_differ_at_their_end_stay_apart(planted):
    long = "a subset with a very long name, which goes on and on and ends in "
    cells = planted.table().replace({"subset_title": {"Male": f"{long}A.", "Female": f"{long}B."}})
    cells = cells[(cells["task"] == "cola") & (cells["rate"] == 0.5)]
    texts = re.findall(r">([^<]+)</text>", figure_svg(heat_map(planted, cells), ACL))
    assert "CDA r=0.5" in texts
    assert [text[-5:] for text in texts if text.startswith("a subset")] == ["in B.", "in A."]
    (delta,) = cells.loc[cells["subset"] == "male", "delta"]
    assert f"−{-delta:.1f}" in texts


def test_right_is_less_biased_whether_the_ideal_is_high_or_low(planted):
    """CDA raises Fraction Neutral toward 1, and lowers the flip rate toward 0."""
    cda = Selection(planted.results, ["mnli"], ["cda"])
    points = make_exhibit(cda, "bias_summary").points.set_index("measure_title")
    rows = cda.on_main_splits(cda.bias()).query("rate == 1").set_index("name")
    neutral, flips = rows.loc["fraction_neutral"], rows.loc["flip_rate"]
    assert neutral.delta > 0 > flips.delta
    assert points.loc[["Fraction Neutral", "Flip rate (%)"], "value"].tolist() == pytest.approx(
        [100 * neutral.delta / (1 - neutral.baseline), -100 * flips.delta / flips.baseline]
    )


def test_the_heat_map_sets_only_clear_cells_in_bold(planted):
    cells = at_highest_rate(planted.table())
    svg = figure_svg(heat_map(planted, cells), ACL)
    bold = re.findall(r'font-weight="bold"[^>]*>([−+][\d.]+)</text>', svg)
    clear = cells.loc[cells["verdict"].isin(["loss", "gain"]), "delta"]
    assert 0 < len(clear) < len(cells)
    assert sorted(bold) == sorted(f"{delta:+.1f}".replace("-", "−") for delta in clear)


def test_each_swept_setting_has_a_figure_with_the_tables_numbers(planted):
    by_rate, by_lambda = find_sweeps(planted)
    assert (by_rate.name, by_lambda.name) == ("figure1", "sweep2_adversarial_over_lambda")
    assert set(cost_sweep_figure(planted, by_lambda).data["swept_value"]) == {0.01, 1.0}
    plotted = cost_sweep_figure(planted, by_rate).data.set_index(
        ["task", "split", "subset", "rate"]
    )
    table = planted.results.table(methods=["cda"]).set_index(plotted.index.names)
    assert len(plotted) == 3 * 4 * 2
    assert plotted["delta"].equals(table.loc[plotted.index, "delta"])


def test_a_filter_never_changes_a_look(planted):
    narrowed = Selection(planted.results, methods=["adversarial"])
    assert (
        narrowed.method_looks(["adversarial"]).items()
        <= planted.method_looks(planted.methods).items()
    )


@pytest.mark.parametrize(
    ("fixed", "spare"),
    [
        (style.SUBSET_COLOURS, style.SPARE_SUBSET_COLOURS),
        (style.METHOD_COLOURS, style.SPARE_METHOD_COLOURS),
    ],
)
def test_series_differ_without_colour_too(fixed, spare):
    names = [*list(fixed)[:5], "mine", "yours", "theirs"]
    looks = style.assign_looks(names, fixed, spare)
    for feature in ("colour", "shape", "dash"):
        assert len({getattr(looks[name], feature) for name in names}) == len(names)


def test_a_figure_may_have_more_rows_than_altair_allows_a_notebook():
    assert figure_svg(scatter(5_001), ACL).count('aria-roledescription="tick"') == 5_001


@pytest.mark.parametrize("name", ["forest", "heatmap_gap"])
def test_a_subset_that_gains_less_than_the_whole_set_is_not_drawn_as_a_loss(uploaded, name):
    men = uploaded.table().set_index("subset").loc["gender=men"]
    assert men.delta > 0 and men.gap_verdict == "worse than all"
    svg = figure_svg(make_exhibit(uploaded, name), ACL)
    assert "Gains, but clearly less" in svg
    assert style.LOSS not in svg


def test_each_model_has_its_own_detectable_changes(tmp_path):
    write_study(tmp_path, ["cola"], [Arm("dropout")], 3, 600, models=["org/small", "org/large"])
    selection = Selection(open_results(tmp_path))
    figure = make_exhibit(selection, "detectable")
    own = selection.table().set_index(["model", "subset"])["detectable"]
    drawn = figure.data.set_index(["model", "subset"])["detectable"]
    assert drawn.to_dict() == own.to_dict()
    assert drawn["org/small", "all"] != drawn["org/large", "all"]
    assert {"small", "large"} <= set(re.findall(r">([^<]+)</text>", figure_svg(figure, ACL)))
