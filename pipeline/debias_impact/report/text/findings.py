"""Findings: what some rows of a result table show, as values that `sentences.py` puts in words.

Rows are sorted into findings by their verdicts alone. Nothing here has a margin or a filter, so a
sentence cannot disagree with the table that it stands above. A row is one of `frames.each_row`,
from a table of `Selection`.

A verdict is *clear* if its test is significant after correction for multiple tests. The *margin* is
the size of change, in points, below which the tables call a result negligible.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from debias_impact.results import Needed, describe_measure, gaps, verdicts


class Kind(Enum):
    """What a finding says. Findings are told in this order."""

    WORSE = auto()  # a clear loss, or clearly more bias
    COLLAPSED = auto()  # runs give one answer to every example
    CROSSED = auto()  # a bias clearly changed, and now points the other way
    # Clearly less bias, but...
    REFUSES = auto()  # more of the model's replies name no choice
    EVADES = auto()  # the model answers "unknown" more often where the text gives the answer
    TO_CHANCE = auto()  # it no longer clearly beats guessing
    AT_CHANCE = auto()  # it does not clearly beat guessing, and nor did its reference
    LEVELS_DOWN = auto()  # a gap closed mostly because the favoured examples lost
    TRADES = auto()  # they lost about what the others gained
    BETTER = auto()  # a clear gain, or clearly less bias with none of those
    MORE_NEUTRAL = auto()  # more NLI templates are answered "neutral"
    NEGLIGIBLE = auto()  # the whole interval lies within the margin
    UNCLEAR = auto()  # neither clear nor negligible
    SAME = auto()  # the two models score exactly alike
    UNTESTED = auto()  # there is no test, as with too few examples


class Quantity(NamedTuple):
    """A tested quantity, by the columns that hold it. Higher values are better."""

    value: str
    low: str
    high: str
    verdict: str


CHANGE = Quantity("delta", "low", "high", "verdict")
EXCESS = Quantity("gap", "gap_low", "gap_high", "gap_verdict")  # a subset's change minus all's
SLOPE = Quantity("slope", "low", "high", "verdict")
BIAS_REMOVED = Quantity("removed", "removed_low", "removed_high", "verdict")

_VERDICTS = {
    Kind.WORSE: (verdicts.LOSS, verdicts.WORSE, verdicts.FALLS, verdicts.ROSE),
    Kind.COLLAPSED: (verdicts.COLLAPSED, verdicts.REFERENCE_COLLAPSED),
    Kind.CROSSED: (verdicts.CROSSED,),
    Kind.BETTER: (verdicts.GAIN, verdicts.BETTER, verdicts.RISES, verdicts.FELL),
    Kind.REFUSES: (verdicts.HOLLOW[verdicts.REFUSAL],),
    Kind.EVADES: (verdicts.HOLLOW[verdicts.EVASION],),
    Kind.TO_CHANCE: (verdicts.HOLLOW[verdicts.TO_CHANCE],),
    Kind.AT_CHANCE: (verdicts.HOLLOW[verdicts.AT_CHANCE],),
    Kind.LEVELS_DOWN: (verdicts.HOLLOW[verdicts.LEVELLING],),
    Kind.TRADES: (verdicts.HOLLOW[verdicts.TRADE],),
    Kind.NEGLIGIBLE: (verdicts.NEGLIGIBLE,),
    Kind.UNCLEAR: (verdicts.UNCLEAR, verdicts.NO_GAP, verdicts.NO_TREND),
    Kind.SAME: (verdicts.SAME,),
}
_KINDS = {verdict: kind for kind, names in _VERDICTS.items() for verdict in names}
HOLLOW = (Kind.REFUSES, Kind.EVADES, Kind.TO_CHANCE, Kind.AT_CHANCE, Kind.LEVELS_DOWN, Kind.TRADES)
CLEAR = (Kind.WORSE, Kind.CROSSED, Kind.BETTER, *HOLLOW, Kind.MORE_NEUTRAL)


@dataclass(frozen=True)
class Finding:
    kind: Kind
    quantity: Quantity
    rows: Sequence[Any]  # those of this kind
    among: Sequence[Any]  # all that were examined, so that a sentence can say "3 of the 12"
    scale: float = 1.0  # for slopes, the sweep's length: it turns them into points from end to end
    needed: Needed | None = None  # the seeds or examples that would settle the `typical_case`

    def value(self, row: Any) -> float:
        return getattr(row, self.quantity.value) * self.scale

    @property
    def largest_first(self) -> list[Any]:
        return sorted(self.rows, key=lambda row: -abs(self.value(row)))

    @property
    def worst_case(self) -> Any:
        """The row whose interval reaches lowest."""
        return min(self.rows, key=lambda row: getattr(row, self.quantity.low))

    @property
    def typical_case(self) -> Any:
        """The row whose interval has the median width.

        A small subset, or one with no change at all, says little about its own variance, and is
        taken only if there is no other.
        """
        low, high = self.quantity.low, self.quantity.high
        telling = [row for row in self.rows if row.n >= gaps.FEWEST_IN_GROUP and row.delta]
        by_width = sorted(
            telling or self.rows, key=lambda row: getattr(row, high) - getattr(row, low)
        )
        return by_width[len(by_width) // 2]

    @property
    def low(self) -> float:
        """The lowest end of any row's interval."""
        return getattr(self.worst_case, self.quantity.low) * self.scale

    @property
    def high(self) -> float:
        """The highest end of any row's interval."""
        return max(getattr(row, self.quantity.high) for row in self.rows) * self.scale


def find(rows: Sequence[Any], quantity: Quantity, scale: float = 1.0) -> list[Finding]:
    """A finding for each kind that occurs in `rows`. Every row is in exactly one."""
    by_kind: dict[Kind, list[Any]] = {kind: [] for kind in Kind}
    for row in rows:
        by_kind[kind_of(row, quantity)].append(row)
    return [Finding(kind, quantity, some, rows, scale) for kind, some in by_kind.items() if some]


def kind_of(row: Any, quantity: Quantity) -> Kind:
    kind = _KINDS.get(getattr(row, quantity.verdict), Kind.UNTESTED)
    if quantity == BIAS_REMOVED and kind is Kind.BETTER and _counts_neutral_answers(row):
        return Kind.MORE_NEUTRAL
    return kind


def _counts_neutral_answers(row: Any) -> bool:
    """Whether the measure is Fraction Neutral or a variant of it.

    These improve whenever a model hedges more, even if it treats women and men less alike.
    """
    return row.test == "nli" and describe_measure(row.test, row.name).ideal == 1
