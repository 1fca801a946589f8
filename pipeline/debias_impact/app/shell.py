"""What surrounds every page: the menu, the filters and the study's caveats."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from debias_impact.app import navigation, widgets
from debias_impact.app.studies import available_studies
from debias_impact.errors import InputError
from debias_impact.report.captions import counted
from debias_impact.report.escaping import escape_markdown
from debias_impact.report.selection import Selection
from debias_impact.store.opening import open_results
from debias_impact.store.results import Results

WATCH_SECONDS = 5
CAVEATS_SHOWN = 4  # generated, incomplete, sampled and one seed come first, and always show
# Drawn here, because Streamlit fetches a named icon from a font service on the internet.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#3446a8">'
    '<path d="M1 2h14v1.5H1zM2 4h3v5H2zM6.5 4h3v10h-3zM11 4h3v7h-3z"/></svg>'
)
_SEEN = "study_last_seen"


class _Seen(NamedTuple):
    source: str
    results: Results
    at: float


def main(sources: Sequence[str]) -> None:
    st.set_page_config(page_icon=_ICON, layout="wide", initial_sidebar_state=200)
    name = navigation.navigate()
    view = navigation.VIEWS[name]
    st.set_page_config(f"{view.title} · debias-impact")
    st.html(Path(__file__).with_name("style.css"))
    # Made first and always, so that a page keeps its place and state whatever is above it.
    top = st.container()
    st.title(view.question, anchor=False)
    studies = available_studies(sources)
    try:
        with top:
            selection = _filters(studies) if studies else None
        if selection or not view.needs_study:
            navigation.show(name, selection)
        else:
            widgets.empty(
                "There is no study to show yet. Run the sample study, or name the --out folder of "
                "your own. The Probe and Upload pages work without one.",
                "debias-impact demo\ndebias-impact app RESULTS",
            )
    except (InputError, OSError) as error:
        st.error(escape_markdown(str(error)), icon=":material/error:")


def _filters(studies: dict[str, str]) -> Selection:
    study_column, task_column, method_column = st.columns([2, 3, 3])
    source = studies[study_column.selectbox("Study", studies, key="study", bind="query-params")]
    results = _opened(source)
    tasks = task_column.multiselect(
        "Tasks",
        [task.name for task in results.plan.tasks],
        key="task",
        bind="query-params",
        placeholder="All tasks",
        select_all=False,
    )
    methods = method_column.multiselect(
        "Methods",
        results.methods,
        key="method",
        bind="query-params",
        placeholder="All methods",
        select_all=False,
    )
    selection = Selection(results, tasks, methods)
    _caveats(results.caveats(**selection.filters))
    if results.folder:
        with st.sidebar:
            _watch(source, results.fingerprint, time.monotonic())
    return selection


def _opened(source: str) -> Results:
    """Looking at a folder's every file is slow, so a click trusts what `_watch` last saw."""
    seen = st.session_state.get(_SEEN)
    if seen and seen.source == source and time.monotonic() - seen.at < 2 * WATCH_SECONDS:
        return seen.results
    with st.spinner("Building this study's database…"):
        return _look(source)


def _look(source: str) -> Results:
    st.session_state.pop(_SEEN, None)
    results = open_results(source)
    if results.folder:
        st.session_state[_SEEN] = _Seen(source, results, time.monotonic())
    return results


def _caveats(caveats: list[str]) -> None:
    lines = list(map(escape_markdown, caveats))
    shown, rest = lines[:CAVEATS_SHOWN], lines[CAVEATS_SHOWN:]
    with st.container(key="caveats", gap="xsmall"):
        if shown:
            st.warning("  \n".join(shown), icon=":material/warning:")
        if rest:
            with st.expander(counted(len(rest), "more caveat"), type="compact"):
                st.markdown("  \n".join(rest))


@st.fragment(run_every=WATCH_SECONDS)
def _watch(source: str, fingerprint: str, opened_at: float) -> None:
    """Redraws the page when a run arrives."""
    if time.monotonic() - opened_at < WATCH_SECONDS / 2:
        return  # this is the page's own run
    try:
        changed = _look(source).fingerprint != fingerprint
    except (InputError, OSError):
        changed = True  # the full run shows the message
    if changed:
        st.rerun()
