"""A study's answer in one screen: its findings, one compact table, and its caveats.

`table`, `run`, `import` and `compare` all end with this. The findings and the table go to standard
output, and the notes to standard error. Together they fit in `LINES` lines of `WIDTH` columns.

A study of prompted models gets a table of bias beside cost. It pools nothing, and may be longer.

The findings are *leads*: short paragraphs headed Cost, Subsets and Bias. A change is *clear* if it
is significant after correction for multiple tests. A subset's *excess* is its change minus the
whole set's. A selection `is_alone` if it has one system, and so scores but no changes.
"""

import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from debias_impact.cli.printing import align_rows, as_typed, printable, say
from debias_impact.frames import each_row
from debias_impact.report.exhibits import Table
from debias_impact.report.rows import (
    at_highest_rate,
    depth,
    distinct,
    headline_bias,
    leading_levels,
    of_single_tasks,
    pooled_else_by_task,
)
from debias_impact.report.selection import Selection
from debias_impact.report.text.captions import explain_splits, quote_instructions
from debias_impact.report.text.findings import BIAS_REMOVED, CHANGE, CLEAR, EXCESS, Kind, kind_of
from debias_impact.report.text.groups import measure_name, two_groups
from debias_impact.report.text.leads import Lead, bias_lead, controls_lead, overall_leads
from debias_impact.report.text.words import (
    counted,
    interval,
    number,
    shorten,
    shown_verdict,
    view_title,
)
from debias_impact.results import ALL, Arm, Results, describe_measure, verdicts

LINES, WIDTH = 50, 100
_LONG_TABLE = 40  # lines of bias beside cost, which is never cut
_MOST_CAVEAT_LINES, _FEWEST_TABLE_LINES = 8, 6
_INDENT = len("Subsets  ")
_NAMES = ("Method", "Task", "Subset", "Measure")
_DROPPED_IF_WIDE = ("n", "Ideal", "After", "Before")  # in this order
_BELOW = "below"  # the key in a `Line` of text that is printed under the row, not in a column
_CORRECTED = "Verdicts are corrected for the number of tests, and the 95% intervals are not."
Line = dict[str, Any]  # one row of the printed table: its cells by column heading


def print_costs(selection: Selection, lines_used: int = 0) -> None:
    """Prints the change in task score, the subsets that lose more, and the change in bias.

    `lines_used` counts the lines of the screen that the command has already printed.
    """
    if selection.is_alone:
        _print_alone(selection, lines_used)
        return
    cells = at_highest_rate(selection.table())
    if cells.empty and selection.bias()["delta"].notna().any():
        print_bias(selection, lines_used)  # the logs of a bias benchmark have no task score
        return
    if cells.empty:
        _explain_no_rows(selection, "a method and its reference")
        return
    notes = [f"Scores are in points, and a negative change is a loss. {_CORRECTED}"]
    if selection.has_questions:
        notes += explain_splits(selection, cells) + quote_instructions(selection, cells)
    if selection.has_word_subsets:
        notes.append(f"Subsets: {view_title(selection.view)}.")
    notes.append("`table --full` has every row and note, and `table --bias` the bias.")

    def lines(room: int) -> list[Line]:
        return [_cost_line(selection, row) for row in _rows_worth_showing(cells, room)]

    leads = overall_leads(selection)
    if selection.has_questions:  # the table has every cost, and needs the room
        told = (name for name in ("Bias", "Control", "Subsets") if name in leads)
        leads = {name: Lead(leads[name].answer) for name in told}
        _print_summary(selection, leads, lambda _: _beside_cost(selection), notes, sys.maxsize)
    else:
        _print_summary(selection, leads, _aligned(lines), notes, LINES - lines_used)


def _beside_cost(selection: Selection) -> list[str]:
    """The table of bias beside cost. If it is too long, methods with no clear change give way."""
    from debias_impact.report.tables.bias_beside_cost import bias_beside_cost_table

    exhibit = bias_beside_cost_table(selection)
    assert isinstance(exhibit, Table)  # there are changes in score
    (block,) = exhibit.blocks
    footer = []
    if len(block) + block.index.nunique() > _LONG_TABLE:
        is_unclear = block["Verdict"] == verdicts.UNCLEAR
        block = block[~is_unclear & ~is_unclear.groupby(level=0).transform(lambda x: x[1:].all())]
        footer = [f"({counted(is_unclear.sum(), 'line')} with no clear change left out)"]
    lines: list[Any] = block.to_dict("records")
    return _in_sections(lines, list(block.index.get_level_values(0))) + footer


