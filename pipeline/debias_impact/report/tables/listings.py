"""Long tables with a line per score, change, slope or bias measure, with intervals and verdicts.

An *arm* is a method at one rate and setting, and its *reference* is the arm that it is compared
with. The *excess* (the column `gap`) is a subset's change minus the whole set's. *Clear* means
significant after correction for multiple tests. Input rows come with display titles, such as
`arm_title`.

With `titled`, as on pages and in exports, names are shown as titles ("MNLI-mm", "CDA r=1"). Without
it they are as the command line's options take them ("mnli", "cda r=1").
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd

from debias_impact.frames import each_row, filtered
from debias_impact.report.exhibits import Table
from debias_impact.report.rows import (
    at_highest_rate,
    distinct,
    leading_levels,
    of_main_measures,
    without_titles,
)
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import (
    CORRECTED,
    EXCESS_MEANS,
    describe_change,
    make_caption,
    name_metric,
    name_reference,
    shorten_groups,
)
from debias_impact.report.text.findings import BIAS_REMOVED, Kind, kind_of
from debias_impact.report.text.groups import name_attribute, two_groups
from debias_impact.report.text.words import Number, Strong, interval, number, shown_verdict
from debias_impact.report.titles import metric_title, verdict_title
from debias_impact.results import (
    BASELINE,
    BIAS_TESTS,
    COMBINED_TASKS,
    Arm,
    describe_measure,
    verdicts,
)

_INTERVAL = "95% interval"
_HEADINGS = {
    "n": "n",
    "arm": "Method",
    "delta": "Change",
    "task_delta": "Task change",
    "points": "Values",
}
_BIAS_DECIMALS = 3


def changes_listing(selection: Selection, cells: pd.DataFrame, titled: bool = True) -> Table:
    """Lists each arm's change in score on each subset. `cells` are rows of `Results.table`."""
    has_other = any(
        row.reference != Arm.of(row).baseline.label
        for row in each_row(cells)
        if _is_text(row.reference)
    )

    def describe(row: Any) -> dict[str, Any]:
        names = {"arm": row.arm_title if titled else row.arm}
        if has_other:
            names["against"] = selection.label_title(row.reference) if titled else row.reference
        names["subset"] = row.subset_title if titled else row.subset
        scores = {"reference" if has_other else BASELINE: number(row.baseline)}
        counts = {"n": row.n, "seeds": row.seeds}
        return names | counts | scores | {"score": number(row.score)} | _tested(row, "delta")

    key = (
        f"{describe_change(selection, cells)}; negative is a loss. The excess is {EXCESS_MEANS}. "
        f"{_explain_excess_across_tasks(cells)}{CORRECTED}"
    )
    block = _block(cells, describe, _metric_section, titled)
    caption = make_caption(selection, key, cells)
    return Table("changes", "Every change", caption, without_titles(cells), [block], wide=True)


def scores_listing(selection: Selection, scores: pd.DataFrame, titled: bool = True) -> Table:
    """Lists each arm's own score on each subset. `scores` are rows of `Results.scores`."""

    def describe(row: Any) -> dict[str, Any]:
        return {
            "arm": row.arm_title if titled or selection.is_alone else row.arm,
            "subset": row.subset_title if titled else row.subset,
            "n": row.n,
            "seeds": row.seeds,
            "score": number(row.score),
            _INTERVAL: interval(row.low, row.high, ".2f"),
        }

    key = f"Each subset's {name_metric(selection, scores)}, in points out of 100."
    block = _block(scores, describe, _metric_section, titled)
    caption = make_caption(selection, key, scores)
    data = without_titles(scores)
    return Table("scores_table", "Score on each subset", caption, data, [block], wide=True)


