"""Sizes, fonts and colours, shared by the app and the exported files.

A `Preset` is a printed page's size, a `Canvas` the space that one figure has, and a `Look` the
colour, marker and dash of one series.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count

POINTS_PER_CM = 72 / 2.54
INK, MUTED, RULE, STRIPE = "#1f2430", "#667085", "#e4e7ec", "#f5f6f9"
LOSS, GAIN = "#b2182b", "#2166ac"
FONT = "Liberation Sans"  # vl-convert carries it, so it is the same on every machine
_LETTER_EMS = 0.52


@dataclass(frozen=True)
class Preset:
    """The size of exported figures, for a paper or for slides."""

    column_cm: float  # the width of a narrow figure
    wide_cm: float
    tallest_cm: float
    font_size: float  # points
    is_slide: bool = False
    font: str = FONT


# Beamer's 16:9 frame has a line of 14 cm, where a slide's 20 pt become 9.3.
PRESETS = {"acl": Preset(7.7, 16, 19, 8), "slides": Preset(16, 30, 13.7, 20, is_slide=True)}


@dataclass(frozen=True)
class Canvas:
    """The space that a figure may draw on.

    Lengths are points in a file and pixels on screen. An em is a length of one font size.
    """

    page_width: float
    font_size: float
    is_export: bool = False
    # An export adjusts these three, drawing again each time, until the figure fits its page.
    slack: float = 0  # width that is added to the plots, beyond the figure's own estimate
    squeeze: float = 1  # scales every height
    longest_label: int = 48  # characters; a longer label loses its middle

    def ems(self, count: float) -> float:
        return count * self.font_size

    def height(self, ems: float) -> float:
        return self.ems(ems) * self.squeeze

    def columns(self, panels: int, narrowest_ems: float = 16, labels_ems: float = 0) -> int:
        """Panels per row, spread evenly over the fewest rows that keep each wide enough."""
        most = max(1, int((self.page_width / self.font_size - labels_ems) // narrowest_ems))
        rows = -(-panels // most)
        return max(1, -(-panels // max(rows, 1)))

    def plot_width(self, labels_ems: float, columns: int = 1, narrowest_ems: float = 6) -> float:
        """The width of each plot in a row of `columns`, whose labels take `labels_ems` in all.

        In an export a plot is at least `narrowest_ems` wide, since a figure that overflows is then
        split. On a screen it can only get narrower.
        """
        gaps = self.ems(1.25 * columns)
        room = self.page_width + self.slack - self.ems(labels_ems) - gaps
        return max(room / columns, self.ems(narrowest_ems if self.is_export else 3))

    def label_ems(self, labels: Iterable[str]) -> float:
        """About how wide the longest of `labels` is, with its padding."""
        return 0.6 + _LETTER_EMS * min(max(map(len, labels), default=0), self.longest_label)


@dataclass(frozen=True)
class Look:
    """How one series is drawn. Its shape and dash tell it apart where colour cannot."""

    colour: str
    shape: str
    dash: tuple[int, ...]


_STAR = "M0,-1.2L.3,-.4L1.15,-.37L.47,.15L.7,.97L0,.5L-.7,.97L-.47,.15L-1.15,-.37L-.3,-.4Z"
_BOWTIE = "M-1,-.8L1,.8L1,-.8L-1,.8Z"
_MARKS = [
    ("circle", (1, 0)),
    ("triangle-up", (6, 2)),
    ("square", (1, 2)),
    ("diamond", (6, 2, 1, 2)),
    ("cross", (3, 3)),
    ("triangle-down", (10, 3)),
    (_STAR, (6, 2, 1, 2, 1, 2)),
    ("triangle-left", (2, 5)),
    ("triangle-right", (10, 2, 3, 2)),
    (_BOWTIE, (3, 1)),
]
# Subsets take Okabe and Ito's palette and methods Paul Tol's muted one, so that no colour stands
# for both. Names that are not listed take the spare colours.
SUBSET_COLOURS = {
    "all": "#000000",
    "female": "#d55e00",
    "male": "#0072b2",
    "occupation": "#009e73",
    "none": "#999999",
}
METHOD_COLOURS = {
    "baseline": "#555555",
    "cda": "#332288",
    "placebo": "#88ccee",
    "dropout": "#999933",
    "context": "#aa4499",
    "projection": "#117733",
    "soft": "#44aa99",
    "adversarial": "#cc6677",
    "leace": "#882255",
}
SPARE_SUBSET_COLOURS = ("#cc79a7", "#e69f00", "#56b4e9", "#b8a800")
SPARE_METHOD_COLOURS = ("#ee7733", "#004488", "#997700", "#ee3377", "#6699cc")


def assign_looks(
    names: Iterable[str], fixed: Mapping[str, str], spare: tuple[str, ...]
) -> dict[str, Look]:
    """A look for each name: its colour from `fixed` or else `spare`, and a shape of its own.

    Pass all the names that a study has, so that a filter never changes a look.
    """
    looks = {
        name: Look(colour, *mark)
        for (name, colour), mark in zip(fixed.items(), _MARKS, strict=False)
    }
    names = list(names)
    taken = {looks[name].shape for name in names if name in looks}
    free = sorted(_MARKS, key=lambda mark: mark[0] in taken)
    turn = count()
    for name in names:
        if name not in looks:
            index = next(turn)
            looks[name] = Look(spare[index % len(spare)], *free[index % len(free)])
    return looks
