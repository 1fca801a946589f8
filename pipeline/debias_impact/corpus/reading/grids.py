"""Reading a user's CSV, TSV or xlsx file into batches of text cells.

Each reader finds the header below any title rows, and yields Arrow tables of the wanted `Columns`.
It records the header, and notes for the user, in `findings`.
"""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook

from debias_impact.corpus.reading import limits
from debias_impact.corpus.reading.columns import Columns, distinct_names, listing, name_key
from debias_impact.corpus.reading.text_batches import (
    FEW_ROWS,
    ROW,
    Batches,
    Findings,
    as_text,
    gathered,
    refuse_size,
    text_lines,
)
from debias_impact.errors import InputError

Record = list[str]

# CoLA and QQP are tasks of the GLUE benchmark, whose published files need rules of their own.
# The classic CoLA files have no header; these are the names in CoLA's own documentation.
_COLA_HEADER = ["source", "label", "author_label", "sentence"]
_COLA_ROW = re.compile(r"[\w-]+\t[01]\t[*?]*\t[^\t]+")
# QQP's texts hold CSV-style quotes that GLUE counts as part of the text.
_QQP_HEADER = ["id", "qid1", "qid2", "question1", "question2", "is_duplicate"]
_SEPARATORS = ",;\t"
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


def read_delimited(path: Path, columns: Columns, findings: Findings) -> Batches:
    """Reads a CSV or TSV file, detecting its header row, its separator and its quoting."""
    with text_lines(path) as lines:
        top = [line[: limits.MAX_CELL_CHARACTERS] for line in islice(lines, limits.MAX_TITLE_ROWS)]
    if {bool(_COLA_ROW.fullmatch(line)) for line in top if line.strip()} == {True}:
        records = _records(path, delimiter="\t", quoting=csv.QUOTE_NONE)
        findings.header = _COLA_HEADER
        return _batches(path, records, _COLA_HEADER, 0, columns)

    if not columns.required:
        splits = ([_split(line, separator) for line in top] for separator in _SEPARATORS)
        columns = Columns(_likely_names(splits))
    # The separator is the one that splits some row into the names that we were asked for.
    tried = []
    for number, line in enumerate(top, 1):
        for separator in _SEPARATORS:
            header = _split(line, separator)
            tried.append(header)
            if columns.missing_from(header):
                continue
            _note_title(path, top[: number - 1], findings.notes)
            findings.header = header
            dialect: dict[str, Any] = {"delimiter": separator}
            if separator != "\t":
                dialect["skipinitialspace"] = f"{separator} " in line
            elif header == _QQP_HEADER or not (
                '"' in line or _tsv_is_quoted(path, number, len(header))
            ):
                dialect["quoting"] = csv.QUOTE_NONE
            return _batches(path, _records(path, number, **dialect), header, number, columns)
    raise columns.not_found(path, tried)


def _split(line: str, separator: str) -> Record:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _likely_names(readings: Iterable[list[Record]]) -> Record:
    """Guesses a table's column names, for when the caller knows none of them.

    Each of `readings` is the table's top rows under one separator, or on one sheet. The right one
    gives the most rows one width. Its header is the first of its fullest rows, not counting the
    first column, which may be an unnamed index.
    """

    def usual_width(rows: list[Record]) -> tuple[int, int]:
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))

    rows = max(readings, key=usual_width, default=[])
    _, width = usual_width(rows)
    filled = (row for row in rows if len(row) >= width and "".join(row).strip())
    header = max(filled, key=lambda row: sum(map(bool, map(str.strip, row[1:width]))), default=[])
    keys = list(map(name_key, header))
    return [name for name, key in zip(header, keys, strict=True) if key and keys.count(key) == 1]


def _tsv_is_quoted(path: Path, header_row: int, width: int) -> bool:
    """Whether the quotes in a TSV wrap its cells, as in CSV, or are part of the text.

    Spreadsheets, pandas and R quote cells. GLUE and most scripts do not. Quotes are text when each
    line is a whole row and some quote cannot be a cell's wrapping.
    """
    has_bare_quote = False
    with text_lines(path) as lines:
        for line in islice(lines, header_row, None):
            if '"' not in line:
                continue
            cells = line.rstrip("\n").split("\t")
            if len(cells) != width:
                return True  # a cell holds a tab or a line break
            if not has_bare_quote:
                has_bare_quote = any('"' in c and not _QUOTED_CELL.fullmatch(c) for c in cells)
    return not has_bare_quote


