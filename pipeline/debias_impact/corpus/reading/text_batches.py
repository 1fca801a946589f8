"""What the readers of a user's CSV, xlsx, JSON, Parquet and .npy files share.

Each turns a file into batches of text cells, so that a value stays as it was typed until its
column's role is known.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from debias_impact.corpus.reading import limits
from debias_impact.errors import InputError

# Each batch has the wanted columns as strings, and the file's row numbers in the column ROW.
Batches = Iterator[pa.Table]
ROW = "\x00row"  # with a NUL, so that no column of the file can have this name
# Python objects are turned into Arrow's in batches this small, which halves the time to read:
# they stay in the processor's cache, and never wake the garbage collector.
FEW_ROWS = 256


@dataclass
class Findings:
    """What a reader learns about a file, beside its cells."""

    header: list[str] = field(default_factory=list)  # all of its columns
    notes: list[str] = field(default_factory=list)


def gathered(arrays: Iterator[pa.Array]) -> Iterator[pa.Array]:
    """Joins small arrays into larger ones, since each call to Arrow has a fixed cost."""
    while some := list(islice(arrays, 64)):
        yield pa.concat_arrays(some)


@contextmanager
def text_lines(path: Path) -> Iterator[TextIO]:
    """Opens a UTF-8 file, skipping any BOM. Bad bytes raise an InputError naming their line."""
    try:
        with path.open(encoding="utf-8-sig") as lines:
            yield lines
    except UnicodeDecodeError as error:
        with path.open(encoding="utf-8", errors="replace") as lines:
            number = next((n for n, line in enumerate(lines, 1) if "\ufffd" in line), 1)
        raise InputError(
            f"{path}, line {number}: the file is not UTF-8 text. Save it as UTF-8 "
            "(in Excel, 'CSV UTF-8' or .xlsx)."
        ) from error


def as_text(value: object) -> str:
    """A number, boolean or None as CSV would hold it. A spreadsheet's 1.0 becomes `1`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def refuse_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds {size / limits.GIB:.1f} GiB of data, and the limit for its format is "
            f"{limit / limits.GIB:g} GiB. Split it by task, or leave out unused columns."
        )


def refuse_rows(path: Path, rows: int) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(f"{path} has over {limits.MAX_ROWS:,} rows, the limit. Split it by task.")
