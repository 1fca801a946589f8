"""`demo`: runs a small study on generated sentences, prints its findings and opens the app."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    out: Annotated[Path, typer.Option(help="The results folder.")] = Path("results", "demo"),
    no_app: Annotated[bool, typer.Option("--no-app", help="Stop after the findings.")] = False,
    port: Annotated[int, typer.Option(help="The app's port, on 127.0.0.1.")] = 8501,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Replace the runs of another release's demo.")
    ] = False,
) -> None:
    """Run a small study on generated sentences, print its findings and open the app."""
    from debias_impact.app.launch import check_port, launch
    from debias_impact.cli.starting import RunOptions, start_study
    from debias_impact.paths import shipped
    from debias_impact.study.file import read_study

    if not no_app:
        check_port(port)
    start_study(
        read_study(shipped("data", "studies", "demo.toml")), out, RunOptions(retrain=retrain)
    )
    if not no_app:
        launch([str(out)], port)
