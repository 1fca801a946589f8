"""`debias_impact.chart`: any exported figure as an Altair chart, for a notebook to restyle."""

from collections.abc import Sequence
from pathlib import Path

from altair.typing import ChartType

from debias_impact.errors import InputError, unknown
from debias_impact.report.catalogue import catalogue, make_exhibit
from debias_impact.report.exhibits import Absent, Table
from debias_impact.report.render.charts import styled_chart
from debias_impact.report.selection import Selection
from debias_impact.report.style import FONT, Canvas
from debias_impact.results import Results, open_results

_FONT_PIXELS = 12


def chart(
    results: Results | str | Path,
    name: str,
    tasks: str | Sequence[str] | None = None,
    methods: str | Sequence[str] | None = None,
    width: float = 800,
) -> ChartType:
    """The figure that `export` writes as `name`, such as "forest", laid out for `width` pixels.

    `results` is an open study, or what `open_results` takes. `tasks` and `methods` narrow it.
    The chart's `data` holds the rows that it draws, and its `description` is the caption.
    """
    study = results if isinstance(results, Results) else open_results(results)
    selection = Selection(study, _as_list(tasks), _as_list(methods))
    if name not in (names := catalogue(Selection(study))):
        raise unknown("figure", name, names)
    figure = make_exhibit(selection, name)
    if isinstance(figure, Absent):
        raise InputError(
            f"There is no {name} for these tasks and methods: it needs {figure.needs}."
        )
    if isinstance(figure, Table):
        raise InputError(f"{name} is a table, not a figure. `debias-impact export` writes it.")
    drawn = styled_chart(figure, Canvas(width, _FONT_PIXELS), FONT)
    return drawn.properties(description=str(figure.caption))


def _as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
