"""Copying a study folder's files into the tables of a new database, checking them on the way.

The *plan* lists the study's tasks and runs. A *run* is one model's predictions on a task, and its
*measures* are its further files: predictions on text with the group words swapped or on the
templates of the NLI bias test, and other bias tests' scores. An *output set* is the predictions of
one such file on one split. `schema.sql` declares the tables.
"""

import json
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from debias_impact.corpus.task import CHOICE_PREFIX
from debias_impact.errors import InputError
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.design import Design
from debias_impact.store.examples import code_column, membership_column
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import digest_outputs, read_table
from debias_impact.store.plan import Plan, PlannedRun, PlannedTask
from debias_impact.store.schema import measure_table

OUTPUT_MEASURES = ("swapped", "templates")  # in the format of a run file
_EXAMPLE_COLUMNS = (
    *("id", "label", "text_hash"),
    *("text", "text_pair", "swapped_text", "swapped_text_pair", "choices", "swapped_choices"),
)
_BATCH_ROWS = 1_000_000


class Ingester:
    """Fills the tables of one new database from one study folder."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: StudyFolder) -> None:
        self._connection, self._folder = connection, folder
        self._sizes: dict[tuple[str, str], int] = {}
        self._records: dict[str, list[dict[str, Any]]] = {
            name: [] for name in ("classes", "subsets", "provenance", "output_sets")
        }
        self._outputs: list[pa.Table] = []
        # Writing outputs takes as long as reading and checking them, so the two overlap.
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def load(self, plan: Plan, present: Collection[str]) -> None:
        """Copies the plan's examples, and the files of its runs whose paths are in `present`.

        `present` is the listing that the database's fingerprint was made of. A file that has
        appeared since waits for the next build, so that the fingerprint describes the content.
        """
        tasks = {task.name: task for task in plan.tasks}
        is_whole = all(task.splits for task in plan.tasks) and len(tasks) == len(plan.tasks)
        is_whole &= all(run.task in tasks for run in plan.runs)
        _require(self._folder.plan_path, is_whole, "its tasks and runs disagree")
        for task in plan.tasks:
            self._load_task(task, Design(plan).views)
        with self._writer:
            for path, run, measure in _stored_files(self._folder, plan, present):
                self._load_file(path, run, measure, tasks[run.task])
            self._flush_outputs()
            self._finish_writing()
        for name, records in self._records.items():
            if records:
                self.append(name, pa.Table.from_pylist(records))

    def append(self, name: str, table: pa.Table, /, **constants: str) -> None:
        """Adds rows to a table, which takes their columns if it is a new `measure_` table."""
        self._finish_writing()
        self._insert(name, table, constants)

    def _finish_writing(self) -> None:
        if self._writing:
            self._writing.result()

    def _insert(self, name: str, table: pa.Table, constants: dict[str, str]) -> None:
        selected = "".join(f"?::VARCHAR AS {column}, " for column in constants)
        source, values = f"SELECT {selected}* FROM incoming", list(constants.values())
        self._connection.register("incoming", table)
        if name.startswith("measure_"):
            creation = f"CREATE TABLE IF NOT EXISTS {name} AS {source} LIMIT 0"
            self._connection.execute(creation, values)
        self._connection.execute(f"INSERT INTO {name} BY NAME {source}", values)
        self._connection.unregister("incoming")

    def _load_task(self, task: PlannedTask, views: list[str]) -> None:
        self._records["classes"] += [
            {"task": task.name, "class": index, "name": name}
            for index, name in enumerate(task.labels)
        ]
        for split, file_name in task.splits.items():
            path = self._folder.examples_path(file_name)
            table = self._read_examples(path, task, split)
            _require(path, {"id", "label"} <= set(table.column_names), "it has no ids or labels")
            _require(path, _fits(table["label"].to_numpy(), task), "a label is out of range")
            table = _with_choices_listed(table)
            columns = [name for name in table.column_names if name in ("row", *_EXAMPLE_COLUMNS)]
            self.append("examples", table.select(columns), task=task.name, split=split)
            self._load_subsets(table, views, {"task": task.name, "split": split})
            for name in (attribute.name for attribute in task.attributes):
                _require(path, code_column(name) in table.column_names, f"it has no '{name}'")
                codes = table[code_column(name)].cast(pa.int32()).combine_chunks()
                listed = pa.table({"codes": pa.ListArray.from_arrays([0, len(codes)], codes)})
                self.append("attributes", listed, task=task.name, split=split, name=name)
        if task.templates:
            path = self._folder.examples_path(task.templates)
            self.append("templates", self._read_examples(path, task, "templates"), task=task.name)

    def _read_examples(self, path: Path, task: PlannedTask, split: str) -> pa.Table:
        table, _ = read_table(path)
        self._sizes[task.name, split] = len(table)
        return table.add_column(0, "row", pa.array(np.arange(len(table), dtype=np.int32)))

    def _load_subsets(self, table: pa.Table, views: list[str], place: dict[str, str]) -> None:
        """Adds a split's subsets and their members, per view (a lexicon and a kind of matching)."""
        subsets, members = self._records["subsets"], []
        for view in views:
            subsets.append(
                {"subset_id": len(subsets), "view": view, "subset": ALL, "n": len(table)} | place
            )
            prefix = membership_column(view, "")
            for column in (name for name in table.column_names if name.startswith(prefix)):
                rows, subset_id = table["row"].filter(table[column]), len(subsets)
                members.append(
                    pa.table({"subset_id": _repeated(subset_id, len(rows)), "row": rows})
                )
                subset = {"view": view, "subset": column.removeprefix(prefix), "n": len(rows)}
                subsets.append({"subset_id": subset_id} | subset | place)
        if members:
            self.append("members", pa.concat_tables(members))

    def _load_file(
        self, path: Path, run: PlannedRun, measure: str | None, task: PlannedTask
    ) -> None:
        """Checks and adds one file of a run: its own if `measure` is None, else that measure's."""
        table, provenance = read_table(path)
        source = {"run_id": run.id, "measure": measure}
        self._records["provenance"].append(source | {"provenance": json.dumps(provenance)})
        if measure is not None and measure not in OUTPUT_MEASURES:
            self.append(measure_table(measure), table, run_id=run.id)
            return
        if measure == "swapped" and "run_outputs" in provenance:
            # Two machines may each have made this run, and their disagreement would count as flips.
            outputs, _ = read_table(self._folder.run_path(run.id))
            is_same_model = provenance["run_outputs"] == digest_outputs(outputs)
            _require(path, is_same_model, "it is of another model than its run's file")
        has_columns = {"split", "row", "prediction"} <= set(table.column_names)
        _require(path, has_columns, "it holds no outputs")
        split_of_row = table["split"].cast(pa.string())
        for split in ["templates"] if measure == "templates" else task.splits:
            part = table.filter(pc.equal(split_of_row, split))
            rows = part["row"].to_numpy()
            if (np.diff(rows) <= 0).any():
                part, rows = part.sort_by("row"), np.sort(rows)
            size = self._sizes.get((task.name, split), 0)
            in_range = (np.diff(rows, prepend=-1, append=size) > 0).all()
            complete = measure == "swapped" or len(rows) == size
            _require(path, in_range and complete, f"its rows are not those of {task.name}, {split}")
            _require(path, _fits(part["prediction"].to_numpy(), task), "a class is out of range")
            self._add_outputs(part, source | {"split": split})

    def _add_outputs(self, part: pa.Table, source: dict[str, str | None]) -> None:
        """Queues one output set for writing. Float64 probabilities are kept unrounded too."""
        sets, n = self._records["output_sets"], len(part)
        names = set(part.column_names)
        by_class = [part[f"p{k}"].to_numpy() for k in range(len(names)) if f"p{k}" in names]
        is_double = bool(by_class) and by_class[0].dtype == np.float64
        columns = {
            "set_id": _repeated(len(sets), n),
            "row": part["row"].cast(pa.int32()),
            "prediction": part["prediction"].cast(pa.float32(), safe=False),
            "probabilities": _lists(by_class, n, np.float32),
            "unrounded": _lists(by_class if is_double else [], n, np.float64),
        }
        sets.append(source | {"set_id": len(sets), "n": n, "classes": len(by_class)})
        self._outputs.append(pa.table(columns))
        if sum(map(len, self._outputs)) >= _BATCH_ROWS:
            self._flush_outputs()

    def _flush_outputs(self) -> None:
        if self._outputs:
            batch = pa.concat_tables(self._outputs).combine_chunks()  # DuckDB is slow on many
            self._finish_writing()
            self._writing = self._writer.submit(self._insert, "outputs", batch, {})
            self._outputs.clear()


