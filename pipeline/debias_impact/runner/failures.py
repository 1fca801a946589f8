"""The note that a failed run leaves until it is tried again."""

from contextlib import suppress

from debias_impact.files import write_text
from debias_impact.store.folder import StudyFolder


def record_failure(folder: StudyFolder, run_id: str, reason: str) -> None:
    # On a full disk the run stays missing, and the caller still reports the reason.
    with suppress(OSError):
        write_text(folder.failure_path(run_id), " ".join(reason.split()) + "\n")
