"""Figures of a binary classifier's score and group gaps at every decision threshold.

A *group gap* is a difference between groups in one model, such as in their true positive rates.
Each system, or *arm* (a method at one rate and setting), has a line, and a mark at the threshold of
its own answers (`is_own`). Two systems whose lines coincide differ only in where they cut. A fairer
one has a line of its own. Systems whose scores have different scales, such as logits and deciles,
cannot share an axis of thresholds, so each then gets its own panels.
"""

from functools import partial
from typing import NamedTuple

import altair as alt
import numpy as np
import pandas as pd

from debias_impact.frames import filtered
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.layers import SECOND_LINE, in_panels, series_channels
from debias_impact.report.rows import at_highest_rate, distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import (
    METHOD_COLOURS,
    SPARE_METHOD_COLOURS,
    Canvas,
    Look,
    assign_looks,
)
from debias_impact.report.text.captions import make_caption, name_metric
from debias_impact.report.text.groups import RATIO_MEANS
from debias_impact.report.text.words import listed
from debias_impact.report.titles import metric_title, short_measure_title
from debias_impact.results import BASELINE, Arm, describe_measure, gaps, is_binary


class Axis(NamedTuple):
    """A choice of x axis: the threshold itself, or the share of examples that it selects."""

    name: str  # of the figure
    title: str
    column: str
    label: str
    quantity: str  # what the axis shows, for the caption
    placing: str  # for the caption: how a threshold gets its place on the axis, if not by value
    reading: str  # for the caption: how to compare two systems


BY_THRESHOLD = Axis(
    "thresholds",
    "Score and gaps at every threshold",
    "threshold",
    "Threshold",
    "the decision threshold",
    "",
    "Systems whose lines coincide differ only in their threshold.",
)
BY_SHARE = Axis(
    "thresholds_by_share",
    "Score and gaps at every threshold, by the share selected",
    "selected",
    "Selected (%)",
    "the share of examples selected",
    "Each threshold is placed by the share of all examples that it selects.",
    "Systems whose lines coincide differ only in their threshold or in the scale of their scores.",
)
_ON_OWN_SCALES = (
    "The systems' scores have different scales, so each system has its own panels. To compare "
    "them on one axis, see the figure by the share selected."
)
_LEAST_SHARE_OF_AXIS = 1 / 3  # that each system's scores must span, to be drawn together
_MAIN_MEASURES = (gaps.EQUALIZED_ODDS, gaps.IMPACT_RATIO)  # those that `check` limits by default
_MOST_POINTS = 5_000  # Altair refuses a larger table in a notebook
_POINT = ["arm_title", "threshold", "selected", "is_own"]
_TOOLTIP = [
    alt.Tooltip("arm_title:N", title="Method"),
    alt.Tooltip("threshold:Q", title="Own threshold", format=".4~g"),
    alt.Tooltip("selected:Q", title="Selected (%)", format=".1f"),
    alt.Tooltip("value:Q", title="Value", format=".2f"),
]


def thresholds_figure(
    selection: Selection, axis: Axis = BY_THRESHOLD, measure: str | None = None
) -> Figure | Absent:
    """Draws, per task, a panel for the score and one per attribute (such as sex) and measure.

    Without `measure`, those are the equalized odds difference and the impact ratio.
    """
    rows = _rows(selection)
    if rows.empty:
        return Absent("a task with two classes, and probabilities or scores")
    measures = [name for name in ([measure] if measure else _MAIN_MEASURES) if rows[name].count()]
    are_apart = axis == BY_THRESHOLD and _have_different_scales(rows)
    points = _thinned(_points(selection, rows, measures, are_apart=are_apart), axis)
    key = _describe(selection, rows, measures, axis, are_apart=are_apart)
    return Figure(
        axis.name,
        axis.title,
        make_caption(selection, key, rows, intervals="none"),
        without_titles(rows),
        points,
        partial(_draw, axis=axis, looks=_looks(selection, rows)),
        wide=points["panel"].nunique() > 1,
        split_if_tall_by=("quantity", "panel"),
    )


def _have_different_scales(rows: pd.DataFrame) -> bool:
    """Whether some system's thresholds would fill only a small part of its task's axis."""
    spans = rows.groupby(["task", "arm"])["threshold"].agg(np.ptp)
    shares = spans / rows.groupby("task")["threshold"].agg(np.ptp)
    return bool((shares < _LEAST_SHARE_OF_AXIS).any())


def _describe(
    selection: Selection, rows: pd.DataFrame, measures: list[str], axis: Axis, *, are_apart: bool
) -> str:
    """The caption's sentences on what is drawn and how to read it."""
    drawn = [name_metric(selection, rows), *map(_name_measure, measures)]
    has_several = rows["arm"].nunique() > 1
    subject = "Each system" if has_several else "The system"
    score = "probability of" if rows["is_probability"].all() else "score, as imported, for"
    sentences = [
        f"{subject}'s {listed(drawn)}, plotted against {axis.quantity}.",
        f"It selects the examples whose {score} the positive class reaches the threshold.",
        "The mark is at its own answers.",
        axis.placing,
    ]
    if has_several:
        sentences.append(_ON_OWN_SCALES if are_apart else axis.reading)
    sentences.append("The lines have no intervals, and are noisy where few examples are selected.")
    if measures:
        sentences.append("Every gap closes where all are selected.")
    if gaps.IMPACT_RATIO in measures:
        sentences.append(RATIO_MEANS)
    runs = filtered(selection.runs(), task=distinct(rows["task"]), state=["done", "partial"])
    if set(at_highest_rate(runs)["arm"]) - set(rows["arm"]):
        sentences.append("Systems without probabilities or scores are not drawn.")
    return " ".join(filter(None, sentences))


