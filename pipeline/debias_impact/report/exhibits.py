"""An exhibit is a figure or a table, with its caption and the numbers behind it."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from debias_impact.report.style import Canvas

if TYPE_CHECKING:  # printing a table must not wait for Altair's import
    from altair.typing import ChartType

NEEDS_PAIR = "a method and its reference finished for the same seed"
_LONGEST_STEM = 50


@dataclass(frozen=True)
class Caption:
    """A caption's plain text in three parts, which the app shows apart and a file joins."""

    key: str  # as in a map's key: a sentence on what is shown, and then how to read it
    flaws: str = ""  # warnings, such as a run that gives one answer to nearly every example
    origin: str = ""  # the model, training rows, seeds and kind of interval

    def __str__(self) -> str:
        return " ".join(filter(None, (self.key, self.origin, self.flaws)))


@dataclass(frozen=True)
class Figure:
    """A chart that is not yet drawn: its points, and a function that draws them at any size."""

    name: str  # the files' stem
    title: str
    caption: Caption
    data: pd.DataFrame  # written as CSV
    points: pd.DataFrame  # what is drawn: a row for each mark, which becomes the chart's data
    draw: Callable[[pd.DataFrame, Canvas], "ChartType"]  # any of `points`, sized to the canvas
    wide: bool = False  # takes both columns of a paper
    # Columns of `points`, the coarsest first, by whose values a figure that is too tall, or too
    # wide, may be split into parts. A point with no value in the column is in every part.
    split_if_tall_by: tuple[str, ...] = ()
    split_if_wide_by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """A table whose cells are ready to print, with the unformatted `data` for its CSV file."""

    name: str
    title: str
    caption: Caption
    data: pd.DataFrame
    blocks: list[pd.DataFrame]  # as printed, one below the other; see render.tabular
    wide: bool = False


Exhibit = Figure | Table


@dataclass(frozen=True)
class Absent:
    """Stands in for an exhibit that the chosen tasks and methods have no data for."""

    needs: str  # the rest of a sentence that starts with "It needs"


def file_stem(text: str) -> str:
    """`text` as part of an exhibit's name, which is a file's name and a LaTeX label too.

    A letter outside ASCII is spelt out: "λ=1" becomes "lamda_1".
    """
    spelt = "".join(
        letter if letter.isascii() else f" {unicodedata.name(letter, '').split(' ')[-1]} "
        for letter in text
    )
    return "_".join(re.findall("[a-z0-9]+", spelt.lower()))[:_LONGEST_STEM]
