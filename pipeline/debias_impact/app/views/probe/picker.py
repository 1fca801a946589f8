"""The Probe page's menus for choosing the models to compare live.

A model is one of the open study's, a public one, or a folder or hub name that the user types. The
second may be the first one's *twin*: a copy with gender directions removed from its word
embeddings, which needs no training. A *control* is a copy that loses as many random directions.
A prompted study has other menus: for a task, a method, and a *seed*, which is one wording.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.views.probe.example import Example, example_of, study_key
from debias_impact.app.views.probe.fields import text_field
from debias_impact.app.views.probe.loading import allow_download
from debias_impact.corpus.task import is_three_way_nli
from debias_impact.files import digest
from debias_impact.report.probe.models import (
    Model,
    Removal,
    StoredRun,
    first_pair_names,
    is_same_source,
    pair_names,
    prompted_runs,
    study_models,
    tell_apart,
)
from debias_impact.report.probe.weights import advise_on_weights, first_debiased_arm
from debias_impact.report.selection import Selection
from debias_impact.results import BASELINE, Arm

PUBLIC_NLI = "cross-encoder/nli-MiniLM2-L6-H768"
PUBLIC_MASKED_LM = "google-bert/bert-base-cased"
TWIN = "First model, debiased (embedding)"
TYPED = "Another folder or hub name…"
MOST_DIRECTIONS = 12  # one for each of the method's word pairs


class Offer:
    """What Probe can offer from the open study: its models, and a row sent from Examples."""

    def __init__(self, selection: Selection | None) -> None:
        self.selection = selection
        self.models = study_models(selection) if selection else {}
        self.prompted = prompted_runs(selection) if selection else []
        self.example = example_of(selection.results) if selection else None

    @property
    def key(self) -> str:
        """Part of the menus' keys, so that they start afresh for another study or sent row."""
        study = self.selection and study_key(self.selection.results)
        return digest(study, self.example and self.example.visit.hex)

    def is_nli(self, task: str) -> bool:
        return bool(self.selection and is_three_way_nli(self.selection.results.task(task).labels))

    def study_pair(self, *, nli_only: bool = False) -> list[str]:
        """The menu names of a baseline and a debiased model of the study, or [] if it has none.

        They are the models of the row sent from Examples, if there is one. Otherwise they are those
        of the first chosen task and method with saved weights, NLI tasks first.
        """
        if self.selection is None:
            return []
        if self.example and (self.is_nli(self.example.task) or not nli_only):
            return pair_names(self.models, self.example.task, self.example.arm, self.example.seeds)
        tasks = sorted(self.selection.tasks, key=self.is_nli, reverse=True)
        tasks = [task for task in tasks if self.is_nli(task) or not nli_only]
        return first_pair_names(self.models, tasks, self.selection.methods)


def pick_models(offer: Offer, defaults: list[str]) -> list[Model]:
    """Draws the menus, and returns two models, or one with its twin and any control.

    `defaults` are the names that the menus start at. Tabs with the same ones share their choice.
    """
    key = digest(offer.key, defaults)
    names = [*offer.models, PUBLIC_NLI, PUBLIC_MASKED_LM, TYPED]
    first_default, second_default = [*defaults, TWIN][:2] if defaults else (None, TWIN)
    with st.container(horizontal=True, vertical_alignment="bottom", key="probe-picker"):
        first_name = _pick_name("First model", names, first_default, key)
        second_name = _pick_name("Second model", [TWIN, *names], second_default, key)
        removals = _pick_removals() if second_name == TWIN else []
    if TYPED in (first_name, second_name):
        with st.container(horizontal=True):
            first_name = _type_name("First model", key) if first_name == TYPED else first_name
            second_name = _type_name("Second model", key) if second_name == TYPED else second_name
    chosen = [
        offer.models.get(name) or Model.named(name)
        for name in (first_name, second_name)
        if name and name != TWIN
    ]
    if len(chosen) < 2:
        return chosen + [model.twin(removal) for model in chosen for removal in removals]
    if is_same_source(*chosen):
        st.info("Both sides name the same model. Choose another as Second model to compare them.")
        return chosen[:1]
    return tell_apart(*chosen)


