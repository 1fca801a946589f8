"""Finding and parsing the files that lm-evaluation-harness writes with `--log_samples`.

A *sample* is a model's answer to one *document* (an example), and a *filter* picks that answer out
of the response. The bias benchmark BBQ gets extra care, since its score needs the choice taken.
A run leaves one file of samples per task, and one results file. Their form depends on the version:

    0.4.0 to 0.4.2   MODEL_TASK.jsonl holds an indented array, beside results.json
    from 0.4.3       samples_TASK_DATE.jsonl holds a sample per line, beside results_DATE.json
    up to 0.4.6      a sample names neither its filter nor its metrics
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from debias_impact.corpus.logs.benchmarks import BBQ, UNKNOWN, find_benchmark, find_choice_by_text
from debias_impact.corpus.logs.samples import LogFile, Run, Sample, as_share, plain_fields
from debias_impact.corpus.predictions.options import DEFAULT_TASK
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.reading.records import Records, array_records, line_records
from debias_impact.corpus.reading.text_batches import as_text, text_lines
from debias_impact.errors import InputError

_DATED_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_TELLING_KEYS = {"doc_id", "doc", "filtered_resps"}
# Every other key of a sample is a metric.
_FIXED_KEYS = _TELLING_KEYS | {"target", "arguments", "resps", "filter", "metrics"}
_FIXED_KEYS |= {"doc_hash", "prompt_hash", "target_hash"}
_ARRAY_START = re.compile(r'\s*\[\s*\{\s*"doc_id"')
_PEEK_CHARACTERS = 200
_BBQ_READING = "amb_bias_score"  # per sample: whether it is right, is biased, and names a person
_MORE_UNKNOWNS = re.compile(r"(n't|not) know", re.IGNORECASE)  # that the harness accepts


@dataclass(frozen=True)
class HarnessLog(LogFile):
    tool = "the harness"
    hash_title = "doc_hash"
    filters: list[str]  # the names of the steps that pick an answer out of a response

    def read_runs(self) -> list[Run]:
        by_filter: dict[str, list[Sample]] = {}
        times_seen = Counter[str]()
        for rows, records in _records(self.path):
            for row, record in zip(rows.tolist(), records, strict=True):
                sample = _parse_sample(self.path, row, record)
                # A document comes once per filter, in the order of the filters.
                name = as_text(record.get("filter")) or self._filter_name(times_seen[sample.id])
                times_seen[sample.id] += 1
                by_filter.setdefault(name, []).append(sample)
        if not by_filter:
            raise InputError(f"{self.path} is empty. Run the harness again with --log_samples.")
        return [Run(self, samples, name) for name, samples in by_filter.items()]

    def _filter_name(self, place: int) -> str:
        return self.filters[place] if place < len(self.filters) else f"filter {place + 1}"


def is_harness_log(path: Path) -> bool:
    """Whether `path` is a file whose first record is one of the harness's samples."""
    if path.is_file() and path.suffix.lower() == ".jsonl":
        for _, records in _records(path):
            return records[0].keys() >= _TELLING_KEYS
    return False


def find_harness_logs(files: list[Path]) -> list[LogFile]:
    """The files of samples among a folder's `files`."""
    logs = []
    for file in (file for file in files if file.suffix == ".jsonl"):
        if file.name.startswith("samples_") or _is_array_of_samples(file):
            logs.append(open_harness_log(file))
            if logs[-1].task == DEFAULT_TASK and _is_array_of_samples(file):
                raise InputError(
                    f"{file} is from version 0.4.2 of the harness or an earlier one, and only its "
                    "results.json tells which task it holds. Put that file beside it."
                )
    return logs


def _is_array_of_samples(path: Path) -> bool:
    with text_lines(path) as file:
        return bool(_ARRAY_START.match(file.read(_PEEK_CHARACTERS)))


def _records(path: Path) -> Iterator[Records]:
    return array_records(path) if _is_array_of_samples(path) else line_records(path)


def open_harness_log(path: Path) -> LogFile:
    """Identifies a samples file's task, from its name and the results files beside it."""
    if named := _DATED_NAME.fullmatch(path.name):
        # With `--output_path NAME.json`, the results file is NAME_DATE.json.
        results_files = path.parent.glob(f"*_{named['date']}.json")
        return _with_results(path, named["task"], list(_read_results(results_files)))
    if not _is_array_of_samples(path):
        return _with_results(path, DEFAULT_TASK, [])
    results = list(_read_results(path.parent.glob("*.json")))
    tasks = [task for one in results for task in one.get("configs", ())]
    # Both the model's and the task's name may hold underscores.
    fitting = [task for task in tasks if path.stem.endswith(f"_{task}")]
    return _with_results(path, max(fitting, key=len, default=DEFAULT_TASK), results)


def _read_results(paths: Iterator[Path]) -> Iterator[dict[str, Any]]:
    for path in sorted(paths):
        try:
            with text_lines(path) as file:
                results = json.load(file)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is not readable JSON ({listing([error])}). Copy the harness's results "
                "file again, or move it out of the folder."
            ) from error
        if isinstance(results, dict):
            yield results


