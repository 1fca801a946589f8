"""What did debiasing cost, on which examples, and did it work?

>>> import debias_impact
>>> debias_impact.open_results("tiny").table()  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from debias_impact.errors import InputError
    from debias_impact.store.arms import Arm
    from debias_impact.store.results import Results, open_results

__all__ = ["Arm", "InputError", "Results", "open_results"]


def __getattr__(name: str) -> Any:
    # Imported on first use: pandas alone would triple the time that --help takes.
    if name in __all__:
        return getattr(import_module("debias_impact.store.results"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
