"""Printing in the terminal. Results go to standard output, and messages to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    import pandas as pd

Format = Literal["text", "csv", "json"]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
TableFormatOption = Annotated[
    Literal["text", "csv", "json", "latex", "markdown"],
    typer.Option(help="All but text have every row; csv and json every column too."),
]
FullOption = Annotated[bool, typer.Option("--full", help="Every row, in place of the summary.")]


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def say_view(view: str) -> None:
    """Names the word lists that made the subsets, since every count and score depends on them.

    `view` is a lexicon and a kind of word matching, such as "builtin/word".
    """
    from debias_impact.report.text.words import view_title

    say(f"Subsets: {view_title(view)}.")


def print_frame(frame: pd.DataFrame, format: Format, *, decimals: int = 2) -> None:
    """Prints a table as aligned text, CSV or JSON.

    `decimals` rounds the text form only. Undefined values are blank, or null in JSON.
    """
    if format == "csv":
        from debias_impact.report.render.spreadsheet import to_csv

        sys.stdout.write(to_csv(frame))
    elif format == "json":
        from debias_impact.frames import to_records

        print(json.dumps(to_records(frame), indent=1, ensure_ascii=False))
    else:
        print(align_rows(list(frame.columns), frame.astype(object).to_numpy().tolist(), decimals))


def align_rows(names: Sequence[str], rows: Sequence[Sequence[Any]], decimals: int = 2) -> str:
    """Lays out rows as a plain-text table, with numbers aligned right and words left."""
    from pandas import NA, isna

    from debias_impact.report.text.words import Number

    def show(value: object) -> str:
        return f"{value:z.{decimals}f}" if isinstance(value, float) else str(value)

    def is_number(value: object) -> bool:
        return isinstance(value, int | float | Number) and not isinstance(value, bool)

    columns = []
    for name, *values in zip(names, *rows, strict=True):
        cells = [str(name), *("" if isna(value) else show(value) for value in values)]
        cells = [printable(cell).replace("\n", " ") for cell in cells]
        width = max(map(len, cells))
        is_numeric = all(is_number(value) or value is NA for value in values)
        align = str.rjust if is_numeric else str.ljust
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def as_typed(cell: Any) -> Any:
    """A table's cell as one would type it: with a hyphen for a minus, and blank if undefined."""
    from debias_impact.report.text.words import UNDEFINED

    if not isinstance(cell, str):
        return cell
    return type(cell)("" if cell == UNDEFINED else cell.replace("−", "-"))


# Names may come from someone else's file, and control characters can drive a terminal.
_CONTROLS = {code: " " for code in (*range(32), *range(127, 160)) if chr(code) != "\n"}


def printable(text: str) -> str:
    """`text` with spaces for its control characters."""
    return text if text.isprintable() else text.translate(_CONTROLS)