def _in_sections(lines: Sequence[Line], titles: Sequence[str]) -> list[str]:
    """The aligned table, with each run of lines that share a title indented under that title."""
    indented = [line | {"Method": f"  {line['Method']}", _BELOW: ""} for line in lines]
    heading, *rows = _align(indented) or [""]
    table = [heading]
    for title, earlier, row, line in zip(titles, ["", *titles], rows, lines, strict=False):
        if title != earlier:
            table += _wrap("", title)
        table += [row, *_wrap(" " * _INDENT, line.get(_BELOW, ""))]
    return table


def _bias_by_section(selection: Selection, rows: Sequence[Any]) -> list[str]:
    """The table of bias with each task and measure as a title, where a column would cut them."""
    by_title: dict[str, list[Line]] = {}
    for row in rows:
        line = _bias_line(selection, row)
        measure = f"{line.pop('Measure')}, where {number(row.ideal, 'g')} is ideal"
        title = f"{row.task_title}, n = {line.pop('n')}: {measure}"
        line.pop("Task", None)
        del line["Ideal"]
        by_title.setdefault(title, []).append(line)
    titles = [title for title, lines in by_title.items() for _ in lines]
    return _in_sections([line for lines in by_title.values() for line in lines], titles)


def _aligned(make_lines: Callable[[int], list[Line]]) -> Callable[[int], list[str]]:
    return lambda room: _align(make_lines(room))


def _print_alone(selection: Selection, lines_used: int) -> None:
    """One system's scores. If not all fit, those of the largest subsets stay."""
    scores = selection.scores()
    if scores.empty:
        print_bias(selection, lines_used)
        return

    def lines(room: int) -> list[Line]:
        ordered = scores.sort_values("n", ascending=False, kind="stable")
        return [
            _names(selection, row)
            | {"Subset": row.subset_title}
            | _level(row, row.low, row.high, decimals=2)
            for row in each_row(scores if len(scores) <= room else ordered)
        ]

    notes = ["Scores are in points. `table --full` has every row, and `table --bias` the gaps."]
    _print_summary(selection, overall_leads(selection), _aligned(lines), notes, LINES - lines_used)


def print_bias(selection: Selection, lines_used: int = 0) -> None:
    """The main measures of bias, method by method."""
    bias = selection.bias()
    if bias.empty:
        _explain_no_rows(selection, "a task with groups, swapped text or a bias test")
        return
    shown = (leading_levels if selection.is_alone else headline_bias)(selection, bias)
    order = selection.arm_titles(shown)
    rows = sorted(each_row(shown), key=lambda row: order.index(row.arm_title))
    notes = ["Nearer the ideal is less bias.", *[_CORRECTED] * (not selection.is_alone)]
    if groups := distinct(shown.loc[shown["attribute_title"] == "", "groups"].dropna()):
        notes.append(f"Gaps are between {textwrap.shorten('; '.join(groups), WIDTH)}.")
    notes += quote_instructions(selection, shown)
    notes.append("`table --bias --full` has every measure, task and rate, with their notes.")

    def lines(room: int) -> list[Line]:
        """With more attributes than fit, rises in bias come first, and intersections last."""
        with_groups = sum(bool(two_groups(row)) for row in rows)
        is_cut = with_groups and len(rows) + with_groups > room
        ordered = sorted(rows, key=_urgency)
        return [_bias_line(selection, row) for row in (ordered if is_cut else rows)]

    leads = {"Bias": bias_lead(selection, bias)}
    if (controls := controls_lead(selection)).answer:
        leads["Control"] = controls
    if selection.has_questions:
        _print_summary(
            selection, leads, lambda _: _bias_by_section(selection, rows), notes, sys.maxsize
        )
    else:
        _print_summary(selection, leads, _aligned(lines), notes, LINES - lines_used)


