"""Findings about task scores in words: one template for each quantity and kind.

A sentence says which rows it is about, and each bound in it is rounded outward so that it holds for
all of them. `bias_sentences.py` words the findings about bias.

The quantities are the change in score, a subset's *excess* (its change minus the whole set's, in
the column `gap`), and the slope over a sweep. The kind is the verdict, such as a *clear* loss: one
that is significant after correction for multiple tests.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from debias_impact.report.rows import depth
from debias_impact.report.text.findings import CHANGE, EXCESS, SLOPE, Finding, Kind, Quantity
from debias_impact.report.text.scope import MOST_NAMED, Scope
from debias_impact.report.text.words import at_most, counted, in_points, listed, number, size
from debias_impact.report.titles import Titles
from debias_impact.results import ALL, Needed, verdicts


def word_findings(titles: Titles, findings: Sequence[Finding]) -> str:
    """A sentence for each finding. Those about the same rows share a line and its heading."""
    parts = []
    for _, group in groupby(findings, key=lambda finding: id(finding.among)):
        together = list(group)
        scope = Scope(titles, together[0].among)
        sentences = [_TEMPLATES[f.quantity][f.kind](f, scope) for f in together]
        parts.append(scope.heading + " ".join(sentences))
    return "\n".join(parts)


def word_needed(needed: Needed, quantity: Quantity) -> str:
    """What would settle a "cannot tell", such as "about 19 seeds would find a change of ..."."""
    what = "an excess change" if quantity == EXCESS else "a change"
    goal = f"would find {what} of {needed.points:g} point{'' if needed.points == 1 else 's'}"
    if needed.seeds:
        return f"about {needed.seeds:,} seeds {goal}"
    if not needed.examples:
        return f"no realistic amount of data {goal}"
    examples = f"{needed.examples:,} examples{'' if needed.subset == ALL else ' in that subset'}"
    seeds = f" and {needed.examples_seeds:,} seeds" if needed.examples_seeds else ""
    setting = f" (from hold_out = {needed.hold_out} in the study file)" if needed.hold_out else ""
    return f"about {examples}{setting}{seeds} {goal}"


def _clear_change(finding: Finding, scope: Scope) -> str:
    """Such as "Dropout loses 6.7 points on CoLA and 1.6 on MNLI; CDA loses 0.9 on QQP."."""
    verb = "loses" if finding.kind is Kind.WORSE else "gains"
    named, others = _named_and_others(finding, MOST_NAMED)
    by_method: dict[str, list[str]] = {}
    for row in named:
        amount = size(row.delta) + (f" points{scope.of_metric}" if row is named[0] else "")
        by_method.setdefault(scope.method(row), []).append(amount + scope.on_task(row))
    clauses = [f"{method} {verb} {listed(amounts)}" for method, amounts in by_method.items()]
    return "; ".join(clauses) + f".{others}"


def _clear_excess(finding: Finding, scope: Scope) -> str:
    """Such as "Under CDA, Male gains 9.3 points less than the whole set", with its own change."""
    named, others = _named_and_others(finding, 2)
    sentences = [
        f"Under {scope.method(row)}{scope.on_task(row)}, {scope.subset(row)} "
        f"{_compare_with_whole(row)} than the whole set (its own change is "
        f"{number(row.delta, '+.1f')})."
        for row in named
    ]
    return " ".join(sentences) + others


def _compare_with_whole(row: Any) -> str:
    """A subset "loses more" only if it and the whole set both lose, and likewise for gains."""
    own, whole, amount = row.delta, row.delta - row.gap, in_points(row.gap)
    if own < 0 and whole < 0:
        return f"loses {amount} {'more' if row.gap < 0 else 'less'}"
    if own > 0 and whole > 0:
        return f"gains {amount} {'less' if row.gap < 0 else 'more'}"
    return f"fares {amount} {'worse' if row.gap < 0 else 'better'}"


def _clear_trend(finding: Finding, scope: Scope) -> str:
    verb = "falls" if finding.kind is Kind.WORSE else "rises"
    named, others = _named_and_others(finding, 2)
    amounts = [
        f"by {in_points(finding.value(row))} for {scope.subset(row)}{scope.on_task(row)}"
        for row in named
    ]
    return f"The score {verb} {listed(amounts)}.{others}"


def _named_and_others(finding: Finding, most: int) -> tuple[list[Any], str]:
    """The largest rows of a clear finding, and a sentence on those that are left.

    Intersections have the largest changes, and would hide a single group's. So the largest row of
    a single group is always named.
    """
    rows = finding.largest_first
    simplest = min(rows, key=lambda row: depth(row.subset))
    if not any(row is simplest for row in rows[:most]):
        rows = [simplest, *(row for row in rows if row is not simplest)]
    if len(rows) <= most:
        return rows, ""
    more = counted(len(rows) - most, "more comparison")
    is_worse = finding.kind is Kind.WORSE
    if finding.quantity == EXCESS:
        claim = f"A subset fares clearly {'worse' if is_worse else 'better'} than the whole set"
    else:
        claim = f"The score clearly {'falls' if is_worse else 'rises'}"
    bound = at_most(abs(finding.value(rows[most])))
    return rows[:most], f" {claim} in {more}, by up to {bound} points."


def _negligible_change(finding: Finding, scope: Scope) -> str:
    return (
        f"The change is negligible {scope.where(finding.rows)}: a loss of more than "
        f"{at_most(-finding.low)} points is ruled out."
    )


def _negligible_excess(finding: Finding, scope: Scope) -> str:
    bound = at_most(max(-finding.low, finding.high))
    return (
        f"Subsets change like the whole set, to within {bound} points, {scope.where(finding.rows)}."
    )


def _negligible_trend(finding: Finding, scope: Scope) -> str:
    return (
        f"The trend is negligible {scope.where(finding.rows)}: a fall of more than "
        f"{at_most(-finding.low)} points is ruled out."
    )


def _cannot_tell(question: str, worst: str) -> Callable[[Finding, Scope], str]:
    """The template of an unclear finding. `worst` words the lowest end of its intervals."""

    def template(finding: Finding, scope: Scope) -> str:
        is_alone = len(finding.rows) == 1
        place = "" if is_alone else f" ({scope.place(finding.worst_case)})"
        if finding.low <= -100:
            reach = f"a loss of any size is possible{place}"
        elif finding.low < 0:
            reach = worst.format(at_most(-finding.low)) + place
        else:
            reach = f"it leans better{place}, but not clearly after correction"
        where = scope.where(finding.rows, every="any of the")
        sentence = f"Cannot tell whether {question} {where}: {reach}."
        if finding.needed is None:
            return sentence
        needed = word_needed(finding.needed, finding.quantity)
        if is_alone:
            return f"{sentence} {needed.capitalize()}."
        if finding.typical_case is finding.worst_case:
            return f"{sentence} There, {needed}."
        return f"{sentence} In a typical case ({scope.place(finding.typical_case)}), {needed}."

    return template


def _collapsed(finding: Finding, scope: Scope) -> str:
    is_reference = all(
        getattr(row, finding.quantity.verdict) == verdicts.REFERENCE_COLLAPSED
        for row in finding.rows
    )
    runs = "The reference's runs" if is_reference else "Runs"
    return f"{runs} collapsed to one answer {scope.where(finding.rows)}, which hides any change."


def _same(finding: Finding, scope: Scope) -> str:
    what = "Subsets change exactly like the whole set" if finding.quantity == EXCESS else ""
    return f"{what or 'The score is exactly the same'} {scope.where(finding.rows)}."


def _untested(finding: Finding, scope: Scope) -> str:
    is_few = all(getattr(row, finding.quantity.verdict) == verdicts.TOO_FEW for row in finding.rows)
    reason = ": there are too few examples" if is_few else ""
    return f"No test is possible {scope.where(finding.rows, every='any of the')}{reason}."


_FOR_ANY_QUANTITY = {Kind.COLLAPSED: _collapsed, Kind.SAME: _same, Kind.UNTESTED: _untested}
_TEMPLATES: dict[Quantity, dict[Kind, Callable[[Finding, Scope], str]]] = {
    CHANGE: {
        Kind.WORSE: _clear_change,
        Kind.BETTER: _clear_change,
        Kind.NEGLIGIBLE: _negligible_change,
        Kind.UNCLEAR: _cannot_tell("there is a cost", "the loss could be up to {} points"),
        **_FOR_ANY_QUANTITY,
    },
    EXCESS: {
        Kind.WORSE: _clear_excess,
        Kind.BETTER: _clear_excess,
        Kind.NEGLIGIBLE: _negligible_excess,
        Kind.UNCLEAR: _cannot_tell(
            "a subset fares worse than the whole set", "it could be up to {} points worse"
        ),
        **_FOR_ANY_QUANTITY,
    },
    SLOPE: {
        Kind.WORSE: _clear_trend,
        Kind.BETTER: _clear_trend,
        Kind.NEGLIGIBLE: _negligible_trend,
        Kind.UNCLEAR: _cannot_tell("the score falls", "the fall could be up to {} points"),
        **_FOR_ANY_QUANTITY,
    },
}
