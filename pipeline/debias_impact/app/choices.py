"""Choices that live in the URL, and stay true to it when their options change."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

_OFFERED = "offered_options"


def choose(label: str, options: Sequence[str], key: str, help: str | None = None) -> str:
    """One of `options`, the first by default. A single option needs no widget."""
    if len(options) == 1:
        return options[0]
    if before := _earlier_options(key, options):
        # A default is not in the URL, so it must not live on as if it had been chosen.
        value = st.session_state[key]
        value = st.query_params.get(key) if value == before[0] else value
        st.session_state[key] = value if value in options else options[0]
    return st.selectbox(label, options, key=key, bind="query-params", help=help, width=210)


def choose_several(place: Any, label: str, options: Sequence[str], key: str) -> list[str]:
    """Any of `options`, in the container `place`. None stands for all."""
    if _earlier_options(key, options):
        st.session_state[key] = [value for value in st.session_state[key] if value in options]
    return place.multiselect(
        label,
        options,
        key=key,
        bind="query-params",
        placeholder=f"All {label.lower()}",
        select_all=False,
    )


def set_choices(**values: object) -> None:
    """From a callback, as if the user had chosen each."""
    st.session_state.update(values)
    for key in values:
        st.session_state.get(_OFFERED, {}).pop(key, None)


def _earlier_options(key: str, options: Sequence[str]) -> list[str] | None:
    """Those of the last run, if the widget has a value and they were other ones."""
    offered = st.session_state.setdefault(_OFFERED, {})
    before, offered[key] = offered.get(key), list(options)
    return before if key in st.session_state and before != offered[key] else None
