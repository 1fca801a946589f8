"""What every page is made of. Each function takes plain text and keeps it as text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from debias_impact.report.escaping import escape_markdown
from debias_impact.report.exhibits import Exhibit, Figure, Table
from debias_impact.report.rendering import FIGURE_FORMATS, TABLE_FORMATS, chart_spec, render
from debias_impact.report.style import PRESETS, SCREEN
from debias_impact.report.tables import markdown_table

_SCREEN_FONT = "Source Sans"
_BUTTONS = {"tex": "LaTeX", "md": "Markdown"}


def answer(sentence: str) -> None:
    """The page's answer to its question."""
    st.container(key="answer").text(sentence)


def note(sentence: str) -> None:
    st.caption(escape_markdown(sentence))


def empty(sentence: str, command: str | None = None, language: str = "bash") -> None:
    """Why there is nothing to show, and what to do about it."""
    st.info(escape_markdown(sentence), icon=":material/info:")
    if command:
        st.code(command, language=language)


def choose(label: str, options: Sequence[str], key: str, help: str | None = None) -> str:
    """One of `options`, kept in the URL under `key`. A single option needs no widget."""
    if len(options) == 1:
        return options[0]
    return st.selectbox(label, options, key=key, bind="query-params", help=help, width=240)


def show_figure(figure: Figure, on_select: Callable[[], None] | None = None) -> None:
    """With `on_select`, the chart's selections are in st.session_state[figure.name]."""
    with st.container(border=True):
        _heading(figure, FIGURE_FORMATS)
        spec: dict[str, Any] = chart_spec(figure, SCREEN, _SCREEN_FONT)
        spec["usermeta"] = {"embedOptions": {"renderer": "svg"}}
        st.vega_lite_chart(
            spec,
            theme=None,
            key=figure.name,
            on_select=on_select or "ignore",
            alt=figure.title,
        )
        note(figure.caption)


def show_table(table: Table) -> None:
    with st.container(border=True):
        _heading(table, TABLE_FORMATS)
        for block in table.blocks:
            st.markdown(markdown_table(block))
        note(table.caption)


def download_buttons(exhibit: Exhibit, formats: Sequence[str], preset: str = "acl") -> None:
    """Nothing is rendered until its button is pressed."""
    for file_format in formats:
        st.download_button(
            _BUTTONS.get(file_format, file_format.upper()),
            partial(render, exhibit, file_format, PRESETS[preset]),
            file_name=f"{exhibit.name}.{file_format}",
            key=f"download-{exhibit.name}-{file_format}",
            on_click="ignore",
            type="tertiary",
            icon=":material/download:",
        )


def _heading(exhibit: Exhibit, formats: Sequence[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape_markdown(exhibit.title)}**", width="stretch")
        download_buttons(exhibit, formats)
