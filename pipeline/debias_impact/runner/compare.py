"""`compare`: fine-tuned checkpoints and an evaluation file into a study folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from debias_impact.corpus import labels
from debias_impact.corpus.labelled_file import SPLIT, ExampleColumns, evaluation_rows, read_examples
from debias_impact.corpus.predictions.answers import Answers
from debias_impact.corpus.predictions.joining import RunKey
from debias_impact.corpus.predictions.scored_tasks import ScoredRun
from debias_impact.corpus.reading.table import UserTable
from debias_impact.corpus.task import Kind, Task, is_three_way_nli
from debias_impact.corpus.templates import load_templates
from debias_impact.errors import InputError
from debias_impact.predictors.interface import Predictor
from debias_impact.runner.compare_labels import Alignment, align_labels
from debias_impact.runner.outside_study import Destination, OutsideStudy
from debias_impact.store.plan import BASELINE

Templates = Literal["sample", "all", "builtin", "none"]


@dataclass(frozen=True)
class Evaluation:
    path: Path
    columns: ExampleColumns
    task: str | None = None
    metric: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    templates: Templates = "sample"


def compare_checkpoints(
    models: Sequence[str], evaluation: Evaluation, to: Destination, say: Callable[[str], None]
) -> None:
    """The first of `models` is the baseline."""
    study = OutsideStudy("compare", [*models, evaluation.path], to)
    table = _read(evaluation.path, evaluation.columns)

    # Loading torch takes seconds, which a mistake in the file need not wait for.
    from debias_impact.predictors.fine_tuned import FineTuned
    from debias_impact.training.models import resolve_model

    sources = [resolve_model(model) for model in models]
    # Every checkpoint is tried before any is scored, and only one is held at a time.
    own_labels = {model: FineTuned.load(model).labels for model in models}
    notes = list(table.notes)
    aligned = align_labels(table, evaluation.columns, own_labels, evaluation.label_map, notes)
    task = _task(table, evaluation, aligned, notes)
    templates = _templates(task, evaluation)
    files = study.add_task(task, swap=True, templates=templates)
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
    def answers(asked: pd.DataFrame) -> Answers:
        return aligned.answers(predictor.name, predictor.predict(asked))

    return ScoredRun(
        original={SPLIT: answers(rows)},
        swapped={SPLIT: answers(predictor.readable_swaps(rows, swapped))},
        templates={} if templates is None else {"templates": answers(templates)},
    )


def method_names(models: Sequence[str]) -> list[str]:
    """Each model's folder name, with as many parent folders as it takes to tell them apart."""
    paths = [Path(model).resolve() if Path(model).exists() else Path(model) for model in models[1:]]
    if len(set(paths)) < len(paths):
        raise InputError("The same checkpoint is named twice as NEW. Name each one once.")
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = [BASELINE, *("/".join(path.parts[-depth:]) for path in paths)]
        if len(set(names)) == len(names):
            return names
    raise InputError(f"A NEW checkpoint cannot be called '{BASELINE}'. Name the baseline first.")


def _read(path: Path, columns: ExampleColumns) -> UserTable:
    if len(columns.texts) > 2:
        raise InputError("An example has one text or two. Give --text at most two columns.")
    table = read_examples(path, columns)
    table.require(columns.grouping.columns)
    evaluation_rows(table, columns, np.zeros(len(table)))  # for its refusals, before torch loads
    return table


def _task(table: UserTable, evaluation: Evaluation, aligned: Alignment, notes: list[str]) -> Task:
    name = evaluation.task or evaluation.path.stem
    kind: Kind = "classification" if aligned.names else "regression"
    metrics = labels.choose_metrics(aligned.classes, evaluation.metric, notes, like=name)
    rows = evaluation_rows(table, evaluation.columns, aligned.gold)
    groups = tuple(evaluation.columns.grouping.group_columns)
    return Task(
        name, kind, aligned.names, metrics, {SPLIT: rows}, notes=tuple(notes), group_columns=groups
    )


def _templates(task: Task, evaluation: Evaluation) -> pd.DataFrame | None:
    is_nli = is_three_way_nli(task.labels) and len(evaluation.columns.texts) == 2
    if evaluation.templates == "none" or not is_nli:
        return None
    try:
        return load_templates(evaluation.templates)
    except InputError as error:
        raise InputError(f"{error} Or add --templates builtin, which needs no download.") from error
