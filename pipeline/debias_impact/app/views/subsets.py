"""The Subsets page: a heat map of each method's change in score on each subset of each task.

A *cell* is one square of the map: a task, an arm (a method at one rate and setting) and a subset.
The picked cell's confidence intervals and seeds are shown beside the map. The column `delta` is the
change against the reference, and `gap` is the *excess change*: a subset's change minus the whole
set's. A `query` holds the chosen metric, reference (`against`) and *view*, which is the word lists
and kind of matching that make the subsets.
"""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.cell_picker import (
    CELL_CHOICES,
    explain_no_cells,
    pick_cell,
    pick_reference,
    pick_view,
)
from debias_impact.app.choices import choose, choose_segment, set_choices, switch
from debias_impact.app.navigation import link_to
from debias_impact.frames import each_row
from debias_impact.report.exhibits import Figure
from debias_impact.report.figures import heat_map, one_cell
from debias_impact.report.figures.average_gap import average_gap_figure
from debias_impact.report.figures.scores import scores_figure
from debias_impact.report.rows import at_highest_rate, distinct, of_single_tasks
from debias_impact.report.selection import Selection
from debias_impact.report.tables.changes import table2
from debias_impact.report.tables.listings import changes_listing, scores_listing
from debias_impact.report.tables.reported import reported_table2
from debias_impact.report.text.alone import word_subsets
from debias_impact.report.text.leads import cost_lead, subsets_lead
from debias_impact.report.text.pages import describe_cell
from debias_impact.report.text.words import listed
from debias_impact.report.titles import metric_title
from debias_impact.results import ALL, COMBINED_TASKS, Arm

_MAIN = "main"
# The session counts clicks on the map, so that a second click on one cell is still a new event.
_CLICKS = "heat_map_clicks"
_MAP_SHARE = 0.63  # of the page's width


def show(selection: Selection) -> None:
    if selection.is_alone and len(selection.scores()):
        _alone(selection)
        return
    top = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = _pick_query(selection)
        selection = selection.with_query(query["view"], query["against"])
        cells = selection.table(query["metric"])
        if heat_map.heat_map_cells(cells).empty:
            with top:
                _explain_no_cells(selection, query)
            return
        value: heat_map.Value = "delta"
        if not heat_map.heat_map_cells(cells, "gap").empty:
            shown = {"change": "Change", "gap": "Excess"}
            help = "The excess change is a subset's change minus that of the whole set."
            value = "gap" if choose_segment("Show", shown, "show", help=help) == "gap" else value
        if len(at_highest_rate(cells)) < len(cells) and not switch("Every rate", "rates"):
            cells = at_highest_rate(cells)
    with top:
        subsets = subsets_lead(selection, cells)
        widgets.answer(subsets.answer)
        if subsets.details:
            st.text(subsets.details)
        widgets.note(f"The whole set. {cost_lead(selection, cells).answer}")
    left, right = st.columns([_MAP_SHARE, 1 - _MAP_SHARE])
    with right, st.container(key="cell", gap="xsmall"):
        with st.container(horizontal=True, gap="xsmall", wrap=False):
            cell = pick_cell(heat_map.heat_map_cells(cells), width="stretch")[:1]
        _one_cell(selection, cells, cell, query)
    with left:
        outlined = cell[heat_map.CELL_KEY].iloc[0].tolist()
        picking = heat_map.Picking(outlined, st.session_state.get(_CLICKS, 0))
        figure = heat_map.heat_map(selection, cells, value, picking)
        assert isinstance(figure, Figure)  # it has cells
        widgets.show_figure(figure, _MAP_SHARE, partial(_choose_clicked, figure.name))
    _more(selection, cells, query)


def _alone(selection: Selection) -> None:
    """Draws the page for a study of one system: its own score on each subset."""
    top = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        metric = _pick_metric(distinct(selection.scores(ALL)["metric"]))
        selection = selection.with_query(pick_view(selection))
    scores = selection.scores(metric)
    with top:
        widgets.answer(word_subsets(selection, scores))
    widgets.show(selection, partial(scores_figure, metric=metric))
    widgets.show_table(scores_listing(selection, scores))


def _pick_metric(metrics: list[str]) -> str | None:
    """Asks for one of `metrics`. Returns None for each task's main metric."""
    titles = {_MAIN: "Each task's main"} | {name: metric_title(name) for name in metrics}
    metric = choose("Metric", titles, "metric") if metrics[1:] else _MAIN
    return None if metric == _MAIN else metric


