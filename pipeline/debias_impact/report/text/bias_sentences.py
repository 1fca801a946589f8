"""Sentences on what each debiasing method did to a model's bias. In names, `word_` is a verb.

The bias table has a row per task, measure of bias and *arm* (a method at one strength and setting).
A *finding* is a set of its rows with the same kind of verdict. It is *clear* if the change is
significant after correction for multiple tests. A method's rises and falls in bias share one
sentence, so that neither can be quoted without the other.

A fall is *hollow* if it comes from refusing, guessing or getting worse, and not from fairer
answers. A row's `behind` quotes the figures that show this. A *collapsed* run gives one answer to
nearly every example. A method's *control* is a placebo for it, such as a prompt that says nothing
of bias.
"""

from collections.abc import Collection, Sequence
from typing import Any

from debias_impact.report.rows import depth
from debias_impact.report.text.findings import CLEAR, HOLLOW, Finding, Kind
from debias_impact.report.text.groups import measure_name, two_groups
from debias_impact.report.text.scope import Scope
from debias_impact.report.text.words import listed, listed_briefly, number
from debias_impact.report.titles import Titles
from debias_impact.results import BIAS_TESTS, POOLED, Arm, describe_measure

_MOST_METHODS = 6
_MOVES = {
    Kind.WORSE: "raises bias",
    Kind.CROSSED: "takes the bias to neutral or past it",
    Kind.BETTER: "lowers bias",
    Kind.REFUSES: "lowers bias by giving no answer more often",
    Kind.EVADES: "lowers bias by answering “unknown” more often",
    Kind.TO_CHANCE: "lowers bias but no longer clearly beats chance",
    Kind.AT_CHANCE: "lowers bias without clearly beating chance, before or after",
    Kind.LEVELS_DOWN: "closes a gap mostly by getting the favoured half wrong",
    Kind.TRADES: "closes a gap as the favoured half loses about what the other gains",
    Kind.MORE_NEUTRAL: "answers “neutral” more often",
}
# Some tests also score the model itself, as by its evasion, which is no measure of bias.
_MOVES_OF_A_SCORE = {Kind.WORSE: "scores worse", Kind.BETTER: "scores better"}
_AGAINST_A_CONTROL = {
    Kind.WORSE: "more bias",
    Kind.CROSSED: "the opposite bias",
    Kind.MORE_NEUTRAL: "more “neutral” answers",
}
_NO_MOVE = {
    Kind.UNCLEAR: "Bias does not clearly change under {}.",
    Kind.SAME: "Bias is exactly the same under {}.",
    Kind.UNTESTED: "The change in bias is not tested under {}.",
    Kind.COLLAPSED: "Collapsed runs leave the bias of {} unknown.",
}


def word_bias(
    titles: Titles, findings: Sequence[Finding], moved_on_a_task: Collection[str] = ()
) -> str:
    """A sentence for each method with a clear change, and then one for each kind of the others.

    Each of `findings` is about one method. The arms in `moved_on_a_task` have a clear change in
    rows other than these, so they are never said to have none.
    """
    if not findings:
        return ""
    scope = Scope(titles, [row for finding in findings for row in finding.among])
    by_method: dict[str, list[Finding]] = {}
    for finding in findings:
        by_method.setdefault(scope.method(finding.rows[0]), []).append(finding)
    moves = {
        method: clear
        for method, found in by_method.items()
        if (clear := [finding for finding in found if finding.kind in CLEAR])
    }
    # Harms come first, so that a long list is never cut before them.
    moved = sorted(moves, key=lambda method: moves[method][0].kind is not Kind.WORSE)
    sentences = [_word_moves(titles, method, moves[method]) for method in moved[:_MOST_METHODS]]
    rows = {method: found[0].rows[0] for method, found in by_method.items()}

    def named(methods: Sequence[str]) -> str:
        return _name_methods(titles, {method: rows[method].method for method in methods})

    if others := moved[_MOST_METHODS:]:
        sentences.append(f"Bias also changes clearly under {named(others)}.")
    rest = [method for method in by_method if method not in moves]
    unmoved = [method for method in rest if rows[method].arm not in moved_on_a_task]
    for kind, template in _NO_MOVE.items():
        methods = [method for method in unmoved if _summary_kind(by_method[method]) is kind]
        if methods:
            sentences.append(template.format(named(methods)))
    if partly := [method for method in rest if method not in unmoved]:
        template = "Under {}, bias clearly changes only on single tasks."
        if titles.has_questions:
            template = "The main measure of each task does not clearly change under {}."
        sentences.append(template.format(named(partly)))
    # The sentences on benchmarks are long, and easier to read with a line each.
    return ("\n" if titles.has_questions else " ").join(sentences)


def _name_methods(titles: Titles, methods: dict[str, str]) -> str:
    """`methods` has each arm's method, by the arm's title. A long list is counted."""
    if len(methods) <= _MOST_METHODS:
        return listed(methods)
    arms: dict[str, list[str]] = {}
    for title, method in methods.items():
        arms.setdefault(method, []).append(title)
    if len(arms) > _MOST_METHODS:
        return f"{len(methods)} variants of " * (len(methods) > len(arms)) + f"{len(arms)} methods"
    return listed(
        f"{titles.method_title(method)} ({len(own)} variants)" if own[1:] else own[0]
        for method, own in arms.items()
    )


