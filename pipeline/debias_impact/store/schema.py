"""The tables of a study's database, results.duckdb, as schema.sql declares them."""

import re
from pathlib import Path

import pandas as pd

from debias_impact.files import digest

DATABASE_FORMAT = 4
RAW_SCORES = "raw_scores"  # a run's file of imported scores that are not probabilities
SCHEMA = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
_PANDAS_TYPES = {
    "VARCHAR": "str",
    "VARCHAR[]": "object",
    "DOUBLE": "float64",
    "DOUBLE[]": "object",
    "BIGINT": "int64",
    "BOOLEAN": "bool",
}


def conform(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    """`frame` with exactly the declared columns of `table`, in order and type, even if empty."""
    types = {name: _PANDAS_TYPES[kind] for name, kind in declared_columns(table).items()}
    frame = frame.reindex(columns=list(types))
    # `DataFrame.astype` takes several times as long, even for columns that have their type.
    columns = {name: column.array.astype(types[name], copy=False) for name, column in frame.items()}
    return pd.DataFrame(columns)


def quoted_columns(table: str) -> str:
    return ", ".join(f'"{name}"' for name in declared_columns(table))


def declared_columns(table: str) -> dict[str, str]:
    """Each column's SQL type, parsed from schema.sql.

    Asking DuckDB instead would make the command `debias-impact table` a tenth slower.
    """
    (body,) = re.findall(rf"CREATE TABLE {table} \((.*?)\);", SCHEMA, re.DOTALL)
    return dict(re.findall(r'(\w+)"? ([A-Z]+(?:\[\])?)', body))


def measure_table(measure: str) -> str:
    """The name of the table with the per-item scores of a bias test such as SEAT or StereoSet.

    `measure` is read from a study's plan file and goes into SQL, so anything but a plain identifier
    is replaced by its hash.
    """
    is_plain = measure.isascii() and measure.isidentifier() and measure.islower()
    return f"measure_{measure if is_plain else digest(measure)}"
