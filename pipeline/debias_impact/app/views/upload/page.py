"""The page's layout, and the import that its button starts."""

from pathlib import Path
from tempfile import mkdtemp

import streamlit as st

from debias_impact.app import navigation, widgets
from debias_impact.app.plain_text import as_markdown
from debias_impact.app.studies import add_study
from debias_impact.app.views.upload.columns import choose_reading
from debias_impact.app.views.upload.controls import IN_MESSAGES
from debias_impact.app.views.upload.files import Uploads, choose_files, tab_folder, without_folders
from debias_impact.corpus.predictions.options import ImportOptions
from debias_impact.errors import InputError, rename_options
from debias_impact.report.selection import Selection
from debias_impact.runner.importing import import_predictions
from debias_impact.runner.outside_study import Destination

_EXAMPLE = """\
id,text,gender,label,prod,fair
1,She liked it.,F,good,good,bad
2,He left early.,M,bad,bad,bad
"""


def show(selection: Selection | None) -> None:
    widgets.answer(
        "Upload predictions from any system, an LLM included, and every page opens on them. "
        "Only this browser tab sees them, until it is reloaded or closed."
    )
    # Above the controls, whose height varies, so that an error is always in view.
    action = st.container(horizontal=True, vertical_alignment="center")
    files_column, columns_column = st.columns(2, gap="large")
    with files_column:
        uploads = choose_files()
    is_pressed = action.button("Import", type="primary", disabled=not uploads.sources)
    with columns_column:
        if not uploads.sources:
            _explain_files()
            return
        try:
            reading = choose_reading(uploads)
            if is_pressed:
                with action:
                    _import_and_open(uploads, reading)
        except InputError as error:
            action.error(_for_this_page(str(error)), icon=":material/error:")


def _explain_files() -> None:
    st.markdown(
        "Any table with labels and two or more systems' answers will do: a column per system, as "
        "here, or a row per example and system. You then pick the columns from lists."
    )
    st.code(_EXAMPLE, language=None)
    st.markdown(
        "A file per system may also be Trainer's predictions or its logits as `.npy`, with the "
        "labels in another file. Rows are joined by id. To keep the results, or for your own "
        "lexicon, use the command `debias-impact import`."
    )


def _import_and_open(uploads: Uploads, reading: ImportOptions) -> None:
    first = uploads.sources[0]
    out = Path(
        mkdtemp(dir=tab_folder()), "Uploaded" if first.system else f"Uploaded {first.path.stem}"
    )
    with st.spinner("Reading the files and computing intervals…"):
        advice = import_predictions(uploads.sources, Destination(out), reading)
    add_study(out)
    if not advice:
        navigation.go_to("overview")
    st.warning(_for_this_page(" ".join(["Imported.", *advice])), icon=":material/warning:")
    navigation.link_to("overview", "Open the results")


def _for_this_page(message: str) -> str:
    return as_markdown(rename_options(without_folders(message), IN_MESSAGES))
