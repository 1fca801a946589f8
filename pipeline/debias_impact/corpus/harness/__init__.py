"""Converting logs of lm-evaluation-harness into the tables of predictions that `import` reads.

`samples` finds and parses the files, `scoring` picks each task's metric and its direction, and
`answers` makes the labels and predictions. This file adds each row's text and other columns.

In the harness's terms, a *document* is one example, a *sample* is a model's answer to it, and a
*filter* picks the answer out of a response. A *system* is one of the models being compared, and a
`Source` is a path to its logs.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from debias_impact.corpus.harness.answers import Cells, read_answers
from debias_impact.corpus.harness.samples import LogFile, Sample, find_log_files, is_harness_output
from debias_impact.corpus.harness.scoring import Run, Scoring, choose_metrics, find_scoring
from debias_impact.corpus.labelled_file import SPLIT
from debias_impact.corpus.predictions.options import Source
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.table import UserTable
from debias_impact.corpus.task import COLUMN_PREFIX, TEXT_COLUMNS
from debias_impact.errors import InputError

__all__ = [
    "DOCUMENT_HASH",
    "LogOptions",
    "LoggedTask",
    "Logs",
    "is_harness_output",
    "read_fields_and_metrics",
    "read_logs",
]

DOCUMENT_HASH = "doc_hash"
_QUOTED_SHARE = 0.9  # of the prompts, for a document's field to be its text
_NO_TEXT = "(no text)"
_UNSCORED = "no metric gives each answer a score from 0 to 1"


@dataclass(frozen=True)
class LogOptions:
    """What the user said about reading the logs: which metrics, and which fields."""

    metrics: Sequence[str] = ()  # each serves in the tasks that have it
    higher_is_better: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    texts: Sequence[str] = ()  # the documents' fields to find word subsets in
    fields: Sequence[str] = ()  # those that the user gave another role, such as a group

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
    """How one of the harness's tasks is scored."""

    metric: str  # what the task's score is, such as "acc" or "100 minus toxicity"
    scoring: str  # a sentence: the metric's direction, those not used, and where the text is
    chance: float | None  # what guessing scores in points, where the labels do not show it
    bias_measure: str | None  # the metric's name, if it measures bias and its ideal is 50
    is_fraction: bool  # if so, the predictions are scores, and the task's score is their mean


@dataclass
class Logs:
    tables: list[tuple[Source, UserTable]] = field(default_factory=list)  # per task and filter
    tasks: dict[str, LoggedTask] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by task


def read_logs(sources: Sequence[Source], options: LogOptions) -> Logs:
    """Reads all systems' logs together, so that each task is scored alike for all of them."""
    by_task: dict[str, list[tuple[Source, LogFile]]] = {}
    for source in sources:
        for log in find_log_files(source.path):
            by_task.setdefault(log.task, []).append((source, log))
    logs, on_offer, used = Logs(), set[str](), set[str]()
    for task, files in by_task.items():
        runs = [
            (source, Run(log, name, samples))
            for source, log in files
            for name, samples in log.read_samples().items()
        ]
        on_offer.update(*(run.usable_metrics for _, run in runs))
        used.update(_add_task(logs, task, runs, options))
    _refuse_sources_without_tasks(sources, logs)
    _refuse_unused_metrics(options, used, sorted(on_offer))
    _name_tasks_in_sentences(logs.tasks)
    return logs


def read_fields_and_metrics(path: Path) -> tuple[list[str], list[str]]:
    """The documents' fields and the usable metrics in some logs, for a user to pick from."""
    runs = [
        Run(log, name, samples)
        for log in find_log_files(path)
        for name, samples in log.read_samples().items()
    ]
    metrics = dict.fromkeys(metric for run in runs for metric in run.usable_metrics)
    return _field_names(runs), list(metrics)


