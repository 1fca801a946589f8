"""Altair's chart, quick enough to build at every click."""

from typing import Any, Self

import altair as alt
from altair.utils import parse_shorthand, schemapi

alt.data_transformers.disable_max_rows()
schemapi.disable_debug_mode()  # it validates each part as it is made; the tests validate the whole


class Chart(alt.Chart):
    def encode(self, **channels: Any) -> Self:  # type: ignore[override]
        """Keeps channels as plain data. Altair's own searches the whole schema for each one's
        class, and then copies those objects at every step, which took most of a page's time."""
        chart = self.copy(deep=False)
        chart.encoding = (
            alt.Encoding() if self.encoding is alt.Undefined else self.encoding.copy(deep=False)
        )
        for name, channel in channels.items():
            chart.encoding[name] = _plain(channel)
        return chart


def _plain(channel: Any) -> Any:
    if isinstance(channel, str):
        return parse_shorthand(channel)
    return channel.to_dict(validate=False) if isinstance(channel, alt.SchemaBase) else channel
