"""Tracks whether the browser window is wide or narrow, so that charts can be sized to fit.

A Vega-Lite chart with several panels cannot follow its container's width by itself.
"""

import streamlit as st

from debias_impact.report.style import Canvas

_KEY = "window"
_WIDE, _NARROW = Canvas(1205, 13), Canvas(825, 12)
_CARD_MARGINS = 34  # pixels inside the frame around a chart
_HALF_COLUMN_GAP = 8  # pixels that each of two columns loses to the gap between them
# Runs in the browser. Every report reruns the page, so it reports only when the window is not what
# the server takes it for (`data`), which at first is wide.
_WATCH = """export default function ({ data, setStateValue }) {
    const query = matchMedia("(max-width: 1100px)");
    const report = () => query.matches !== data && setStateValue("is_narrow", query.matches);
    query.onchange = report;
    report();
    return () => { query.onchange = null };
}"""


def watch_window() -> None:
    """Runs the page again when the window becomes narrow, or wide."""
    component = st.components.v2.component(_KEY, js=_WATCH)
    component(key=_KEY, data=_is_narrow(), on_is_narrow_change=lambda: None)


def card_canvas(share: float = 1) -> Canvas:
    """The width and font size for a chart whose frame takes `share` of the page's width."""
    page = _NARROW if _is_narrow() else _WIDE
    margins = _CARD_MARGINS + (_HALF_COLUMN_GAP if share < 1 else 0)
    return Canvas(page.page_width * share - margins, page.font_size)


def _is_narrow() -> bool:
    return bool(st.session_state.get(_KEY, {}).get("is_narrow"))
