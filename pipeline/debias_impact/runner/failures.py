"""Recording why a run failed, and telling which failures would stop every other run too.

A *run* fine-tunes or prompts one model. Its reason for failing is one line, in a file of logs/ that
stays until it is tried again. An *endpoint* is the server that holds a study's models.
"""

import errno
import os
from contextlib import suppress

from debias_impact.errors import EndpointError
from debias_impact.files import write_text
from debias_impact.store.folder import StudyFolder

ENDPOINT_STOP = (
    "The study has stopped, since its other runs need that endpoint too. Its answers so far are "
    "kept, and the same command resumes."
)


def record_failure(folder: StudyFolder, run_id: str, reason: str) -> None:
    # On a full disk the run stays missing, and the caller still reports the reason.
    with suppress(OSError):
        write_text(folder.failure_path(run_id), " ".join(reason.split()) + "\n")


def is_endpoint_fault(reason: str) -> bool:
    return reason.startswith(EndpointError.OPENING)


def is_full_disk(reason: str) -> bool:
    """Goes by the error's text, because safetensors and Arrow do not raise OSError for it."""
    return any(os.strerror(code) in reason for code in (errno.ENOSPC, errno.EDQUOT))