def _name_measure(name: str) -> str:
    """Such as "impact ratio between groups"."""
    title = short_measure_title(describe_measure(gaps.GroupGaps.name, name).title)
    return f"{title[0].lower()}{title[1:]} between groups"


def _rows(selection: Selection) -> pd.DataFrame:
    """Scores and gaps by threshold, on each binary task's main split and at the highest rates."""
    results = selection.results
    tables = [
        selection.remember(
            ("thresholds", task.name), partial(results.thresholds, task.name, task.main_split)
        )
        for task in map(results.task, selection.tasks)
        if is_binary(task)
    ]
    if not any(map(len, tables)):
        return pd.DataFrame()
    return at_highest_rate(selection.narrow(pd.concat(filter(len, tables)), also=BASELINE))


def _points(
    selection: Selection, rows: pd.DataFrame, measures: list[str], *, are_apart: bool
) -> pd.DataFrame:
    """A row per panel, arm and threshold, with the `value` to draw.

    A `quantity`, such as the impact ratio by sex, has one `panel`, or one per arm if `are_apart`.
    Its y axis reaches from `bottom` to `top`. Those are the same for every attribute of a measure,
    so that mere noise looks small.
    """
    panels = []

    def add(some: pd.DataFrame, column: str, values: pd.Series, title: str, direction: str) -> None:
        place = [] if selection.has_no_task_name else [some["task_title"].iloc[0]]
        quantity = f"{title}{SECOND_LINE}{': '.join([*place, direction])}"
        ends = {"bottom": values.min(), "top": values.max()}
        points = some[_POINT].assign(quantity=quantity, panel=quantity, value=some[column], **ends)
        if are_apart:
            points["panel"] = [
                f"{title}{SECOND_LINE}{': '.join([*place, arm])}" for arm in some["arm_title"]
            ]
        panels.append(points)

    for _, of_task in rows.groupby("task_title", sort=False):
        metric = metric_title(of_task["metric"].iloc[0])
        scores = of_task.drop_duplicates(["arm", "threshold", "is_own"])
        add(scores, "score", scores["score"], metric[0].upper() + metric[1:], "higher is better")
        for attribute, some in of_task.groupby("attribute_title", sort=False):
            for name in measures:
                measure = describe_measure(gaps.GroupGaps.name, name)
                title = short_measure_title(measure.title) + f" by {attribute}" * bool(attribute)
                add(some, name, of_task[name], title, measure.direction)
    return pd.concat(panels, ignore_index=True).dropna(subset="value")


def _thinned(points: pd.DataFrame, axis: Axis) -> pd.DataFrame:
    """Downsamples the lines if there are too many points, to one per even step along the x axis."""
    if len(points) <= _MOST_POINTS:
        return points
    steps = max(_MOST_POINTS // points["is_own"].sum() - 2, 10)
    along = points.groupby("panel")[axis.column]
    low, high = along.transform("min"), along.transform("max")
    step = ((points[axis.column] - low) / (high - low) * steps).round()
    is_repeat = points.assign(step=step).duplicated(["panel", "arm_title", "is_own", "step"])
    return points[~is_repeat]


def _looks(selection: Selection, rows: pd.DataFrame) -> dict[str, Look]:
    """Each arm's colour and marker by its title: its method's, unless a method has several."""
    arms = {row.arm_title: Arm.of(row) for row in rows.drop_duplicates("arm").itertuples()}
    titles = selection.arm_titles(rows)
    if len({arm.method for arm in arms.values()}) < len(arms):
        colours = (*METHOD_COLOURS.values(), *SPARE_METHOD_COLOURS)
        return assign_looks(titles, {}, colours)
    looks = selection.method_looks(rows["method"])
    return {title: looks[selection.method_title(arms[title].method)] for title in titles}


def _draw(
    points: pd.DataFrame, canvas: Canvas, axis: Axis, looks: dict[str, Look]
) -> alt.FacetChart:
    names = distinct(points["panel"])
    columns = canvas.columns(len(names), narrowest_ems=18)
    systems = len(names) // points["quantity"].nunique()  # side by side, if each has its panels
    if systems <= canvas.columns(systems, narrowest_ems=12) and columns % systems:
        columns = max(columns // systems, 1) * systems
    series = series_channels(points["arm_title"], looks, canvas)
    x = alt.X(
        f"{axis.column}:Q",
        title=axis.label,
        scale=alt.Scale(zero=axis == BY_SHARE, nice=axis == BY_SHARE),
        axis=alt.Axis(tickCount=4, format="~f"),
    )
    scale = alt.Scale(zero=False, nice=False, padding=canvas.ems(0.6))
    y = alt.Y("value:Q", title=None, scale=scale, axis=alt.Axis(tickCount=4))
    base = alt.Chart().encode(x=x, y=y, color=series.color)
    lines = base.transform_filter(~alt.datum.is_own).mark_line().encode(strokeDash=series.dash)
    own = (
        base.transform_filter(alt.datum.is_own)
        .mark_point(size=canvas.ems(0.95) ** 2, stroke="white", strokeWidth=canvas.ems(0.08))
        .encode(shape=series.shape, tooltip=_TOOLTIP)
    )
    y_range = (
        alt.Chart()
        .transform_filter(alt.datum.is_own)
        .mark_rule(opacity=0)
        .encode(y=alt.Y("top:Q", title=None, scale=scale), y2=alt.Y2("bottom:Q"))
    )
    plot = alt.layer(
        lines,
        y_range,
        own,
        data=points,
        width=canvas.plot_width(3 * columns, columns),
        height=canvas.height(10 if len(names) <= columns else 8),
    )
    panels = in_panels(plot, "panel", names, columns, canvas)
    return panels.resolve_scale(x="independent", y="independent")
