"""`run`: make and score the runs that a study lacks.

A *run* is one base model with one debiasing method, fine-tuned or prompted on one task with one
seed. A method's *rate* is its strength, from 0 to 1.
"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from debias_impact.cli.printing import say

Names = list[str] | None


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
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Submit the runs as a Slurm array, and wait.")
    ] = False,
    retrain: Annotated[
        bool,
        typer.Option(
            "--retrain",
            help="Make finished runs again if this program, or a downloaded model or data set, "
            "has changed since they were made.",
        ),
    ] = False,
    keep_checkpoints: Annotated[
        bool, typer.Option("--keep-checkpoints", help="Keep the weights of every run made now.")
    ] = False,
    task: Annotated[Names, typer.Option(help="Only this task. Repeatable.")] = None,
    model: Annotated[Names, typer.Option(help="Only this base model. Repeatable.")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Only this seed. Repeatable.")] = None,
    method: Annotated[
        Names, typer.Option(help="Only this method, and its baseline. Repeatable.")
    ] = None,
    rate: Annotated[
        list[float] | None, typer.Option(help="Only this debias rate. Repeatable.")
    ] = None,
    setting: Annotated[
        Names, typer.Option(help="Only this swept setting, such as lambda=0.1. Repeatable.")
    ] = None,
) -> None:
    """Fine-tune or prompt, and score, the runs that a study still lacks."""
    from debias_impact.cli.starting import RunOptions, start_study
    from debias_impact.runner.run_filter import RunFilter
    from debias_impact.study.file import read_study

    file = read_study(study)
    out = out or Path("results", file.name)
    only = RunFilter(task or (), model or (), seed or (), method or (), rate or (), setting or ())
    options = RunOptions(only, workers, slurm, retrain, keep_checkpoints)
    if dry_run:
        from debias_impact.cli.running import StudyRun

        StudyRun(file, out, replace(options, slurm=False)).print_estimate()
        return
    start_study(file, out, options)
    say(f"Next: debias-impact table {shlex.quote(str(out))} --full")
