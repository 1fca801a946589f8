"""Naming the models and tasks of several studies that are shown together in one table.

Each study is a `Member`. Two may use one name for different things, so a member maps its *own*
names to the names *shown*, and back. An *arm* is a debiasing method at one rate and setting on one
base model. A *view* is a lexicon and a kind of word matching, which define the subsets.
"""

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
        """The study's planned tasks and runs, with tasks and models under the names shown."""
        plan = self.results.plan
        tasks = [task.model_copy(update={"name": self.tasks[task.name]}) for task in plan.tasks]
        runs = [
            run.model_copy(update={"task": self.tasks[run.task], "model": self.models[run.model]})
            for run in plan.runs
        ]
        return plan.model_copy(update={"tasks": tasks, "runs": runs})

    def own_task(self, shown: str) -> str | None:
        """The study's own name for a task that is shown as `shown`, or None if it has none."""
        return next((task for task, name in self.tasks.items() if name == shown), None)

    def own_arm(self, shown: Arm) -> Arm | None:
        """The arm under the study's own model name, or None if the model is another study's."""
        models = (model for model, name in self.models.items() if name == shown.model)
        return next((shown._replace(model=model) for model in models), None)

    def own_view(self, view: str) -> str:
        """`view` if the study has it, and otherwise the study's default view."""
        return view if view in self.results.views else self.results.view(None)

    def renamed(self, table: pd.DataFrame) -> pd.DataFrame:
        """One of the study's tables, with its tasks, models and arms under the names shown."""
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
    """Makes each study a `Member`, choosing names that cannot be confused.

    A model that two studies have, or a task whose examples or metric differ between them, is shown
    as "NAME in STUDY".
    """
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
    """Each study's name, or if two are alike, as much of each path as tells them all apart."""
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