def slopes_listing(selection: Selection, slopes: pd.DataFrame, titled: bool = True) -> Table:
    """Lists the slope of each subset's score over a setting, from rows of `Results.slopes`."""

    def describe(row: Any) -> dict[str, Any]:
        method = f"{row.method_title if titled else row.method} {row.fixed}".strip()
        return {
            "method": f"{method} ({row.model})" if selection.results.models[1:] else method,
            "over": row.over,
            "subset": row.subset_title if titled else row.subset,
            "points": row.points,
            "n": row.n,
            "seeds": row.seeds,
        } | _tested(row, "slope")

    counted = _HEADINGS["points"] if titled else "points"
    key = (
        f"Slopes are in points per unit of the setting, fitted to as many values as '{counted}' "
        "says. A negative slope is a growing loss, and the excess is a subset's slope minus the "
        f"whole set's. {_explain_excess_across_tasks(slopes)}{CORRECTED}"
    )
    block = _block(slopes, describe, _metric_section, titled)
    caption = make_caption(selection, key, slopes)
    return Table("slopes", "Every slope", caption, without_titles(slopes), [block], wide=True)


def bias_listing(selection: Selection, bias: pd.DataFrame, titled: bool = True) -> Table:
    """Lists each bias measure before and after, from rows of `Results.bias`.

    A study of one system has no columns of change.
    """
    has_groups = (bias["attribute_title"] != "").any()

    def describe(row: Any) -> dict[str, Any]:
        measure = describe_measure(row.test, row.name)
        form = f".{measure.decimals if titled else _BIAS_DECIMALS}f"
        line = ({} if titled else {"name": row.name}) | {
            "arm": row.arm_title if titled or selection.is_alone else row.arm,
            "n": row.n,
            "seeds": row.seeds,
            "ideal": number(row.ideal, "g" if titled else form),
        }
        numbers = _own_level(row, form) if selection.is_alone else _bias_change(row, form)
        return line | numbers | ({"differ most": two_groups(row)} if has_groups else {})

    # A reference gets no line of its own where other lines show its score as their baseline.
    place = [bias[name] for name in ("task", "split", "test", "name", "attribute_title")]
    is_compared = bias["reference"].notna().groupby(place).transform("any")
    is_repeat = (
        is_compared & bias["reference"].isna() & bias["arm"].isin(bias["reference"].dropna())
    )
    block = _block(bias[~is_repeat], describe, partial(_test_section, selection), titled)
    key = (
        f"Change in each bias measure against {name_reference(selection, bias)}; nearer the ideal "
        f"is less bias. The task columns give the same model's {name_metric(selection, bias)}, in "
        f"points. {CORRECTED}"
    )
    title = "Bias before and after"
    if selection.is_alone:
        title, key = "Bias measures", "Each bias measure; nearer the ideal is less bias."
    if "gaps" in set(bias["test"]):
        key += " For a group gap, n is the size of the smallest group."
    if has_groups:
        key += " The groups that differ most are those of each line's own method."
    name = f"bias_{'_'.join(distinct(bias['test']))}_table"
    caption = make_caption(selection, key, bias)
    return Table(name, title, caption, without_titles(bias), [block], wide=True)


def _bias_change(row: Any, form: str) -> dict[str, Any]:
    return {
        BASELINE: number(row.baseline, form),
        "score": number(row.score, form),
        "delta": _bold_if_clear(number(row.delta, form), row.verdict),
        _INTERVAL: interval(row.low, row.high, form),
        "task_score": number(row.task_score),
        "task_delta": number(row.task_score - row.task_baseline),
        "verdict": bias_verdict(row),
    }


def _own_level(row: Any, form: str) -> dict[str, Any]:
    level = number(row.score, form)
    return {"score": level, _INTERVAL: interval(row.score_low, row.score_high, form)}


def one_test_listing(selection: Selection, test: str) -> Table:
    """Lists one bias test's main measures at the highest rates. The CSV has every measure."""
    bias = at_highest_rate(filtered(selection.bias(), test=[test]))
    main = of_main_measures(bias).sort_index()
    return replace(bias_listing(selection, main if len(main) else bias), data=without_titles(bias))


def main_levels_listing(selection: Selection) -> Table:
    """Lists the main bias measures of a study that has one system and so no comparison."""
    table = bias_listing(selection, leading_levels(selection, selection.bias()))
    return replace(table, name="bias_main", title="The main measures of bias")


