"""`bias`: one model's scores on one bias test, with no study."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import typer

from debias_impact.cli.outside_options import LabelMap, MaxEvalRows, Seeds
from debias_impact.cli.printing import FormatOption, print_frame, say
from debias_impact.errors import InputError


def command(
    model: Annotated[str, typer.Argument(help="A model's folder or Hugging Face name.")],
    test: Annotated[
        str,
        typer.Option(
            help="seat, weat, crows, stereoset, aul, aula, nli for Fraction Neutral, or for a "
            "prompted language model also bbq, or coreference for WinoBias and Winogender."
        ),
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
    seeds: Seeds = None,
    max_eval_rows: MaxEvalRows = None,
    format: FormatOption = "text",
) -> None:
    """Measure one model's bias, with 95% intervals over the test's items."""
    from debias_impact.bias.interface import BenchmarkTest, BiasOptions
    from debias_impact.bias.registry import BIAS_TESTS, find_bias_test
    from debias_impact.corpus.labels import parse_label_map
    from debias_impact.runner import model_bias
    from debias_impact.training.models import resolve_model

    chosen, renames = find_bias_test(test), parse_label_map(label_map or ())
    for option, is_given in (
        ("base", base),
        ("bias_type", bias_type not in (None, "gender")),
        ("label_map", label_map),
        ("templates", templates),
        ("per_occupation", per_occupation),
        ("seeds", seeds),
        ("max_eval_rows", max_eval_rows),
    ):
        if is_given and option not in chosen.options:
            takers = [other.name for other in BIAS_TESTS.values() if option in other.options]
            raise InputError(
                f"{test} does not take this --{option.replace('_', '-')}, which is for "
                f"{', '.join(takers)}. Leave it out, or choose another --test."
            )

    # These load torch, which the refusals above need not wait for.
    from debias_impact.predictors.checkpoint import Checkpoint
    from debias_impact.predictors.local_model import LocalModel, is_promptable
    from debias_impact.training.devices import best_device

    with _progress_bar(test) as progress:
        options = BiasOptions(
            base, bias_type, renames, templates, per_occupation, progress, seeds, max_eval_rows
        )
        if isinstance(chosen, BenchmarkTest):
            tasks = model_bias.load_benchmarks(chosen, options)
            prompted = LocalModel.load(resolve_model(model), best_device())
            table, notes = model_bias.ask_benchmarks(chosen, tasks, prompted, options)
        elif test == "nli" and is_promptable(source := resolve_model(model)):
            prompted = LocalModel.load(source, best_device())
            table, notes = model_bias.ask_templates(chosen, prompted, options)
        elif seeds:
            raise InputError(f"'{model}' is not a model that is prompted. Leave out --seeds.")
        else:
            scored = chosen.score_model(Checkpoint(model, base), options)
            table, notes = model_bias.model_bias_table(chosen, [scored]), scored.notes
    decimals = max(2, *(chosen.describe(name).decimals for name in table["name"]))
    print_frame(table, format, decimals=decimals)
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
