"""Controls, shared by several pages, that choose a table of score changes and one cell of it.

Here a *cell* is one row of that table: the change of one arm (a method at one rate and setting) on
one subset of one task. A `Selection` is the open study, narrowed to the chosen tasks and methods.
"""

import pandas as pd

from debias_impact.app import widgets
from debias_impact.app.choices import choose
from debias_impact.report.exhibits import NEEDS_PAIR
from debias_impact.report.rows import NOT_GROUPS, at_highest_rate, distinct
from debias_impact.report.selection import Selection
from debias_impact.report.text.words import listed, view_title
from debias_impact.results import COMBINED_TASKS, verdicts

CELL_CHOICES = {"split": "task_title", "arm": "arm_title", "subset": "subset_title"}
_LABELS = {"split": "Task", "arm": "Method", "subset": "Subset"}


def pick_view(selection: Selection) -> str:
    """Asks for the *view*: the word lists that make the subsets, and how they are matched."""
    if not selection.has_word_subsets:
        return selection.results.views[0]
    titles = {view: view_title(view) for view in selection.results.views}
    help = "The word lists, and whether they match whole words or substrings."
    return choose("Subsets by", titles, "view", help=help, width=220)


def pick_reference(selection: Selection) -> str:
    """Asks for the method that the others are compared with: by default the baseline."""
    references = selection.results.references
    titles = {name: selection.method_title(name) for name in references}
    if len(references) < 3:  # the baseline and one method, which leaves nothing to choose
        return references[0]
    help = (
        "The baseline, or a control such as Placebo, which repeats a method's extra training or "
        "text without debiasing anything."
    )
    return choose("Against", titles, "against", help=help, width=130)


def pick_cell(cells: pd.DataFrame, **style: str) -> pd.DataFrame:
    """Draws the Task, Method and Subset menus, and returns the chosen row of `cells`.

    They start, if possible, at a significant loss (or else excess loss) on one group's subset of a
    single task, with the method at its highest rate.
    """
    # The default is the first row with the lowest penalty. Each term outweighs all those below it.
    penalty = (
        8 * ~cells.index.isin(at_highest_rate(cells).index)
        + 4 * cells["task"].isin(COMBINED_TASKS)
        + 2 * cells["subset"].isin(NOT_GROUPS)
        + (cells["verdict"] != verdicts.LOSS) * (1 - (cells["gap_verdict"] == verdicts.WORSE) / 2)
    )
    for key, column in CELL_CHOICES.items():
        first = cells.loc[penalty[cells.index].idxmin(), column]
        names = distinct(cells[column])
        cells = cells[cells[column] == choose(_LABELS[key], names, key, default=first, **style)]
    return cells


def explain_no_cells(selection: Selection) -> None:
    """Says why the table of changes is empty."""
    if all(selection.results.task(task).bias_measure for task in selection.tasks):
        tasks = listed(map(selection.task_title, selection.tasks))
        widgets.empty(
            f"There is no task score for {tasks}, only a bias measure: see the Bias page."
        )
        return
    if selection.is_alone:
        widgets.empty(
            "This study has one system, so nothing is compared. The Overview has its scores, and "
            "the Bias page its gaps."
        )
        return
    needs = f"{NEEDS_PAIR}; the Runs page shows what is missing"
    widgets.explain_absence(selection, needs, lambda whole: not whole.table().empty)
