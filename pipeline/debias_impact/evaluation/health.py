"""What is wrong with the runs of one task and base model, a run being one method with one seed.

A run has *collapsed* if it gives one answer to nearly every example, and *failed* if it scores far
below the other seeds of its *arm* (the same method, strength and setting). The task is *learned* if
the baseline clearly beats guessing.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from debias_impact.analysis.flags import likely_failed
from debias_impact.evaluation.pairing import ArmRuns


@dataclass(frozen=True)
class Health:
    collapsed: frozenset[str] = frozenset()  # run ids
    failed: frozenset[str] = frozenset()
    useful: frozenset[str] = frozenset()  # they predict the labels well, even if accuracy is low
    is_learned: bool = True  # false only where the baseline is known not to beat guessing

    @classmethod
    def of(
        cls,
        arms: ArmRuns,
        scores: Mapping[str, float],
        learned_above: float,
        collapsed: Collection[str],
        useful: Collection[str],
        *,
        is_prompted: bool = False,
    ) -> "Health":
        """Finds the failed runs, and whether the task is learned.

        `scores` has each run's main score by its id, and `learned_above` is the score that clearly
        beats guessing. A prompted run cannot fail: its seed is a wording, and wordings differ.
        """
        failed, is_learned = set(), True
        for arm, runs in arms.items():
            ids = np.array([run.id for run in runs.values()])
            values = np.array([scores[run_id] for run_id in ids], np.float64)
            if not is_prompted:
                failed.update(ids[likely_failed(values)].tolist())
            if arm == arm.baseline and len(defined := values[~np.isnan(values)]):
                is_learned = not defined.mean() <= learned_above or set(ids) <= set(useful)
        return cls(frozenset(collapsed), frozenset(failed), frozenset(useful), is_learned)

    def is_sound(self, run_id: str) -> bool:
        """Whether the run neither gives one answer throughout nor lies far below its siblings."""
        return run_id not in self.collapsed and run_id not in self.failed
