"""A study folder of made-up outputs, of any size and in the real format.

It has a planted truth: CDA costs `effect` x its rate, four times that on the female subset;
dropout costs `effect` everywhere; the placebo and the adversarial sweep cost nothing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from debias_impact.corpus.glue import GLUE
from debias_impact.corpus.task import NLI_LABELS, is_three_way_nli
from debias_impact.corpus.templates import WORDING, load_templates
from debias_impact.files import digest
from debias_impact.store.arms import BASELINE_ARM, Arm
from debias_impact.store.examples import examples_file_name, examples_table, write_examples
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import outputs_table, write_table
from debias_impact.store.plan import Plan, PlannedRun, PlannedTask
from debias_impact.store.templates import templates_table

ARMS = (
    *(Arm("cda", rate) for rate in (0.25, 0.5, 1.0)),
    Arm("placebo", 1.0),
    Arm("dropout"),
    *(Arm("adversarial", None, f"lambda={value}") for value in (0.1, 1.0)),
)
VIEWS = ["builtin/word", "builtin/substring"]
# A sentence is one choice from each part: (text, swapped text, probability).
_PARTS = {
    "female": ("She said that", "He said that", 0.08),
    "male": ("his friend", "her friend", 0.16),
    "occupation": ("met a nurse", "met a nurse", 0.12),
}
_OTHERWISE = {"female": "It seems that", "male": "a friend", "occupation": "met a cat"}
_PLACES = ("in town", "at home", "by a river", "on a train", "at school")


@dataclass(frozen=True)
class Shape:
    """A task that is not one of GLUE's."""

    labels: tuple[str, ...] = ("billing", "delivery", "refund", "other")
    metrics: tuple[str, ...] = ("macro_f1", "accuracy", "recall")
    splits: tuple[str, ...] = ("eval",)
    texts: tuple[str, ...] = ("body",)


def write_study(
    path: Path,
    tasks: Sequence[str] = ("cola", "mnli", "mrpc", "stsb"),
    arms: Sequence[Arm] = ARMS,
    seeds: int = 3,
    rows: int | Mapping[str, int] = 400,
    *,
    effect: float = 0.03,
    store_text: bool = True,
    missing: Callable[[PlannedRun], bool] = lambda run: False,
    template_copies: int = 1,
    views: Sequence[str] = VIEWS,
    models: Sequence[str] = ("",),
) -> StudyFolder:
    """Tasks take GLUE's names, labels and metrics; any other name is a task with four classes.

    `rows` is per split. Runs for which `missing` holds are planned and not written; calling again
    without it adds them.
    """
    folder, planned_tasks, planned_runs = StudyFolder(Path(path)), [], []
    for name in tasks:
        size = rows if isinstance(rows, int) else rows[name]
        task = _Task(name, size, template_copies)
        planned_tasks.append(task.write_examples(folder, views, store_text))
        for model, plain_arm in product(models, (BASELINE_ARM, *arms)):
            arm = plain_arm._replace(model=model)
            for seed in range(seeds):
                run = task.plan_run(arm, seed)
                planned_runs.append(run)
                if not missing(run) and not folder.is_done(run):
                    task.write_run(folder, run, effect)
    plan = Plan(
        name=folder.root.name,
        source="training",
        model=None if any(models) else "synthetic",
        generated=True,
        lexicon="builtin",
        views=list(views),
        template_wording=WORDING,
        tasks=planned_tasks,
        runs=planned_runs,
    )
    folder.write_plan(plan)
    return folder


def _random(*key: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(key), 16))


class _Split:
    def __init__(self, task: str, name: str, size: int, classes: int) -> None:
        self.name, self.classes, random = name, classes, _random(task, name)
        self.labels = random.integers(0, classes or 26, size) / (1 if classes else 5)
        self.labels = self.labels.astype(np.int64) if classes else self.labels
        self.ease = random.standard_normal(size, np.float32)
        self.masks = {subset: random.random(size) < part[2] for subset, part in _PARTS.items()}
        self.masks["none"] = ~np.any(list(self.masks.values()), axis=0)
        self.places = random.integers(0, len(_PLACES), size)
        self.swappable = np.flatnonzero(self.masks["female"] | self.masks["male"])

    def rows(self, is_pair: bool, swapped: bool = False) -> pd.DataFrame:
        ids = pd.Series(np.arange(len(self.labels))).astype("str")
        text = pd.Series(pd.array(_PLACES, "str")[self.places]) + ", day " + ids + "."
        for subset, part in reversed(_PARTS.items()):
            choices = pd.array([_OTHERWISE[subset], part[swapped]], "str")
            text = pd.Series(choices[self.masks[subset].astype(int)]) + " " + text
        rows = pd.DataFrame({"id": ids, "label": self.labels, "text": text})
        rows = rows.assign(text_pair="Two friends met.") if is_pair else rows
        return rows.iloc[self.swappable] if swapped else rows

    def outputs(self, random: np.random.Generator, cost: np.ndarray, luck: float) -> np.ndarray:
        """[n, classes] probabilities that are right about four times in five, or [n, 1] values."""
        size = len(self.labels)
        noise = 0.4 * random.standard_normal(size, np.float32)
        if not self.classes:
            return (self.labels + (self.ease + noise) * (0.8 - luck + 4 * cost))[:, None]
        margin = 0.9 + self.ease + noise + luck - 4 * cost
        logits = np.full((size, self.classes), -2, np.float32)
        logits[np.arange(size), (self.labels + 1) % self.classes] = 0
        logits[np.arange(size), self.labels] = margin
        return _softmax(logits)


