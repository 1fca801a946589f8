"""Naming the groups behind a gap, such as a difference in true-positive rates between the sexes.

An *attribute* is a column that the user named, such as sex, and its values are the groups. Every
`row` here is a row of `Selection.bias()`. Its `attribute_title` is empty where the groups come from
word lists instead.
"""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from debias_impact.frames import each_row, filtered
from debias_impact.report.rows import of_single_tasks
from debias_impact.report.selection import Selection
from debias_impact.report.text.words import listed_briefly
from debias_impact.report.titles import group_title, short_measure_title
from debias_impact.results import describe_measure, gaps

RATIO_MEANS = "The impact ratio is the lowest group's selection rate over the highest group's."
_MOST_GROUPS_NAMED = 4


def by_attribute(row: Any) -> str:
    """Such as " by sex", to follow the name of a measure."""
    return row.attribute_title and f" by {row.attribute_title}"


def measure_name(row: Any) -> str:
    """A short name such as "Impact ratio by sex"."""
    return short_measure_title(describe_measure(row.test, row.name).title) + by_attribute(row)


def extreme_groups(row: Any) -> list[tuple[str, str]]:
    """The lowest group and then the highest, each with its rate; nothing if the row has none.

    A measure that sums up several rates gets no rate, since a reader could not tell which it is.
    """
    if not row.attribute_title or pd.isna(row.lowest_group):
        return []
    ends = (row.lowest_group, row.lowest_rate), (row.highest_group, row.highest_rate)
    has_rate = row.name not in gaps.OVERALL_TITLES
    return [(group_title(row.attribute, name), f"{rate:.1f}%" * has_rate) for name, rate in ends]


def two_groups(row: Any) -> str:
    """Such as "F 23.5% against M 42.0%", or "between F and M"."""
    if not (ends := extreme_groups(row)):
        return ""
    (lowest, low_rate), (highest, high_rate) = ends
    if low_rate:
        return f"{lowest} {low_rate} against {highest} {high_rate}"
    return f"between {lowest} and {highest}"


def measured_groups(selection: Selection, row: Any) -> list[str]:
    """The subset names, such as `sex=F`, of the groups large enough to count in the row's gap."""
    task = selection.results.task(row.task if pd.isna(row.tasks) else row.task_names[0])
    names = task.group_attributes.get(row.attribute, [])
    return [name for name in names if f", {name}, " in f", {row.groups}, "]


def name_attribute(selection: Selection, row: Any) -> str:
    """Such as "sex (F, M)" or "sex & race (12 groups)"."""
    names = [group_title(row.attribute, name) for name in measured_groups(selection, row)]
    inside = ", ".join(names) if len(names) <= _MOST_GROUPS_NAMED else f"{len(names)} groups"
    return f"{row.attribute_title} ({inside})"


def one_per_attribute(rows: pd.DataFrame, within: Iterable[str] = ()) -> list[Any]:
    """A row for each named attribute, and for each value of the columns `within`."""
    return each_row(rows[rows["attribute_title"] != ""].drop_duplicates(["attribute", *within]))


def state_small_groups(selection: Selection, rows: pd.DataFrame) -> str:
    """The groups that these rows' gaps leave out, with their sizes, if there are any."""
    places, names = one_per_attribute(of_single_tasks(rows), ["task", "split"]), []
    has_several_tasks = len({row.task_title for row in places}) > 1
    for row in places:
        sizes = filtered(selection.sizes(), task=[row.task], split=[row.split])
        groups = selection.results.task(row.task).group_attributes.get(row.attribute, [])
        left_out = sizes["subset"].isin(set(groups) - set(measured_groups(selection, row)))
        on_task = f" on {row.task_title}" * has_several_tasks
        names += [
            f"{group.subset} ({group.n}{on_task})"
            for group in each_row(sizes[left_out & (sizes["n"] > 0)])
        ]
    if not names:
        return ""
    return f"Too few examples to judge, and left out of the gaps: {listed_briefly(names)}."
