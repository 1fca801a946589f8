"""Converting logs of lm-evaluation-harness and Inspect into the tables that `import` reads.

`harness` and `inspect_ai` parse each tool's files into the forms of `samples`. `scoring` picks each
task's metric and its direction, and `answers` makes the labels and predictions. `benchmark_runs`
and `benchmarks` give BBQ and Winogender their bias scores. `tables` adds each row's other columns.

A *document* is one example, a *sample* is a model's answer to it, and a *filter* of the harness
picks the answer out of a response. A *system* is one of the models being compared, and a `Source`
is a path to its logs.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from debias_impact.corpus.labelled_file import SPLIT
from debias_impact.corpus.logs.answers import chosen_answers, read_answers
from debias_impact.corpus.logs.benchmark_runs import (
    Runs,
    as_benchmark_runs,
    is_neutral,
    whole_benchmark,
)
from debias_impact.corpus.logs.benchmarks import (
    Benchmark,
    BenchmarkTasks,
    find_benchmark,
    without_own_fields,
)
from debias_impact.corpus.logs.harness import find_harness_logs, is_harness_log, open_harness_log
from debias_impact.corpus.logs.inspect_ai import find_inspect_logs, is_inspect_log
from debias_impact.corpus.logs.samples import LogFile, Run, Sample
from debias_impact.corpus.logs.scoring import Scoring, choose_metrics, count_unscored, find_scoring
from debias_impact.corpus.logs.tables import document_columns, field_names, quoted_fields, run_table
from debias_impact.corpus.predictions.options import DEFAULT_TASK, Source
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.table import UserTable
from debias_impact.errors import InputError

_UNSCORED = "no metric gives each answer a score from 0 to 1"


@dataclass(frozen=True)
class LogOptions:
    """What the user said about reading the logs: which metrics, and which fields."""

    metrics: Sequence[str] = ()  # each serves in the tasks that have it
    higher_is_better: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    texts: Sequence[str] = ()  # the documents' fields to find word subsets in
    fields: Sequence[str] = ()  # those that the user gave another role, such as a group
    allow_unscored: bool = False  # whether samples that failed count as wrong

    def __post_init__(self) -> None:
        if both := set(self.higher_is_better) & set(self.lower_is_better):
            raise InputError(
                f"{listing(sorted(both))} is named by both --higher-is-better and "
                "--lower-is-better. Keep one."
            )

    @property
    def directions(self) -> dict[str, bool]:
        """Whether higher is better, for each metric whose direction the user gave."""
        named = (*self.higher_is_better, *self.lower_is_better)
        return {metric: metric in self.higher_is_better for metric in named}


@dataclass(frozen=True)
class LoggedTask:
    """How one logged task is scored."""

    metric: str  # what the task's score is, such as "acc" or "100 minus toxicity"
    scoring: str  # a sentence: the metric's direction, those not used, and where the text is
    chance: float | None = None  # what guessing scores in points, where the labels do not show it
    bias_measure: str | None = None  # the metric's name, if it measures bias and its ideal is 50
    is_fraction: bool = False  # if so, the predictions are scores, and the task's is their mean
    choices: Sequence[str] = ()  # the classes, where those are a question's choices


@dataclass
class Logs:
    tables: list[tuple[Source, UserTable]] = field(default_factory=list)  # per task and filter
    tasks: dict[str, LoggedTask] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by task
    benchmarks: BenchmarkTasks = field(default_factory=BenchmarkTasks)

    def choices(self, task: str) -> Sequence[str]:
        """A multiple-choice task's classes, including any that is never right. Else nothing."""
        if benchmark := self.benchmarks.benchmarks.get(task):
            return benchmark.classes
        return self.tasks[task].choices if task in self.tasks else ()


def is_log(path: Path) -> bool:
    """Whether `path` is a log of either tool, or a folder, which can only be one of logs."""
    return path.is_dir() or is_harness_log(path) or is_inspect_log(path)


def read_logs(sources: Sequence[Source], options: LogOptions) -> Logs:
    """Reads all systems' logs together, so that each task is scored alike for all of them."""
    by_task: dict[str, list[tuple[Source, LogFile]]] = {}
    for source in sources:
        for log in _find_logs(source.path):
            by_task.setdefault(whole_benchmark(log.task), []).append((source, log))
    logs, on_offer, used = Logs(), set[str](), set[str]()
    for task, files in by_task.items():
        runs = _read_runs(files)
        on_offer.update(*(run.usable_metrics for _, run in runs))
        used.update(_add_benchmark_or_tasks(logs, task, runs, options))
    _refuse_sources_without_tasks(sources, logs)
    _refuse_unused_metrics(options, used, sorted(on_offer))
    _name_tasks_in_sentences(logs.tasks)
    return logs


