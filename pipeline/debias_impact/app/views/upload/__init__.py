"""The Upload page: makes a temporary study from any system's predictions, and opens it.

The files are read exactly as the command `import` reads them. The *account* shown here is the
record of how they were read.
"""

from pathlib import Path
from tempfile import mkdtemp

import streamlit as st

from debias_impact.app import navigation, widgets
from debias_impact.app.account import show_account
from debias_impact.app.plain_text import as_markdown
from debias_impact.app.studies import add_study
from debias_impact.app.views.upload.controls import IN_MESSAGES
from debias_impact.app.views.upload.files import Uploads, choose_files, tab_folder, without_folders
from debias_impact.app.views.upload.options import choose_options
from debias_impact.corpus.predictions.options import ImportOptions
from debias_impact.corpus.reading.table import FORMATS
from debias_impact.errors import InputError, rename_options
from debias_impact.report.selection import Selection
from debias_impact.results import open_results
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
    account = st.empty()
    if selection:
        with account.container():
            show_account(selection.results)
    files_column, options_column = st.columns(2, gap="large")
    with files_column:
        uploads = choose_files()
    is_pressed = action.button("Import", type="primary", disabled=not uploads.sources)
    try:
        with options_column:
            if not uploads.sources:
                _explain_files()
                return
            options = choose_options(uploads)
        if is_pressed:
            with action:
                out = _import_and_open(uploads, options)
            with account.container():
                show_account(open_results(out), is_open=True)
    except InputError as error:
        action.error(_for_this_page(str(error)), icon=":material/error:")


def _explain_files() -> None:
    st.markdown(
        "Any table with labels and one or more systems' answers will do: a column per system, as "
        "here, or a row per example and system. You then pick the columns from lists."
    )
    st.code(_EXAMPLE, language=None)
    st.markdown(
        "A file per system may also be Trainer's predictions or its logits as `.npy`, with the "
        "labels in another file. Rows are joined by id. To keep the results, or for your own "
        "lexicon, use the command `debias-impact import`."
    )
    widgets.note(f"Formats: {', '.join(FORMATS)}")


def _import_and_open(uploads: Uploads, options: ImportOptions) -> Path:
    """Imports the files as a new study, selects it, and returns its folder.

    It then leaves for the Overview page, unless the import has advice to read first.
    """
    first = uploads.sources[0]
    name = "Uploaded" if first.system else f"Uploaded {first.path.stem}"
    out = Path(mkdtemp(dir=tab_folder()), name)
    with st.spinner("Reading the files and computing intervals…"):
        advice = import_predictions(uploads.sources, Destination(out), options)
    add_study(out)
    if not advice:
        navigation.go_to("overview")
    st.warning(_for_this_page(" ".join(["Imported.", *advice])), icon=":material/warning:")
    navigation.link_to("overview", "Open the results")
    navigation.link_to("sign_off", "May it ship? Set your limits")
    return out


def _for_this_page(message: str) -> str:
    """Rewords a message of the command `import` for someone who has only this page.

    Each --option becomes the label of its control, and uploaded files lose their temporary folder.
    """
    return as_markdown(rename_options(without_folders(message), IN_MESSAGES))
