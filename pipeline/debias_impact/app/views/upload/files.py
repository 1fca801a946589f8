"""The Upload page's file uploaders, and the temporary copies on disk that `import` reads.

A *system* is a model, or anything else whose predictions are compared.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from debias_impact.app.views.upload.controls import CONTROLS
from debias_impact.corpus.predictions.options import Source
from debias_impact.files import digest, write_bytes

_ONE_FILE, _SEVERAL_FILES = "One file", "Several files"
_PER_SYSTEM, _HARNESS, _INSPECT = "A file per system", "lm-evaluation-harness", "Inspect"
_MOST_SYSTEMS = 10


@dataclass(frozen=True)
class Uploads:
    """The saved copies of the uploaded predictions, and of any separate file of labels."""

    sources: list[Source]
    labels_file: Path | None
    are_logs: bool  # of lm-evaluation-harness or Inspect


def choose_files() -> Uploads:
    """Asks how the predictions are laid out in files, draws the uploaders, and saves the files.

    Where one file will do, an uploader holds one, so that a mended file replaces the bad one. The
    uploaders take any kind of file: they would refuse one with a red mark and no reason, whereas
    `import` says why.
    """
    shapes = [_ONE_FILE, _SEVERAL_FILES, _PER_SYSTEM, _HARNESS, _INSPECT]
    shape = st.radio("You have", shapes, horizontal=True)
    if shape == _ONE_FILE:
        file = st.file_uploader("Predictions")
        sources = [Source(_save(file))] if file else []
    elif shape == _SEVERAL_FILES:
        title = "Predictions, such as a file per task, seed or run"
        files = st.file_uploader(title, accept_multiple_files=True)
        sources = [Source(_save(file)) for file in files]
    else:
        count = st.session_state.get("upload_systems", 2)
        sources = [source for place in range(count) for source in _choose_system(place, shape)]
        st.number_input("Systems", 1, _MOST_SYSTEMS, 2, key="upload_systems", width=130)
    if shape in (_HARNESS, _INSPECT):
        return Uploads(sources, None, are_logs=True)
    labels = st.file_uploader(f"{CONTROLS['--labels']}, if they are not with the predictions")
    return Uploads(sources, _save(labels) if labels else None, are_logs=False)


def _choose_system(place: int, shape: str) -> list[Source]:
    """Asks for the name and files of the system at index `place`, and returns their sources."""
    name_column, file_column = st.columns([1, 3])
    usual_name = ("baseline", "new")[place] if place < 2 else f"new {place}"
    name = name_column.text_input(f"System {place + 1}", usual_name).strip() or usual_name
    if shape == _PER_SYSTEM:
        file = file_column.file_uploader(f"Predictions of system {place + 1}")
        return [Source(_save(file), name)] if file else []
    title = f"Samples of system {place + 1}, a file per task, and its results file"
    if shape == _INSPECT:
        title = f"Logs of system {place + 1}, a .eval or .json file per task"
    newest = {f.name: f for f in file_column.file_uploader(title, accept_multiple_files=True)}
    # The reader finds a results file only beside its samples.
    folder = digest([file.file_id for file in newest.values()])
    paths = [_save(file, folder) for file in newest.values()]
    logs = [path for path in paths if shape == _INSPECT or path.suffix.lower() != ".json"]
    return [Source(path, name) for path in logs]


def tab_folder() -> Path:
    """The temporary folder of this browser tab, which goes when its session or the app ends."""
    if "upload_folder" not in st.session_state:
        st.session_state["upload_folder"] = TemporaryDirectory(
            prefix="debias-impact-upload-", ignore_cleanup_errors=True
        )
    return Path(st.session_state["upload_folder"].name)


def _save(file: UploadedFile, folder: str | None = None) -> Path:
    """Writes an upload to the tab's folder, and returns its path.

    By default each file gets a subfolder of its own, since two may have the same name.
    """
    path = tab_folder() / (folder or digest(file.file_id)) / Path(file.name).name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_bytes(path, file.getvalue())
    return path


def without_folders(message: str) -> str:
    """Strips the temporary folders from paths in `message`, leaving the uploaded files' names."""
    separator = re.escape(os.sep)
    return re.sub(rf"{re.escape(str(tab_folder()))}{separator}\w+{separator}", "", message)
