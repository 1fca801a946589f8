"""A study's design: looking up the tasks, views, methods, models and arms in its plan.

The *plan* lists the tasks and runs that a study asks for. An *arm* is a debiasing method at one
rate (its strength) and setting, on one base model. A *view* is a lexicon of group words and a kind
of matching, which together put examples into subsets. A setting is *swept* if the study tries
several values of it.
"""

from contextlib import suppress
from functools import cached_property

from debias_impact.corpus.task import HELD_OUT
from debias_impact.errors import unknown
from debias_impact.store.arms import RATE, Arm
from debias_impact.store.plan import BASELINE, Plan, PlannedTask

POOLED, AVERAGE = "pooled", "average"
COMBINED_TASKS = (POOLED, AVERAGE)  # tables list them among the tasks


class Design:
    """Answers questions about a plan, without reading any results."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # Predictions imported without text have no lexicon, and still have the subset `all`.
        self.views = plan.views or ["none"]

    def task(self, name: str) -> PlannedTask:
        tasks = {task.name: task for task in self.plan.tasks}
        if name not in tasks:
            raise unknown("task", name, tasks)
        return tasks[name]

    @property
    def combined_tasks(self) -> list[str]:
        """The names under which tables combine the tasks: `pooled` and `average`.

        Release 0.1.0 let a real task take such a name, which is then left out here.
        """
        taken = {task.name for task in self.plan.tasks}
        return [name for name in COMBINED_TASKS if name not in taken]

    def main_split(self, task: str) -> str:
        """The split whose score is reported as the task's."""
        return self.task(task).main_split

    def stands_for_task(self, task: str, split: str) -> bool:
        """Whether the split counts when tasks are combined: the main one, and held-out rows."""
        is_held_out = split == HELD_OUT and self.plan.source == "training"
        return is_held_out or split == self.main_split(task)

    def view(self, name: str | None) -> str:
        """The view of this name, or by default the plan's first. Refuses an unknown name."""
        if name is not None and name not in self.views:
            raise unknown("view", name, self.views)
        return name or self.views[0]

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(arm.method for arm in self.arms()))

    @property
    def models(self) -> list[str]:
        """The values of `Arm.model`: just "" where the study has one base model."""
        return list(dict.fromkeys(run.model for run in self.plan.runs))

    @cached_property
    def has_seeds(self) -> bool:
        """Whether seeds mean anything to the user. Not for outside models with one run each."""
        return self.plan.source == "training" or len({run.seed for run in self.plan.runs}) > 1

    def arms(self, task: str | None = None) -> list[Arm]:
        """The planned arms, in the study's order, without the baseline."""
        return list(dict.fromkeys(arm for of, arm in self._planned_arms if task in (None, of)))

    def settings_of(self, arm: Arm) -> dict[str, str]:
        """An arm's swept settings by name, the rate among them."""
        rate = {} if arm.rate is None else {RATE: repr(arm.rate)}
        return rate | self._settings.get(arm.setting, {})

    def swept_values(self, arm: Arm) -> dict[str, float]:
        """The arm's swept settings that are numbers, which a chart or a slope can run over."""
        numeric = {}
        for name, value in self.settings_of(arm).items():
            with suppress(ValueError):
                numeric[name] = float(value)
        return numeric

    @cached_property
    def _settings(self) -> dict[str, dict[str, str]]:
        return {run.setting: run.settings for run in self.plan.runs}

    @cached_property
    def _planned_arms(self) -> list[tuple[str, Arm]]:
        runs = (run for run in self.plan.runs if run.method != BASELINE)
        return list(dict.fromkeys((run.task, Arm.of(run)) for run in runs))
