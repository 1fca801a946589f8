"""Reading a study's DuckDB file: its plan, its tables, and its predictions as arrays.

The *plan* lists the study's tasks and runs. A *run* is one model's predictions on a task. Its
*measures* are its further results: predictions on `swapped` text (with the group words exchanged)
or on the `templates` of the NLI bias test, and other bias tests' scores. An *output set* is the
predictions of one run or measure on one split. In array shapes, n counts a split's examples.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from debias_impact.corpus.outputs import Outputs
from debias_impact.errors import InputError, unknown
from debias_impact.store.attributes import Column, subset_columns
from debias_impact.store.connection import is_corruption, unreadable
from debias_impact.store.design import Design
from debias_impact.store.migration import read_stored_plan
from debias_impact.store.plan import PlannedRun, PlannedTask
from debias_impact.store.schema import DATABASE_FORMAT, RAW_SCORES, measure_table
from debias_impact.store.traits import MethodTraits, traits_by_name

_ROWS_WORTH_SKIPPING = 100_000  # reading so many costs about as much as starting a query
_MOST_ROWS_PER_QUERY = 1_000_000
# Naming the database spares DuckDB from listing the columns of its own system views.
_PLAIN_TABLES = """
SELECT table_name FROM duckdb_tables() WHERE database_name = 'results' AND schema_name = 'main'
EXCEPT SELECT table_name FROM duckdb_columns() WHERE database_name = 'results' AND is_generated
"""
Answer = TypeVar("Answer")


class NewerDatabaseError(InputError):
    """A newer release wrote the file. Unlike a damaged file, it must not be rebuilt."""


class StoredStudy(Design):
    """An open results file. Safe to share between threads: every query has a cursor of its own."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path) -> None:
        self._connection, self.path = connection, path
        # Set where the study's folder is at hand: builds the file again, and connects to it.
        self.rebuild: Callable[[], duckdb.DuckDBPyConnection] | None = None
        with self._reporting_damage():
            self._tables = {name for (name,) in self._rows(_PLAIN_TABLES)}
            study = self._table("study")
            ((version,),) = self._rows(f"SELECT format FROM {study}")
            if version > DATABASE_FORMAT:
                raise NewerDatabaseError(
                    f"{path} has format {version}, and this release reads up to "
                    f"{DATABASE_FORMAT}. Upgrade debias-impact to open it."
                )
            ((fingerprint, plan),) = self._rows(f"SELECT fingerprint, plan FROM {study}")
            self.format: int = version
            self.fingerprint: str = fingerprint
            super().__init__(read_stored_plan(plan))

    def _ask(self, query: Callable[[duckdb.DuckDBPyConnection], Answer]) -> Answer:
        """Runs a query. If it finds the file corrupt, it rebuilds it where it can, and retries.

        DuckDB checks a block of the file when a query first reads it, so damage shows here.
        """
        try:
            with self._connection.cursor() as cursor:
                return query(cursor)
        except duckdb.Error as error:
            if self.rebuild is None or not is_corruption(error):
                raise
        self._connection = self.rebuild()
        with self._connection.cursor() as cursor:
            return query(cursor)

    def _rows(self, query: str) -> list[Any]:
        with self._reporting_damage():
            return self._ask(lambda cursor: cursor.execute(query).fetchall())

    def _arrow(self, query: str, parameters: Sequence[Any] = ()) -> pa.Table:
        with self._reporting_damage():
            return self._ask(lambda cursor: cursor.sql(query, params=parameters).to_arrow_table())

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, ValueError, TypeError, LookupError) as error:
            raise unreadable(self.path, error) from error

    def _table(self, name: str) -> str:
        """A table's full name for SQL. Refuses anything but a plain table.

        A view or computed column in someone else's file would run their code.
        """
        if name not in self._tables or not name.isidentifier():
            raise unreadable(self.path, f"it has no plain table '{name}'")
        return f"results.main.{name}"

    def stored_table(
        self, name: str, where: str = "true", parameters: Sequence[Any] = (), columns: str = "*"
    ) -> pd.DataFrame:
        """The rows of a table that match the SQL condition `where`, in their stored order.

        Values go in `parameters`, as `?` in `where`.
        """
        query = f"SELECT {columns} FROM {self._table(name)} WHERE {where}"
        with self._reporting_damage():
            return self._arrow(query, parameters).to_pandas()

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> pd.DataFrame:
        """Your own query on the file's tables and views. It can change and open nothing."""
        return self._ask(
            lambda cursor: cursor.execute("USE results").execute(query, parameters).df()
        )

    def traits(self, method: str) -> MethodTraits:
        """A method's title and description: from the plan, or else by the method's name."""
        if method in self.plan.methods:
            return self.plan.methods[method]
        stored = (self.provenance(run.id) for run in self.plan.runs if run.method == method)
        return traits_by_name(method, next(filter(None, stored), {}).get("method", method))

    def finished_runs(self, task: str) -> list[PlannedRun]:
        """The planned runs of a task that have outputs."""
        stored = {run_id for run_id, measure, _ in self._output_sets if measure is None}
        return [run for run in self.plan.runs if run.task == task and run.id in stored]

    @cached_property
    def _output_sets(self) -> dict[tuple[str, str | None, str], tuple[int, int, int]]:
        """Maps (run id, measure, split) to the set's id, and its counts of rows and classes."""
        columns = "run_id, measure, split, set_id, n, classes"
        rows = self._rows(f"SELECT {columns} FROM {self._table('output_sets')}")
        return {row[:3]: row[3:] for row in rows}

    @cached_property
    def _run_tasks(self) -> dict[str, PlannedTask]:
        return {run.id: self.task(run.task) for run in self.plan.runs}

    def _as_answers(self, task: PlannedTask, values: np.ndarray) -> np.ndarray:
        """Stored floats as class indexes, checked against the task. A regression's stay floats."""
        if task.kind == "regression":
            return values
        if len(values) and not (values.min() >= 0 and values.max() < len(task.labels)):
            raise unreadable(self.path, f"{task.name} has a class that its plan does not name")
        return values.astype(np.int16)

    def labels(self, task: str, split: str) -> np.ndarray:
        """A split's [n] true labels: class indexes, or a regression's values."""
        if split not in self.task(task).splits:
            raise unknown("split", split, self.task(task).splits)
        stored = self.stored_table("examples", "task = ? AND split = ?", (task, split), "label")
        return self._as_answers(self.task(task), stored["label"].to_numpy())

    def membership(self, task: str, split: str, view: str | None = None) -> dict[str, np.ndarray]:
        """An [n] mask per subset, `all` first.

        `view` names the lexicon and kind of matching that give the subsets; by default the plan's
        first.
        """
        where = "task = ? AND split = ? AND view = ?"
        subsets = self.stored_table("subsets", where, (task, split, self.view(view)))
        if subsets.empty:
            raise unknown("split", split, self.task(task).splits)
        with self._reporting_damage():
            first, last = int(subsets["subset_id"].min()), int(subsets["subset_id"].max())
            query = f"SELECT * FROM {self._table('members')} WHERE subset_id BETWEEN ? AND ?"
            members = self._ask(lambda cursor: cursor.execute(query, (first, last)).fetchnumpy())
            masks = np.zeros((len(subsets), subsets["n"].max()), bool)
            masks[members["subset_id"] - first, members["row"]] = True
        masks[0] = True
        return dict(zip(subsets["subset"], masks, strict=True))

    def columns(self, task: str, split: str) -> list[Column]:
        """Every attribute of a split's examples: group, subset, cluster and other columns."""
        planned = self.task(task)
        return subset_columns(planned, self.membership(task, split)) + [
            Column(column.name, column.role, self.codes(task, split, column.name), column.values)
            for column in planned.attributes
            if column.role != "key"
        ]

    def clusters(self, task: str, split: str) -> np.ndarray | None:
        """[n] integers, equal for examples that belong together; None if each stands alone."""
        column = self.task(task).cluster
        return None if column is None else self.codes(task, split, column)

    def codes(self, task: str, split: str, column: str) -> np.ndarray:
        """The [n] integers of a cluster, other or key column."""
        where = "task = ? AND split = ? AND name = ?"
        stored = self.stored_table("attributes", where, (task, split, column), "codes")
        with self._reporting_damage():
            return stored["codes"].iloc[0]

    def predictions(self, run_ids: Sequence[str], split: str) -> np.ndarray:
        """The [runs, n] predictions on a split of one or more finished runs of the same task."""
        task = self._run_tasks[run_ids[0]]
        by_run = {
            run_id: self._as_answers(task, stored["prediction"].to_numpy())
            for run_id, stored in self._read_outputs(run_ids, split, None, "set_id, prediction")
        }
        if by_run.keys() != set(run_ids):
            raise unreadable(self.path, f"a run of {task.name} has no outputs on {split}")
        return np.stack([by_run[run_id] for run_id in run_ids])

    def outputs(self, run_id: str, split: str, measure: str | None = None) -> Outputs | None:
        """A run's outputs on a split, or those of its `swapped` or `templates` measure."""
        return dict(self.each_runs_outputs([run_id], split, measure)).get(run_id)

    def each_runs_outputs(
        self, run_ids: Sequence[str], split: str, measure: str | None = None
    ) -> Iterator[tuple[str, Outputs]]:
        """Yields the id and outputs of each of the runs that has any. Few are held at once."""
        for run_id, stored in self._read_outputs(run_ids, split, measure, "*"):
            _, n, classes = self._output_sets[run_id, measure, split]
            with self._reporting_damage():
                answers = self._as_answers(self._run_tasks[run_id], stored["prediction"].to_numpy())
                probabilities = _probabilities(stored).reshape(n, classes) if classes else None
                outputs = Outputs(stored["row"].to_numpy(), answers, probabilities)
            yield run_id, outputs

    def _read_outputs(
        self, run_ids: Sequence[str], split: str, measure: str | None, columns: str
    ) -> Iterator[tuple[str, pa.Table]]:
        """Each run's rows of the table `outputs`, if it has any, in the order they were stored."""
        sets = {run_id: self._output_sets.get((run_id, measure, split)) for run_id in run_ids}
        run_of_set = {found[0]: run_id for run_id, found in sets.items() if found}
        # A range is scanned in the stored order. `IN` would become a join, which shuffles rows.
        query = f"SELECT {columns} FROM {self._table('outputs')} WHERE set_id BETWEEN "
        with self._reporting_damage():
            for near in self._neighbours(sorted(run_of_set)):
                stored = self._arrow(f"{query}{near[0]:d} AND {near[-1]:d}")
                set_ids = stored["set_id"].to_numpy()
                if (set_ids[1:] < set_ids[:-1]).any():
                    raise ValueError("its outputs are out of order")
                edges = set_ids.searchsorted(np.array([near, np.add(near, 1)], set_ids.dtype))
                for set_id, start, stop in zip(near, *edges, strict=True):
                    yield run_of_set[set_id], stored[start:stop]

    def _neighbours(self, set_ids: list[int]) -> list[list[int]]:
        """Groups ascending set ids that lie so close that one range query reads them faster."""
        sizes = {set_id: n for set_id, n, _ in self._output_sets.values()}
        groups: list[list[int]] = []
        rows = 0
        for set_id in set_ids:
            skipped = (
                sum(sizes[other] for other in range(groups[-1][-1] + 1, set_id)) if groups else 0
            )
            rows += skipped + sizes[set_id]
            if not groups or skipped > _ROWS_WORTH_SKIPPING or rows > _MOST_ROWS_PER_QUERY:
                groups.append([])
                rows = sizes[set_id]
            groups[-1].append(set_id)
        return groups

    def templates(self, task: str) -> pd.DataFrame:
        """The NLI templates that a task's runs answered, by `row`."""
        return self.stored_table("templates", "task = ?", (task,), "* EXCLUDE (task)")

    def measure(self, run_id: str, name: str) -> pd.DataFrame | None:
        """A run's table for a bias test such as `seat`, if it has been measured."""
        if (run_id, name) not in self._provenance:
            return None
        return self.stored_table(measure_table(name), "run_id = ?", (run_id,), "* EXCLUDE (run_id)")

    def raw_scores(self, run_id: str, split: str) -> np.ndarray | None:
        """The [n] scores that a run's answers were cut from, if they are not probabilities."""
        if (run_id, RAW_SCORES) not in self._provenance:
            return None
        table, where = measure_table(RAW_SCORES), "run_id = ? AND split = ?"
        return self.stored_table(table, where, (run_id, split), "score")["score"].to_numpy()

    def provenance(self, run_id: str, measure: str | None = None) -> dict[str, Any]:
        """What a run or measure file says of how it was made; empty if there is no such file."""
        return json.loads(self._provenance.get((run_id, measure), "{}"))

    @cached_property
    def _provenance(self) -> dict[tuple[str, str | None], str]:
        query = f"SELECT run_id, measure, provenance FROM {self._table('provenance')}"
        return {row[:2]: row[2] for row in self._rows(query)}


def _probabilities(stored: pa.Table) -> np.ndarray:
    """The probabilities in some rows of the table `outputs`, end to end; unrounded if stored so."""
    is_unrounded = "unrounded" in stored.column_names and not stored["unrounded"].null_count
    column = stored["unrounded" if is_unrounded else "probabilities"]
    return column.combine_chunks().flatten().to_numpy()
