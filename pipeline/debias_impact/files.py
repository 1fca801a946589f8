"""Writing files atomically, so that none is ever seen half written, and hashing their inputs."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, and rename it to `path` on success."""
    with drafted(path) as draft:
        yield draft
        put_in_place(draft, path)


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and remove whatever is left there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=PARTIAL_PREFIX, dir=path.parent))
    try:
        yield scratch / path.name
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def put_in_place(draft: Path, path: Path) -> None:
    """Flushes a finished scratch file or folder to disk, and renames it to `path`."""
    # Without this, a power cut can leave the final name on an empty file.
    for file in filter(Path.is_file, draft.parent.rglob("*")):
        with file.open("r+b") as handle:
            os.fsync(handle.fileno())
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_bytes(path: Path, content: bytes | bytearray) -> None:
    with written_whole(path) as draft:
        draft.write_bytes(content)


def digest(*inputs: object) -> str:
    """Sixteen hex digits that identify JSON-like inputs."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()