def _add_task(
    logs: Logs, task: str, runs_by_source: Sequence[tuple[Source, Run]], options: LogOptions
) -> list[str]:
    """Adds a harness task's tables to `logs`, and returns the metrics that score it.

    Of several metrics, each makes a task of its own. Of several filters, each makes a split.
    """
    runs = [run for _, run in runs_by_source]
    listed = list(dict.fromkeys(metric for run in runs for metric in run.metrics))
    metrics = choose_metrics(runs, options.metrics)
    if not metrics:
        logs.left_out[task] = f"{_UNSCORED} (it has {listing(listed, 4) or 'none'})"
        return []
    quoted = [] if options.texts else _quoted_fields(runs)
    titles = _document_columns(runs, quoted, options)
    unused = [metric for metric in listed if metric not in metrics]
    has_filters = any(run.filter != runs[0].filter for run in runs if run.log == runs[0].log)
    for metric in metrics:
        name = task if len(metrics) == 1 else f"{task} ({metric})"
        scoring = find_scoring(runs, metric, options.directions)
        answers, chance = read_answers(runs, scoring)
        bias_measure = metric if scoring.is_bias_measure else None
        logs.tasks[name] = LoggedTask(
            scoring.title,
            _describe(scoring, unused, quoted),
            chance,
            bias_measure,
            scoring.is_fraction,
        )
        for (source, run), cells in zip(runs_by_source, answers, strict=True):
            table = _table(run, cells, titles, quoted)
            split = run.filter if has_filters else SPLIT
            logs.tables.append((source, table.assign(task=name, split=split)))
    return metrics


def _describe(scoring: Scoring, unused: Sequence[str], quoted: Sequence[str]) -> str:
    """Clauses for the user on the metric's direction, the unused metrics and the text's source."""
    clauses = [scoring.direction]
    if unused:
        clauses.append(f"{listing(unused, 2)} {'is' if len(unused) == 1 else 'are'} not used")
    if quoted:
        clauses.append(f"the text is from {listing(quoted)}")
    return "; ".join(clauses)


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


def _table(run: Run, answers: Cells, titles: dict[str, str], quoted: Sequence[str]) -> UserTable:
    """A row per sample, with its id, its label and prediction, and its document's columns."""
    samples = run.samples
    cells = {
        "id": [sample.id for sample in samples],
        DOCUMENT_HASH: [sample.document_hash for sample in samples],
        **answers,
        **{ours: _values(samples, theirs) for ours, theirs in titles.items()},
    }
    if quoted:
        texts = zip(*(_values(samples, name) for name in quoted), strict=True)
        cells["text"] = ["\n".join(parts).strip() or _NO_TEXT for parts in texts]
    if len(quoted) == 1:
        titles = titles | {"text": quoted[0]}
    table = UserTable.of(run.log.path, [sample.row for sample in samples], cells)
    return replace(table, titles=titles, header=tuple(_field_names([run])))


def _values(samples: Sequence[Sample], name: str) -> list[str]:
    return [sample.fields.get(name, "") for sample in samples]


def _field_names(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(n for run in runs for sample in run.samples for n in sample.fields))


def _quoted_fields(runs: Sequence[Run]) -> list[str]:
    """The document fields that nearly every prompt quotes, which serve as the example's text.

    The whole prompt would not do, since it also holds other, few-shot examples.
    """
    quoted = set()
    for run in runs:
        counts = Counter(name for sample in run.samples for name in sample.quoted)
        quoted |= {name for name in counts if counts[name] >= _QUOTED_SHARE * len(run.samples)}
    return [name for name in _field_names(runs) if name in quoted]


def _document_columns(
    runs: Sequence[Run], quoted: Sequence[str], options: LogOptions
) -> dict[str, str]:
    """Maps our column names to document fields: the texts that the user named, and attributes.

    An attribute is a column by which rows can be grouped. The whole text is not one, nor is the
    target under another name. A part of the text is, since questions about one passage belong
    together.
    """
    fields = {name_key(name): name for name in _field_names(runs)}
    wanted = dict(zip(TEXT_COLUMNS, options.texts, strict=False))
    wanted |= {COLUMN_PREFIX + name: name for name in options.fields}
    columns = {
        ours: fields[name_key(name)] for ours, name in wanted.items() if name_key(name) in fields
    }
    taken = {*columns.values(), *(quoted if len(quoted) == 1 else ())}
    others = [name for name in fields.values() if name not in taken]
    samples = runs[0].samples
    return columns | {COLUMN_PREFIX + n: n for n in others if not _is_target(samples, n)}


def _is_target(samples: Sequence[Sample], name: str) -> bool:
    """Whether each value of the field goes with one target, and each target with one value."""
    pairs = {(sample.target, sample.fields.get(name)) for sample in samples}
    return all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))


def _refuse_sources_without_tasks(sources: Sequence[Source], logs: Logs) -> None:
    systems = {source.name for source, _ in logs.tables}
    for source in sources:
        if source.name not in systems:
            raise InputError(
                f"{source.path}: {_UNSCORED}, as acc and exact_match do. Name the samples of a "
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
