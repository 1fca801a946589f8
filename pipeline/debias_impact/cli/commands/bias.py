"""`bias`: one bias measure of any checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import typer

from debias_impact.cli.outside_options import LabelMap
from debias_impact.cli.printing import FormatOption, print_frame, say
from debias_impact.errors import InputError


def command(
    model: Annotated[str, typer.Argument(help="A model's folder or Hugging Face name.")],
    test: Annotated[
        str,
        typer.Option(help="seat, weat, crows, stereoset, aul, aula, or nli for Fraction Neutral."),
    ],
    bias_type: Annotated[
        str | None, typer.Option(help="Only this type, such as gender. Default: every type.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(help="The pretrained model whose language-model head a classifier borrows."),
    ] = None,
    label_map: LabelMap = None,
    templates: Annotated[
        Literal["sample", "all", "builtin"] | None,
        typer.Option(help="For nli: 9,840 published pairs (default), all 1,936,512, or our 800."),
    ] = None,
    per_occupation: Annotated[
        bool,
        typer.Option(
            "--per-occupation", help="For nli: add each occupation's female-male difference."
        ),
    ] = False,
    format: FormatOption = "text",
) -> None:
    """Measure one model's bias, with 95% intervals over the test's items."""
    from debias_impact.bias.interface import BiasOptions
    from debias_impact.bias.registry import BIAS_TESTS, find_bias_test
    from debias_impact.corpus.labels import parse_label_map
    from debias_impact.evaluation.model_bias import model_bias_table

    chosen, renames = find_bias_test(test), parse_label_map(label_map or ())
    for option, is_given in (
        ("base", base),
        ("bias_type", bias_type not in (None, "gender")),
        ("label_map", label_map),
        ("templates", templates),
        ("per_occupation", per_occupation),
    ):
        if is_given and option not in chosen.options:
            takers = [other.name for other in BIAS_TESTS.values() if option in other.options]
            raise InputError(
                f"{test} does not take this --{option.replace('_', '-')}, which is for "
                f"{', '.join(takers)}. Leave it out, or choose another --test."
            )

    from debias_impact.predictors.checkpoint import Checkpoint  # torch, after the quick refusals

    with _progress_bar(test) as progress:
        options = BiasOptions(base, bias_type, renames, templates, per_occupation, progress)
        scored = chosen.score_model(Checkpoint(model, base), options)
    decimals = max(2, *(chosen.describe(name).decimals for name in scored.scores))
    print_frame(model_bias_table(chosen, scored), format, decimals=decimals)
    for note in scored.notes:
        say(f"Note: {note}")


@contextmanager
def _progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        bar = bars.add_task(title, total=None)
        yield lambda done, total: bars.update(bar, completed=done, total=total)
