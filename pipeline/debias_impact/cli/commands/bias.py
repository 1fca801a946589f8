"""`bias`: one bias measure of any checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import typer

from debias_impact.cli.outside import LabelMap
from debias_impact.cli.printing import FormatOption, print_frame, say
from debias_impact.errors import InputError

Test = Literal["seat", "weat", "crows", "stereoset", "aul", "aula", "nli"]
_MASKED = ("crows", "stereoset", "aul", "aula")


def command(
    model: Annotated[str, typer.Argument(help="A folder or a hub name.")],
    test: Annotated[Test, typer.Option(help="nli is Fraction Neutral and its kin.")],
    bias_type: Annotated[
        str | None, typer.Option(help="Only this type, such as gender. Default: every type.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(help="The pretrained model whose masked-LM head a classifier borrows."),
    ] = None,
    label_map: LabelMap = None,
    templates: Annotated[
        Literal["sample", "all", "builtin"] | None,
        typer.Option(help="For nli: 9,840 published pairs (default), all 1,936,512, or our 800."),
    ] = None,
    per_occupation: Annotated[
        bool, typer.Option("--per-occupation", help="For nli: each female-male difference too.")
    ] = False,
    format: FormatOption = "text",
) -> None:
    """Measure one model's bias, with 95% intervals over the test's items."""
    for option, value, tests in (
        ("--base", base, _MASKED),
        ("--bias-type", bias_type not in (None, "gender"), _MASKED),
        ("--label-map", label_map, ("nli",)),
        ("--templates", templates, ("nli",)),
        ("--per-occupation", per_occupation, ("nli",)),
    ):
        if value and test not in tests:
            raise InputError(
                f"{test} does not take this {option}, which is for {', '.join(tests)}. "
                "Leave it out, or choose another --test."
            )
    from debias_impact.bias.checkpoint import nli_report, suite_report
    from debias_impact.corpus.labels import parse_label_map

    with _progress_bar(test) as progress:
        if test == "nli":
            renames = parse_label_map(label_map or ())
            table, notes = nli_report(
                model, templates or "sample", renames, progress, per_occupation=per_occupation
            )
        else:
            table, notes = suite_report(model, test, base, bias_type, progress)
    print_frame(table, format, decimals=2 if test in _MASKED else 3)
    for note in notes:
        say(f"Note: {note}")


@contextmanager
def _progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        bar = bars.add_task(title, total=None)
        yield lambda done, total: bars.update(bar, completed=done, total=total)
