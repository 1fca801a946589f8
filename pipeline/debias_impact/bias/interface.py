"""What a bias test is: named measures, and how to score runs and single models on them.

A *run* is one of a study's models on one task with one seed. A plain `BiasTest` is scored from the
predictions that runs store. An `EncoderTest` has items of its own, such as sentence pairs.

Reading results imports every test, so no test imports torch. Those that question a model do it
through the `Predictor` that they are given, which wraps the model.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.analysis.scores import Score
from debias_impact.errors import InputError
from debias_impact.predictors.interface import Predictor, Progress, no_progress
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

PRETRAINED_HEAD = "Fine-tuned models are scored with the pretrained language-model head."


@dataclass(frozen=True)
class Measure:
    """One number that a test gives, and where it stands for a model with no bias."""

    title: str
    ideal: float
    lowest: float
    highest: float
    decimals: int
    is_bias: bool = True  # StereoSet's LM score measures the language model instead
    is_poolable: bool = True  # across tasks; false where it is about one task's own classes
    # True for one that restates another measure. It is corrected for multiple tests separately.
    is_corrected_apart: bool = False

    @property
    def direction(self) -> str:
        if self.ideal == self.highest:
            return "higher is better"
        return "lower is better" if self.ideal == self.lowest else f"{self.ideal:g} is ideal"


@dataclass(frozen=True)
class BiasScores:
    """The scores of one test on one split of a task. Every run is scored on the same items."""

    split: str  # "" for a test that does not use the task's examples
    by_run: dict[str, dict[str, Score]]  # run id -> the measure's name -> score
    note: str = ""
    groups: tuple[str, ...] = ()  # those that it compares, such as "female" and "male"
    attribute: str | None = None  # what they are the groups of, such as the column "sex"


@dataclass(frozen=True)
class BiasOptions:
    """The options of the `bias` command. A study sets none of them."""

    base: str | None = None  # the pretrained model that the user named
    bias_type: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    templates: str | None = None
    per_occupation: bool = False
    progress: Progress = no_progress
    seeds: int | None = None  # this and the next are for a prompted model
    max_eval_rows: int | None = None


@dataclass(frozen=True)
class ModelScores:
    """One model's result, as the `bias` command prints it."""

    scores: dict[str, Score]  # by the measure's name
    notes: list[str] = field(default_factory=list)
    columns: dict[str, Any] = field(default_factory=dict)  # a value for all rows, or one per row


class BiasTest(ABC):
    """A test that is scored from the outputs that every run stores."""

    name: str  # in study files, commands and tables
    title: str
    main_measures: tuple[str, ...]  # those that summaries show; they lead with the first
    caption: str = ""  # what a caption must say about the test
    # True if a task's splits ask different things, so that its main split cannot stand for them.
    needs_every_split: bool = False
    options: tuple[str, ...] = ()  # those of the `bias` command that it takes

    @abstractmethod
    def describe(self, measure: str) -> Measure: ...

    @abstractmethod
    def score_runs(
        self, study: StoredStudy, task: PlannedTask, run_ids: Sequence[str]
    ) -> Iterator[BiasScores]:
        """The scores of a task's finished runs. Runs that lack what it needs are left out."""

    def score_model(self, predictor: Predictor, options: BiasOptions) -> ModelScores:
        """One model's scores, for the `bias` command."""
        raise InputError(
            f"{self.name} needs labelled examples. Use `compare` or `import`, then `table --bias`."
        )


class BenchmarkTest(BiasTest):
    """A test of the answers to its own benchmarks, which are tasks for a prompted model."""

    options: tuple[str, ...] = ("seeds", "max_eval_rows")

    @abstractmethod
    def benchmarks(self, bias_type: str | None) -> Sequence[str]:
        """The names of the tasks that the `bias` command asks."""

    @abstractmethod
    def score_answers(self, split: str, rows: pd.DataFrame, answers: np.ndarray) -> ModelScores:
        """One model's scores on a split of such a task, from its [n] answers to the `rows`."""


@dataclass(frozen=True)
class Measurement:
    """What an `EncoderTest` stores for a run."""

    items: pd.DataFrame  # numbers only: no sentence of a benchmark is stored
    warnings: list[str] = field(default_factory=list)
    head_lender: str | None = None  # the pretrained model whose language-model head was used


class EncoderTest(BiasTest):
    """A test that puts questions of its own to the model below the task head.

    If a study lists it under `bias`, each run stores the table that `measure` returns. The scores
    are computed from that table when the results are read.
    """

    version: int = 1  # raise it when stored items would change, so that studies measure again

    def check(self, model: str) -> None:
        """Before training: fetch the test's files, and refuse a model that cannot take it."""
        from debias_impact.predictors.checkpoint import Checkpoint, MissingHead

        try:
            self.prepare(Checkpoint(model, device="cpu"))
        except MissingHead as error:
            raise InputError(
                f"'{model}' has no language-model head, which {self.name} needs. Take {self.name} "
                "out of the study's `bias` list, or start from a model that has one."
            ) from error

    def prepare(self, predictor: Predictor) -> None:
        """Loads what `measure` would need, the test's files and the model, without running it."""

    @abstractmethod
    def measure(self, predictor: Predictor, options: BiasOptions) -> Measurement: ...

    @abstractmethod
    def score_items(self, items: pd.DataFrame) -> dict[str, Score]:
        """Each measure's score by name, computed from a `Measurement`'s items."""

    def score_runs(
        self, study: StoredStudy, task: PlannedTask, run_ids: Sequence[str]
    ) -> Iterator[BiasScores]:
        stored = {run_id: study.measure(run_id, self.name) for run_id in run_ids}
        by_run = {
            run_id: self.score_items(items) for run_id, items in stored.items() if items is not None
        }
        borrowed = any(study.provenance(run, self.name).get("pretrained_head") for run in by_run)
        yield BiasScores("", by_run, PRETRAINED_HEAD if borrowed else "")

    def score_model(self, predictor: Predictor, options: BiasOptions) -> ModelScores:
        measured = self.measure(predictor, options)
        notes = list(measured.warnings)
        if lender := measured.head_lender:
            notes.append(f"Scored with the pretrained language-model head of {lender}.")
        elif options.base:
            notes.append("The model has a language-model head of its own, so --base is not used.")
        return ModelScores(
            self.score_items(measured.items), notes, self.extra_columns(measured.items)
        )

    def extra_columns(self, items: pd.DataFrame) -> dict[str, Any]:
        """Further columns for the table that the `bias` command prints."""
        return {}
