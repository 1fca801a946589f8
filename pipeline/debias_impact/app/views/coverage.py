"""The Coverage page: a power analysis of whether each subset is large enough to show a change.

It gives each subset's size, the smallest change in score that it could detect, and how much more
data a given change would need. The *view* is the word lists and kind of matching that make the
subsets. "The paper" is Kaneko et al. (arXiv:2309.09092), whose Table 1 gives their sizes.
`selection` is the open study, narrowed to the chosen tasks and methods.
"""

from functools import partial

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.cell_picker import pick_view
from debias_impact.app.choices import choose, switch, typed
from debias_impact.app.texts import offer_texts
from debias_impact.app.typed_lists import split_list
from debias_impact.report.figures.detectable import detectable_figure
from debias_impact.report.rows import at_highest_rate
from debias_impact.report.selection import Selection
from debias_impact.report.tables.needed import needed_table
from debias_impact.report.tables.reported import reported_table1
from debias_impact.report.tables.sizes import table1
from debias_impact.report.tables.typed_subset import count_entries, typed_table
from debias_impact.report.text.pages import state_coverage, state_entry_counts
from debias_impact.report.text.words import MATCHINGS

MOST_CHARACTERS = 4_000  # they travel in the URL
_SIZES = {"0.5": "0.5 points", "1": "1 point", "2": "2 points", "3": "3 points", "5": "5 points"}


def show(selection: Selection) -> None:
    top = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = pick_view(selection)
        selection = selection.with_query(view)
        has_needed = switch("How much more data is needed", "needed")
        has_reported = switch("Beside the paper's counts", "reported")
        has_matching = switch("Whole words and substrings", "matchings")
    with top:
        widgets.answer(state_coverage(selection, at_highest_rate(selection.table())))
    if has_needed:
        points = choose("To find a change of", _SIZES, "points", default="1")
        widgets.show(selection, partial(needed_table, points=float(points)))
    if has_reported:
        widgets.show(selection, partial(reported_table1, view=view))
    if has_matching:
        widgets.show(selection, "matching")
    left, right = st.columns(2)
    with left:
        widgets.show_table(table1(selection, view))
    with right:
        widgets.show(selection, partial(detectable_figure, view=view), share=0.5)
    _typed_subset(selection)


def _typed_subset(selection: Selection) -> None:
    """Makes a subset of the examples that contain words which the user types, and shows it."""
    st.subheader("Try your own subset", anchor=False)
    if not offer_texts(selection, selection.tasks):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = typed(
            "Words or phrases, separated by commas",
            "words",
            placeholder="mother, father, New York",
            max_chars=MOST_CHARACTERS,
        )
        match = choose("Match", MATCHINGS, "match")
    if entries := split_list(words):
        counts = count_entries(selection, entries, match)
        st.container(key="entry-counts").text(state_entry_counts(counts))
        if any(counts.values()):
            widgets.show(selection, partial(typed_table, entries=entries, match=match))
