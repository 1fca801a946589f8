"""Finding tasks that hold the same examples, such as one file under eight prompt wordings.

Their errors are correlated, so a mean over them is less precise than one over independent tasks.
This file links their rows, and adds the jackknife covariance between the tasks to the variance of
such a mean. A *place* is a task and split. A *unit* is what the jackknife leaves out at once: an
example or a cluster, in every task that has it. An *arm* is a method at one strength and setting.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.analysis.clusters import effective_number
from debias_impact.analysis.intervals import Estimate, variance_of_examples
from debias_impact.analysis.jackknife import KeptShifts
from debias_impact.store.reader import StoredStudy

# So many labels outside the commonest class would not agree by chance.
_FEWEST_TELLING_LABELS = 10


class Links(NamedTuple):
    """For each of a split's [n] rows, numbers that mean the same throughout the study."""

    examples: np.ndarray  # equal for one example in several tasks
    units: np.ndarray  # equal for rows that the jackknife leaves out together
    clusters: np.ndarray | None  # the split's own codes

    def of_rows(self, rows: np.ndarray | slice) -> "Links":
        clusters = None if self.clusters is None else self.clusters[rows]
        return Links(self.examples[rows], self.units[rows], clusters)

    def shared_units(self, own: np.ndarray) -> np.ndarray:
        """The study's unit for each of the split's own: a row, or else a cluster's code."""
        if self.clusters is None:
            return self.units[own]
        of_cluster = np.zeros(self.clusters.max() + 1, self.units.dtype)
        of_cluster[self.clusters] = self.units
        return of_cluster[own]


class LinkedPart(NamedTuple):
    """One linked task's part in a weighted sum of tasks."""

    links: Links
    kept: KeptShifts
    runs: np.ndarray  # [arms, seeds] positions
    weights: np.ndarray  # [arms], times the task's share


def link_examples(study: StoredStudy) -> dict[tuple[str, str], Links]:
    """The `Links` of each split that shares examples or clusters with another, by task and split.

    Two splits hold the same examples if most of the smaller one's texts are in the other, or most
    of its ids with the same labels. Imported splits with just the same ids may do so too. Those
    share units and still count apart, since sharing costs nothing where errors are independent.
    """
    places = [(task.name, split) for task in study.plan.tasks for split in task.splits]
    places = [place for place in places if study.stands_for_task(*place)]
    if len(places) < 2:
        return {}
    tables = [_read_examples(study, *place) for place in places]
    rows = pd.concat(tables, keys=range(len(places)), names=["place", "row"]).reset_index()
    place, sizes = rows["place"].to_numpy(), np.array(list(map(len, tables)))
    smaller = np.minimum.outer(sizes, sizes)

    ids = _keys(rows, "id")
    # The second copy of a text in one split is the second copy in another.
    texts = _keys(rows.assign(copy=rows.groupby(["place", "text"]).cumcount()), "text", "copy")
    shared_ids = _count_shared(place, ids)
    rare = np.array([1 - table["label"].value_counts(normalize=True).max() for table in tables])
    is_telling = shared_ids * np.minimum.outer(rare, rare) >= _FEWEST_TELLING_LABELS
    labels_agree = _count_shared(place, _keys(rows, "id", "label")) == shared_ids
    same = [
        _within(place, texts, 2 * _count_shared(place, texts) > smaller),
        _within(place, ids, (2 * shared_ids > smaller) & labels_agree & is_telling),
    ]
    has_same_ids = (shared_ids == np.maximum.outer(sizes, sizes)) & (study.plan.source == "import")
    together = [*same, _within(place, ids, has_same_ids), _keys(rows, "column", "cluster")]
    examples, units = _join_rows(same), _join_rows(together)

    is_linked = np.count_nonzero(_count_shared(place, units), axis=1) > 1
    by_place = zip(
        *(np.split(keys, sizes.cumsum()[:-1]) for keys in (examples, units)), strict=True
    )
    return {
        where: Links(own_examples, own_units, study.clusters(*where))
        for where, (own_examples, own_units), linked in zip(
            places, by_place, is_linked, strict=True
        )
        if linked
    }


def _read_examples(study: StoredStudy, task: str, split: str) -> pd.DataFrame:
    columns = "id, label, (text_hash >> 11)::DOUBLE AS text"  # a double holds 53 bits, and NaN
    rows = study.stored_table("examples", "task = ? AND split = ?", (task, split), columns)
    return rows.assign(column=study.task(task).cluster, cluster=study.clusters(task, split))


def _keys(rows: pd.DataFrame, *columns: str) -> np.ndarray:
    """[rows] integers, equal where these columns are; -1 where one is missing."""
    return rows.groupby(list(columns), sort=False).ngroup().fillna(-1).to_numpy(np.int64)


def _count_shared(place: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """[places, places]: how many keys two places both have."""
    from scipy.sparse import csr_array  # slow to import, and stored tables need none

    known = keys >= 0
    shape = (place.max() + 1, keys.max() + 1)
    has = csr_array((np.ones(known.sum(), bool), (place[known], keys[known])), shape).astype(int)
    return (has @ has.T).toarray()


def _within(place: np.ndarray, keys: np.ndarray, is_same: np.ndarray) -> np.ndarray:
    """The keys, now equal only within places that the [places, places] relation connects."""
    from scipy.sparse.csgraph import connected_components

    _, family = connected_components(is_same, directed=False)
    return np.where(keys < 0, -1, keys * np.int64(len(family)) + family[place])


def _join_rows(keyings: Sequence[np.ndarray]) -> np.ndarray:
    """[rows] integers, equal for rows that a chain of equal keys connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, firsts = [], []
    for keys in keyings:
        known = np.flatnonzero(keys >= 0)
        _, first, which = np.unique(keys[known], return_index=True, return_inverse=True)
        rows.append(known)
        firsts.append(known[first[which]])
    ends, size = (np.concatenate(rows), np.concatenate(firsts)), len(keyings[0])
    graph = coo_array((np.ones(len(ends[0]), bool), ends), (size, size))
    return connected_components(graph, directed=False)[1]


def count_repeats(parts: Sequence[LinkedPart]) -> float:
    """How many times the parts hold each of their examples, on average."""
    examples = np.concatenate([part.links.examples[part.kept.rows] for part in parts])
    return len(examples) / max(int(np.count_nonzero(np.bincount(examples))), 1)


def with_shared_errors(independent: Estimate, parts: Sequence[LinkedPart]) -> Estimate:
    """Adds the covariance between tasks to the estimate of a sum that took them for independent."""
    units = np.concatenate([part.links.units[part.kept.rows] for part in parts])
    seeds, count = len(independent.per_seed), max(part.links.units.max() for part in parts) + 1
    total, apart = np.zeros((seeds, count)), np.zeros((seeds, seeds))
    for part in parts:
        own_units, own_errors = part.kept.errors(part.runs, part.weights)
        shared = part.links.shared_units(own_units)
        errors = np.array([np.bincount(shared, of_seed, count) for of_seed in own_errors])
        total += errors
        apart += errors @ errors.T
    between = total @ total.T - apart  # [seeds, seeds]
    extra = max(variance_of_examples(between.mean(), between.trace() / seeds, seeds), 0)
    return replace(
        independent,
        guard=independent.guard * count_repeats(parts),
        cluster_variance=independent.of_examples + extra,
        clusters=min(independent.clusters or np.inf, effective_number(units)),
    )
