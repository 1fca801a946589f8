"""Estimating the size of a run, for progress bars, and a study's time and disk, for --dry-run.

A *job* is one run to be made: a method on one task with one seed. Its size is a rough count of
*work*, and timing a few real training steps, or a few real questions, turns that into seconds.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd
import torch

from debias_impact.corpus.task import text_columns
from debias_impact.lexicon.swapping import swap_rows
from debias_impact.methods.base import Method
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.job import Job, asked_rows, new_run
from debias_impact.runner.prompted_run import build_prompted
from debias_impact.runner.resources import Workers

_PREDICTION_SHARE = 0.4  # of a training pass over the same text
_CHARACTERS_PER_ROW = 40  # what a row costs beyond its text
_SWAP_SAMPLE = 1_000
_TIMED_SECONDS = 3
_TIMED_QUESTIONS = 32
_CHARACTERS_PER_QUESTION = 100  # of its wording and choices
_BYTES_PER_OUTPUT = 2  # for one class of one example


@dataclass(frozen=True)
class Forecast:
    seconds: float
    disk_bytes: int


class _Timed(Exception):
    """Ends a trial training once enough of it has been timed."""


def work(experiment: Experiment, job: Job) -> float:
    """A run's rough size: the characters that it reads, times the bytes of its model's weights.

    The method's rate is taken to add that share of the swapped copies of the training examples, as
    it does in counterfactual data augmentation (CDA).
    """
    if experiment.is_prompted:
        asked = sum(map(_question_size, asked_rows(experiment, job.run)))
        return asked * experiment.model(job.arm).weight_bytes
    epoch, swappable, scoring = _task_work(experiment, job.run.task)
    training = epoch * experiment.training(job.arm).epochs * (1 + (job.run.rate or 0) * swappable)
    return (training + scoring) * experiment.model(job.arm).weight_bytes


@lru_cache(maxsize=64)
def _task_work(experiment: Experiment, name: str) -> tuple[float, float, float]:
    """An epoch's characters, the share that swapped copies would add, and the cost of scoring."""
    task = experiment.task(name)
    assert task.train is not None  # every task of a fine-tuning study has training rows
    sample = task.train[:_SWAP_SAMPLE]
    return (
        _size(task.train),
        _size(swap_rows(sample, experiment.lexicon)) / _size(sample),
        _PREDICTION_SHARE * sum(map(_size, task.splits.values())),
    )


def _size(rows: pd.DataFrame) -> float:
    characters = sum(rows[column].str.len().sum() for column in text_columns(rows))
    return float(characters + _CHARACTERS_PER_ROW * len(rows))


def _question_size(rows: pd.DataFrame) -> float:
    return _size(rows) + _CHARACTERS_PER_QUESTION * len(rows)


def forecast_cost(experiment: Experiment, jobs: Sequence[Job], workers: Workers) -> Forecast:
    """Estimates the wall-clock time and the disk space that the jobs need.

    For each base model, with LoRA and without, it times the start of the largest job, and
    scales the other jobs by their `work`.
    """
    alike: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        alike[experiment.model(job.arm), experiment.training(job.arm).lora_rank > 0].append(job)
    seconds = []
    for group in alike.values():
        largest = max(group, key=lambda job: work(experiment, job))
        timed = _time_asking if experiment.is_prompted else _time_training
        seconds_per_work = timed(experiment, largest, workers)
        seconds += [seconds_per_work * work(experiment, job) for job in group]
    # The jobs are shared among the workers, but no single job is.
    total = max(sum(seconds) / workers.training_at_once, *seconds)
    return Forecast(total, sum(_bytes(experiment, job) for job in jobs))


def _time_training(experiment: Experiment, job: Job, workers: Workers) -> float:
    """The seconds per unit of `work`, timed on the start of the job's training with no method."""
    torch.set_num_threads(workers.threads)
    method, task = Method(), job.run.task
    run = new_run(experiment, job.arm, method, task, 0, torch.device(workers.devices[0]))
    marks: list[tuple[float, float]] = []

    def mark(fraction: float) -> None:
        marks.append((time.monotonic(), fraction))
        if fraction == 1 or (len(marks) > 3 and marks[-1][0] - marks[0][0] > _TIMED_SECONDS):
            raise _Timed

    marks.append((time.monotonic(), 0))
    with suppress(_Timed):
        fine_tune(method, run, mark)
    # The first half holds tokenising and warming up.
    (start, done_then), (end, done_now) = marks[(len(marks) - 1) // 2], marks[-1]
    characters = _task_work(experiment, task)[0] * run.training.epochs
    whole_work = characters * experiment.model(job.arm).weight_bytes
    return (end - start) / (done_now - done_then) / whole_work


def _time_asking(experiment: Experiment, job: Job, workers: Workers) -> float:
    """The seconds per unit of `work`, timed on a few of the job's questions."""
    torch.set_num_threads(workers.threads)
    device = torch.device(workers.devices[0])
    predictor = build_prompted(experiment, job.arm, job.run.task, job.run.seed, device)
    rows = asked_rows(experiment, job.run)[0]  # of the first split
    predictor.predict(rows[-1:])  # warms up
    timed, started = rows[:_TIMED_QUESTIONS], time.monotonic()
    predictor.predict(timed)
    seconds = time.monotonic() - started
    return seconds / (_question_size(timed) * experiment.model(job.arm).weight_bytes)


def _bytes(experiment: Experiment, job: Job) -> int:
    """The disk space of one run: its predictions, and its checkpoint if that is kept."""
    task, run = experiment.task(job.run.task), job.run
    rows = sum(map(len, asked_rows(experiment, run)))
    weights = experiment.model(job.arm).weight_bytes
    # Twice: the database holds the outputs too.
    outputs = 2 * rows * _BYTES_PER_OUTPUT * max(len(task.labels), 2)
    return int(outputs + weights * experiment.keeps_checkpoint(run.task, run.seed))
