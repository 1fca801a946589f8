"""Private study folders, which store none of the examples' text.

A folder that was once written without text stays private. When a folder with text becomes
private, every file of ours that may quote that text is deleted.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from debias_impact.errors import InputError
from debias_impact.files import PARTIAL_PREFIX
from debias_impact.ownership.exports import find_reports_and_exports
from debias_impact.results import database_files
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import read_column_names, read_table
from debias_impact.store.plan import Plan

_HASH = "[0-9a-f]" * 16  # only files with such names are ours to remove
_LOGS = (f"logs/{_HASH}.log", f"logs/{_HASH}.failed", "slurm/[0-9]*_log.*", "slurm/[0-9]*.pkl")
_log = logging.getLogger(__name__)


def may_store_text(folder: StudyFolder, asked: bool) -> bool:
    """Whether a command that was `asked` to store text does so in this folder."""
    if asked and is_private(folder):
        _log.warning(
            "%s is private, and stays so. To store text, choose another --out.", folder.root
        )
        return False
    return asked


def is_private(folder: StudyFolder) -> bool:
    """Whether the folder is private: study.toml says so, or its examples have no stored text.

    study.toml alone would not do: it may be the user's own study file, since edited.
    """
    if folder.read_settings().get("store_text") is False:
        return True
    paths = _examples_paths(folder)
    if folder.plan_path.exists():
        paths = map(folder.examples_path, folder.read_plan().examples_files)
    return any(map(_withholds_text, paths))


def holds_text(folder: StudyFolder) -> bool:
    """Whether any file in examples/ has the examples' text. An unreadable file counts as one."""
    return any(map(_may_hold_text, _examples_paths(folder)))


def remove_reports(folder: StudyFolder) -> None:
    """Deletes our reports and exports from a folder that is about to become private."""
    was_open = holds_text(folder) or (folder.plan_path.exists() and not is_private(folder))
    if was_open and (paths := list(find_reports_and_exports(folder.root))):
        for path in paths:
            path.unlink()
        places = dict.fromkeys(path.relative_to(folder.root).parts[0] for path in paths)
        _log.warning(
            "%s is now private, so its earlier reports and exports were deleted (%s). `check "
            "--report` and `export` write them again.",
            folder.root,
            ", ".join(places),
        )


def remove_text(folder: StudyFolder, plan: Plan) -> None:
    """Removes each file of ours that may hold text from before the private `plan`."""
    earlier = [path for path in _examples_paths(folder) if path.name not in plan.examples_files]
    with_text = {path.name for path in earlier if _may_hold_text(path)}
    drafts = [
        *database_files.draft_folders(folder),
        *(path.parent for path in folder.root.glob(f"{PARTIAL_PREFIX}*/plan.json")),
        *folder.examples_path("").glob(f"{PARTIAL_PREFIX}*"),
    ]
    for draft in drafts:
        shutil.rmtree(draft)
    for path in list(_find_earlier_databases(folder, plan, with_text)):
        database_files.remove_database(path)
    for pattern in _LOGS if with_text else ():  # they may have a plug-in's prints
        for path in folder.root.glob(pattern):
            path.unlink()
    # These go last, so that a command that is killed before then finds them again.
    for path in earlier:
        path.unlink()


def _find_earlier_databases(folder: StudyFolder, plan: Plan, with_text: set[str]) -> Iterator[Path]:
    """The databases that may hold the folder's earlier text.

    These are its results.duckdb, unless that was built from `plan`, and its databases in the
    cache, including any built before the folder was moved.
    """
    contents = database_files.read_contents(folder.database_path)
    if not contents or contents.plan.tasks != plan.tasks:
        yield folder.database_path
    yield from database_files.cached_paths(folder)
    for path in database_files.databases_folder().glob("*.duckdb") if with_text else ():
        with suppress(InputError):  # a newer release's
            contents = database_files.read_contents(path)
            if contents and with_text.intersection(contents.plan.examples_files):
                yield path


def _examples_paths(folder: StudyFolder) -> Iterator[Path]:
    return folder.examples_path("").glob(f"{_HASH}.parquet")


def _may_hold_text(path: Path) -> bool:
    try:
        return "text" in read_column_names(path)
    except InputError:
        return True


def _withholds_text(path: Path) -> bool:
    """Whether a file of examples has the hashes of their texts, but not the texts."""
    with suppress(InputError):
        names = read_column_names(path)
        if "text_hash" in names and "text" not in names:
            return not read_table(path, ["text_hash"])[0]["text_hash"].null_count
    return False
