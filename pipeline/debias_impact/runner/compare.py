"""The command `compare`: scoring models that were made elsewhere, on the same labelled examples.

The models are all fine-tuned classifiers, or all language models that are prompted. Each predicts
the examples, their *swapped* copies (with group words exchanged, such as "he" for "she") and, for
an NLI task, the *templates*: the sentence pairs of the NLI bias test. The predictions go into a
study folder, which the reports then read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from debias_impact.corpus import labels
from debias_impact.corpus.account import Account
from debias_impact.corpus.attributes import Attributes, Roles, share_clusters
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
from debias_impact.training.models import ModelSource, resolve_model

Templates = Literal["sample", "all", "builtin", "none"]


@dataclass(frozen=True)
class Evaluation:
    """The file of labelled examples, and the options of `compare` for scoring it."""

    path: Path
    options: ExampleOptions
    task: str | None = None
    metric: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.task or self.path.stem


class _ReadFile(NamedTuple):
    evaluation: Evaluation
    table: UserTable  # the labelled rows
    unlabelled: int  # how many others were set aside
    attributes: Attributes  # its columns of groups, subsets and clusters


@dataclass(frozen=True)
class PromptOptions:
    """The options of `compare` that only prompted models take, named as a study file's keys."""

    tasks: Sequence[str] = ()  # benchmarks, in place of a file
    question: str | None = None
    label_is: str | None = None
    seeds: int | None = None
    max_eval_rows: int | None = None
    shots: int | None = None


def compare_models(
    models: Sequence[str],
    evaluation: Evaluation | None,
    prompting: PromptOptions,
    templates: Templates,
    to: Destination,
    say: Callable[[str], None],
) -> None:
    """Scores each of `models` and writes the study folder. The first model is the baseline."""
    data = [evaluation.path] if evaluation else [f"--task {name}" for name in prompting.tasks]
    roles = evaluation.options.roles if evaluation else Roles()
    study = OutsideStudy("compare", [*models, *data], to, roles)
    file = _read(evaluation) if evaluation else None

    # Loading torch takes seconds, which a mistake in the file need not wait for.
    from debias_impact.predictors.local_model import check_promptable, is_promptable
    from debias_impact.runner.compare_prompted import ask_models, read_as_study

    sources = dict(zip(method_names(models), map(resolve_model, models), strict=True))
    prompted = [source.name for source in sources.values() if is_promptable(source)]
    if prompted and (others := [model for model in models if model not in prompted]):
        raise InputError(
            f"'{prompted[0]}' is a language model, which is prompted, and '{others[0]}' is not. "
            "Their difference would not be that of debiasing. Compare like with like."
        )
    if file and not prompted:
        _refuse_prompt_options(prompting, file.evaluation.options, models[0])
        _score_classifiers(sources, file, templates, study, say)
    else:
        check_promptable(sources[BASELINE])
        experiment = read_as_study(sources, _study_settings(evaluation, prompting, to), study)
        tasks = [experiment.task(name) for name in experiment.study.tasks]
        share_clusters(tasks)
        unlabelled = file.unlabelled if file else 0
        asked = [
            (task, study.add_task(task, unlabelled, swap=True, templates=pairs).swapped, pairs)
            for task, pairs in zip(tasks, _templates(tasks, templates), strict=True)
        ]
        ask_models(sources, experiment, asked, study, say)
    if file:
        _account_for_columns(file, study.account)
    study.write(models[0])


def _study_settings(
    evaluation: Evaluation | None, prompting: PromptOptions, to: Destination
) -> dict[str, Any]:
    """The keys of a study file that would ask prompted models as these options do."""
    settings: dict[str, Any] = {
        "tasks": list(dict.fromkeys(prompting.tasks)),
        "lexicon": to.lexicon,
        "prompting": {"max_eval_rows": prompting.max_eval_rows, "shots": prompting.shots or 0},
    }
    if prompting.seeds:
        settings["seeds"] = list(range(prompting.seeds))
    if evaluation is None:
        return settings
    if evaluation.label_map:
        raise InputError(
            "A prompted model is offered the file's own labels, so --label-map has no use. Leave "
            "it out, and explain the labels with --question if they need it."
        )
    options, roles = evaluation.options, evaluation.options.roles
    if options.unlabelled and options.all_labelled:
        raise InputError("For a prompted model, --unlabelled is enough. Leave out --all-labelled.")
    task = {
        "eval": str(evaluation.path),
        "text": list(options.texts),
        "label": options.label,
        "id": options.id,
        "metric": evaluation.metric,
        "positive": options.positive,
        "unlabelled": [] if options.all_labelled else list(options.unlabelled) or None,
        "group": list(roles.groups),
        "intersect": roles.intersect,
        "cluster": roles.cluster,
        "ignore_columns": list(roles.ignored),
        "choices": list(options.choices) or None,
        "question": prompting.question,
        "label_is": prompting.label_is,
    }
    return settings | {
        "tasks": [evaluation.name],
        "custom_tasks": {evaluation.name: task},
        "subsets": {column: {"column": column} for column in roles.subsets},
    }


