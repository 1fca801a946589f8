"""Every figure and table of a selection, as files."""

import io
import shlex
import zipfile
from collections.abc import Iterator

from debias_impact.paths import shipped
from debias_impact.report import bias_charts, coverage, differences, reported, sweeps
from debias_impact.report.cells import full_rate
from debias_impact.report.claims import average_gap_figure
from debias_impact.report.exhibits import Exhibit, Figure
from debias_impact.report.rendering import figure_svg, render, svg_as
from debias_impact.report.selection import Selection
from debias_impact.report.style import Preset

ESSENTIALS = {
    "table2": "a method and the baseline finished for the same seed",
    "figure1": "a method finished at two or more rates",
    "figure2": "a three-way NLI task, and a method with a rate",
}


def exhibits(selection: Selection) -> list[Exhibit]:
    """Those that the selection has data for."""
    sizes = coverage.subset_sizes(selection)
    found: list[Exhibit | None] = [coverage.table1(selection, sizes)]
    cells = full_rate(selection.table())
    if not cells.empty:
        found += [differences.table2(selection, cells), differences.heat_map(selection, cells)]
        if (cells["subset"] != "all").any():
            found.append(differences.heat_map(selection, cells, "gap"))
        found.append(average_gap_figure(selection, cells))
    for sweep in sweeps.find_sweeps(selection):
        found += [sweeps.sweep_figure(selection, sweep), sweeps.slopes_table(selection, sweep)]
    found += [
        *bias_charts.bias_figures(selection),
        coverage.detectable_figure(selection, cells),
        coverage.matching_figure(selection),
        reported.reported_table1(selection, sizes),
        reported.reported_table2(selection, cells),
    ]
    return [exhibit for exhibit in found if exhibit]


def exhibit_files(exhibit: Exhibit, preset: Preset) -> Iterator[tuple[str, bytes]]:
    """File names and contents."""
    if isinstance(exhibit, Figure):
        svg = figure_svg(exhibit, preset)
        for file_format in ("pdf", "svg", "png"):
            yield f"{exhibit.name}.{file_format}", svg_as(svg, file_format)
    else:
        yield f"{exhibit.name}.md", render(exhibit, "md", preset)
    for file_format in ("tex", "csv", "txt"):
        yield f"{exhibit.name}.{file_format}", render(exhibit, file_format, preset)


def zipped(found: list[Exhibit], preset: Preset) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for exhibit in found:
            for name, content in exhibit_files(exhibit, preset):
                archive.writestr(name, content)
    return buffer.getvalue()


def export_command(selection: Selection, preset: str) -> str:
    """The command that writes the same files."""
    results = selection.results
    source = str(results.folder.root if results.folder else results.path)
    if results.folder and results.folder.root.parent == shipped("data", "results"):
        source = results.folder.root.name
    words = ["debias-impact", "export", source, "--to", "figures", "--preset", preset]
    words += [f"--task={task}" for task in selection.filters["tasks"] or ()]
    if selection.methods != list(selection.results.methods):
        words += [f"--method={method}" for method in selection.methods]
    return shlex.join(words)
