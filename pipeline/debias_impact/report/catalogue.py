"""Every exhibit (a figure or table with its caption) that can be exported or shown by its name.

Each is made from a `Selection`: a study narrowed to some tasks and methods. Tables 1 and 2 and
Figures 1 and 2 are numbered as in the paper that the project replicates (Kaneko et al.).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Exhibit
from debias_impact.report.figures.average_gap import average_gap_figure
from debias_impact.report.figures.bias_changes import bias_summary_figure, leading_measure_figure
from debias_impact.report.figures.bias_sweep import NEEDS_NLI_RATES, bias_sweep_figure, figure2
from debias_impact.report.figures.cost_sweep import cost_sweep_figure
from debias_impact.report.figures.detectable import detectable_figure
from debias_impact.report.figures.forest import forest_figure
from debias_impact.report.figures.heat_map import gap_heat_map, heat_map
from debias_impact.report.figures.matching import matching_figure
from debias_impact.report.figures.occupations import occupations_figure
from debias_impact.report.figures.reported import reported_figure
from debias_impact.report.figures.scores import scores_figure
from debias_impact.report.figures.thresholds import BY_SHARE, BY_THRESHOLD, thresholds_figure
from debias_impact.report.figures.trade_off import trade_off_figure
from debias_impact.report.rows import distinct
from debias_impact.report.selection import Selection
from debias_impact.report.sweeps import find_sweeps
from debias_impact.report.tables.bias_beside_cost import bias_beside_cost_table
from debias_impact.report.tables.changes import slopes_table, table2
from debias_impact.report.tables.listings import one_test_listing, scores_listing
from debias_impact.report.tables.reported import reported_table1, reported_table2
from debias_impact.report.tables.results import results_table
from debias_impact.report.tables.selection_rates import selection_rates_table
from debias_impact.report.tables.sizes import table1
from debias_impact.results import BIAS_TESTS, is_binary


class Entry(NamedTuple):
    title: str
    make: Callable[[Selection], Exhibit | Absent]


EXHIBITS = {
    "results": Entry("Results: methods by tasks", results_table),
    "forest": Entry("Forest plot: cost and bias", forest_figure),
    "table1": Entry("Table 1: examples per subset", table1),
    "table2": Entry("Table 2: change in score by subset", table2),
    "heatmap": Entry("Heat map: change in score by subset", heat_map),
    "heatmap_gap": Entry("Heat map: each subset's excess change", gap_heat_map),
    "average_gap": Entry("Excess change, averaged over tasks", average_gap_figure),
    "figure2": Entry("Figure 2: Fraction Neutral over the debias rate", figure2),
    "bias_summary": Entry("Bias removed, on each main measure", bias_summary_figure),
    "bias_occupations": Entry("Female–male difference per occupation", occupations_figure),
    "trade_off": Entry("Bias removed against cost", trade_off_figure),
    "detectable": Entry("What each subset could detect", detectable_figure),
    "matching": Entry("Whole words and substrings", matching_figure),
    "pooled_reported": Entry("Pooled changes: ours, and as reported in the paper", reported_figure),
    "table1_reported": Entry("Table 1: ours, and as reported in the paper", reported_table1),
    "table2_reported": Entry("Table 2: ours, and as reported in the paper", reported_table2),
}
_OF_ONE_SYSTEM = {
    "scores": Entry("Score on each subset", scores_figure),
    "scores_table": Entry(
        "Score on each subset, as a table",
        lambda selection: scores_listing(selection, selection.scores()),
    ),
    **{name: EXHIBITS[name] for name in ("results", "table1")},
}
# The exhibits that repeat the paper's, and what each needs. `export` says why one is missing.
ESSENTIALS = {
    "table2": NEEDS_PAIR,
    "figure1": "a method finished at two or more rates",
    "figure2": NEEDS_NLI_RATES,
}


def catalogue(selection: Selection) -> dict[str, Entry]:
    """The entries by name: the fixed `EXHIBITS`, and those that depend on what the study has.

    Those are for its groups, its binary tasks, its bias tests and its sweeps (a method at several
    values of one setting). A study of one system has its scores in place of the comparisons.
    """
    entries = dict(_OF_ONE_SYSTEM if selection.is_alone else EXHIBITS)
    if selection.has_questions and not selection.is_alone:
        entries = {"bias_beside_cost": Entry("Bias beside cost", bias_beside_cost_table)} | entries
    tasks = list(map(selection.results.task, selection.tasks))
    if any(task.groups for task in tasks):
        entries["selection_rates"] = Entry("Selection rate of each group", selection_rates_table)
    for axis in (BY_THRESHOLD, BY_SHARE) if any(map(is_binary, tasks)) else ():
        entries[axis.name] = Entry(axis.title, partial(thresholds_figure, axis=axis))
    for sweep in find_sweeps(selection):
        cost = f"{'Figure 1: cost' if sweep.name == 'figure1' else 'Cost'} of {sweep.title}"
        for name, title, make in (
            (sweep.name, cost, cost_sweep_figure),
            (f"{sweep.name}_bias", f"Bias of {sweep.title}", bias_sweep_figure),
            (f"{sweep.name}_slopes", f"Slopes of {sweep.title}", slopes_table),
        ):
            entries[name] = Entry(title, partial(make, sweep=sweep))
    for test in distinct(selection.bias()["test"]):
        title, figure = BIAS_TESTS[test].title, partial(leading_measure_figure, test=test)
        if not selection.is_alone:
            entries[f"bias_{test}"] = Entry(f"{title}: the main measure, by task", figure)
        table = partial(one_test_listing, test=test)
        entries[f"bias_{test}_table"] = Entry(f"{title}: the main measures, as a table", table)
    return entries


def make_exhibit(selection: Selection, name: str) -> Exhibit | Absent:
    """The figure or table of this name, under its title in the catalogue."""
    entry = EXHIBITS.get(name) or catalogue(selection).get(name)
    if entry is None:
        return Absent("runs of the sweep, the task or the bias test that it shows")
    exhibit = entry.make(selection)
    return (
        exhibit if isinstance(exhibit, Absent) else replace(exhibit, name=name, title=entry.title)
    )


def exhibits(selection: Selection) -> list[Exhibit]:
    """Every figure and table that the selection has data for."""
    made = (make_exhibit(selection, name) for name in catalogue(selection))
    return [exhibit for exhibit in made if not isinstance(exhibit, Absent)]
