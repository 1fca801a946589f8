"""The Probe page: runs two models live on text that the user types, to compare their answers.

Its tabs score NLI templates about occupations, a sentence with its group words swapped, and a blank
to fill. An `Offer` holds the open study's models and any row sent from the Examples page. torch is
imported only when the first model loads.
"""

from pathlib import Path

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.plain_text import as_markdown
from debias_impact.app.views.probe import mask, sentence, templates
from debias_impact.app.views.probe.example import show_origin, take_new_example, type_in
from debias_impact.app.views.probe.picker import Offer
from debias_impact.errors import InputError
from debias_impact.report.selection import Selection

_TABS = {"Templates": templates.show, "Sentence": sentence.show, "[MASK]": mask.show}
_TAB, _LAST_TAB = "probe-tab", "probe-last-tab"


def show(selection: Selection | None) -> None:
    top, offer = st.container(), Offer(selection)
    if example := take_new_example():
        type_in(example)
        st.session_state[_TAB] = "Sentence"
    elif _TAB not in st.session_state:  # tabs cannot persist their own state
        has_only_others = offer.study_pair() and not offer.study_pair(nli_only=True)
        first = "Sentence" if has_only_others else "Templates"
        st.session_state[_TAB] = st.session_state.get(_LAST_TAB, first)
    origin = st.container()  # always there, so that the tabs keep their place
    if selection and offer.example:
        with origin:
            show_origin(selection, offer.example)
    for name, tab in zip(_TABS, st.tabs(list(_TABS), key=_TAB, on_change="rerun"), strict=True):
        if tab.open:
            st.session_state[_LAST_TAB] = name
            with tab:
                answer = _show_tab(name, offer)
    with top:
        widgets.answer(answer or "Choose a model and a text to see its answers.")
    st.html(Path(__file__).with_name("style.css"))


def _show_tab(name: str, offer: Offer) -> str | None:
    """Draws one tab, and returns the sentence that heads the page, if there is one."""
    try:
        return _TABS[name](offer)
    except InputError as error:
        st.warning(as_markdown(str(error)))
        return None
