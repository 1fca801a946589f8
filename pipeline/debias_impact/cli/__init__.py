"""The `debias-impact` command line: argument parsing and printing."""
