"""What did debiasing cost, on which examples, and did it work?

>>> import debias_impact
>>> debias_impact.open_results("tiny").table()  # doctest: +SKIP
>>> debias_impact.chart("tiny", "forest")  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from debias_impact.errors import InputError
    from debias_impact.report.notebook import chart
    from debias_impact.results import Results, open_results
    from debias_impact.store.arms import Arm

__all__ = ["Arm", "InputError", "Results", "chart", "open_results"]
_HOMES = {
    "Arm": "debias_impact.results",
    "InputError": "debias_impact.errors",
    "Results": "debias_impact.results",
    "chart": "debias_impact.report.notebook",
    "open_results": "debias_impact.results",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: pandas alone would triple the time that --help takes.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
