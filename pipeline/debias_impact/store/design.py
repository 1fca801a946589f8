"""What a plan asks for, looked up by name: tasks, views, methods, models and arms."""

from contextlib import suppress
from functools import cached_property

from debias_impact.corpus.task import HELD_OUT
from debias_impact.errors import unknown
from debias_impact.store.arms import RATE, Arm
from debias_impact.store.plan import BASELINE, Plan, PlannedTask

POOLED, AVERAGE = "pooled", "average"
COMBINED_TASKS = (POOLED, AVERAGE)  # tables list them among the tasks


class Design:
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
        """COMBINED_TASKS, but for a name that release 0.1.0 let one of the study's tasks take."""
        taken = {task.name for task in self.plan.tasks}
        return [name for name in COMBINED_TASKS if name not in taken]

    def main_split(self, task: str) -> str:
        """The split that stands for a task."""
        return self.task(task).main_split

    def stands_for_task(self, task: str, split: str) -> bool:
        """Whether the split counts when tasks are combined: the main one, and held-out rows."""
        is_held_out = split == HELD_OUT and self.plan.source == "training"
        return is_held_out or split == self.main_split(task)

    def view(self, name: str | None) -> str:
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
        """False for models that were made elsewhere, one of each: their user knows of no seed."""
        return self.plan.source == "training" or len({run.seed for run in self.plan.runs}) > 1

    def arms(self, task: str | None = None) -> list[Arm]:
        """The planned arms, in the study's order, without the baseline."""
        return list(dict.fromkeys(arm for of, arm in self._planned_arms if task in (None, of)))

    def settings_of(self, arm: Arm) -> dict[str, str]:
        """An arm's swept settings by name, the rate among them."""
        rate = {} if arm.rate is None else {RATE: repr(arm.rate)}
        return rate | self._settings.get(arm.setting, {})

    def swept_values(self, arm: Arm) -> dict[str, float]:
        """Those of its settings that are numbers, which a chart or a slope can run over."""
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
