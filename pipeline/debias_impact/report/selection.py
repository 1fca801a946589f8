"""A study narrowed to some tasks and methods."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from debias_impact.errors import unknown
from debias_impact.frames import filtered
from debias_impact.report.rows import distinct, with_keys
from debias_impact.report.titles import Titles
from debias_impact.report.view_titles import view_title
from debias_impact.results import BASELINE, COMBINED_TASKS, Results

_remembered: WeakKeyDictionary[Results, dict[Hashable, pd.DataFrame]] = WeakKeyDictionary()


class Selection(Titles):
    """`tasks` and `methods` are in the study's order; choosing none chooses all.

    Its tables are those of `Results`, with titles.
    """

    def __init__(
        self, results: Results, tasks: Sequence[str] = (), methods: Sequence[str] = ()
    ) -> None:
        super().__init__(results)
        self.tasks = _in_study_order("task", tasks, self.study_tasks)
        self.methods = _in_study_order("method", methods, results.methods)

    @property
    def filters(self) -> dict[str, Any]:
        """Arguments for the queries of `Results`."""
        has_every_task = self.tasks == self.study_tasks
        return {"tasks": None if has_every_task else self.tasks, "methods": self.methods}

    @property
    def is_narrowed(self) -> bool:
        return (self.tasks, self.methods) != (self.study_tasks, self.results.methods)

    def table(
        self, metric: str | None = None, against: str = BASELINE, view: str | None = None
    ) -> pd.DataFrame:
        """The rows that have something to compare."""
        view = self.results.view(view)

        def compared() -> pd.DataFrame:
            table = self.results.table(metric, against, view)
            return table[table["seeds"] > 0].assign(view_title=view_title(view))

        return self.narrow(self.remember(("table", metric, against, view), compared))

    def slopes(self, view: str | None = None) -> pd.DataFrame:
        view = self.results.view(view)
        slopes = self.remember(("slopes", view), lambda: self.results.slopes(view))
        return self.narrow(slopes).assign(view_title=view_title(view))

    def bias(self, against: str = BASELINE) -> pd.DataFrame:
        """With the rows of `against` itself."""
        bias = self.remember(("bias", against), lambda: self.results.bias(against=against))
        references = bias.loc[bias["arm"].isin(distinct(bias["reference"])), "method"]
        return self.narrow(bias, also=next(iter(references), against))

    def sizes(self, view: str | None = None) -> pd.DataFrame:
        sizes = self.remember(("sizes", view), lambda: self.results.subset_sizes(view))
        return filtered(sizes, task=self.tasks)

    def runs(self) -> pd.DataFrame:
        """With the baseline's."""
        return self.titled(self.narrow(self.results.runs(), also=BASELINE))

    def narrow(self, rows: pd.DataFrame, also: str | None = None) -> pd.DataFrame:
        """The rows of the chosen tasks and methods, and of the method `also`.

        Rows across tasks stay only if every task behind them is chosen.
        """
        tasks = self.filters["tasks"]
        if tasks and "tasks" in rows:
            tasks = tasks + [name for name in COMBINED_TASKS if self._covers(rows, name)]
        return filtered(rows, task=tasks, method=[*self.methods, *filter(None, [also])])

    def _covers(self, rows: pd.DataFrame, across: str) -> bool:
        return tasks_behind(rows[rows["task"] == across]) <= set(self.tasks)

    def on_main_splits(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` without those of a task's other splits, such as MNLI's matched set."""
        others = [
            (task.name, split)
            for task in self.results.plan.tasks
            for split in task.splits
            if split != self.results.main_split(task.name)
        ]
        return rows[~with_keys(rows, ("task", "split"), others)]

    def remember(self, key: Hashable, query: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """The titled result of a query that no filter changes, kept while the study is open."""
        known = _remembered.setdefault(self.results, {})
        if key not in known:
            rows = self.titled(query())
            # Rows are picked from one block of objects five times as fast as from Arrow's strings.
            known[key] = rows.astype(dict.fromkeys(rows.select_dtypes("str"), object)).copy()
        return known[key].copy(deep=False)


def tasks_behind(rows: pd.DataFrame) -> set[str]:
    """The tasks that `rows` were measured on, those inside a pooled or average row included."""
    tasks = set(rows["task"].tolist()) - set(COMBINED_TASKS)
    lists = distinct(rows["tasks"].dropna()) if "tasks" in rows else []
    return tasks.union(*(names.split(", ") for names in lists))


def _in_study_order(kind: str, chosen: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in chosen:
        if name not in known:
            raise unknown(kind, name, known)
    return [name for name in known if not chosen or name in chosen]