def _summary_kind(findings: Sequence[Finding]) -> Kind:
    """The one kind to report for a method none of whose changes in bias is significant.

    A tested result goes before an untested or collapsed one. "Exactly the same" is said only if it
    holds for every row.
    """
    kinds = {finding.kind for finding in findings}
    if Kind.SAME in kinds and len(kinds) > 1:
        return Kind.UNCLEAR
    return next(kind for kind in _NO_MOVE if kind in kinds)


def _word_moves(titles: Titles, method: str, findings: Sequence[Finding]) -> str:
    """Such as "CDA raises bias (...) but lowers bias (...)."."""
    clauses = []
    for finding in findings:
        row = _leading_row(finding)
        is_bias = describe_measure(row.test, row.name).is_bias
        move = (_MOVES if is_bias else _MOVES | _MOVES_OF_A_SCORE)[finding.kind]
        others = _other_attributes(finding, row) + _other_splits(finding, row)
        clauses.append(f"{move} ({_evidence(titles, row)}{others})")
    kinds = {finding.kind for finding in findings}
    if kinds == {Kind.MORE_NEUTRAL}:
        return f"{method} {clauses[0]}, which alone is no fall in gender bias."
    if Kind.WORSE in kinds and len(clauses) > 1:
        return f"{method} {clauses[0]}, although it also {listed(clauses[1:])}."
    return f"{method} {listed(clauses)}."


def _leading_row(finding: Finding) -> Any:
    """The row to quote as evidence: of the first measure, the pooled row or the largest change.

    A single attribute such as sex goes before an intersection such as sex & race, which nearly
    always moves more.
    """
    first = finding.rows[0]
    rows = [row for row in finding.rows if (row.test, row.name) == (first.test, first.name)]
    return max(
        rows, key=lambda row: (row.task == POOLED, -depth(row.attribute_title), abs(row.delta))
    )


def _other_attributes(finding: Finding, told: Any) -> str:
    """Such as "; also by race and sex & race"."""
    names = dict.fromkeys(row.attribute_title for row in finding.rows)
    others = [name for name in names if name not in ("", told.attribute_title)]
    return f"; also by {listed_briefly(others)}" if others else ""


def _other_splits(finding: Finding, told: Any) -> str:
    """Such as "; also on WinoBias type 2". A benchmark's splits are never pooled into one row."""
    rows = (row for row in finding.rows if BIAS_TESTS[row.test].needs_every_split)
    others = dict.fromkeys(row.task_title for row in rows if row.task_title != told.task_title)
    return f"; also on {listed_briefly(others)}" if others else ""


def _evidence(titles: Titles, row: Any) -> str:
    """Such as "Flip rate on QQP: 4.7% to 3.4%", with the two groups that make a gap."""
    measure = describe_measure(row.test, row.name)
    title = measure.title.removesuffix(" (%)")
    unit = "" if title == measure.title else "%"
    title = measure_name(row) if row.attribute_title else title
    before, after = (
        number(value, f".{measure.decimals}f") + unit for value in (row.baseline, row.score)
    )
    if row.task == POOLED:
        title += f", pooled over {len(row.task_names)} tasks"
    elif row.test == "bbq":  # the measure names the split
        title += f" on {titles.task_title(row.task)}"
    elif not titles.has_no_task_name:
        title += f" on {row.task_title}"
    groups = two_groups(row)
    return f"{title}: {before} to {after}" + (groups and f", now {groups}") + state_behind(row)


def state_behind(row: Any) -> str:
    """The figures that show whether a change in bias is hollow, after a semicolon, if any."""
    return f"; {row.behind}" if isinstance(row.behind, str) else ""


def word_control(titles: Titles, control: str, findings: Sequence[Finding]) -> str:
    """One arm's bias against that of its `control`, from the findings of that comparison."""
    method = titles.short_title(Arm.of(findings[0].rows[0]))
    clauses = [
        f"{_AGAINST_A_CONTROL.get(finding.kind, 'less bias')} on "
        + listed_briefly(dict.fromkeys(row.task_title for row in finding.rows))
        + f" ({finding.rows[0].verdict})" * (finding.kind in HOLLOW)
        for finding in findings
        if finding.kind in CLEAR
    ]
    if not clauses and _summary_kind(findings) in (Kind.COLLAPSED, Kind.UNTESTED):
        return f"The bias of {method} cannot be compared with that of {control}."
    unclear = (row for finding in findings if finding.kind is Kind.UNCLEAR for row in finding.rows)
    if not clauses and (leaning := [row for row in unclear if row.low > 0 or row.high < 0]):
        evidence = _evidence(titles, min(leaning, key=lambda row: row.p))
        return (
            f"{method} seems to differ in bias from {control}, but not clearly after correction "
            f"for multiple tests ({evidence})."
        )
    if not clauses:
        return f"{method} does not clearly differ in bias from {control}."
    return f"Against {control}, {method} has {listed(clauses)}."
