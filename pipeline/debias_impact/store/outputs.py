"""Writing and reading a study's Parquet files, and the table of a model's per-example outputs.

Each file carries a checksum and its *provenance*, a JSON record of how it was made.

Outputs have the columns `split`; `row`, the position in that split's examples file; `prediction`, a
class index or the regression value; and, where known, probabilities `p0`, `p1`... by class index:
float16 from `run`, and unrounded from `compare` and `import`. Imported scores that are not
probabilities, such as logits, have a file of their own, with `split`, `row` and `score`.
"""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from debias_impact.errors import InputError
from debias_impact.files import write_bytes
from debias_impact.store.checksums import BLANK_CHECKSUM, fill_checksum, verify_checksum
from debias_impact.store.migration import verify_shape
from debias_impact.store.plan import FORMAT_VERSION, refuse_newer_format

_METADATA_KEY = b"debias_impact"
_CHECKSUM_KEY = "checksum"


def outputs_table(
    split: str, rows: np.ndarray, predictions: np.ndarray, probabilities: np.ndarray | None = None
) -> pa.Table:
    """One split's predictions as the table that is stored.

    `rows` and `predictions` are [n], integers for classes; `probabilities` is [n, classes].
    """
    is_class = np.issubdtype(predictions.dtype, np.integer)
    columns = {
        "split": _split_column(split, len(rows)),
        "row": rows.astype(np.int32),
        "prediction": predictions.astype(np.int16 if is_class else np.float32),
    }
    if probabilities is not None:
        by_class = np.ascontiguousarray(probabilities.T)
        columns |= {f"p{index}": column for index, column in enumerate(by_class)}
    return pa.table(columns)


def raw_scores_table(by_split: Mapping[str, np.ndarray]) -> pa.Table:
    """A run's [n] scores on each split as the table that is stored."""
    tables = []
    for split, scores in by_split.items():
        rows = np.arange(len(scores), dtype=np.int32)
        columns = {"split": _split_column(split, len(rows)), "row": rows, "score": scores}
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)


def _split_column(split: str, n: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(n, np.int8), [split])


def digest_outputs(table: pa.Table) -> str:
    """Identifies a run's answers and probabilities, and so the model that gave them."""
    content = hashlib.sha256()
    for column in table.drop_columns(["split", "row"]).columns:
        content.update(column.to_numpy().tobytes())
    return content.hexdigest()[:16]


def write_table(path: Path, table: pa.Table, provenance: Mapping[str, Any] | None = None) -> None:
    """Writes a compressed Parquet file, with its provenance and checksum in the footer."""
    metadata = {**(provenance or {}), "format": FORMAT_VERSION, _CHECKSUM_KEY: BLANK_CHECKSUM}
    encodings = {
        field.name: "BYTE_STREAM_SPLIT"
        for field in table.schema
        if pa.types.is_floating(field.type)
    }
    if "row" in table.column_names:
        encodings["row"] = "DELTA_BINARY_PACKED"
    encoded = io.BytesIO()
    with pq.ParquetWriter(
        encoded,
        table.schema.remove_metadata(),
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in encodings],
        column_encoding=encodings,
        write_statistics=False,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        writer.write_table(table.replace_schema_metadata())
        writer.add_key_value_metadata({_METADATA_KEY: json.dumps(metadata)})
    content = bytearray(encoded.getbuffer())
    fill_checksum(content)
    write_bytes(path, content)


def read_table(path: Path, columns: list[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    """Verifies and reads a file that `write_table` wrote. Returns its table and its provenance.

    With `columns` empty, only the provenance is decoded.
    """
    try:
        content = path.read_bytes()
        with pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True) as file:
            provenance = json.loads((file.metadata.metadata or {})[_METADATA_KEY])
            refuse_newer_format(path, provenance["format"])
            verify_checksum(content, provenance["format"])
            provenance.pop(_CHECKSUM_KEY, None)
            table = file.read(columns, use_threads=False)
            if columns is None:
                verify_shape(table, file.metadata.num_rows, provenance["format"])
            return table, provenance
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError) as error:
        raise damaged(path, error) from error


def read_column_names(path: Path) -> list[str]:
    try:
        return pq.read_schema(path).names
    except (pa.ArrowException, OSError, ValueError) as error:
        raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path} is damaged or missing ({cause}). Restore it, or delete it and repeat the "
        "command that made this folder."
    )