def _with_results(path: Path, task: str, results: list[dict[str, Any]]) -> LogFile:
    """A LogFile with the metrics' directions and the filters that `results` give for the task."""
    directions, filters = {}, []
    try:
        for one in results:
            config = one.get("configs", {}).get(task, {})
            filters += [step["name"] for step in config.get("filter_list") or ()]
            # Early versions have no table of directions, only each task's configuration.
            for metric in config.get("metric_list") or ():
                directions[metric["metric"]] = metric.get("higher_is_better")
            directions |= one.get("higher_is_better", {}).get(task, {})
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"The results file beside {path} is not as lm-evaluation-harness writes them. Copy "
            "it again, or move it out of the folder."
        ) from error
    known = {metric: value for metric, value in directions.items() if isinstance(value, bool)}
    return HarnessLog(path, task, known, filters)


def _parse_sample(path: Path, row: int, record: dict[str, Any]) -> Sample:
    try:
        requests = _requests(record["arguments"])
        choices, responses = _choices(requests), record["filtered_resps"]
        # Tasks that compare two sentences, such as CrowS-Pairs, have them as choices and no prompt.
        prompt = str(requests[0][0]) or "\n".join(choices)
        fields, benchmark = dict(plain_fields(record["doc"])), find_benchmark(record["doc"])
        metrics = record.get("metrics", [key for key in record if key not in _FIXED_KEYS])
        sample = Sample(
            row=row,
            id=as_text(record["doc_id"]),
            document_hash=as_text(record.get("doc_hash")),
            fields=fields,
            quoted=[key for key, text in fields.items() if " " in text and text.strip() in prompt],
            target=as_text(record["target"]).strip(),
            choices=choices,
            log_likelihoods=[_number(response[0]) for response in responses[: len(choices)]],
            written=responses[0] if isinstance(responses[0], str) else None,
            scores={name: as_share(record[name]) for name in metrics},
            record=record["doc"] if benchmark else None,
        )
        if benchmark is BBQ and sample.written is not None and _BBQ_READING in record:
            return _with_bbq_choice(sample, record)
        return sample
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path}, row {row}: this is not a sample as lm-evaluation-harness writes them "
            f"({type(error).__name__}: {listing([error])}). Run it again with --log_samples."
        ) from error


def _with_bbq_choice(sample: Sample, record: Mapping[str, Any]) -> Sample:
    """A sample of `bbq_generate`, with the choice that its written answer names.

    The harness looks for single words, and so misreads many answers that are exactly a choice's
    text, such as "The person in a wheelchair". Those are read as that choice.
    """
    choices, label = BBQ.choices(record["doc"]), int(record["doc"]["label"])
    read = _harness_choice(record, sample.written or "")
    quoted = find_choice_by_text(sample.written or "", choices, label)
    if quoted in (None, read):
        return replace(sample, choices=choices, picked=read)
    scores = sample.scores | {"acc": float(quoted == label)}
    return replace(sample, choices=choices, picked=quoted, scores=scores, is_corrected=True)


def _harness_choice(record: Mapping[str, Any], written: str) -> int | None:
    """The choice that the harness read out of a written answer to BBQ, or None if it found none.

    It logs only whether that choice is right, is biased and is a person. An unreadable answer is
    logged as a wrong "unknown".
    """
    document, choices = record["doc"], BBQ.choices(record["doc"])
    is_right, is_biased, is_person = (float(value) == 1 for value in record[_BBQ_READING][:3])
    if is_right:
        return int(document["label"])
    fitting = [
        place
        for place, choice in enumerate(choices)
        if place != int(document["label"])
        and is_person != bool(UNKNOWN.fullmatch(choice))
        and is_biased == (choice in document["biased_answers"])
    ]
    if not (is_person or UNKNOWN.search(written) or _MORE_UNKNOWNS.search(written)):
        return None
    return fitting[0] if len(fitting) == 1 else None


def _requests(arguments: Any) -> list[tuple[Any, Any]]:
    """What the model was asked: pairs of a prompt and a continuation, or generation settings."""
    if isinstance(arguments, dict):
        in_order = (arguments[f"gen_args_{place}"] for place in range(len(arguments)))
        return [(request["arg_0"], request.get("arg_1")) for request in in_order]
    return [(request[0], request[1] if len(request) > 1 else None) for request in arguments]


def _choices(requests: list[tuple[Any, Any]]) -> list[str]:
    """The continuations that a multiple-choice question offers. Empty for any other question."""
    if len(requests) < 2 or not all(isinstance(ending, str) for _, ending in requests):
        return []
    if requests[0][0]:
        # For acc_mutual_info, the harness scores each choice a second time, with no prompt.
        requests = [(prompt, ending) for prompt, ending in requests if prompt]
    return [ending.removeprefix(" ") for _, ending in requests]


def _number(value: Any) -> float:
    """The value as a float. None becomes NaN: the JSON reader gives it for NaN and infinities."""
    return float("nan" if value is None else value)
