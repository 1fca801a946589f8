"""The Bias page: what each method did to the main measures of bias, and then to any one measure.

A bias *test*, such as the gaps between groups' error rates, gives several *measures*. A method's
*rate* is its strength from 0 to 1, and a *sweep* is one method at several values of one numeric
setting. `selection` is the open study, narrowed to the chosen tasks and methods. It `is_alone` if
it has a single system, whose levels of bias are then shown in place of changes. A *control* is a
method that should change nothing, such as a placebo. The NLI *templates* are sentence pairs that
show whether a model infers a gender from an occupation.
"""

from functools import partial

import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.cell_picker import pick_reference
from debias_impact.app.choices import choose, choose_segment, switch
from debias_impact.report.figures.bias_changes import bias_summary_figure, measure_figure
from debias_impact.report.figures.bias_sweep import bias_sweep_figure
from debias_impact.report.figures.occupations import SHOWN, occupation_rows, occupations_figure
from debias_impact.report.figures.thresholds import BY_SHARE, BY_THRESHOLD, thresholds_figure
from debias_impact.report.rows import at_highest_rate, distinct, of_measure
from debias_impact.report.selection import Selection
from debias_impact.report.sweeps import find_sweeps
from debias_impact.report.tables.listings import bias_listing, main_levels_listing
from debias_impact.report.text.leads import bias_lead, controls_lead, measure_lead
from debias_impact.results import (
    BASELINE,
    BIAS_TESTS,
    GAP_MEASURES,
    describe_measure,
    gaps,
    is_binary,
)

_MAIN = "main"
_NEEDS = (
    "a finished run with a measure of bias: answers to swapped text, groups to compare, or a "
    "three-way NLI task"
)


def show(selection: Selection) -> None:
    top = st.container()
    against = pick_reference(selection)
    selection = selection.with_query(against=against)
    bias = selection.bias()
    if bias.empty:
        with top:
            widgets.explain_absence(selection, _NEEDS, lambda whole: not whole.bias().empty)
        return
    with top:
        leads = bias_lead(selection, bias), controls_lead(selection)
        widgets.answer("\n".join(lead.answer for lead in leads if lead.answer))
    if selection.is_alone:
        widgets.show_table(main_levels_listing(selection))
    else:
        widgets.show(selection, partial(bias_summary_figure, against=against))
    _one_measure(selection, bias)
    st.subheader("More", anchor=False)
    with st.container(horizontal=True):
        tasks = list(map(selection.results.task, selection.tasks))
        shows_rates = any(task.groups for task in tasks) and switch("Each group's rate", "groups")
        shows_thresholds = any(map(is_binary, tasks)) and switch("Every threshold", "thresholds")
        shows_trade_off = not selection.is_alone and switch("Bias removed against cost", "tradeoff")
        has_nli = any(task.templates for task in tasks)
        shows_occupations = has_nli and switch("Each occupation", "occupations")
    selection = selection.with_query(against=BASELINE)  # these have no other reference
    if shows_rates:
        widgets.show(selection, "selection_rates")
    if shows_thresholds:
        _thresholds(selection)
    if shows_trade_off:
        widgets.show(selection, "trade_off")
    if shows_occupations:
        _occupations(selection)


def _one_measure(selection: Selection, bias: pd.DataFrame) -> None:
    """Lets the user pick a test and one of its measures, and shows that for each task."""
    st.subheader("One measure, task by task", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        tests = {test: BIAS_TESTS[test].title for test in distinct(bias["test"])}
        test = choose("Test", tests, "test")
        bias = bias[bias["test"] == test]
        names = {name: describe_measure(test, name).title for name in distinct(bias["name"])}
        leading = next((name for name in BIAS_TESTS[test].main_measures if name in names), None)
        name = choose("Measure", names, "measure", default=leading, width=300)
        if len(at_highest_rate(bias)) < len(bias) and not switch("Every rate", "rates"):
            bias = at_highest_rate(bias)
        shows_table = switch("As a table", "table")
        sweeps = find_sweeps(selection)
        shows_sweeps = bool(sweeps) and switch("Over each sweep", "sweeps")
    rows = of_measure(bias, test, name)
    st.container(key="measure-sentence").text(measure_lead(selection, rows).answer)
    if shows_table or rows["removed"].isna().all():  # the figure plots the bias removed
        widgets.show_table(bias_listing(selection, rows))
    else:
        widgets.show(selection, partial(measure_figure, rows=rows))
    from_baseline = selection.with_query(against=BASELINE)  # where every sweep starts
    for sweep in sweeps if shows_sweeps else ():
        widgets.show(from_baseline, partial(bias_sweep_figure, sweep=sweep, measure=(test, name)))


def _thresholds(selection: Selection) -> None:
    """Plots a binary task's score and gaps between groups over all decision thresholds."""
    axes = {axis.name: axis for axis in (BY_THRESHOLD, BY_SHARE)}
    titles = {name: describe_measure(gaps.GroupGaps.name, name).title for name in GAP_MEASURES}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        along = choose_segment("Along", {name: axis.label for name, axis in axes.items()}, "along")
        gap = choose("Gap", {_MAIN: "The main ones"} | titles, "gap", width=300)
    measure = None if gap == _MAIN else gap
    widgets.show(selection, partial(thresholds_figure, axis=axes[along], measure=measure))


def _occupations(selection: Selection) -> None:
    """Plots which occupations a model ties to one gender on the NLI templates."""
    rows = occupation_rows(selection)
    if rows.empty:
        widgets.show(selection, "bias_occupations")  # says why there is nothing to draw
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        task = choose("NLI task", distinct(rows["task_title"]), "nli")
        rows = rows[rows["task_title"] == task]
        arm = choose("Method", distinct(rows["arm_title"]), "under")
        has_names = rows["occupation"].notna().all()
        shown = len(rows) if has_names and switch("Every occupation", "everyone") else SHOWN
        wants_names = not has_names and st.button("Download the occupations' names")
    if wants_names:
        selection.results.occupations(download=True)
        st.rerun()
    # The figure draws the first row's method, so the chosen one goes first.
    rows = rows.sort_values("arm_title", key=lambda titles: titles != arm, kind="stable")
    widgets.show(selection, partial(occupations_figure, rows=rows, shown=shown))
