"""Text fields for the Probe page, where the user types text for models to answer live.

A field keeps its text while another tab or page is open.
"""

from typing import Any

import streamlit as st

from debias_impact.errors import InputError
from debias_impact.report.render.escaping import escape_html

LONGEST = 20_000  # characters. The widgets' own limit would drop a longer paste without a word


def text_field(label: str, key: str, default: str = "", height: int = 0, **options: Any) -> str:
    """Draws a field of one line, or of several if it has a `height`, and returns its text."""
    options |= {"key": f"probe-{key}", "persist_state": "session"}
    if height:
        return st.text_area(label, default, height, **options) or ""
    return st.text_input(label, default, **options) or ""


def show_typed(heading: str, text: str) -> None:
    """A note that quotes a text exactly, with its spaces and line breaks."""
    st.html(f'<p class="typed">{escape_html(heading)} <span>{escape_html(text)}</span></p>')


def check_lengths(*typed: str) -> None:
    if (longest := max(map(len, typed))) > LONGEST:
        raise InputError(f"A field holds {longest:,} characters. Shorten it to {LONGEST:,}.")
