"""Run files, the DuckDB file and queries."""
