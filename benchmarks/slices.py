"""How often `slices` raises a false alarm or finds a planted loss, and how long it takes.

    python -m benchmarks.slices [--trials 200]

The studies are held in memory, so the time leaves out opening a folder. Each has ten columns. The
baseline gets 85% of rows right, and the two models disagree on a tenth of them.
"""

import argparse
import time
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from debias_impact.evaluation.slices import TOP, slices_table
from debias_impact.evaluation.verdicts import CLEAR, LOSS, WORSE
from debias_impact.store.attributes import Column
from debias_impact.store.design import Design
from debias_impact.store.plan import BASELINE, Plan, PlannedRun, PlannedTask

VALUES = (2, 2, 3, 4, 5, 5, 8, 10, 20, 40)  # of the columns c0 to c9
ACCURACY, DISAGREEMENT = 0.85, 0.1


class StudyInMemory(Design):
    """What the search reads of a study, for two models whose [2, n] answers are right or wrong."""

    def __init__(
        self, is_right: np.ndarray, columns: list[Column], clusters: np.ndarray | None
    ) -> None:
        task = PlannedTask(
            name="t",
            kind="classification",
            labels=["0", "1"],
            metrics=["accuracy"],
            splits={"s": "x"},
        )
        runs = [PlannedRun(id=name, task="t", method=name, seed=0) for name in (BASELINE, "new")]
        super().__init__(
            Plan(name="", source="import", lexicon="", views=[], tasks=[task], runs=runs)
        )
        self._labels = (np.arange(is_right.shape[1]) % 2).astype(np.int16)
        self._answers = np.where(is_right, self._labels, 1 - self._labels)
        self._columns, self._clusters = columns, clusters

    def finished_runs(self, task: str) -> list[PlannedRun]:
        return self.plan.runs

    def labels(self, task: str, split: str) -> np.ndarray:
        return self._labels

    def predictions(self, run_ids: Sequence[str], split: str) -> np.ndarray:
        return self._answers

    def columns(self, task: str, split: str) -> list[Column]:
        return self._columns

    def clusters(self, task: str, split: str) -> np.ndarray | None:
        return self._clusters

    def slices(self) -> pd.DataFrame:
        return slices_table(self, None, BASELINE, [], [], TOP)


def draw(
    seed: int,
    n: int = 20_000,
    harmed: dict[int, int] | None = None,
    cluster_size: int = 1,
    *,
    name_clusters: bool = True,
) -> StudyInMemory:
    """`harmed` gives a value for some columns. The rows that have them all lose 10 points.

    The rows of a cluster share half of the columns, and a change of their own, whose mean is 0.
    """
    random, clusters = np.random.default_rng(seed), np.arange(n) // cluster_size
    codes = [random.permutation(np.arange(n) % values).astype(np.int8) for values in VALUES]
    codes[1::2] = [column[clusters] for column in codes[1::2]]
    drift = random.uniform(-1, 1, n)[clusters] * DISAGREEMENT / 2 * (cluster_size > 1)
    broken, fixed = DISAGREEMENT / 2 + drift, DISAGREEMENT / 2 - drift
    if harmed is not None:
        broken += 0.1 * np.all([codes[k] == value for k, value in harmed.items()], axis=0)
    old, luck = random.random(n) < ACCURACY, random.random(n)
    new = np.where(old, luck >= broken / ACCURACY, luck < fixed / (1 - ACCURACY))
    columns = [
        Column(f"c{k}", "other", codes[k], list(map(str, range(values))))
        for k, values in enumerate(VALUES)
    ]
    is_named = cluster_size > 1 and name_clusters
    return StudyInMemory(np.array([old, new]), columns, clusters if is_named else None)


def finds_any(table: pd.DataFrame) -> bool:
    return bool(table[["verdict", "gap_verdict"]].isin(CLEAR).any(axis=None))


def finds_excess(table: pd.DataFrame) -> bool:
    return bool((table["gap_verdict"] == WORSE).any())


def finds(subset: str, among: int = TOP) -> Callable[[pd.DataFrame], bool]:
    return lambda table: subset in set(table["subset"][table["verdict"] == LOSS][:among])


CASES = {
    "no effect": ({}, {"any finding": finds_any}),
    "no effect, clusters of 50": ({"cluster_size": 50}, {"any finding": finds_any}),
    "the same, clusters not named": (
        {"cluster_size": 50, "name_clusters": False},
        {"any finding": finds_any},
    ),
    "every row loses 10 points": ({"harmed": {}}, {"any worse than all": finds_excess}),
    "a value of 500 rows loses 10 points": (
        {"harmed": {9: 0}},
        {"found": finds("c9=0"), "listed first": finds("c9=0", 1)},
    ),
    "a pair of about 500 rows loses 10 points": (
        {"harmed": {4: 0, 6: 0}},
        {"found": finds("c4 & c6=0 & 0"), "listed first": finds("c4 & c6=0 & 0", 1)},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials
    for name, (options, questions) in CASES.items():
        tables = [draw(seed, **options).slices() for seed in range(trials)]
        shares = (f"{q} {np.mean(list(map(ask, tables))):.1%}" for q, ask in questions.items())
        print(f"20,000 rows, {name}: {', '.join(shares)}", flush=True)
    for name in ("no effect", "no effect, clusters of 50", "every row loses 10 points"):
        study, start = draw(0, 1_000_000, **CASES[name][0]), time.process_time()
        study.slices()
        print(f"A million rows, {name}: {time.process_time() - start:.1f} s of CPU time")


if __name__ == "__main__":
    main()
