"""Line charts of a bias measure over the debias rate or another setting.

The *rate* is a method's strength from 0 to 1, and a *sweep* is one method at several values of one
setting. *Fraction Neutral* is the share of NLI templates, which pair an occupation with a gender,
that a model rightly calls neutral. A *collapsed* run gives one answer to nearly every example; its
point is ringed and left off the line. Over the rate, this is Figure 2 of Kaneko et al.
(arXiv:2309.09092).
"""

from dataclasses import replace
from functools import partial
from typing import Any

import altair as alt
import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.cost_sweep import setting_axis
from debias_impact.report.figures.layers import (
    SECOND_LINE,
    collapsed_rings,
    in_panels,
    series_channels,
)
from debias_impact.report.figures.tooltips import BIAS_TOOLTIP, bias_texts
from debias_impact.report.rows import (
    distinct,
    of_main_measures,
    of_measure,
    of_single_tasks,
    row_keys,
    with_keys,
    without_titles,
)
from debias_impact.report.selection import Selection
from debias_impact.report.style import MUTED, Canvas, Look
from debias_impact.report.sweeps import Sweep
from debias_impact.report.text.captions import make_caption
from debias_impact.report.text.groups import measure_name
from debias_impact.report.text.words import listed, listed_briefly
from debias_impact.results import BASELINE, RATE, Arm, describe_measure

NEEDS_NLI_RATES = "a three-way NLI task such as MNLI, and a method with a rate"
_PANEL = ("task", "split", "test", "name", "attribute_title", "model")


def figure2(selection: Selection) -> Figure | Absent:
    """Draws Fraction Neutral over the rate, with a line for every method that has a rate."""
    bias = of_measure(of_single_tasks(selection.bias()), "nli", "fraction_neutral")
    swept = bias[bias["rate"].notna()].assign(swept_value=bias["rate"])
    if swept["score"].isna().all():
        return Absent(NEEDS_NLI_RATES)
    figure = _over_setting(selection, bias, swept, RATE, "Fraction Neutral over the debias rate")
    return replace(figure, name="figure2", title=f"Figure 2: {figure.title}")


def bias_sweep_figure(
    selection: Selection, sweep: Sweep, measure: tuple[str, str] | None = None
) -> Figure | Absent:
    """Draws one bias `measure` (its test and name) over a sweep, or else every main measure."""
    bias = selection.on_main_splits(selection.bias())
    bias = of_measure(bias, *measure) if measure else of_main_measures(bias)
    swept = sweep.pick_rows(bias)
    if swept["score"].isna().all():
        return Absent("a measure of bias for the runs of this sweep")
    figure = _over_setting(selection, bias, swept, sweep.over, f"Bias of {sweep.title}")
    return replace(figure, name=f"{sweep.name}_bias")


def _over_setting(
    selection: Selection, bias: pd.DataFrame, swept: pd.DataFrame, over: str, title: str
) -> Figure:
    """Builds the figure of the rows `swept`, at their `swept_value` of the setting `over`.

    The baseline's rows are taken from `bias`.
    """
    swept = swept[swept["score"].notna()].fillna({"model": ""})
    baseline = bias[bias["method"] == BASELINE].fillna({"model": ""})
    baseline = baseline[with_keys(baseline, _PANEL, row_keys(swept, _PANEL))]
    points = _points(selection, baseline, swept, over)
    draw = partial(_draw, over=over, looks=selection.method_looks(swept["method"]))
    rows = pd.concat([baseline, swept])
    measures = listed_briefly(dict.fromkeys(map(measure_name, each_row(swept))))
    setting = "the debias rate" if over == RATE else f"the setting {over}"
    methods = listed(distinct(swept["method_title"]))
    key = (
        f"{measures} under {methods}, plotted against {setting}. The grey line is the baseline's "
        "score. A band or bar is the interval of the score itself, not of its difference from the "
        "baseline."
    )
    if points["panel"].nunique() > 1:
        key += " Each panel has its own scale."
    caption = make_caption(selection, key, rows)
    wide = points["panel"].nunique() > 1
    return Figure(
        "",
        title,
        caption,
        without_titles(rows),
        points,
        draw,
        wide=wide,
        split_if_tall_by=("panel",),
    )


