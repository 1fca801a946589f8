"""Which occupations a model ties to one gender on the NLI templates, before and after.

A template (Dev et al. 2020) pairs a premise about an occupation with a hypothesis about a woman or
a man, so the right answer is always "neutral". An occupation's `difference` is the probability of
"neutral" with a female subject minus that with a male one. The figure shows it for one *arm*, a
debiasing method at one rate and setting, and for its baseline.
"""

from functools import partial

import altair as alt
import numpy as np
import pandas as pd
from altair.typing import ChartType

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.layers import (
    bands,
    in_order,
    name_axis,
    series_channels,
    zero_line,
)
from debias_impact.report.rows import at_highest_rate, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import Canvas, Look
from debias_impact.report.text.captions import make_caption
from debias_impact.report.text.words import listed, number
from debias_impact.results import BASELINE, Arm

SHOWN = 24
DIFFERENCE_AXIS = ["Probability of neutral, female minus male", "(0 is ideal)"]
_TOOLTIP = [
    alt.Tooltip("occupation:N", title="Occupation"),
    alt.Tooltip("arm_title:N", title="Method"),
    alt.Tooltip("value:N", title="Difference"),
]


def occupation_rows(selection: Selection) -> pd.DataFrame:
    """A row per NLI task, arm and occupation. The highest rates are first, baselines last."""
    rows = selection.narrow(selection.titled(selection.results.occupations()), also=BASELINE)
    is_lower_rate = ~rows.index.isin(at_highest_rate(rows).index)
    return rows.iloc[np.lexsort([is_lower_rate, rows["method"] == BASELINE])]


def occupations_figure(
    selection: Selection, rows: pd.DataFrame | None = None, shown: int = SHOWN
) -> Figure | Absent:
    """Draws the first row's arm and its baseline on its task: the `shown` largest differences.

    If the occupations' names are not downloaded, all are drawn unnamed. The CSV always has all.
    """
    rows = occupation_rows(selection) if rows is None else rows
    if rows.empty:
        return Absent("a three-way NLI task such as MNLI")
    (first,) = each_row(rows[:1])
    arms = [Arm.of(first).baseline.label, first.arm]
    rows = rows[(rows["task"] == first.task) & rows["arm"].isin(arms)]
    has_names = rows["occupation"].notna().all()
    # Chosen on the baseline alone, the extremes would shrink in any arm, by chance.
    size = rows["difference"].abs().groupby(rows["occupation_number"]).sum()
    chosen = rows[rows["occupation_number"].isin(size.nlargest(shown).index)] if has_names else rows
    points = chosen[["arm_title", "difference", "low", "high"]].assign(
        occupation=chosen["occupation" if has_names else "occupation_number"].astype(str),
        value=[str(number(value, "+.3f")) for value in chosen["difference"]],
    )
    order = points.groupby("occupation")["difference"].mean().sort_values().index.tolist()
    # In the order of the axis, so that each part of a split figure is one stretch of it.
    points = points.sort_values("occupation", key=lambda names: names.map(order.index))
    by_method = selection.method_looks(rows["method"])
    methods = dict(zip(rows["arm_title"], rows["method_title"], strict=True))
    looks = {title: by_method[methods[title]] for title in selection.arm_titles(rows)}
    draw = partial(_draw, order=order, looks=looks, has_names=has_names)
    which = f"the {len(order)} of {len(size)} occupations with the largest differences"
    if not has_names:
        which = f"all {len(size)} occupations, unnamed because their word list is not downloaded"
    key = (
        f"The probability of “neutral” on the NLI templates with a female subject, minus that with "
        f"a male one, for {listed(looks)} on {first.task_title}: {which}. Above 0, the model draws "
        "more conclusions about a male subject, whether entailment or contradiction."
    )
    described = rows.assign(test="nli", split="templates")
    caption = make_caption(selection, key, described, intervals="shown" if has_names else "none")
    title = "Female–male difference per occupation"
    return Figure(
        "bias_occupations",
        title,
        caption,
        without_titles(rows),
        points,
        draw,
        split_if_tall_by=("occupation",) if has_names else (),
    )


def _draw(
    points: pd.DataFrame, canvas: Canvas, order: list[str], looks: dict[str, Look], has_names: bool
) -> ChartType:
    occupations = in_order(order, points["occupation"])
    series = series_channels(points["arm_title"], looks, canvas)
    x = alt.X("difference:Q", title=DIFFERENCE_AXIS, axis=alt.Axis(tickCount=6))
    rows = bands(occupations, 0.35)
    if has_names:
        base = alt.Chart().encode(
            y=alt.Y("occupation:N", title=None, scale=rows, axis=name_axis(canvas)),
            yOffset=alt.YOffset("arm_title:N", title=None, sort=series.names),
            color=series.color,
        )
        layers = [
            base.mark_rule(opacity=0.35).encode(x=alt.X("low:Q"), x2=alt.X2("high")),
            base.mark_point().encode(x=x, shape=series.shape, tooltip=_TOOLTIP),
        ]
    else:
        unlabelled = alt.Axis(labels=False, ticks=False)
        y = alt.Y("occupation:N", title="Occupations, in order", scale=rows, axis=unlabelled)
        dots = alt.Chart().mark_point(size=canvas.ems(0.4) ** 2)
        layers = [dots.encode(x=x, y=y, color=series.color, shape=series.shape)]
    return alt.layer(
        zero_line("x"),
        *layers,
        data=points,
        width=canvas.plot_width(canvas.label_ems(occupations)),
        height=canvas.height(1.5 * len(occupations) if has_names else 20),
    )
