"""The Export page: any figure or table as it will be printed, and all of them as a zip.

An *exhibit* is a figure or a table with its caption, and the catalogue lists them by name. A
*preset* is a print style: for an ACL paper, or for slides.
"""

import base64

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.choices import choice, choose, choose_segment
from debias_impact.report.catalogue import catalogue, exhibits, make_exhibit
from debias_impact.report.exhibits import Absent, Figure
from debias_impact.report.render.drawing import Part, figure_parts, svg_as, width_cm
from debias_impact.report.render.files import zip_files
from debias_impact.report.render.latex import figure_latex, table_latex
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS
from debias_impact.report.text.pages import export_command, state_readiness

_PRESET_TITLES = {"acl": "Paper", "slides": "Slides"}


def show(selection: Selection) -> None:
    widgets.answer(state_readiness(selection))
    entries = catalogue(selection)
    if (asked := choice("exhibit")) and asked not in entries:
        # One that a filter has removed stays chosen, so that the page can say so.
        entries |= {n: e for n, e in catalogue(Selection(selection.results)).items() if n == asked}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = {name: entry.title for name, entry in entries.items()}
        name = choose("Figure or table", titles, "exhibit", width=400)
        preset = choose_segment("For", _PRESET_TITLES, "preset")
        st.download_button(
            "Everything, as a zip",
            lambda: zip_files(exhibits(selection), PRESETS[preset]),
            file_name=f"figures-{preset}.zip",
            on_click="ignore",
            type="primary",
            icon=":material/folder_zip:",
        )
    exhibit = make_exhibit(selection, name)
    if isinstance(exhibit, Absent):
        widgets.show(selection, name)
    elif isinstance(exhibit, Figure):
        parts = figure_parts(exhibit, PRESETS[preset])
        for part in parts:
            _preview(part, preset)
        _show_latex(figure_latex([part.figure for part in parts], PRESETS[preset]))
    else:
        widgets.show_table(exhibit, preset)
        _show_latex(table_latex(exhibit, PRESETS[preset]))
    widgets.note("The same files from the command line:")
    st.code(export_command(selection, preset), language="bash", wrap_lines=True)


def _preview(part: Part, preset: str) -> None:
    """Shows a figure at its printed size, or one part of a figure that was split to fit."""
    drawing = base64.b64encode(svg_as(part.svg, "svg")).decode()
    with widgets.card(part.figure, preset):
        source = f"data:image/svg+xml;base64,{drawing}"
        st.html(f'<div class="preview"><img alt="Preview" src="{source}"></div>')
        widgets.note(f"True size at 100% zoom: {width_cm(part.figure, PRESETS[preset]):g} cm wide.")


def _show_latex(latex: str) -> None:
    with st.expander("LaTeX, which needs the booktabs and graphicx packages"):
        st.code(latex, language="latex", wrap_lines=True)
