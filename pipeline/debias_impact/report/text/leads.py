"""The *leads*: the paragraphs that open a page or a terminal summary with the study's answers.

They say what debiasing costs in task score, whether some subset loses more than the whole set, and
what happens to the bias. This file picks the rows, `findings.py` groups them by verdict, and
`sentences.py` and `bias_sentences.py` put them in words.

`selection` is the open study, narrowed to the chosen tasks and methods. It `is_alone` if it has one
model, and so no comparison. An *arm* is a debiasing method at one strength and setting. In names,
`word_` is a verb.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from debias_impact.frames import each_row, filtered
from debias_impact.report.rows import (
    at_highest_rate,
    distinct,
    headline_bias,
    leading_levels,
    of_main_measures,
    of_ratios,
    of_single_tasks,
)
from debias_impact.report.selection import Selection
from debias_impact.report.sweeps import Sweep
from debias_impact.report.text import alone
from debias_impact.report.text.bias_sentences import word_bias, word_control
from debias_impact.report.text.findings import (
    BIAS_REMOVED,
    CHANGE,
    CLEAR,
    EXCESS,
    SLOPE,
    Finding,
    Kind,
    Quantity,
    find,
)
from debias_impact.report.text.groups import state_small_groups
from debias_impact.report.text.ratio_sentences import word_falls, word_standing
from debias_impact.report.text.sentences import word_findings
from debias_impact.results import ALL, BASELINE, POOLED, RATE, describe_measure, gaps, verdicts

_HARMS = (Kind.WORSE, Kind.COLLAPSED)


@dataclass(frozen=True)
class Lead:
    """One such paragraph: a short `answer`, and `details` for where there is room."""

    answer: str
    findings: Sequence[Finding] = ()  # those behind `answer` and `details`
    details: str = ""  # the single tasks' other findings, where the answer pools the tasks
    in_full: str = ""  # the answer and its details as one text, if there are details

    @property
    def text(self) -> str:
        return self.in_full or self.answer


def cost_lead(selection: Selection, cells: pd.DataFrame) -> Lead:
    """What each method does to the whole set. `cells` are rows of `selection.table()`."""
    return _score_lead(selection, cells[cells["subset"] == ALL], CHANGE)


def subsets_lead(selection: Selection, cells: pd.DataFrame) -> Lead:
    """Whether any subset fares worse than its whole set."""
    cells = cells[(cells["subset"] != ALL) & (cells["n"] > 0)]
    cells = cells[cells["gap"].notna() | cells["delta"].isna()]  # not those with every example
    return _score_lead(selection, cells, EXCESS) if len(cells) else Lead("There are no subsets.")


def sweep_lead(selection: Selection, sweep: Sweep) -> Lead:
    """Whether the score falls over a sweep: one method at several values of a rate or setting."""
    first = 0 if sweep.over == RATE else min(sweep.values.values())
    last = max(sweep.values.values())
    selection = selection.with_query(against=BASELINE)  # where every sweep starts
    lead = _score_lead(selection, sweep.slopes[sweep.slopes["n"] > 0], SLOPE, last - first)
    span = f"{sweep.title}, from {first:g} to {last:g}."
    answer = lead.answer or "No seed has finished at every value."
    return Lead(f"{span} {answer}", lead.findings, lead.details)


def _score_lead(
    selection: Selection, table: pd.DataFrame, quantity: Quantity, scale: float = 1.0
) -> Lead:
    """The lead about one `quantity` of `table`: the change, a subset's excess change or a slope.

    The answer is about the rows pooled over tasks, and adds any loss or collapse on a single task,
    which pooling could hide. If some method has no pooled row, it covers every single task.
    Benchmarks are never pooled, and have many rows, so there any losses are the whole answer.
    """
    pooled_rows = each_row(table[table["task"] == POOLED])
    task_rows = each_row(of_single_tasks(table))
    pooled, by_task = (
        [_with_needed(selection, finding) for finding in find(rows, quantity, scale)]
        for rows in (pooled_rows, task_rows)
    )
    is_brief = _arms(task_rows) <= _arms(pooled_rows)
    is_brief |= selection.has_questions and any(found.kind is Kind.WORSE for found in by_task)
    answer = pooled + [found for found in by_task if found.kind in _HARMS or not is_brief]
    details = [found for found in by_task if found.kind not in _HARMS and is_brief]
    against = _against(selection)
    return Lead(
        against + word_findings(selection, answer),
        pooled + by_task,
        word_findings(selection, details),
        against + word_findings(selection, pooled + by_task) if details else "",
    )


def _with_needed(selection: Selection, finding: Finding) -> Finding:
    """Adds to an inconclusive finding the number of seeds or examples that would settle it."""
    if finding.kind is not Kind.UNCLEAR or finding.quantity == SLOPE:
        return finding
    needed = selection.needed(finding.typical_case, of_excess=finding.quantity == EXCESS)
    return replace(finding, needed=needed)


def _arms(rows: Sequence[Any]) -> set[str]:
    """All the slopes of a sweep count as one arm."""
    return {getattr(row, "arm", "") for row in rows}


def _against(selection: Selection) -> str:
    if selection.against == BASELINE:
        return ""
    return f"Compared with {selection.method_title(selection.against)}. "


def bias_lead(selection: Selection, bias: pd.DataFrame) -> Lead:
    """What each method does to the bias tests' main measures, from rows of `selection.bias()`.

    The answer is about `headline_bias`, the rows that the plots show. Two things that the plots
    could hide are added: a significant fall in any class's impact ratio, and a significant change
    on a single task in a direction that none of that method's plotted rows shows.
    """
    if bias.empty:
        return Lead("Bias is not measured: that needs groups, swapped text or a bias test.")
    if selection.is_alone:
        return _levels_lead(selection, leading_levels(selection, bias))
    changes = at_highest_rate(bias[bias["delta"].notna()])
    plotted = headline_bias(selection, changes)
    if plotted.empty:
        plotted = selection.on_main_splits(changes)  # a test may lack its main measures
    if plotted.empty:
        return Lead("Bias is not measured for both a method and its reference.")
    ratios = of_ratios(changes)
    class_falls = (ratios["name"] != gaps.IMPACT_RATIO) & (ratios["verdict"] == verdicts.ROSE)
    answer = _bias_findings(selection, pd.concat([plotted, ratios[class_falls]]))
    told = {(finding.rows[0].arm, finding.kind) for finding in answer}
    by_task = _bias_findings(selection, of_single_tasks(of_main_measures(changes)))
    unplotted = [f for f in by_task if f.kind in CLEAR and (f.rows[0].arm, f.kind) not in told]
    moves = word_bias(selection, answer, {finding.rows[0].arm for finding in unplotted})
    text = _against(selection) + _with_groups(selection, moves, changes)
    if unplotted:
        where = (
            "On other measures" if selection.has_questions else "On single tasks that are not shown"
        )
        text += f"\n{where}: {word_bias(selection, unplotted)}"
    return Lead(text, answer + unplotted)


def _with_groups(selection: Selection, moves: str, changes: pd.DataFrame) -> str:
    """`moves`, the sentences on bias, with those on impact ratios and on groups too small to judge.

    A fall in a ratio comes first, so that it survives when the terminal cuts the text short.
    """
    ratios = of_ratios(changes)
    order = selection.arm_titles(ratios)
    rows = sorted(each_row(ratios), key=lambda row: order.index(row.arm_title))
    sentences = [word_falls(selection, rows), moves, word_standing(selection, rows)]
    return " ".join(filter(None, [*sentences, state_small_groups(selection, changes)]))


def controls_lead(selection: Selection) -> Lead:
    """Whether each method's bias differs from its control's, as a prompt's from a placebo's."""
    sentences, found = [], []
    for method, control in selection.controls.items():
        if method in selection.methods and selection.against == BASELINE:
            bias = headline_bias(selection, filtered(selection.bias(control), method=[method]))
            for _, rows in bias.groupby("arm", sort=False):
                findings = find(each_row(rows), BIAS_REMOVED)
                sentences.append(word_control(selection, selection.method_title(control), findings))
                found += findings
    return Lead("\n".join(sentences), found)


def _levels_lead(selection: Selection, rows: pd.DataFrame) -> Lead:
    levels = alone.word_levels(selection, each_row(rows))
    return Lead(f"{levels} {state_small_groups(selection, rows)}".strip())


def sweep_bias_lead(selection: Selection, sweep: Sweep) -> Lead:
    """The bias at the end of a sweep, on the tasks that were swept."""
    bias = sweep.pick_rows(of_main_measures(selection.on_main_splits(selection.bias())))
    last = bias[bias["delta"].notna() & (bias["swept_value"] == max(sweep.values.values()))]
    findings = _bias_findings(selection, last)
    text = word_bias(selection, findings)
    return Lead(text and f"At the highest {sweep.over}: {text}", findings)


def measure_lead(selection: Selection, rows: pd.DataFrame) -> Lead:
    """Which way is better, between which groups, and what moved. `rows` are one measure's."""
    measure = describe_measure(rows["test"].iloc[0], rows["name"].iloc[0])
    sides = rows.loc[rows["attribute_title"] == "", "groups"].dropna()
    groups = "".join(f" Groups: {groups}." for groups in distinct(sides))
    changes = rows[rows["delta"].notna()]
    findings = _bias_findings(selection, changes)
    moved = _against(selection) + word_bias(selection, findings)
    if selection.is_alone:
        moved = alone.word_levels(selection, each_row(rows))
    elif not findings:
        moved = " ".join(["Nothing to compare.", *distinct(rows["note"].dropna())])
    return Lead(f"{measure.title}: {measure.direction}.{groups} {moved}", findings)


def _bias_findings(selection: Selection, changes: pd.DataFrame) -> list[Finding]:
    """Each method's findings, in the study's order of methods."""
    by_arm: dict[str, list[Any]] = {title: [] for title in selection.arm_titles(changes)}
    for row in each_row(changes):
        by_arm[row.arm_title].append(row)
    return [finding for rows in by_arm.values() for finding in find(rows, BIAS_REMOVED)]


def overall_leads(selection: Selection) -> dict[str, Lead]:
    """The answers of a study, by their headings, for each method at its highest rate."""
    if selection.is_alone:
        scores = selection.scores()
        return {
            "Score": Lead(alone.word_scores(selection, scores)),
            "Subsets": Lead(alone.word_subsets(selection, scores)),
            "Bias": bias_lead(selection, selection.bias()),
        }
    cells = at_highest_rate(selection.table())
    leads = {
        "Cost": cost_lead(selection, cells),
        "Subsets": subsets_lead(selection, cells),
        "Bias": bias_lead(selection, selection.bias()),
    }
    controls = controls_lead(selection)
    return leads | {"Control": controls} if controls.answer else leads
