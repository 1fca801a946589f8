"""Finding a study's sweeps, each of which gets figures of its cost and bias and a table of slopes.

A *sweep* is a set of arms that differ in one numeric setting, often the rate: the method's strength
from 0 to 1. An *arm* is a method at one rate and setting on one base model. A *slope* is the trend
of a score over the sweep. "The paper" is Kaneko et al. (arXiv:2309.09092), which the project
replicates.
"""

from dataclasses import dataclass

import pandas as pd

from debias_impact.report.exhibits import file_stem
from debias_impact.report.rows import of_single_tasks
from debias_impact.report.selection import Selection
from debias_impact.results import NO_GROUP, RATE, Arm, Results, format_settings

NEEDS_SWEEP = "a method finished at two or more rates, or values of a setting"


@dataclass(frozen=True)
class Sweep:
    """One method at several values of one setting, with the slopes of its scores over them."""

    name: str  # of its figure
    title: str
    method: str
    over: str  # the setting that varies
    values: dict[str, float]  # each arm's value of that setting, by the arm's label
    slopes: pd.DataFrame  # its rows of `Selection.slopes`
    view: str | None  # the word lists and matching that made the subsets

    def pick_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows of the sweep's arms and tasks, with the setting's value as `swept_value`.

        Pooled rows are left out, since they may cover other tasks at one value than at the next.
        """
        tasks = set(of_single_tasks(self.slopes)["task"])
        rows = rows[rows["arm"].isin(self.values) & rows["task"].isin(tasks)]
        return rows.assign(swept_value=[self.values[arm] for arm in rows["arm"].tolist()])


def find_sweeps(selection: Selection, view: str | None = None) -> list[Sweep]:
    """The sweeps of the chosen tasks and methods, those over the rate first.

    The first over the rate is named `figure1`, after the paper's Figure 1. It is that of CDA
    (counterfactual data augmentation) if there is one, as in the paper.
    """
    slopes = selection.slopes(view).fillna({"model": ""})
    slopes = slopes[slopes["subset"] != NO_GROUP]
    groups = list(slopes.groupby(["method", "over", "fixed", "model"], sort=False))
    groups.sort(key=lambda group: (group[0][1] != RATE, group[0][0] != "cda"))
    sweeps: list[Sweep] = []
    results = selection.results
    for (method, over, fixed, model), rows in groups:
        arms = [
            arm
            for arm in results.arms()
            if arm.method == method and arm.model in ("", model)
            if over in results.swept_values(arm) and _other_settings(results, arm, over) == fixed
        ]
        details = ", ".join(filter(None, [fixed, selection.model_title(arms[0].model)]))
        title = f"{selection.method_title(method)} over {over}" + f" ({details})" * bool(details)
        is_figure1 = over == RATE and not sweeps
        name = "figure1" if is_figure1 else f"sweep{len(sweeps) + 1}_{file_stem(title)}"
        values = {arm.label: results.swept_values(arm)[over] for arm in arms}
        sweeps.append(Sweep(name, title, method, over, values, rows, view))
    return sweeps


def _other_settings(results: Results, arm: Arm, over: str) -> str:
    """The settings that a sweep over `over` holds fixed, as the slopes' column `fixed` has them."""
    settings = results.settings_of(arm)
    return format_settings({name: value for name, value in settings.items() if name != over})
