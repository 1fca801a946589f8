"""What `check` prints: the outcome, the table of limits, each reason once, and the notes.

`check` is the *gate*, which passes or fails a model. Its result, a `SignOff`, has a row for each
check. A check is either of a *limit* that the user set, such as the largest drop in accuracy, or of
a *condition* that must hold besides, such as that the model beats guessing.
"""

import shlex
import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd

from debias_impact.cli.printing import Format, align_rows, print_frame, printable, say
from debias_impact.frames import each_row
from debias_impact.report.signoff.wording import state_each_outcome
from debias_impact.report.text.words import Number, counted, listed
from debias_impact.report.titles import Titles
from debias_impact.results import BASELINE, Results, SignOff, gate

_WIDTH = 100
_MOST_PLACES = 3  # that one reason names
_MOST_LOSSES = 2  # ungated ones that are printed for a model and metric
_MOST_UNDECIDED = 5  # reasons that are printed; each differs only in what would settle it


def print_signoff(results: Results, signoff: SignOff, format: Format) -> None:
    """Prints the gate's result in the chosen format.

    With csv or json, standard output has only the table of checks. The sentences go to standard
    error, where a CI log still has them.
    """
    names = _Names(results, signoff)
    answer = f"{signoff.outcome.upper()}. {signoff.summary}"
    if len(set(signoff.outcomes.values())) > 1:
        answer += f" {state_each_outcome(signoff, names.model)}"
    reasons = list(_reasons(signoff, names))
    notes = [f"Note: {note}" for note in _notes(results, signoff, names)]
    if format != "text":
        print_frame(signoff.checks, format)
        for line in (*notes, *reasons, answer):
            say(line)
        return
    parts = [_wrap(answer), *_limit_tables(signoff, names), "\n".join(map(_wrap, reasons))]
    print("\n\n".join(filter(None, parts)), flush=True)
    if notes:
        say("\n" + "\n".join(map(_wrap, notes)))


class _Names:
    """Names what a check is about, leaving out a task, split or model that is the only one."""

    def __init__(self, results: Results, signoff: SignOff) -> None:
        self._results, self._titles = results, Titles(results)
        self._has_several_models = len({each.arm for each in signoff.compared}) > 1

    def model(self, label: str) -> str:
        """A model's label, with the user's own name for the baseline if there is one."""
        if self._results.plan.is_prompted:  # a placebo's label quotes the prompt that it is for
            return self._titles.label_title(label)
        return (self._results.plan.baseline_name or label) if label == BASELINE else label

    def data(self, task: str, split: str) -> list[str]:
        """The names of the task and the split, each only if there are several."""
        has_several = len(self._results.plan.tasks) > 1, len(self._results.task(task).splits) > 1
        return [name for name, is_named in zip((task, split), has_several, strict=True) if is_named]

    def place(self, row: Any) -> str:
        """What one check is about, such as "mnli, cda r=1, drop in accuracy, female"."""
        is_of_one_model = row.check in gate.OF_ONE_MODEL
        parts = self.data(row.task, row.split)
        if pd.notna(row.arm) and (self._has_several_models or is_of_one_model):
            parts.append(self.model(row.arm))
        if row.check in gate.CONDITIONS:
            return ", ".join([*parts, row.check])
        what = f"{row.check} in {row.metric}" if row.check in (gate.DROP, gate.FALL) else row.metric
        return ", ".join([*parts, what, _examples(row)])


def _examples(row: Any) -> str:
    """The subset of a limit's check, or the attribute whose groups it compares."""
    return f"by {row.attribute}" if pd.notna(row.attribute) else row.subset


def _limit_tables(signoff: SignOff, names: _Names) -> Iterator[str]:
    """Yields a table of the limits' checks for each model and evaluation set, under a title."""
    by_place: dict[tuple[str, str, str], list[list[Any]]] = {}
    for row in each_row(signoff.limit_checks):
        interval = Number("" if pd.isna(row.low) else f"[{row.low:z.2f}, {row.high:z.2f}]")
        figures = [row.n, row.value, interval, Number(f"{row.limit:zg}")]
        cells = [row.check, row.metric, _examples(row), *figures, row.outcome]
        by_place.setdefault((row.task, row.split, row.arm), []).append(cells)
    heads = ["check", "metric", "examples", "n", "value", "95% interval", "limit", "outcome"]
    for each in signoff.compared:
        if rows := by_place.get((each.task, each.split, each.arm.label)):
            models = dict.fromkeys(names.model(arm.label) for arm in (each.arm, each.reference))
            title = ", ".join([" against ".join(models), *names.data(each.task, each.split)])
            yield f"{printable(title)}:\n{align_rows(heads, rows)}"


def _reasons(signoff: SignOff, names: _Names) -> Iterator[str]:
    """A line for each reason, with the checks that share it: failures first, then conditions."""
    order = [gate.FAIL, gate.UNMET, gate.NOT_MEASURED, gate.UNDECIDED, gate.ACCEPTED]
    checks = signoff.checks[signoff.checks["outcome"].isin(order)]
    losses = checks[checks["check"] == gate.UNGATED].sort_values("high")
    smaller = losses[losses.groupby(["task", "split", "arm", "metric"]).cumcount() >= _MOST_LOSSES]
    rows = each_row(checks.drop(smaller.index))
    places: dict[tuple[str, str], list[str]] = {}
    for row in sorted(rows, key=lambda row: order.index(row.outcome)):
        places.setdefault((row.outcome, row.reason), []).append(names.place(row))
    undecided = [key for key in places if key[0] == gate.UNDECIDED]
    left_out = sum(len(places.pop(key)) for key in undecided[_MOST_UNDECIDED:])
    for (outcome, reason), shared in places.items():
        more = [counted(len(shared) - _MOST_PLACES, "more check")] * (len(shared) > _MOST_PLACES)
        yield f"{outcome.capitalize()} ({'; '.join(shared[:_MOST_PLACES] + more)}): {reason}"
    if left_out:
        yield f"--format csv says what would settle {counted(left_out, 'more undecided check')}."
    if len(smaller):
        yield f"--format csv lists {counted(len(smaller), 'more subset')} with such a loss."
    for metric in losses.loc[losses["outcome"] == gate.UNMET, "metric"][:1].map(shlex.quote):
        yield f"To gate such a loss add --metric {metric}; to agree to it, --accept-loss {metric}."


def _notes(results: Results, signoff: SignOff, names: _Names) -> Iterator[str]:
    """Yields the caveats, what was not checked, the groups compared and any identical models."""
    yield from results.caveats(signoff.tasks, signoff.methods)
    yield from signoff.not_covered
    of_groups = signoff.checks[signoff.checks["check"].isin([gate.GAP, gate.RATIO])]
    if kinds := list(of_groups.dropna(subset="groups")["check"].unique()):
        yield f"On {listed(kinds)} rows, n is the size of the smallest group compared."
    has_one_attribute = signoff.checks["attribute"].nunique() == 1  # else the table names them
    for groups in signoff.checks["groups"].dropna().unique() if has_one_attribute else ():
        yield f"The gaps are between {textwrap.shorten(groups, 2 * _WIDTH, placeholder=' ...')}."
    for each in (each for each in signoff.compared if each.is_identical):
        models = " and ".join(names.model(arm.label) for arm in (each.arm, each.reference))
        data = ", ".join(names.data(each.task, each.split))
        yield f"{models} give identical answers{f' on {data}' if data else ''}."


def _wrap(text: str) -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        subsequent_indent="  ",
        break_on_hyphens=False,
        break_long_words=False,
    )