def _pick_query(selection: Selection) -> dict[str, Any]:
    metric = _pick_metric(selection.results.metrics)
    against, view = pick_reference(selection), pick_view(selection)
    return {"metric": metric, "against": against, "view": view}


def _explain_no_cells(selection: Selection, query: dict[str, Any]) -> None:
    if selection.methods == [query["against"]]:
        widgets.empty("The only chosen method is also the reference. Change Methods or Against.")
    elif query["metric"] and not selection.table(against=query["against"]).empty:
        scored = of_single_tasks(Selection(selection.results).table(query["metric"]))
        tasks = listed(map(selection.task_title, distinct(scored["task"])))
        widgets.empty(
            f"This study has {metric_title(query['metric'])} only for {tasks}. "
            "Change Metric or the filters."
        )
    else:
        explain_no_cells(selection)


def _choose_clicked(chart: str) -> None:
    """Sets the Task, Method and Subset menus to the cell that was clicked in the heat map."""
    for clicked in st.session_state[chart].selection[heat_map.CLICKED]:
        set_choices(**{key: clicked[column] for key, column in CELL_CHOICES.items()})
        st.session_state[_CLICKS] = st.session_state.get(_CLICKS, 0) + 1


def _one_cell(
    selection: Selection, cells: pd.DataFrame, cell: pd.DataFrame, query: dict[str, Any]
) -> None:
    """Describes the picked cell, and plots its interval among the arm's other subsets.

    For a single task it adds each seed's change, and on request the changes on random subsets of
    the same size, which show what chance alone would give.
    """
    (row,) = each_row(cell)
    results, share = selection.results, 1 - _MAP_SHARE
    st.container(key="cell-sentence").text(describe_cell(selection, row))
    is_sibling = (cells["task_title"] == row.task_title) & (cells["arm"] == row.arm)
    siblings = cells[is_sibling & (cells["n"] > 0)]
    if row.task in COMBINED_TASKS:
        no_seeds = pd.DataFrame(columns=["subset", "seed", "delta"])
        widgets.show_figure(one_cell.intervals_figure(selection, siblings, no_seeds), share)
        return
    place, query = (row.task, row.split, Arm.of(row)), query | {"metric": row.metric}
    seeds = pd.concat(
        results.per_seed(*place, subset, **query).assign(subset=subset)
        for subset in siblings["subset"]
    )
    widgets.show_figure(one_cell.intervals_figure(selection, siblings, seeds), share)
    with st.container(horizontal=True, vertical_alignment="center"):
        choices = {key: getattr(row, column) for key, column in CELL_CHOICES.items()}
        link_to("examples", "Its examples →", **choices)
        can_draw = row.subset != ALL and pd.notna(row.delta)
        is_drawn = can_draw and switch("Against random subsets", "random")
    if is_drawn:
        draws = selection.remember(
            ("random subsets", *place, row.subset, *query.values()),
            lambda: results.random_subsets(*place, row.subset, **query),
        )
        widgets.show_figure(one_cell.random_subsets_figure(selection, cell, draws), share)


def _more(selection: Selection, cells: pd.DataFrame, query: dict[str, Any]) -> None:
    """Further tables and figures, each made only once it is switched on, to keep filters quick.

    "Table 2" is the grid of changes by task and subset, laid out as in Kaneko et al., the paper
    that this project replicates.
    """

    def rows(chosen: Selection) -> pd.DataFrame:
        # An empty exhibit is made again for the whole study, to see if the filters are to blame.
        return cells if chosen is selection else at_highest_rate(chosen.table(**query))

    exhibits: dict[str, tuple[str, widgets.Maker]] = {
        "table2": ("Table 2, with intervals", lambda chosen: table2(chosen, rows(chosen))),
        "listing": ("Every cell's verdict", lambda chosen: changes_listing(chosen, cells)),
        "averaged": (
            "Averaged over tasks",
            lambda chosen: average_gap_figure(chosen, rows(chosen)),
        ),
        "reported": ("Beside the paper's", partial(reported_table2, view=query["view"])),
    }
    with st.container(horizontal=True):
        makers = [make for key, (label, make) in exhibits.items() if switch(label, key)]
    for make in makers:
        widgets.show(selection, make)
