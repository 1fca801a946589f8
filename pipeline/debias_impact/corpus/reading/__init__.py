"""Reading a user's table from a file of any supported format.

`table.read_user_table` is the way in. `columns` says which columns to read. `grids` (CSV, TSV,
xlsx), `records` (JSON, Parquet) and `arrays` (.npy) each turn a file into batches of text cells.
"""
