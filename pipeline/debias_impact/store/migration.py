"""Reading what earlier releases stored: their plans (lists of tasks, runs and files) and tables.

A plan is brought to today's form in memory, and no file is rewritten. Format 2 added checksums, the
methods' descriptions, and the swap key, a hash of how group words are swapped. Format 3 added
further columns of the examples and the record of how `import` read its files, which older studies
simply lack. `format_1.py` looks for damage in the folders that have no checksums.
"""

import json
from typing import Any

import pyarrow as pa

from debias_impact.store.names import SubsetName
from debias_impact.store.plan import FORMAT_VERSION, UNCHECKED_FORMAT, Plan

_ALL_SWAPS_COUNTED_NOTE = (
    "all examples have a swapped_prediction and count as swapped. "
    "Leave it blank where there was nothing to swap, or flips are understated."
)


def read_stored_plan(text: str | bytes) -> Plan:
    """Parses the JSON of a plan, from plan.json or from a database, in any released format.

    `Plan.format` stays that of the source. Raises ValueError, LookupError or TypeError for anything
    that is not a plan.
    """
    stored = json.loads(text)
    if stored["format"] < FORMAT_VERSION:
        stored["tasks"] = [_missing_task_fields(task, stored) | task for task in stored["tasks"]]
        if stored["source"] == "training":  # the swapper had version 1 in format 1, and 2 in 2
            stored["versions"] = {"swapper": stored["format"]}
    return Plan.model_validate(stored)


def _missing_task_fields(task: dict[str, Any], plan: dict[str, Any]) -> dict[str, Any]:
    """The fields that older plans kept only inside names and notes."""
    groups = dict(task).get("groups", [])
    columns = list(dict.fromkeys(str(SubsetName.of(str(name)).column) for name in groups))
    first_run: dict[str, Any] = next(
        (run for run in plan["runs"] if run["task"] == task["name"]), {}
    )
    swapped_file = str(dict(first_run.get("measures", {})).get("swapped", ""))
    return {
        "group_columns": columns,
        "group_attributes": {", ".join(columns): groups} if groups else {},
        "swap_key": swapped_file.removeprefix("swapped-").removesuffix(".parquet") or None,
        "swaps_all_counted": f"{task['name']}: {_ALL_SWAPS_COUNTED_NOTE}" in plan.get("notes", []),
    }


def verify_shape(table: pa.Table, rows: int, version: int) -> None:
    """Raises ValueError if a Parquet file of format 1 has a shape that was never written.

    It has no checksum, so nothing else would show damage to its footer, which gives its columns'
    names and types and its count of `rows`.
    """
    if version != UNCHECKED_FORMAT:
        return
    if len(table) != rows:
        raise ValueError("it lacks rows")
    types = {field.name: field.type for field in table.schema}
    if pa.binary() in types.values() or types.get("text_hash") == pa.int64():
        raise ValueError("a column has lost its type")
    if len({"split", "row", "prediction"} & set(table.column_names)) > 1:
        shape = [(field.name, str(field.type)) for field in table.schema]
        probabilities = [(f"p{index}", "halffloat") for index in range(len(shape) - 3)]
        if shape not in (
            [("split", "string"), ("row", "int32"), ("prediction", kind), *probabilities]
            for kind in ("int16", "float")
        ):
            raise ValueError("its columns are not those of outputs")
