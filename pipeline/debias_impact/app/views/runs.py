"""The Runs page: which runs have finished, how to make the rest, and any one run's details.

A *run* is one method, at one rate and setting, on one task with one seed. Its details are its log
and its *provenance*, the record of how it was made.
"""

from typing import Any

import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.choices import choose
from debias_impact.report.figures.progress import progress_figure, with_remarks
from debias_impact.report.rows import distinct
from debias_impact.report.selection import Selection
from debias_impact.report.text.pages import offer_to_finish, state_asking, state_progress

_LISTED: dict[str, Any] = {
    "task_title": "Task",
    "arm_title": "Method",
    "seed": "Seed",
    "state": "State",
    "score": st.column_config.NumberColumn("Score", format="%.2f", help="The task's main metric."),
    "seconds": st.column_config.NumberColumn("Seconds", format="%.0f"),
    "device": "Device",
    "remarks": st.column_config.TextColumn("Warnings", width="large"),
}
_PICKED = {"run_task": "task_title", "run_arm": "arm_title", "run_seed": "seed"}  # by URL parameter
_LOG_CHARACTERS = 20_000


def show(selection: Selection) -> None:
    runs = with_remarks(selection.runs())
    widgets.answer(state_progress(runs))
    has_study_file = selection.results.plan.source == "training"
    if has_study_file and (runs["state"] != "done").any():
        effect, command = offer_to_finish(selection)
        widgets.note(effect)
        if command:
            st.code(command, language="bash", wrap_lines=True)
    widgets.show_figure(progress_figure(selection, runs))
    remarked = runs[runs["remarks"] != ""]
    if len(remarked):
        st.subheader("Warnings", anchor=False)
        st.dataframe(remarked[list(_LISTED)], column_config=_LISTED, hide_index=True)
    st.subheader("One run", anchor=False)
    with st.container(horizontal=True):
        for key, column in _PICKED.items():
            names = runs[column].astype(str)
            runs = runs[names == choose(_LISTED[column], distinct(names), key)]
    _one_run(selection, runs.iloc[0])


def _one_run(selection: Selection, run: pd.Series) -> None:
    st.text(f"Run {run['id']}: {run['state']}. {run['remarks']}")
    if asked := state_asking(selection.results.provenance(run["id"])):
        st.text(asked)
    left, right = st.columns(2)
    with left:
        st.markdown("**Provenance**")
        if run["state"] in ("done", "partial"):
            st.json(selection.results.provenance(run["id"]), expanded=1)
        else:
            widgets.empty("A run has provenance once it has finished.")
    with right:
        st.markdown("**Log**")
        if log := selection.results.log(run["id"]):
            st.code(log[-_LOG_CHARACTERS:], language=None, wrap_lines=True)
        else:
            widgets.empty("There is no log. Logs stay in the study folder where the run was made.")