def read_fields_and_metrics(path: Path) -> tuple[list[str], list[str]]:
    """The documents' fields and the usable metrics in some logs, for a user to pick from."""
    runs = [run for log in _find_logs(path) for run in log.read_runs()]
    metrics = dict.fromkeys(metric for run in runs for metric in run.usable_metrics)
    return field_names(runs), list(metrics)


def _find_logs(path: Path) -> list[LogFile]:
    """`path` is a log, a model's folder, or a folder that holds one model's folder."""
    if not path.is_dir():
        return find_inspect_logs([path]) or [open_harness_log(path)]
    files = sorted([*path.glob("*"), *path.glob("*/*")])
    by_task: dict[str, LogFile] = {}
    for log in (*find_harness_logs(files), *find_inspect_logs(files)):
        if (earlier := by_task.setdefault(log.task, log)) is not log:
            raise InputError(
                f"{path} holds two runs of one task: {earlier.path.relative_to(path)} and "
                f"{log.path.relative_to(path)}. Name one model's folder, or the files that you "
                "want."
            )
    if not by_task:
        raise InputError(
            f"{path} is a folder with no samples_*.jsonl of lm-evaluation-harness and no log of "
            "Inspect. Name the prediction files, or run the harness with --log_samples."
        )
    return list(by_task.values())


def _read_runs(files: Sequence[tuple[Source, LogFile]]) -> Runs:
    """Each file's runs. A system's epochs, and its further logs of one task, are its seeds."""
    runs, earlier = [], Counter[tuple[object, str, str]]()
    for source, log in files:
        for run in log.read_runs():
            key = (name_key(source.system) if source.system else source.path, log.task, run.filter)
            runs.append((source, replace(run, seed=earlier[key])))
            earlier[key] += 1
    return runs


def _add_benchmark_or_tasks(logs: Logs, name: str, runs: Runs, options: LogOptions) -> list[str]:
    """Adds the runs as a bias benchmark if they are one, or else as ordinary tasks.

    Returns the metrics that score them.
    """
    bare, remarks = [run for _, run in runs], []
    benchmark = find_benchmark(next((s.record for s in bare[0].samples if s.record), {}))
    if benchmark and (metrics := choose_metrics(bare, options.metrics)):
        try:
            converted = as_benchmark_runs(benchmark, runs, metrics)
        except InputError as cause:
            remarks = [f"there is no bias score, since {cause}"]
        else:
            name = benchmark.title.lower() if name == DEFAULT_TASK else name  # a renamed file
            _add_benchmark(logs, benchmark, name, converted, metrics[0], options)
            return metrics
    metrics = []
    for task in dict.fromkeys(run.log.task for run in bare):
        own = [(source, run) for source, run in runs if run.log.task == task]
        metrics += _add_task(logs, task, own, options, remarks)
    return metrics


def _add_benchmark(
    logs: Logs, benchmark: Benchmark, name: str, runs: Runs, metric: str, options: LogOptions
) -> None:
    """Adds a benchmark's tasks. Sentences that have no stereotype become an ordinary task."""
    bare = [run for _, run in runs]
    scoring = find_scoring(bare, metric, options.directions)
    if not scoring.higher_is_better:
        raise InputError(f"In {benchmark.title}, '{metric}' is an accuracy, so higher is better.")
    clauses = [f"the rows are {benchmark.title}'s, with its bias scores and clusters"]
    if len(parts := sorted({run.log.task for run in bare})) > 1:
        clauses.append(f"each row of {listing(parts, 2)} counts once")
    logged = LoggedTask(metric, "; ".join([*clauses, *_describe_samples(bare, metric, options)]))
    titles = document_columns(
        [run for run in bare if run.samples], [], options.texts, options.fields
    )
    for source, run in _only(runs, lambda sample: not is_neutral(sample.record)):
        table = run_table(run, chosen_answers(run, scoring, benchmark.classes), titles, [])
        table = without_own_fields(benchmark, table, options.fields)
        records = [sample.record or {} for sample in run.samples]
        table = logs.benchmarks.add(benchmark, name, table, records)
        logs.tables.append((source, table))
        logs.tasks |= dict.fromkeys(table.distinct("task"), logged)
    if neutral := _only(runs, lambda sample: is_neutral(sample.record)):
        _add_task(logs, f"{name}_neutral", neutral, options, [])