def _records(path: Path, skipped: int = 0, **dialect: Any) -> Iterator[list[Record]]:
    """Yields the parsed rows a few at a time, starting after the first `skipped` lines."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    with text_lines(path) as lines:
        reader, rows = csv.reader(islice(lines, skipped, None), strict=True, **dialect), skipped
        while True:
            few: list[Record] = []
            try:
                few.extend(islice(reader, FEW_ROWS))
            except csv.Error as error:
                raise _unreadable(path, rows + len(few) + 1, error) from error
            if not few:
                return
            rows += len(few)
            yield few


def _unreadable(path: Path, row: int, error: csv.Error) -> InputError:
    if "field limit" in str(error):
        return InputError(
            f"{path}, row {row}: a cell is longer than the limit of {limits.MAX_CELL_CHARACTERS:,} "
            "characters, or a quote is never closed. Shorten the cell or close the quote."
        )
    return InputError(
        f"{path}, row {row}: a quote is never closed, or text follows the closing quote. Put the "
        'whole cell in quotes, and write each quote inside it twice ("").'
    )


def read_workbook(path: Path, columns: Columns, findings: Findings) -> Batches:
    """Reads the one sheet of an xlsx file that has the required columns."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        refuse_size(path, unpacked, limits.MAX_WHOLE_BYTES)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it again as .xlsx, "
            "without a password, or as CSV."
        ) from error

    tops = {
        name: [
            list(map(as_text, row))
            for row in sheet.to_python(skip_empty_area=False, nrows=limits.MAX_TITLE_ROWS)
        ]
        for name, sheet in sheets.items()
    }
    columns = columns if columns.required else Columns(_likely_names(tops.values()))
    tried, found = [], {}
    for name, top in tops.items():
        tried += top
        for number, header in enumerate(top, 1):
            if not columns.missing_from(header):
                found[name] = top[:number]
                break
    if not found:
        raise columns.not_found(path, tried)
    if len(found) > 1:
        raise InputError(
            f"{path} has these columns on several sheets ({listing(found)}). "
            "Save each sheet that you want as a file of its own."
        )
    [(name, top)] = found.items()
    if len(sheets) > 1:
        findings.notes.append(
            f"{path.name}: read the sheet '{name}', the only one with these columns."
        )
    _note_title(path, map("".join, top[:-1]), findings.notes)
    findings.header = top[-1]
    # An error such as #N/A reads as an empty cell, which is refused wherever a value is needed.
    body = sheets[name].to_python(skip_empty_area=False)[len(top) :]
    return _batches(path, [[list(map(as_text, row)) for row in body]], top[-1], len(top), columns)


def _note_title(path: Path, above: Iterable[str], notes: list[str]) -> None:
    if count := sum(bool(line.strip(",; \t\n")) for line in above):
        notes.append(f"{path.name}: skipped {count} row(s) above the header, as a title.")


def _batches(
    path: Path, records: Iterable[list[Record]], header: Record, header_row: int, columns: Columns
) -> Batches:
    """The wanted cells of the rows below the header. Empty rows are skipped."""
    positions, first_row = columns.positions(header, path), header_row + 1
    # A separator that ends the header makes a column that must stay empty.
    width = max(len(distinct_names(header)), 1)
    for cells in gathered(pa.array(few, pa.large_list(pa.large_string())) for few in records):
        values, offsets = cells.values, cells.offsets.to_numpy()
        keep = np.diff(offsets) == width
        first_cells = pc.utf8_trim_whitespace(values.take(offsets[:-1][keep]))
        keep[keep] = pc.binary_length(first_cells).to_numpy() > 0
        # Only the rows of another width, or whose first cell is blank, need a closer look.
        for offset in np.flatnonzero(~keep).tolist():
            record = cells[offset].as_py()
            keep[offset] = bool("".join(record).strip())
            if keep[offset] and (len(record) < width or "".join(record[width:]).strip()):
                raise _wrong_width(path, first_row + offset, len(record), width)
        starts = offsets[:-1][keep]
        yield pa.table(
            {name: values.take(starts + place) for name, place in positions.items()}
            | {ROW: first_row + np.flatnonzero(keep)}
        )
        first_row += len(cells)


def _wrong_width(path: Path, row: int, cells: int, width: int) -> InputError:
    return InputError(
        f"{path}, row {row}: it has {cells} cell(s), and the header names {width}. Put quotes "
        "around any cell that holds the separator or a line break, or give the row and the "
        "header the same columns."
    )
