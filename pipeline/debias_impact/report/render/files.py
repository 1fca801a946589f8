"""Turns exhibits (figures and tables with their captions) into files, one by one or as a zip.

A `Preset` gives the size of the page and its text, for a paper or for slides.
"""

import io
import zipfile
from collections.abc import Iterable, Iterator

from debias_impact.report.exhibits import Exhibit, Figure
from debias_impact.report.render.drawing import figure_parts, figure_svg, svg_as
from debias_impact.report.render.escaping import escape_markdown
from debias_impact.report.render.latex import figure_latex, table_latex
from debias_impact.report.render.spreadsheet import to_csv
from debias_impact.report.render.tabular import markdown_table
from debias_impact.report.style import Preset

FIGURE_FORMATS = ("pdf", "svg", "png", "csv")
TABLE_FORMATS = ("tex", "md", "csv")


def render(exhibit: Exhibit, file_format: str, preset: Preset) -> bytes:
    """The exhibit as one file: in one of its formats, "tex", or "txt" for its caption."""
    if file_format == "csv":
        return to_csv(exhibit.data).encode()
    if file_format == "txt":
        return f"{exhibit.caption}\n".encode()
    if isinstance(exhibit, Figure):
        if file_format == "tex":
            parts = figure_parts(exhibit, preset)
            return figure_latex([part.figure for part in parts], preset).encode()
        return svg_as(figure_svg(exhibit, preset), file_format)
    if file_format == "tex":
        return table_latex(exhibit, preset).encode()
    blocks = [*map(markdown_table, exhibit.blocks), escape_markdown(str(exhibit.caption)) + "\n"]
    return "\n".join(blocks).encode()


def exhibit_files(exhibit: Exhibit, preset: Preset) -> Iterator[tuple[str, bytes]]:
    """Yields the name and content of each of the exhibit's files.

    A figure that is too large for one page is split into parts, each with pictures of its own.
    """
    if isinstance(exhibit, Figure):
        parts = figure_parts(exhibit, preset)
        for figure, svg in parts:
            for file_format in ("pdf", "svg", "png"):
                yield f"{figure.name}.{file_format}", svg_as(svg, file_format)
        yield f"{exhibit.name}.tex", figure_latex([part.figure for part in parts], preset).encode()
    for file_format in ("csv", "txt") if isinstance(exhibit, Figure) else (*TABLE_FORMATS, "txt"):
        yield f"{exhibit.name}.{file_format}", render(exhibit, file_format, preset)


def zip_files(exhibits: Iterable[Exhibit], preset: Preset) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for exhibit in exhibits:
            for name, content in exhibit_files(exhibit, preset):
                archive.writestr(name, content)
    return buffer.getvalue()
