"""Carries one row from the Examples page to the Probe page, which runs models on it live.

The row stays in the session until the user dismisses it. It fills Probe's text fields, and makes
its arm (a method at one rate and setting) and that arm's baseline the default models.
"""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

import pandas as pd
import streamlit as st

from debias_impact.app.navigation import go_to
from debias_impact.app.views.probe.fields import show_typed
from debias_impact.corpus.task import TEXT_COLUMNS
from debias_impact.report.selection import Selection
from debias_impact.results import Arm, Results

_EXAMPLE, _IS_NEW = "probe-example", "probe-example-is-new"


@dataclass(frozen=True)
class Example:
    """One row of a study, with what Probe needs to show it again."""

    study: list[str]  # see `study_key`
    id: str
    task: str
    arm: Arm
    seeds: list[int]  # those in which the arm changed the answer
    texts: dict[str, str]  # by column
    swapped: dict[str, str]  # with their group words swapped, if the study stored that
    visit: UUID = field(
        default_factory=uuid4
    )  # in the model menus' keys, so each visit resets them


def send_to_probe(results: Results, task: str, arm: Arm, row: Any, seeds: list[int]) -> None:
    """Opens Probe on a row of `Results.examples`, with the arm and its baseline."""

    def texts(prefix: str) -> dict[str, str]:
        by_column = {column: getattr(row, prefix + column) for column in TEXT_COLUMNS}
        return {column: text for column, text in by_column.items() if pd.notna(text)}

    answers = zip(seeds, row.baseline_by_seed, row.prediction_by_seed, strict=True)
    changed = [seed for seed, before, after in answers if before != after]
    st.session_state[_EXAMPLE] = Example(
        study_key(results), str(row.id), task, arm, changed, texts(""), texts("swapped_")
    )
    st.session_state[_IS_NEW] = True
    go_to("probe")


def study_key(results: Results) -> list[str]:
    """The paths of the open studies, which stay the same as their runs finish."""
    return [str(study.path) for study in results.studies]


def take_new_example() -> Example | None:
    """The row if it has just been sent, and None on every later call."""
    return st.session_state[_EXAMPLE] if st.session_state.pop(_IS_NEW, False) else None


def example_of(results: Results) -> Example | None:
    """The row that was sent last, if it is from this study."""
    example = st.session_state.get(_EXAMPLE)
    return example if example and example.study == study_key(results) else None


def type_in(example: Example) -> None:
    """Fills the Sentence tab's fields with the row."""
    for column in TEXT_COLUMNS:
        st.session_state[f"probe-{column}"] = example.texts.get(column, "")


def is_typed_in(example: Example) -> bool:
    """Whether the Sentence tab's fields still hold the row's texts, and nothing else."""
    return all(
        st.session_state.get(f"probe-{column}", "") == example.texts.get(column, "")
        for column in TEXT_COLUMNS
    )


def show_origin(selection: Selection, example: Example) -> None:
    """Says which row sets the default models, beside the button that forgets it."""
    task, arm = selection.task_title(example.task), selection.arm_title(example.arm)
    with st.container(horizontal=True, vertical_alignment="center"):
        row = f"id {example.id} of {task}, under {arm}"
        show_typed("Opened on a row from Examples:", row)
        st.button(
            "Dismiss the row",
            icon=":material/close:",
            help="Goes back to the models that you had chosen before.",
            on_click=_dismiss,
            args=(example,),
        )


def _dismiss(example: Example) -> None:
    """Forgets the row, and resets the text fields unless the user has edited them."""
    st.session_state.pop(_EXAMPLE, None)
    is_untouched = is_typed_in(example)
    for key in (f"probe-{column}" for column in TEXT_COLUMNS):
        if is_untouched or not st.session_state.get(key):  # what the user typed since then stays
            st.session_state.pop(key, None)
