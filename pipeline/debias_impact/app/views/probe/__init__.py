"""The Probe page: runs two models live on text that the user types, to compare their answers.

Its tabs score NLI templates about occupations, a sentence with its group words swapped, and a blank
to fill. A study of prompted models has a tab for multiple-choice questions instead of the last two.
An `Offer` holds the open study's models and any row sent from the Examples page. torch is imported
only when a model is needed.
"""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.plain_text import as_markdown
from debias_impact.app.views.probe import mask, sentence, templates
from debias_impact.app.views.probe.example import show_origin, take_new_example, type_in
from debias_impact.app.views.probe.loading import Waiting
from debias_impact.app.views.probe.picker import Offer
from debias_impact.errors import InputError
from debias_impact.report.selection import Selection

Tab = Callable[[Offer], str | None]
_TAB, _LAST_TAB = "probe-tab", "probe-last-tab"


def show(selection: Selection | None) -> None:
    top, offer = st.container(), Offer(selection)
    tabs = _tabs(offer)
    if example := take_new_example():
        type_in(example)
        is_prompted = any(run.shown.task == example.task for run in offer.prompted)
        st.session_state[_TAB] = "Question" if is_prompted else "Sentence"
    elif st.session_state.get(_TAB) not in tabs:  # tabs cannot persist their own state
        has_no_nli_pair = offer.study_pair() and not offer.study_pair(nli_only=True)
        first = "Sentence" if has_no_nli_pair else next(iter(tabs))
        last = st.session_state.get(_LAST_TAB)
        st.session_state[_TAB] = last if last in tabs else first
    origin = st.container()  # always there, so that the tabs keep their place
    if selection and offer.example:
        with origin:
            show_origin(selection, offer.example)
    for name, tab in zip(tabs, st.tabs(list(tabs), key=_TAB, on_change="rerun"), strict=True):
        if tab.open:
            st.session_state[_LAST_TAB] = name
            with tab:
                answer = _show_tab(tabs[name], offer)
    with top:
        widgets.answer(answer or "Choose a model and a text to see its answers.")
    st.html(Path(__file__).with_name("style.css"))


def _tabs(offer: Offer) -> dict[str, Tab]:
    """The tabs by name. Prompted and fine-tuned studies that are open together get both kinds."""
    usual: dict[str, Tab] = {
        "Templates": templates.show,
        "Sentence": sentence.show,
        "[MASK]": mask.show,
    }
    if not (offer.selection and offer.prompted):
        return usual
    from debias_impact.app.views.probe import question  # it imports torch

    if len(offer.prompted) == len(offer.selection.results.plan.runs):
        return {"Question": question.show, "Templates": question.show_templates}
    return {"Question": question.show, "Prompted templates": question.show_templates, **usual}


def _show_tab(tab: Tab, offer: Offer) -> str | None:
    """Draws one tab, and returns the sentence that heads the page, if there is one."""
    try:
        return tab(offer)
    except Waiting as reason:
        return str(reason)
    except InputError as error:
        st.warning(as_markdown(str(error)))
        return None
