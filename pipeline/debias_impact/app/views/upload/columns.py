"""Lists of the files' columns to pick from, and the other settings of an import."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from debias_impact.app.views.upload.controls import CONTROLS
from debias_impact.app.views.upload.files import Uploads
from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.harness import read_fields_and_metrics
from debias_impact.corpus.labels import parse_label_map
from debias_impact.corpus.predictions.files import USUAL_TEXT_NAMES
from debias_impact.corpus.predictions.options import (
    PREDICTION,
    REFERENCE,
    SWAPPED,
    ImportOptions,
    Source,
)
from debias_impact.corpus.reading.columns import Columns, name_key
from debias_impact.corpus.reading.table import read_header, read_user_table
from debias_impact.corpus.task import Kind

_KINDS: dict[str, Kind | None] = {
    "From the labels": None,
    "Classification": "classification",
    "Regression": "regression",
}
_MOST_SYSTEMS_LISTED = 200

Choices = dict[str, Any]  # some of the fields of ImportOptions


def choose_reading(uploads: Uploads) -> ImportOptions:
    """Draws every control before it checks any, so that a wrong choice can be taken back."""
    left, right = st.columns(2)
    more = st.expander("More options")
    baseline = None
    if uploads.are_samples:
        of_examples, metrics = read_fields_and_metrics(uploads.sources[0].path)
        with left:
            choices = _choose_sample_fields(of_examples, metrics)
    else:
        of_answers = _union([source.path for source in uploads.sources])
        of_examples = _union([*filter(None, [uploads.labels_file])], of_answers)
        with left:
            choices = _choose_example_columns(of_examples)
        with right:
            answers, baseline = _choose_answer_columns(uploads, of_answers)
        with more:
            swapped = _pick_several("--swapped", of_answers, _usual(of_answers, [SWAPPED]))
        choices |= answers | {"swapped": swapped}
    with right:
        groups = _pick_several("--group", of_examples, [], "Such as gender")
    with left:
        threshold = st.number_input(
            CONTROLS["--threshold"], value=None, format="%g", placeholder="For scores"
        )
    with more:
        subsets = _pick_several("--subset-column", of_examples, [])
        reading = _choose_options()
    return replace(
        reading,
        **choices,
        labels_file=uploads.labels_file,
        baseline=baseline,
        threshold=threshold,
        roles=Roles(groups, subsets),
    )


def _choose_sample_fields(fields: list[str], metrics: list[str]) -> Choices:
    metric = _pick("--prediction", metrics, [], "The harness's acc")
    texts = _pick_several("--text", fields, [], "What the prompt quotes")
    return {"texts": texts, "predictions": [metric] if metric else []}


def _choose_example_columns(columns: list[str]) -> Choices:
    texts = [
        name
        for ours, others in USUAL_TEXT_NAMES.items()
        for name in _usual(columns, [ours, *others])
    ]
    return {
        "label": _pick("--label", columns, ["label", "gold", "gold_label", "target"]),
        "texts": _pick_several("--text", columns, texts, "One, or two for pairs"),
        "id": _pick("--id", columns, ["id", "idx"], "None: join by position"),
    }


def _choose_answer_columns(uploads: Uploads, columns: list[str]) -> tuple[Choices, str | None]:
    """The columns that hold the systems' answers, and the reference among those systems."""
    first, method = uploads.sources[0], None
    usual = _usual(columns, [PREDICTION])
    predictions = _pick_several("--prediction", columns, usual, "One, or one per system")
    if first.system:
        systems = list(dict.fromkeys(str(source.system) for source in uploads.sources))
    elif len(predictions) > 1:
        systems = predictions
    else:
        method = _pick("--method", columns, ["method", "model", "system"])
        systems = _list_systems(uploads.sources, method)
    # Rows and dropped files come in no meaningful order, so their first system is no default.
    is_ordered = first.system or len(predictions) > 1
    usual_reference = [REFERENCE, *systems] if is_ordered else [REFERENCE]
    baseline = _pick("--baseline", systems, usual_reference, "The system to compare with")
    return {"predictions": predictions, "method": method}, baseline


def _list_systems(sources: Sequence[Source], column: str | None) -> list[str]:
    """As `import` names them: by the column, or by the file where one of several lacks it."""
    systems = []
    for source in sources:
        if column and name_key(column) in map(name_key, _union([source.path])):
            systems += _read_systems(source.path, column)
        elif len(sources) > 1:
            systems.append(source.name)
    return list(dict.fromkeys(systems))


def _choose_options() -> ImportOptions:
    renames = st.text_input(CONTROLS["--label-map"], placeholder="LABEL_0=no, LABEL_1=yes")
    positive = st.text_input(CONTROLS["--positive"], placeholder="Of two classes")
    marks = st.text_input(CONTROLS["--unlabelled"], placeholder='Such as -1, or "" for a blank')
    kind = st.radio(CONTROLS["--kind"], _KINDS, horizontal=True)
    all_labelled, all_swapped, allow_invalid = (
        st.checkbox(CONTROLS[option])
        for option in ("--all-labelled", "--all-swapped", "--allow-invalid")
    )
    return ImportOptions(
        kind=_KINDS[kind],
        label_map=parse_label_map(_listed(renames)),
        allow_invalid=allow_invalid,
        positive=positive.strip() or None,
        unlabelled=[mark.strip('"') for mark in _listed(marks)],
        all_labelled=all_labelled,
        all_swapped=all_swapped,
    )


def _listed(typed: str) -> list[str]:
    return [part.strip() for part in typed.split(",") if part.strip()]


def _pick(option: str, names: list[str], usual: Sequence[str], hint: str = "Choose") -> str | None:
    index = next(map(names.index, _usual(names, usual)), None)
    return st.selectbox(CONTROLS[option], names, index, placeholder=hint)


def _pick_several(option: str, names: list[str], usual: list[str], hint: str = "None") -> list[str]:
    return st.multiselect(CONTROLS[option], names, usual, placeholder=hint)


def _usual(names: Sequence[str], usual: Sequence[str]) -> list[str]:
    """The first of `usual` that is among `names`, as it is spelt there; else nothing."""
    by_key = {name_key(name): name for name in names}
    return [by_key[key] for key in map(name_key, usual) if key in by_key][:1]


def _union(paths: Sequence[Path], more: Sequence[str] = ()) -> list[str]:
    names = (name for path in paths if path.suffix.lower() != ".npy" for name in _header(path))
    return list(dict.fromkeys([*names, *more]))


# Every click runs the page again, and a large file takes seconds to read.
@st.cache_data(scope="session", show_spinner=False)
def _header(path: Path) -> list[str]:
    return read_header(path)


@st.cache_data(scope="session", show_spinner="Looking for the systems…")
def _read_systems(path: Path, column: str) -> list[str]:
    return read_user_table(path, Columns([column])).distinct(column)[:_MOST_SYSTEMS_LISTED]
