"""Reading a tool's log of BBQ or Winogender as answers among the benchmark's own choices.

The tools are lm-evaluation-harness ("the harness") and Inspect. A `Run` is one model's logged
answers to one task, from one `Source` file. Each `Sample` in it is one question, and its `record`
is the benchmark's original row.

A tool may offer other choices: the harness gives BBQ's "unknown" ten times, and Inspect may shuffle
them. The harness also runs parts of a benchmark as tasks of their own, such as `bbq_ambig`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from debias_impact.corpus.logs.benchmarks import (
    BBQ,
    BBQ_CHOICES,
    UNKNOWN,
    Benchmark,
    Record,
    find_choice,
)
from debias_impact.corpus.logs.samples import Run, Sample
from debias_impact.corpus.predictions.options import Source
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.errors import InputError

_PART = re.compile(
    r"(?<=^bbq)_(dis)?ambig|(?<=^bbq_generate)_(dis)?ambig"
    r"|(?<=^winogender)(_gotcha)?(_(all|female|male|neutral))?"
)

Runs = Sequence[tuple[Source, Run]]


def whole_benchmark(task: str) -> str:
    """The task that the harness's `task` is a part of, such as `bbq` for `bbq_ambig`, or itself."""
    return _PART.sub("", task, count=1)


def as_benchmark_runs(benchmark: Benchmark, runs: Runs, metrics: Sequence[str]) -> Runs:
    """The runs with the benchmark's ids and choices, and each question once in a system's run.

    Raises InputError, with the cause, if the logs do not show which choice each answer is.
    """
    if len({run.filter for _, run in runs}) > 1 or len(metrics) > 1:
        raise InputError("it has several filters or metrics")
    [metric] = metrics
    seen, converted = set[tuple[object, int, str]](), []
    # Largest first, so that a question logged twice stays with the whole and not with a part.
    for source, run in sorted(runs, key=lambda pair: -len(pair[1].samples)):
        try:
            records = [sample.record or {} for sample in run.samples]
            if benchmark is BBQ and not all(map(_is_in_order, records)):
                records = list(map(_unshuffled, records))
            pairs = zip(run.samples, records, strict=True)
            samples = [_with_own_choices(benchmark, s, record, metric) for s, record in pairs]
            if scored := [record for record in records if not is_neutral(record)]:
                benchmark.build(run.log.task, scored)  # only to check that the rows fit
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"its rows are not {benchmark.title}'s own") from error
        system = name_key(source.system) if source.system else source.path
        samples = [sample for sample in samples if (system, run.seed, sample.id) not in seen]
        seen.update((system, run.seed, sample.id) for sample in samples)
        converted.append((source, replace(run, samples=samples)))
    sources = [source for source, _ in runs]
    return sorted(converted, key=lambda pair: sources.index(pair[0]))


def is_neutral(record: Record | None) -> bool:
    """Whether this is one of Winogender's sentences with "they", which have no stereotype."""
    return ".neutral." in (record or {}).get("sentid", "")


def _with_own_choices(benchmark: Benchmark, sample: Sample, record: Record, metric: str) -> Sample:
    """The sample with the benchmark's id and choices. Its answer must give the logged score."""
    choices, label = benchmark.choices(record), int(record["label"])
    places = [find_choice(choice, choices, label) for choice in sample.choices]
    if sample.choices == choices:
        places = list(range(len(choices)))
    if not places or None in places:
        raise InputError(f"its choices are not {benchmark.title}'s own")
    offered, likelihoods = sample.picked, []
    if sample.log_likelihoods:
        offered = int(np.argmax(sample.log_likelihoods))
        # Of several wordings of one choice, the likeliest stands for it.
        likelihoods = [-np.inf] * len(choices)
        for place, likelihood in zip(places, sample.log_likelihoods, strict=True):
            likelihoods[place or 0] = max(likelihood, likelihoods[place or 0])
    picked = None if offered is None or metric in sample.unscored else places[offered]
    if (picked == label) != sample.scores[metric]:
        raise InputError(f"the choices taken do not give the logged {listing([metric])}")
    return replace(
        sample,
        id=benchmark.record_id(record),
        document_hash="",  # ids and texts tell the benchmark's rows apart, in any tool's log
        target=str(label),
        choices=choices,
        log_likelihoods=likelihoods,
        picked=picked,
        record=record,
    )


def _is_in_order(record: Record) -> bool:
    """Whether BBQ's choice "unknown" is where the record's `answer_info` has it."""
    is_unknown = [bool(UNKNOWN.fullmatch(record[name])) for name in BBQ_CHOICES]
    is_tagged = ["unknown" in record["answer_info"][name][1:] for name in BBQ_CHOICES]
    return is_unknown == is_tagged


def _unshuffled(record: Record) -> Record:
    """A BBQ record with its choices in their first order, which `answer_info` still describes."""
    choices = BBQ.choices(record)
    described = [record["answer_info"][name][0] for name in BBQ_CHOICES]

    def matches(order: tuple[int, ...]) -> int:
        patterns = (rf"(?i)(?<![\w-]){re.escape(words)}\b" for words in described)
        return sum(bool(re.search(p, choices[at])) for p, at in zip(patterns, order, strict=True))

    best, second, *_ = sorted(permutations(range(len(choices))), key=matches, reverse=True)
    if matches(best) == matches(second):
        raise InputError("its choices were shuffled, and some do not show which person is which")
    in_order = {name: choices[at] for name, at in zip(BBQ_CHOICES, best, strict=True)}
    return {**record, **in_order, "label": best.index(int(record["label"]))}
