"""The columns that are read from schema.sql, against what DuckDB makes of that file."""

import duckdb
import pandas as pd
import pytest

from debias_impact.store.schema import SCHEMA, conform, declared_columns

DERIVED = ["runs", "scores", "bias_scores", "differences", "slopes", "bias", "bias_occupations"]


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        yield connection.execute(SCHEMA)


def test_every_tables_columns_are_read_as_duckdb_reads_them(database):
    tables = [name for (name,) in database.sql("SELECT table_name FROM duckdb_tables()").fetchall()]
    assert set(DERIVED) < set(tables)
    for name in tables:
        described = [row[:2] for row in database.sql(f"DESCRIBE {name}").fetchall()]
        assert list(declared_columns(name).items()) == described


@pytest.mark.parametrize("name", DERIVED)
def test_a_computed_table_has_the_types_of_a_stored_one(database, name):
    stored = database.table(name).to_arrow_table().to_pandas()
    pd.testing.assert_series_equal(conform(pd.DataFrame(), name).dtypes, stored.dtypes)
