"""The table of selection rates: how often each system gives each group a certain answer.

The impact ratio (disparate impact) is the lowest group's rate over the highest's. An *attribute* is
a column that divides the examples into groups, such as sex.
"""

from functools import partial

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Absent, Table
from debias_impact.report.rows import without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import make_caption
from debias_impact.report.text.words import number
from debias_impact.report.titles import group_title
from debias_impact.results import BASELINE, gaps

_PLACE = ["task_title", "attribute_title", "label", "attribute", "group", "n"]


def selection_rates_table(selection: Selection) -> Table | Absent:
    """A line per group, the small ones last in their attribute, and a column per system."""
    rates = _rates(selection)
    if rates.empty:
        return Absent("one study, with a classification task that has group columns")
    lines, headings = [], []
    for (task, attribute, label), of_section in rates.groupby(_PLACE[:3], sort=False):
        is_small = of_section["n"] < gaps.FEWEST_IN_GROUP
        for _, rows in pd.concat([of_section[~is_small], of_section[is_small]]).groupby(
            "group", sort=False
        ):
            first, *_ = systems = each_row(rows)
            name = group_title(first.attribute, first.group)
            name += " (too small to judge)" * (first.n < gaps.FEWEST_IN_GROUP)
            by_system = {("Rate (%)", row.arm_title): number(row.share, ".1f") for row in systems}
            lines.append({("", "Group"): name, ("", "n"): first.n} | by_system)
            headings.append((task, f"by {attribute}", f"answer “{label}”"))
    sections = pd.MultiIndex.from_tuples(headings, names=["Task", "Attribute", "Class"])
    sections = sections.droplevel(["Task"] if selection.has_no_task_name else [])
    block = pd.DataFrame(lines, sections, dtype=object)
    block.columns = pd.MultiIndex.from_tuples(block.columns)
    key = (
        "The percentage of each group's examples that get the named answer. The impact ratio is "
        f"the lowest rate over the highest. Groups under {gaps.FEWEST_IN_GROUP} examples are left "
        "out of it and of the gaps, as long as two larger ones remain."
    )
    data = without_titles(rates).rename(columns={"share": "rate"})
    caption = make_caption(selection, key, rates, intervals="none")
    return Table("selection_rates", "Selection rates", caption, data, [block], wide=True)


def _rates(selection: Selection) -> pd.DataFrame:
    """The selection rates on each task's main split. Empty for several studies side by side.

    The column `rate` is renamed `share`, since elsewhere `rate` is a debiasing method's strength.
    """
    results = selection.results
    tasks = [task for task in map(results.task, selection.tasks) if task.groups]
    if not tasks or len(results.studies) > 1:
        return pd.DataFrame()

    def of_task(task: str) -> pd.DataFrame:
        split = results.main_split(task)
        arms = {arm.label: arm for arm in results.finished(task)}
        rates = results.selection_rates(task, split).rename(columns={"rate": "share"})
        methods = [arms[label].method for label in rates["arm"]]
        return rates.assign(task=task, split=split, method=methods)

    rates = pd.concat(
        selection.remember(("selection rates", task.name), partial(of_task, task.name))
        for task in tasks
    )
    return selection.narrow(rates, also=BASELINE)
