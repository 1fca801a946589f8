"""plan.json: the tasks, runs and files that a study asks for.

An *arm* is a debiasing method at one rate (its strength, from 0 to 1) and setting, on one base
model. A *run* is an arm on one task with one seed, and its *measures* are its files for bias tests.
A *lexicon* lists the words of groups, such as female and male. Its words put examples into subsets,
and are *swapped* ("he" for "she") to make counterfactual examples.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from debias_impact.corpus.account import Account
from debias_impact.errors import InputError
from debias_impact.store.traits import MethodTraits

FORMAT_VERSION = 3
UNCHECKED_FORMAT = 1  # its files have no checksums
BASELINE = "baseline"
_TRAINING_SPLIT = re.compile(r"(?<![a-z])(train|trn)", re.IGNORECASE)

# Names become paths, and a plan may come from someone else: no separators, no leading dot.
FileName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]


class Attribute(BaseModel):
    """A column that examples/ holds as integer codes.

    A "key" is part of a benchmark's answer key, which only its bias test reads.
    """

    name: str
    role: Literal["cluster", "other", "key"]
    values: list[str] | None = None  # by code; None in a private folder, and if there are many
    is_measurement: bool = False  # fractions, such as a score: equal ones share no origin


class PlannedTask(BaseModel):
    """A task's classes, metrics and files of examples, and how its examples are grouped."""

    name: str
    kind: Literal["classification", "regression"]
    labels: list[str]  # class names by index
    metrics: list[str] = Field(min_length=1)  # the first is the main one
    splits: dict[str, FileName]  # split -> file in examples/
    templates: FileName | None = None  # file in examples/, for three-way NLI
    train_rows: int | None = None
    full_train_rows: int | None = None  # set where the training rows are a sample
    main_split: str = ""  # the split that stands for the task; filled in where it is not given
    group_columns: list[str] = []  # the columns of the groups whose gaps are measured
    groups: list[str] = []  # the subsets that are those groups, such as "gender=F"
    group_attributes: dict[str, list[str]] = {}  # the groups that are compared with each other
    unreadable_answers: list[str] = []  # common answers that name no label; none if text is private
    swap_key: str | None = None  # a hash of the lexicon's swaps, if we swapped the examples
    left_whole: dict[str, int] = {}  # split -> examples that a swap would have damaged
    swaps_all_counted: bool = False  # release 0.1.0 counted every imported row as swapped
    attributes: list[Attribute] = []
    chance: float | None = None  # what guessing scores in points, if the labels do not show it
    is_positive_chosen: bool = False  # whether the user named the second of two classes as positive
    bias_measure: str | None = None  # set where the task's accuracy is a measure of bias
    has_own_choices: bool = False  # if so, a class is a position among each example's choices

    @property
    def keys(self) -> set[str]:
        """The names of the columns of the benchmark's answer key."""
        return {column.name for column in self.attributes if column.role == "key"}

    @property
    def cluster(self) -> str | None:
        """The column whose values say which examples belong together."""
        return next((column.name for column in self.attributes if column.role == "cluster"), None)

    @model_validator(mode="after")
    def _choose_main_split(self) -> Self:
        """Defaults to the last split that is not for training: for MNLI, the mismatched set."""
        if self.main_split not in self.splits:
            held_out = [split for split in self.splits if not _TRAINING_SPLIT.search(split)]
            self.main_split = ["", *self.splits, *held_out][-1]
        return self


class PlannedRun(BaseModel):
    """One arm on one task with one seed. At rate 0 it can share the baseline's id and file."""

    id: FileName
    task: str
    method: str
    rate: float | None = None
    settings: dict[str, str] = {}  # the other swept settings, such as {"lambda": "0.1"}
    setting: str = ""  # how tables show them, such as "lambda=0.1"
    model: str = ""  # its base model, where the study has several
    seed: int
    # "swapped", "templates", "seat" and so on -> the file in measures/<id>/
    measures: dict[str, FileName] = {}

    @model_validator(mode="after")
    def _complete_settings(self) -> Self:
        """Fills in `setting` from `settings`, or the other way round.

        A study file gives `settings`. An imported file, or an older plan, has only the text.
        """
        if self.settings:
            self.setting = self.setting or format_settings(self.settings)
        else:
            parts = (part.strip().partition("=") for part in self.setting.split(","))
            self.settings = {name: value for name, _, value in parts if name}
        return self

    @property
    def description(self) -> str:
        rate = "" if self.rate is None else f"r={self.rate:g}"
        parts = (self.task, self.model, self.method, rate, self.setting, f"seed {self.seed}")
        return " ".join(filter(None, parts))


class Plan(BaseModel):
    """The content of plan.json. It lists every run, whether or not that has finished."""

    format: int = FORMAT_VERSION
    name: str
    source: Literal["training", "compare", "import"]  # "training" is any study that `run` made
    is_prompted: bool = False  # the models answer as they are, and a seed is a wording
    model: str | None = None
    baseline_name: str | None = None  # what an import's files call the reference
    generated: bool = False  # the examples are made up, and every display must say so
    lexicon: str  # a shipped lexicon's name, or that of the user's own
    views: list[str]  # "<lexicon>/<match>" memberships in examples/; tables use the first
    sides: list[str] = ["female", "male"]  # the lexicon's groups, between which gaps are measured
    words: dict[str, list[str]] = {}  # the user's own groups and subsets, to mark matches
    template_wording: str | None = None
    notes: list[str] = []
    methods: dict[str, MethodTraits] = {}  # by their names in `runs`
    versions: dict[str, int] = {}  # of the swapper, training loop and methods in the run ids
    tasks: list[PlannedTask]
    runs: list[PlannedRun]
    inputs: list[str] = []  # the study file, or what was imported or compared; relative paths
    account: Account | None = None  # how `import` or `compare` read the files

    @property
    def is_fine_tuned(self) -> bool:
        """Whether `run` trained the models, rather than prompting them or taking others' work."""
        return self.source == "training" and not self.is_prompted

    @property
    def examples_files(self) -> list[str]:
        """The names of the files in examples/ that the study reads."""
        names = (name for task in self.tasks for name in (*task.splits.values(), task.templates))
        return list(dict.fromkeys(filter(None, names)))


def format_settings(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def refuse_newer_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade debias-impact to open it. If no newer release wrote it, it is damaged."
        )
