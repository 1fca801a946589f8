"""How a sentence names the rows that it is about: their methods, tasks and subsets.

A row is one comparison from a result table: an *arm* (a debiasing method at one strength and
setting) against its baseline, on one subset of one task. A *slope* row is instead the trend over a
*sweep* of one method's strengths, and so has no arm. `Titles` gives the display names.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from debias_impact.report.text.words import listed
from debias_impact.report.titles import Titles, metric_title
from debias_impact.results import ALL, NO_GROUP, POOLED, Arm

MOST_NAMED = 4  # a longer list is counted instead


class Scope:
    """Names for some of `among`, the rows that were examined together.

    What all those rows share, such as their one task, is said once in the `heading`.
    """

    def __init__(self, titles: Titles, among: Sequence[Any]) -> None:
        self._titles, self._among = titles, among
        self._has_several_tasks = len({row.task_title for row in among}) > 1
        self._methods = _method_names(titles, among)

    @property
    def heading(self) -> str:
        """Such as "Pooled over 6 tasks: " or "On STS-B: ", or nothing for an unnamed task."""
        first = self._among[0]
        if self._has_several_tasks:
            return "Task by task: "
        if first.task == POOLED:
            counts = [len(row.task_names) for row in self._among]
            fewest = "" if min(counts) == max(counts) else f"{min(counts)} to "
            return f"Pooled over {fewest}{max(counts)} tasks: "
        return "" if self._titles.has_no_task_name else f"On {first.task_title}: "

    @property
    def of_metric(self) -> str:
        """Such as " of accuracy", if every row has the same metric."""
        metric, *others = {row.metric for row in self._among}
        return "" if others else f" of {metric_title(metric)}"

    def method(self, row: Any) -> str:
        """Nothing for a slope, since its sweep names the method."""
        return self._methods[row.arm] if hasattr(row, "arm") else ""

    def on_task(self, row: Any) -> str:
        return f" on {row.task_title}" if self._has_several_tasks else ""

    def subset(self, row: Any) -> str:
        if row.subset == ALL:
            return "the whole set"
        return "the subset with no listed word" if row.subset == NO_GROUP else row.subset_title

    def place(self, row: Any) -> str:
        """One row, such as "Female under CDA on MNLI"."""
        return self._name([row], with_subsets=self._has_subsets)

    def where(self, rows: Sequence[Any], every: str = "all") -> str:
        """Such as "for CDA and Placebo on MNLI", or else "in 7 of the 12 comparisons".

        A list of names implies every combination of those methods, tasks and subsets. So names are
        used only if no other row is such a combination, and the lists are short.
        A denial needs another word for `every` row, since "not in all" reads as "only in some".
        """
        parts: list[Callable[[Any], str]] = [self.method, _task_title, _subset_name]
        names = [set(map(part, rows)) for part in parts]
        picked = [
            row
            for row in self._among
            if all(part(row) in chosen for part, chosen in zip(parts, names, strict=True))
        ]
        methods, tasks, subsets = names
        has_every_task = tasks == set(map(_task_title, self._among))
        has_every_subset = subsets == set(map(_subset_name, self._among))
        lists = [methods, () if has_every_task else tasks, () if has_every_subset else subsets]
        if len(picked) > len(rows) or max(map(len, lists)) > MOST_NAMED:
            if len(rows) == len(self._among):
                return f"in {every} {len(rows):,} comparisons"
            return f"in {len(rows):,} of the {len(self._among):,} comparisons"
        with_subsets = self._has_subsets and (len(subsets) == 1 or not has_every_subset)
        named = self._name(rows, with_subsets, with_tasks=not has_every_task)
        if not named:
            return "for the whole set and every subset"
        is_under = self._has_subsets and not with_subsets
        return f"{'under' if is_under else 'for'} {named}"

    @property
    def _has_subsets(self) -> bool:
        return any(_subset_name(row) != ALL for row in self._among) or not self._methods

    def _name(self, rows: Sequence[Any], with_subsets: bool, with_tasks: bool = True) -> str:
        def each(name: Callable[[Any], str]) -> str:
            return listed(dict.fromkeys(map(name, rows)))

        subsets = each(self.subset) if with_subsets else ""
        who = " under ".join(filter(None, [subsets, each(self.method)]))
        if not (with_tasks and self._has_several_tasks):
            return who
        return f"{who or 'the whole set and every subset'} on {each(_task_title)}"


def _task_title(row: Any) -> str:
    return row.task_title


def _subset_name(row: Any) -> str:
    """A row of the bias table has no subset."""
    return getattr(row, "subset", ALL)


def _method_names(titles: Titles, rows: Sequence[Any]) -> dict[str, str]:
    """Each method's name in a sentence, by its arm's label.

    The short title may omit the debias rate, so the full one is used where `rows` have the same
    method at several rates.
    """
    arms = {row.arm: Arm.of(row) for row in rows if hasattr(row, "arm")}
    rates = Counter(arm._replace(rate=None) for arm in arms.values())
    names = {}
    for label, arm in arms.items():
        has_other_rates = rates[arm._replace(rate=None)] > 1
        names[label] = titles.arm_title(arm) if has_other_rates else titles.short_title(arm)
    return names