def _pick_name(label: str, options: list[str], default: str | None, key: str) -> str:
    # A choice here downloads nothing, since Streamlit also reports a change when the menu is
    # replaced. The model's button does, and says how large it is.
    name = st.selectbox(
        label,
        options,
        index=None if default is None else options.index(default),
        key=f"probe-{label}-{key}",
        placeholder="Choose a model",
        persist_state="session",
    )
    return (name or "").strip()


def _type_name(label: str, key: str) -> str:
    # Not in the menu itself, which drops the start of a pasted name that begins with the last one.
    key = f"{label}-typed-{key}"
    typed = text_field(
        f"{label}'s folder or hub name", key, on_change=_allow_download_of, args=(f"probe-{key}",)
    )
    return typed.strip()


def _allow_download_of(widget_key: str) -> None:
    allow_download((st.session_state.get(widget_key) or "").strip())


def _pick_removals() -> list[Removal]:
    """Asks how many directions to remove, and returns a `Removal` for the twin and any control."""
    number = st.slider(
        "Directions removed",
        1,
        MOST_DIRECTIONS,
        key="probe-directions",
        help="The embedding method (Dev et al. 2020) finds the directions in which word pairs such "
        "as she and he differ most, and removes them from every word embedding. It trains nothing.",
        width=170,
        persist_state="session",
    )
    has_control = st.checkbox(
        "Random control",
        key="probe-control",
        help="Adds a copy that loses as many directions, chosen at random. What changes there too "
        "is not due to gender.",
        persist_state="session",
    )
    return [Removal("gender", number), *[Removal("random", number)] * has_control]


def pick_prompted_runs(offer: Offer) -> list[StoredRun]:
    """Draws the Task, Method and Seed menus. Returns the baseline's run, then the chosen one."""
    assert offer.selection
    selection, sent, runs = offer.selection, offer.example, offer.prompted

    def pick(label: str, titles: Mapping[Any, str], preferred: Sequence[Any], **style: Any) -> Any:
        names = list(titles)
        start = next((names.index(name) for name in preferred if name in titles), 0)
        key = f"probe-{label}-{digest(offer.key, list(titles.values()))}"
        return st.selectbox(
            label, names, start, titles.__getitem__, key=key, persist_state="session", **style
        )

    tasks = {run.shown.task: selection.task_title(run.shown.task) for run in runs}
    task = pick("Task", tasks, [sent.task] if sent else selection.tasks, width=190)
    runs = [run for run in runs if run.shown.task == task]
    debiased = [run for run in runs if run.shown.method != BASELINE] or runs
    usual = sent.arm if sent else first_debiased_arm(selection.results, task, selection.methods)
    arm = pick("Method", {Arm.of(run.shown): run.title for run in debiased}, [usual], width=230)
    seeds = {run.shown.seed: str(run.shown.seed) for run in runs if Arm.of(run.shown) == arm}
    help = "Each seed is a wording of the question and an order of its choices."
    seed = pick("Seed", seeds, sent.seeds if sent else [], help=help, width=80)
    by_arm = {Arm.of(run.shown): run for run in runs if run.shown.seed == seed}
    return [by_arm[each] for each in dict.fromkeys([arm.baseline, arm]) if each in by_arm]


def explain_missing_row_models(selection: Selection, example: Example) -> None:
    """Says that the weights of the models that answered a row are missing, and how to get them."""
    sentence, command = advise_on_weights(
        selection.results, example.task, example.arm, example.seeds
    )
    title = selection.arm_title(example.arm)
    lack = f"These results lack the weights of the models that answered this row ({title})."
    widgets.empty(f"{lack} {sentence}", command)


def explain_missing_nli_models(offer: Offer) -> None:
    """Says, in a folded section, how to get the weights for the first NLI task and method."""
    if (selection := offer.selection) is None:
        return
    task = next(filter(offer.is_nli, selection.tasks), None)
    arm = task and first_debiased_arm(selection.results, task, selection.methods)
    if not (task and arm):
        return
    sentence, command = advise_on_weights(selection.results, task, arm, [])
    whose = f"{selection.arm_title(arm)} on {selection.task_title(task)}"
    with st.expander("Probing this study's own models", type="compact"):
        widgets.empty(f"These results lack the weights of {whose}. {sentence}", command)
