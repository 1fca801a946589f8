"""How a study is stored: its folder of plan, examples and predictions, and its DuckDB file."""