def _refuse_prompt_options(prompting: PromptOptions, options: ExampleOptions, model: str) -> None:
    for name, value in (asdict(prompting) | {"choices": tuple(options.choices)}).items():
        if value not in (None, ()):
            raise InputError(
                f"--{name.replace('_', '-')} is for language models that are prompted, and "
                f"'{model}' is not one. Leave it out."
            )


def _score_classifiers(
    sources: Mapping[str, ModelSource],
    file: _ReadFile,
    wanted: Templates,
    study: OutsideStudy,
    say: Callable[[str], None],
) -> None:
    """Adds the file's task to `study`, and a run of each fine-tuned classifier."""
    from debias_impact.predictors.fine_tuned import FineTuned

    evaluation, table, unlabelled, attributes = file
    # Every checkpoint is tried before any is scored, and only one is held at a time.
    own_labels = {source.name: FineTuned.load(source.name).labels for source in sources.values()}
    notes = list(table.notes)
    aligned = align_labels(table, evaluation.options, own_labels, evaluation.label_map, notes)
    task = attributes.added_to(_task(table, evaluation, aligned, notes))
    (templates,) = _templates([task], wanted)
    files = study.add_task(task, unlabelled, swap=True, templates=templates)
    for method, source in sources.items():
        say(f"Scoring {source.name} on {len(table):,} examples.")
        predictor = FineTuned.load(source.name)
        if note := predictor.truncation_note(task.splits, files.swapped, templates):
            study.notes.append(note)
        run = _score(predictor, aligned, task.splits[SPLIT], files.swapped[SPLIT], templates)
        device = str(predictor.classifier.model.device)
        made_by = {"device": device, "model": source.name, "revision": source.revision}
        study.add_run(task, RunKey(method), run, **made_by)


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


def _read(evaluation: Evaluation) -> _ReadFile:
    path, options = evaluation.path, evaluation.options
    table, unlabelled = read_examples(path, options)
    named = Columns([*options.roles.named, *options.roles.ignored])
    if named.missing_from(table.header):
        raise named.not_found(path, [table.header])
    if options.unlabelled and not unlabelled:
        raise InputError(f"{path}: {NO_SUCH_LABEL}")
    evaluation_rows(table, options, np.zeros(len(table)))  # for its refusals, before torch loads
    return _ReadFile(evaluation, table, unlabelled, read_attributes(table, options))


def _account_for_columns(file: _ReadFile, account: Account) -> None:
    options = file.evaluation.options
    account.decisions += file.attributes.decisions
    account.add_columns("label", [options.label])
    account.add_columns("id", filter(None, [id_column(file.table, options)]))
    account.add_columns("text", options.texts)
    account.add_columns("choices", options.choices)
    account.add_unused_columns(distinct_names(file.table.header))


def _task(table: UserTable, evaluation: Evaluation, aligned: Alignment, notes: list[str]) -> Task:
    name = evaluation.name
    kind: Kind = "classification" if aligned.names else "regression"
    metrics = labels.choose_metrics(aligned.classes, evaluation.metric, notes, like=name)
    rows = evaluation_rows(table, evaluation.options, aligned.gold)
    task = Task(name, kind, aligned.names, metrics, {SPLIT: rows}, notes=tuple(notes))
    return replace(task, is_positive_chosen=evaluation.options.positive is not None)


def _templates(tasks: Sequence[Task], wanted: Templates) -> list[pd.DataFrame | None]:
    """For each task, the sentence pairs of the NLI bias test, or None if it gets none."""
    is_nli = [
        is_three_way_nli(task.labels) and all("text_pair" in rows for rows in task.splits.values())
        for task in tasks
    ]
    # `builtin` and `none` only ask for no download, which holds for any task.
    if not any(is_nli) and wanted == "all":
        raise InputError(
            "The templates are for pairs of texts with the labels entailment, neutral and "
            "contradiction, so --templates has no use here. Leave it out."
        )
    if wanted == "none":
        return [None] * len(tasks)
    try:
        return [load_templates(wanted) if applies else None for applies in is_nli]
    except InputError as error:
        raise InputError(f"{error} Or add --templates builtin, which needs no download.") from error
