"""The Debias rate page: how task score and bias change as a method is applied more strongly.

A *sweep* is one method at several values of one numeric setting, usually its *rate*, a strength
from 0 to 1. A *slope* is the trend of a subset's score over the sweep, and a *lead* is the worded
answer at the top of the page. "Figure 2" is modelled on that figure in Kaneko et al.
(arXiv:2309.09092).
"""

from collections import Counter
from functools import partial

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.cell_picker import pick_view
from debias_impact.app.choices import choose, choose_segment, switch
from debias_impact.report.figures.bias_sweep import bias_sweep_figure
from debias_impact.report.figures.cost_sweep import cost_sweep_figure
from debias_impact.report.rows import distinct, of_main_measures, row_keys
from debias_impact.report.selection import Selection
from debias_impact.report.sweeps import NEEDS_SWEEP, Sweep, find_sweeps
from debias_impact.report.tables.changes import slopes_table
from debias_impact.report.text.leads import sweep_bias_lead, sweep_lead
from debias_impact.results import RATE, describe_measure

_A_SWEEP = '[[methods]]\nname = "{}"\nrates = [0.25, 0.5, 0.75, 1.0]'
_MOST_SEGMENTS = 6  # with more subsets, a menu replaces the row of buttons


def show(selection: Selection) -> None:
    top = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sweeps = {sweep.title: sweep for sweep in find_sweeps(selection, pick_view(selection))}
        if not sweeps:
            with top:
                _explain_no_sweep(selection)
            return
        sweep = sweeps[choose("Sweep", list(sweeps), "sweep", width=280)]
        subsets = {name: selection.subset_title(name) for name in distinct(sweep.slopes["subset"])}
        pick = choose_segment if 1 < len(subsets) <= _MOST_SEGMENTS else choose
        banded = pick("Interval of", subsets, "band")  # the subset whose confidence band is drawn
        measure = _pick_measure(selection, sweep)
    with top:
        cost, bias = sweep_lead(selection, sweep), sweep_bias_lead(selection, sweep)
        widgets.answer(f"{cost.answer}\n{bias.answer}".strip())
        if cost.details:
            st.text(cost.details)
    widgets.show(selection, partial(cost_sweep_figure, sweep=sweep, banded=banded))
    widgets.show(selection, partial(bias_sweep_figure, sweep=sweep, measure=measure))
    with st.container(horizontal=True):
        has_slopes = switch("Slopes", "slopes")
        has_figure2 = sweep.over == RATE and switch("Kaneko et al.'s Figure 2", "figure2")
    if has_slopes:
        widgets.show_table(slopes_table(selection, sweep))
    if has_figure2:
        widgets.show(selection, "figure2")


def _pick_measure(selection: Selection, sweep: Sweep) -> tuple[str, str] | None:
    """Asks which main measure of bias to plot, and returns its test and name, or None.

    The menu starts at the measure with the most results in this sweep.
    """
    rows = sweep.pick_rows(of_main_measures(selection.bias()))
    counts = Counter(row_keys(rows, ("test", "name")))
    measures = {describe_measure(*key).title: key for key, _ in counts.most_common()}
    return measures[choose("Bias", list(measures), "measure", width=260)] if measures else None


def _explain_no_sweep(selection: Selection) -> None:
    widgets.explain_absence(
        selection, NEEDS_SWEEP, lambda unfiltered: bool(find_sweeps(unfiltered))
    )
    has_study_file = selection.results.plan.source == "training"  # as opposed to imported
    if has_study_file and selection.results.slopes().empty:
        widgets.note("A study file asks for a sweep like this:")
        method = "steering" if selection.results.plan.is_prompted else "cda"
        st.code(_A_SWEEP.format(method), language="toml")
