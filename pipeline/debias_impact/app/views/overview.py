"""Overview: what each method cost, who pays, and whether the bias fell."""

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.cell_picker import explain_no_cells, pick_view
from debias_impact.report.render.escaping import escape_html
from debias_impact.report.selection import Selection
from debias_impact.report.text.leads import overall_leads

_ABOUT = (
    "debias-impact sets each debiasing method against the same model without it: the cost, who "
    "pays, and whether bias fell."
)


def show(selection: Selection) -> None:
    if selection.table().empty:
        explain_no_cells(selection)
        return
    top = st.container(gap="xsmall")
    selection = selection.with_query(view=pick_view(selection))
    leads = overall_leads(selection)
    with top, st.container(key="answer", gap="xsmall"):
        for heading, lead in leads.items():
            label, text = st.columns([1, 13], gap="xsmall")
            label.markdown(f"**{heading}**")
            text.text(lead.answer)
    if any(lead.details for lead in leads.values()):
        with top.expander("The other results on single tasks, and what would settle them"):
            for heading, lead in leads.items():
                if lead.details:
                    widgets.note(f"{heading}. {lead.details}")
    methods = "".join(_method_html(selection, method) for method in selection.methods)
    st.html(f'<p class="about">{_ABOUT}</p><div class="methods">{methods}</div>')
    widgets.show(selection, "forest")


def _method_html(selection: Selection, method: str) -> str:
    """What the method does, if it says."""
    title, summary = selection.method_title(method), selection.results.traits(method).summary
    return summary and f"<p><b>{escape_html(title)}:</b> {escape_html(summary)}</p>"
