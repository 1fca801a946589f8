"""Estimates drawn as a point and its interval, in the colour and shape of their verdict."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import altair as alt
import numpy as np

from debias_impact.report.figures.layers import in_order, name_legend, zero_line
from debias_impact.report.style import GAIN, INK, LOSS, MUTED, Canvas
from debias_impact.results import verdicts

WORSE, BETTER, NEGLIGIBLE = "Clearly worse", "Clearly better", "Negligible"
UNCLEAR, COLLAPSED = "Not clear", "Collapsed"
IN_THE_PAPER = "Reported in the paper"
MOST_SHARE = 100  # of the baseline's bias; a baseline near its ideal gives shares without bound
SHARE_KEY = (
    "Bias is the share of the baseline's distance from the measure's ideal that a method removes, "
    f"taking that distance as exact; marks stop at ±{MOST_SHARE}%."
)


class _Tone(NamedTuple):
    stroke: str
    fill: str
    shape: str


_TONES = {
    WORSE: _Tone(LOSS, LOSS, "triangle-left"),
    BETTER: _Tone(GAIN, GAIN, "triangle-right"),
    NEGLIGIBLE: _Tone(INK, INK, "circle"),
    UNCLEAR: _Tone(MUTED, "white", "circle"),
    COLLAPSED: _Tone("#b45309", "white", "cross"),
    IN_THE_PAPER: _Tone("#a86f00", "#f5b83d", "diamond"),
}
_BY_VERDICT = {
    **dict.fromkeys((verdicts.LOSS, verdicts.WORSE, verdicts.ROSE), WORSE),
    **dict.fromkeys((verdicts.GAIN, verdicts.BETTER, verdicts.FELL), BETTER),
    **dict.fromkeys((verdicts.COLLAPSED, verdicts.REFERENCE_COLLAPSED), COLLAPSED),
    verdicts.NEGLIGIBLE: NEGLIGIBLE,
}


def tone_of(verdict: str) -> str:
    return _BY_VERDICT.get(verdict, UNCLEAR)


def estimate(value: float, low: float, high: float, verdict: str) -> dict[str, Any]:
    """The fields that `estimate_layers` draws."""
    return {"value": value, "low": low, "high": high, "tone": tone_of(verdict)}


def share_removed(row: Any) -> dict[str, Any]:
    """The `estimate` of a row of the bias table, as a percentage of its baseline's bias."""
    distance = abs(row.baseline - row.ideal) or np.nan
    shares = np.array([row.removed, row.removed_low, row.removed_high]) * 100 / distance
    value, low, high = shares.clip(-MOST_SHARE, MOST_SHARE)
    return estimate(value, low, high, row.verdict)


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
