"""The parts that pages are made of: answers, notes, figures and tables.

An *exhibit* is a figure or a table with its caption. It is made from a `Selection`, the open study
narrowed to some tasks and methods, and is `Absent` if that has no data for it. Text is shown as it
is, never as markup.
"""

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
    """Shows the sentence that answers the question in the page's heading."""
    st.container(key="answer").text(sentence)


def note(sentence: str) -> None:
    """A remark in small grey type."""
    st.caption(as_markdown(sentence))


def empty(sentence: str, command: str | None = None, language: str = "bash") -> None:
    """Says why there is nothing to show, with any `command` that would mend that."""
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
    """Draws a figure in a card that takes `share` of the page's width.

    `on_select` is called on a click, and finds what was clicked in st.session_state[figure.name].
    """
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
    """Draws a table in a card. `preset` names the print style of the files that it offers."""
    html = "".join(map(html_table, table.blocks))
    with card(table, preset):
        st.html(html)


@contextmanager
def card(exhibit: Exhibit, preset: str = "acl") -> Iterator[None]:
    """Frames a figure or table with its title, download buttons and caption.

    No file is rendered until its button is pressed.
    """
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
    """A caption as HTML: warnings about the numbers first, then how to read the exhibit.

    The model, seeds and kind of interval are in a folded section.
    """
    key, flaws, origin = map(escape_html, (caption.key, caption.flaws, caption.origin))
    parts = [
        flaws and f'<p class="flaws">{flaws}</p>',
        f"<p>{key}</p>",
        origin and f"<details><summary>Where these numbers come from</summary>{origin}</details>",
    ]
    return f'<div class="caption">{"".join(parts)}</div>'
