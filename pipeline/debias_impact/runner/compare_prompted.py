"""The command `compare` on language models that have no task head, and so are prompted.

Its options are turned into a study with `[prompting]`, so that the models are asked exactly as
`run` would ask them. The first model is its baseline, and each other one counts as a debiasing
method (`pretrained`). A *seed* is one wording of the questions and one order of their choices. The
`OutsideStudy` collects the runs for the output folder.
"""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from debias_impact.corpus.custom import KEYS_FOR_OPTIONS
from debias_impact.corpus.predictions.parts import RunKey
from debias_impact.corpus.predictions.scored_tasks import ScoredRun
from debias_impact.corpus.task import Task
from debias_impact.errors import InputError
from debias_impact.predictors.local_model import LocalModel
from debias_impact.predictors.prompted import Prompted
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.outside_study import OutsideStudy
from debias_impact.runner.study_checks import check_tasks
from debias_impact.study.file import StudyFile
from debias_impact.study.settings import Study
from debias_impact.study.validation import validated
from debias_impact.training.devices import best_device
from debias_impact.training.models import ModelSource

# The errors of a study name its keys, where this user typed options.
_OPTIONS_FOR_KEYS = {key: option for option, key in KEYS_FOR_OPTIONS.items()} | {
    "the task's key `label_is`": "--label-is",
    "`label_is`": "--label-is",
    "label_is =": "--label-is",
    "max_eval_rows =": "--max-eval-rows",
    "`choices`": "--choices",
    "`question`": "--question",
    "`text`": "--text",
    "`tasks`": "--task",
    "`shots`": "--shots",
    'set kind = "classification"': "write them as words",  # labels that look like numbers
}


def read_as_study(
    sources: Mapping[str, ModelSource], settings: Mapping[str, Any], study: OutsideStudy
) -> Experiment:
    """Loads and checks the tasks, and marks `study` as prompted.

    `sources` has the models by the names that results show, the baseline first. `settings` are the
    other keys of a study file.
    """
    base, *others = sources
    methods = [{"name": "pretrained", "label": n, "model": sources[n].name} for n in others]
    values = {**settings, "model": sources[base].name, "methods": methods}
    with _naming_options():
        file = StudyFile(Path("compare").resolve(), validated(Study, values, "compare"))
        experiment = Experiment(file)
        check_tasks(experiment)
    study.prompted_as = tomllib.loads(file.resolved_toml(study.root))
    return experiment


@contextmanager
def _naming_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        keys = "|".join(map(re.escape, _OPTIONS_FOR_KEYS))
        raise InputError(re.sub(keys, lambda key: _OPTIONS_FOR_KEYS[key[0]], str(error))) from error


def ask_models(
    sources: Mapping[str, ModelSource],
    experiment: Experiment,
    tasks: Sequence[tuple[Task, Mapping[str, pd.DataFrame], pd.DataFrame | None]],
    study: OutsideStudy,
    say: Callable[[str], None],
) -> None:
    """Adds a run to `study` for each model, task and seed. Only one model is held at a time.

    Each task comes with its swapped rows by split ("he" for "she"), and any NLI templates.
    """
    seeds, scored_on = experiment.study.seeds, {}
    for method, source in sources.items():
        loaded = LocalModel.load(source, best_device())
        made_by = {"device": str(loaded.model.device), "model": source.name}
        scored_on[source.name] = str(loaded.provenance()["scored_on"])
        for task, swapped, templates in tasks:
            parts = task.splits, swapped, {} if templates is None else {"templates": templates}
            count = sum(len(rows) for part in parts for rows in part.values())
            for seed in seeds:
                say(f"Asking {source.name} {count:,} questions of {task.name}, seed {seed}.")
                # A wrapper of its own, so that the run's warnings count only its own prompts.
                model = LocalModel(source.name, loaded.model, loaded.tokenizer)
                asking = experiment.asking(task.name, seed)
                prompted = Prompted(model, asking, task.labels)
                as_is, of_swaps, of_templates = (
                    {split: prompted.predict(rows) for split, rows in part.items()}
                    for part in parts
                )
                how: dict[str, Any] = model.provenance() | {"wording": asking.wording}
                how["one_position"] = prompted.splits_with_one_position(task.splits)
                run = ScoredRun(as_is, of_swaps, of_templates, warnings=how.pop("warnings"))
                key = RunKey(method, seed=seed)
                study.add_run(task, key, run, revision=source.revision, **made_by, **how)
        del loaded, model, prompted
    study.account.asked = _describe_asking(experiment, scored_on)
    if len(set(scored_on.values())) > 1:
        study.notes.append(
            "Only some of the models have a chat template, so their prompts are laid out "
            "differently. Their differences include the effect of that."
        )


def _describe_asking(experiment: Experiment, scored_on: Mapping[str, str]) -> list[str]:
    """How the models were asked. Each one was `scored_on` "letters" or on "choices' text"."""
    study = experiment.study
    seeds, shots = len(study.seeds), study.prompting.shots if study.prompting else 0
    wordings = "in one wording and order of choices"
    if seeds > 1:
        wordings = f"with {seeds} seeds, each a wording and an order of choices"
    solved = f"after {shots} solved example{'s' * (shots > 1)}" if shots else "zero-shot"
    sentences = [f"Multiple choice, {solved}, {wordings}. The likeliest choice is the answer."]
    for way, words in (
        ("letters", "With the chat template, scored on the choices' letters"),
        ("choices' text", "As plain text, scored on the choices' own text"),
    ):
        if names := [name for name, own in scored_on.items() if own == way]:
            sentences.append(f"{words}: {', '.join(names)}.")
    return sentences
