"""The app's entry point, and what surrounds every page: the menu, filters and caveats.

The filters choose a study and narrow it to some tasks and methods. The result is the `Selection`
that each page is given. Caveats are warnings that bear on how the study's numbers should be read.
"""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from debias_impact.app import navigation, widgets
from debias_impact.app.account import show_account
from debias_impact.app.choices import choice, choose_afresh, choose_several
from debias_impact.app.plain_text import as_markdown
from debias_impact.app.studies import Sources, available_studies, open_watched, watch_study
from debias_impact.app.window import watch_window
from debias_impact.errors import InputError
from debias_impact.report.render.escaping import escape_html
from debias_impact.report.selection import Selection
from debias_impact.report.text.words import counted

# Drawn here, because Streamlit fetches a named icon from a font service on the internet.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#3446a8">'
    '<path d="M1 2h14v1.5H1zM2 4h3v5H2zM6.5 4h3v10h-3zM11 4h3v7h-3z"/></svg>'
)
_FILTER_STYLE = {"label_visibility": "collapsed", "width": "stretch"}


def main(sources: Sequence[str]) -> None:
    """Draws the page that the URL names. `sources` are the studies on the command line."""
    name = navigation.register_pages()
    title = f"{navigation.VIEWS[name].title} · debias-impact"
    st.set_page_config(title, page_icon=_ICON, layout="wide")
    st.html(Path(__file__).with_name("style.css"))
    with st.container(key="watchers"):
        watch_window()
        watch_study()
    _page(name, sources)


@st.fragment  # a click then leaves the style sheet and the watchers alone
def _page(name: str, sources: Sequence[str]) -> None:
    """Draws the menu, filters and caveats, then the page `name`. Bad input becomes a message."""
    view, studies = navigation.VIEWS[name], available_studies(sources)
    navigation.draw_menu(name)
    heading, *places = st.columns([8, 4, 5, 5], vertical_alignment="center", gap="xsmall")
    heading.title(view.question, anchor=False)
    # Made first and always, so that a page keeps its place and state whatever is above it.
    notices = st.container(key="notices", gap="xsmall")
    try:
        selection = _filters(studies, places, notices) if studies else None
        if (
            selection
            and view.has_caveats
            and (caveats := selection.results.caveats(**selection.filters))
        ):
            notices.html(_caveats_html(caveats))
        if selection and name == "overview":
            with notices:
                show_account(selection.results)
                if selection.results.plan.source != "training":  # there is a model to release
                    navigation.link_to("sign_off", "May it ship? Set your limits on Sign-off")
        if selection or not view.needs_study:
            navigation.show(name, selection)
        else:
            widgets.empty(
                "There is no study to show yet. Run the sample study, or name the results folder "
                "of your own. The Probe and Upload pages work without one.",
                "debias-impact demo\ndebias-impact app RESULTS",
            )
    except (InputError, OSError) as error:
        st.error(as_markdown(str(error)), icon=":material/error:")


def _filters(studies: dict[str, Sources], places: list, notices: DeltaGenerator) -> Selection:
    """Draws the menus of studies, tasks and methods in the three `places`; returns the choice."""
    with places[0]:
        # The last study's filters would hide some of the next, unasked.
        name = choose_afresh("Study", list(studies), "study", **_FILTER_STYLE)
    if (asked := choice("study") or name) != name:
        notices.warning(
            as_markdown(
                f"“{asked}” is not open here, so this is {name}. An upload lasts only until its "
                "tab is reloaded or closed: upload it again to see it."
            )
        )
    study = Selection(open_watched(studies[name]))
    with places[1]:
        titles = {task: study.task_title(task) for task in study.tasks}
        tasks = choose_several("Tasks", titles, "task", **_FILTER_STYLE)
    with places[2]:
        titles = {method: study.method_title(method) for method in study.methods}
        methods = choose_several("Methods", titles, "method", **_FILTER_STYLE)
    return Selection(study.results, tasks, methods)


def _caveats_html(caveats: list[str]) -> str:
    """The caveats as one line that expands to a list. The gravest come first."""
    items = "".join(f"<li>{escape_html(caveat)}</li>" for caveat in caveats)
    return (
        f'<details class="caveats"><summary><b>{counted(len(caveats), "caveat")}</b> '
        f"<span>{escape_html(' '.join(caveats))}</span></summary><ul>{items}</ul></details>"
    )
