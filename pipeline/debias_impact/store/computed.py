"""The tables that are computed from the outputs, once when the database is built or on request."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from debias_impact.analysis.flags import learned_threshold
from debias_impact.lexicon.matching import in_subsets
from debias_impact.store import columns
from debias_impact.store.cells import Cell, score_cells
from debias_impact.store.comparisons import compare
from debias_impact.store.plan import BASELINE
from debias_impact.store.split_runs import SplitRuns
from debias_impact.store.stored import ALL, StoredStudy

_MOST_STORED_REFERENCES = 8  # beyond this many methods, `against` is computed on request


def computed_tables(study: StoredStudy) -> dict[str, pd.DataFrame]:
    """`scores`; `slopes` and `differences` in every view; other references in the first view."""
    cells: dict[str, list[Cell]] = {view: [] for view in study.views}
    scores: list[dict[str, Any]] = []
    for split in _splits(study):
        views = {view: study.membership(split.task.name, split.name, view) for view in cells}
        for view, cell in score_cells(split, views, split.metrics):
            cells[view].append(cell)
            if cell.subset == ALL and view == study.view(None):
                scores += _run_scores(split, cell)
    methods = study.methods if 1 < len(study.methods) <= _MOST_STORED_REFERENCES else []
    wanted = [(view, BASELINE) for view in cells] + [(study.view(None), m) for m in methods]
    tables = defaultdict(list)
    for view, against in wanted:
        differences, slopes = compare(study, cells[view], against)
        tables["differences"].append(differences.assign(view=view, against=against))
        tables["slopes"].append(slopes.assign(view=view))
    joined = {name: pd.concat(frames, ignore_index=True) for name, frames in tables.items()}
    return joined | {"scores": columns.typed(pd.DataFrame(scores), columns.SCORES)}


def differences(study: StoredStudy, view: str, against: str) -> pd.DataFrame:
    cells: list[Cell] = []
    for split in _splits(study):
        views = {view: study.membership(split.task.name, split.name, view)}
        cells += (cell for _, cell in score_cells(split, views, split.metrics))
    return compare(study, cells, against)[0]


def typed_differences(
    study: StoredStudy,
    texts: Mapping[tuple[str, str], pd.DataFrame],
    words: list[str],
    match: str,
    against: str,
) -> pd.DataFrame:
    """The main metric on the rows of each (task, split) whose texts hold one of the words."""
    cells: list[Cell] = []
    for place, rows in texts.items():
        split, subsets = SplitRuns(study, *place), in_subsets(rows, {"typed": words}, match)
        cells += (cell for _, cell in score_cells(split, {"": subsets}, split.metrics[:1]))
    return compare(study, cells, against)[0]


def _splits(study: StoredStudy) -> Iterator[SplitRuns]:
    """One at a time, so that memory holds one split's predictions and no more."""
    for task in study.plan.tasks:
        for split in task.splits if study.finished(task.name) else ():
            yield SplitRuns(study, task.name, split)


def _run_scores(split: SplitRuns, cell: Cell) -> Iterator[dict[str, Any]]:
    metric, rows = split.metric(cell.metric)
    shared = {
        "task": cell.task,
        "split": cell.split,
        "metric": cell.metric,
        "is_main": cell.is_main_metric and cell.is_main_split,
        "learned_above": learned_threshold(metric, split.labels[rows]),
    }
    for run_id, position in split.positions.items():
        own = {"id": run_id, "score": cell.scores.values[position]}
        yield shared | own | {"constant": split.collapsed[position]}
