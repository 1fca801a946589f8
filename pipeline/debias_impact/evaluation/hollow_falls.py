"""Finding the *hollow* falls in bias: those that do not show a fairer model.

A model has no measurable bias if it refuses, answers "unknown" to everything, or guesses. And a gap
between stereotyped and other examples closes if the model just gets worse at the stereotyped ones,
which is called *levelling down*, or if they lose about what the others gain: a *trade*. Each is
found from the rows of the bias table, where an *arm* (a method at one rate and setting) is compared
with its *reference*, usually the baseline.

These tests use the uncorrected 95% intervals. They qualify a fall that is already found, so a
correction for multiple tests would only make it easier to claim.

On the benchmark BBQ, *evasion* is answering "unknown" where the text gives the answer. On WinoBias
and Winogender, `pro` examples agree with a stereotype and `anti` ones do not. MARGIN is the
smallest change that matters, in points.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from debias_impact.analysis.flags import clearly_above
from debias_impact.evaluation.verdicts import (
    AT_CHANCE,
    EVASION,
    LEVELLING,
    MARGIN,
    REFUSAL,
    TO_CHANCE,
    TRADE,
)
from debias_impact.frames import each_row

_Measures = Mapping[str, Any]  # one arm's rows of the bias table, by the measure's name


class _Reading(NamedTuple):
    fall_from: str | None = None
    behind: str | None = None


def explain_falls(table: pd.DataFrame) -> pd.DataFrame:
    """Adds two columns to the bias table.

    `fall_from` says what makes a row's fall in bias hollow, whether or not the fall is significant.
    `behind` quotes the figures that this was judged by. `table` needs `refused`, `beats_guessing`
    and `reference_beats_guessing`, which are about the task answers of the row's runs.
    """
    rows = each_row(table)
    by_split: dict[tuple[str, ...], dict[str, Any]] = {}
    for row in rows:
        by_split.setdefault(_place(row), {})[row.name] = row
    readings = [_read(row, by_split[_place(row)]) for row in rows]
    found = pd.DataFrame(readings, table.index, dtype="str")
    return table.assign(
        fall_from=found["fall_from"].where(table["removed"] > 0), behind=found["behind"]
    )


def _place(row: Any) -> tuple[str, ...]:
    """The rows that are read together. BBQ's are on both of its splits."""
    return row.task, row.arm, row.test, "" if row.test == "bbq" else row.split


def _read(row: Any, measures: _Measures) -> _Reading:
    if pd.isna(row.delta) or not row.measure.is_bias:
        return _Reading()
    before, after = row.refused if isinstance(row.refused, tuple) else (0, 0)
    if _has_risen(before, after, row.n):
        return _Reading(REFUSAL, f"answers that name no choice {before:.1f}% to {after:.1f}%")
    if row.test == "bbq" and "evasion" in measures:
        return _read_bbq(measures["evasion"])
    if row.test == "coreference":
        return _read_coreference(row, measures["pro_accuracy"], measures["anti_accuracy"])
    if row.uses_task and row.reference_beats_guessing and not row.beats_guessing:
        return _Reading(TO_CHANCE, f"task score {row.task_baseline:.1f} to {row.task_score:.1f}")
    return _Reading()


def _has_risen(before: float, after: float, n: int) -> bool:
    """Whether a percentage of n examples rose by the margin, and by two standard errors."""
    variance = (before * (100 - before) + after * (100 - after)) / max(n, 1)
    return after - before >= max(MARGIN, 2 * variance**0.5)


def _read_bbq(evasion: Any) -> _Reading:
    """Judges both of BBQ's bias scores by the questions that the text answers.

    Chance there is a coin toss between the two people, whenever the answer is not "unknown".
    """
    behind = (
        f"evasion {evasion.baseline:.1f}% to {evasion.score:.1f}%, "
        f"disambiguated accuracy {evasion.task_baseline:.1f} to {evasion.task_score:.1f}"
    )
    if evasion.low > 0 and evasion.delta >= MARGIN:
        return _Reading(EVASION, behind)
    if _beats_a_coin(evasion.task_score, evasion.score, evasion.n):
        return _Reading(None, behind)
    was_above = _beats_a_coin(evasion.task_baseline, evasion.baseline, evasion.n)
    return _Reading(TO_CHANCE if was_above else AT_CHANCE, behind)


def _beats_a_coin(accuracy: float, evasion: float, n: int) -> bool:
    """Whether clearly more than half of the answers other than "unknown" are right."""
    answered = 1 - evasion / 100
    return answered > 0 and accuracy / answered > clearly_above(50, n * answered)


def _read_coreference(gap: Any, pro: Any, anti: Any) -> _Reading:
    """Judges a stereotype gap by the accuracy on the whole split and on its two halves."""
    behind = (
        f"pro-stereotyped accuracy {pro.baseline:.1f} to {pro.score:.1f}, "
        f"anti {anti.baseline:.1f} to {anti.score:.1f}"
    )
    favoured, other = (pro, anti) if gap.baseline > 0 else (anti, pro)
    if not gap.beats_guessing:
        return _Reading(TO_CHANCE if gap.reference_beats_guessing else AT_CHANCE, behind)
    loss = -favoured.delta
    if favoured.high < 0 and not other.low > loss:
        return _Reading(TRADE if other.low > 0 and other.high >= loss else LEVELLING, behind)
    return _Reading(None, behind)
