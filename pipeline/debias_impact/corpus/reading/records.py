"""Formats whose values carry names and types: JSON Lines and Parquet."""

import json
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from debias_impact.corpus.reading import limits
from debias_impact.corpus.reading.cells import (
    ROW,
    Batches,
    as_text,
    refuse_rows,
    refuse_size,
    text_lines,
)
from debias_impact.corpus.reading.columns import Columns
from debias_impact.errors import InputError

_BATCH_ROWS = 2_000
# Numbers stay as typed, so that a 20-digit id is not rounded. Python writes a missing one as NaN.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).raw_decode


def read_json_lines(path: Path, columns: Columns, notes: list[str]) -> Batches:
    with text_lines(path) as lines:
        numbered = ((row, line) for row, line in enumerate(map(str.strip, lines), 1) if line)
        keys: dict[str, Any] = {}
        while batch := {
            row: _object(path, row, line) for row, line in islice(numbered, _BATCH_ROWS)
        }:
            for record in batch.values():
                keys.update(record)
            header = list(keys)
            yield pa.table(
                {
                    name: _json_column(path, batch, header[place])
                    for name, place in columns.positions(header, path).items()
                }
                | {ROW: list(batch)}
            )


def _object(path: Path, row: int, line: str) -> dict[str, Any]:
    try:
        record, end = _decode(line)
        cause = "the line holds something else"
    except (ValueError, RecursionError) as error:
        record, end, cause = None, 0, getattr(error, "msg", "nested too deeply")
    if not isinstance(record, dict) or end < len(line):
        raise InputError(
            f"{path}, row {row}: expected one JSON object on each line ({cause}). From pandas, "
            "write it with to_json(orient='records', lines=True)."
        )
    return record


def _json_column(path: Path, batch: dict[int, dict[str, Any]], key: str) -> pa.Array:
    values = [record.get(key) for record in batch.values()]
    if set(map(type, values)) != {str}:
        for row, value in zip(batch, values, strict=True):
            if isinstance(value, list | dict):
                raise InputError(
                    f"{path}, row {row}: '{key}' holds a list or an object. Give one value."
                )
        values = list(map(as_text, values))
    try:
        return pa.array(values, pa.large_string())
    except UnicodeError as error:
        row = list(batch)[values.index(getattr(error, "object", values[0]))]
        raise InputError(
            f"{path}, row {row}: '{key}' holds half of a character (a lone \\ud800-\\udfff "
            "escape), as a cut-off emoji leaves. Remove it."
        ) from error


def read_parquet(path: Path, columns: Columns, notes: list[str]) -> Batches:
    try:
        with pq.ParquetFile(path) as file:
            metadata, header = file.metadata, file.schema_arrow.names
            refuse_rows(path, metadata.num_rows)
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            refuse_size(path, sum(group.total_byte_size for group in groups), limits.MAX_FILE_BYTES)
            names = {name: header[at] for name, at in columns.positions(header, path).items()}
            first_row = 1
            for batch in file.iter_batches(columns=list(dict.fromkeys(names.values()))):
                yield pa.table(
                    {name: _parquet_column(path, batch, key) for name, key in names.items()}
                    | {ROW: first_row + np.arange(len(batch))}
                )
                first_row += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} is not a readable Parquet file ({str(error).splitlines()[0]}). "
            "Export it again."
        ) from error


def _parquet_column(path: Path, batch: pa.RecordBatch, key: str) -> pa.Array:
    values = batch[key]
    if pa.types.is_nested(values.type):
        raise InputError(f"{path}: '{key}' holds lists or objects. Give one value in each row.")
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    return values.cast(pa.large_string()).fill_null("")
