"""Reading a user's JSON, JSON Lines or Parquet file into batches of text cells.

Each reader yields Arrow tables of the wanted `Columns`, and records the header in `findings`. An
*other* column is one that nobody asked for by name. It is read more leniently, since it only serves
to group rows.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from debias_impact.corpus.reading import limits
from debias_impact.corpus.reading.columns import OTHER, Columns, name_key
from debias_impact.corpus.reading.text_batches import (
    FEW_ROWS,
    ROW,
    Batches,
    Findings,
    as_text,
    refuse_rows,
    refuse_size,
    text_lines,
)
from debias_impact.errors import InputError

# Numbers stay as typed, so that a 20-digit id is not rounded. Python writes a missing one as NaN.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_PEEK_CHARACTERS = 4096
_FIRST_ITEM, _NEXT_ITEM = re.compile(r"\[\s*(?=\{)"), re.compile(r"\s*,\s*(?=\{)")
_ARRAY_END = re.compile(r"\s*\]\s*\Z")

Records = tuple[np.ndarray, list[dict[str, Any]]]  # a few objects, after their row numbers


def read_json(path: Path, columns: Columns, findings: Findings) -> Batches:
    """Reads a .json file: an array of objects, whose rows count from 1, or else JSON Lines."""
    with text_lines(path) as file:
        is_array = file.read(_PEEK_CHARACTERS).lstrip().startswith("[")
    few_records = array_records(path) if is_array else line_records(path)
    return _json_batches(path, few_records, columns, findings)


def read_json_lines(path: Path, columns: Columns, findings: Findings) -> Batches:
    return _json_batches(path, line_records(path), columns, findings)


def _json_batches(
    path: Path, few_records: Iterator[Records], columns: Columns, findings: Findings
) -> Batches:
    """Turns JSON objects into tables. The header grows as later objects bring new keys."""
    header: dict[str, None] = {}
    asked = set(map(name_key, (*columns.required, *columns.optional)))
    for rows, records in few_records:
        if dict in set(map(type, chain.from_iterable(map(dict.values, records)))):
            records = [_flattened(record, asked) for record in records]
        if not header or not header.keys() >= set().union(*records):
            header |= dict.fromkeys(key for record in records for key in record)
            keys = findings.header = list(header)
            wanted = {name: keys[at] for name, at in columns.positions(keys, path).items()}
        cells = {
            name: _json_column(path, rows, records, key, is_other=name.startswith(OTHER))
            for name, key in wanted.items()
        }
        yield pa.table(cells | {ROW: rows})


def _flattened(record: dict[str, Any], asked: set[str]) -> dict[str, Any]:
    """Flattens nested objects: `{"meta": {"source": "web"}}` gets the column `meta.source`."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and name_key(key) not in asked:
            flat |= _flattened({f"{key}.{inner}": cell for inner, cell in value.items()}, asked)
        else:
            flat[key] = value
    return flat


def line_records(path: Path) -> Iterator[Records]:
    """Yields the objects of a JSON Lines file a few at a time, skipping blank lines."""
    with text_lines(path) as lines:
        numbered = enumerate(lines, 1)
        while few := list(islice(numbered, FEW_ROWS)):
            if filled := {row: line for row, line in few if not line.isspace()}:
                yield np.fromiter(filled, np.int64), _objects(path, filled)


def array_records(path: Path) -> Iterator[Records]:
    """Yields the objects of a JSON array a few at a time."""
    refuse_size(path, path.stat().st_size, limits.MAX_WHOLE_BYTES)
    with text_lines(path) as file:
        items = _array_items(path, file.read())
    first_row = 1
    while few := list(islice(items, FEW_ROWS)):
        yield first_row + np.arange(len(few)), few
        first_row += len(few)


def _array_items(path: Path, text: str) -> Iterator[dict[str, Any]]:
    """Decodes an array's objects one by one. All at once would take ten times the file's size."""
    end, row = text.index("["), 0
    while not _ARRAY_END.match(text, end if row else end + 1):
        row += 1
        try:
            if not (start := (_NEXT_ITEM if row > 1 else _FIRST_ITEM).match(text, end)):
                raise ValueError
            item, end = _DECODER.raw_decode(text, start.end())
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, row {row} (line {text.count(chr(10), 0, getattr(error, 'pos', end)) + 1})"
                ": expected an array with one JSON object per row. Export it again; from pandas, "
                "write it with to_json(orient='records')."
            ) from error
        yield item


