"""The --out folder of `run`, `compare` and `import`: checking it, and writing a study into it.

A command may write there only if it would replace no file of the user's and no other study. The
folder's *plan* (plan.json) lists its study's tasks, runs and files. A *private* folder stores none
of the examples' text.
"""

import shutil
from collections.abc import Mapping, Sequence

import pyarrow as pa

from debias_impact.errors import InputError
from debias_impact.files import PARTIAL_PREFIX, write_text
from debias_impact.ownership import refusal
from debias_impact.ownership.privacy import is_private, remove_reports, remove_text
from debias_impact.ownership.same_study import (
    find_difference,
    find_left_out_inputs,
    is_settings_file,
)
from debias_impact.results.database_files import read_contents, remove_database
from debias_impact.results.opening import forget_results
from debias_impact.store.examples import write_examples
from debias_impact.store.folder import StudyFolder
from debias_impact.store.plan import Plan
from debias_impact.store.schema import DATABASE_FORMAT

RUN_HEADER = "# Written by `debias-impact run`, which overwrites it.\n"
_COMMANDS = {"training": "run", "compare": "compare", "import": "import"}


def check_files(folder: StudyFolder, source: str, inputs: list[str]) -> Plan | None:
    """Refuses a folder with files that this command cannot have written.

    It is quick, so that it can come before any input is read. `source` and `inputs` are as in
    `Plan`. Returns the plan of the study that is there, if any.
    """
    if folder.root.is_file():
        raise InputError(f"--out {folder.root} is a file. Name a folder.")
    plan = folder.read_plan() if folder.plan_path.exists() else None
    database = read_contents(folder.database_path)
    is_unknown = folder.database_path.exists() and not (plan or database)
    if is_unknown or (database and database.has_foreign_runs(folder, plan)):
        raise refusal(folder.database_path, "holds another study than its folder", "--out")
    settings = folder.settings_path
    is_study_file = source == "training" and is_settings_file(folder, inputs[0])
    if settings.exists() and not is_study_file and not _settings_are_ours(folder):
        raise refusal(settings, "is not a file that debias-impact wrote", "--out")
    earlier = plan or (database.plan if database else None)
    if earlier and earlier.source != source:
        raise _another_study(folder, f"it has results of `{_COMMANDS[earlier.source]}`")
    if earlier and source != "training":
        earlier_inputs = earlier.inputs or folder.read_settings().get("inputs", [])
        if left_out := find_left_out_inputs(folder, earlier_inputs, inputs):
            raise _another_study(folder, f"it was made from {', '.join(left_out)}")
    return earlier


def check_study(
    folder: StudyFolder,
    plan: Plan,
    examples: Mapping[str, pa.Table],
    outputs: Sequence[pa.Table] = (),
) -> Plan | None:
    """Refuses a folder that holds another study than `plan`, as `find_difference` decides.

    Returns the folder's earlier plan, if it has one.
    """
    earlier = check_files(folder, plan.source, plan.inputs)
    if earlier and (difference := find_difference(folder, earlier, plan, examples, outputs)):
        raise _another_study(folder, difference)
    return earlier


def write_study(
    folder: StudyFolder,
    plan: Plan,
    examples: Mapping[str, pa.Table],
    settings: str,
    *,
    store_text: bool,
) -> None:
    """Writes study.toml, the examples and the plan.

    The caller holds the folder's lock, and `check_study` has passed.
    """
    if store_text and is_private(folder):
        raise InputError(f"{folder.root} has just become private. Repeat the command.")
    forget_results(folder)
    if not store_text:
        remove_reports(folder)
    # The settings go first: they keep the folder private if we are killed.
    if not is_settings_file(folder, plan.inputs[0]):
        write_text(folder.settings_path, settings)
    write_examples(folder, list(examples.items()))
    # Reading commands would leave such a database in place, though it is this study's own.
    database = read_contents(folder.database_path)
    if database and (database.format < DATABASE_FORMAT or database.has_foreign_runs(folder, plan)):
        remove_database(folder.database_path)
    folder.write_plan(plan)
    if not store_text:
        remove_text(folder, plan)


def remove_scratch(folder: StudyFolder) -> None:
    """Removes the drafts that a killed command left. Nobody may be writing runs here."""
    for pattern in ("", "*/", "measures/*/"):
        for scratch in folder.root.glob(f"{pattern}{PARTIAL_PREFIX}*"):
            shutil.rmtree(scratch, ignore_errors=True)


def _settings_are_ours(folder: StudyFolder) -> bool:
    """Whether the folder's study.toml was written by `run`, `compare` or `import`."""
    if folder.settings_path.read_bytes().startswith(RUN_HEADER.strip().encode()):
        return True
    settings = folder.read_settings()
    return settings.get("source") in ("compare", "import") and "inputs" in settings


def _another_study(folder: StudyFolder, difference: str) -> InputError:
    return refusal(folder.root, f"holds another study ({difference})", "--out")
