"""What a debiasing method is: hooks that are called while one run is fine-tuned or prompted.

A *run* is one model with one method, on one task with one seed. Its *lexicon* has the words of each
group, such as female and male, and the pairs to swap, such as "she" and "he". Built-in methods and
users' plug-ins both subclass `Method`. `fine_tuning.py` calls the hooks of training.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from debias_impact.corpus.task import Task
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.lexicon.swapping import swap_rows
from debias_impact.predictors.local_model import LocalModel
from debias_impact.predictors.respondent import Respondent
from debias_impact.store.traits import MethodTraits
from debias_impact.study.settings import Training
from debias_impact.training.classifier import Classifier, ForwardPass
from debias_impact.training.head import HeadInput
from debias_impact.training.models import ModelSource
from debias_impact.training.tokens import Batch

TRAINING_HOOKS = (
    "configure",
    "change_data",
    "prepare_model",
    "parameters",
    "start_epoch",
    "extra_loss",
    "finish",
)
PROMPTING_HOOKS = ("write_instruction", "prepare_prompted")


@dataclass
class PromptedRun:
    """What a method may read and change before a prompted model is asked its questions."""

    task: Task
    lexicon: Lexicon
    seed: int
    respondent: Respondent  # the model that will answer
    report: dict[str, float | int | str] = field(default_factory=dict)  # stored with the run
    warnings: list[str] = field(default_factory=list)  # shown beside its results

    @property
    def model(self) -> Any:
        """The transformers model, loaded for this run alone."""
        return self._local.model

    @property
    def tokenizer(self) -> Any:
        return self._local.tokenizer

    @property
    def _local(self) -> LocalModel:
        if not isinstance(self.respondent, LocalModel):
            raise InputError("The method needs the model's weights, which an endpoint hides.")
        return self.respondent


@dataclass
class Run:
    """What a method may read and change while one run is fine-tuned."""

    task: Task
    rows: pd.DataFrame  # the training rows, as `change_data` left them
    lexicon: Lexicon
    seed: int
    training: Training
    classifier: Classifier  # `.model` is the transformers model
    precision: torch.dtype = torch.float32
    report: dict[str, float | int | str] = field(default_factory=dict)  # stored with the run
    warnings: list[str] = field(default_factory=list)  # shown beside its results
    pretrained: ModelSource | None = None  # the model that it starts from

    @cached_property
    def head(self) -> HeadInput:
        """The task head's input. The first use puts a hook on the head."""
        return HeadInput(self.classifier)

    def swap(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Counterfactual copies of the rows, with each lexicon word swapped for its partner.

        Rows that swapping leaves unchanged are dropped. The rest keep their index and other
        columns.
        """
        return swap_rows(rows, self.lexicon)

    def forward(self, rows: pd.DataFrame, *, token_states: bool = False) -> ForwardPass:
        """A further forward pass, for `extra_loss`: with dropout and gradients."""
        return self.classifier.forward(self.classifier.batch(rows), token_states=token_states)


@dataclass(frozen=True)
class Step:
    """One training batch after its forward pass."""

    positions: np.ndarray  # [rows], into `run.rows`
    batch: Batch
    labels: Tensor  # [rows]
    logits: Tensor  # [rows, classes], or [rows, 1] for a regression
    token_states: list[Tensor]  # with `wants_token_states`: per layer, [tokens, width]


class Method(BaseModel):
    """The base class of debiasing methods. With no hook overridden, it is the baseline.

    Annotated attributes are settings. State goes in attributes that start with an underscore.
    """

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    title: ClassVar[str] = ""  # in figures; by default, its name in the study
    summary: ClassVar[str] = ""  # one sentence on what it does, for the app
    acts_at_head: ClassVar[bool] = False  # True if bias tests below the task head cannot see it
    version: ClassVar[int] = 1  # raise it to have its runs made again
    wants_token_states: ClassVar[bool] = False  # True fills `Step.token_states`
    wants_head: ClassVar[bool] = False  # True keeps `run.head.latest` up to date in training

    @classmethod
    def defaults_for(cls, lexicon: Lexicon) -> dict[str, object]:
        """Defaults of settings that depend on the lexicon. The study file's values win."""
        return {}

    @classmethod
    def defaults_for_model(cls, config: Any) -> dict[str, object]:
        """Settings that a model with this transformers config gets, unless the study gives them."""
        return {}

    def has_own_hook(self, *hooks: str) -> bool:
        """Whether the method has code of its own for any of these hooks."""
        return any(getattr(type(self), hook) is not getattr(Method, hook) for hook in hooks)

    def renamed_as(self) -> tuple[str, MethodTraits] | None:
        """Another name and title for tables, if its settings make it another method."""
        return None

    def controlled_method(self) -> str | None:
        """The built-in method for which this one is the control, as a placebo is for a drug."""
        return None

    def word_lists(self, lexicon: Lexicon) -> object:
        """The parts of the lexicon that the method reads: by default, all of it.

        They are hashed into the run's id, so that editing them has the run made again.
        """
        return lexicon.swap_key, {name: sorted(words) for name, words in lexicon.groups.items()}

    def check(self, lexicon: Lexicon) -> None:
        """Raise InputError if the method cannot work. Called before any run starts."""

    def encoder(self) -> str | None:
        """A model to start from in place of the study's."""
        return None

    def configure(self, config: Any) -> None:
        """Edit the transformers config, before the model is built from it."""

    def change_data(self, rows: pd.DataFrame, run: Run) -> pd.DataFrame:
        """The rows to train on. A `weight` column scales each row's task loss."""
        return rows

    def prepare_model(self, run: Run) -> None:
        """Change the model before the task loss sees it."""

    def parameters(self) -> Iterable[Tensor]:
        """The method's own weights, to be trained along with the model's."""
        return ()

    def start_epoch(self, run: Run) -> None:
        """Called before each pass over the data."""

    def extra_loss(self, step: Step, run: Run) -> Tensor | None:
        """A scalar to add to the task loss."""
        return None

    def finish(self, run: Run) -> None:
        """Called after training. Every score and bias test sees the model as this leaves it."""

    def write_instruction(self) -> str:
        """In a prompted study: the system message, or else the text before each question."""
        return ""

    def prepare_prompted(self, run: PromptedRun) -> None:
        """In a prompted study: edit or hook `run.model`, before any question is asked."""


class UsesNoLexicon(Method):
    """A method whose runs stay valid when the study's lexicon changes."""

    def word_lists(self, lexicon: Lexicon) -> object:
        return None
