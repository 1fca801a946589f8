"""The app's pages, its menu, and links that carry the user's choices from page to page.

Each page is a module in `views`, imported when first opened. Its `show(selection)` draws it for the
open study, narrowed to the chosen tasks and methods. *Choices* are the controls' values, which the
URL's parameters mirror. Those in `SHARED`, such as the study and the filters, hold on every page.
"""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import streamlit as st

from debias_impact.app.choices import SHARED, Choices, choice, current_choices
from debias_impact.report.selection import Selection


@dataclass(frozen=True)
class View:
    """A page's title in the menu, and the question that heads it."""

    title: str
    question: str
    needs_study: bool = True  # if not, the page's `show` may be given None
    has_caveats: bool = True  # whether the open study's caveats are shown above it


VIEWS = {
    "overview": View("Overview", "Was it worth it?"),
    "subsets": View("Subsets", "Who pays?"),
    "rate": View("Debias rate", "Does more hurt more?"),
    "bias": View("Bias", "Did it fall?"),
    "coverage": View("Coverage", "Can this benchmark tell?"),
    "examples": View("Examples", "What broke?"),
    "sign_off": View("Sign-off", "Is it within my limits?"),
    "probe": View("Probe", "What about my sentence?", needs_study=False),
    "export": View("Export", "Can I publish it?"),
    "runs": View("Runs", "Is it complete?"),
    "upload": View("Upload", "What about my predictions?", needs_study=False, has_caveats=False),
}
_FIRST = next(iter(VIEWS))
_CHOICES_BY_PAGE = "choices_by_page"  # in the session: what each page had when the user left it


def register_pages() -> str:
    """Makes the pages known to Streamlit, and returns the name of the one that is open."""
    return st.navigation(list(map(page, VIEWS)), position="hidden").url_path or _FIRST


def draw_menu(open_name: str) -> None:
    """Draws a link to each page, with the choices that the user last had there.

    Streamlit's own menu would drop the URL's parameters.
    """
    choices = current_choices()
    left_at = st.session_state.setdefault(_CHOICES_BY_PAGE, {})
    study = choice("study")
    left_at[study, open_name] = {key: choices[key] for key in choices if key not in SHARED}
    with st.container(key="menu", horizontal=True, gap="xxsmall", vertical_alignment="center"):
        st.html('<span class="brand">debias-impact</span>', width="content")
        for name in VIEWS:
            link_to(name, VIEWS[name].title, **left_at.get((study, name), {}))


def link_to(name: str, label: str, **choices: Any) -> None:
    """Draws a link to a page that keeps the study and the filters, and sets `choices` there."""
    st.page_link(page(name), label=label, query_params=_shared_choices() | choices)


def go_to(name: str) -> None:
    """Opens a page, with all the current choices."""
    # Streamlit writes these into this page's URL before it leaves. With only the shared ones, the
    # browser's Back button would return to this page with its own choices lost.
    st.switch_page(page(name), query_params=current_choices())


def _shared_choices() -> Choices:
    return {key: value for key, value in current_choices().items() if key in SHARED}


def page(name: str) -> Any:
    """The page as Streamlit's navigation knows it, for its URL and for links to it.

    Streamlit needs a function for each page, but we never run it: the app calls `show` itself.
    """
    title, is_first = VIEWS[name].title, name == _FIRST
    return st.Page(partial(show, name, None), title=title, url_path=name, default=is_first)


def show(name: str, selection: Selection | None) -> None:
    import_module(f"debias_impact.app.views.{name}").show(selection)
