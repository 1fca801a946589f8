"""The answers, notes, figures and tables of a page. Text is shown as it is, never as markup."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import streamlit as st

from debias_impact.app.plain_text import as_markdown
from debias_impact.app.window import card_canvas
from debias_impact.report.catalogue import make_exhibit
from debias_impact.report.exhibits import Absent, Caption, Exhibit, Figure, Table
from debias_impact.report.render.charts import chart_spec
from debias_impact.report.render.escaping import escape_html
from debias_impact.report.render.files import FIGURE_FORMATS, TABLE_FORMATS, render
from debias_impact.report.render.tabular import html_table
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS

_SCREEN_FONT = "Source Sans"
_FORMAT_NAMES = {"tex": "LaTeX", "md": "Markdown"}
Maker = Callable[[Selection], Exhibit | Absent]


def answer(sentence: str) -> None:
    """The page's answer to its question."""
    st.container(key="answer").text(sentence)


def note(sentence: str) -> None:
    """A remark in small grey type."""
    st.caption(as_markdown(sentence))


def empty(sentence: str, command: str | None = None, language: str = "bash") -> None:
    """Why there is nothing to show, and what to do about it."""
    st.info(as_markdown(sentence), icon=":material/info:")
    if command:
        st.code(command, language=language, wrap_lines=True)


def show(selection: Selection, exhibit: str | Maker, share: float = 1) -> None:
    """Shows a figure or table, or says why there is none.

    `exhibit` is its name in the catalogue, or a function that makes it. `share` is the fraction of
    the page's width that it has.
    """
    make = partial(make_exhibit, name=exhibit) if isinstance(exhibit, str) else exhibit
    made = make(selection)
    if isinstance(made, Absent):
        explain_absence(selection, made.needs, lambda whole: not isinstance(make(whole), Absent))
    elif isinstance(made, Figure):
        show_figure(made, share)
    else:
        show_table(made)


def explain_absence(selection: Selection, needs: str, has_it: Callable[[Selection], bool]) -> None:
    """Says what an exhibit `needs`, and blames the filters if the whole study `has_it`."""
    if selection.is_narrowed and has_it(Selection(selection.results)):
        empty(f"The filters leave this out: it needs {needs}. Widen Tasks or Methods, above.")
    else:
        empty(f"This study cannot show this: it needs {needs}.")


def show_figure(
    figure: Figure, share: float = 1, on_select: Callable[[], None] | None = None
) -> None:
    """With `on_select`, the chart's selections are in st.session_state[figure.name]."""
    # Made before the card, since the browser redraws at each pause between elements.
    spec = chart_spec(figure, card_canvas(share), _SCREEN_FONT)
    spec |= {"autosize": {"type": "pad"}, "usermeta": {"embedOptions": {"renderer": "svg"}}}
    with card(figure):
        st.vega_lite_chart(
            spec,
            width="content",
            theme=None,
            key=figure.name,
            on_select=on_select or "ignore",
            alt=figure.title,
        )


def show_table(table: Table, preset: str = "acl") -> None:
    """`preset` is that of the LaTeX that its button downloads."""
    html = "".join(map(html_table, table.blocks))
    with card(table, preset):
        st.html(html)


@contextmanager
def card(exhibit: Exhibit, preset: str = "acl") -> Iterator[None]:
    """Title, downloads and caption. No file is rendered until its button is pressed."""
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown(f"**{as_markdown(exhibit.title)}**", width="stretch")
            for file_format in FIGURE_FORMATS if isinstance(exhibit, Figure) else TABLE_FORMATS:
                st.download_button(
                    _FORMAT_NAMES.get(file_format, file_format.upper()),
                    partial(render, exhibit, file_format, PRESETS[preset]),
                    file_name=f"{exhibit.name}.{file_format}",
                    key=f"download-{exhibit.name}-{file_format}",
                    on_click="ignore",
                    type="tertiary",
                )
        yield
        st.html(_caption_html(exhibit.caption))


def _caption_html(caption: Caption) -> str:
    """Flaws come first, then the key. The model, seeds and intervals are in a folded section."""
    key, flaws, origin = map(escape_html, (caption.key, caption.flaws, caption.origin))
    parts = [
        flaws and f'<p class="flaws">{flaws}</p>',
        f"<p>{key}</p>",
        origin and f"<details><summary>Where these numbers come from</summary>{origin}</details>",
    ]
    return f'<div class="caption">{"".join(parts)}</div>'