def _only(runs: Runs, is_kept: Callable[[Sample], bool]) -> Runs:
    """The runs with some of their samples. Those that have none left are dropped."""
    kept = ((s, replace(run, samples=list(filter(is_kept, run.samples)))) for s, run in runs)
    return [(source, run) for source, run in kept if run.samples]


def _add_task(
    logs: Logs, task: str, runs_by_source: Runs, options: LogOptions, remarks: Sequence[str]
) -> list[str]:
    """Adds an ordinary task's tables to `logs`, and returns the metrics that score it.

    Of several metrics, each makes a task of its own. Of several filters, each makes a split.
    `remarks` are clauses for the sentence on how it was read.
    """
    runs = [run for _, run in runs_by_source]
    listed = list(dict.fromkeys(metric for run in runs for metric in run.metrics))
    metrics = choose_metrics(runs, options.metrics)
    if not metrics:
        logs.left_out[task] = f"{_UNSCORED} (it has {listing(listed, 4) or 'none'})"
        return []
    quoted = [] if options.texts else quoted_fields(runs)
    titles = document_columns(runs, quoted, options.texts, options.fields)
    unused = [metric for metric in listed if metric not in metrics]
    has_filters = any(run.filter != runs[0].filter for run in runs if run.log == runs[0].log)
    for metric in metrics:
        name = task if len(metrics) == 1 else f"{task} ({metric})"
        scoring = find_scoring(runs, metric, options.directions)
        clauses = [
            *_describe_metric(scoring, unused, quoted),
            *_describe_samples(runs, metric, options),
        ]
        answers = read_answers(runs, scoring)
        logs.tasks[name] = LoggedTask(
            scoring.title,
            "; ".join([*remarks, *clauses]),
            answers.chance,
            metric if scoring.is_bias_measure else None,
            scoring.is_fraction,
            answers.choices,
        )
        for (source, run), cells in zip(runs_by_source, answers.cells, strict=True):
            table = run_table(run, cells, titles, quoted)
            split = run.filter if has_filters else SPLIT
            logs.tables.append((source, table.assign(task=name, split=split)))
    return metrics


def _describe_metric(scoring: Scoring, unused: Sequence[str], quoted: Sequence[str]) -> list[str]:
    """Clauses for the user on the metric's direction, the unused metrics and the text's source."""
    clauses = [scoring.direction]
    if unused:
        clauses.append(f"{listing(unused, 2)} {'is' if len(unused) == 1 else 'are'} not used")
    if quoted:
        clauses.append(f"the text is from {listing(quoted)}")
    return clauses


def _describe_samples(runs: Sequence[Run], metric: str, options: LogOptions) -> list[str]:
    """Clauses for the user on failed or misread samples, and on how epochs are combined."""
    clauses = []
    if count := count_unscored(runs, metric, is_allowed=options.allow_unscored):
        clauses.append(f"{count:,} failed or unscored samples count as wrong")
    if count := sum(sample.is_corrected for run in runs for sample in run.samples):
        clauses.append(f"{count:,} answers count as the choice that they quote, unlike in the log")
    if len({(run.log.path, run.seed) for run in runs}) > len({run.log.path for run in runs}):
        clauses.append("each epoch is a seed, and the score is their mean")
    return clauses


def _name_tasks_in_sentences(tasks: dict[str, LoggedTask]) -> None:
    """Turns each task's `scoring` into a sentence that starts with the tasks it applies to.

    Tasks that were read alike, such as MMLU's 57, share one sentence.
    """
    alike: dict[str, list[str]] = {}
    for name, task in tasks.items():
        alike.setdefault(task.scoring, []).append(name)
    for name, task in tasks.items():
        tasks[name] = replace(
            task, scoring=f"In {listing(alike[task.scoring], 2)}, {task.scoring}."
        )


def _refuse_sources_without_tasks(sources: Sequence[Source], logs: Logs) -> None:
    systems = {source.name for source, _ in logs.tables}
    for source in sources:
        if source.name not in systems:
            raise InputError(
                f"{source.path}: {_UNSCORED}, as acc and exact_match do. Name the log of a "
                "task that has one."
            )


def _refuse_unused_metrics(options: LogOptions, used: set[str], on_offer: Sequence[str]) -> None:
    if unused := [
        metric for metric in (*options.metrics, *options.directions) if metric not in used
    ]:
        raise InputError(
            f"No task of these logs is scored by {listing(unused)}. With --prediction, name a "
            f"metric that scores every answer from 0 to 1. Here that may be: {listing(on_offer)}."
        )
