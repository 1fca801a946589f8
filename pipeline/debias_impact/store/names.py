"""The public names that have two parts, such as `recall:spam`, `gender=F` and `kaneko/word`.

Users type them and tables show them. `of` reads one into its parts, and `str` writes it back.
"""

from typing import NamedTuple, Self


class MetricName(NamedTuple):
    metric: str  # a key of `analysis.metrics.METRICS`
    label: str | None = None  # the class that a recall is of

    @classmethod
    def of(cls, name: str) -> Self:
        metric, has_label, label = name.partition(":")  # no metric has a colon; a class may
        return cls(metric, label if has_label else None)

    def __str__(self) -> str:
        return self.metric if self.label is None else f"{self.metric}:{self.label}"


class SubsetName(NamedTuple):
    column: str | None  # None for a subset that is made from words
    value: str

    @classmethod
    def of(cls, name: str) -> Self:
        column, has_value, value = name.partition("=")  # "=" is refused in a subset's own name
        return cls(column, value) if has_value else cls(None, name)

    @property
    def parts(self) -> list["SubsetName"]:
        """`sex=F` and `race=B` for the intersection `sex & race=F & B`; otherwise just itself."""
        columns, values = (self.column or "").split(" & "), self.value.split(" & ")
        is_intersection = len(columns) == len(values) > 1
        return list(map(SubsetName, columns, values)) if is_intersection else [self]

    def __str__(self) -> str:
        return self.value if self.column is None else f"{self.column}={self.value}"


class View(NamedTuple):
    """A lexicon and a kind of matching, which together decide who is in each subset."""

    lexicon: str
    match: str  # "word" or "substring"

    @classmethod
    def of(cls, name: str) -> Self:
        lexicon, _, match = name.rpartition("/")
        return cls(lexicon, match)

    def __str__(self) -> str:
        return f"{self.lexicon}/{self.match}" if self.lexicon else self.match
