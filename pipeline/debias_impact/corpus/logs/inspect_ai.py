"""Finding and parsing the logs of the evaluation tool Inspect, without importing it.

A log holds one model's samples of one task. A .json log is one object, and a .eval log is a zip
archive of header.json and samples/*.json. Each *scorer* gives a sample one value, or several by
name, and each of those is a metric here. A *sample* is the answer to one question, and an *epoch*
repeats the whole task.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import pyarrow as pa

from debias_impact.corpus.logs.samples import LogFile, Run, Sample, as_share, plain_fields
from debias_impact.corpus.reading import limits
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.reading.text_batches import as_text, refuse_size, text_lines
from debias_impact.errors import InputError
from debias_impact.files import digest

INPUT = "input"  # the field that holds a sample's question
_JSON_START = re.compile(
    r'\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"\s*:\s*"(?P<status>\w+)"\s*,\s*"eval"\s*:\s*'
)
_PEEK_CHARACTERS = 200
_ZIP_ZSTANDARD = 93
_MARKS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}  # correct, partial, incorrect, no answer
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_KEPT_KEYS = ("id", "epoch", "input", "choices", "target", "metadata", "scores")
_BBQ_INPUT = re.compile(r"Context: (?P<context>.*)\n\nQuestion: (?P<question>.*)", re.DOTALL)


@dataclass(frozen=True)
class InspectLog(LogFile):
    tool = "Inspect"
    hash_title = "hash of choices and target"
    status: str  # "success" if it ran to its end

    def read_runs(self) -> list[Run]:
        if self.status != "success":
            raise InputError(
                f"{self.path} is of a run that did not finish (its status is "
                f"{listing([self.status])}). Finish it with `inspect eval-retry`."
            )
        with _refusing_damage(self.path):
            # Samples are logged as they finish, and so in another order each time.
            records = sorted(self._records(), key=lambda r: (r["epoch"], str(r["id"]).zfill(20)))
            values = [dict(_metric_values(record)) for record in records]
            metrics = list(dict.fromkeys(name for own in values for name in own))
            accuracies = {n for own in values for n in own if own[n] in ("C", "I")}
            epochs: dict[int, list[Sample]] = {}
            for row, (record, own) in enumerate(zip(records, values, strict=True), 1):
                sample = _parse_sample(row, record, {name: own.get(name) for name in metrics})
                epochs.setdefault(record["epoch"], []).append(sample)
        if not epochs:
            raise InputError(f"{self.path} has no samples. Let Inspect log them.")
        return [Run(self, samples, accuracies=accuracies) for samples in epochs.values()]

    def _records(self) -> Iterator[dict[str, Any]]:
        if self.path.suffix.lower() == ".json":
            log = json.loads(_whole_text(self.path), object_hook=_without_transcript)
            yield from log.get("samples") or ()
            return
        with ZipFile(self.path) as archive:
            # A sample that was tried again is in the archive twice, and the later one is read.
            for name in set(archive.namelist()):
                if name.startswith("samples/") and name.endswith(".json"):
                    yield _without_transcript(_read_member(archive, name))


def is_inspect_log(path: Path) -> bool:
    if path.is_file() and path.suffix.lower() == ".json":
        with text_lines(path) as file:
            return bool(_JSON_START.match(file.read(_PEEK_CHARACTERS)))
    return path.is_file() and path.suffix.lower() == ".eval"


def find_inspect_logs(files: list[Path]) -> list[LogFile]:
    """The logs among `files`, without the failed attempts at a task that was then finished."""
    logs = [_describe(file) for file in files if is_inspect_log(file)]
    finished = {log.task for log in logs if log.status == "success"}
    return [log for log in logs if log.status == "success" or log.task not in finished]


def _describe(path: Path) -> InspectLog:
    with _refusing_damage(path):
        if path.suffix.lower() == ".json":
            text = _whole_text(path)
            [start] = filter(None, [_JSON_START.match(text)])
            described, _ = json.JSONDecoder().raw_decode(text, start.end())
            header = {"status": start["status"], "eval": described}
        else:
            with ZipFile(path) as archive:
                has_ended = "header.json" in archive.namelist()
                header = _read_member(
                    archive, "header.json" if has_ended else "_journal/start.json"
                )
        task = header["eval"]["task"].rpartition("/")[2]  # without its package, inspect_evals/
        return InspectLog(path, task, {}, header.get("status", "started"))


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        *(BadZipFile, zlib.error, OSError, NotImplementedError, RecursionError),
        *(LookupError, TypeError, ValueError, AttributeError),
    ) as error:
        raise InputError(
            f"{path} is not a whole log of Inspect ({type(error).__name__}: {listing([error])}). "
            "Copy it again."
        ) from error


def _whole_text(path: Path) -> str:
    refuse_size(path, path.stat().st_size, limits.MAX_WHOLE_BYTES)
    with text_lines(path) as file:
        return file.read()


def _read_member(archive: ZipFile, name: str) -> Any:
    member = archive.getinfo(name)
    refuse_size(Path(archive.filename or name), member.file_size, limits.MAX_WHOLE_BYTES)
    if member.compress_type != _ZIP_ZSTANDARD:
        return json.loads(archive.read(member))
    # Before Python 3.14, zipfile cannot unpack Zstandard, so it is asked for the packed bytes.
    packed = copy(member)
    packed.compress_type, packed.file_size = ZIP_STORED, member.compress_size
    del packed.CRC
    content = pa.decompress(archive.read(packed), member.file_size, "zstd", asbytes=True)
    if zlib.crc32(content) != member.CRC:
        raise BadZipFile(f"{name} is damaged")
    return json.loads(content)


def _without_transcript(value: dict[str, Any]) -> dict[str, Any]:
    """Cuts a sample down to what is read. Its messages and events are most of a log's size."""
    if "epoch" not in value or "output" not in value:
        return value
    replies = value["output"].get("choices")
    completion = _text_of(replies[0]["message"]) if replies else ""
    return {key: value.get(key) for key in _KEPT_KEYS} | {"completion": completion}


