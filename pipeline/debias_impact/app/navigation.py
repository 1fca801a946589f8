"""The pages. Each is a module in `views` with `show(selection)`, imported when first opened."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import streamlit as st

from debias_impact.report.selection import Selection


@dataclass(frozen=True)
class View:
    section: str
    title: str
    question: str
    icon: str
    needs_study: bool = True  # if not, `show` may be given None


VIEWS = {
    "overview": View("Findings", "Overview", "Was it worth it?", "balance"),
    "subsets": View("Findings", "Subsets", "Who pays?", "grid_view"),
    "rate": View("Findings", "Debias rate", "Does more hurt more?", "show_chart"),
    "bias": View("Findings", "Bias", "Did it fall?", "trending_down"),
    "coverage": View("Look closer", "Coverage", "Can this benchmark tell?", "straighten"),
    "examples": View("Look closer", "Examples", "What broke?", "manage_search"),
    "probe": View("Look closer", "Probe", "What about my sentence?", "science", False),
    "export": View("Study", "Export", "Can I publish it?", "print"),
    "runs": View("Study", "Runs", "Is it complete?", "checklist"),
    "upload": View("Study", "Upload", "What about my predictions?", "upload", False),
}
_FIRST = next(iter(VIEWS))


def navigate() -> str:
    """Draws the menu, and returns the name of the open page."""
    sections: dict[str, list[Any]] = {}
    for name, view in VIEWS.items():
        sections.setdefault(view.section, []).append(page(name))
    return st.navigation(sections, expanded=True).url_path or _FIRST


def page(name: str) -> Any:
    """For st.switch_page and st.page_link."""
    view = VIEWS[name]
    return st.Page(
        partial(show, name, None),
        title=view.title,
        icon=f":material/{view.icon}:",
        url_path=name,
        default=name == _FIRST,
        help=view.question,
    )


def show(name: str, selection: Selection | None) -> None:
    import_module(f"debias_impact.app.views.{name}").show(selection)
