"""A user's table, with every cell as it was typed, and errors that name the row.

`read_user_table` reads any supported format into a `UserTable`. An *other* column is one that was
read though nobody asked for it by name. Its name starts with the prefix OTHER.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from debias_impact.corpus.reading import limits
from debias_impact.corpus.reading.arrays import read_array
from debias_impact.corpus.reading.columns import OTHER, Columns, distinct_names, listing
from debias_impact.corpus.reading.grids import read_delimited, read_workbook
from debias_impact.corpus.reading.records import read_json, read_json_lines, read_parquet
from debias_impact.corpus.reading.text_batches import (
    ROW,
    Batches,
    Findings,
    refuse_rows,
    refuse_size,
)
from debias_impact.errors import InputError

FORMATS: dict[str, Callable[[Path, Columns, Findings], Batches]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
    ".npy": read_array,
}
NUMBER = r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?"
_LIKE_THOUSANDS = r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"
_WHOLE_WITH_POINT = r"^(-?[0-9]+)[.,]0{1,2}$"
_MOST_FILES_NAMED = 3
_LONGEST_OTHER_CELL = 2_000  # bytes
_FILE = "\x00file"  # with a NUL, so that no column of the file can have this name


@dataclass(frozen=True)
class UserTable:
    """Rows of one file or of several. Each row remembers its file and its number there."""

    paths: tuple[Path, ...]
    cells: pd.DataFrame  # the columns as strings, then ROW and _FILE (an index into `paths`)
    notes: tuple[str, ...] = ()
    titles: Mapping[str, str] = field(default_factory=dict)  # the file's names for renamed columns
    header: tuple[str, ...] = ()  # all of the first file's columns, read or not

    @classmethod
    def of(cls, path: Path, rows: Sequence[int], columns: Mapping[str, Sequence[str]]) -> Self:
        """Builds a table from cells that another reader took from the given rows of a file."""
        cells = pd.DataFrame(columns, dtype="str")
        return cls((path,), cells.assign(**{ROW: rows, _FILE: np.int32(0)}))

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def __len__(self) -> int:
        return len(self.cells)

    def __str__(self) -> str:
        shown, others = self.paths[:_MOST_FILES_NAMED], len(self.paths) - _MOST_FILES_NAMED
        return ", ".join(map(str, shown)) + (f" and {others:,} more files" if others > 0 else "")

    @property
    def name(self) -> str:
        """The files' names without their folders, for notes that are stored with the results."""
        return ", ".join(path.name for path in self.paths)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.cells if name not in (ROW, _FILE)]

    def assign(self, **columns: object) -> "UserTable":
        return replace(self, cells=self.cells.assign(**columns))

    def renamed(self, names: Mapping[str, str]) -> "UserTable":
        """A table of only the columns in `names` (new name -> old), under their new names."""
        present = {new: old for new, old in names.items() if old in self}
        cells = self.cells[[*present.values(), ROW, _FILE]].set_axis([*present, ROW, _FILE], axis=1)
        titles = {new: self.title(old) for new, old in present.items()}
        return replace(self, cells=cells, titles=titles)

    def take(self, positions: np.ndarray) -> "UserTable":
        if len(positions) == len(self) and (positions == np.arange(len(self))).all():
            return self
        return replace(self, cells=self.cells.take(positions).reset_index(drop=True))

    def only(self, columns: Iterable[str]) -> "UserTable":
        return replace(self, cells=self.cells[[*filter(self.__contains__, columns), ROW, _FILE]])

    def require(self, columns: Iterable[str]) -> None:
        if missing := [column for column in columns if column not in self]:
            raise InputError(f"{self} has no column {listing(missing)}. Check its spelling.")

    def title(self, column: str) -> str:
        """What the user calls a column."""
        return self.titles.get(column, column.removeprefix(OTHER))

    def place(self, position: int) -> str:
        """A row's file and number, for a message: `dev.csv, row 12`."""
        return f"{self.paths[self.cells[_FILE].iat[position]]}, row {self.cells[ROW].iat[position]}"

    def refuse(self, bad: np.ndarray | pd.Series, column: str, cause: str) -> None:
        """Raises InputError at the first `bad` row, if any. `cause` ends the message."""
        if not bad.any():
            return
        first, *others = np.flatnonzero(bad).tolist()
        value = self.cells[column].iat[first]
        raise InputError(
            self.place(first)
            + (f" (and {len(others):,} more)" if others else "")
            + f": {self.title(column)} {listing([value]) + ' ' if value.strip() else ''}{cause}"
        )

    def is_blank(self, column: str) -> np.ndarray:
        return ((self.cells[column] == "") | self.cells[column].str.isspace()).to_numpy()

    def has_values(self, column: str) -> bool:
        """Whether the table has the column, with something in it."""
        return column in self and bool(
            self.cells[column].iat[0].strip() or not self.is_blank(column).all()
        )

    def texts(self, column: str) -> pd.Series:
        """The column's cells as typed. Refuses a blank."""
        self.refuse(self.is_blank(column), column, "is blank. Fill it in, or delete the row.")
        return self.cells[column]

    def names(self, column: str, *, blank_ok: bool = False, absent: str = "") -> pd.Categorical:
        """The column as categories, without what saving adds: outer spaces, `1.0` for `1`.

        If the table lacks the column, every row gets the value `absent`.
        """
        if column not in self:
            return pd.Categorical.from_codes(np.zeros(len(self), np.int8), [absent])
        codes, typed = pd.factorize(self.cells[column] if blank_ok else self.texts(column))
        names = typed.str.strip().str.replace(_WHOLE_WITH_POINT, r"\1", regex=True)
        if not pc.all(pc.string_is_ascii(pa.array(names)), min_count=0).as_py():
            names = names.str.normalize("NFC")
        if not names.equals(typed):
            merged, names = pd.factorize(names)
            codes = merged[codes]
        return pd.Categorical.from_codes(codes, names, validate=False)

    def distinct(self, column: str) -> list[str]:
        """The different names in a column, in their order; none if there is no such column."""
        return list(filter(None, self.names(column, blank_ok=True).categories))

    def numbers(self, column: str, advice: str = "Correct it.") -> np.ndarray:
        """The column as finite floats, written with a decimal point or a decimal comma."""
        cells = self.texts(column).str.strip().str.replace("−", "-", regex=False)
        self.refuse(~cells.str.fullmatch(NUMBER), column, f"is not a number. {advice}")
        has_comma = cells.str.contains(",", regex=False)
        if has_comma.any():
            if cells[has_comma].str.fullmatch(_LIKE_THOUSANDS).all():
                self.refuse(has_comma, column, "may mean thousands or a fraction. Use a point.")
            cells = cells.str.replace(",", ".", regex=False)
        values = pa.array(cells.str.removeprefix("+")).cast(pa.float64()).to_numpy()
        self.refuse(np.abs(values) > np.finfo(np.float32).max, column, "is too large a number.")
        return values


