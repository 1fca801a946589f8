"""Finding a study's results, and keeping them open until they change.

A study folder's results are read from a DuckDB database that is built from its files. The database
is current while it has the folder's *fingerprint*, a digest of the files' sizes and times and of
our code. The most recently used results stay open, since the app asks for them at every click.
"""

import threading
from collections import defaultdict
from functools import partial
from pathlib import Path

import duckdb

from debias_impact.errors import InputError
from debias_impact.paths import expand_home, shipped
from debias_impact.results import database
from debias_impact.results.database_files import cached_path
from debias_impact.results.results import Results
from debias_impact.results.side_by_side import SideBySide
from debias_impact.store import connection
from debias_impact.store.folder import StudyFolder
from debias_impact.store.reader import NewerDatabaseError


def shipped_studies() -> list[str]:
    """The names of the studies whose results come with the package."""
    return sorted(plan.parent.name for plan in shipped("data", "results").glob("*/plan.json"))


_MOST_KEPT_OPEN = 16
_opened: dict[Path, tuple[object, Results]] = {}
_locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)


def open_results(source: str | Path, *others: str | Path) -> Results:
    """Opens a study folder, a .duckdb file or a shipped study by name; or several, side by side.

    A folder's database is built or rebuilt as needed. The same object comes back until the source
    changes, so call this again to see runs that have finished since.
    """
    studies = [_open_study(path) for path in dict.fromkeys(map(_locate, (source, *others)))]
    return SideBySide(studies) if len(studies) > 1 else studies[0]


def _open_study(path: Path) -> Results:
    with _locks[path]:
        folder = StudyFolder(path) if path.is_dir() else None
        if folder:
            fingerprint = database.fingerprint(folder, database.listing(folder))
        else:
            fingerprint = str(_file_stamp(path))
        # A stale connection is dropped first, since Windows cannot replace a file that is open.
        results = _take_if_current(path, fingerprint)
        if results is None:
            results = _open_folder(folder, fingerprint) if folder else Results(path)
        _opened[path] = (fingerprint, _file_stamp(results.path)), results
    for oldest in list(_opened)[:-_MOST_KEPT_OPEN]:
        _opened.pop(oldest, None)
    return results


def forget_results(folder: StudyFolder) -> None:
    """Lets go of a folder's database, which closes once no caller holds its `Results`."""
    for path in (folder.root, folder.database_path):
        _opened.pop(path.resolve(), None)


def _take_if_current(path: Path, fingerprint: str) -> Results | None:
    """The open results of `path`, unless its files or its database have changed since."""
    stamp, results = _opened.pop(path, (None, None))
    return results if results and stamp == (fingerprint, _file_stamp(results.path)) else None


def _file_stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _locate(source: str | Path) -> Path:
    """The study folder or database file that `source` names. A path wins over a shipped study."""
    path = expand_home(source)
    folder = StudyFolder(path)
    if path.is_file() or folder.plan_path.is_file():
        return path.resolve()
    if folder.database_path.is_file():
        return folder.database_path.resolve()
    if str(source) in shipped_studies():
        return shipped("data", "results", str(source)).resolve()
    if path.is_dir():
        folder.read_plan()  # says what the folder lacks
    names = ", ".join(shipped_studies()) or "none"
    raise InputError(
        f"There are no results at '{source}'. Name a study folder (the --out of `run`, `compare` "
        f"or `import`), a .duckdb file or a shipped study ({names})."
    )


def _open_folder(folder: StudyFolder, fingerprint: str) -> Results:
    """Opens the folder's current database, from the cache or the folder, or else builds one."""
    cached = cached_path(folder, fingerprint)
    if results := _open_if_current(cached, folder, fingerprint):
        if (path := database.restore_from_cache(folder, fingerprint)) != cached:
            results = Results(path, folder)
    else:
        results = _open_if_current(folder.database_path, folder, fingerprint)
    results = results or Results(database.build_database(folder), folder)
    results.rebuild = partial(_rebuild, folder, results.fingerprint)
    return results


def _open_if_current(path: Path, folder: StudyFolder, fingerprint: str) -> Results | None:
    if not path.exists():
        return None
    try:
        results = Results(path, folder)
    except NewerDatabaseError:
        raise
    except InputError:
        return None  # damaged or locked, and the folder has all that it takes to make another
    return results if results.fingerprint == fingerprint else None


def _rebuild(folder: StudyFolder, fingerprint: str) -> duckdb.DuckDBPyConnection:
    """Builds a damaged database again, and connects to it.

    If the folder has changed since it was opened, the new tables would not fit those already read.
    """
    path = database.build_database(folder)
    if Results(path).fingerprint != fingerprint:
        raise InputError(
            f"The database of {folder.root} was damaged and has been rebuilt, with runs that have "
            "changed since you opened it. Open it again."
        )
    return connection.read_only(path)
