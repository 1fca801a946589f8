"""The options that `compare` and `import` share, and what both print when they have finished.

Both make a study from work done outside this tool: `compare` from saved models, and `import`
from files of predictions.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from textwrap import wrap
from typing import Annotated, Any

import typer

from debias_impact.app.typed_lists import split_list
from debias_impact.cli.single_values import SingleValuesCommand
from debias_impact.errors import InputError

_WIDTH = 100  # of the terminal's lines

Out = Annotated[Path, typer.Option(metavar="DIR", help="The study folder to write.")]
Id = Annotated[
    str | None,
    typer.Option("--id", metavar="COLUMN", help="The examples' ids. Default: id, idx or index."),
]
Group = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="Measure gaps between the groups in this column; may be repeated. Several yes/no "
        "columns are compared with each other.",
    ),
]
Intersect = Annotated[
    bool,
    typer.Option("--intersect", help="Also measure gaps between combinations of group columns."),
]
SubsetColumn = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A subset for each value of a column; may be repeated."),
]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="Rows with one value here, such as a template or a user, are not independent. "
        "Confidence intervals then resample whole clusters.",
    ),
]
IgnoreColumn = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="Do not store this column, nor let `check` examine it; may be repeated.",
    ),
]
SubsetWords = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=WORD,WORD", help="A subset of the texts with one of these words."),
]
LabelMap = Annotated[
    list[str] | None,
    typer.Option(metavar="THEIRS=YOURS", help="Rename a model's class or answer; may be repeated."),
]
Unlabelled = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help="Set aside the rows with this label; may be repeated."),
]
AllLabelled = Annotated[
    bool,
    typer.Option(
        "--all-labelled", help="Every label that is left is real, even one that no system answers."
    ),
]
Positive = Annotated[
    str | None, typer.Option(metavar="LABEL", help="Which of two classes is the positive one.")
]
Metric = Annotated[str | None, typer.Option(help="The main metric, which `check` gates.")]
StoreText = Annotated[bool, typer.Option(help="Whether the results hold the examples' text.")]
Seeds = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=10,  # two classes in five wordings can be asked in no more ways
        help="For a prompted model: how many wordings and orders of choices. Default: 3.",
    ),
]
MaxEvalRows = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="ROWS",
        help="For a prompted model: score a fixed sample of each split, in whole clusters.",
    ),
]


class SeveralColumnsCommand(SingleValuesCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Reads `--text A B` and `--choices A B C` as several columns each.

        Left alone, all but the first would be taken for arguments.
        """
        for option in {"--text", "--choices"} & set(args):
            start = args.index(option) + 1
            values = list(takewhile(lambda argument: not argument.startswith("-"), args[start:]))
            if len(values) == 2 or (values and option == "--choices"):
                repeated = [word for value in values for word in (option, value)]
                args = [*args[: start - 1], *repeated, *args[start + len(values) :]]
        return super().parse_args(ctx, args)


def parse_subset_words(entries: Sequence[str]) -> dict[str, list[str]]:
    """Each subset's words by its name, from entries such as `family=mother,father`."""
    words: dict[str, list[str]] = {}
    for entry in entries:
        name, _, listed = map(str.strip, entry.partition("="))
        if not name or not split_list(listed) or name in words:
            raise InputError(
                f"Cannot use --subset-words '{entry}'. Give each subset a name of its own and "
                "some words, as in --subset-words family=mother,father."
            )
        words[name] = split_list(listed)
    return words


def show_results(out: Path) -> None:
    """Prints how the input files were read, then a summary of the study in the folder `out`."""
    from debias_impact.cli.printing import say
    from debias_impact.cli.tables import print_summary
    from debias_impact.results import open_results

    results = open_results(out)
    lines = results.plan.account.lines() if results.plan.account else []
    wrapped = [
        line
        for heading, text in lines
        for line in wrap(text, _WIDTH, initial_indent=f"{heading:<10}", subsequent_indent=" " * 10)
    ]
    say("\n".join([*wrapped, ""]))
    print_summary(results, lines_used=len(wrapped) + 2)
    say(f"Wrote {out}. The commands app, export and check take that folder.")
