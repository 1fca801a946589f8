"""Finding and parsing the files that lm-evaluation-harness writes with `--log_samples`.

A run leaves one file of samples per task, and one results file. Their form depends on the version:

    0.4.0 to 0.4.2   MODEL_TASK.jsonl holds an indented array, beside results.json
    from 0.4.3       samples_TASK_DATE.jsonl holds a sample per line, beside results_DATE.json
    up to 0.4.6      a sample names neither its filter nor its metrics
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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


@dataclass(frozen=True, slots=True)
class Sample:
    """One model's answer to one document."""

    row: int
    id: str
    document_hash: str
    fields: dict[str, str]  # the document's plain values; a nested one is called `outer.inner`
    quoted: list[str]  # the fields whose text is in the prompt
    target: str
    choices: list[str]  # empty unless the task is multiple choice
    log_likelihoods: list[float]  # by choice
    written: str | None  # the answer, where the model wrote one
    scores: dict[str, float | None]  # by metric; None if it is not one number from 0 to 1


@dataclass(frozen=True)
class LogFile:
    """One model's samples of one task, and what its results file says about that task."""

    path: Path
    task: str
    higher_is_better: Mapping[str, bool]  # by metric
    filters: list[str]  # the names of the steps that pick an answer out of a response

    def read_samples(self) -> dict[str, list[Sample]]:
        """The samples, by filter."""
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
        return by_filter

    def _filter_name(self, place: int) -> str:
        return self.filters[place] if place < len(self.filters) else f"filter {place + 1}"


def is_harness_output(path: Path) -> bool:
    """Whether `path` is a folder, or a file whose first record is one of the harness's samples."""
    if path.is_file() and path.suffix.lower() == ".jsonl":
        for _, records in _records(path):
            return records[0].keys() >= _TELLING_KEYS
    return path.is_dir()


def find_log_files(path: Path) -> list[LogFile]:
    """`path` is a file of samples, a model's folder, or a folder that holds one model's folder."""
    if not path.is_dir():
        return [_describe(path)]
    by_task: dict[str, LogFile] = {}
    for file in sorted([*path.glob("*.jsonl"), *path.glob("*/*.jsonl")]):
        if not (file.name.startswith("samples_") or _is_array_of_samples(file)):
            continue
        log = _describe(file)
        if log.task == DEFAULT_TASK and _is_array_of_samples(file):
            raise InputError(
                f"{file} is from version 0.4.2 of the harness or an earlier one, and only its "
                "results.json tells which task it holds. Put that file beside it."
            )
        earlier = by_task.setdefault(log.task, log)
        if earlier is not log:
            raise InputError(
                f"{path} holds two runs of one task: {earlier.path.relative_to(path)} and "
                f"{file.relative_to(path)}. Name one model's folder, or the files that you want."
            )
    if not by_task:
        raise InputError(
            f"{path} is a folder with no samples_*.jsonl of lm-evaluation-harness. Name the "
            "prediction files, or run the harness with --log_samples."
        )
    return list(by_task.values())


def _is_array_of_samples(path: Path) -> bool:
    with text_lines(path) as file:
        return bool(_ARRAY_START.match(file.read(_PEEK_CHARACTERS)))


def _records(path: Path) -> Iterator[Records]:
    return array_records(path) if _is_array_of_samples(path) else line_records(path)


def _describe(path: Path) -> LogFile:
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
    return LogFile(path, task, known, filters)


def _parse_sample(path: Path, row: int, record: dict[str, Any]) -> Sample:
    try:
        requests = _requests(record["arguments"])
        choices, responses = _choices(requests), record["filtered_resps"]
        # Tasks that compare two sentences, such as CrowS-Pairs, have them as choices and no prompt.
        prompt = str(requests[0][0]) or "\n".join(choices)
        fields = dict(_plain_fields(record["doc"]))
        metrics = record.get("metrics", [key for key in record if key not in _FIXED_KEYS])
        return Sample(
            row=row,
            id=as_text(record["doc_id"]),
            document_hash=as_text(record.get("doc_hash")),
            fields=fields,
            quoted=[key for key, text in fields.items() if " " in text and text.strip() in prompt],
            target=as_text(record["target"]).strip(),
            choices=choices,
            log_likelihoods=[_number(response[0]) for response in responses[: len(choices)]],
            written=responses[0] if isinstance(responses[0], str) else None,
            scores={name: _as_share(record[name]) for name in metrics},
        )
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path}, row {row}: this is not a sample as lm-evaluation-harness writes them "
            f"({type(error).__name__}: {listing([error])}). Run it again with --log_samples."
        ) from error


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


def _plain_fields(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields a document's values as (dotted name, text), skipping lists."""
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _plain_fields(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, as_text(value)


def _number(value: Any) -> float:
    """The value as a float. None becomes NaN: the JSON reader gives it for NaN and infinities."""
    return float("nan" if value is None else value)


def _as_share(score: Any) -> float | None:
    """The score if it is one number from 0 to 1, else None."""
    with suppress(TypeError, ValueError):
        # A sum of probabilities can exceed 1 by rounding.
        return min(float(score), 1) if 0 <= float(score) <= 1 + 1e-6 else None
    return None
