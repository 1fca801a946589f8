"""A figure as an Altair chart in the project's style, and as that chart's Vega-Lite JSON.

A `Figure` holds its points and a function that draws them. A `Canvas` is the space to draw on: a
width and a font size.
"""

import json
from typing import Any, cast

import altair as alt
import pandas as pd
from altair.typing import ChartType
from altair.utils.schemapi import debug_mode

from debias_impact.files import digest
from debias_impact.report.exhibits import Figure
from debias_impact.report.render.escaping import printable
from debias_impact.report.style import INK, MUTED, RULE, Canvas


def styled_chart(figure: Figure, canvas: Canvas, font: str) -> ChartType:
    """The figure's chart, sized to `canvas`, with its fonts and colours configured."""
    # Altair would check each part against Vega-Lite's schema as it is made, which is most of the
    # time that drawing takes. The tests check every finished chart instead.
    with debug_mode(False):
        chart = figure.draw(figure.points, canvas)
        chart.config = _config(font, canvas.font_size)  # `configure` would copy every layer
    return chart


def chart_spec(figure: Figure, canvas: Canvas, font: str) -> dict[str, Any]:
    """The chart as a Vega-Lite dictionary, with its rows as a DataFrame under `datasets`.

    The rows bypass Altair's data transformer, a global setting that refuses over 5,000 rows.
    """
    chart = styled_chart(figure, canvas, font)
    rows = cast(pd.DataFrame, chart.data).reset_index(drop=True)
    # Named by content, so that a browser never patches one chart's rows into another's.
    name = f"rows-{digest(list(rows), repr(rows.to_numpy(object).tolist()))}"
    with debug_mode(False):
        chart.data = alt.NamedData(name)
        spec = chart.to_dict(validate=False)
    spec.setdefault("datasets", {})[name] = rows
    return spec


def plain_spec(part: Any) -> Any:
    """Converts a Vega-Lite dictionary to JSON's own types, with only text that a file can show."""
    if isinstance(part, pd.DataFrame):
        part = json.loads(part.to_json(orient="records", double_precision=15))
    if isinstance(part, dict):
        return {key: plain_spec(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return list(map(plain_spec, part))
    return printable(part) if isinstance(part, str) else part


def _config(font: str, size: float) -> alt.Config:
    """The chart's theme: all text of one size, with lines and spaces in proportion to it."""
    text: dict[str, Any] = {
        "labelFontSize": size,
        "titleFontSize": size,
        "labelColor": INK,
        "titleColor": INK,
    }
    return alt.Config(
        # vl-convert silently drops all text whose font it lacks, unless a generic family follows.
        font=f"{font}, Arial, sans-serif",
        background="white",
        padding=size / 4,
        view=alt.ViewConfig(stroke=None),
        axis=alt.AxisConfig(
            titleFontWeight="normal",
            gridColor=RULE,
            gridWidth=size / 14,
            domainColor=MUTED,
            tickColor=MUTED,
            tickSize=size / 3,
            labelLimit=0,
            labelSeparation=size / 2,
            **text,
        ),
        header=alt.HeaderConfig(labelFontWeight="bold", labelPadding=size / 2, **text),
        legend=alt.LegendConfig(
            orient="top",
            offset=size * 0.75,
            titleFontWeight="normal",
            symbolSize=size**2 * 0.6,
            symbolOpacity=1,
            labelLimit=0,
            columnPadding=size * 1.2,
            **text,
        ),
        facet=alt.CompositionConfig(spacing=size * 1.25),
        concat=alt.CompositionConfig(spacing=size * 1.25),
        title=alt.TitleConfig(fontSize=size, color=INK, offset=size / 2),
        # A screen reader gets the points and tiles. The other marks only repeat what those say,
        # and describing each one takes time.
        text=alt.MarkConfig(aria=False, fontSize=size, color=INK),
        line=alt.LineConfig(aria=False, strokeWidth=size / 7),
        rule=alt.MarkConfig(aria=False, strokeWidth=size / 9),
        area=alt.AreaConfig(aria=False),
        tick=alt.TickConfig(thickness=size / 9),
        point=alt.MarkConfig(filled=True, opacity=1, size=size**2 * 0.45),
    )
