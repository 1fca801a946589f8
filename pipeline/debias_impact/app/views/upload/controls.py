"""The Upload page's controls. Each stands for one option of the command `import`.

`CONTROLS` gives each option's label. `IN_MESSAGES` puts those labels into the command's errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from debias_impact.app.plain_text import as_markdown
from debias_impact.files import digest

CONTROLS = {
    "--labels": "Labels file",
    "--benchmark": "Benchmark",
    "--id": "Id",
    "--text": "Text",
    "--label": "Label",
    "--prediction": "Answers or scores",
    "--method": "System column",
    "--baseline": "Baseline",
    "--group": "Groups",
    "--intersect": "Combinations of the groups too",
    "--cluster": "Cluster",
    "--subset-column": "More subsets",
    "--ignore-column": "Columns to ignore",
    "--swapped": "Answers on swapped text",
    "--threshold": "Threshold",
    "--label-threshold": "Threshold for labels and groups",
    "--positive": "Positive class",
    "--label-map": "Answers to rename",
    "--kind": "Kind of task",
    "--unlabelled": "Marks for no label",
    "--all-labelled": "Every label is real",
    "--all-swapped": "Every swapped text was changed",
    "--allow-invalid": "Allow blank or unreadable answers",
    "--higher-is-better": "Higher is better",
    "--lower-is-better": "Lower is better",
}
IN_MESSAGES = {option: f"“{control}”" for option, control in CONTROLS.items()}


@dataclass(frozen=True)
class Controls:
    """Draws the controls for files that have these columns.

    What the user chose is kept while no file is there, and serves again for any file with the
    same columns, such as a mended one. Files with other columns start afresh.
    """

    columns: Sequence[str]

    def one(self, option: str, names: list[str], default: list[str], hint: str) -> str | None:
        index = next(map(names.index, default), None)
        kept = self._kept(option, names)
        return st.selectbox(CONTROLS[option], names, index, placeholder=hint, **kept)

    def several(self, option: str, names: list[str], default: list[str], hint: str) -> list[str]:
        kept = self._kept(option, names)
        return st.multiselect(CONTROLS[option], names, default, placeholder=hint, **kept)

    def number(self, option: str, hint: str, system: str = "") -> float | None:
        label = as_markdown(f"{CONTROLS[option]} of {system}") if system else CONTROLS[option]
        kept = self._kept(option, [system])
        return st.number_input(label, value=None, format="%g", placeholder=hint, **kept)

    def text(self, option: str, hint: str) -> str:
        typed = st.text_input(CONTROLS[option], placeholder=hint, **self._kept(option))
        return (typed or "").strip()

    def radio(self, option: str, names: list[str]) -> str:
        return st.radio(CONTROLS[option], names, horizontal=True, **self._kept(option))

    def flag(self, option: str) -> bool:
        return st.checkbox(CONTROLS[option], **self._kept(option))

    def _kept(self, option: str, names: Sequence[str] = ()) -> dict[str, Any]:
        """The widget arguments that keep a value while the columns and `names` stay the same."""
        key = f"upload{option}-{digest(sorted(self.columns), sorted(names))}"
        return {"key": key, "persist_state": "session"}
