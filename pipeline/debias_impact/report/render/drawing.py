"""A figure as SVG, PDF or PNG, fitted to a page of a paper or to a slide.

Text always has the preset's size. A figure that is too large for its page is split into parts.
Vega-Lite sizes only the plots, and adds axes and legends around them, so fitting a figure means
drawing it, measuring it and drawing it again. All lengths are in points.
"""

import re
from dataclasses import replace
from math import ceil
from typing import Literal, NamedTuple

import vl_convert

from debias_impact.report.exhibits import Figure
from debias_impact.report.render.charts import chart_spec, plain_spec
from debias_impact.report.render.latex import caption_needs_both_columns, figure_height
from debias_impact.report.rows import distinct
from debias_impact.report.style import POINTS_PER_CM, Canvas, Preset

PNG_DOTS_PER_INCH = 300
_FITTING_ROUNDS = 12
_CLOSEST_ROWS = 0.84  # the least `Canvas.squeeze` at which lines of text stay apart
_LOWEST_PLOT = 0.4  # the least for a figure that cannot be split any further
_SHORTEST_LABEL, _LABEL_STEP = 16, 16  # characters
_CLOSE_ENOUGH = 0.02  # of the page's width, which is left as margin
_SVG_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)" viewBox="[^"]*"')


class Part(NamedTuple):
    """What one page shows of a figure."""

    figure: Figure  # with this page's points, under the name of this page's files
    svg: str


class _Page(NamedTuple):
    width: float  # exactly
    height: float  # at most


class _Drawing(NamedTuple):
    svg: str
    width: float
    height: float


def width_cm(figure: Figure, preset: Preset) -> float:
    return preset.wide_cm if figure.wide else preset.column_cm


def figure_parts(figure: Figure, preset: Preset) -> list[Part]:
    """The figure on as many pages as it needs. Later parts are named NAME-2, NAME-3 and so on."""
    parts = _split_to_fit(figure, preset)
    if len(parts) == 1:
        return parts
    named = []
    for number, (piece, svg) in enumerate(parts, 1):
        name = figure.name if number == 1 else f"{figure.name}-{number}"
        title = f"{figure.title} ({number} of {len(parts)})"
        named.append(Part(replace(piece, name=name, title=title), svg))
    return named


def figure_svg(figure: Figure, preset: Preset) -> str:
    """The whole figure in one drawing, with any further parts below the first."""
    parts = [part.svg for part in figure_parts(figure, preset)]
    if len(parts) == 1:
        return parts[0]
    stacked, top = "", 0.0
    for svg in parts:
        stacked += svg.replace("<svg ", f'<svg y="{top:.4f}" ', 1)
        width, height = _size(svg)
        top += height
    size = f'width="{width}" height="{top:.4f}" viewBox="0 0 {width} {top:.4f}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{stacked}</svg>'


def svg_as(svg: str, file_format: str) -> bytes:
    """Converts an SVG that this module drew to the bytes of a "pdf", "png" or "svg" file."""
    if file_format == "pdf":
        return vl_convert.svg_to_pdf(svg)
    if file_format == "png":
        return vl_convert.svg_to_png(svg, ppi=PNG_DOTS_PER_INCH)
    # vl-convert takes a bare length for points; browsers and editors take it for pixels.
    return re.sub(r'(width|height)="([\d.]+)"', r'\1="\2pt"', svg, count=2).encode()


def _split_to_fit(figure: Figure, preset: Preset) -> list[Part]:
    """Parts that each fit a page. A narrow figure takes the page's whole width before it splits."""
    drawing, page = _fit(figure, preset), _page(figure, preset)
    is_too_wide = drawing.width > page.width
    if not figure.wide and (is_too_wide or caption_needs_both_columns(figure, preset)):
        return _split_to_fit(replace(figure, wide=True), preset)
    across, down = figure.split_if_wide_by, figure.split_if_tall_by
    if is_too_wide and (column := _first_varying(figure, across + down)):
        pieces = _pieces(figure, column, preset, "width")
    elif drawing.height > page.height and (column := _first_varying(figure, down)):
        pieces = _pieces(figure, column, preset, "height")
    else:
        return [Part(figure, _centred(drawing, page.width))]
    return [part for piece in pieces for part in _split_to_fit(piece, preset)]


def _pieces(
    figure: Figure, column: str, preset: Preset, side: Literal["width", "height"]
) -> list[Figure]:
    """`figure` divided evenly by the values of `column`, until the first piece's `side` fits.

    Points that have no value in `column` are in every piece.
    """
    values = figure.points[column]
    names = distinct(values.dropna())
    room = getattr(_page(figure, preset), side)

    def piece(some: list[str]) -> Figure:
        return replace(figure, points=figure.points[values.isin(some) | values.isna()])

    most = ceil(len(names) / 2)
    while most > 1 and (used := getattr(_fit(piece(names[:most]), preset), side)) > room:
        most = min(most - 1, ceil(most * room / used))
    each = ceil(len(names) / ceil(len(names) / most))
    return [piece(names[start : start + each]) for start in range(0, len(names), each)]


def _fit(figure: Figure, preset: Preset) -> _Drawing:
    """The drawing that comes nearest to filling the page's width without overflowing the page.

    Each round adjusts the canvas and draws again: it squeezes the heights, widens or narrows the
    plots, or as a last resort shortens the labels. The result may still overflow.
    """
    width, height = _page(figure, preset)
    closest = _CLOSEST_ROWS if _first_varying(figure, figure.split_if_tall_by) else _LOWEST_PLOT
    # Labels are shortened only if the figure can neither get wider nor be split across.
    may_shorten = figure.wide and not _first_varying(figure, figure.split_if_wide_by)
    canvas = Canvas(width, preset.font_size, is_export=True)
    drawing = _draw(figure, canvas, preset)
    for _ in range(_FITTING_ROUNDS):
        spare = width - drawing.width
        if drawing.height > height and canvas.squeeze > closest:
            # A little extra, since the axes and legends keep their height.
            squeeze = canvas.squeeze * height / drawing.height - 0.05
            canvas = replace(canvas, squeeze=max(squeeze, closest))
        elif 0 <= spare < _CLOSE_ENOUGH * width:
            break
        else:
            canvas = replace(canvas, slack=canvas.slack + spare - _CLOSE_ENOUGH / 2 * width)
        before, drawing = drawing, _draw(figure, canvas, preset)
        if drawing == before:  # its plots are as wide, or as narrow, as they can be
            if spare >= 0 or not may_shorten or canvas.longest_label <= _SHORTEST_LABEL:
                break
            canvas = replace(canvas, slack=0, longest_label=canvas.longest_label - _LABEL_STEP)
            drawing = _draw(figure, canvas, preset)
    return drawing


def _page(figure: Figure, preset: Preset) -> _Page:
    return _Page(width_cm(figure, preset) * POINTS_PER_CM, figure_height(figure, preset))


def _first_varying(figure: Figure, columns: tuple[str, ...]) -> str | None:
    """The first of `columns` by which the figure can still be split."""
    return next((name for name in columns if figure.points[name].nunique() > 1), None)


def _draw(figure: Figure, canvas: Canvas, preset: Preset) -> _Drawing:
    spec = plain_spec(chart_spec(figure, canvas, preset.font))
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return _Drawing(svg, *_size(svg))


def _size(svg: str) -> tuple[float, float]:
    width, height = _SVG_SIZE.findall(svg)[0]
    return float(width), float(height)


def _centred(drawing: _Drawing, width: float) -> str:
    """The drawing with white margins that make it exactly `width` wide. It is never cut off."""
    box = max(drawing.width, width)
    size = (
        f'width="{width:.4f}" height="{drawing.height * width / box:.4f}" '
        f'viewBox="{(drawing.width - box) / 2:.4f} 0 {box:.4f} {drawing.height}"'
    )
    paper = '<rect x="-50%" y="-50%" width="200%" height="200%" fill="white"/>'
    return _SVG_SIZE.sub(size, drawing.svg, count=1).replace(">", f">{paper}", 1)
