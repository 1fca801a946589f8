"""The studies that a tab may open. A URL chooses among their names, and never gives a path."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from debias_impact.app.choices import replace_choices
from debias_impact.results import shipped_studies

Sources = tuple[str, ...]
_ADDED, _GIVEN = "added_studies", "given_studies"
_FIRST_SHIPPED = "bert-base"


def available_studies(sources: Sequence[str]) -> dict[str, Sources]:
    """Name -> what `open_results` takes: those given, those shipped, then this tab's own.

    Last come the given ones side by side, and the shipped ones.
    """
    st.session_state[_GIVEN] = sources
    shipped = sorted(shipped_studies(), key=lambda name: name != _FIRST_SHIPPED)
    studies: dict[str, str] = {}
    for source in dict.fromkeys([*sources, *shipped, *st.session_state.get(_ADDED, [])]):
        path = Path(source).absolute()
        stem = path.parent.name if path.name == "results.duckdb" else path.name
        name, copies = stem, 1
        while name in studies:
            copies += 1
            name = f"{stem} ({copies})"
        studies[name] = source
    names = {source: name for name, source in studies.items()}
    groups = [*((source,) for source in names), tuple(dict.fromkeys(sources)), tuple(shipped)]
    return {" + ".join(map(names.__getitem__, group)): group for group in groups if group}


def add_study(folder: Path) -> None:
    """Offers a study in this tab only, and selects it."""
    st.session_state.setdefault(_ADDED, []).append(str(folder))
    studies = available_studies(st.session_state[_GIVEN])
    replace_choices(study=next(name for name in studies if studies[name] == (str(folder),)))
