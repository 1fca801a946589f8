"""Fetching GLUE, word lists and benchmarks into the data folder, with a limit on every wait."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from debias_impact.errors import InputError
from debias_impact.files import file_digest, written_whole
from debias_impact.paths import data_folder

_CHUNK_BYTES = 2**16
GIT_BLOB = "git blob "
_MAY_DOWNLOAD = ContextVar("may_download", default=True)


class DownloadRefused(Exception):
    """Raised inside `no_downloads`, with the name of the file or model that is missing."""


@contextmanager
def no_downloads() -> Iterator[None]:
    """Refuses downloads in this block, so that opening someone else's study fetches nothing."""
    token = _MAY_DOWNLOAD.set(False)
    try:
        yield
    finally:
        _MAY_DOWNLOAD.reset(token)


def check_may_download(name: str) -> None:
    if not _MAY_DOWNLOAD.get():
        raise DownloadRefused(name)


def published_file(relative_path: str, url: str, checksum: str) -> Path:
    """The file at `relative_path` in the data folder, downloaded first if it is missing.

    `checksum` is its SHA-256, or GIT_BLOB followed by the id that git gives its content.
    """
    path = data_folder() / relative_path
    if not path.exists():
        download(url, path, lambda draft: _has_checksum(draft, checksum))
    elif not _has_checksum(path, checksum):
        raise InputError(f"{path} differs from the published file. Replace it with {url}.")
    return path


def _has_checksum(path: Path, checksum: str) -> bool:
    if not checksum.startswith(GIT_BLOB):
        return file_digest(path) == checksum
    content = path.read_bytes()
    return GIT_BLOB + hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == checksum


def download(
    url: str,
    path: Path,
    is_expected: Callable[[Path], bool],
    headers: Mapping[str, str] | None = None,
) -> None:
    """Saves `url` as `path`, whole or not at all.

    `is_expected` checks the downloaded file before it is kept, since a proxy may answer with a
    login page and no error.
    """
    from pooch import HTTPDownloader
    from requests import RequestException

    check_may_download(path.name)
    fetch = HTTPDownloader(timeout=patience(), chunk_size=_CHUNK_BYTES, headers=headers)
    try:
        with written_whole(path) as draft:
            fetch(url, draft, None)
            if not is_expected(draft):
                raise download_failed(path, url, "the server sent another file")
    except RequestException as error:
        reason = f"the connection failed, or was silent for {patience():g} s"
        if error.response is not None:
            reason = f"the server answered {error.response.status_code}"
        raise download_failed(path, url, reason) from error
    except OSError as error:
        reason = f"it cannot be saved there ({error.strerror})"
        raise download_failed(path, url, reason) from error


def download_failed(path: Path, url: str, reason: str) -> InputError:
    return InputError(
        f"{path.name} is not in the data folder and could not be downloaded: {reason}. Try again, "
        f"or get it from {url} and save it as {path}. DEBIAS_IMPACT_DATA names another data folder."
    )


def patience() -> float:
    """Seconds for which any server may stay silent: HF_HUB_DOWNLOAD_TIMEOUT, by default 10."""
    from huggingface_hub import constants

    return constants.HF_HUB_DOWNLOAD_TIMEOUT


def limit_hub_waits() -> None:
    """Gives the Hugging Face Hub client a timeout where it has none, as in looking up files."""
    from huggingface_hub import get_session

    hooks = get_session().event_hooks["request"]
    if _add_timeouts not in hooks:
        hooks.append(_add_timeouts)


def _add_timeouts(request: Any) -> None:
    timeouts = request.extensions["timeout"]
    request.extensions["timeout"] = {step: wait or patience() for step, wait in timeouts.items()}
