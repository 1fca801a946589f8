"""Sizes, fonts and colours, shared by the app and the exported files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

POINTS_PER_CM = 72 / 2.54
INK, MUTED, RULE = "#1f2430", "#667085", "#e4e7ec"
LOSS, GAIN = "#b2182b", "#2166ac"


@dataclass(frozen=True)
class Preset:
    column_cm: float
    wide_cm: float
    font_size: float  # points
    font: str = "Liberation Sans"  # vl-convert carries it, so it is the same on every machine


PRESETS = {"acl": Preset(7.7, 16, 8), "slides": Preset(16, 30, 14)}


@dataclass(frozen=True)
class Canvas:
    """What a figure may draw on. Lengths are points in a file and pixels on screen."""

    page_width: float  # the whole figure, with its axes and legend
    width: float  # the plot areas of one row together; an export adjusts it until the page fits
    font_size: float

    def ems(self, count: float) -> float:
        return count * self.font_size

    def columns(self, panels: int, narrowest_ems: float = 16) -> int:
        """Panels per row, spread evenly over the fewest rows that keep each wide enough."""
        most = max(1, int(self.page_width // self.ems(narrowest_ems)))
        rows = -(-panels // most)
        return max(1, -(-panels // max(rows, 1)))


SCREEN = Canvas(page_width=1080, width=940, font_size=13)


@dataclass(frozen=True)
class Look:
    """Shape and dash tell series apart where colour cannot: in greyscale, or to some readers."""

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
    """`names` are all that a study has, so that a filter never changes a look."""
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


def series_channels(field: str, looks: Mapping[str, Look], canvas: Canvas) -> dict[str, Any]:
    """`color`, `shape` and `strokeDash` encodings for a column whose values are keys of `looks`.

    Give points the first two, and lines the first and the last.
    """
    longest = min(max(map(len, looks), default=0), 30)
    legend = {"columns": canvas.columns(len(looks), 3.5 + 0.55 * longest)}

    def channel(values: list[Any], shown: dict[str, Any]) -> dict[str, Any]:
        scale = {"domain": list(looks), "range": values}
        return {"field": field, "type": "nominal", "title": None, "scale": scale, "legend": shown}

    return {
        "color": channel([look.colour for look in looks.values()], legend),
        "shape": channel(
            [look.shape for look in looks.values()], legend | {"symbolStrokeWidth": 0}
        ),
        # A scale of dashes would join the legend, and fray the edges of its symbols.
        "strokeDash": {
            "condition": [
                {"test": {"field": field, "equal": name}, "value": list(look.dash)}
                for name, look in looks.items()
            ],
            "value": [1, 0],
        },
    }


def chart_config(font: str, size: float) -> dict[str, Any]:
    text = {"labelFontSize": size, "titleFontSize": size, "labelColor": INK, "titleColor": INK}
    return {
        # vl-convert silently drops all text whose font it lacks, unless a generic family follows.
        "font": f"{font}, sans-serif",
        "background": "white",
        "padding": size / 4,
        "view": {"stroke": None},
        "axis": text
        | {
            "titleFontWeight": "normal",
            "gridColor": RULE,
            "gridWidth": size / 14,
            "domainColor": MUTED,
            "tickColor": MUTED,
            "tickSize": size / 3,
            "labelLimit": size * 16,
        },
        "header": text | {"labelFontWeight": "bold", "labelPadding": size / 2},
        "legend": text
        | {
            "orient": "top",
            "offset": size * 0.75,
            "titleFontWeight": "normal",
            "symbolSize": size**2 * 0.6,
            "symbolOpacity": 1,
            "labelLimit": size * 17,
        },
        "facet": {"spacing": size * 1.25},
        "concat": {"spacing": size * 1.25},
        "title": {"fontSize": size, "color": INK},
        # These only repeat what the points and tiles say, and describing each mark takes time.
        "text": {"aria": False, "fontSize": size, "color": INK},
        "line": {"aria": False, "strokeWidth": size / 7},
        "rule": {"aria": False, "strokeWidth": size / 9},
        "area": {"aria": False},
        "point": {"filled": True, "opacity": 1, "size": size**2 * 0.45},
    }
