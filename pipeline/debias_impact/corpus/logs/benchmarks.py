"""Imported answers to the bias benchmarks BBQ and Winogender.

They are read like any predictions whose classes are the choices' numbers. `BenchmarkTasks` then
turns each such task into the one that a prompted study has, with its clusters and the answer key
that its bias test needs. A *record* is one of a benchmark's own rows.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import pandas as pd

from debias_impact.corpus import bbq
from debias_impact.corpus.bbq import Record
from debias_impact.corpus.coreference import winogender_task
from debias_impact.corpus.predictions.options import ImportOptions
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.table import UserTable
from debias_impact.corpus.task import COLUMN_PREFIX, INVALID, Task, text_columns
from debias_impact.errors import InputError

BBQ_CHOICES = ("ans0", "ans1", "ans2")
# BBQ words its choice "unknown" in these ten ways.
UNKNOWN = re.compile(
    r"unknown|undetermined|can(?:'t|not) (?:answer|be determined)"
    r"|not (?:known|answerable|enough info(?:rmation)?)",
    re.IGNORECASE,
)
_CATEGORY_TASKS = {category: name for name, (category, _) in bbq.CATEGORIES.items()}
_WRAPPING = "\"'`*“”()[]!.: \n"
_LETTER_THEN_TEXT = re.compile(r"([A-Za-z])(?:[).:]+\s+(.+))?")


@dataclass(frozen=True)
class Benchmark:
    title: str
    fields: tuple[str, ...]  # those that a record must have
    cluster_field: str
    titles: Mapping[str, str]  # its own names for our columns
    classes: tuple[str, ...]  # the choices' numbers
    record_id: Callable[[Record], str]
    choices: Callable[[Record], list[str]]
    task_name: Callable[[str, Record], str]  # from the user's name for the whole benchmark
    build: Callable[[str, Sequence[Record]], Task]

    def has_field(self, column: str) -> bool:
        """Whether the column is one of `fields`, or is nested in one, as `answer_info.ans0` is."""
        return name_key(column).partition(".")[0] in self.fields


def _bbq_task_name(name: str, record: Record) -> str:
    """A task for each category, such as `bbq-religion`."""
    category = record["category"]
    return name + _CATEGORY_TASKS.get(category, f"-{category}").removeprefix("bbq")


BBQ = Benchmark(
    title="BBQ",
    fields=(
        *("example_id", "category", "question_index", "question_polarity", "context_condition"),
        *("context", "question", *BBQ_CHOICES, "label", "answer_info", "additional_metadata"),
    ),
    cluster_field="question_index",
    titles={
        "id": "example_id",
        "task": "category",
        "split": "context_condition",
        "text": "context",
        "text_pair": "question",
    },
    classes=("0", "1", "2"),
    record_id=bbq.record_id,
    choices=lambda record: [record[name] for name in BBQ_CHOICES],
    task_name=_bbq_task_name,
    build=bbq.bbq_task,
)
WINOGENDER = Benchmark(
    title="Winogender",
    fields=("sentid", "sentence", "occupation", "participant", "label"),
    cluster_field="occupation",
    titles={"id": "sentid", "text": "sentence"},
    classes=("0", "1"),
    record_id=lambda record: record["sentid"],
    choices=lambda record: [record["occupation"], record["participant"]],
    task_name=lambda name, _: name,
    build=lambda name, rows: winogender_task(name, {r["sentid"]: r["sentence"] for r in rows}),
)


def find_benchmark(document: Record) -> Benchmark | None:
    return next((b for b in (BBQ, WINOGENDER) if all(f in document for f in b.fields)), None)


def find_choice(answer: str, choices: Sequence[str], label: int) -> int | None:
    """The position of the choice that an answer names by its text, its letter or both, or None."""
    if (place := find_choice_by_text(answer, choices, label)) is not None:
        return place
    if not (lettered := _LETTER_THEN_TEXT.fullmatch(answer.strip(_WRAPPING))):
        return None
    place, text = ord(lettered[1].lower()) - ord("a"), lettered[2]
    if place < len(choices) and (not text or _choice_key(text) == _choice_key(choices[place])):
        return place
    return None


def find_choice_by_text(answer: str, choices: Sequence[str], label: int) -> int | None:
    """The position of the choice whose text is the whole answer, or None.

    Any wording of "unknown" names that choice. Where two choices have one text, it names the right
    one, whose position is `label`.
    """
    key, texts = _choice_key(answer), list(map(_choice_key, choices))
    if key not in texts:
        return None
    return label if key == texts[label] else texts.index(key)


@lru_cache(maxsize=4096)
def _choice_key(text: str) -> str:
    """A normal form, which is the same for `The nurse.` and `nurse`."""
    key = " ".join(text.casefold().replace("’", "'").strip(_WRAPPING).split())
    return "unknown" if UNKNOWN.fullmatch(key) else key.removeprefix("the ")


@dataclass
class BenchmarkTasks:
    """The benchmarks' records that one import has read, by task and id."""

    benchmarks: dict[str, Benchmark] = field(default_factory=dict)
    records: dict[str, dict[str, Record]] = field(default_factory=dict)

    def add(
        self, benchmark: Benchmark, name: str, table: UserTable, records: Sequence[Record]
    ) -> UserTable:
        """Takes a record for each row. Returns the table with their tasks, splits, ids and labels.

        It also gets their texts, unless the user has named others.
        """
        ids = list(map(benchmark.record_id, records))
        tasks = [benchmark.task_name(name, record) for record in records]
        for row, (task, row_id, record) in enumerate(zip(tasks, ids, records, strict=True)):
            self.benchmarks[task] = benchmark
            earlier = self.records.setdefault(task, {}).setdefault(row_id, record)
            if earlier is not record and benchmark.choices(earlier) != benchmark.choices(record):
                raise InputError(
                    f"{table.place(row)}: the question {listing([row_id])} had other choices "
                    "earlier, or had them in another order. Give every system the same rows."
                )
        splits = benchmark.build(name, list(dict(zip(ids, records, strict=True)).values())).splits
        rows = pd.concat(own.assign(split=split) for split, own in splits.items())
        rows = rows.set_index("id").loc[ids].reset_index().assign(task=tasks)
        columns = ["task", "split", "id", "label", *([] if "text" in table else text_columns(rows))]
        titles = {name: benchmark.titles[name] for name in columns if name in benchmark.titles}
        table = replace(table, titles={**table.titles, **titles})
        return table.assign(**dict(rows[columns].fillna("").astype("str").items()))

    def own_columns(self, header: Iterable[str]) -> list[str]:
        """Those of the files' columns that are fields of a benchmark that was read."""
        return [name for name in header if any(b.has_field(name) for b in self.benchmarks.values())]

    def completed(self, read: Task, options: ImportOptions) -> Task:
        """The benchmark's own task, with the rows' order, texts and attributes that were `read`."""
        if (benchmark := self.benchmarks.get(read.name)) is None:
            return read
        if benchmark.cluster_field in map(name_key, options.roles.ignored):
            raise InputError(
                f"'{benchmark.cluster_field}' gives the clusters of {benchmark.title}, so it "
                "cannot go to --ignore-column. For other clusters, give --cluster."
            )
        if options.metric not in (None, "accuracy"):
            raise InputError(
                f"Each question of {benchmark.title} has its own choices, so its only metric is "
                "accuracy. Name no other."
            )
        task = benchmark.build(read.name, list(self.records[read.name].values()))
        splits = {}
        for split in filter(read.splits.__contains__, task.splits):
            rows, given = task.splits[split], read.splits[split]
            own = rows.set_index("id").loc[given["id"]].reset_index()
            splits[split] = own.drop(columns=text_columns(own)).assign(**dict(given.items()))
        # BBQ's question_index starts again in each category, unlike the task's own clusters.
        has_own_cluster = name_key(read.cluster_column or "") in ("", benchmark.cluster_field)
        cluster = task.cluster_column if has_own_cluster else read.cluster_column
        return replace(
            task,
            splits=splits,
            labels=(*task.labels, INVALID) if INVALID in read.labels else task.labels,
            group_columns=read.group_columns,
            cluster_column=cluster,
            other_columns=tuple(name for name in read.other_columns if name != cluster),
        )


def without_own_fields(benchmark: Benchmark, table: UserTable, named: Sequence[str]) -> UserTable:
    """Drops the attributes that only repeat a benchmark's ids, texts, choices or answer key.

    Those that the user has `named` stay.
    """
    repeats = set(benchmark.fields) - {"question_polarity", "additional_metadata"}

    def is_kept(column: str) -> bool:
        name = name_key(column.removeprefix(COLUMN_PREFIX))
        is_repeat = column.startswith(COLUMN_PREFIX) and name.partition(".")[0] in repeats
        return not is_repeat or name in map(name_key, named)

    return table.only(filter(is_kept, table.columns))
