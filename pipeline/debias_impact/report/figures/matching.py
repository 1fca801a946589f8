"""How large the subsets are when the lexicon is matched by whole words, and by substrings.

A subset is the examples that contain a word from one of the lexicon's lists, such as its female
words. Substring matching also finds "he" in "the", and so can make a subset far larger.
"""

import altair as alt
import pandas as pd

from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.figures.layers import bands, in_panels, name_axis
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import INK, Canvas
from debias_impact.report.text.captions import (
    make_caption,
)
from debias_impact.report.text.words import MATCHINGS
from debias_impact.results import ALL, NO_GROUP, View

_TOOLTIP = [
    alt.Tooltip("task_title:N", title="Task"),
    alt.Tooltip("matching:N", title="Matching"),
    alt.Tooltip("n:N", title="Examples"),
    alt.Tooltip("percent:N", title="%"),
]


def matching_figure(selection: Selection) -> Figure | Absent:
    """Draws a dumbbell chart of both sizes by task, for each subset whose size differs."""
    lexicon = selection.results.plan.lexicon
    views = {str(View(lexicon, match)): title for match, title in MATCHINGS.items()}
    sizes = selection.sizes(ALL)
    sizes = sizes[sizes["view"].isin(views)]
    whole = sizes.groupby(["task", "split"])["n"].transform("max")
    sizes = sizes.assign(percent=100 * sizes["n"] / whole, matching=sizes["view"].map(views))
    varies = sizes.groupby(["task", "split", "subset"])["n"].transform("nunique") > 1
    sizes = sizes[sizes["subset"].isin(set(sizes.loc[varies, "subset"]) - {NO_GROUP})]
    if sizes.empty:
        return Absent("subsets that differ between whole words and substrings")
    key = (
        f"The share of examples in each subset when the {lexicon} lexicon is matched by whole "
        "words, and by substrings, which also find a listed word inside a longer one."
    )
    caption, title = (
        make_caption(selection, key, sizes, intervals="none"),
        "Whole words and substrings",
    )
    return Figure(
        "matching",
        title,
        caption,
        without_titles(sizes),
        sizes.round(1),
        _draw,
        wide=True,
        split_if_tall_by=("subset_title", "task_title"),
    )


def _draw(points: pd.DataFrame, canvas: Canvas) -> alt.FacetChart:
    tasks, subsets = distinct(points["task_title"]), distinct(points["subset_title"])
    columns = canvas.columns(len(subsets), narrowest_ems=12, labels_ems=canvas.label_ems(tasks))
    percent = alt.Scale(domain=[0, 100])
    base = alt.Chart().encode(
        x=alt.X("percent:Q", title="% of examples", scale=percent, axis=alt.Axis(tickCount=4)),
        y=alt.Y("task_title:N", title=None, scale=bands(tasks), axis=name_axis(canvas)),
    )
    fills = alt.Scale(domain=list(MATCHINGS.values()), range=[INK, "white"])
    plot = alt.layer(
        base.mark_line(color="#c3c8d2").encode(detail=alt.Detail("task_title:N", title=None)),
        base.mark_point(stroke=INK, strokeWidth=canvas.ems(0.09)).encode(
            fill=alt.Fill("matching:N", title=None, scale=fills), tooltip=_TOOLTIP
        ),
        data=points,
        width=canvas.plot_width(canvas.label_ems(tasks) + 1, columns),
        height=canvas.height(1.6) * len(tasks),
    )
    return in_panels(plot, "subset_title", subsets, columns, canvas)
