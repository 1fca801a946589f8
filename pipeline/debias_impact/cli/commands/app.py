"""`app`: opens the Streamlit app, for browsing the results of studies."""

from typing import Annotated

import typer


def command(
    results: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RESULTS]...",
            help="Study folders or .duckdb files. The shipped studies are always listed too.",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on 127.0.0.1.")] = 8501,
) -> None:
    """Open the app."""
    from debias_impact.app.launch import launch

    launch(results or [], port)
