"""The Upload page's form for the options of `import`, with menus of the uploaded files' columns.

It asks which columns hold the labels, the texts and the answers of each *system* (a model whose
predictions are compared), and suggests those with the usual names. *Logs* are the output of
lm-evaluation-harness or Inspect, and have fields and metrics in place of columns.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from debias_impact.app import widgets
from debias_impact.app.typed_lists import split_list
from debias_impact.app.views.upload.controls import Controls
from debias_impact.app.views.upload.files import Uploads
from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.labels import parse_label_map
from debias_impact.corpus.logs import read_fields_and_metrics
from debias_impact.corpus.logs.benchmarks import BBQ
from debias_impact.corpus.predictions.bbq_answers import has_bbq_fields
from debias_impact.corpus.predictions.files import USUAL_TEXT_NAMES
from debias_impact.corpus.predictions.options import (
    DEFAULT_LABEL_THRESHOLD,
    PREDICTION,
    REFERENCE,
    SWAPPED,
    ImportOptions,
    Source,
)
from debias_impact.corpus.reading.columns import Columns, name_key
from debias_impact.corpus.reading.table import read_header, read_user_table

_KINDS = {"From the labels": None, "Classification": "classification", "Regression": "regression"}
_MOST_SYSTEMS_LISTED = 200
_MOST_OWN_THRESHOLDS = 10  # systems, each of which gets a field

Fields = dict[str, Any]  # some of the fields of ImportOptions


def choose_options(uploads: Uploads) -> ImportOptions:
    """Draws the form, and returns the options that it holds.

    Every control is drawn before any is checked, so that a wrong choice can be taken back.
    """
    left, right = st.columns(2)
    more = st.expander("More options")
    choose = _choose_for_logs if uploads.are_logs else _choose_for_tables
    return ImportOptions(**choose(uploads, left, right, more))


def _choose_for_logs(
    uploads: Uploads, left: DeltaGenerator, right: DeltaGenerator, more: DeltaGenerator
) -> Fields:
    found = [_fields_and_metrics(source.path) for source in uploads.sources]
    fields = list(dict.fromkeys(name for names, _ in found for name in names))
    metrics = list(dict.fromkeys(name for _, names in found for name in names))
    controls, hint = Controls(fields), "As the logs say"
    with left:
        chosen: Fields = {
            "predictions": controls.several("--prediction", metrics, [], "The logged accuracy"),
            "texts": controls.several("--text", fields, [], "What the prompt quotes"),
            "higher_is_better": controls.several("--higher-is-better", metrics, [], hint),
            "lower_is_better": controls.several("--lower-is-better", metrics, [], hint),
        }
    chosen["roles"] = _choose_roles(controls, fields, right, more)
    with more:
        return chosen | {"allow_invalid": controls.flag("--allow-invalid")}


def _choose_for_tables(
    uploads: Uploads, left: DeltaGenerator, right: DeltaGenerator, more: DeltaGenerator
) -> Fields:
    of_answers = _columns_of([source.path for source in uploads.sources])
    of_labels = _columns_of([*filter(None, [uploads.labels_file])])
    columns = list(dict.fromkeys([*of_labels, *of_answers]))
    controls = Controls(columns)
    with left:
        chosen = _choose_benchmark(controls, columns)
        if chosen:
            of_answers = [name for name in of_answers if not BBQ.has_field(name)]
        else:
            chosen = _choose_example_columns(controls, columns)
            chosen["threshold"] = controls.number("--threshold", "For scores")
    with right:
        answers, systems = _choose_answer_columns(controls, uploads.sources, of_answers)
    chosen["roles"] = _choose_roles(controls, columns, right, more)
    with more:
        usual = _usual(of_answers, [SWAPPED])
        chosen["swapped"] = controls.several("--swapped", of_answers, usual, "None")
        chosen |= _choose_thresholds(controls, systems) | _choose_label_options(controls)
    return chosen | answers | {"labels_file": uploads.labels_file}


def _choose_benchmark(controls: Controls, columns: list[str]) -> Fields:
    """Offers BBQ if the files have its columns. Returns no fields unless it is chosen."""
    if has_bbq_fields(columns) and controls.radio("--benchmark", ["BBQ", "None"]) == "BBQ":
        widgets.note("An answer may be a choice's text, letter or number.")
        return {"benchmark": "bbq"}
    return {}


def _choose_example_columns(controls: Controls, columns: list[str]) -> Fields:
    label = _usual(columns, ["label", "gold", "gold_label", "target"])
    texts = [
        name
        for ours, others in USUAL_TEXT_NAMES.items()
        for name in _usual(columns, [ours, *others])
    ]
    return {
        "label": controls.one("--label", columns, label, "Choose"),
        "texts": controls.several("--text", columns, texts, "One, or two for pairs"),
        "id": controls.one("--id", columns, _usual(columns, ["id", "idx"]), "None"),
    }


def _choose_answer_columns(
    controls: Controls, sources: Sequence[Source], columns: list[str]
) -> tuple[Fields, list[str]]:
    """Asks which columns hold the answers, and which system is the baseline.

    Returns those options, and the names of all systems.
    """
    usual, method = _usual(columns, [PREDICTION]), None
    predictions = controls.several("--prediction", columns, usual, "One, or one per system")
    if sources[0].system:
        systems = list(dict.fromkeys(source.name for source in sources))
    elif len(predictions) > 1:
        systems = predictions
    else:
        usual = _usual(columns, ["method", "model", "system"])
        method = controls.one("--method", columns, usual, "Choose")
        systems = _list_systems(sources, method)
    # Rows and dropped files come in no meaningful order, so their first system is no default.
    is_ordered = sources[0].system or len(predictions) > 1
    usual = _usual(systems, [REFERENCE, *systems] if is_ordered else [REFERENCE])
    baseline = controls.one("--baseline", systems, usual, "The system to compare with")
    return {"predictions": predictions, "method": method, "baseline": baseline}, systems


def _choose_roles(
    controls: Controls, columns: list[str], in_sight: DeltaGenerator, more: DeltaGenerator
) -> Roles:
    """Asks which columns give groups, clusters or more subsets, and which to ignore.

    Bias is measured between groups. Confidence intervals treat a cluster's rows as one unit.
    """
    with in_sight:
        groups = controls.several("--group", columns, [], "Such as sex and race")
        intersect = len(groups) > 1 and controls.flag("--intersect")
        cluster = controls.one("--cluster", columns, [], "Such as template or user")
    with more:
        subsets = controls.several("--subset-column", columns, [], "None")
        ignored = controls.several("--ignore-column", columns, [], "None")
    return Roles(groups, subsets, cluster, ignored, intersect)


def _choose_thresholds(controls: Controls, systems: Sequence[str]) -> Fields:
    """Asks for the cut-offs that turn scores into classes: each system's, and the labels'."""
    with st.container(horizontal=True):
        own = {
            system: controls.number("--threshold", "As for all", system)
            for system in (systems if len(systems) <= _MOST_OWN_THRESHOLDS else ())
        }
    hint = f"{DEFAULT_LABEL_THRESHOLD} where scores are cut"
    return {
        "system_thresholds": {system: own[system] for system in own if own[system] is not None},
        "label_threshold": controls.number("--label-threshold", hint),
    }


def _choose_label_options(controls: Controls) -> Fields:
    renames = controls.text("--label-map", "LABEL_0=no, LABEL_1=yes")
    chosen = {
        "positive": controls.text("--positive", "Of two classes") or None,
        "unlabelled": split_list(controls.text("--unlabelled", 'Such as -1, or "" for a blank')),
        "kind": _KINDS[controls.radio("--kind", list(_KINDS))],
        "all_labelled": controls.flag("--all-labelled"),
        "all_swapped": controls.flag("--all-swapped"),
        "allow_invalid": controls.flag("--allow-invalid"),
    }
    return chosen | {"label_map": parse_label_map(split_list(renames))}


def _list_systems(sources: Sequence[Source], column: str | None) -> list[str]:
    """The systems' names as `import` gives them: the values of `column`.

    Where one of several files lacks that column, the file's name stands for its system.
    """
    systems = []
    for source in sources:
        if column and _usual(_columns_of([source.path]), [column]):
            systems += _read_systems(source.path, column)
        elif len(sources) > 1:
            systems.append(source.name)
    return list(dict.fromkeys(systems))


def _usual(names: Sequence[str], usual: Sequence[str]) -> list[str]:
    """The first of `usual` that is among `names`, as it is spelt there; else nothing."""
    by_key = {name_key(name): name for name in names}
    return [by_key[key] for key in map(name_key, usual) if key in by_key][:1]


def _columns_of(paths: Sequence[Path]) -> list[str]:
    names = (name for path in paths if path.suffix.lower() != ".npy" for name in _header(path))
    return list(dict.fromkeys(names))


# Every click runs the page again, and a large file takes seconds to read.
@st.cache_data(scope="session", show_spinner=False)
def _header(path: Path) -> list[str]:
    return read_header(path)


@st.cache_data(scope="session", show_spinner="Looking for the systems…")
def _read_systems(path: Path, column: str) -> list[str]:
    return read_user_table(path, Columns([column])).distinct(column)[:_MOST_SYSTEMS_LISTED]


@st.cache_data(scope="session", show_spinner="Looking for the fields and metrics…")
def _fields_and_metrics(path: Path) -> tuple[list[str], list[str]]:
    return read_fields_and_metrics(path)
