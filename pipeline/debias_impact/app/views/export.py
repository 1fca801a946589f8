import base64
from functools import partial

import streamlit as st

from debias_impact.app import widgets
from debias_impact.report import answers
from debias_impact.report.exhibits import Figure
from debias_impact.report.export import exhibits, export_command, zipped
from debias_impact.report.rendering import figure_svg, latex_float, svg_as, width_cm
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS


def show(selection: Selection) -> None:
    found = {exhibit.name: exhibit for exhibit in exhibits(selection)}
    widgets.answer(answers.can_i_publish(selection, list(found.values())))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        exhibit = found[widgets.choose("Figure or table", list(found), "exhibit")]
        preset_name = widgets.choose("Preset", list(PRESETS), "preset")
        preset = PRESETS[preset_name]
        st.download_button(
            "Everything, as a zip",
            partial(zipped, list(found.values()), preset),
            file_name=f"figures-{preset_name}.zip",
            on_click="ignore",
            type="primary",
            icon=":material/folder_zip:",
        )
    if isinstance(exhibit, Figure):
        with widgets.card(exhibit, preset_name):
            drawing = base64.b64encode(svg_as(figure_svg(exhibit, preset), "svg")).decode()
            source = f"data:image/svg+xml;base64,{drawing}"
            st.html(f'<div class="preview"><img alt="Preview" src="{source}"></div>')
            widgets.note(
                f"True size at 100% zoom: {width_cm(exhibit, preset):g} cm wide, with "
                f"{preset.font_size:g} pt text."
            )
    else:
        widgets.show_table(exhibit)
    st.subheader("LaTeX", anchor=False, help="It needs the booktabs and graphicx packages.")
    st.code(latex_float(exhibit), language="latex", wrap_lines=True)
    st.subheader("The same files from the command line", anchor=False)
    st.code(export_command(selection, preset_name), language="bash", wrap_lines=True)
