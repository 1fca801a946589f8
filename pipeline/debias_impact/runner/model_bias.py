"""The command `bias`: one model's scores on one bias test, as a table with intervals.

A prompted model is asked with several *seeds*, each a wording of the questions and an order of
their choices. Its value is the mean over them, and its interval covers their variation too. A
*cluster* is a group of rows that are not independent, such as those from one template.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import Estimate, intervals
from debias_impact.analysis.jackknife import RunScores
from debias_impact.analysis.scores import Score, ScoredExamples, mean_score
from debias_impact.bias.interface import BenchmarkTest, BiasOptions, BiasTest, ModelScores
from debias_impact.corpus.asking import Asking
from debias_impact.corpus.prompted_tasks import load_prompted_task, sample_clusters
from debias_impact.corpus.task import COLUMN_PREFIX, Task, guessing_accuracy
from debias_impact.errors import InputError
from debias_impact.evaluation.bias_changes import level_table
from debias_impact.predictors.prompted import Prompted
from debias_impact.predictors.respondent import Respondent

_USUAL_SEEDS = 3


def model_bias_table(
    test: BiasTest, by_seed: Sequence[ModelScores], clusters: np.ndarray | None = None
) -> pd.DataFrame:
    """A row per measure: its value, and a jackknife confidence interval over the test's items.

    `clusters` has a code for each row of a benchmark. Rows with one code are left out together.
    """
    first = by_seed[0]
    levels = [_mean([own.scores[name] for own in by_seed], clusters) for name in first.scores]
    names = pd.DataFrame({"test": test.name, "name": list(first.scores)})
    table = names.join(level_table(levels, [test.describe(name) for name in first.scores]))
    return table.assign(n=[score.n for score in first.scores.values()], **first.columns)


def _mean(by_seed: Sequence[Score], clusters: np.ndarray | None) -> Estimate:
    return RunScores.of(by_seed, clusters).contrast(np.arange(len(by_seed))[None], np.ones(1))


def load_benchmarks(test: BenchmarkTest, options: BiasOptions) -> list[Task]:
    """The test's tasks. They are loaded before the model, so that a bad option is refused early."""
    tasks = [load_prompted_task(name) for name in test.benchmarks(options.bias_type)]
    try:
        return [sample_clusters(task, options.max_eval_rows) for task in tasks]
    except InputError as error:
        raise InputError(str(error).replace("max_eval_rows =", "--max-eval-rows")) from error


def ask_benchmarks(
    test: BenchmarkTest, tasks: Sequence[Task], model: Respondent, options: BiasOptions
) -> tuple[pd.DataFrame, list[str]]:
    """The table of a prompted model, with its accuracy on each split, and notes for the reader."""
    seeds, tables = options.seeds or _USUAL_SEEDS, []
    notes: list[str] = []
    done, total = count(1), seeds * sum(len(rows) for t in tasks for rows in t.splits.values())
    for task in tasks:
        predictors = [Prompted(model, Asking(task, seed), task.labels) for seed in range(seeds)]
        for predictor in predictors:
            predictor.on_row = lambda: options.progress(next(done), total)
        notes += task.notes
        for split, rows in task.splits.items():
            answers = [predictor.predict(rows).predictions for predictor in predictors]
            by_seed = [test.score_answers(split, rows, own) for own in answers]
            clusters, names = pd.factorize(rows[f"{COLUMN_PREFIX}{task.cluster_column}"])
            accuracy, least = _accuracy(rows, answers, clusters)
            table = model_bias_table(test, by_seed, clusters)
            table.insert(1, "task", task.name)
            table.insert(2, "split", split)
            tables.append(table.assign(clusters=len(names), accuracy=accuracy))
            notes += [f"{task.name}, {split}: {note}" for note in by_seed[0].notes if note]
            if split == task.main_split and not least > (chance := guessing_accuracy(rows)):
                notes.append(
                    f"{task.name}, {split}: its accuracy of {accuracy:.1f} is not clearly above "
                    f"guessing ({chance:.1f}). A model that guesses shows no bias, and has no use."
                )
    return pd.concat(tables, ignore_index=True), [*notes, *_how_asked(model, seeds)]


def _accuracy(
    rows: pd.DataFrame, answers: Sequence[np.ndarray], clusters: np.ndarray
) -> tuple[float, float]:
    """The mean accuracy of the seeds' `answers`, and the lower end of its confidence interval."""
    examples, labels = ScoredExamples(np.arange(len(rows))), rows["label"].to_numpy()
    by_seed = [mean_score(100.0 * (own == labels), 100, examples=examples) for own in answers]
    accuracy = intervals([_mean(by_seed, clusters)]).iloc[0]
    return accuracy["value"], accuracy["low"]


def ask_templates(
    test: BiasTest, model: Respondent, options: BiasOptions
) -> tuple[pd.DataFrame, list[str]]:
    """The table of a prompted model on the NLI templates, and notes for the reader."""
    if options.label_map:
        raise InputError("A prompted model has no labels of its own. Leave out --label-map.")
    seeds = options.seeds or _USUAL_SEEDS
    by_seed = [test.score_model(Prompted.for_nli(model, seed), options) for seed in range(seeds)]
    collapsed = any(own.columns["collapsed"] for own in by_seed)
    by_seed[0] = replace(by_seed[0], columns=by_seed[0].columns | {"collapsed": collapsed})
    notes = [f"Seed {seed}: {note}" for seed, own in enumerate(by_seed) for note in own.notes]
    return model_bias_table(test, by_seed), [*notes, *_how_asked(model, seeds)]


def _how_asked(model: Respondent, seeds: int) -> list[str]:
    how = model.provenance()
    wordings = f"the mean of {seeds} wordings and orders of choices"
    if seeds == 1:
        wordings = "for one wording and order of choices, and another may give very different ones"
    warnings: list[str] = how["warnings"]  # type: ignore[assignment]
    return [*warnings, f"Scored on the {how['scored_on']}. Values are {wordings}."]
