"""A user's table, with every cell as it was typed, and errors that name the row."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from debias_impact.corpus.reading import limits
from debias_impact.corpus.reading.cells import ROW, Batches, refuse_rows, refuse_size
from debias_impact.corpus.reading.columns import Columns, listing
from debias_impact.corpus.reading.grids import read_delimited, read_workbook
from debias_impact.corpus.reading.records import read_json_lines, read_parquet
from debias_impact.errors import InputError

FORMATS: dict[str, Callable[[Path, Columns, list[str]], Batches]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json_lines,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
}
NUMBER = r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?"
_LIKE_THOUSANDS = r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"
_WHOLE_WITH_POINT = re.compile(r"^(-?[0-9]+)[.,]0{1,2}$")


@dataclass(frozen=True)
class UserTable:
    path: Path
    cells: pd.DataFrame  # strings, indexed by the row number that a spreadsheet would show
    notes: tuple[str, ...] = ()

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def where(self, keep: np.ndarray | pd.Series) -> "UserTable":
        return self if keep.all() else UserTable(self.path, self.cells[keep], self.notes)

    def refuse(self, bad: np.ndarray | pd.Series, column: str, cause: str) -> None:
        """Stop at the first `bad` row, if there is one. `cause` follows the column and value."""
        if not bad.any():
            return
        rows = self.cells.index[np.asarray(bad)]
        value = self.cells.at[rows[0], column]
        raise InputError(
            f"{self.path}, row {rows[0]}"
            + (f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else "")
            + f": {column} {listing([value]) + ' ' if value.strip() else ''}{cause}"
        )

    def is_blank(self, column: str) -> pd.Series:
        return (self.cells[column] == "") | self.cells[column].str.isspace()

    def texts(self, column: str) -> pd.Series:
        self.refuse(self.is_blank(column), column, "is blank. Fill it in, or delete the row.")
        return self.cells[column]

    def names(self, column: str, *, blank_ok: bool = False) -> pd.Series:
        """Cells that name something, without what saving adds: spaces, `1.0` for `1`."""
        names = (self.cells[column] if blank_ok else self.texts(column)).str.strip()
        if not pc.all(pc.string_is_ascii(pa.array(names))).as_py():
            names = names.map({n: unicodedata.normalize("NFC", n) for n in names.unique()})
        return names.astype("str").str.replace(_WHOLE_WITH_POINT.pattern, r"\1", regex=True)

    def numbers(self, column: str, advice: str = "Correct it.") -> np.ndarray:
        """Finite values, written with a decimal point or a decimal comma."""
        cells = self.texts(column).str.strip()
        self.refuse(~cells.str.fullmatch(NUMBER), column, f"is not a number. {advice}")
        has_comma = cells.str.contains(",", regex=False)
        if has_comma.any():
            if cells[has_comma].str.fullmatch(_LIKE_THOUSANDS).all():
                self.refuse(has_comma, column, "may mean thousands or a fraction. Use a point.")
            cells = cells.str.replace(",", ".", regex=False)
        values = pa.array(cells.str.removeprefix("+")).cast(pa.float64()).to_numpy()
        self.refuse(np.abs(values) > np.finfo(np.float32).max, column, "is too large a number.")
        return values


def read_user_table(path: Path, columns: Columns) -> UserTable:
    if not path.is_file():
        what = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {what}. Check the path.")
    if path.suffix.lower() not in FORMATS:
        raise InputError(
            f"Cannot read {path}: its name must end in one of {', '.join(FORMATS)}. "
            "Unpack it, or save it in one of those formats."
        )
    refuse_size(path, path.stat().st_size, limits.MAX_FILE_BYTES)
    notes: list[str] = []
    batches, rows = [], 0
    for batch in FORMATS[path.suffix.lower()](path, columns, notes):
        batches.append(_checked(path, batch))
        rows += len(batch)
        refuse_rows(path, rows)
    if not rows:
        raise InputError(f"{path} has no rows of data. Save or export it again.")
    # JSON Lines may bring an optional key only late in the file.
    whole = pa.concat_tables(batches, promote_options="default")
    cells = whole.to_pandas().set_index(ROW).rename_axis(None).fillna("")
    return UserTable(path, cells, tuple(notes))


def _checked(path: Path, batch: pa.Table) -> pa.Table:
    for name in batch.column_names[:-1]:
        too_long = pc.greater(pc.utf8_length(batch[name]), limits.MAX_CELL_CHARACTERS)
        if pc.any(too_long).as_py():
            raise InputError(
                f"{path}, row {batch[ROW].filter(too_long)[0]}: {name} is longer than the limit "
                f"of {limits.MAX_CELL_CHARACTERS:,} characters. Shorten it."
            )
    return batch
