"""Arms, and which of their runs are compared with which."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from math import isnan
from typing import Any, NamedTuple

from debias_impact.store.plan import BASELINE, PlannedRun

RATE = "rate"


class Arm(NamedTuple):
    method: str
    rate: float | None = None
    setting: str = ""

    @classmethod
    def of(cls, row: Any) -> "Arm":
        """From anything with `method`, `rate` and `setting`: a planned run or a table's row."""
        has_rate = row.rate is not None and not isnan(row.rate)
        return cls(row.method, float(row.rate) if has_rate else None, row.setting)

    @property
    def label(self) -> str:
        rate = "" if self.rate is None else f"r={self.rate:g}"
        return " ".join(filter(None, (self.method, rate, self.setting)))

    @property
    def columns(self) -> dict[str, Any]:
        """How an arm appears in a table."""
        return {**self._asdict(), "arm": self.label}

    @property
    def settings(self) -> dict[str, str]:
        """The swept settings by name, the rate among them."""
        pairs = (part.strip().partition("=") for part in self.setting.split(",") if part.strip())
        rate = {} if self.rate is None else {RATE: repr(self.rate)}
        return rate | {name: value for name, _, value in pairs}

    @property
    def values(self) -> dict[str, float]:
        """The numeric settings, which a chart or a slope can run over."""
        numeric = {}
        for name, value in self.settings.items():
            with suppress(ValueError):
                numeric[name] = float(value)
        return numeric


BASELINE_ARM = Arm(BASELINE)
ArmRuns = dict[Arm, dict[int, PlannedRun]]  # runs under the same key are a pair


def paired_runs(runs: Iterable[PlannedRun], *, seeds_are_shared: bool) -> ArmRuns:
    """One task's runs by arm and seed.

    Seeds of runs made elsewhere need not match. There, a seed that the baseline lacks takes the
    place of the lowest baseline seed that its arm lacks. Independent runs can be paired in any
    order that ignores their scores.
    """
    arms: ArmRuns = defaultdict(dict)
    for run in runs:
        arms[BASELINE_ARM if run.method == BASELINE else Arm.of(run)][run.seed] = run
    baseline = arms.get(BASELINE_ARM, {})
    for by_seed in () if seeds_are_shared else arms.values():
        free, unmatched = baseline.keys() - by_seed.keys(), by_seed.keys() - baseline.keys()
        for place, seed in zip(sorted(free), sorted(unmatched), strict=False):
            by_seed[place] = by_seed.pop(seed)
    return {arm: dict(sorted(by_seed.items())) for arm, by_seed in arms.items()}


def reference_arm(arm: Arm, against: str, arms: Iterable[Arm]) -> Arm | None:
    """The arm of the method `against` with the same rate and setting, else its highest rate."""
    return max(
        (other for other in arms if other.method == against),
        key=lambda other: (other.rate == arm.rate, other.setting == arm.setting, other.rate or 0),
        default=None,
    )


def shared_seeds(runs: Iterable[dict[int, PlannedRun]]) -> list[int]:
    return sorted(set.intersection(*map(set, runs)))
