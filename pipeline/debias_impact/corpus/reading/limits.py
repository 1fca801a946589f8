"""Size limits on a user's files, beyond which they are refused. docs/files.md lists them too."""

GIB = 2**30
MAX_FILE_BYTES = 8 * GIB  # for Parquet, once unpacked
MAX_WHOLE_BYTES = 1 * GIB  # what is held in memory whole: a JSON array, an unpacked workbook
MAX_ROWS = 50_000_000
MAX_CELL_CHARACTERS = 100_000
MAX_CLASSES = 1_000
MAX_RUNS = 10_000  # a run is one model's answers on one task with one seed
MAX_TITLE_ROWS = 50  # the header must be among this many first rows
