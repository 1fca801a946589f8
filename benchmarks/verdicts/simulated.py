"""Studies of made-up runs, whose true differences are known.

A run's margin on an example is the sum of normal terms for the example, the arm on that example,
the run (on all examples, and again on each subset) and the run on that example.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from debias_impact.analysis.jackknife import Jackknife, RunScores
from debias_impact.analysis.metrics import METRICS
from debias_impact.bias.counterfactual import change_scores, flip_rate
from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.evaluation.cells import BiasCell, TaskCell
from debias_impact.evaluation.health import Health
from debias_impact.evaluation.split_runs import run_positions
from debias_impact.store.arms import BASELINE_ARM, Arm
from debias_impact.store.plan import PlannedRun, PlannedTask

ACCURACY = 0.8
SUBSET_SHARES = {"female": 0.1, "male": 0.25, "occupation": 0.1}
TWO_ARMS = (BASELINE_ARM, Arm("a"))
FIVE_ARMS = (BASELINE_ARM, *map(Arm, "abcd"))
WITH_SWEEP = (BASELINE_ARM, *map(Arm, "ab"), *(Arm("cda", rate) for rate in (0.25, 0.5, 0.75, 1.0)))


@dataclass(frozen=True)
class NoiseModel:
    """Standard deviations of the terms, beside 1 for the example's own."""

    arm_example: float
    run: float
    run_example: float


NOISES = {
    "arms rarely differ": NoiseModel(0.02, 0.005, 0.05),
    "examples matter": NoiseModel(0.5, 0.005, 0.1),
    "seeds matter": NoiseModel(0.1, 0.15, 0.4),
    "typical": NoiseModel(0.15, 0.02, 0.4),
}


@dataclass(frozen=True)
class Simulation:
    """The second arm is `loss` points less accurate, its runs `unsteadiness` times as varied."""

    noise: NoiseModel
    n: int
    seeds: int
    arms: Sequence[Arm] = FIVE_ARMS
    metric: str = "accuracy"
    loss: float = 0.0
    unsteadiness: float = 1.0

    def planned_task(self, name: str = "t") -> PlannedTask:
        return PlannedTask(
            name=name, kind="classification", labels=[], metrics=[self.metric], splits={"dev": "x"}
        )

    def task_cells(self, random: np.random.Generator, task: str = "t") -> Iterator[TaskCell]:
        masks = {name: random.random(self.n) < share for name, share in SUBSET_SHARES.items()}
        masks["none"] = ~np.any(list(masks.values()), axis=0)
        jackknife = Jackknife(METRICS[self.metric], *self._answers(random, list(masks.values())))
        shared = self._cell_fields(task) | {"view": "", "metric": self.metric}
        for subset, mask in ({"all": None} | masks).items():
            scores, gaps = (jackknife.whole, None) if mask is None else jackknife.subset(mask)
            yield TaskCell(**shared, scores=scores, gaps=gaps, subset=subset, is_main_metric=True)

    def bias_cells(self, random: np.random.Generator) -> list[BiasCell]:
        """The flip rate and the mean change, on n swapped examples."""
        margins = self._errors(random)
        shifts = 0.3 * self._errors(random) * np.exp(self._luck(random, []))
        before, after = (expit(np.stack([m, -m], axis=-1)) for m in (margins, margins + shifts))
        scores = [
            {"flip_rate": flip_rate(was.argmax(1), now.argmax(1))} | change_scores(was, now)
            for was, now in zip(*(p.reshape(-1, self.n, 2) for p in (before, after)), strict=True)
        ]
        shared = self._cell_fields("t") | {"gaps": None, "note": "", "groups": ()}
        return [
            BiasCell(
                **shared,
                scores=RunScores.of([run[name] for run in scores]),
                test=BIAS_TESTS["counterfactual"],
                name=name,
                is_poolable=True,
            )
            for name in ("flip_rate", "mean_change")
        ]

    def _cell_fields(self, task: str) -> dict:
        arms = {
            arm: {
                seed: PlannedRun(id=f"{task}{place}-{seed}", task=task, seed=seed, **arm._asdict())
                for seed in range(self.seeds)
            }
            for place, arm in enumerate(self.arms)
        }
        place = {"task": task, "split": "dev", "is_main_split": True, "shares_items": False}
        runs = {"arms": arms, "positions": run_positions(arms), "health": Health()}
        return place | runs | {"why_undefined": None}

    def _normal(self, random: np.random.Generator, scale: float, *shape: int) -> np.ndarray:
        return scale * random.standard_normal(shape, np.float32)

    def _errors(self, random: np.random.Generator) -> np.ndarray:
        """[arms, seeds, n]"""
        arms, noise = len(self.arms), self.noise
        return (
            self._normal(random, 1, self.n)
            + self._normal(random, noise.arm_example, arms, 1, self.n)
            + self._normal(random, noise.run_example, arms, self.seeds, self.n)
        )

    def _luck(self, random: np.random.Generator, masks: list[np.ndarray]) -> np.ndarray:
        """[arms, seeds, n]: how much better each run is, on all examples and on each subset."""
        reach = np.array([np.ones(self.n), *masks[:-1]], np.float32)
        luck = self._normal(random, self.noise.run, len(self.arms), self.seeds, len(reach))
        luck[1] *= self.unsteadiness
        return luck @ reach

    def _answers(
        self, random: np.random.Generator, masks: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """[n] labels and [runs, n] predictions."""
        errors, luck = self._errors(random), self._luck(random, masks)
        if METRICS[self.metric].for_regression:
            labels = random.integers(0, 26, self.n) / 5
            return labels, (labels + errors * np.exp(luck)).reshape(-1, self.n)
        shares = [0.5, 0.3, 0.15, 0.05] if self.metric == "macro_f1" else [0.65, 0.35]
        labels = random.choice(len(shares), self.n, p=shares).astype(np.int16)
        wrong = (labels + random.integers(1, len(shares), self.n, np.int16)) % len(shares)
        # Each arm's skill is set against all its noise, so that its accuracy is the one planned.
        is_tested = (np.arange(len(self.arms)) == 1)[:, None, None]
        of_run = (self.noise.run * np.where(is_tested, self.unsteadiness, 1)) ** 2
        terms = 1 + np.sum(masks[:-1], axis=0)
        spread = np.sqrt(1 + self.noise.arm_example**2 + self.noise.run_example**2 + of_run * terms)
        # Half of the loss is the others' gain, since accuracy nearer 50% is also noisier.
        skill = spread * ndtri(ACCURACY + (0.5 - is_tested) * self.loss / 100)
        return labels, np.where(errors + luck > -skill, labels, wrong).reshape(-1, self.n)
