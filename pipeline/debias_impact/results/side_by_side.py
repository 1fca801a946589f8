"""Showing several studies' results together, as if they were one study with several models.

Each study is a *member*, whose tasks and models are renamed where names would clash. Tables are the
members' tables concatenated. A question about one task, arm (a debiasing method at one rate and
setting) or run (an arm on one task with one seed) is passed to the study that has it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import pandas as pd

from debias_impact.errors import InputError, unknown
from debias_impact.evaluation.derived import MaskOf
from debias_impact.evaluation.pairing import reference_names
from debias_impact.files import digest
from debias_impact.frames import Names
from debias_impact.results.members import Member, name_members
from debias_impact.results.results import Results
from debias_impact.store.arms import Arm
from debias_impact.store.design import Design
from debias_impact.store.plan import BASELINE, Plan, PlannedRun, PlannedTask
from debias_impact.store.traits import MethodTraits


def _about_a_task(method: str) -> Any:
    """Makes a method that forwards `method(task, ...)` to the first study that has the task."""

    def ask(self: "SideBySide", task: str, *arguments: Any, **options: Any) -> Any:
        member = next((member for member in self._members if member.own_task(task)), None)
        if member is None:
            raise unknown("task", task, [task.name for task in self.plan.tasks])
        return getattr(member.results, method)(member.own_task(task), *arguments, **options)

    return ask


def _about_a_cell(method: str) -> Any:
    """Makes a method that forwards `method(task, split, arm, ...)` to that arm's study."""

    def ask(self: "SideBySide", task: str, split: str, arm: Arm, *rest: Any, **options: Any) -> Any:
        for member in self._members:
            if (own_task := member.own_task(task)) and (own_arm := member.own_arm(Arm(*arm))):
                return getattr(member.results, method)(own_task, split, own_arm, *rest, **options)
        raise unknown("arm", Arm(*arm).label, [planned.label for planned in self.arms(task)])

    return ask


def _about_a_run(method: str) -> Any:
    """Makes a method that forwards `method(run_id, ...)` to a study that finished that run."""

    def ask(self: "SideBySide", run_id: str, *arguments: Any, **options: Any) -> Any:
        holder = max(self.studies, key=lambda study: bool(study.provenance(run_id)))
        return getattr(holder, method)(run_id, *arguments, **options)

    return ask


class SideBySide(Results):
    """Several studies' results. Nothing is computed or corrected across studies.

    It offers only the views (a lexicon and a kind of word matching, which define the subsets) that
    all the studies have, so that a subset means the same in each.
    """

    def __init__(self, studies: Sequence[Results]) -> None:
        views = [view for view in studies[0].views if all(view in s.views for s in studies)]
        self._members = name_members(studies, next(iter(views), None))
        self.plans = [member.plan for member in self._members]
        self.name = " + ".join(member.title for member in self._members)
        self.folder, self.fingerprint = None, digest([study.fingerprint for study in studies])
        self.derived: Any = _JoinedTables(self._members)
        Design.__init__(self, _join_plans(self.plans, self.name, views))

    @property
    def studies(self) -> list[Results]:
        return [member.results for member in self._members]

    def __repr__(self) -> str:
        return f"SideBySide({self.studies!r})"

    labels, membership = _about_a_task("labels"), _about_a_task("membership")
    texts, has_text = _about_a_task("texts"), _about_a_task("has_text")
    can_download_text = _about_a_task("can_download_text")
    download_text = _about_a_task("download_text")
    per_seed, random_subsets = _about_a_cell("per_seed"), _about_a_cell("random_subsets")
    examples, changed_examples = _about_a_cell("examples"), _about_a_cell("changed_examples")
    provenance, log = _about_a_run("provenance"), _about_a_run("log")
    outputs = _about_a_run("outputs")

    def traits(self, method: str) -> MethodTraits:
        return max(self.studies, key=lambda study: method in study.methods).traits(method)

    def finished_runs(self, task: str) -> list[PlannedRun]:
        finished = {(run.id, run.model) for run in self.run_rows(task) if run.state != "missing"}
        return [
            run for run in self.plan.runs if run.task == task and (run.id, run.model) in finished
        ]

    def runs(self) -> pd.DataFrame:
        return _join(self._members, lambda member: member.results.runs())

    def thresholds(self, task: str, split: str) -> pd.DataFrame:
        name = self.task(task).name
        own = {member.title: own for member in self._members if (own := member.own_task(name))}
        having = [member for member in self._members if member.title in own]
        return _join(having, lambda member: member.results.thresholds(own[member.title], split))

    @property
    def _subset_sizes(self) -> pd.DataFrame:
        sizes = _join(self._members, lambda member: member.results.subset_sizes("all"))
        return sizes.drop_duplicates(["view", "task", "split", "subset"], ignore_index=True)

    def caveats(self, tasks: Names = None, methods: Names = None) -> list[str]:
        tasks, methods = self._known("task", tasks), self._known("method", methods)
        sentences = []
        for member in self._members:
            own_tasks = list(filter(None, map(member.own_task, tasks)))
            own_methods = [name for name in methods if name in member.results.methods]
            if own_tasks or not tasks:
                caveats = member.results.caveats(own_tasks, methods and [BASELINE, *own_methods])
                sentences += [f"{member.title}: {caveat}" for caveat in caveats]
        if any(study.view(None) != self.view(None) for study in self.studies):
            sentences.append(
                f"The studies' own subsets differ, so all are shown in the view {self.view(None)}."
            )
        return sentences

    def _of_one_study(self, *arguments: Any, **options: Any) -> NoReturn:
        raise InputError("This works on one study at a time. Take one of `studies`.")

    check = slices = selection_rates = sql = stored_table = predictions = _of_one_study


