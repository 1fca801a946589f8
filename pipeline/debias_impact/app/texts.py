"""Buttons that download what shared results lack: sentences, and published word lists.

Results that are shared leave out the text of others' data sets, such as GLUE, and word lists that
we may not redistribute. `selection` is the open study.
"""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.plain_text import as_markdown
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import SHIPPED_LEXICONS, lexicon_at_hand, load_lexicon
from debias_impact.report.selection import Selection
from debias_impact.report.text.words import listed


def offer_texts(selection: Selection, tasks: Sequence[str]) -> bool:
    """Says which tasks lack their text and offers the download. Returns whether any has it."""
    results = selection.results
    lacking = [task for task in tasks if not results.has_text(task)]
    public = [task for task in lacking if results.can_download_text(task)]
    if private := [selection.task_title(task) for task in lacking if task not in public]:
        widgets.empty(
            f"These results hold no text for {listed(private)}: it was kept private, or the "
            "predictions came without it."
        )
    if public:
        titles = listed(map(selection.task_title, public))
        widgets.empty(f"The sentences of {titles} are not on this machine yet.")
        downloads = [partial(results.download_text, task) for task in public]
        download_on_click("Download the sentences", downloads)
    return len(lacking) < len(tasks)


def offer_word_lists(lexicon: str) -> None:
    """Draws a download button for a published lexicon (word lists) that is not on this machine."""
    if lexicon in SHIPPED_LEXICONS and lexicon_at_hand(lexicon) is None:
        label = f"Download the {lexicon} word lists"
        download_on_click(label, [partial(load_lexicon, lexicon)])


def download_on_click(label: str, downloads: Sequence[Callable[[], object]]) -> None:
    """Draws a button that runs `downloads`, and then reruns the page.

    An error is shown under the button, so that the rest of the page is still drawn.
    """
    if not st.button(label, icon=":material/cloud_download:"):
        return
    try:
        with st.spinner("Downloading…", show_time=True):
            for download in downloads:
                download()
    except InputError as error:
        st.error(as_markdown(str(error)))
    else:
        st.rerun()
