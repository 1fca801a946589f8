"""Which arm is compared with which, and which of their runs are a pair.

An *arm* is a debiasing method at one rate (its strength, from 0 to 1) and setting, on one base
model; the baseline is one too. A *run* is an arm on one task with one seed, and runs are paired by
seed. `against` is the user's name for the *reference*, the arm to compare the others with.
"""

from collections import defaultdict
from collections.abc import Iterable

from debias_impact.errors import InputError
from debias_impact.store.arms import Arm
from debias_impact.store.design import Design
from debias_impact.store.plan import BASELINE, PlannedRun
from debias_impact.store.reader import StoredStudy

ArmRuns = dict[Arm, dict[int, PlannedRun]]  # runs of two arms under the same key are a pair


def paired_runs(study: StoredStudy, task: str, model: str | None = None) -> ArmRuns:
    """A task's finished runs by arm and seed, on one model or on all.

    Seeds of runs made elsewhere need not match. There, a seed that the baseline lacks takes the
    place of the lowest baseline seed that its arm lacks. Independent runs can be paired in any
    order that ignores their scores.
    """
    arms: ArmRuns = defaultdict(dict)
    for run in study.finished_runs(task):
        if model in (None, run.model):
            arm = Arm.of(run)
            arms[arm.baseline if run.method == BASELINE else arm][run.seed] = run
    is_made_elsewhere = study.plan.source != "training"
    for arm, by_seed in arms.items() if is_made_elsewhere else ():
        baseline = arms.get(arm.baseline, {})
        free, unmatched = baseline.keys() - by_seed.keys(), by_seed.keys() - baseline.keys()
        for place, seed in zip(sorted(free), sorted(unmatched), strict=False):
            by_seed[place] = by_seed.pop(seed)
    return {arm: dict(sorted(by_seed.items())) for arm, by_seed in arms.items()}


def shared_seeds(runs: Iterable[dict[int, PlannedRun]]) -> list[int]:
    return sorted(set.intersection(*map(set, runs)))


def reference_names(arm: Arm) -> list[str]:
    """What `against` may call an arm: its method, that with its setting, or its whole name."""
    return [arm.method, arm._replace(rate=None).name, arm.name]


def reference_arm(design: Design, task: str, arm: Arm, against: str) -> Arm | None:
    """The planned arm that `arm` is compared with, or None if it is that reference or has none.

    Of a method's arms it is the one with the same setting and rate, else with the highest rate.
    """
    if against in reference_names(arm):
        return None
    if against == BASELINE:
        return arm.baseline
    named = [
        other
        for other in design.arms(task)
        if other.model == arm.model and against in reference_names(other)
    ]
    named = [other for other in named if other.setting == arm.setting] or named
    choices = dict.fromkeys(other._replace(rate=None).name for other in named if other.setting)
    if len({other.setting for other in named}) > 1:
        if (traits := design.plan.methods.get(against)) and traits.control_of:
            return None  # each placebo of a list of prompts is the control of just one
        raise InputError(
            f"'{against}' has several settings. Say which to compare with: "
            f"{', '.join(map(repr, choices))}."
        )
    return max(named, key=lambda other: (other.rate == arm.rate, other.rate or 0), default=None)


def references(design: Design) -> list[str]:
    """The shortest name of each thing to compare with: a method, or each of its settings."""
    settings: dict[str, dict[str, None]] = defaultdict(dict)
    for arm in design.arms():
        settings[arm.method][arm._replace(rate=None).name] = None
    names = [name for method, named in settings.items() for name in _shortest(method, list(named))]
    return [BASELINE, *names]


def _shortest(method: str, settings: list[str]) -> list[str]:
    return settings if len(settings) > 1 else [method]
