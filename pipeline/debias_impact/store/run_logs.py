"""What a study's folder knows of its runs and its database does not: failures and checkpoints.

A *run* is one model on one task with one seed. The database is built from finished runs alone, so
it has no record of the others.
"""

from pathlib import Path

import pandas as pd

from debias_impact.store.folder import StudyFolder


def with_folder_state(runs: pd.DataFrame, folder: StudyFolder | None) -> pd.DataFrame:
    """Adds to the table of runs why each failed, if it did, and where its checkpoint is."""
    failures, checkpoints = {}, {}
    if folder:
        failures = {path.stem: read_if_there(folder, path) for path in folder.failure_paths()}
        checkpoints = {path.name: str(path) for path in folder.checkpoint_paths()}
    failure = runs["id"].map(failures).astype("str").str.strip().where(runs["state"] != "done")
    return runs.assign(
        state=runs["state"].where(failure.isna(), "failed"),
        failure=failure,
        checkpoint=runs["id"].map(checkpoints).astype("str"),
    )


def read_if_there(folder: StudyFolder, path: Path) -> str | None:
    """A file's text, or None if it is missing or lies outside the folder.

    The folder may be someone else's, so a link must not lead us to another file.
    """
    if not path.is_file() or not path.resolve().is_relative_to(folder.root.resolve()):
        return None
    return path.read_text(encoding="utf-8", errors="replace")
