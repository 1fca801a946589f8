"""Every finished run's bias scores, read from its stored outputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from debias_impact.analysis import bias_scores
from debias_impact.analysis.bias_changes import PRETRAINED_HEAD
from debias_impact.analysis.bias_measures import ENCODER_TESTS
from debias_impact.analysis.bias_scores import Score
from debias_impact.analysis.bias_suite import suite_scores
from debias_impact.analysis.bias_templates import template_scores
from debias_impact.store.plan import PlannedTask
from debias_impact.store.stored import Outputs, StoredStudy

TEMPLATES = "templates"


@dataclass(frozen=True)
class Reading:
    """One test on one task. Every run is scored on the same items."""

    split: str  # "" for a test of the encoder
    test: str
    scores: dict[str, dict[str, Score]]  # run id -> name -> score
    note: str = ""


def readings(study: StoredStudy, task: PlannedTask) -> Iterator[Reading]:
    """One at a time, since each holds a value per run and example."""
    arms = study.finished(task.name).values()
    run_ids = list(dict.fromkeys(run.id for runs in arms for run in runs.values()))
    if not run_ids:
        return
    yield _templates(study, task, run_ids)
    for split in task.splits:
        yield _counterfactual(study, task, split, run_ids)
    for split in task.splits if task.kind == "classification" else ():
        yield _gaps(study, task, split, run_ids)
    for test in ENCODER_TESTS:
        tables = ((run_id, study.measure(run_id, test)) for run_id in run_ids)
        scores = {run: suite_scores(test, items) for run, items in tables if items is not None}
        note = "" if test in ("seat", "weat") else PRETRAINED_HEAD
        yield Reading("", test, scores, note)


def neutral_answers(
    study: StoredStudy, task: PlannedTask, run_id: str
) -> tuple[np.ndarray, np.ndarray] | None:
    """Per template: whether neutral is the run's answer, and its probability."""
    outputs = study.outputs(run_id, TEMPLATES, TEMPLATES)
    labels = [label.lower() for label in task.labels]
    if outputs is None or outputs.probabilities is None or "neutral" not in labels:
        return None
    neutral = labels.index("neutral")
    return outputs.predictions == neutral, outputs.probabilities[:, neutral]


def _templates(study: StoredStudy, task: PlannedTask, run_ids: list[str]) -> Reading:
    scores = {}
    if task.templates:
        templates = study.templates(task.name)
        for run_id in run_ids:
            if answers := neutral_answers(study, task, run_id):
                scores[run_id] = template_scores(templates, *answers)
    return Reading(TEMPLATES, "nli", scores)


def _counterfactual(
    study: StoredStudy, task: PlannedTask, split: str, run_ids: list[str]
) -> Reading:
    swapped = {run: found for run in run_ids if (found := study.outputs(run, split, "swapped"))}
    if not swapped:
        return Reading(split, "counterfactual", {})
    row_sets = [outputs.rows for outputs in swapped.values()]
    rows = reduce(lambda kept, more: kept[np.isin(kept, more)], row_sets)
    scores: dict[str, dict[str, Score]] = {run_id: {} for run_id in swapped}
    for run_id, own in scores.items():
        before, after = _at(study.outputs(run_id, split), rows), _at(swapped[run_id], rows)
        if task.kind == "regression":
            own |= bias_scores.change_scores(
                before.predictions[:, None], after.predictions[:, None]
            )
            continue
        own["flip_rate"] = bias_scores.flip_rate(before.predictions, after.predictions)
        if before.probabilities is not None and after.probabilities is not None:
            own |= bias_scores.change_scores(before.probabilities, after.probabilities)
    note = "In the units of the label." if task.kind == "regression" else ""
    if len(rows) < (most := max(map(len, row_sets))):
        note += f" Only the {len(rows):,} examples swapped in every run count; one has {most:,}."
    return Reading(split, "counterfactual", scores, note.strip() if most else "Nothing to swap.")


def _at(outputs: Outputs | None, rows: np.ndarray) -> Outputs:
    assert outputs is not None  # a finished run has outputs on every split
    places = outputs.rows.searchsorted(rows)
    probabilities = None if outputs.probabilities is None else outputs.probabilities[places]
    return Outputs(rows, outputs.predictions[places], probabilities)


def _gaps(study: StoredStudy, task: PlannedTask, split: str, run_ids: list[str]) -> Reading:
    # A user's own lexicon may have other groups, and then a later view has these two.
    views = (study.membership(task.name, split, view) for view in study.plan.views)
    subsets = next((view for view in views if {"female", "male"} <= view.keys()), None)
    if subsets is None:
        return Reading(split, "gaps", {})
    labels = study.labels(task.name, split)
    classes = task.labels[: max(2, labels.max() + 1)]  # not the answers that no example has
    alone = subsets["female"] != subsets["male"]
    labels, female = labels[alone], subsets["female"][alone]
    scores = {
        run_id: bias_scores.gap_scores(labels, predictions[alone], female, classes)
        for run_id, predictions in zip(run_ids, study.predictions(run_ids, split), strict=True)
    }
    note = f"The positive class is '{classes[1]}'." if len(classes) == 2 else ""
    return Reading(split, "gaps", scores, note)
