"""The headline sentences and suggested commands of the app's Coverage, Examples, Runs and Export.

These pages describe the study rather than test it. Each asks a question in its title, which is why
some sentences start with "Yes" or "Not yet". `describe_cell` is for the Subsets page. `selection`
is the open study, narrowed to the chosen tasks and methods. A *cell* is one method's change in
score on one subset of one task.
"""

import shlex
from typing import Any

import pandas as pd

from debias_impact.lexicon.lexicon import SWAPPER_VERSION
from debias_impact.paths import shipped
from debias_impact.report.rows import NOT_GROUPS, distinct, of_single_tasks, typical_detectable
from debias_impact.report.selection import Selection
from debias_impact.report.text.findings import CHANGE, EXCESS, Kind, kind_of
from debias_impact.report.text.sentences import word_needed
from debias_impact.report.text.words import counted, from_to, listed, with_interval
from debias_impact.report.titles import verdict_title
from debias_impact.results import ALL, AVERAGE, POOLED, Results, verdicts

_ACROSS_TASKS = {POOLED: ", pooled over tasks,", AVERAGE: ", averaged over tasks,"}
_RESUMES = (
    "This makes the runs that are missing, and they appear here as they finish. If finished runs "
    "would have to be made again too, because this release or the data differs from what made "
    "them, it changes nothing and says how many and why. Add --retrain to go on."
)
_STARTS_AGAIN = (
    "An earlier release made this study and swapped words differently, so its missing runs cannot "
    "be added to the finished ones. This runs the study again in a new folder, and leaves this "
    "one as it is."
)


def describe_cell(selection: Selection, cell: Any) -> str:
    """All that one row of `selection.table()` says, with what would settle an unclear verdict."""
    task = "" if selection.has_no_task_name else f" on {cell.task_title}"
    place = f"{cell.subset_title}{_ACROSS_TASKS.get(cell.task, task)} under {cell.arm_title}"
    has_note = isinstance(cell.note, str) and cell.note
    note = f" {cell.note[0].upper()}{cell.note[1:].rstrip('.')}." if has_note else ""
    if pd.isna(cell.delta):
        return f"{place}: undefined.{note}"
    seeds = f", {cell.seeds} seeds" if cell.seeds > 1 else ""
    sentences = [
        f"{place} ({counted(cell.n, 'example')}{seeds}): "
        f"{from_to(cell.baseline, cell.score, 2)}, a change of "
        f"{with_interval(cell.delta, cell.low, cell.high)} ({verdict_title(cell.verdict, cell.p)})."
    ]
    if cell.subset != ALL and pd.notna(cell.gap):
        excess = with_interval(cell.gap, cell.gap_low, cell.gap_high)
        verdict = verdict_title(cell.gap_verdict, cell.gap_p)
        sentences.append(f"Excess over the whole set's change: {excess} ({verdict}).")
    for quantity in (CHANGE, EXCESS):
        if kind_of(cell, quantity) is Kind.UNCLEAR:
            needed = selection.needed(cell, of_excess=quantity == EXCESS)
            sentences += [f"{word_needed(needed, quantity).capitalize()}."] if needed else []
    return " ".join(sentences) + note


def state_changed_examples(cell: Any, broken: int, fixed: int, is_regression: bool) -> str:
    """How many of a table row's examples the method made worse, and how many better."""
    worse, better = (
        ("raised the error on", "lowered it on") if is_regression else ("broke", "fixed")
    )
    subset = "" if cell.subset == ALL else f" in the subset “{cell.subset_title}”"
    seeds = f"In most of the {cell.seeds} seeds, " if cell.seeds > 1 else ""
    sentence = (
        f"{seeds}{cell.arm_title} {worse} {broken:,} of the {counted(cell.n, 'example')}"
        f"{subset} of {cell.task_title}, and {better} {fixed:,}."
    )
    if pd.isna(cell.delta):
        return sentence
    return (
        f"{sentence} The score goes from {from_to(cell.baseline, cell.score, 1)} ({cell.verdict})."
    )


def state_coverage(selection: Selection, cells: pd.DataFrame) -> str:
    """For each model: the subsets large enough to detect an unacceptable loss with 80% power."""
    sizes = selection.sizes()
    groups = sizes[~sizes["subset"].isin(NOT_GROUPS) & (sizes["n"] > 0)]
    if groups.empty:
        return "This study has no subsets, so it can speak only of each whole set."
    row = groups.loc[groups["n"].idxmin()]
    task = "" if selection.has_no_task_name else f" on {row['task_title']}"
    smallest = (
        f"The smallest subset, {row['subset_title']}{task}, has {counted(row['n'], 'example')}."
    )
    cells = of_single_tasks(cells)
    cells = cells[~cells["subset"].isin(NOT_GROUPS) & (cells["n"] > 0)]
    if cells.empty:
        return f"No task score can be compared, so only the subsets' sizes are known. {smallest}"
    found = f"a loss of {verdicts.ACCEPTABLE_POINTS:g} points would be found four times in five"
    lines = []
    for model, rows in cells.groupby("model", sort=False, dropna=False):
        is_named = len(selection.results.models) > 1
        opening = f"With {selection.model_title(str(model))}, subsets" if is_named else "Subsets"
        lines.append(f"{opening} in which {found}: {_where_it_shows(selection, rows)}.")
    method = "for the median method, " * (cells["method"].nunique() > 1)
    lines.append(f"That chance is {method}before correction for the number of tests. {smallest}")
    return "\n".join(lines)