class _JoinedTables:
    """Stands in for one study's `DerivedTables`, by concatenating those of every member."""

    def __init__(self, members: Sequence[Member]) -> None:
        self._members = members

    @property
    def runs(self) -> pd.DataFrame:
        return _join(self._members, lambda member: member.results.derived.runs)

    @property
    def occupations(self) -> pd.DataFrame:
        return _join(self._members, lambda member: member.results.derived.occupations)

    def differences(self, view: str, against: str) -> pd.DataFrame:
        return _join(
            self._having(against),
            lambda member: member.results.derived.differences(member.own_view(view), against),
        )

    def slopes(self, view: str) -> pd.DataFrame:
        return _join(
            self._members, lambda member: member.results.derived.slopes(member.own_view(view))
        )

    def levels(self, view: str) -> pd.DataFrame:
        return _join(
            self._members, lambda member: member.results.derived.levels(member.own_view(view))
        )

    def bias(self, against: str) -> pd.DataFrame:
        return _join(self._having(against), lambda member: member.results.derived.bias(against))

    def of_subset(self, mask_of: MaskOf, against: str, **options: bool) -> pd.DataFrame:
        def of_member(member: Member) -> pd.DataFrame:
            return member.results.derived.of_subset(
                lambda task, split: mask_of(member.tasks[task], split), against, **options
            )

        return _join(self._having(against), of_member)

    def _having(self, against: str) -> list[Member]:
        """The members that have the reference `against`. All have the baseline."""
        return [
            member
            for member in self._members
            if against == BASELINE
            or any(against in reference_names(arm) for arm in member.results.arms())
        ]


def _join(members: Sequence[Member], table_of: Callable[[Member], pd.DataFrame]) -> pd.DataFrame:
    """The members' tables as one, with the rows of each task together."""
    table = pd.concat([member.renamed(table_of(member)) for member in members], ignore_index=True)
    places = table.groupby(
        list(table.filter(["task", "split", "metric"])), sort=False, dropna=False
    )
    is_combined = table["tasks"].notna() if "tasks" in table else False
    order = pd.DataFrame({"is_combined": is_combined, "place": places.ngroup()})
    return table.loc[order.sort_values(list(order), kind="stable").index].reset_index(drop=True)


def _join_plans(plans: Sequence[Plan], name: str, views: list[str]) -> Plan:
    """One plan with all the studies' tasks and runs.

    Fields that are not joined, such as the training options, are the first study's. Each study's
    own are in `SideBySide.plans`.
    """
    tasks: dict[str, PlannedTask] = {}
    for task in (task for plan in plans for task in plan.tasks):
        earlier = tasks.setdefault(task.name, task)
        metrics = list(dict.fromkeys([*earlier.metrics, *task.metrics]))
        tasks[task.name] = earlier.model_copy(update={"metrics": metrics})
    joined = {
        "name": name,
        "model": None,
        "views": views,
        "generated": any(plan.generated for plan in plans),
        "template_wording": max(plan.template_wording or "" for plan in plans) or None,
        "tasks": list(tasks.values()),
        "runs": [run for plan in plans for run in plan.runs],
    }
    return plans[0].model_copy(update=joined)
