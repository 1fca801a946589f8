"""`check`: applies the gate to a study, prints every check, and exits with the outcome."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from debias_impact.cli.printing import FormatOption, print_frame, say

if TYPE_CHECKING:
    from debias_impact.results import SignOff

_PLACE = ["task", "split", "arm"]
_LIMIT_COLUMNS = [*_PLACE, "check", "metric", "subset", "n", "value", "low", "high", "limit"]
_CONDITION_COLUMNS = [*_PLACE, "check", "outcome", "reason"]


def command(
    results: Annotated[str, typer.Argument(help="A study folder, .duckdb file or shipped study.")],
    max_drop: Annotated[
        float, typer.Option(metavar="POINTS", help="The largest drop allowed on any subset.")
    ],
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
    gap_measure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MEASURE",
            help="What --max-gap limits: equalized_odds (default), tpr_rms or demographic_parity.",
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
    method: Annotated[list[str] | None, typer.Option(help="Check only these methods.")] = None,
    subset: Annotated[
        list[str] | None,
        typer.Option(help="Check only these subsets or groups, or all values of these columns."),
    ] = None,
    task: Annotated[list[str] | None, typer.Option(help="Check only these tasks.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a report to read and sign.")
    ] = None,
    format: FormatOption = "text",
) -> None:
    """Check a model against limits: exits 0 for a pass, 1 for a fail, 3 for too little evidence."""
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
        gap_measures=gap_measure or (),
        require_fall=require_fall or (),
        accept_losses=accept_loss or (),
        metrics=metric,
        tasks=task,
        methods=method,
        subsets=subset,
    )
    if format == "text":
        _print_checks(signoff)
    else:
        print_frame(signoff.checks, format)
    _say_notes(signoff, study.caveats(task, method))
    _say_reasons(signoff)
    if report:
        from debias_impact.report.signoff.html import signoff_html

        write_report(report, signoff_html(study, signoff))
        say(f"Wrote {report}.")
    say(f"{signoff.outcome.upper()}. {signoff.summary}")
    raise typer.Exit(signoff.exit_code)


def _say_notes(signoff: SignOff, caveats: list[str]) -> None:
    for note in (*caveats, *signoff.not_covered):
        say(f"Note: {note}")
    for groups in signoff.checks["groups"].dropna().unique():
        say(f"Note: The gaps are between {groups}.")
    for task, split, arm in signoff.identical:
        say(f"Note: {arm.label} and the baseline give identical answers on {task} ({split}).")


def _say_reasons(signoff: SignOff) -> None:
    """On standard error, so that a CI log has them when the table goes to a file."""
    from debias_impact.results import gate

    explained = signoff.checks[~signoff.checks["outcome"].isin([gate.PASS, gate.NOT_COUNTED])]
    for row in explained.fillna({"arm": "", "metric": ""}).itertuples():
        place = filter(None, (row.task, row.split, row.arm, row.subset, row.check, row.metric))
        say(f"{row.outcome.capitalize()} ({', '.join(place)}): {row.reason}")
    if gate.UNGATED in set(signoff.unmet_conditions["check"]):
        say("To gate such a loss add --metric METRIC, and to agree to it --accept-loss METRIC.")


def _print_checks(signoff: SignOff) -> None:
    """The limits, and below them the conditions, which have a reason in place of an interval."""
    limits = signoff.limit_checks
    conditions = signoff.checks.drop(limits.index)
    words = limits[["outcome", "reason"]].dropna(axis="columns", how="all")
    print_frame(limits[[*_LIMIT_COLUMNS, *words]], "text")
    if not conditions.empty:
        print()
        print_frame(conditions[_CONDITION_COLUMNS].fillna({"arm": "(every arm)"}), "text")
