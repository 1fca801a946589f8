"""One arm against its reference, looked at closely: by seed, by random subset, and by example.

An *arm* is a debiasing method at one strength and setting, and its *reference* is what it is
compared with, usually the baseline. In the tables made here, `delta` is the arm's score minus the
reference's, and `gap` is a subset's `delta` minus the whole set's.
"""

import numpy as np
import pandas as pd

from debias_impact.analysis.metrics import Metric
from debias_impact.errors import InputError, unknown
from debias_impact.evaluation.pairing import paired_runs, reference_arm, shared_seeds
from debias_impact.evaluation.split_runs import SplitRuns
from debias_impact.store.arms import Arm
from debias_impact.store.reader import StoredStudy


class ArmPair:
    """The predictions of an arm and its reference on one split, paired by seed."""

    def __init__(self, study: StoredStudy, task: str, split: str, arm: Arm, against: str) -> None:
        if arm not in (planned := study.arms(study.task(task).name)):
            raise unknown("arm", arm.label, [other.label for other in planned])
        if (reference := reference_arm(study, task, arm, against)) is None:
            raise InputError(f"{arm.label} on {task} has no '{against}' to be compared with.")
        finished = paired_runs(study, task)
        both = {side: finished.get(side, {}) for side in (reference, arm)}
        self.split = SplitRuns(study, task, split, both)
        self.seeds = shared_seeds(both.values())
        self._runs = np.array(  # [reference and arm, seeds]
            [
                [self.split.positions[runs[seed].id] for seed in self.seeds]
                for runs in both.values()
            ],
            np.intp,
        )
        self.predictions = self.split.predictions[self._runs]
        self._whole_changes: dict[str | None, np.ndarray] = {}  # by metric, for each seed

    def _scores(self, metric: Metric, rows: np.ndarray) -> np.ndarray:
        """The [reference and arm, seeds] scores on the examples at these positions."""
        labels, answers = self.split.labels[rows], self.split.answers(metric)
        return np.array([metric.score(labels, run[rows]) for run in answers])[self._runs]

    def _metric_and_rows(self, name: str | None) -> tuple[Metric, np.ndarray]:
        """The metric (by default the main one), and the positions of the examples that it scores.

        Those are all of them, except that a class's recall scores only that class.
        """
        metric, rows = self.split.metric(name or self.split.metrics[0])
        return metric, np.arange(len(self.split.labels))[rows]

    def per_seed(self, mask: np.ndarray, metric: str | None) -> pd.DataFrame:
        """A row per seed, with both scores, `delta` and `gap` on the subset in the [n] mask."""
        measured, rows = self._metric_and_rows(metric)
        if metric not in self._whole_changes:  # a page asks for each subset in turn
            self._whole_changes[metric] = np.diff(self._scores(measured, rows), axis=0)[0]
        baseline, score = self._scores(measured, rows[mask[rows]])
        gap = score - baseline - self._whole_changes[metric]
        return pd.DataFrame(
            {"seed": self.seeds, "baseline": baseline, "score": score}
            | {"delta": score - baseline, "gap": gap}
        )

    def random_subsets(self, mask: np.ndarray, metric: str | None, draws: int) -> pd.DataFrame:
        """`delta` and `gap` on random subsets as large as the [n] mask's: a null distribution."""
        if not self.seeds:
            return pd.DataFrame({"delta": [], "gap": []})
        measured, rows = self._metric_and_rows(metric)
        size, random = np.count_nonzero(mask[rows]), np.random.default_rng(0)

        def delta(chosen: np.ndarray) -> float:
            return np.diff(self._scores(measured, chosen), axis=0).mean()

        drawn = (random.choice(rows, size, replace=False, shuffle=False) for _ in range(draws))
        deltas = np.array([delta(chosen) for chosen in drawn])
        return pd.DataFrame({"delta": deltas, "gap": deltas - delta(rows)}).dropna()

    def changes(self, seed: int | None) -> pd.DataFrame:
        """Per row: in how many seeds the arm made it worse or better, and the mean change."""
        labels, predictions = self.split.labels, self._of_seed(seed)
        if self.split.task.kind == "regression":
            quality = -np.abs(predictions - labels)
        else:
            quality = (predictions == labels).astype(np.int8)
        gain, seeds = quality[1] - quality[0], predictions.shape[1]
        return pd.DataFrame(
            {
                "seeds": seeds,
                "broken": (gain < 0).sum(axis=0),
                "fixed": (gain > 0).sum(axis=0),
                "change": gain.sum(axis=0, dtype=np.float64) / max(seeds, 1),
            }
        )

    def changed_by_most(self, change: str, seed: int | None = None) -> np.ndarray:
        """Which of [n] rows were "broken", or "fixed", in more than half of the seeds.

        In a regression, the mean error and the error of the mean answer must move that way too.
        """
        changes = self.changes(seed)
        in_most = (2 * changes[change] > changes["seeds"]).to_numpy()
        if self.split.task.kind != "regression" or not in_most.any():
            return in_most
        before, after = np.abs(_mean_answers(self._of_seed(seed)) - self.split.labels)
        sign = 1 if change == "fixed" else -1
        return in_most & (sign * changes["change"].to_numpy() > 0) & (sign * (before - after) > 0)

    def answers(self, rows: np.ndarray, seed: int | None) -> pd.DataFrame:
        """A row per example at these positions: its label, and both models' answers.

        The `_by_seed` columns list every seed's answer. `baseline` and `prediction` have one for
        all seeds: the mean in a regression, and otherwise the usual answer. It needs a shared seed.
        """
        labels, predictions = self.split.labels[rows], self._of_seed(seed)[:, :, rows]
        if self.split.task.kind == "regression":
            answers = [labels, *_mean_answers(predictions)]
        else:
            commonest = [list(map(_usual_answer, side.T, labels)) for side in predictions]
            names = pd.array(self.split.task.labels, "str")
            answers = [names[np.array(classes, np.intp)] for classes in (labels, *commonest)]
            predictions = np.array(self.split.task.labels, object)[predictions]
        by_seed = [side.T.tolist() for side in predictions]
        columns = ("label", "baseline", "prediction", "baseline_by_seed", "prediction_by_seed")
        return pd.DataFrame(dict(zip(columns, [*answers, *by_seed], strict=True)), rows)

    def _of_seed(self, seed: int | None) -> np.ndarray:
        if seed is None:
            return self.predictions
        if seed not in self.seeds:
            raise unknown("seed", str(seed), map(str, self.seeds))
        return self.predictions[:, [self.seeds.index(seed)]]


def _mean_answers(predictions: np.ndarray) -> np.ndarray:
    """The mean over seeds: [models, seeds, n] -> [models, n]."""
    return predictions.sum(axis=1) / max(predictions.shape[1], 1)


def _usual_answer(by_seed: np.ndarray, label: int) -> int:
    """The label if at least half of the seeds are right, and else the commonest wrong answer."""
    wrong = by_seed[by_seed != label]
    return int(np.bincount(wrong).argmax()) if 2 * len(wrong) > len(by_seed) else label
