"""A study among several that stand side by side, and the names that it has there."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from debias_impact.results.results import Results
from debias_impact.store.arms import Arm
from debias_impact.store.plan import Plan


@dataclass(frozen=True)
class Member:
    results: Results
    title: str  # tells it from the other studies
    models: dict[str, str]  # its arms' `model` -> the name shown
    tasks: dict[str, str]  # its tasks -> the names shown

    @property
    def plan(self) -> Plan:
        """The study's plan, with its tasks and models under the names that they have here."""
        plan = self.results.plan
        tasks = [task.model_copy(update={"name": self.tasks[task.name]}) for task in plan.tasks]
        runs = [
            run.model_copy(update={"task": self.tasks[run.task], "model": self.models[run.model]})
            for run in plan.runs
        ]
        return plan.model_copy(update={"tasks": tasks, "runs": runs})

    def own_task(self, shown: str) -> str | None:
        return next((task for task, name in self.tasks.items() if name == shown), None)

    def own_arm(self, shown: Arm) -> Arm | None:
        models = (model for model, name in self.models.items() if name == shown.model)
        return next((shown._replace(model=model) for model in models), None)

    def own_view(self, view: str) -> str:
        return view if view in self.results.views else self.results.view(None)

    def renamed(self, table: pd.DataFrame) -> pd.DataFrame:
        """One of its tables, under the names shown."""
        table = table.assign(task=table["task"].replace(self.tasks))
        if "task_names" in table:
            names = table["task_names"].map(lambda own: tuple(map(self.tasks.get, own)))
            table["task_names"] = names
            table["tasks"] = names.map(", ".join).astype("str").where(table["tasks"].notna())
        if "model" not in table:
            return table
        before = table["model"] if self.results.models != [""] else pd.Series("", table.index)
        table["model"] = before.map(self.models).astype("str")
        for column in {"arm", "reference"} & set(table):
            for model, shown in self.models.items():
                labels = table.loc[before == model, column].str.replace(f" ({model})", "")
                table.loc[before == model, column] = labels + f" ({shown})"
        return table


def name_members(studies: Sequence[Results], view: str | None) -> list[Member]:
    """A model that two studies have, or a task on other examples, gets the study's title added."""
    titles = _titles(studies)
    models = [
        {model: model or study.plan.model or title for model in study.models}
        for study, title in zip(studies, titles, strict=True)
    ]
    uses = Counter(name for named in models for name in named.values())
    examples = [_describe_examples(study, view) for study in studies]
    members = []
    for study, title, named, tasks in zip(studies, titles, models, examples, strict=True):
        differing = {
            task
            for other in examples
            for task in tasks.keys() & other.keys()
            if any(tasks[task].get(fact, value) != value for fact, value in other[task].items())
        }
        members.append(
            Member(
                study,
                title,
                {
                    model: f"{name} in {title}" if uses[name] > 1 else name
                    for model, name in named.items()
                },
                {task: f"{task} in {title}" if task in differing else task for task in tasks},
            )
        )
    return members


def _titles(studies: Sequence[Results]) -> list[str]:
    """Each one's name, or else as much of its path as tells them all apart."""
    titles, depth = [study.name for study in studies], 1
    paths = [study.folder.root if study.folder else study.path for study in studies]
    while len(set(titles)) < len(titles):
        titles, depth = [Path(*path.parts[-depth:]).as_posix() for path in paths], depth + 1
    return titles


def _describe_examples(study: Results, view: str | None) -> dict[str, dict[object, object]]:
    """Per task, the facts on which two studies agree if they score the same examples alike."""
    facts: dict[str, dict[object, object]] = {
        task.name: {"metric": task.metrics[0], "splits": set(task.splits)}
        for task in study.plan.tasks
    }
    for size in study.subset_sizes(view).itertuples():
        facts[size.task][size.split, size.subset] = size.n
    return facts
