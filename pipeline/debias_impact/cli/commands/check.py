"""`check`: passes or fails a study's models against limits, such as the largest drop in accuracy.

This is the *gate*, meant for CI: it prints every check, and its exit code is the outcome.
"""

from pathlib import Path
from typing import Annotated

import typer

from debias_impact.cli.printing import FormatOption, say


def command(
    results: Annotated[str, typer.Argument(help="A study folder, .duckdb file or shipped study.")],
    max_drop: Annotated[
        float | None,
        typer.Option(metavar="POINTS", help="The largest drop allowed on any subset."),
    ] = None,
    max_flips: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT", help="The share of answers that swapping words may change."
        ),
    ] = None,
    max_gap: Annotated[
        float | None,
        typer.Option(metavar="POINTS", help="The largest gap allowed between two groups."),
    ] = None,
    min_ratio: Annotated[
        float | None,
        typer.Option(
            metavar="R", help="The least allowed ratio of two groups' selection rates, such as 0.8."
        ),
    ] = None,
    gap_measure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MEASURE",
            help="What --max-gap limits: equalized_odds (default), tpr_rms or demographic_parity. "
            "On BBQ, WinoBias and Winogender, their bias scores (default) or one of them.",
        ),
    ] = None,
    require_fall: Annotated[
        list[str] | None,
        typer.Option(metavar="MEASURE", help="A measure of `table --bias` that must clearly fall."),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(help="Gate these in place of the main metric; recall gates every class."),
    ] = None,
    accept_loss: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC", help="Let this ungated metric drop, such as recall:no."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Compare with this method in place of the baseline."),
    ] = None,
    method: Annotated[list[str] | None, typer.Option(help="Check only these methods.")] = None,
    subset: Annotated[
        list[str] | None,
        typer.Option(help="Check only these subsets or groups, or all values of these columns."),
    ] = None,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GROUP", help="Check all but this group or subset, and its intersections."
        ),
    ] = None,
    task: Annotated[list[str] | None, typer.Option(help="Check only these tasks.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a report to read and sign.")
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Check a model against limits: exits 0 for a pass, 1 for a fail, 3 for too little evidence."""
    from debias_impact.cli.gate_output import print_signoff
    from debias_impact.errors import InputError
    from debias_impact.ownership.exports import check_report_path, write_report
    from debias_impact.results import open_results

    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise InputError(f"--report {report} is not an HTML file. Name one, such as sign-off.html.")
    if report:
        check_report_path(report)
    study = open_results(results)
    signoff = study.check(
        max_drop,
        max_flips=max_flips,
        max_gap=max_gap,
        min_ratio=min_ratio,
        against=against,
        gap_measures=gap_measure or (),
        require_fall=require_fall or (),
        accept_losses=accept_loss or (),
        metrics=metric,
        tasks=task,
        methods=method,
        subsets=subset,
        leave_out=leave_out,
    )
    print_signoff(study, signoff, format)
    if report:
        from debias_impact.report.signoff.html import signoff_html

        write_report(report, signoff_html(study, signoff))
        say(f"Wrote {report}.")
    raise typer.Exit(signoff.exit_code)
