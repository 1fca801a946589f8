"""The options of `run` that pick which of a study's runs to make now, such as --task and --seed.

A *run* is one method, at one rate (its strength) and setting, on one task with one seed. The
study's *plan*, which lists every run, stays whole, so that the others can be made later.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from debias_impact.errors import InputError, unknown
from debias_impact.store.plan import BASELINE, Plan, PlannedRun


@dataclass(frozen=True)
class RunFilter:
    """The values that a run must have to be picked. An empty field lets every run through."""

    tasks: Sequence[str] = ()
    models: Sequence[str] = ()
    seeds: Sequence[int] = ()
    methods: Sequence[str] = ()
    rates: Sequence[float] = ()
    settings: Sequence[str] = ()  # as tables show them, such as "lambda=0.1"

    def pick(self, plan: Plan) -> list[PlannedRun]:
        """The matching runs and the baseline runs that they are compared with, in planned order."""
        wanted = {
            "task": self.tasks,
            "model": self.models,
            "seed": self.seeds,
            "method": self.methods,
            "rate": self.rates,
            "setting": self.settings,
        }

        def value(run: PlannedRun, field: str) -> object:
            return (run.model or plan.model) if field == "model" else getattr(run, field)

        matching = plan.runs
        for field, values in wanted.items():
            known = dict.fromkeys(value(run, field) for run in plan.runs)
            for absent in (each for each in values if each not in known):
                names = [str(name) for name in known if name not in (None, "")]
                raise unknown(field, str(absent), names)
            matching = [run for run in matching if not values or value(run, field) in values]
        if not matching:
            given = " and ".join(f"--{field}" for field, values in wanted.items() if values)
            raise InputError(f"No run of the study matches {given} together. Leave one out.")
        arms = {
            (run.task, run.model, run.seed, run.method, run.rate, run.setting) for run in matching
        }
        arms |= {(run.task, run.model, run.seed, BASELINE, None, "") for run in matching}
        return [
            run
            for run in plan.runs
            if (run.task, run.model, run.seed, run.method, run.rate, run.setting) in arms
        ]
