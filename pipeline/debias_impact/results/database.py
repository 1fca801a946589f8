"""Building results.duckdb from a study folder, and knowing when it is out of date.

The folder has the study's plan (plan.json, which lists its tasks and runs), its examples and each
run's outputs. The database holds those and the statistics computed from them. It also stores a
fingerprint of the files and the code that it was built from.
"""

import os
import shutil
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb

from debias_impact.errors import InputError
from debias_impact.files import digest, drafted
from debias_impact.results import database_files
from debias_impact.store import connection
from debias_impact.store.folder import StudyFolder
from debias_impact.store.plan import BASELINE, Plan

# Packages whose code cannot change what a database holds.
_ABOVE_THE_DATABASE = ("app", "cli", "methods", "ownership", "report", "runner", "training")


def listing(folder: StudyFolder) -> dict[str, tuple[int, int]]:
    """The size and time of every file that a database can be built from, by path.

    The app calls this at every click, and pathlib would take four times as long.
    """
    paths, found = [str(folder.plan_path)], {}
    for part in ("examples", "runs", "measures"):
        for parent, folders, files in os.walk(folder.root / part):
            folders[:] = [name for name in folders if not name.startswith(".")]
            paths += (f"{parent}{os.sep}{name}" for name in files)
    for path in paths:
        with suppress(FileNotFoundError):
            status = os.stat(path)  # noqa: PTH116
            found[path] = (status.st_size, status.st_mtime_ns)
    return found


def fingerprint(folder: StudyFolder, files: dict[str, tuple[int, int]]) -> str:
    """A digest of a `listing` and of our code. A database that stores a different one is stale."""
    root = str(folder.root)
    return digest(_code_digest(), sorted((path.removeprefix(root), *files[path]) for path in files))


@cache
def _code_digest() -> str:
    """A digest of the source files that can change a database's content.

    It lists the packages that cannot, so that a new package counts without being named.
    """
    package = Path(__file__).parents[1]
    counted = (part for part in package.iterdir() if part.name not in _ABOVE_THE_DATABASE)
    paths = (path for part in counted for path in (part, *part.rglob("*")))
    sources = sorted(str(path) for path in paths if path.suffix in (".py", ".sql"))
    return digest([zlib.crc32(Path(source).read_bytes()) for source in sources])


def build_database(folder: StudyFolder) -> Path:
    """Builds a folder's database beside the old one, and returns where it is kept."""
    from debias_impact.store.format_1 import check_format_1

    folder = StudyFolder(folder.root.resolve())
    files, plan = listing(folder), folder.read_plan()
    earlier = database_files.read_contents(folder.database_path)
    check_format_1(folder, plan, earlier.plan if earlier else None)
    stamp = fingerprint(folder, files)
    path = database_files.database_path(folder, stamp)
    database_files.remove_abandoned_drafts(folder)
    with drafted(path) as draft:
        try:
            _write_database(draft, folder, plan, files)
        except duckdb.Error as error:
            raise InputError(
                f"{path} could not be built ({str(error).splitlines()[0]}). If the disk is full, "
                "free some space and try again. The study's runs are untouched."
            ) from error
        return database_files.place_database(draft, path, folder, stamp)


def restore_from_cache(folder: StudyFolder, stamp: str) -> Path:
    """Moves a folder's cached database into the folder if it can; returns where it is kept."""
    cached = database_files.cached_path(folder, stamp)
    if (path := database_files.database_path(folder, stamp)) == cached:
        return cached
    with drafted(path) as draft:
        shutil.copyfile(cached, draft)
        return database_files.place_database(draft, path, folder, stamp)


def _write_database(
    path: Path, folder: StudyFolder, plan: Plan, files: dict[str, tuple[int, int]]
) -> None:
    """Creates the database at `path`: loads the folder's files, then adds the derived tables."""
    # Opening a database that is up to date needs none of these.
    import pyarrow as pa

    from debias_impact.evaluation.derived import DerivedTables
    from debias_impact.evaluation.seeds_needed import with_sizes_needed
    from debias_impact.store import schema
    from debias_impact.store.ingest import Ingester
    from debias_impact.store.reader import StoredStudy

    with connection.create(path) as database:
        database.execute(schema.SCHEMA)
        sent_plan = plan.model_dump_json(exclude={"inputs"})  # the file may be passed on
        study_row = (schema.DATABASE_FORMAT, fingerprint(folder, files), sent_plan)
        database.execute("INSERT INTO study VALUES (?, ?, ?)", study_row)
        ingester = Ingester(database, folder)
        ingester.load(plan, files)
        study = StoredStudy(database, path)
        derived = DerivedTables(study, is_stored=False)
        main_table = derived.differences(study.view(None), BASELINE)
        for name, frame in derived.to_store():
            if not frame.empty:
                # The summary quotes the seeds and examples needed, which are slow to work out.
                stored = with_sizes_needed(frame) if frame is main_table else frame
                ingester.append(name, pa.Table.from_pandas(stored, preserve_index=False))
        database.execute("CHECKPOINT results")
