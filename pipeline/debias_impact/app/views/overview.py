"""The Overview page: each method's cost in task score, which subsets pay, and whether bias fell.

It opens with *leads*, short worded answers to those questions, above a forest plot of the changes
in score. `selection` is the open study, narrowed to the chosen tasks and methods. Its *view* is the
word lists and kind of matching that make the subsets.
"""

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.cell_picker import explain_no_cells, pick_view
from debias_impact.report.render.escaping import escape_html
from debias_impact.report.selection import Selection
from debias_impact.report.tables.listings import main_levels_listing
from debias_impact.report.text.leads import Lead, bias_lead, overall_leads

_ABOUT = (
    "debias-impact sets each debiasing method against the same model without it: the cost, who "
    "pays, and whether bias fell."
)


def show(selection: Selection) -> None:
    if selection.is_alone and len(selection.scores()):  # one system, with nothing to compare
        _alone(selection)
        return
    if selection.table().empty:
        _without_scores(selection)
        return
    page = st.container()  # made first, so that the choice of view stands below what it changes
    selection = selection.with_query(view=pick_view(selection))
    with page:
        _show_leads(overall_leads(selection))
        methods = "".join(_method_html(selection, method) for method in selection.methods)
        st.html(f'<p class="about">{_ABOUT}</p><div class="methods">{methods}</div>')
        if selection.has_questions:  # a prompted study, which is read by bias and cost together
            widgets.show(selection, "bias_beside_cost")
        widgets.show(selection, "forest")


def _alone(selection: Selection) -> None:
    """Draws the page for a study of one system: its own scores and bias, with no comparison."""
    _show_leads(overall_leads(selection))
    if len(selection.bias()):
        widgets.show_table(main_levels_listing(selection))
    widgets.show(selection, "scores")


def _without_scores(selection: Selection) -> None:
    """Draws the page when no task score can be compared.

    Imported logs of a bias benchmark still have changes in bias, which are shown in its place.
    """
    bias = selection.bias()
    if bias["delta"].notna().any():
        widgets.answer(bias_lead(selection, bias).answer)
        widgets.show(selection, "bias_summary")
    else:
        explain_no_cells(selection)


def _show_leads(leads: dict[str, Lead]) -> None:
    """Shows each lead's answer beside its heading, with the details folded below."""
    with st.container(key="answer", gap="xsmall"):
        for heading, lead in leads.items():
            label, text = st.columns([1, 13], gap="xsmall")
            label.markdown(f"**{heading}**")
            text.text(lead.answer)
    if details := [f"{heading}. {lead.details}" for heading, lead in leads.items() if lead.details]:
        with st.expander("The other results on single tasks, and what would settle them"):
            for paragraph in details:
                st.text(paragraph)


def _method_html(selection: Selection, method: str) -> str:
    """The method's own one-line summary, if it has one."""
    title, summary = selection.method_title(method), selection.results.traits(method).summary
    return summary and f"<p><b>{escape_html(title)}:</b> {escape_html(summary)}</p>"
