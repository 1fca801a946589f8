"""Altair's chart, quick enough to build at every click."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import altair as alt
import pandas as pd
from altair.utils import parse_shorthand, schemapi

from debias_impact.files import digest

schemapi.disable_debug_mode()  # it validates each part as it is made; the tests validate the whole


@dataclass(frozen=True)
class _Finished:
    """Altair's `SchemaLike`: a part that it takes as it is, without testing each value's type."""

    _schema: ClassVar = {"type": "object"}
    spec: Any

    def to_dict(self) -> Any:
        return self.spec


class Chart(alt.Chart):
    def encode(self, **channels: Any) -> Self:  # type: ignore[override]
        """Keeps channels as plain data. Altair's own searches the whole schema for each one's
        class, and then copies those objects at every step, which took most of a page's time."""
        chart = self.copy(deep=False)
        chart.encoding = (
            alt.Encoding() if self.encoding is alt.Undefined else self.encoding.copy(deep=False)
        )
        for name, channel in channels.items():
            chart.encoding[name] = _Finished(_plain(channel))
        return chart

    def __deepcopy__(self, memo: object) -> Self:
        """Layers and facets copy their parts many times over, and nothing changes one in place."""
        return self.copy(deep=False)


def _plain(channel: Any) -> Any:
    if isinstance(channel, str):
        return parse_shorthand(channel)
    return channel.to_dict(validate=False) if isinstance(channel, alt.SchemaBase) else channel


def to_spec(chart: Any) -> dict[str, Any]:
    """Vega-Lite, with DataFrames as its `datasets`. Altair would convert them value by value."""
    datasets: dict[str, pd.DataFrame] = {}

    def with_named_data(part: Any) -> Any:
        part = part.copy(deep=False)
        if isinstance(part.data, pd.DataFrame):
            # Named by content, so that a browser never patches one chart's rows into another's.
            name = f"rows-{digest(list(part.data), repr(part.data.to_numpy(object).tolist()))}"
            datasets[name] = part.data.reset_index(drop=True)
            part.data = {"name": name}
        if isinstance(part, alt.FacetChart):
            part.spec = with_named_data(part.spec)
        elif isinstance(part, alt.LayerChart):
            part.layer = [with_named_data(layer) for layer in part.layer]
        return part

    spec = with_named_data(chart).to_dict(validate=False)
    return spec | {"datasets": spec.get("datasets", {}) | datasets}
