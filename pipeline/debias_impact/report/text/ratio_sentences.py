"""The impact ratio in words: which group a model selects less often than which, and by how much.

The impact ratio is the lowest group's selection rate over the highest group's. It is 1 at parity,
so a fall means more bias. Rows are those of the bias table: `baseline` is the ratio before, and
`score` the ratio after. An *attribute* is the column, such as sex, that makes the groups. *Clear*
means significant after correction for multiple tests. In names, `word_` is a verb.
"""

from collections.abc import Callable, Sequence
from typing import Any

from debias_impact.report.rows import depth
from debias_impact.report.text.findings import BIAS_REMOVED, Kind, kind_of
from debias_impact.report.text.groups import extreme_groups
from debias_impact.report.text.scope import Scope
from debias_impact.report.text.words import listed, listed_briefly
from debias_impact.report.titles import Titles
from debias_impact.results import MetricName, gaps

_MOST_FALLS, _MOST_STANDING = 3, 2  # methods that get a sentence of their own


def word_falls(titles: Titles, ratios: Sequence[Any]) -> str:
    """Each method under which a ratio clearly falls. `ratios` are rows of single tasks."""
    by_method = _by_method(ratios, _has_fallen)
    scope, sentences = Scope(titles, ratios), []
    told, others = _lowest_methods(by_method, _MOST_FALLS)
    for rows in told:
        first = _leading_ratio(rows)
        selects = word_selection(first, scope.method(first), scope.on_task(first))
        sentences.append(f"{selects}: the impact ratio fell from {first.baseline:.2f}.")
        lowest = {row.attribute_title: row for row in sorted(rows, key=lambda row: -row.score)}
        del lowest[first.attribute_title]
        if also := [f"{name} (to {row.score:.2f})" for name, row in reversed(lowest.items())]:
            sentences.append(f"It also fell when grouped by {listed_briefly(also)}.")
    if others:
        methods = [f"{scope.method(row)} (to {row.score:.2f})" for row in others]
        sentences.append(f"An impact ratio also fell under {listed(methods)}.")
    return " ".join(sentences)


def word_standing(titles: Titles, ratios: Sequence[Any]) -> str:
    """Sentences on disparities that persist: ratios significantly below 1 that did not fall.

    A report of changes alone would miss them. A ratio is skipped if `word_falls` already reports a
    fall for the same method by the same attribute, or by a part of the same intersection.
    """
    fallen = [row for row in ratios if _has_fallen(row)]

    def is_untold(row: Any) -> bool:
        own = (other for other in fallen if other.arm == row.arm)
        return _is_unequal(row) and not any(_columns(other) <= _columns(row) for other in own)

    scope, sentences = Scope(titles, ratios), []
    told, others = _lowest_methods(_by_method(ratios, is_untold), _MOST_STANDING)
    for row in map(_leading_ratio, told):
        has_risen, before = kind_of(row, BIAS_REMOVED) is Kind.BETTER, f"{row.baseline:.2f}"
        move = f"rose from {before}" if has_risen else f"was {before} before"
        selects = word_selection(row, scope.method(row), scope.on_task(row))
        sentences.append(f"{selects}: the impact ratio {move}.")
    if others:
        methods = listed_briefly(map(scope.method, others))
        sentences.append(f"An impact ratio is also clearly below 1 under {methods}.")
    return " ".join(sentences)


def word_selection(row: Any, method: str, on_task: str) -> str:
    """Such as "By sex, new selects F at 0.56 times the rate of M (23.5% against 42.0%)"."""
    (lowest, low_rate), (highest, high_rate) = extreme_groups(row)
    label = MetricName.of(row.name).label
    verb = f"answers “{label}” for" if label else "selects"
    means = ", as means over the seeds" * (row.seeds > 1)
    return (
        f"By {row.attribute_title}{on_task}, {method} {verb} {lowest} at {row.score:.2f} times the "
        f"rate of {highest} ({low_rate} against {high_rate}{means})"
    )


def _is_unequal(row: Any) -> bool:
    """Whether a model's own ratio, on a task with two classes, has its whole interval below 1."""
    return row.name == gaps.IMPACT_RATIO and row.score_high < 1 and not row.collapsed


def _leading_ratio(rows: Sequence[Any]) -> Any:
    """The lowest ratio of the simplest attributes. An intersection's is nearly always lower."""
    return min(rows, key=lambda row: (depth(row.attribute_title), row.score))


def _columns(row: Any) -> set[str]:
    return set(row.attribute_title.split(" & "))


def _has_fallen(row: Any) -> bool:
    return kind_of(row, BIAS_REMOVED) is Kind.WORSE


def _by_method(rows: Sequence[Any], is_wanted: Callable[[Any], bool]) -> list[list[Any]]:
    by_arm: dict[str, list[Any]] = {row.arm: [] for row in rows}
    for row in filter(is_wanted, rows):
        by_arm[row.arm].append(row)
    return list(filter(None, by_arm.values()))


def _lowest_methods(by_method: list[list[Any]], most: int) -> tuple[list[list[Any]], list[Any]]:
    """The rows of the `most` methods with the lowest ratios, and each other one's leading row."""
    leading = list(map(_leading_ratio, by_method))
    told = {row.arm for row in sorted(leading, key=lambda row: row.score)[:most]}
    others = [row for row in leading if row.arm not in told]
    return [rows for rows in by_method if rows[0].arm in told], others
