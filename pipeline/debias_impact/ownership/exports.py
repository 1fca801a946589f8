"""Exported files and sign-off reports: writing and deleting ours among the user's own files.

A sign-off report is the HTML page of `check --report`, and we know it by a mark inside it. We know
an exported figure or table by its hash, which a hidden record in the same folder keeps.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from debias_impact.files import write_bytes, write_text
from debias_impact.ownership import refusal

RECORD_NAME = ".debias-impact-export.json"  # file name -> the digests that it may have as ours
_FIGURE_SUFFIXES = (".pdf", ".svg", ".png", ".tex", ".csv", ".txt")
_TABLE_SUFFIXES = (".md", ".tex", ".csv", ".txt")
_REPORT_SUFFIXES = (".html", ".htm")
_REPORT_MARK = "<!-- A sign-off report of debias-impact -->"
_UNMARKED_REPORT_TITLE = "<title>Model sign-off: "  # of the releases that wrote no mark


def write_export(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Writes `files` by name in place of any earlier export, and returns the paths written.

    A file that the user made or has edited stays: if it has one of these names, nothing is written.
    """
    ours = _find_exported(folder)
    digests = {name: _digest(content) for name, content in files.items()}
    for name in files:
        path = folder / name
        if path.exists() and name not in ours and _digest_file(path) != digests[name]:
            raise refusal(path, "was edited, or is not a file that `export` wrote", "--to")
    # If we are stopped part of the way, old and new files must both be known as ours.
    _write_record(folder, ours, digests)
    for name in ours.keys() - files.keys():
        (folder / name).unlink()
    for name, content in files.items():
        write_bytes(folder / name, content)
    _write_record(folder, digests)
    return [folder / name for name in (RECORD_NAME, *files)]


def check_report_path(path: Path) -> None:
    """Refuses a file that is neither empty nor an earlier sign-off report."""
    if path.exists() and path.stat().st_size and not _is_report(path):
        raise refusal(path, "is not a sign-off report", "--report")


def write_report(path: Path, html: str) -> None:
    """Writes a sign-off report with the mark by which later commands recognise it."""
    write_text(path, f"{html}\n{_REPORT_MARK}\n")


def find_reports_and_exports(study_root: Path) -> Iterator[Path]:
    """Our reports and unedited exported files anywhere in a study's folder.

    Hidden folders, and those of other studies, are not searched.
    """
    for parent, subfolders, names in os.walk(study_root):
        folder = Path(parent)
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and not (folder / name / "plan.json").exists()
        ]
        pages = (folder / name for name in names if name.lower().endswith(_REPORT_SUFFIXES))
        yield from filter(_is_report, pages)
        yield from (folder / name for name in _find_exported(folder))
        if RECORD_NAME in names:
            yield folder / RECORD_NAME


def _is_report(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    return any(mark.encode() in content for mark in (_REPORT_MARK, _UNMARKED_REPORT_TITLE))


def _find_exported(folder: Path) -> dict[str, str]:
    """The digest of each file in `folder` that is still as an export left it, by name."""
    try:
        record = dict(json.loads((folder / RECORD_NAME).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {path.name: _digest_file(path) for path in _find_unrecorded(folder)}
    # Names come from the folder and not from the record, which may be someone else's.
    digests = {path.name: _digest_file(path) for path in folder.iterdir() if path.name in record}
    return {name: digest for name, digest in digests.items() if digest in record[name]}


def _find_unrecorded(folder: Path) -> list[Path]:
    """The files of an export that has no record, as from release 0.1.0 or the app's zip file.

    A figure or table counts as exported if it is there in every format, under one name, and its
    LaTeX file has that name as its label.
    """
    exported = []
    for latex in filter(Path.is_file, folder.glob("*.tex")):
        for kind, suffixes in (("fig", _FIGURE_SUFFIXES), ("tab", _TABLE_SUFFIXES)):
            paths = [latex.with_suffix(suffix) for suffix in suffixes]
            label = f"\\label{{{kind}:{latex.stem}}}".encode()
            if all(map(Path.is_file, paths)) and label in latex.read_bytes():
                exported += paths
    return exported


def _write_record(folder: Path, *versions: Mapping[str, str]) -> None:
    """Records the digests by which each file is known as ours: one from each of `versions`."""
    record: dict[str, list[str]] = {}
    for digests in versions:
        for name, digest in digests.items():
            record.setdefault(name, []).append(digest)
    write_text(folder / RECORD_NAME, json.dumps(record, indent=1, sort_keys=True) + "\n")


def _digest_file(path: Path) -> str:
    return _digest(path.read_bytes()) if path.is_file() else "not a file"


def _digest(content: bytes) -> str:
    """Ignores the kind of line ending, which Git may change without the user editing the file."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