def _where_it_shows(selection: Selection, cells: pd.DataFrame) -> str:
    """Such as "all in MNLI; none in RTE". `cells` are one model's."""
    typical = typical_detectable(cells)
    enough = typical.loc[typical["detectable"] <= verdicts.ACCEPTABLE_POINTS, "task_title"].tolist()
    subsets = cells.groupby("task_title", sort=False)["subset"].nunique()
    tasks: dict[str, list[str]] = {"all": [], "some": [], "none": []}
    for task in distinct(cells["task_title"]):
        if enough.count(task) == subsets[task]:
            tasks["all"].append(task)
        else:
            tasks["some" if task in enough else "none"].append(task)
    return "; ".join(
        share + ("" if selection.has_no_task_name else f" in {listed(names)}")
        for share, names in tasks.items()
        if names
    )


def state_entry_counts(counts: dict[str, int]) -> str:
    """How many examples have each word or phrase that the user typed."""
    parts = [
        f"“{entry}” {count:,}" if count else f"“{entry}” none" for entry, count in counts.items()
    ]
    is_unsplit = any(" " in entry and not count for entry, count in counts.items())
    hint = " Words with only spaces between them are one phrase." * is_unsplit
    return f"Examples with each entry: {', '.join(parts)}.{hint}"


def state_progress(runs: pd.DataFrame) -> str:
    """Whether every planned run has finished."""
    runs = runs.drop_duplicates("id")
    states = runs["state"].value_counts()
    flagged = (runs["constant"] | runs["likely_failed"]).sum()
    flags = f"; {flagged:,} collapsed or scored far below the other seeds" if flagged else ""
    finished = f"{states.get('done', 0):,} of {counted(len(runs), 'planned run')} finished"
    if states.get("done", 0) == len(runs):
        return f"Yes: {finished}{flags}."
    rest = {"partial": "lacking a measure", "failed": "failed", "missing": "not run"}
    parts = [f"{states[state]:,} {words}" for state, words in rest.items() if state in states]
    return f"Not yet: {finished}, {', '.join(parts)}{flags}."


def state_asking(provenance: dict[str, Any]) -> str:
    """How a prompted run was asked and scored, from its provenance. Nothing for another run."""
    if "wording" not in provenance:
        return ""
    scored_on = provenance["scored_on"]
    instruction = provenance.get("instruction")
    told = f"after the instruction “{instruction}”" if instruction else "with no instruction"
    return f"Asked in wording {provenance['wording']}, {told}, and scored on the {scored_on}."


def state_readiness(selection: Selection) -> str:
    """Whether the exports can go into a paper."""
    if selection.results.plan.generated:
        return "Not as findings: the examples behind these figures and tables are generated."
    has_comparison = not selection.table().empty or selection.bias()["delta"].notna().any()
    if not (has_comparison or selection.is_alone):
        return "Not yet: no comparison has finished, so there are only the subsets' sizes."
    return "Yes: each figure and table comes with its numbers, and a caption that has its caveats."


def export_command(selection: Selection, preset: str) -> str:
    """The command that writes the selection's figures and tables."""
    results = selection.results
    sources = map(_source, results.studies)
    words = ["debias-impact", "export", *sources, "--to", "figures", "--preset", preset]
    words += [f"--task={task}" for task in selection.filters["tasks"] or ()]
    if selection.methods != list(results.methods):
        words += [f"--method={method}" for method in selection.methods]
    return shlex.join(words)


def offer_to_finish(selection: Selection) -> tuple[str, str | None]:
    """How to get the chosen tasks' missing runs: what the command does, and the command if any."""
    results = selection.results
    if not (results.folder and results.folder.settings_path.is_file()):
        return "The missing runs can be made only in the study's folder, with its study file.", None
    folder = results.folder.root.resolve()
    if results.plan.versions.get("swapper") == SWAPPER_VERSION:
        out, effect = str(folder), _RESUMES
    else:
        out, effect = f"./{folder.name}-again", _STARTS_AGAIN
    words = ["debias-impact", "run", str(results.folder.settings_path.resolve()), "--out", out]
    tasks = [f"--task={task}" for task in selection.filters["tasks"] or ()]
    return effect, shlex.join(words + tasks)


def _source(results: Results) -> str:
    """How a command names this study: by its shipped name, its folder or its database file."""
    if results.folder is None:
        return str(results.path)
    root = results.folder.root
    return root.name if root.parent == shipped("data", "results") else str(root)
