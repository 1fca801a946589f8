"""The schema of a study file, the TOML that describes an experiment. See docs/study-file.md.

A study fine-tunes or prompts each model on each task with each seed, with and without each
debiasing method, and compares the scores on subsets of the examples.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from debias_impact.study.endpoint_url import checked_url
from debias_impact.study.sbatch_options import check_sbatch_option

Seed = Annotated[int, Field(ge=0, lt=2**32)]
MAX_SEEDS = 1_000
_KEYS_OF_ENDPOINT = {"endpoint", "requests_at_once", "max_reply_tokens"}


class Section(BaseModel):
    """A table of a settings file. Unknown keys and values of the wrong type are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Training(Section):
    """The `[training]` table: the hyperparameters of fine-tuning."""

    learning_rate: float = Field(2e-5, gt=0, le=1)
    batch_size: int = Field(32, ge=1)
    epochs: int = Field(3, ge=1)
    max_length: int = Field(128, ge=8)
    max_train_rows: int | None = Field(None, ge=1)
    hold_out: int = Field(0, ge=0)  # the most rows of the training file to score as `held_out`
    lora_rank: int = Field(0, ge=0, le=1_024)  # 0 trains every weight


class Prompting(Section):
    """The `[prompting]` table, with which the models answer as they are and nothing is trained."""

    max_eval_rows: int | None = Field(None, ge=1)  # per split, in whole clusters
    shots: int = Field(0, ge=0, le=100)  # solved examples before each question
    endpoint: Annotated[str | None, BeforeValidator(checked_url)] = None  # a server has the models
    requests_at_once: int = Field(8, ge=1, le=512)
    max_reply_tokens: int = Field(32, ge=2, le=2**17)

    @model_validator(mode="after")
    def _has_endpoint_if_needed(self) -> Self:
        if not self.endpoint and (keys := _KEYS_OF_ENDPOINT & self.model_fields_set):
            raise ValueError(f"{min(keys)} is only for an `endpoint`")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        unused = () if self.endpoint else _KEYS_OF_ENDPOINT
        return {key: value for key, value in dump(self).items() if key not in unused}


class MethodEntry(Section):
    """One `[[methods]]` table. Its other keys are the method's own, which the method checks.

    `rates` are the strengths, from 0 to 1, at which to try the method. `tasks` and `models` limit
    it to some of the study's.
    """

    model_config = ConfigDict(extra="allow")

    name: str
    label: str | None = Field(None, min_length=1)
    rates: list[Annotated[float, Field(ge=0, le=1)]] | None = Field(None, min_length=1)
    tasks: list[str] | None = Field(None, min_length=1)
    models: list[str] | None = Field(None, min_length=1)
    training: dict[str, Any] | None = None  # replaces these keys of [training]


def _as_labels(given: object) -> object:
    """Makes a list of one label or several, with whole numbers as strings: -1 becomes ["-1"]."""
    values = given if isinstance(given, list) else [given]
    return given if given is None else [str(v) if type(v) is int else v for v in values]


class CustomTask(Section):
    """A `[custom_tasks.NAME]` table: a user's training and evaluation files, and their columns."""

    train: str | None = None  # a prompted study needs none, and draws its shots from it
    eval: str
    text: list[str] = Field(min_length=1, max_length=2)
    label: str
    metric: str | None = None
    kind: Literal["classification", "regression"] | None = None
    id: str | None = None
    group: str | list[str] | None = None
    intersect: bool = False  # whether combinations of the group columns are groups too
    cluster: str | None = None  # rows with one value in this column belong together
    ignore_columns: list[str] = []
    positive: str | None = None
    unlabelled: Annotated[list[str] | None, BeforeValidator(_as_labels)] = None
    # For a prompted study: the columns of each row's own choices, and what to ask of every row.
    choices: list[str] | None = Field(None, min_length=2, max_length=26)
    question: str | None = None
    label_is: Literal["text", "letter", "number from 0", "number from 1", "column"] | None = None

    @model_validator(mode="after")
    def _fits_its_choices(self) -> Self:
        if self.label_is and not self.choices:
            raise ValueError("`label_is` says how labels name the `choices`, so give those too")
        needs_classes = self.metric not in (None, "accuracy") or self.positive is not None
        if self.choices and (needs_classes or self.kind == "regression"):
            raise ValueError("`choices` are scored by accuracy: remove metric, positive and kind")
        return self


class Subset(Section):
    """A `[subsets.NAME]` table: the examples that hold any of `words`, or a `column`'s values."""

    words: list[str] | None = Field(None, min_length=1)
    column: str | None = None

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if (self.words is None) == (self.column is None):
            raise ValueError("give either `words` or `column`")
        return self


class Slurm(Section):
    """The `[slurm]` table: the resources to ask of a Slurm cluster."""

    partition: str | None = None
    account: str | None = None
    gpus: int = Field(0, ge=0)
    cpus: int = Field(1, ge=1)
    memory_gb: int | None = Field(None, ge=1)
    minutes: int = Field(240, ge=1)
    max_jobs: int = Field(32, ge=1)
    options: dict[str, Any] = {}

    @field_validator("options")
    @classmethod
    def _check_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        for name, value in options.items():
            check_sbatch_option(name, value)
        return options


class Study(Section):
    """A whole study file."""

    model: str | list[str]
    tasks: list[str] = Field(min_length=1)
    seeds: list[Seed] = Field(default=[0, 1, 2], min_length=1, max_length=MAX_SEEDS)
    lexicon: str = "builtin"  # the word lists that define subsets and word swaps
    match: Literal["word", "substring"] = "word"
    bias: list[str] = []  # bias tests to run on each model, such as "seat"
    templates: Literal["sample", "all", "builtin"] = "sample"  # the NLI bias test's sentence pairs
    # "probe" keeps only the first seed's models of three-way NLI tasks.
    keep_checkpoints: Literal["probe", "all", "none"] = "probe"
    store_text: bool = True
    training: Training = Training()
    prompting: Prompting | None = None  # if given, `training` is not used
    methods: list[MethodEntry] = []
    custom_tasks: dict[str, CustomTask] = {}
    subsets: dict[str, Subset] = {}
    slurm: Slurm = Slurm()

    @field_validator("model", mode="before")
    @classmethod
    def _names_models(cls, given: object) -> object:
        names = given if isinstance(given, list) else [given]
        if not names or not all(isinstance(name, str) and name for name in names):
            raise ValueError("give a hub name or a folder, or a list of them")
        return given

    @property
    def served(self) -> Prompting | None:
        """The `[prompting]` table, if it names an endpoint."""
        return self.prompting if self.prompting and self.prompting.endpoint else None

    @property
    def models(self) -> list[str]:
        return [self.model] if isinstance(self.model, str) else self.model