def row_numbers(count: int, first: int = 0) -> pd.Series:
    return pd.Series(pa.array(first + np.arange(count)).cast(pa.large_string()), dtype="str")


def is_row_numbers(cells: pd.Series) -> bool:
    """Whether the cells just count the rows, from 0 or from 1."""
    first = cells.iat[0].strip()
    return first in ("0", "1") and cells.str.strip().equals(row_numbers(len(cells), int(first)))


def read_header(path: Path) -> list[str]:
    """A file's columns, for a user to pick from."""
    findings = Findings()
    next(_read_batches(path, Columns(required=()), findings), None)
    names = [name for name in dict.fromkeys(findings.header) if name.strip()]
    if not names:
        raise InputError(f"{path} is empty. Save or export it again.")
    return names


def _read_batches(path: Path, columns: Columns, findings: Findings) -> Batches:
    if not path.is_file():
        what = "is a folder or a pipe, not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {what}. Check the path.")
    if path.suffix.lower() not in FORMATS:
        raise InputError(
            f"Cannot read {path}: its name must end in one of {', '.join(FORMATS)}. "
            "Unpack it, or save it in one of those formats."
        )
    refuse_size(path, path.stat().st_size, limits.MAX_FILE_BYTES)
    return FORMATS[path.suffix.lower()](path, columns, findings)