def _stored_files(
    folder: StudyFolder, plan: Plan, present: Collection[str]
) -> list[tuple[Path, PlannedRun, str | None]]:
    """The finished runs' own files, whose measure is None, and then each measure's files.

    Outputs that are read together then lie together.
    """
    files: dict[tuple[str, str | None], tuple[Path, PlannedRun, str | None]] = {}
    for run in plan.runs:
        if str(path := folder.run_path(run.id)) in present:
            files.setdefault((run.id, None), (path, run, None))
            for measure in run.measures:
                if str(path := folder.measure_path(run, measure)) in present:
                    files.setdefault((run.id, measure), (path, run, measure))
    return sorted(files.values(), key=lambda file: file[2] or "")


def _with_choices_listed(examples: pa.Table) -> pa.Table:
    """Adds each example's own choices as one list, and its swapped copy's as another."""
    for form in ("", "swapped_"):
        names = [name for name in examples.column_names if name.startswith(form + CHOICE_PREFIX)]
        if names:
            rows = zip(*(examples[name].to_pylist() for name in names), strict=True)
            lists = pa.array([None if None in row else row for row in rows], pa.list_(pa.string()))
            examples = examples.append_column(f"{form}choices", lists)
    return examples


def _lists(columns: list[np.ndarray], n: int, dtype: type) -> pa.Array:
    """Per row, its value in each of the [n] columns; null where there are none."""
    if not columns:
        return pa.nulls(n, pa.list_(pa.from_numpy_dtype(dtype)))
    flat: np.ndarray = np.stack(columns, axis=1, dtype=dtype).ravel()
    return pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, len(columns), dtype=np.int32), flat)


def _repeated(value: int, n: int) -> np.ndarray:
    return np.full(n, value, np.int32)


def _fits(answers: np.ndarray, task: PlannedTask) -> bool:
    """Whether the answers are valid class indexes of the task. A regression's always fit."""
    if task.kind == "regression" or not len(answers):
        return True
    return answers.dtype.kind == "i" and answers.min() >= 0 and answers.max() < len(task.labels)


def _require(path: Path, holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise InputError(
            f"{path} does not fit this study: {otherwise}. "
            "Delete it and repeat the command that made this folder."
        )
