"""Which groups a task's gaps are between, and which examples are in them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from debias_impact.analysis.clusters import Clustering
from debias_impact.analysis.scores import ScoredExamples
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy


@dataclass(frozen=True)
class Groups:
    """The arrays have an entry per example and group, so an example in two groups has two."""

    names: list[str]  # as subsets; only those with examples
    classes: list[str]  # the task's, without those that are only ever answered
    rows: np.ndarray  # ascending positions in the split
    indexes: np.ndarray  # places in `names`
    labels: np.ndarray
    clusters: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.names), len(self.classes)

    @property
    def unmeasured(self) -> list[tuple[str, str]]:
        """The groups and classes with no example, though another group has that class."""
        has_class = np.zeros(self.shape, bool)
        has_class[self.indexes, self.labels] = True
        missing = np.argwhere(~has_class & has_class.any(axis=0))
        return [(self.names[group], self.classes[label]) for group, label in missing]

    @property
    def examples(self) -> ScoredExamples:
        return ScoredExamples(self.rows, self.indexes)

    @cached_property
    def clustering(self) -> Clustering | None:
        return None if self.clusters is None else Clustering(self.clusters, self.indexes)


def find_groups(study: StoredStudy, task: PlannedTask, split: str) -> Groups | None:
    """The task's group columns, else the lexicon's sides. None unless two groups have examples.

    An example counts in each group that its columns put it in. A text that mentions two of the
    lexicon's sides is about neither in particular, and counts in none.
    """
    wanted = task.groups or study.plan.sides
    if task.kind != "classification" or task.bias_measure or not wanted:
        return None
    # The sides may be those of the built-in lexicon, which has a later view.
    views = (study.membership(task.name, split, view) for view in study.views)
    subsets = next((view for view in views if len(view.keys() & set(wanted)) > 1), {})
    masks = {name: subsets[name] for name in wanted if name in subsets}
    if not task.groups:
        is_in_one = np.sum(list(masks.values()), axis=0) == 1
        masks = {name: mask & is_in_one for name, mask in masks.items()}
    members = {name: np.flatnonzero(mask) for name, mask in masks.items() if mask.any()}
    if len(members) < 2:
        return None
    rows = np.concatenate(list(members.values()))
    indexes = np.repeat(np.arange(len(members)), list(map(len, members.values())))
    order = np.argsort(rows, kind="stable")
    rows, indexes = rows[order], indexes[order]
    labels, clusters = study.labels(task.name, split), study.clusters(task.name, split)
    return Groups(
        names=list(members),
        classes=task.labels[: max(2, labels.max() + 1)],
        rows=rows,
        indexes=indexes,
        labels=labels[rows],
        clusters=None if clusters is None else clusters[rows],
    )
