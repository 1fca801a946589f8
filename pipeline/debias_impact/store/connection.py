"""DuckDB connections to a results file.

The file may come from someone else, so a connection loads no extension, and a reading one can
reach no other file.
"""

from pathlib import Path
from typing import Any

import duckdb

from debias_impact.errors import InputError

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
}
_WRITING_MEMORY = "512MB"  # beyond this, DuckDB writes blocks out instead of keeping them
_LOCKED = ("Could not set lock", "File is already open in", "being used by another process")
_FORBIDDEN = ("Permission denied", "Access is denied")


class LockedDatabaseError(InputError):
    """The file is in use or we may not read it. Unlike a damaged file, it must stay."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason, advice)
        self.reason = reason

    def __str__(self) -> str:
        return ". ".join(self.args)


def _attached(path: Path, options: str, settings: dict[str, str]) -> duckdb.DuckDBPyConnection:
    # An in-memory connection sees a file that was replaced; `connect(path)` would reuse the old.
    connection = duckdb.connect(config=_SETTINGS | settings)
    literal = str(path.absolute()).replace("'", "''")
    connection.execute(f"ATTACH '{literal}' AS results (TYPE duckdb, {options})")
    return connection


def create(path: Path) -> duckdb.DuckDBPyConnection:
    """Creates a database for writing, in the storage format that DuckDB 1.x reads too."""
    settings = {"memory_limit": _WRITING_MEMORY, "temp_directory": f"{path.absolute()}.tmp"}
    # An unfinished file is thrown away, so it needs no write-ahead log to recover from.
    options = "STORAGE_VERSION 'v1.0.0', RECOVERY_MODE 'no_wal_writes'"
    connection = _attached(path, options, settings)
    connection.execute("USE results")
    return connection


def read_only(path: Path) -> duckdb.DuckDBPyConnection:
    """Opens a results file for reading. No query can then open another file.

    The file is attached but not made the default database, so a macro (a stored SQL function) in it
    cannot replace a built-in function that our queries call.
    """
    try:
        connection = _attached(path, "READ_ONLY", {"temp_directory": ""})
        connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    except duckdb.Error as error:
        raise unreadable(path, error) from error
    return connection


def is_corruption(error: duckdb.Error) -> bool:
    """Whether a query failed on the file's bytes. A wrong checksum has no error type of its own."""
    return isinstance(error, duckdb.IOException) or "Corrupt database file" in str(error)


def unreadable(path: Path, cause: object) -> InputError:
    """The error to show for a file that DuckDB could not open or query."""
    # On Windows, DuckDB names the program that holds the file on a later line of its message.
    if any(words in str(cause) for words in _LOCKED):
        return LockedDatabaseError(
            f"Another program has {path} open for writing", "Close it there first."
        )
    if any(words in str(cause) for words in _FORBIDDEN):
        return LockedDatabaseError(f"You may not read {path}", "Check its permissions.")
    first_line = str(cause).partition("\n")[0]
    return InputError(
        f"{path} is damaged, or is not a results file ({first_line}). Delete it and open its "
        "study folder to rebuild it, or ask for a new copy."
    )
