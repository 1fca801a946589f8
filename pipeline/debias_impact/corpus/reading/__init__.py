"""The one reader of users' tables: CSV, TSV, JSON Lines, Parquet and xlsx."""