def print_slices(selection: Selection, slices: pd.DataFrame) -> None:
    """The slices that lose most, from rows of `Results.slices`."""
    from debias_impact.report.tables import slices as wording  # `table` is quicker without it

    rows = each_row(selection.titled(wording.telling_slices(slices)))
    notes = list(filter(None, [wording.describe_search(slices)]))
    if rows:
        notes += [wording.CORRECTED_FOR_SEARCH, "`slices --full` has every row."]
    has_metrics = slices["metric"].nunique() > 1
    lines = [{"Measure": row.metric} if has_metrics else {} for row in rows]
    lines = [line | _cost_line(selection, row) for line, row in zip(lines, rows, strict=True)]
    leads = {"Slices": Lead(wording.slices_answer(selection, slices))}
    _print_summary(selection, leads, lambda _: _align(lines), notes, LINES)


def say_nothing_to_show(results: Results, needs: str) -> None:
    """`needs` completes "this needs finished runs of"."""
    is_unfinished = any(run.state != "done" for run in results.run_rows())
    advice = " `debias-impact status RESULTS` shows what is missing." if is_unfinished else ""
    say("\n".join(_wrap("", f"Nothing to show: this needs finished runs of {needs}.{advice}")))


def _explain_no_rows(selection: Selection, needs: str) -> None:
    say_nothing_to_show(selection.results, needs)
    for line in _caveat_lines(selection):
        say(line)


def _caveat_lines(selection: Selection) -> list[str]:
    lines = [line for caveat in selection.results.caveats() for line in _wrap("Note: ", caveat)]
    return _cut(lines, _MOST_CAVEAT_LINES, "of notes")


def _print_summary(
    selection: Selection,
    leads: dict[str, Lead],
    make_table: Callable[[int], list[str]],
    notes: list[str],
    room: int,
) -> None:
    """Prints the findings, the table and the notes, within `room` lines.

    The findings and the notes take the lines that they need. `make_table` is told how many rows are
    left for the table, and any beyond that are cut.
    """
    if clusters := {task.cluster for task in selection.results.plan.tasks if task.cluster}:
        notes = [
            *notes,
            f"Intervals count rows with the same {' or '.join(sorted(clusters))} as one.",
        ]
    footer = _wrap("", " ".join(notes)) + _caveat_lines(selection)
    room -= len(footer) + 2  # a blank line on each side of the table
    head = _lead_lines(leads, room - _FEWEST_TABLE_LINES)
    room -= len(head)
    table = make_table(room - 1)
    splits_a_row = len(table) > room and table[room - 1].startswith(" ")
    table = _cut(table, room - splits_a_row, "of the table")
    print("\n".join([*head, "", *table, ""]), flush=True)
    say("\n".join(footer))


