import shlex
from pathlib import Path
from typing import Annotated

import typer

from debias_impact.cli.printing import say


def command(
    study: Annotated[str, typer.Argument(help="A study file, or the name of a shipped study.")],
    out: Annotated[
        Path | None, typer.Option(help="The results folder.  [default: results/<study>]")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Estimate time and disk, and write nothing.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="At most this many runs at once.")
    ] = None,
    task: Annotated[list[str] | None, typer.Option(help="Only this task. Repeatable.")] = None,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Submit the runs as a Slurm array, and wait.")
    ] = False,
) -> None:
    """Fine-tune and score the runs that a study still lacks."""
    from debias_impact.cli.starting import start_study
    from debias_impact.study.file import read_study

    file = read_study(study)
    out = out or Path("results", file.name)
    if dry_run:
        from debias_impact.cli.running import print_estimate

        print_estimate(file, out, task or (), workers)
        return
    start_study(file, out, tasks=task or (), limit=workers, slurm=slurm)
    say(f"Next: debias-impact table {shlex.quote(str(out))}")