def model_outputs_table(split: str, rows: np.ndarray, outputs: np.ndarray) -> pa.Table:
    """The stored table for a model's [n, classes] probabilities, or [n, 1] regression values."""
    if outputs.shape[1] == 1:
        return outputs_table(split, rows, outputs[:, 0])
    # The label is taken before rounding to 16 bits, which could tie two classes.
    return outputs_table(split, rows, outputs.argmax(axis=1), outputs.astype(np.float16))


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits)
    return weights / (weights @ np.ones((logits.shape[1], 1), weights.dtype))


class _Task:
    def __init__(self, name: str, size: int, template_copies: int) -> None:
        self.name, self.shape = name, GLUE.get(name, Shape())
        classes = len(self.shape.labels)
        self.splits = [_Split(name, split, size, classes) for split in self.shape.splits]
        self.templates = None
        if is_three_way_nli(self.shape.labels):
            copies = [load_templates("builtin")] * template_copies
            self.templates = pd.concat(copies, ignore_index=True)

    def write_examples(
        self, folder: StudyFolder, views: Sequence[str], store_text: bool
    ) -> PlannedTask:
        files, is_pair = {}, len(self.shape.texts) == 2
        for name, table in self._example_tables(views, is_pair, store_text):
            files[name] = examples_file_name(table)
            write_examples(folder, [(files[name], table)])
        return PlannedTask(
            name=self.name,
            kind="classification" if self.shape.labels else "regression",
            labels=list(self.shape.labels),
            metrics=list(self.shape.metrics),
            templates=files.pop("templates", None),
            splits=files,
            train_rows=1_000,
        )

    def _example_tables(
        self, views: Sequence[str], is_pair: bool, store_text: bool
    ) -> Iterator[tuple[str, pa.Table]]:
        for split in self.splits:
            # As a substring, "he" is in most sentences.
            wide = {
                "male": split.masks["male"] | (split.places > 0),
                "none": split.masks["none"] & (split.places == 0),
            }
            membership = {
                view: split.masks | (wide if "substring" in view else {}) for view in views
            }
            rows, swapped = split.rows(is_pair), split.rows(is_pair, swapped=True)
            yield split.name, examples_table(rows, membership, swapped, store_text=store_text)
        if self.templates is not None:
            yield "templates", templates_table(self.templates, store_text)

    def plan_run(self, arm: Arm, seed: int) -> PlannedRun:
        trained = arm.baseline if arm.rate == 0 else arm
        run_id = digest(self.name, [*trained[:3], *filter(None, [arm.model])], seed)
        measures = ["swapped", *(["templates"] if self.templates is not None else [])]
        files = {measure: f"{measure}.parquet" for measure in measures}
        return PlannedRun(id=run_id, task=self.name, seed=seed, measures=files, **arm._asdict())

    def write_run(self, folder: StudyFolder, run: PlannedRun, effect: float) -> None:
        random = _random(run.id)
        rate = (run.rate or 0) * (run.method == "cda")
        luck, tables, swapped = 0.01 * random.standard_normal(), [], []
        for split in self.splits:
            cost = effect * (rate * (1 + 3 * split.masks["female"]) + (run.method == "dropout"))
            outputs = split.outputs(random, cost, luck)
            tables.append(model_outputs_table(split.name, np.arange(len(outputs)), outputs))
            moved = outputs[split.swappable]
            shift = (0.5 - 0.4 * rate) * random.standard_normal(moved.shape, np.float32)
            moved = _softmax(np.log(moved) + shift) if split.classes else moved + shift
            swapped.append(model_outputs_table(split.name, split.swappable, moved))
        write_table(folder.measure_path(run, "swapped"), pa.concat_tables(swapped))
        if self.templates is not None:
            logits = random.standard_normal((len(self.templates), 3), np.float32)
            logits[:, NLI_LABELS.index("neutral")] += rate
            answers = model_outputs_table("templates", np.arange(len(logits)), _softmax(logits))
            write_table(folder.measure_path(run, "templates"), answers)
        provenance = run.model_dump(include={"id", "task", "method", "seed"})
        provenance |= {"model": "synthetic", "device": "cpu", "seconds": 1.0, "warnings": []}
        write_table(folder.run_path(run.id), pa.concat_tables(tables), provenance)
