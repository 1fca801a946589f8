"""The command `compare`: scoring checkpoints that were fine-tuned elsewhere on a labelled file.

Each checkpoint predicts the examples, their *swapped* copies (with group words exchanged, such as
"he" for "she") and, for an NLI task, the *templates*: the sentence pairs of the NLI bias test. The
predictions go into a study folder, which the reports then read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from debias_impact.corpus import labels
from debias_impact.corpus.labelled_file import (
    SPLIT,
    ExampleOptions,
    evaluation_rows,
    id_column,
    read_attributes,
    read_examples,
)
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.predictions.parts import RunKey
from debias_impact.corpus.predictions.scored_tasks import ScoredRun
from debias_impact.corpus.reading.columns import Columns, distinct_names
from debias_impact.corpus.reading.table import UserTable
from debias_impact.corpus.task import Kind, Task, is_three_way_nli
from debias_impact.corpus.templates import load_templates
from debias_impact.corpus.unlabelled import NO_SUCH_LABEL
from debias_impact.errors import InputError
from debias_impact.predictors.interface import Predictor
from debias_impact.runner.compare_labels import Alignment, align_labels
from debias_impact.runner.outside_study import Destination, OutsideStudy
from debias_impact.store.plan import BASELINE

Templates = Literal["sample", "all", "builtin", "none"]


@dataclass(frozen=True)
class Evaluation:
    """The file of labelled examples, and the options of `compare` for scoring it."""

    path: Path
    options: ExampleOptions
    task: str | None = None
    metric: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    templates: Templates = "sample"


def compare_checkpoints(
    models: Sequence[str], evaluation: Evaluation, to: Destination, say: Callable[[str], None]
) -> None:
    """Scores each of `models` and writes the study folder. The first model is the baseline."""
    options = evaluation.options
    study = OutsideStudy("compare", [*models, evaluation.path], to, options.roles)
    table, unlabelled = _read(evaluation.path, options)
    attributes = read_attributes(table, options)

    # Loading torch takes seconds, which a mistake in the file need not wait for.
    from debias_impact.predictors.fine_tuned import FineTuned
    from debias_impact.training.models import resolve_model

    sources = [resolve_model(model) for model in models]
    # Every checkpoint is tried before any is scored, and only one is held at a time.
    own_labels = {model: FineTuned.load(model).labels for model in models}
    notes = list(table.notes)
    aligned = align_labels(table, options, own_labels, evaluation.label_map, notes)
    task = attributes.added_to(_task(table, evaluation, aligned, notes))
    study.account.decisions += attributes.decisions
    templates = _templates(task, evaluation)
    files = study.add_task(task, unlabelled, swap=True, templates=templates)
    study.account.add_columns("label", [options.label])
    study.account.add_columns("id", filter(None, [id_column(table, options)]))
    study.account.add_columns("text", options.texts)
    study.account.add_unused_columns(distinct_names(table.header))
    for method, source in zip(method_names(models), sources, strict=True):
        say(f"Scoring {source.name} on {len(table):,} examples.")
        predictor = FineTuned.load(source.name)
        if note := predictor.truncation_note(task.splits, files.swapped, templates):
            study.notes.append(note)
        run = _score(predictor, aligned, task.splits[SPLIT], files.swapped[SPLIT], templates)
        device = str(predictor.classifier.model.device)
        made_by = {"device": device, "model": source.name, "revision": source.revision}
        study.add_run(task, RunKey(method), run, **made_by)
    study.write(models[0])


def _score(
    predictor: Predictor,
    aligned: Alignment,
    rows: pd.DataFrame,
    swapped: pd.DataFrame,
    templates: pd.DataFrame | None,
) -> ScoredRun:
    """One checkpoint's predictions on the examples, their swapped copies and any templates."""

    def answers(asked: pd.DataFrame) -> Outputs:
        return aligned.answers(predictor.name, predictor.predict(asked))

    return ScoredRun(
        original={SPLIT: answers(rows)},
        swapped={SPLIT: answers(predictor.readable_swaps(rows, swapped))},
        templates={} if templates is None else {"templates": answers(templates)},
    )


def method_names(models: Sequence[str]) -> list[str]:
    """What tables call the models: `baseline` for the first, and its folder's name for each other.

    Parent folders are added until the names differ.
    """
    paths = [Path(model).resolve() if Path(model).exists() else Path(model) for model in models[1:]]
    if len(set(paths)) < len(paths):
        raise InputError("The same checkpoint is named twice as NEW. Name each one once.")
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = [BASELINE, *("/".join(path.parts[-depth:]) for path in paths)]
        if len(set(names)) == len(names):
            return names
    raise InputError(f"A NEW checkpoint cannot be called '{BASELINE}'. Name the baseline first.")


def _read(path: Path, options: ExampleOptions) -> tuple[UserTable, int]:
    """Reads and checks the evaluation file. Also returns how many rows had no label."""
    table, unlabelled = read_examples(path, options)
    named = Columns([*options.roles.named, *options.roles.ignored])
    if named.missing_from(table.header):
        raise named.not_found(path, [table.header])
    if options.unlabelled and not unlabelled:
        raise InputError(f"{path}: {NO_SUCH_LABEL}")
    evaluation_rows(table, options, np.zeros(len(table)))  # for its refusals, before torch loads
    return table, unlabelled


def _task(table: UserTable, evaluation: Evaluation, aligned: Alignment, notes: list[str]) -> Task:
    name = evaluation.task or evaluation.path.stem
    kind: Kind = "classification" if aligned.names else "regression"
    metrics = labels.choose_metrics(aligned.classes, evaluation.metric, notes, like=name)
    rows = evaluation_rows(table, evaluation.options, aligned.gold)
    task = Task(name, kind, aligned.names, metrics, {SPLIT: rows}, notes=tuple(notes))
    return replace(task, is_positive_chosen=evaluation.options.positive is not None)


def _templates(task: Task, evaluation: Evaluation) -> pd.DataFrame | None:
    """The sentence pairs of the NLI bias test, or None if they are not wanted or do not apply."""
    is_nli = is_three_way_nli(task.labels) and len(evaluation.options.texts) == 2
    # `builtin` and `none` only ask for no download, which holds for any task.
    if not is_nli and evaluation.templates == "all":
        raise InputError(
            "The templates are for pairs of texts with the labels entailment, neutral and "
            "contradiction, so --templates has no use here. Leave it out."
        )
    if evaluation.templates == "none" or not is_nli:
        return None
    try:
        return load_templates(evaluation.templates)
    except InputError as error:
        raise InputError(f"{error} Or add --templates builtin, which needs no download.") from error
