"""Finding damage in a study folder of the oldest format, 1, whose files have no checksums.

Parquet checks its own data pages. The rest, above all the *plan* (plan.json, which lists the tasks,
runs and files), is checked against what the folder's other files say of it. A *doubt* is a sentence
about one sign of damage, and the first becomes the error.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from debias_impact.store.examples import examples_file_name, membership_column
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import damaged, read_column_names, read_table
from debias_impact.store.plan import UNCHECKED_FORMAT, Plan, PlannedRun

_NAMED_BY_CONTENT = re.compile(r"[0-9a-f]{16}\.parquet")
_METRICS = {"accuracy", "f1", "macro_f1", "matthews", "recall", "pearson", "spearman"}
# Every one was written, and one with a damaged name would silently take its default.
_OPTIONAL_KEYS = {
    "plan": ("model", "generated", "words", "template_wording", "notes"),
    "tasks": ("templates", "train_rows", "full_train_rows"),
    "runs": ("rate", "setting", "measures"),
}


def check_format_1(folder: StudyFolder, plan: Plan, database_plan: Plan | None) -> None:
    """Raises InputError for a damaged file. `database_plan` is the copy in results.duckdb."""
    for path in map(folder.examples_path, plan.examples_files):
        if _NAMED_BY_CONTENT.fullmatch(path.name) and path.exists():
            is_unchecked = read_table(path, [])[1]["format"] == UNCHECKED_FORMAT
            if is_unchecked and examples_file_name(read_table(path)[0]) != path.name:
                raise damaged(path, "its content is not what its name says")
    if plan.format == UNCHECKED_FORMAT:
        for doubt in _find_doubts(folder, plan, database_plan):
            raise folder.damaged_plan(doubt)


def _find_doubts(folder: StudyFolder, plan: Plan, database_plan: Plan | None) -> Iterator[str]:
    """Yields each sign that the plan is damaged."""
    yield from _doubt_keys(json.loads(folder.plan_path.read_bytes()))
    if database_plan and _differ_in_one_value(plan, database_plan):
        yield f"one value differs from the copy in {folder.database_path.name}"
    if plan.source == "training" and not _arms_share_seeds(plan):
        yield "its arms have different seeds"
    yield from _doubt_names(plan)
    yield from _doubt_views(folder, plan)
    yield from _doubt_file_names(folder, plan)
    for run in plan.runs:
        if (path := folder.run_path(run.id)).exists() and not _agree(run, read_table(path, [])[1]):
            yield f"it disagrees with {path}, so the damage may be there instead"


def _doubt_keys(stored: dict[str, Any]) -> Iterator[str]:
    """Yields a doubt for each key that format 1 always wrote and this plan lacks."""
    for part, keys in _OPTIONAL_KEYS.items():
        for entry in [stored] if part == "plan" else stored[part]:
            yield from (f"the key '{key}' is missing" for key in keys if key not in entry)


def _differ_in_one_value(plan: Plan, other: Plan) -> bool:
    """Whether the plans differ in exactly one value, which suggests damage.

    A study that was edited differs in more. Copies of a folder may differ in their name.
    """
    left_out: dict[str, Any] = {"name": True, "tasks": {"__all__": {"main_split", "swap_key"}}}
    lines, other_lines = (
        version.model_dump_json(indent=0, exclude=left_out).splitlines()
        for version in (plan, other)
    )
    return _differ_once(lines, other_lines)


def _differ_once(items: str | list[str], others: str | list[str]) -> bool:
    if len(items) != len(others):
        return False
    return sum(item != other for item, other in zip(items, others, strict=True)) == 1


def _arms_share_seeds(plan: Plan) -> bool:
    """Whether every task, method and setting has the same seeds, as `run` always plans them."""
    seeds = defaultdict(list)
    for run in plan.runs:
        seeds[run.task, run.method, run.rate, run.setting].append(run.seed)
    return len({tuple(of_arm) for of_arm in seeds.values()}) <= 1


def _doubt_names(plan: Plan) -> Iterator[str]:
    """Yields a doubt for each unknown metric, and each file that is not named after its measure."""
    for task in plan.tasks:
        yield from (f"there is no metric '{name}'" for name in set(task.metrics) - _METRICS)
    for run in plan.runs:
        for measure, file_name in run.measures.items():
            if not file_name.startswith(f"{measure}-"):
                yield f"{file_name} is not a file of the measure '{measure}'"


def _doubt_views(folder: StudyFolder, plan: Plan) -> Iterator[str]:
    """Yields a doubt for each view (a lexicon and a kind of matching) that the examples lack."""
    paths = (folder.examples_path(name) for task in plan.tasks for name in task.splits.values())
    columns = {name for path in paths if path.exists() for name in read_column_names(path)}
    stored = {name for name in columns if name.startswith("in:")}
    for view in plan.views if stored else ():
        if not any(name.startswith(membership_column(view, "")) for name in stored):
            yield f"no examples have the view '{view}'"


def _doubt_file_names(folder: StudyFolder, plan: Plan) -> Iterator[str]:
    """Yields a doubt for each missing file whose name is one character off an unplanned file's.

    Names are hashes, so two that are so close were once the same name.
    """
    named = {folder.run_path(run.id) for run in plan.runs}
    named |= {folder.measure_path(run, measure) for run in plan.runs for measure in run.measures}
    named |= set(map(folder.examples_path, plan.examples_files))
    unnamed: dict[Path, list[str]] = defaultdict(list)
    for pattern in ("runs/*", "measures/*/*", "examples/*"):
        for path in set(folder.root.glob(pattern)) - named:
            unnamed[path.parent].append(path.name)
    for path in named:
        for name in unnamed[path.parent]:
            if _differ_once(name, path.name) and not path.exists():
                yield f"it names {path.name} where the folder has {name}"


def _agree(run: PlannedRun, provenance: dict[str, Any]) -> bool:
    """Whether a run's entry in the plan matches what its file records of how it was made.

    For a trained run only the seed and rate are compared: its file records its method's name and
    not its label, and may serve two tasks.
    """
    if "settings" in provenance:
        rate = provenance["settings"].get("rate", run.rate)
        return (provenance.get("seed"), rate) == (run.seed, run.rate)
    keys = ("task", "method", "rate", "setting", "seed")
    return all(provenance[key] == getattr(run, key) for key in keys if key in provenance)