def _lead_lines(leads: dict[str, Lead], room: int) -> list[str]:
    """The findings within `room` lines: in full, else without details, else each cut equally."""

    def paragraphs(text: Callable[[Lead], str]) -> list[list[str]]:
        return [_wrap(name.ljust(_INDENT), text(lead)) for name, lead in leads.items()]

    wrapped = paragraphs(lambda lead: lead.text)
    if sum(map(len, wrapped)) > room:
        wrapped = paragraphs(lambda lead: lead.answer)
    if sum(map(len, wrapped)) > room:
        wrapped = [_cut(lines, room // len(leads), "of findings") for lines in wrapped]
    return [line for lines in wrapped for line in lines]


def _wrap(label: str, text: str) -> list[str]:
    """Each line of `text` as a paragraph, indented past `label`."""
    indent = " " * len(label)
    lines = [
        indent + line
        for paragraph in as_typed(printable(text)).split("\n")
        for line in textwrap.wrap(paragraph, WIDTH - len(label), break_on_hyphens=False)
    ]
    return [label + first.removeprefix(indent) for first in lines[:1]] + lines[1:]


def _cut(lines: list[str], room: int, what: str) -> list[str]:
    if len(lines) <= room:
        return lines
    left_out = counted(len(lines) - room + 1, "more line")
    return [*lines[: room - 1], f"({left_out} {what} left out)"]


def _rows_worth_showing(cells: pd.DataFrame, room: int) -> list[Any]:
    """The rows of the compact table: the pooled ones (or each task's), then other clear changes.

    If there are more than `room`, a subset stays only if its change differs significantly from the
    whole set's. Intersections, such as sex & race, then come last and are cut first.
    """
    headline = pooled_else_by_task(cells[cells["n"] > 0])
    others = of_single_tasks(cells.drop(headline.index)).sort_values("delta")
    rows = each_row(headline) + [row for row in each_row(others) if _is_clear(row)]
    if len(rows) <= room:
        return rows
    kept = (row for row in rows if row.subset == ALL or _is_clear(row))
    return sorted(kept, key=lambda row: depth(row.subset))


def _is_clear(row: Any) -> bool:
    """Whether a whole set's change is significant, or a subset's excess over that change."""
    return kind_of(row, CHANGE if row.subset == ALL else EXCESS) in CLEAR


def _cost_line(selection: Selection, row: Any) -> Line:
    has_excess = kind_of(row, EXCESS) in CLEAR
    return (
        _names(selection, row)
        | {"Subset": row.subset_title}
        | _numbers(row, 2)
        | {"Verdict": row.verdict + (f"; {shown_verdict(row.gap_verdict)}" if has_excess else "")}
    )


def _urgency(row: Any) -> tuple[bool, int]:
    """Sorts clear rises in bias first, and single attributes before intersections."""
    return kind_of(row, BIAS_REMOVED) is not Kind.WORSE, depth(row.attribute_title)


def _bias_line(selection: Selection, row: Any) -> Line:
    measure = describe_measure(row.test, row.name)
    line = _names(selection, row) | {"Measure": measure_name(row), "Ideal": number(row.ideal, "g")}
    line[_BELOW] = two_groups(row)
    if selection.is_alone:
        return line | _level(row, row.score_low, row.score_high, measure.decimals)
    is_neutral = kind_of(row, BIAS_REMOVED) is Kind.MORE_NEUTRAL
    verdict = "more neutral" if is_neutral else row.verdict
    return line | _numbers(row, measure.decimals) | {"Verdict": verdict}


def _names(selection: Selection, row: Any) -> Line:
    is_only = len(selection.study_tasks) == 1 and len(selection.results.task(row.task).splits) == 1
    task = {} if is_only else {"Task": row.task_title}  # the findings name it
    return {"Method": selection.short_title(Arm.of(row))} | task


def _numbers(row: Any, decimals: int) -> Line:
    level, signed = f".{decimals}f", f"+.{decimals}f"
    return {
        "n": number(row.n, ","),
        "Before": number(row.baseline, level),
        "After": number(row.score, level),
        "Change": number(row.delta, signed),
        "95% interval": interval(row.low, row.high, signed),
    }


def _level(row: Any, low: float, high: float, decimals: int) -> Line:
    """The numbers of a row that is compared with nothing."""
    form = f".{decimals}f"
    score = number(row.score, form)
    return {"n": number(row.n, ","), "Score": score, "95% interval": interval(low, high, form)}


def _align(lines: Sequence[Line]) -> list[str]:
    """The table within `WIDTH`: first without its least needed columns, then with shorter names.

    It stays wider if that is not enough, since no column gets narrower than its heading.
    """
    if not lines:
        return []
    columns = {name: [as_typed(line[name]) for line in lines] for name in lines[0]}
    below = columns.pop(_BELOW, [""] * len(lines))

    def longest(name: str) -> int:
        return max(map(len, [name, *columns[name]]))

    def width() -> int:
        return sum(longest(name) + 2 for name in columns) - 2

    for name in _DROPPED_IF_WIDE:
        # Only in a table of group gaps does the ideal go without saying.
        if width() > WIDTH and (name != "Ideal" or all(below)):
            columns.pop(name, None)
    while width() > WIDTH:
        can_shrink = [name for name in _NAMES if name in columns and longest(name) > len(name)]
        if not can_shrink:
            break
        widest = max(can_shrink, key=longest)
        columns[widest] = [shorten(cell, longest(widest) - 1) for cell in columns[widest]]
    heading, *rows = align_rows(list(columns), list(zip(*columns.values(), strict=True))).split(
        "\n"
    )
    indent, table = " " * (longest("Method") + 4), [heading]
    for row, text in zip(rows, below, strict=True):
        table += [row, *_wrap(indent, text)]
    return table