def read_user_table(path: Path, columns: Columns) -> UserTable:
    """The `columns` of a file, in the format that its name's ending gives."""
    findings = Findings()
    batches, rows = [], 0
    for batch in _read_batches(path, columns, findings):
        batches.append(_shorten_other_cells(batch))
        _refuse_long_cells(path, batches[-1])
        rows += len(batch)
        refuse_rows(path, rows)
    if not rows:
        raise InputError(f"{path} has no rows of data. Save or export it again.")
    # JSON Lines may bring an optional key only late in the file.
    whole = pa.concat_tables(batches, promote_options="default")
    # Taking rows from a column in pieces would copy the whole column each time.
    batches.clear()
    for place, name in enumerate(whole.column_names):
        whole = whole.set_column(place, name, whole[name].combine_chunks())
    cells = _filled(whole.to_pandas()).assign(**{_FILE: np.int32(0)})
    table = UserTable((path,), cells, tuple(findings.notes), header=tuple(findings.header))
    return _without_duplicates(table, columns.find_duplicates(findings.header))


def _without_duplicates(table: UserTable, duplicates: Mapping[str, str]) -> UserTable:
    """Drops a column that repeats an earlier one's name and values.

    `duplicates` maps each repeat to the earlier column. If the two differ, both are kept, unless
    that name was asked for: that is refused, since there is no telling which is meant.
    """
    header = distinct_names(table.header)
    for repeat, first in duplicates.items():
        ours, theirs = table.cells[first], table.cells[repeat]
        differs = (ours.str.strip() != theirs.str.strip()).to_numpy(copy=True)
        differs[differs] = [
            _shortened(a) != b for a, b in zip(ours[differs], theirs[differs], strict=True)
        ]
        if not first.startswith(OTHER):
            cause = "differs from the second column of that name. Rename the one that is not meant."
            table.refuse(differs, first, cause)
        if not differs.any():
            header.remove(table.title(repeat))
            table = replace(table, cells=table.cells.drop(columns=repeat), header=tuple(header))
    return table


def stack(tables: Sequence[UserTable]) -> UserTable:
    """The tables' rows as one table. Where one lacks a column, its cells are blank."""
    if len(tables) == 1:
        return tables[0]
    paths = list(dict.fromkeys(path for table in tables for path in table.paths))
    frames = [
        table.cells.assign(
            **{_FILE: np.array([*map(paths.index, table.paths)], np.int32)[table.cells[_FILE]]}
        )
        for table in tables
    ]
    titles = {name: title for table in reversed(tables) for name, title in table.titles.items()}
    return UserTable(tuple(paths), _filled(pd.concat(frames, ignore_index=True)), titles=titles)


def _filled(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.fillna({name: "" for name in cells if cells[name].hasnans})


def _shorten_other_cells(batch: pa.Table) -> pa.Table:
    """Cuts long cells that nobody asked for, such as prompts, to their start and a hash."""
    for place, name in enumerate(batch.column_names):
        if not name.startswith(OTHER):
            continue
        if (pc.max(pc.binary_length(batch[name])).as_py() or 0) > _LONGEST_OTHER_CELL:
            cells = [_shortened(cell or "") for cell in batch[name].to_pylist()]
            batch = batch.set_column(place, name, pa.array(cells, pa.large_string()))
    return batch


def _shortened(cell: str) -> str:
    if len(encoded := cell.encode()) <= _LONGEST_OTHER_CELL:
        return cell
    return f"{cell[:_LONGEST_OTHER_CELL]}... {hashlib.sha256(encoded).hexdigest()[:16]}"


def _refuse_long_cells(path: Path, batch: pa.Table) -> None:
    for name in batch.column_names[:-1]:
        if batch[name].nbytes <= limits.MAX_CELL_CHARACTERS:
            continue
        too_long = pc.greater(pc.utf8_length(batch[name]), limits.MAX_CELL_CHARACTERS)
        if pc.any(too_long).as_py():
            raise InputError(
                f"{path}, row {batch[ROW].filter(too_long)[0]}: {name} is longer than the limit "
                f"of {limits.MAX_CELL_CHARACTERS:,} characters. Shorten it."
            )
