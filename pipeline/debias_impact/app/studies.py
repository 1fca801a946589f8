"""The studies that a browser tab may open, and following the open one while it is still running.

A URL chooses among the studies' names, and never gives a path. A timer looks for new runs, so
that no click has to list the study's files.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from debias_impact.app.choices import replace_choices
from debias_impact.errors import InputError
from debias_impact.results import Results, open_results, shipped_studies

WATCH_SECONDS = 5
_FIRST_SHIPPED = "bert-base"
_ADDED, _GIVEN, _SEEN = "added_studies", "given_studies", "study_last_seen"  # in the session

Sources = tuple[str, ...]  # what `open_results` takes: one study, or several to set side by side


class _Seen(NamedTuple):
    sources: Sources
    results: Results
    at: float  # by time.monotonic


def available_studies(sources: Sequence[str]) -> dict[str, Sources]:
    """The Study menu's entries by name: those on the command line, shipped ones, and uploads.

    Two more entries set all those on the command line side by side, and all the shipped ones.
    """
    st.session_state[_GIVEN] = sources
    shipped = sorted(shipped_studies(), key=lambda name: name != _FIRST_SHIPPED)
    studies: dict[str, str] = {}
    for source in dict.fromkeys([*sources, *shipped, *st.session_state.get(_ADDED, [])]):
        path = Path(source).absolute()
        stem = path.parent.name if path.name == "results.duckdb" else path.name
        name, copies = stem, 1
        while name in studies:
            copies += 1
            name = f"{stem} ({copies})"
        studies[name] = source
    names = {source: name for name, source in studies.items()}
    groups = [*((source,) for source in names), tuple(dict.fromkeys(sources)), tuple(shipped)]
    return {" + ".join(map(names.__getitem__, group)): group for group in groups if group}


def add_study(folder: Path) -> None:
    """Offers a study in this tab only, and selects it."""
    st.session_state.setdefault(_ADDED, []).append(str(folder))
    studies = available_studies(st.session_state[_GIVEN])
    replace_choices(study=next(name for name in studies if studies[name] == (str(folder),)))


def open_watched(sources: Sources) -> Results:
    """The study's results as the timer last opened them, or opened afresh if those are old."""
    seen = st.session_state.get(_SEEN)
    # A browser slows the timers of a hidden tab, so the last look can be old.
    if seen and seen.sources == sources and time.monotonic() - seen.at < 2 * WATCH_SECONDS:
        return seen.results
    with st.spinner("Building this study's database…"):
        return _look(sources)


@st.fragment(run_every=WATCH_SECONDS)
def watch_study() -> None:
    """Redraws the page when a run arrives."""
    seen = st.session_state.get(_SEEN)
    if not seen or time.monotonic() - seen.at < WATCH_SECONDS / 2:
        return
    try:
        changed = _look(seen.sources).fingerprint != seen.results.fingerprint
    except (InputError, OSError):
        changed = True  # the full run shows the message
    if changed:
        st.rerun()


def _look(sources: Sources) -> Results:
    """Opens the study, and records it in the session as the one that the timer watches."""
    st.session_state.pop(_SEEN, None)
    results = open_results(*sources)
    st.session_state[_SEEN] = _Seen(sources, results, time.monotonic())
    return results
