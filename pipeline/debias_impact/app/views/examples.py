"""The Examples page: the rows that a method broke or fixed, with each seed's answers.

A row is *broken* if the method answers it worse than the baseline in most seeds, and *fixed* if
better. The user first picks a *cell*: a task, an arm (a method at one rate and setting) and a
subset. A button sends any row to the Probe page, which runs the models on it live.
"""

from math import ceil
from typing import Any

import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.cell_picker import explain_no_cells, pick_cell, pick_view
from debias_impact.app.choices import choose, choose_page_number, choose_segment, typed
from debias_impact.app.texts import offer_texts, offer_word_lists
from debias_impact.app.views.probe.example import send_to_probe
from debias_impact.frames import each_row
from debias_impact.report.render.spreadsheet import to_csv
from debias_impact.report.rows import of_single_tasks
from debias_impact.report.selection import Selection
from debias_impact.report.text.examples import example_html, subset_words
from debias_impact.report.text.pages import state_changed_examples
from debias_impact.report.text.words import MATCHINGS
from debias_impact.results import Arm

PER_PAGE = 10
_CHANGES = {"broken": "Broken", "fixed": "Fixed", "all": "All"}


def show(selection: Selection) -> None:
    results, top = selection.results, st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = pick_view(selection)
        cells = of_single_tasks(selection.table(view=view))
        if cells.empty:
            with top:
                explain_no_cells(selection)
            return
        (cell,) = each_row(pick_cell(cells[cells["n"] > 0])[:1])
    place = cell.task, cell.split, Arm.of(cell), cell.subset
    with top:
        totals = results.changed_examples(*place, view=view)
        is_regression = results.task(cell.task).kind == "regression"
        widgets.answer(state_changed_examples(cell, is_regression=is_regression, **totals))
    if has_text := offer_texts(selection, [cell.task]):
        offer_word_lists(results.plan.lexicon)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        change: Any = choose_segment("Show", _CHANGES, "change")
        hint = "A word, a phrase or an id" if has_text else "An id"
        search = typed("Search", "search", placeholder=hint)
        match = choose("Match", MATCHINGS, "match") if has_text else "word"

        def examples(limit: int) -> pd.DataFrame:
            chosen = None if change == "all" else change
            return results.examples(
                *place, change=chosen, view=view, limit=limit, search=search, match=match
            )

        rows = examples(PER_PAGE)
        total = rows.attrs["total"]
        pages = ceil(total / PER_PAGE)
        if pages > 1 and (number := choose_page_number(pages, width=140)) > 1:
            rows = examples(number * PER_PAGE)[(number - 1) * PER_PAGE :]
        st.download_button(
            f"All {total:,} as CSV",
            lambda: to_csv(examples(total)),
            file_name=f"{change}.csv",
            on_click="ignore",
            disabled=not total,
        )
    if not total:
        widgets.empty(_why_none(change, search, match, has_text))
    words = subset_words(results.plan, view, cell.subset)
    classes = results.task(cell.task).labels
    for example in each_row(rows):
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            st.html(example_html(example, cell.arm_title, rows.attrs["seeds"], words, classes))
            if pd.notna(example.text) and st.button("Probe", key=f"probe-{example.row}"):
                send_to_probe(results, cell.task, Arm.of(cell), example, rows.attrs["seeds"])


def _why_none(change: str, search: str, match: str, has_text: bool) -> str:
    """The message for an empty list of examples, with any ways to widen the search."""
    if not search:
        return f"No example of this subset was {change} in most seeds."
    none = "No example of this subset" if change == "all" else f"No {change} example of this subset"
    if not has_text:
        return f"The text is not here, so only ids were searched. {none} has the id “{search}”."
    sentences = [f"{none} has “{search}” in its text or as its id."]
    if match == "word":
        sentences.append("To find parts of words, set Match to substrings.")
    if change != "all":
        sentences.append("Show All searches the rest of the subset too.")
    return " ".join(sentences)