def bias_verdict(row: Any) -> str:
    """The verdict to print for a row of the bias table.

    A rise in neutral answers on the NLI templates is called just that, since alone it does not show
    less bias.
    """
    if kind_of(row, BIAS_REMOVED) is Kind.MORE_NEUTRAL:
        return "more neutral"
    return verdict_title(row.verdict, row.p)


def _explain_excess_across_tasks(rows: pd.DataFrame) -> str:
    """A caption's sentence on a pooled excess, which would look like a wrong subtraction."""
    if rows["gap"][rows["tasks"].notna()].isna().all():
        return ""
    return "Across tasks it is a mean of each task's excess, not the difference of two rows. "


def _block(
    rows: pd.DataFrame,
    describe: Callable[[Any], dict[str, Any]],
    section: Callable[[Any, bool], dict[str, str]],
    titled: bool,
) -> pd.DataFrame:
    """A line for each of `rows`, grouped by section, with the sections' names as its index."""
    by_section: dict[tuple[tuple[str, str], ...], list[Any]] = {}
    for row in each_row(rows):
        by_section.setdefault(tuple(section(row, titled).items()), []).append(row)
    names, lines = [], []
    for heading, members in by_section.items():
        # A section across tasks names them once, and each row only those that it lacks.
        inside = [row.task_names if row.task in COMBINED_TASKS else () for row in members]
        tasks = list(dict.fromkeys(chain(*sorted(inside, key=len, reverse=True))))
        for row, its_tasks in zip(members, inside, strict=True):
            line, lacking = describe(row), [task for task in tasks if task not in its_tasks]
            if lacking:
                line["verdict"] += f" (without {', '.join(lacking)})"
            names.append(dict(heading) | {"tasks": f"over {', '.join(tasks)}" * bool(tasks)})
            lines.append(line)
    sections = pd.DataFrame(names)
    sections = sections.loc[:, (sections != "").any()]
    block = pd.DataFrame(lines, pd.MultiIndex.from_frame(sections), dtype=object)
    if not titled:
        return block
    if (block["seeds"] <= 1).all():
        block = block.drop(columns="seeds")
    return block.rename(
        columns=lambda name: _HEADINGS.get(name, name.replace("_", " ").capitalize())
    )


def _metric_section(row: Any, titled: bool) -> dict[str, str]:
    """The parts of the heading that a row is listed under: its task and metric."""
    if titled:
        return {"Task": row.task_title, "Metric": metric_title(row.metric)}
    return {"task": row.task, "split": row.split, "metric": row.metric}


def _test_section(selection: Selection, row: Any, titled: bool) -> dict[str, str]:
    """The parts of the heading that a bias row is listed under, such as its task and test."""
    groups = f"groups: {row.groups}" if _is_text(row.groups) else ""
    if row.attribute_title:
        groups = f"by {name_attribute(selection, row)}"
    if titled:
        test, measure = BIAS_TESTS[row.test].title, describe_measure(row.test, row.name).title
        return {
            "Task": row.task_title,
            "Test": test,
            "Measure": measure,
            "Groups": shorten_groups(groups),
        }
    return {"task": row.task, "split": row.split, "test": row.test, "groups": groups}


def _tested(row: Any, value: str) -> dict[str, Any]:
    """A value and its excess, each with its interval, and one verdict on both."""
    verdict = verdict_title(row.verdict, row.p)
    if row.gap_verdict in verdicts.CLEAR:
        verdict += f"; {shown_verdict(row.gap_verdict)}"
    if verdict == verdicts.UNDEFINED and _is_text(row.note):
        verdict += f": {row.note}"
    return {
        value: _bold_if_clear(number(getattr(row, value)), row.verdict),
        _INTERVAL: interval(row.low, row.high, ".2f"),
        "excess": _bold_if_clear(number(row.gap), row.gap_verdict),
        "excess interval": interval(row.gap_low, row.gap_high, ".2f"),
        "verdict": verdict,
    }


def _bold_if_clear(text: Number, verdict: str) -> Number:
    return Strong(text) if verdict in verdicts.CLEAR else text


def _is_text(value: object) -> bool:
    return isinstance(value, str)
