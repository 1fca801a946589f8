"""Finding the groups of examples that the fairness measures compare, such as women and men.

An *attribute*, such as sex or race, divides a task's examples into groups. It comes from the group
columns that the user named. Without any, the groups are the *sides* of the lexicon: the texts with
its female words, say, and those with its male words.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from debias_impact.analysis.clusters import Clustering
from debias_impact.analysis.scores import ScoredExamples
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

# A smaller group's rate is so noisy that it would make the largest gap, and hide every other.
FEWEST_IN_GROUP = 30
MOST_CLASSES_WITH_ALL_RATES = 10
WORDS = "words"  # the attribute whose groups are the lexicon's sides


@dataclass(frozen=True)
class Groups:
    """One attribute's groups on one split of a task, and the examples in them.

    The arrays have an *entry* per example and group, so an example in two groups has two.
    """

    names: list[str]  # the groups that have examples, named as their subsets are
    classes: list[str]  # the task's, without those that are only ever answered
    rows: np.ndarray  # ascending positions in the split
    indexes: np.ndarray  # each entry's group, as a position in `names`
    labels: np.ndarray
    clusters: np.ndarray | None = None
    attribute: str = WORDS
    is_positive_chosen: bool = False  # whether the user named the second of two classes as positive
    too_small: dict[str, int] = field(default_factory=dict)  # the groups set aside, and their sizes

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.names), len(self.classes)

    def count(self, counted: np.ndarray | int = 1) -> np.ndarray:
        """[groups, classes] numbers of examples. `counted` may be a mask of the entries."""
        counts = np.zeros(self.shape, int)
        np.add.at(counts, (self.indexes, self.labels), counted)
        return counts

    @property
    def unmeasured(self) -> list[tuple[str, str]]:
        """The groups and classes with no example, though another group has that class."""
        has_class = self.count() > 0
        missing = np.argwhere(~has_class & has_class.any(axis=0))
        return [(self.names[group], self.classes[label]) for group, label in missing]

    @cached_property
    def selecting_classes(self) -> list[int]:
        """The classes that get an impact ratio (the lowest selection rate over the highest).

        That is the positive class of a binary task, if it is known, and otherwise every class.
        There are none for a task with many classes, or for groups found by their words, since
        nobody is selected by a text's pronoun.
        """
        from debias_impact.corpus.labels import Classes  # it loads the file readers

        if self.attribute == WORDS or len(self.classes) > MOST_CLASSES_WITH_ALL_RATES:
            return []
        classes = Classes(tuple(self.classes), self.is_positive_chosen)
        if len(self.classes) == 2 and classes.is_positive_known:
            return [1]
        return list(range(len(self.classes)))

    @property
    def examples(self) -> ScoredExamples:
        return ScoredExamples(self.rows, self.indexes)

    @cached_property
    def clustering(self) -> Clustering | None:
        return None if self.clusters is None else Clustering(self.clusters, self.indexes)


def find_attributes(
    study: StoredStudy, task: PlannedTask, split: str, fewest: int = FEWEST_IN_GROUP
) -> list[Groups]:
    """The groups of each attribute, such as sex or race, in which two groups have examples.

    Without group columns the one attribute is the lexicon's sides. An example counts in each group
    that its columns put it in, but a text that mentions two sides is about neither in particular.
    Groups with under `fewest` examples are set aside, as long as two larger ones remain.
    A task whose examples have their own choices has no classes to compare rates of.
    """
    if task.kind != "classification" or task.bias_measure or task.has_own_choices:
        return []
    # The sides may be the built-in lexicon's, so look in each view (a lexicon's stored subsets).
    wanted = task.groups or study.plan.sides
    views = (study.membership(task.name, split, view) for view in study.views)
    subsets = next((view for view in views if len(view.keys() & set(wanted)) > 1), {})
    masks = {name: subsets[name] for name in wanted if name in subsets}
    attributes = task.group_attributes
    if not task.groups:
        is_in_one = np.sum(list(masks.values()), axis=0) == 1
        masks = {name: mask & is_in_one for name, mask in masks.items()}
        attributes, fewest = {WORDS: wanted}, 0
    labels, clusters = study.labels(task.name, split), study.clusters(task.name, split)
    found = []
    for attribute, names in attributes.items():
        members = {name: np.flatnonzero(masks[name]) for name in names if name in masks}
        members = {name: rows for name, rows in members.items() if len(rows)}
        large = {name: rows for name, rows in members.items() if len(rows) >= fewest}
        kept = large if len(large) > 1 else members
        if len(kept) > 1:
            rows, indexes = _entries(list(kept.values()))
            groups = Groups(
                names=list(kept),
                classes=task.labels[: max(2, labels.max() + 1)],
                rows=rows,
                indexes=indexes,
                labels=labels[rows],
                clusters=None if clusters is None else clusters[rows],
                attribute=attribute,
                is_positive_chosen=task.is_positive_chosen,
                too_small={name: len(own) for name, own in members.items() if name not in kept},
            )
            found.append(groups)
    return found


def _entries(members: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Merges the groups' rows into ascending order, and gives the group of each."""
    rows = np.concatenate(members)
    indexes = np.repeat(np.arange(len(members)), list(map(len, members)))
    order = np.argsort(rows, kind="stable")
    return rows[order], indexes[order]
