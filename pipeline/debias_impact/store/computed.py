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
from debias_impact.store.threads import in_threads

_MOST_STORED_REFERENCES = 8  # beyond this many methods, `against` is computed on request

ScoredCell = tuple[str, Cell, list[dict[str, Any]]]  # its view; for a whole set, each run's score


def computed_tables(study: StoredStudy) -> dict[str, pd.DataFrame]:
    """`scores`; `slopes` and `differences` in every view; other references in the first view."""
    cells: dict[str, list[Cell]] = {view: [] for view in study.views}
    scores: list[dict[str, Any]] = []
    for view, cell, run_scores in _scored(study, study.views):
        cells[view].append(cell)
        scores += run_scores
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
    return compare(study, [cell for _, cell, _ in _scored(study, [view])], against)[0]


def typed_differences(
    study: StoredStudy,
    texts: Mapping[tuple[str, str], pd.DataFrame],
    words: list[str],
    match: str,
    against: str,
) -> pd.DataFrame:
    """The main metric on the rows of each (task, split) whose texts hold one of the words."""

    def cells(place: tuple[str, str]) -> Iterator[Cell]:
        split, subsets = SplitRuns(study, *place), in_subsets(texts[place], {"typed": words}, match)
        return (cell for _, cell in score_cells(split, {"": subsets}, split.metrics[:1]))

    return compare(study, in_threads(cells, texts), against)[0]


def _scored(study: StoredStudy, views: list[str]) -> list[ScoredCell]:
    def of_split(place: tuple[str, str]) -> Iterator[ScoredCell]:
        split = SplitRuns(study, *place)
        subsets = {view: study.membership(*place, view) for view in views}
        for view, cell in score_cells(split, subsets, split.metrics):
            is_whole = cell.subset == ALL and view == views[0]
            yield view, cell, list(_run_scores(split, cell)) if is_whole else []

    begun = [task for task in study.plan.tasks if study.finished(task.name)]
    return in_threads(of_split, [(task.name, split) for task in begun for split in task.splits])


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