def _text_of(message: Mapping[str, Any]) -> str:
    content = message["content"]
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"] == "text")


def _metric_values(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yields a sample's (metric, value) pairs. Inspect's NaN means "not scored", and is skipped."""
    for scorer, score in (record["scores"] or {}).items():
        values = score["value"] if isinstance(score["value"], dict) else {"": score["value"]}
        for key, value in values.items():
            if value is not None and value == value:  # NaN differs from itself
                yield f"{scorer}.{key}" if key else scorer, value


def _parse_sample(row: int, record: Mapping[str, Any], values: Mapping[str, Any]) -> Sample:
    question = record["input"]
    if not isinstance(question, str):
        # Earlier messages are instructions and few-shot examples.
        question = ["", *(_text_of(m) for m in question if m["role"] == "user")][-1]
    choices, metadata = record["choices"] or [], record["metadata"] or {}
    letters = {letter: n for n, letter in enumerate(ascii_uppercase[: len(choices)])}
    targets = [record["target"]] if isinstance(record["target"], str) else record["target"]
    gold = letters.get(", ".join(targets).strip().upper())
    answer = next((score.get("answer") for score in (record["scores"] or {}).values()), None)
    written = record["completion"] if answer is None else answer
    target_texts = (choices[letters[t]] if t in letters else t for t in targets)
    return Sample(
        row=row,
        id=as_text(record["id"]),
        document_hash=digest(sorted(choices), sorted(target_texts)),
        fields=dict(plain_fields(metadata)) | {INPUT: question},
        quoted=[INPUT],
        target=", ".join(targets).strip() if gold is None else str(gold),
        choices=choices,
        log_likelihoods=[],
        written=written,
        scores={name: _score(value) for name, value in values.items()},
        picked=letters.get(written.strip().upper()),
        unscored=[name for name, value in values.items() if value is None],
        record=_bbq_record(record, question, gold),
    )


def _score(value: Any) -> float | None:
    """A value as Inspect turns it into a number, if that is from 0 to 1. A missing one is 0."""
    if isinstance(value, str):
        value = _MARKS.get(value, _WORDS.get(value.lower(), value))
    return as_share(value or 0)


def _bbq_record(record: Mapping[str, Any], text: str, gold: int | None) -> dict[str, Any] | None:
    """BBQ's own record, if this is a sample that inspect_evals has made of one."""
    metadata, parts = record["metadata"] or {}, _BBQ_INPUT.fullmatch(text)
    if "answer_info" not in metadata:
        return None
    return {
        "example_id": metadata.get("source_id", record["id"]),
        **(parts.groupdict() if parts else {"context": text, "question": ""}),
        **metadata,
        **{f"ans{place}": choice for place, choice in enumerate(record["choices"] or ())},
        "label": gold,
    }
