"""Estimates drawn as a point and its confidence interval, in a colour and shape for the verdict.

A *tone* is one such colour and shape, and its name is what the legend calls it. A `Quantity` names
the columns of an estimate: a change in score, the bias removed, or the *excess* change, which is a
subset's change minus the whole set's. *Clear* means significant after correction for multiple
tests, and *collapsed* that a run gives one answer to nearly every example.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd

from debias_impact.report.figures.layers import in_order, name_legend, zero_line
from debias_impact.report.style import GAIN, INK, LOSS, MUTED, Canvas
from debias_impact.report.text.findings import BIAS_REMOVED, EXCESS, Kind, Quantity, kind_of

WORSE, BETTER, NEGLIGIBLE = "Clearly worse", "Clearly better", "Negligible"
GAINS_LESS, LOSES_LESS = "Gains, but clearly less", "Loses, but clearly less"
UNCLEAR, UNTESTED, COLLAPSED = "Not clear", "Not tested", "Collapsed"
MORE_NEUTRAL, CROSSED = "More neutral", "Changed direction"
EVADES, AT_CHANCE = "Less, by not answering", "Less, at chance"
HALF_LOST = "Less, as the favoured half lost"
IN_THE_PAPER = "Reported in the paper"
MOST_SHARE = 100  # percent; a baseline that is near its ideal would give shares without bound
_WARNING = "#b45309"


class _Tone(NamedTuple):
    stroke: str
    fill: str
    shape: str


_TONES = {
    WORSE: _Tone(LOSS, LOSS, "triangle-left"),
    GAINS_LESS: _Tone(GAIN, "white", "triangle-left"),
    LOSES_LESS: _Tone(LOSS, "white", "triangle-right"),
    BETTER: _Tone(GAIN, GAIN, "triangle-right"),
    MORE_NEUTRAL: _Tone(MUTED, MUTED, "triangle-right"),
    EVADES: _Tone(_WARNING, _WARNING, "triangle-right"),
    AT_CHANCE: _Tone(_WARNING, "white", "triangle-right"),
    HALF_LOST: _Tone(_WARNING, _WARNING, "triangle-down"),
    CROSSED: _Tone("#6b3fa0", "#6b3fa0", "square"),
    NEGLIGIBLE: _Tone(INK, INK, "circle"),
    UNCLEAR: _Tone(MUTED, "white", "circle"),
    UNTESTED: _Tone(MUTED, "white", "square"),
    COLLAPSED: _Tone(_WARNING, "white", "cross"),
    IN_THE_PAPER: _Tone("#a86f00", "#f5b83d", "diamond"),
}
_BY_KIND = {
    Kind.WORSE: WORSE,
    Kind.COLLAPSED: COLLAPSED,
    Kind.CROSSED: CROSSED,
    Kind.BETTER: BETTER,
    Kind.REFUSES: EVADES,
    Kind.EVADES: EVADES,
    Kind.TO_CHANCE: AT_CHANCE,
    Kind.AT_CHANCE: AT_CHANCE,
    Kind.LEVELS_DOWN: HALF_LOST,
    Kind.TRADES: HALF_LOST,
    Kind.MORE_NEUTRAL: MORE_NEUTRAL,
    Kind.NEGLIGIBLE: NEGLIGIBLE,
    Kind.UNCLEAR: UNCLEAR,
}


def tone_of(row: Any, quantity: Quantity) -> str:
    """The tone that shows a row's verdict on `quantity`.

    A subset that gains is never drawn as a loss, even if it gains less than the whole set. Nor is
    one that loses drawn as a gain.
    """
    tone = _BY_KIND.get(kind_of(row, quantity), UNTESTED)
    if quantity == EXCESS and tone == WORSE and row.delta > 0:
        return GAINS_LESS
    if quantity == EXCESS and tone == BETTER and row.delta < 0:
        return LOSES_LESS
    return tone


def estimate(row: Any, quantity: Quantity) -> dict[str, Any]:
    """The fields that `estimate_layers` draws, for one quantity of a table's row."""
    ends = {"low": getattr(row, quantity.low), "high": getattr(row, quantity.high)}
    return {"value": getattr(row, quantity.value), **ends, "tone": tone_of(row, quantity)}


def share_removed(row: Any) -> dict[str, Any]:
    """The fields to draw for the bias removed, as a percentage of the reference's bias.

    That bias is the reference's distance from the measure's ideal, and is taken as exact.
    """
    distance = abs(row.baseline - row.ideal) or np.nan
    shares = np.array([row.removed, row.removed_low, row.removed_high]) * 100 / distance
    value, low, high = shares.clip(-MOST_SHARE, MOST_SHARE)
    return {"value": value, "low": low, "high": high, "tone": tone_of(row, BIAS_REMOVED)}


def explain_share(reference: str) -> str:
    """A caption's sentence on `share_removed`. `reference` is such as "the baseline"."""
    return (
        f"Bias removed: the percentage of the way from {reference} to the measure's ideal, taking "
        f"that distance as exact; marks stop at ±{MOST_SHARE}%."
    )


def extent(points: pd.DataFrame) -> list[float]:
    """The ends of an axis that holds 0 and every one of these estimates."""
    values = [0, *points[["value", "low", "high"]].to_numpy(float).flat]
    return [np.nanmin(values), np.nanmax(values)]


def estimate_layers(
    base: alt.Chart, tones: Iterable[str], x: alt.X, tooltip: list[alt.Tooltip], canvas: Canvas
) -> list[alt.Chart]:
    """A line at 0, a bar from `low` to `high`, and a point at `x`.

    `base` has the y channel. The legend lists `tones`.
    """
    names = in_order(_TONES, tones)
    strokes, fills, shapes = zip(*(_TONES[name] for name in names), strict=True)
    legend = name_legend(names, canvas, symbolStrokeWidth=canvas.ems(0.1))
    stroke = alt.Stroke(
        "tone:N", title=None, scale=alt.Scale(domain=names, range=strokes), legend=legend
    )
    fill = alt.Fill("tone:N", title=None, scale=alt.Scale(domain=names, range=fills), legend=legend)
    shape = alt.Shape(
        "tone:N", title=None, scale=alt.Scale(domain=names, range=shapes), legend=legend
    )
    bars = base.mark_rule().encode(x=alt.X("low:Q"), x2=alt.X2("high"), stroke=stroke)
    dots = base.mark_point(size=canvas.ems(0.72) ** 2, strokeWidth=canvas.ems(0.1)).encode(
        x=x, stroke=stroke, fill=fill, shape=shape, tooltip=tooltip
    )
    return [zero_line("x"), bars, dots]
