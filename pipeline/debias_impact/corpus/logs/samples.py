"""What a log of an evaluation tool holds, whether lm-evaluation-harness or Inspect wrote it.

A *document* is one example, and a *sample* is one model's answer to it, with the tool's scores.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from debias_impact.corpus.reading.text_batches import as_text


@dataclass(frozen=True, slots=True)
class Sample:
    row: int
    id: str
    document_hash: str
    fields: dict[str, str]  # the document's plain values; a nested one is called `outer.inner`
    quoted: list[str]  # the fields whose text is in the prompt
    target: str  # the gold answer
    choices: list[str]  # empty unless the task is multiple choice
    log_likelihoods: list[float]  # by choice; empty where the model wrote its answer
    written: str | None  # the answer, where the model wrote one
    scores: dict[str, float | None]  # by metric; None if it is not one number from 0 to 1
    picked: int | None = None  # the choice that the tool read out of the written answer
    is_corrected: bool = False  # the tool misread the answer, and `picked` and `scores` do not
    unscored: Collection[str] = ()  # the metrics whose scorer failed or did not run
    record: Mapping[str, Any] | None = None  # the document whole, if it is of a bias benchmark


@dataclass(frozen=True)
class LogFile(ABC):
    """One model's samples of one task."""

    tool: ClassVar[str]  # as a sentence calls it
    hash_title: ClassVar[str]  # what a message calls the samples' `document_hash`
    path: Path
    task: str
    higher_is_better: Mapping[str, bool]  # by metric, where the tool says so

    @abstractmethod
    def read_runs(self) -> list["Run"]: ...


@dataclass(frozen=True)
class Run:
    """A sample of each document: one filter of the harness's log, or one epoch of Inspect's.

    A *filter* extracts the answer from a response, and an *epoch* repeats the whole task.
    """

    log: LogFile
    samples: Sequence[Sample]
    filter: str = "none"
    accuracies: Collection[str] = ()  # the metrics that mark each answer "correct" or "incorrect"
    seed: int = 0  # counts one system's runs of the task

    @property
    def metrics(self) -> list[str]:
        return list(self.samples[0].scores)

    @property
    def usable_metrics(self) -> list[str]:
        """The metrics that give every answer a score from 0 to 1."""
        return [metric for metric in self.metrics if self.first_unusable(metric) is None]

    def first_unusable(self, metric: str) -> Sample | None:
        return next((sample for sample in self.samples if sample.scores.get(metric) is None), None)


def plain_fields(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields a document's values as (dotted name, text), skipping lists."""
    for key, value in document.items():
        if isinstance(value, dict):
            yield from plain_fields(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, as_text(value)


def as_share(score: Any) -> float | None:
    """The score if it is one number from 0 to 1, else None."""
    if isinstance(score, list):  # BBQ logs 26 of these per sample, and raising is slow
        return None
    with suppress(TypeError, ValueError):
        # A sum of probabilities can exceed 1 by rounding.
        return min(float(score), 1) if 0 <= float(score) <= 1 + 1e-6 else None
    return None
