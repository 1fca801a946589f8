"""A study's results narrowed to the tasks and methods that a reader chose.

Figures, tables and sentences get their rows from a `Selection`. It adds display titles to the
tables of `Results`, and caches each query so that changing a filter recomputes nothing. An *arm* is
a method at one rate and setting, and its *reference* is the arm that it is compared with, by
default the baseline. The tasks `pooled` and `average` are rows that combine several real tasks.
"""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from debias_impact.errors import unknown
from debias_impact.frames import filtered
from debias_impact.report.rows import distinct, tasks_of_each
from debias_impact.report.text.words import view_title
from debias_impact.report.titles import Titles
from debias_impact.results import (
    BASELINE,
    COMBINED_TASKS,
    Needed,
    Results,
    on_main_splits,
    verdicts,
)

_remembered: WeakKeyDictionary[Results, dict[Hashable, Any]] = WeakKeyDictionary()


class Selection(Titles):
    """The tables of `Results` for some tasks and methods, with a title beside each name.

    Choosing no task or no method chooses all. The queries default to `view` (the word lists and
    kind of matching that make the subsets), `against` (the reference) and `margin` (the points
    within which a change is negligible).
    """

    def __init__(
        self,
        results: Results,
        tasks: Sequence[str] = (),
        methods: Sequence[str] = (),
        *,
        view: str | None = None,
        against: str = BASELINE,
        margin: float = verdicts.MARGIN,
    ) -> None:
        super().__init__(results)
        self.tasks = _in_study_order("task", tasks, self.study_tasks)
        self.methods = _in_study_order("method", methods, results.methods)
        self.view, self.against, self.margin = results.view(view), against, margin

    def with_query(self, view: str | None = None, against: str | None = None) -> "Selection":
        """The same tasks and methods, in another view or against another reference."""
        chosen = copy(self)
        chosen.view, chosen.against = self.results.view(view or self.view), against or self.against
        return chosen

    @property
    def filters(self) -> dict[str, Any]:
        """Arguments for the queries of `Results`."""
        has_every_task = self.tasks == self.study_tasks
        return {"tasks": None if has_every_task else self.tasks, "methods": self.methods}

    @property
    def is_narrowed(self) -> bool:
        return (self.tasks, self.methods) != (self.study_tasks, self.results.methods)

    def table(
        self, metric: str | None = None, against: str | None = None, view: str | None = None
    ) -> pd.DataFrame:
        """The change in score per task, arm and subset, where arm and reference share a seed."""
        query = metric, against or self.against, view or self.view

        def compared() -> pd.DataFrame:
            table = self.results.table(*query, margin=self.margin, detail=True)
            return table[table["seeds"] > 0].assign(view_title=view_title(query[2]))

        return self.narrow(self.remember(("table", *query, self.margin), compared))

    def scores(self, metric: str | None = None) -> pd.DataFrame:
        """The chosen methods' own scores and the baseline's, where there are examples to score."""
        scores = self.remember(
            ("scores", metric, self.view), lambda: self.results.scores(metric, self.view)
        )
        scores = self.narrow(scores[scores["n"] > 0], also=BASELINE)
        return scores.assign(view_title=view_title(self.view))

    def slopes(self, view: str | None = None) -> pd.DataFrame:
        """The slope of each subset's score over a method's rate, or over another setting."""
        view = view or self.view
        slopes = self.remember(
            ("slopes", view, self.margin),
            lambda: self.results.slopes(view, margin=self.margin, detail=True),
        )
        return self.narrow(slopes).assign(view_title=view_title(view))

    def bias(self, against: str | None = None) -> pd.DataFrame:
        """The chosen methods' rows of the bias table, and those of the reference."""
        against = against or self.against
        bias = self.remember(
            ("bias", against), lambda: self.results.bias(against=against, detail=True)
        )
        references = bias.loc[bias["arm"].isin(distinct(bias["reference"])), "method"]
        return self.narrow(bias, also=next(iter(references), against))

    def sizes(self, view: str | None = None) -> pd.DataFrame:
        """How many examples each subset of the chosen tasks has."""
        view = view or self.view
        sizes = self.remember(("sizes", view), lambda: self.results.subset_sizes(view))
        return filtered(sizes, task=self.tasks)

    def runs(self) -> pd.DataFrame:
        """The selected runs and their baselines."""
        return self.titled(self.narrow(self.results.runs(), also=BASELINE))

    def needed(self, row: Any, *, of_excess: bool) -> Needed | None:
        """The seeds or examples that would settle whether a row's change is real or negligible.

        `of_excess` asks it of the excess change instead: the subset's change minus the whole set's.
        """
        query: dict[str, Any] = {"points": self.margin, "view": self.view, "against": self.against}
        place = row.task, row.split, row.metric, row.subset, row.arm
        return self._once(
            ("needed", *place, of_excess, *query.values()),
            lambda: self.results.needed(
                pd.DataFrame([vars(row)], dtype=object), gap=of_excess, **query
            ),
        )

    def narrow(self, rows: pd.DataFrame, also: str | None = None) -> pd.DataFrame:
        """The rows of the chosen tasks and methods, and of the method `also`.

        A `pooled` or `average` row stays only if every task in it is chosen.
        """
        tasks = self.filters["tasks"]
        if tasks and "tasks" in rows:
            tasks = tasks + [name for name in COMBINED_TASKS if self._covers(rows, name)]
        return filtered(rows, task=tasks, method=[*self.methods, *filter(None, [also])])

    def _covers(self, rows: pd.DataFrame, across: str) -> bool:
        """Whether every task behind the `pooled` or `average` rows (`across`) is chosen."""
        return tasks_behind(rows[rows["task"] == across]) <= set(self.tasks)

    def on_main_splits(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` without those of a task's lesser splits, such as MNLI's matched set."""
        return on_main_splits(self.results, rows)

    def remember(self, key: Hashable, query: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """Runs a query once per open study, and returns its rows with titles added.

        Every selection of the study shares the cache, so `query` must not depend on the filters.
        """

        def titled() -> pd.DataFrame:
            rows = self.titled(query())
            # Rows are picked from one block of objects five times as fast as from Arrow's strings.
            return rows.astype(dict.fromkeys(rows.select_dtypes("str"), object)).copy()

        return self._once(key, titled).copy(deep=False)

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        known = _remembered.setdefault(self.results, {})
        if key not in known:
            known[key] = compute()
        return known[key]


def tasks_behind(rows: pd.DataFrame) -> set[str]:
    """The tasks that `rows` were measured on, those inside a pooled or average row included."""
    return set().union(*tasks_of_each(rows))


def _in_study_order(kind: str, chosen: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in chosen:
        if name not in known:
            raise unknown(kind, name, known)
    return [name for name in known if not chosen or name in chosen]
