"""Scoring a study's runs into *cells*, from which the tables of results are computed.

A cell is all the runs of one task and base model, scored by one metric on one subset or by one bias
measure, with the jackknife covariance between them. A *run* is one seed of an *arm*: a debiasing
method at one strength (rate) and setting, or the baseline. Every comparison of arms is a
*contrast*, a weighted sum of a cell's scores. A *view* is a lexicon and a kind of matching, which
together define the subsets. A split's `links` say which of its examples other tasks have too, so
that pooled intervals count them once.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from debias_impact.analysis.jackknife import Jackknife, RunScores
from debias_impact.analysis.metrics import Metric
from debias_impact.bias.interface import BiasTest, Measure
from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.evaluation.health import Health
from debias_impact.evaluation.pairing import ArmRuns
from debias_impact.evaluation.shared_examples import Links
from debias_impact.evaluation.split_runs import SplitRuns, run_positions
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.arms import Arm
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

Views = Mapping[str, Mapping[str, np.ndarray]]  # view -> subset -> [n] mask


class Panel(NamedTuple):
    """The arms of a cell from which the variance between seeds is estimated.

    Each has a run for all of the given seeds. None of those runs has collapsed (one answer to
    nearly every example) or failed (a score far below the other seeds').
    """

    rows: dict[Arm, int]
    deviations: np.ndarray  # [arms, seeds]: each run's score minus its arm's mean
    floors: np.ndarray  # [arms, arms]: the covariance between seeds that single examples cause


@dataclass(frozen=True, eq=False)
class Cell:
    """The scores of one task's runs on the same examples, with each run's arm and seed."""

    task: str
    split: str
    is_main_split: bool
    arms: ArmRuns
    positions: dict[str, int]  # run id -> position in the scores
    scores: RunScores
    gaps: RunScores | None  # the excess: the scores minus those on the whole set
    why_undefined: str | None  # what to say of a contrast that has no value
    health: Health
    shares_items: bool  # a bias test with items of its own, the same for every task
    links: Links | None = field(default=None, kw_only=True)  # if other tasks share its examples
    is_every_example: bool = field(default=False, kw_only=True)  # a subset with no excess to test
    # Every contrast in the cell asks for the same panel, and making it is most of their cost.
    _panels: dict[object, Panel] = field(default_factory=dict, init=False)

    @classmethod
    def of_split(
        cls, split: SplitRuns, metric: Metric, labels: np.ndarray, /, **fields: Any
    ) -> Self:
        """A cell of the split's runs, scored by a task metric on examples with these [n] labels."""
        return cls(
            task=split.task.name,
            split=split.name,
            is_main_split=split.is_main,
            arms=split.arms,
            positions=split.positions,
            why_undefined=metric.why_undefined(labels) or metric.why_no_score,
            health=split.health,
            shares_items=False,
            **fields,
        )

    def runs(self, arms: Sequence[Arm], seeds: Sequence[int]) -> np.ndarray:
        """[arms, seeds] positions in the scores."""
        return np.array([[self.positions[self.arms[a][s].id] for s in seeds] for a in arms])

    def panel(self, seeds: Sequence[int], of: Literal["scores", "gaps"]) -> Panel:
        """The panel for these seeds, of the scores or of their excess over the whole set's."""
        if (key := (of, *seeds)) not in self._panels:
            scores: RunScores = getattr(self, of)
            sound = {
                arm: [self.positions[runs[seed].id] for seed in seeds]
                for arm, runs in self.arms.items()
                if arm.rate != 0  # those are the baseline's runs again
                and all(seed in runs and self.health.is_sound(runs[seed].id) for seed in seeds)
            }
            runs = np.array(list(sound.values()), np.intp).reshape(len(sound), len(seeds))
            is_defined = np.isfinite(scores.values[runs]).all(axis=1)
            arms, runs = compress(sound, is_defined), runs[is_defined]
            values = scores.values[runs]
            deviations = values - values.mean(axis=1, keepdims=True)
            rows = {arm: row for row, arm in enumerate(arms)}
            self._panels[key] = Panel(rows, deviations, scores.floors(runs))
        return self._panels[key]


@dataclass(frozen=True, eq=False)
class TaskCell(Cell):
    """A task metric on a subset."""

    view: str
    metric: str
    subset: str
    is_main_metric: bool


@dataclass(frozen=True, eq=False)
class BiasCell(Cell):
    """One measure of a bias test. Its arms hold only the runs that have that measure."""

    test: BiasTest
    name: str
    note: str
    groups: tuple[str, ...]  # those that it compares
    is_poolable: bool  # whether its scale means the same in other tasks
    attribute: str | None = None  # what `groups` are the groups of

    @property
    def measure(self) -> Measure:
        return self.test.describe(self.name)


def task_cells(
    split: SplitRuns, views: Views, metrics: Sequence[str], links: Links | None = None
) -> Iterator[TaskCell]:
    """A cell for each metric and each subset of each view.

    `links` is needed only to combine the cells with those of other tasks.
    """
    for name in metrics:
        metric, rows = split.metric(name)
        labels = split.labels[rows]
        if not len(labels):  # the recall of a class that is only ever predicted
            continue
        is_main = name == split.metrics[0]
        own_links = links.of_rows(rows) if links and is_main else None
        clusters = None if split.clusters is None else split.clusters[rows]
        answers = split.answers(metric)[:, rows]
        jackknife = Jackknife(metric, labels, answers, clusters, keep_shifts=own_links is not None)
        scored: dict[bytes, tuple[RunScores, RunScores]] = {}  # views share most of their subsets
        for view, subsets in views.items():
            for subset, whole_mask in subsets.items():
                mask = whole_mask[rows]
                members = np.packbits(mask).tobytes()
                if subset != ALL and members not in scored:
                    scored[members] = jackknife.subset(mask)
                scores, gaps = (jackknife.whole, None) if subset == ALL else scored[members]
                yield TaskCell.of_split(
                    split,
                    metric,
                    labels[mask],
                    scores=scores,
                    gaps=gaps,
                    view=view,
                    metric=name,
                    subset=subset,
                    is_main_metric=is_main,
                    links=own_links,
                    is_every_example=bool(mask.all()),
                )


def bias_cells(
    study: StoredStudy,
    task: PlannedTask,
    arms: ArmRuns,
    health: Health,
    tests: Iterable[BiasTest] | None = None,
    links: Mapping[tuple[str, str], Links] | None = None,
) -> Iterator[BiasCell]:
    """A cell for each measure of each test that some of these runs have.

    `tests` defaults to all of them. `links`, by task and split, is needed only to pool the cells.
    """
    other_splits = set(task.splits) - {study.main_split(task.name)}
    for test in BIAS_TESTS.values() if tests is None else tests:
        for scored in test.score_runs(study, task, list(run_positions(arms))):
            by_run, shares_items = scored.by_run, scored.split not in task.splits
            has_own_units = task.kind == "regression" and not shares_items
            clusters = None if shares_items else study.clusters(task.name, scored.split)
            split_links = (links or {}).get((task.name, scored.split))
            for name in dict.fromkeys(name for scores in by_run.values() for name in scores):
                measured = {
                    arm: {seed: run for seed, run in runs.items() if name in by_run.get(run.id, ())}
                    for arm, runs in arms.items()
                }
                positions = run_positions(measured)
                is_poolable = test.describe(name).is_poolable and not has_own_units
                own_links = split_links if is_poolable else None
                scores = [by_run[run_id][name] for run_id in positions]
                yield BiasCell(
                    task=task.name,
                    split=scored.split,
                    is_main_split=scored.split not in other_splits,
                    arms=measured,
                    positions=positions,
                    scores=RunScores.of(scores, clusters, keep_shifts=own_links is not None),
                    gaps=None,
                    why_undefined=None,
                    health=health,
                    shares_items=shares_items,
                    test=test,
                    name=name,
                    note=scored.note,
                    groups=scored.groups,
                    attribute=scored.attribute,
                    is_poolable=is_poolable,
                    links=own_links,
                )