def _objects(path: Path, lines: dict[int, str]) -> list[dict[str, Any]]:
    """Decodes a JSON object from each line, given by its row number.

    Lines decode several times faster together. If that fails, they are tried one by one to name the
    bad row.
    """
    try:
        records = _DECODER.decode(f"[{','.join(lines.values())}]")
        if len(records) == len(lines) and set(map(type, records)) == {dict}:
            return records
        cause = "it holds an array or a bare value"
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "nested too deeply")
    if len(lines) > 1:
        return [_objects(path, {row: line})[0] for row, line in lines.items()]
    raise InputError(
        f"{path}, row {min(lines)}: expected one JSON object on each line ({cause}). From pandas, "
        "write it with to_json(orient='records', lines=True). An array of rows must be named .json."
    )


def _json_column(
    path: Path, rows: np.ndarray, records: list[dict[str, Any]], key: str, *, is_other: bool
) -> pa.Array:
    """One key's values as strings. A list or an object is refused unless `is_other`."""
    values = [record.get(key) for record in records]
    with suppress(pa.ArrowException, UnicodeEncodeError):  # nearly always, all are strings
        return pa.array(values, pa.large_string())
    if is_other:  # its cells need only be told apart, so a list or a broken character will do
        texts = [as_text(value).encode(errors="backslashreplace") for value in values]
        return pa.array(texts, pa.large_string())
    for row, value in zip(rows, values, strict=True):
        if isinstance(value, list | dict):
            raise InputError(
                f"{path}, row {row}: '{key}' holds a list or an object. Give one value."
            )
    values = list(map(as_text, values))
    try:
        return pa.array(values, pa.large_string())
    except UnicodeEncodeError as error:
        raise InputError(
            f"{path}, row {rows[values.index(error.object)]}: '{key}' holds half of a character "
            "(a lone \\ud800-\\udfff escape), as a cut-off emoji leaves. Remove it."
        ) from error


def read_parquet(path: Path, columns: Columns, findings: Findings) -> Batches:
    try:
        with pq.ParquetFile(path) as file:
            metadata, schema = (
                file.metadata,
                _without_structs(file.schema_arrow.empty_table()).schema,
            )
            findings.header = header = schema.names
            refuse_rows(path, metadata.num_rows)
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            refuse_size(path, sum(group.total_byte_size for group in groups), limits.MAX_FILE_BYTES)
            places = {
                name: at
                for name, at in columns.positions(header, path).items()
                if not name.startswith(OTHER) or _may_describe_examples(schema.types[at])
            }
            first_row = 1
            for nested in file.iter_batches(columns=list({header[at] for at in places.values()})):
                batch = _without_structs(pa.table(nested))
                yield pa.table(
                    {
                        name: _parquet_column(
                            path, batch, header, at, is_other=name.startswith(OTHER)
                        )
                        for name, at in places.items()
                    }
                    | {ROW: first_row + np.arange(len(batch))}
                )
                first_row += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} is not a readable Parquet file ({str(error).splitlines()[0]}). "
            "Export it again."
        ) from error


def _without_structs(table: pa.Table) -> pa.Table:
    """The field `source` of a struct `meta` becomes the column `meta.source`."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _may_describe_examples(kind: pa.DataType) -> bool:
    """Whether a column of this type could group rows: values or tags, not vectors or images."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return kind.value_type in (pa.string(), pa.large_string())
    is_bytes = "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType)
    return not (is_bytes or pa.types.is_nested(kind))


def _parquet_column(
    path: Path, batch: pa.Table, header: list[str], at: int, *, is_other: bool
) -> pa.ChunkedArray:
    """As text, the batch's column that is at this place in the file's header."""
    key = header[at]
    # Columns are read by name, so a repeated name brings all of its columns, in the file's order.
    values = batch.column(batch.schema.get_all_field_indices(key)[header[:at].count(key)])
    if pa.types.is_nested(values.type) and is_other:
        values = pc.binary_join(values.cast(pa.list_(pa.string())), ", ")
    if pa.types.is_nested(values.type):
        raise InputError(f"{path}: '{key}' holds lists or objects. Give one value in each row.")
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    return values.cast(pa.large_string()).fill_null("")
