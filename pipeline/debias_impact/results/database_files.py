"""Where a study folder's database is kept, and how it is put there or removed.

It is the folder's results.duckdb, unless that cannot be written or must be left as it is. It then
goes to the user's cache folder. A database is built as a *draft* in a scratch folder, and renamed
once it is whole. A *fingerprint* is a digest of the files and code that it was built from.
"""

import gc
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from debias_impact.errors import InputError
from debias_impact.files import PARTIAL_PREFIX, digest, put_in_place, written_whole
from debias_impact.paths import cache_folder, shipped
from debias_impact.store import connection
from debias_impact.store.folder import StudyFolder
from debias_impact.store.plan import FORMAT_VERSION, Plan
from debias_impact.store.reader import NewerDatabaseError, StoredStudy
from debias_impact.store.schema import DATABASE_FORMAT

_ABANDONED_SECONDS = 3600
_log = logging.getLogger(__name__)


class DatabaseContents(NamedTuple):
    """What an existing database holds: its format version, planned study and finished run ids."""

    format: int
    plan: Plan
    finished_runs: set[str]

    def has_foreign_runs(self, folder: StudyFolder, plan: Plan | None) -> bool:
        """Whether it has runs that the folder neither holds nor plans, as a co-author's has.

        Such a database cannot be built again from the folder.
        """
        planned = {run.id for run in plan.runs} if plan else set()
        return not all(folder.run_path(run_id).exists() for run_id in self.finished_runs - planned)


def read_contents(path: Path) -> DatabaseContents | None:
    """What the database at `path` holds, or None if it is missing, damaged or locked."""
    with suppress(connection.LockedDatabaseError):
        return _read_unless_damaged(path)
    return None


def _read_unless_damaged(path: Path) -> DatabaseContents | None:
    if not path.exists():  # starting DuckDB to find that out takes 20 ms
        return None
    try:
        with connection.read_only(path) as database:
            study = StoredStudy(database, path)
            runs = study.stored_table("provenance", "measure IS NULL", columns="run_id")
            return DatabaseContents(study.format, study.plan, set(runs["run_id"]))
    except (NewerDatabaseError, connection.LockedDatabaseError):
        raise
    except InputError:
        return None


def database_path(folder: StudyFolder, fingerprint: str) -> Path:
    """Where the database of the folder in its present state belongs."""
    root, cached = folder.root.resolve(), cached_path(folder, fingerprint)
    if not os.access(root, os.W_OK) or root.is_relative_to(shipped("data").resolve()):
        return cached
    if reason := _why_leave_alone(folder):
        if not cached.exists():
            _log.warning("%s, so it is left as it is. Today's database is %s.", reason, cached)
        return cached
    return folder.database_path


def _why_leave_alone(folder: StudyFolder) -> str | None:
    """Why a command that only reads the folder must not write its results.duckdb, if so.

    An earlier release refuses a folder whose database has today's format.
    """
    plan, path = folder.read_plan(), folder.database_path
    if plan.format < FORMAT_VERSION:
        return f"{folder.root} is from an earlier release"
    try:
        contents = _read_unless_damaged(path)
    except connection.LockedDatabaseError as error:
        return error.reason
    if contents and contents.has_foreign_runs(folder, plan):
        return f"{path} is another study's"
    if contents and contents.format < DATABASE_FORMAT:
        return f"{path} is from an earlier release"
    return None


def databases_folder() -> Path:
    return cache_folder() / "databases"


def cached_path(folder: StudyFolder, fingerprint: str) -> Path:
    """The path of a folder's database in the user's cache.

    Each state of a folder has its own name, so that no open file has to be replaced.
    """
    return databases_folder() / f"{_cache_key(folder)}-{fingerprint}.duckdb"


def cached_paths(folder: StudyFolder) -> Iterator[Path]:
    return databases_folder().glob(f"{_cache_key(folder)}*.duckdb")


def draft_folders(folder: StudyFolder) -> Iterator[Path]:
    """The scratch folders of builds that are under way or were killed."""
    drafts = [
        *folder.root.glob(f"{PARTIAL_PREFIX}*/{folder.database_path.name}"),
        *databases_folder().glob(f"{PARTIAL_PREFIX}*/{_cache_key(folder)}*.duckdb"),
    ]
    return (draft.parent for draft in drafts)


def _cache_key(folder: StudyFolder) -> str:
    return digest(str(folder.root.resolve()))


def place_database(draft: Path, path: Path, folder: StudyFolder, fingerprint: str) -> Path:
    """Renames a draft over `path`, so that readers go on. Returns where the database now is.

    Windows refuses while the old file is open. The draft then goes to the cache.
    """
    try:
        _once_closed(partial(put_in_place, draft, path))
    except PermissionError:
        if path == folder.database_path:
            _log.warning(
                "%s is in use, so it is out of date. Before you pass it on, close what has it "
                "open and run `debias-impact table` on its folder.",
                path,
            )
        path = cached_path(folder, fingerprint)
        # If that is refused too, another process has just built and opened the same database.
        with suppress(PermissionError), written_whole(path) as copy:
            shutil.move(draft, copy)
    for stale in set(cached_paths(folder)) - {path}:
        with suppress(OSError):
            stale.unlink()
    return path


def remove_database(path: Path) -> None:
    """Removes a database file that must not stay, and the log that a writer may have left."""
    try:
        _once_closed(partial(path.unlink, missing_ok=True))
    except PermissionError as error:
        raise InputError(
            f"{path} is out of date and must be deleted, but it is in use. Close the app or "
            "whatever has it open, and repeat the command."
        ) from error
    path.with_name(f"{path.name}.wal").unlink(missing_ok=True)


def _once_closed(change_file: Callable[[], None]) -> None:
    """Replaces or deletes a file, which Windows allows only when nothing has it open."""
    try:
        change_file()
    except PermissionError:
        gc.collect()  # closes our stale connections that only a reference cycle still holds
        change_file()


def remove_abandoned_drafts(folder: StudyFolder) -> None:
    """Removes the drafts of builds that were killed. A recent one may be in use, and stays."""
    for scratch in draft_folders(folder):
        with suppress(OSError):
            written = max(path.stat().st_mtime for path in (scratch, *scratch.iterdir()))
            if time.time() - written > _ABANDONED_SECONDS:
                shutil.rmtree(scratch)