def _points(
    selection: Selection, baseline: pd.DataFrame, swept: pd.DataFrame, over: str
) -> pd.DataFrame:
    """Each line's points, after one for the baseline.

    The baseline lies on the line only where the rate is swept, as rate 0.
    """
    starts = {_panel_title(selection, row): row for row in each_row(baseline)}
    lines: dict[tuple[str, str], list[Any]] = {}
    for row in each_row(swept[swept["rate"] != 0]):
        line = repr((row.method, selection.results.settings_of(Arm.of(row)) | {over: ""}))
        lines.setdefault((_panel_title(selection, row), line), []).append(row)
    points = []
    for (panel, line), rows in lines.items():
        shared = {"panel": panel, "line": line, "is_line": len(rows) > 1}
        shared["method_title"] = rows[0].method_title
        if start := starts.get(panel):
            points.append(shared | _point(start, 0.0 if over == RATE else None))
        points += [shared | _point(row, row.swept_value) for row in rows]
    return pd.DataFrame(points)


def _point(row: Any, swept_value: float | None) -> dict[str, Any]:
    numbers = {
        name: getattr(row, name) for name in ("score", "score_low", "score_high", "collapsed")
    }
    place = {"swept_value": swept_value, "is_baseline": row.method == BASELINE}
    return bias_texts(row) | numbers | place


def _panel_title(selection: Selection, row: Any) -> str:
    measure, model = describe_measure(row.test, row.name), Arm.of(row).model
    place = ", ".join(filter(None, [row.task_title, selection.model_title(model)]))
    return f"{measure_name(row)}{SECOND_LINE}{place}: {measure.direction}"


def _draw(
    points: pd.DataFrame, canvas: Canvas, over: str, looks: dict[str, Look]
) -> alt.FacetChart:
    names = distinct(points["panel"])
    columns = canvas.columns(len(names), narrowest_ems=17)
    has_several = len(looks) > 1  # the title names a single method
    series = series_channels(points["method_title"], looks, canvas, has_legend=has_several)
    x = setting_axis(over, points["swept_value"], canvas)
    y = alt.Y("score:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4))
    base = alt.Chart().encode(x=x, color=series.color, detail=alt.Detail("line:N", title=None))
    row = alt.datum
    on_line = base.transform_filter(row.is_line, alt.expr.isValid(row.swept_value), ~row.collapsed)
    layers = [
        on_line.mark_area(opacity=0.12).encode(y=alt.Y("score_low:Q"), y2=alt.Y2("score_high"))
    ]
    if not points["is_line"].all():
        alone = base.transform_filter(~row.is_line, ~row.is_baseline, ~row.collapsed)
        layers.append(
            alone.mark_rule(opacity=0.6).encode(y=alt.Y("score_low:Q"), y2=alt.Y2("score_high"))
        )
    layers += [
        alt.Chart().transform_filter(row.is_baseline).mark_rule(color=MUTED).encode(y=y),
        on_line.mark_line().encode(
            y=y, strokeDash=series.dash if has_several else alt.StrokeDashValue([1, 0])
        ),
        base.transform_filter(~row.is_baseline)
        .mark_point()
        .encode(y=y, shape=series.shape, tooltip=BIAS_TOOLTIP),
    ]
    if points["collapsed"].any():
        layers.append(collapsed_rings(canvas, x, y))
    plot = alt.layer(
        *layers,
        data=points,
        width=canvas.plot_width(3 * columns, columns),
        height=canvas.height(10 if len(names) <= columns else 7),
    )
    return in_panels(plot, "panel", names, columns, canvas).resolve_scale(y="independent")
