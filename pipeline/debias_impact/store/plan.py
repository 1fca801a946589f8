"""plan.json: the tasks, arms, seeds and files that a study asks for."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

FORMAT_VERSION = 1
BASELINE = "baseline"

# Names become paths, and a plan may come from someone else: no separators, no leading dot.
FileName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]


class PlannedTask(BaseModel):
    name: str
    kind: Literal["classification", "regression"]
    labels: list[str]  # class names by index
    metrics: list[str] = Field(min_length=1)  # the first is the main one
    splits: dict[str, FileName]  # split -> file in examples/
    templates: FileName | None = None  # file in examples/, for three-way NLI
    train_rows: int | None = None
    full_train_rows: int | None = None  # set where the training rows are a sample


class PlannedRun(BaseModel):
    """One arm and seed of a task. Entries share an id where they share a result (rate 0)."""

    id: FileName
    task: str
    method: str
    rate: float | None = None
    setting: str = ""  # other swept values, such as "lambda=0.1"
    seed: int
    measures: dict[
        str, FileName
    ] = {}  # "swapped", "templates", "seat"... -> file in measures/<id>/

    @property
    def description(self) -> str:
        rate = "" if self.rate is None else f"r={self.rate:g}"
        parts = (self.task, self.method, rate, self.setting, f"seed {self.seed}")
        return " ".join(filter(None, parts))


class Plan(BaseModel):
    format: int = FORMAT_VERSION
    name: str
    source: Literal["training", "compare", "import"]
    model: str | None = None
    generated: bool = False  # the examples are made up, and every display must say so
    lexicon: str  # "builtin", "kaneko" or the name of the user's own
    views: list[str]  # "<lexicon>/<match>" memberships in examples/; tables use the first
    words: dict[str, list[str]] = {}  # the user's own groups and subsets, to mark matches
    template_wording: str | None = None
    notes: list[str] = []
    tasks: list[PlannedTask]
    runs: list[PlannedRun]
