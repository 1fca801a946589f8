"""Whether a command continues the study that its --out folder holds, or would replace another.

It compares the new *plan* (the tasks, runs and files that a study asks for) with the folder's
earlier one. A *run* is one model's predictions on a task. A *system* is a model that was imported
or compared, which a plan lists as a method.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

import pandas as pd
import pyarrow as pa

from debias_impact.errors import InputError
from debias_impact.paths import expand_home
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import read_table
from debias_impact.store.plan import BASELINE, Plan

_IDENTIFYING = ["id", "label", "text_hash"]


def input_name(folder: StudyFolder, given: str | Path) -> str:
    """How `Plan.inputs` names an input: by hub name, or by its path from the study folder."""
    if not (path := expand_home(given)).exists():
        return str(given)
    with suppress(ValueError):  # on Windows, no path leads from one drive to another
        return Path(os.path.relpath(path.resolve(), folder.root.resolve())).as_posix()
    return path.resolve().as_posix()


def find_difference(
    folder: StudyFolder,
    earlier: Plan,
    plan: Plan,
    examples: Mapping[str, pa.Table],
    outputs: Sequence[pa.Table],
) -> str | None:
    """Why `plan` is another study than the folder's `earlier` one; None if it is the same.

    It is the same study if it keeps every run that was made. Otherwise it must come from the same
    study file and keep a task, or from corrected inputs that keep the examples and a system.
    `examples` are the new plan's examples by file name, and `outputs` its runs' answers, if known.
    """
    made = {
        run.id
        for run in earlier.runs
        if folder.run_path(run.id).exists() or folder.slurm_job_path(run.id).exists()
    }
    planned = {run.id for run in plan.runs}
    if made <= planned:
        return None
    if plan.source == "training":
        if not _is_same_study_file(folder, earlier, plan):
            return f"it was made from {', '.join(earlier.inputs) or earlier.name}"
        shared_tasks = {task.name for task in earlier.tasks} & {task.name for task in plan.tasks}
        return None if shared_tasks else "it has other tasks"
    if not _share_examples(folder, earlier, plan, examples):
        return "it has other examples"
    methods = {run.method for run in earlier.runs} & {run.method for run in plan.runs}
    if methods - {BASELINE} or _share_answers(folder, made, outputs):
        return None
    return "it has other systems"


def is_settings_file(folder: StudyFolder, name: str) -> bool:
    """Whether an entry of `Plan.inputs` is the folder's own study.toml."""
    return (folder.root / name).resolve() == folder.settings_path.resolve()


def find_left_out_inputs(folder: StudyFolder, earlier: list[str], inputs: list[str]) -> list[str]:
    """The earlier inputs that are not among `inputs`.

    One that is no longer at its path, as after a move, is matched by its file name.
    """
    paths = {(folder.root / name).resolve() for name in inputs}
    file_names = {PurePath(name).name for name in inputs}

    def is_given(name: str) -> bool:
        path = (folder.root / name).resolve()
        return path in paths if path.exists() else PurePath(name).name in file_names

    return [name for name in earlier if not is_given(name)]


def _is_same_study_file(folder: StudyFolder, earlier: Plan, plan: Plan) -> bool:
    """Whether both plans come from one study file: by its path or, if it is gone, by its name."""
    if is_settings_file(folder, plan.inputs[0]):
        return True
    if earlier.inputs and (folder.root / earlier.inputs[0]).exists():
        return not find_left_out_inputs(folder, earlier.inputs, plan.inputs)
    return earlier.name == plan.name


def _share_examples(
    folder: StudyFolder, earlier: Plan, plan: Plan, examples: Mapping[str, pa.Table]
) -> bool:
    """Whether some split of the earlier plan has mostly the same examples as one of the new."""
    splits = [
        _identify_rows(examples[name], task.labels)
        for task in plan.tasks
        for name in task.splits.values()
    ]
    for task in earlier.tasks:
        for name in task.splits.values():
            try:
                table, _ = read_table(folder.examples_path(name), _IDENTIFYING)
            except InputError:  # it is lost already, and repeating the command is the cure
                return True
            earlier_rows = _identify_rows(table, task.labels)
            if any(_are_same_examples(earlier_rows, rows) for rows in splits):
                return True
    return False


def _share_answers(
    folder: StudyFolder, run_ids: Iterable[str], outputs: Sequence[pa.Table]
) -> bool:
    """Whether one of these stored runs has the predictions of one of `outputs`, by any name."""
    for run_id in run_ids:
        stored, _ = read_table(folder.run_path(run_id), ["prediction"])
        if any(stored["prediction"].equals(table["prediction"]) for table in outputs):
            return True
    return False


def _identify_rows(table: pa.Table, class_names: list[str]) -> pd.DataFrame:
    """`id`, `text_hash`, and `label` as a class's name or a regression's value."""
    rows = table.select(_IDENTIFYING).to_pandas()
    return (
        rows.assign(label=rows["label"].map(dict(enumerate(class_names)))) if class_names else rows
    )


def _are_same_examples(earlier: pd.DataFrame, rows: pd.DataFrame) -> bool:
    """Whether more than half of the smaller table's examples are in the other.

    They are matched by text or, without text, by id. Their labels must then agree too, with a
    Cohen's kappa of at least 0.5.
    """
    key = "id" if earlier["text_hash"].hasnans or rows["text_hash"].hasnans else "text_hash"
    earlier, rows = earlier.drop_duplicates(key), rows.drop_duplicates(key)
    shared = earlier.merge(rows, on=key)
    if len(shared) <= min(len(earlier), len(rows)) / 2:
        return False
    if key == "text_hash":
        return True
    # Unrelated files often number their rows alike, and then agree by chance.
    before, after = shared["label_x"].astype(object), shared["label_y"].astype(object)
    chance = (before.value_counts(normalize=True) * after.value_counts(normalize=True)).sum()
    return bool((before == after).mean() >= (1 + chance) / 2)
