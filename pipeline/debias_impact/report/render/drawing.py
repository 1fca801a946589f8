"""A figure as a finished Vega-Lite specification, and as SVG, PDF or PNG of an exact size."""

import re
from dataclasses import replace

import vl_convert

from debias_impact.report.exhibits import Exhibit, Figure
from debias_impact.report.render.charts import chart_spec, plain_spec
from debias_impact.report.style import POINTS_PER_CM, Canvas, Preset

PNG_DOTS_PER_INCH = 300
_FITTING_ROUNDS = 12
_TIGHTEST_SQUEEZE, _SMALLER_TYPE = 0.78, 0.9
_SVG_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)" viewBox="[^"]*"')


def width_cm(exhibit: Exhibit, preset: Preset) -> float:
    return preset.wide_cm if exhibit.wide else preset.column_cm


def figure_svg(figure: Figure, preset: Preset) -> str:
    """The figure exactly as wide as the preset says and no taller, one unit being a point.

    Vega-Lite sizes the plots and adds axes and legends around them, and cannot fit panels to a
    page. So draw, measure, and draw again.
    """
    page, tallest = width_cm(figure, preset) * POINTS_PER_CM, preset.tallest_cm * POINTS_PER_CM
    canvas: Canvas | None = Canvas(page, preset.font_size)
    for _ in range(_FITTING_ROUNDS):
        if canvas is None:
            break
        spec = plain_spec(chart_spec(figure, canvas, preset.font))
        svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
        width, height = map(float, _SVG_SIZE.findall(svg)[0])
        canvas = _refitted(canvas, width, height / tallest)
    # What is left becomes margin. A drawing that is still too large shrinks rather than being cut.
    box = max(width, page, height * page / tallest)
    size = (
        f'width="{page:.4f}" height="{height * page / box:.4f}" '
        f'viewBox="{(width - box) / 2:.4f} 0 {box:.4f} {height}"'
    )
    # The drawing's own background stops short of the margin.
    paper = '<rect x="-50%" y="-50%" width="200%" height="200%" fill="white"/>'
    return _SVG_SIZE.sub(size, svg, count=1).replace(">", f">{paper}", 1)


def _refitted(canvas: Canvas, width: float, share_of_tallest: float) -> Canvas | None:
    """The canvas to try after a drawing of this size, or None if that drawing will do.

    A tall figure first gets closer rows, and then smaller type, which also fits more panels across.
    """
    if share_of_tallest > 1 and canvas.squeeze > _TIGHTEST_SQUEEZE:
        squeeze = canvas.squeeze / share_of_tallest - 0.05
        return replace(canvas, squeeze=max(squeeze, _TIGHTEST_SQUEEZE))
    if share_of_tallest > 1:
        return replace(canvas, font_size=canvas.font_size * _SMALLER_TYPE)
    spare, page = canvas.page_width - width, canvas.page_width
    # A figure that has taken none of the width it was offered is as wide as it wants to be.
    if 0 <= spare < 0.02 * page or canvas.slack > page / 4:
        return None
    return replace(canvas, slack=canvas.slack + spare - 0.008 * page)


def svg_as(svg: str, file_format: str) -> bytes:
    """`figure_svg`'s drawing as "pdf", "png" or "svg"."""
    if file_format == "pdf":
        return vl_convert.svg_to_pdf(svg)
    if file_format == "png":
        return vl_convert.svg_to_png(svg, ppi=PNG_DOTS_PER_INCH)
    # vl-convert takes a bare length for points; browsers and editors take it for pixels.
    return re.sub(r'(width|height)="([\d.]+)"', r'\1="\2pt"', svg, count=2).encode()
