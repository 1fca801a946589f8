"""`export`: writes a study's figures and tables to a folder, for a paper or slides.

An *exhibit* is a figure or table with its caption, and a *selection* is a study narrowed to some
tasks and methods.
"""

from pathlib import Path
from typing import Annotated, Literal

import typer


def command(
    results: Annotated[
        list[str],
        typer.Argument(help="Study folders, .duckdb files or shipped studies, side by side."),
    ],
    to: Annotated[
        Path,
        typer.Option(file_okay=False, help="The folder to write. An earlier export is replaced."),
    ],
    preset: Annotated[
        Literal["acl", "slides"],
        typer.Option(help="acl: for a two-column paper. slides: for 16:9 slides."),
    ] = "acl",
    task: Annotated[list[str] | None, typer.Option(help="Only this task; repeatable.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="Only this method; repeatable.")] = None,
) -> None:
    """Write every figure and table, with its caption and CSV."""
    from debias_impact.cli.printing import say
    from debias_impact.ownership.exports import write_export
    from debias_impact.report.catalogue import ESSENTIALS, exhibits
    from debias_impact.report.render.files import exhibit_files
    from debias_impact.report.selection import Selection
    from debias_impact.report.style import PRESETS
    from debias_impact.results import open_results

    selection = Selection(open_results(*results), task or (), method or ())
    for caveat in selection.results.caveats(**selection.filters):
        say(caveat)
    found = exhibits(selection)
    for name, needs in () if selection.is_alone else ESSENTIALS.items():
        if name not in {exhibit.name for exhibit in found}:
            say(f"There is no {name}: it needs {needs}.")
    files = dict(file for exhibit in found for file in exhibit_files(exhibit, PRESETS[preset]))
    print(*write_export(to, files), sep="\n")
