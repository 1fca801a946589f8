"""Where the shipped files, the data folder and the cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent


def shipped(*parts: str) -> Path:
    """A path under `data/` or `.streamlit/`, in a wheel or a checkout."""
    in_wheel = _PACKAGE / "shipped"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1]).joinpath(*parts)


def expand_home(path: str | Path) -> Path:
    """`path` with a leading `~` expanded. One that names no user, as in `~x/y`, stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111, since Path.expanduser raises for that


def is_folder(path: str | Path) -> bool:
    """Like Path.is_dir, but False where that raises, as for text too long to be a path."""
    return os.path.isdir(path)  # noqa: PTH112


def cache_folder() -> Path:
    return Path(os.environ.get("DEBIAS_IMPACT_CACHE") or user_cache_path("debias-impact"))


def data_folder() -> Path:
    """The folder that holds `glue/`, `lexicons/` and `benchmarks/`. It may be read-only."""
    return expand_home(os.environ.get("DEBIAS_IMPACT_DATA") or cache_folder() / "data")
