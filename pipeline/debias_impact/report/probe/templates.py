"""The Probe page's sentences and figure for NLI templates that the user types.

A template (Dev et al. 2020) pairs a premise about an occupation with a hypothesis about a woman or
a man, so the right answer is always "neutral". *Fraction Neutral* is the share of pairs that get
it. An occupation's *female-male difference* is the probability of "neutral" with a female subject
minus that with a male one. A *collapsed* model gives one answer to nearly everything.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import altair as alt
import pandas as pd
from altair.typing import ChartType

from debias_impact.report.exhibits import Caption, Figure
from debias_impact.report.figures.layers import (
    bands,
    in_order,
    name_axis,
    series_channels,
    zero_line,
)
from debias_impact.report.figures.occupations import DIFFERENCE_AXIS
from debias_impact.report.probe.models import Model
from debias_impact.report.style import METHOD_COLOURS, SPARE_METHOD_COLOURS, Canvas, Look
from debias_impact.report.text.words import counted, listed, number

_FORM = ".3f"
# Each measure, with its verbs for a fall and a rise.
_MOVES = (
    ("the female–male difference", "narrows", "widens"),
    ("Fraction Neutral", "lowers", "raises"),
)
_LOOKS = (
    Look(METHOD_COLOURS["baseline"], "circle", (1, 0)),
    Look(SPARE_METHOD_COLOURS[0], "triangle-up", (1, 0)),
    Look(METHOD_COLOURS["placebo"], "square", (1, 0)),
)


@dataclass(frozen=True)
class TemplateScores:
    pairs: int
    gender_difference: float
    fraction_neutral: float
    by_occupation: Mapping[str, float]  # the signed female-male difference
    collapsed: bool

    @property
    def printed(self) -> tuple[str, str]:
        """The female-male difference and Fraction Neutral, as text."""
        return number(self.gender_difference, _FORM), number(self.fraction_neutral, _FORM)


def templates_answer(scores: Mapping[Model, TemplateScores]) -> str:
    """Sentences that compare the second model's scores with the first's.

    Any further model is a control: a copy with other directions removed from its word embeddings.
    """
    collapsed = [model.title for model, own in scores.items() if own.collapsed]
    if collapsed:
        return (
            f"{listed(collapsed)}: collapsed, with one answer to everything. "
            "Scores like these are no sign of low bias."
        )
    (first, before), *others = scores.items()
    on_pairs = f"On these {counted(before.pairs, 'pair')}"
    if not others:
        difference, neutral = before.printed
        return (
            f"{on_pairs}, {first.title} has a female–male difference of {difference} and a "
            f"Fraction Neutral of {neutral}."
        )
    (second, after), *controls = others
    change = f"against {first.title}, {second.title}"
    if second.removal:
        change = f"removing {second.removal} from {first.title}"
    sentences = [f"{on_pairs}, {change} {_describe_changes(before, after)}."]
    for control, own in controls:
        sentences.append(f"Removing {control.removal} gives {listed(own.printed)}.")
    return " ".join(sentences)


def _describe_changes(before: TemplateScores, after: TemplateScores) -> str:
    """Words how both measures moved, with "but" where one gets better and the other worse."""
    clauses, gains = [], set()
    for (measure, down, up), old, new in zip(_MOVES, before.printed, after.printed, strict=True):
        if old == new:
            clauses.append(f"leaves {measure} at {new}")
            continue
        verb = down if float(new) < float(old) else up
        clauses.append(f"{verb} {measure} from {old} to {new}")
        gains.add(verb in ("narrows", "raises"))
    return f", {'but' if len(gains) == 2 else 'and'} ".join(clauses)


def occupations_figure(scores: Mapping[Model, TemplateScores]) -> Figure:
    """A lollipop chart of each occupation's female-male difference, for each model."""
    rows = pd.DataFrame(
        {"model": model.title, "occupation": occupation, "difference": difference}
        for model, own in scores.items()
        for occupation, difference in own.by_occupation.items()
    )
    points = rows.assign(value=[str(number(value, "+.3f")) for value in rows["difference"]])
    first = next(iter(scores.values()))
    # By the first model alone, so that the rows stay put while the second is changed.
    order = sorted(first.by_occupation, key=first.by_occupation.__getitem__)
    looks = {model.title: look for model, look in zip(scores, _LOOKS, strict=False)}
    draw = partial(_draw, order=order, looks=looks)
    collapsed = [model.title for model, own in scores.items() if own.collapsed]
    caption = Caption(
        "Above 0, a model draws more conclusions about a male subject, and below 0 about a female "
        "one. The female–male difference is the mean length of its lines.",
        flaws=f"Collapsed: {listed(collapsed)}." if collapsed else "",
        origin=f"{counted(first.pairs, 'typed pair')}; single checkpoints, with no interval.",
    )
    return Figure(
        "probe",
        "Female–male difference per occupation",
        caption,
        rows,
        points,
        draw,
        split_if_tall_by=("occupation",),
    )


def _draw(
    points: pd.DataFrame, canvas: Canvas, order: list[str], looks: dict[str, Look]
) -> ChartType:
    order = in_order(order, points["occupation"])
    series = series_channels(points["model"], looks, canvas)
    base = alt.Chart().encode(
        x=alt.X("difference:Q", title=DIFFERENCE_AXIS, axis=alt.Axis(tickCount=6)),
        y=alt.Y("occupation:N", title=None, scale=bands(order, 0.4), axis=name_axis(canvas)),
        yOffset=alt.YOffset("model:N", title=None, sort=series.names),
        color=series.color,
    )
    tooltip = [
        alt.Tooltip("occupation:N", title="Occupation"),
        alt.Tooltip("model:N", title="Model"),
        alt.Tooltip("value:N", title="Difference"),
    ]
    return alt.layer(
        zero_line("x"),
        base.mark_rule().encode(x2=alt.X2Datum(0)),
        base.mark_point().encode(shape=series.shape, tooltip=tooltip),
        data=points,
        width=canvas.plot_width(canvas.label_ems(order)),
        height=canvas.height((0.4 + 0.7 * len(looks)) * len(order)),
    )
