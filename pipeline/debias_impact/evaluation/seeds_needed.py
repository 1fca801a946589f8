"""Power analysis: how many seeds or examples would detect a change of a given size.

A row of the table of differences compares an *arm*, a debiasing method at one strength and setting,
with its reference. Columns that start with `gap` are about a subset's change minus the whole set's.
The *margin* is the size of change, in points, below which a change is negligible.

`power_table` is the table of the `power` command, and `find_needed` answers for the rows behind one
sentence. Both read the variances that the table of differences stores with each row, so they score
no run again.

`detectable` is the smallest true change that the study finds with 80% power. `hold_out` is the
study file's setting that scores unused training rows, and so is how a user gets more examples.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.analysis import power
from debias_impact.analysis.intervals import variances_of
from debias_impact.analysis.variances import Variances
from debias_impact.corpus.held_out import most_held_out
from debias_impact.corpus.task import HELD_OUT
from debias_impact.errors import InputError
from debias_impact.evaluation.contrasts import ARM, REFERENCE, Contrast
from debias_impact.evaluation.verdicts import MARGIN, NO_GAP, UNCLEAR, UNDEFINED
from debias_impact.frames import each_row
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.design import AVERAGE, COMBINED_TASKS, POOLED
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

ENOUGH, MORE_SEEDS, TOO_SMALL = "enough seeds", "needs more seeds", "dev set too small"
ONE_SEED = "needs two seeds to tell"
# Columns of the table of differences that only this module reads.
VARIANCE_COLUMNS = [
    "few",
    "is_sound",
    "variances",
    "gap_variances",
    "sizes_needed",
    "gap_sizes_needed",
]
_PLACE = ["task", "split", "metric", "subset", "model"]
_MOST_STORED_SIZES = 500  # each takes about a millisecond of a database's build
_HOLD_OUTS = np.outer(10 ** np.arange(6), np.arange(10, 100)).ravel()  # 10, 11, ... 9,900,000


@dataclass(frozen=True)
class Needed:
    """What would find a true change of `points` four times in five. Counts are totals."""

    task: str
    subset: str
    points: float
    seeds: int | None  # on today's examples. None if no number would do, or there is one seed
    examples: int | None  # in the subset. None if no number would do, or more seeds serve better
    examples_seeds: int | None  # the seeds to go with those examples, if more than today's
    hold_out: int | None  # the `hold_out` that brings those examples, if training can spare them


def variance_columns(contrasts: Sequence[Contrast]) -> dict[str, Any]:
    """What the table of differences stores for this module, with an entry per contrast."""
    return {
        "few": [contrast.few for contrast in contrasts],
        "is_sound": list(map(_has_sound_runs, contrasts)),
        "variances": list(np.transpose(variances_of([each.delta for each in contrasts]))),
        "gap_variances": list(np.transpose(variances_of([each.gap for each in contrasts]))),
    }


def _has_sound_runs(contrast: Contrast) -> bool:
    """Whether no compared run gives a constant answer, or scores far below its other seeds."""
    flawed = [cell.health for cell in contrast.cells if cell.health.collapsed or cell.health.failed]
    run_ids = contrast.run_ids(REFERENCE) + contrast.run_ids(ARM) if flawed else []
    return all(health.is_sound(run_id) for health in flawed for run_id in run_ids)


def with_sizes_needed(differences: pd.DataFrame) -> pd.DataFrame:
    """Adds the seeds and examples needed, at the default margin, to the first inconclusive rows.

    `table` then prints its findings without importing scipy, which would add a fifth to its time.
    """
    columns = {}
    for prefix, unclear in (("", UNCLEAR), ("gap_", NO_GAP)):
        is_unclear = differences["is_main"] & (differences[f"{prefix}verdict"] == unclear)
        rows = differences[is_unclear].head(_MOST_STORED_SIZES)
        points = _settling_points(MARGIN, rows[f"{prefix}detectable"].to_numpy())
        sizes = _sizes_needed(_stored(rows[f"{prefix}variances"].tolist()), points)
        columns[f"{prefix}sizes_needed"] = pd.Series(list(sizes), rows.index, object)
    return differences.assign(**columns)


def find_needed(
    study: StoredStudy, differences: pd.DataFrame, rows: pd.DataFrame, points: float, *, gap: bool
) -> Needed | None:
    """What the least precise of `rows` needs; None if none of them has a usable interval.

    `rows` are some of `differences`, with the columns that users see.
    """
    keys = ["task", "split", "metric", "subset", "arm"]  # an arm's name includes any model
    prefix = "gap_" if gap else ""
    usable = rows[rows[f"{prefix}detectable"].notna()]
    for wanted in each_row(usable.sort_values(f"{prefix}detectable", ascending=False)[keys]):
        is_same = [differences[key] == value for key, value in vars(wanted).items()]
        for position in np.flatnonzero(np.logical_and.reduce(is_same)):
            if not (row := differences.iloc[position])["few"]:
                settling = float(_settling_points(points, row[f"{prefix}detectable"]))
                sizes = row[f"{prefix}sizes_needed"]
                if points != MARGIN or not isinstance(sizes, np.ndarray):
                    (sizes,) = _sizes_needed(_stored([row[f"{prefix}variances"]]), settling)
                return _as_needed(row, settling, sizes, _HeldOutRows(study, differences))
    return None


def _settling_points(margin: float, detectable: np.ndarray) -> np.ndarray:
    """The size of change to look for: the margin, halved until today's study would miss it.

    Where a study would find the margin and still cannot tell, the change is probably smaller.
    """
    halvings = np.floor(np.log2(np.fmax(margin / detectable, 0.5))) + 1
    return margin / 2**halvings


def power_table(
    study: StoredStudy, differences: pd.DataFrame, points: float, methods: Collection[str]
) -> pd.DataFrame:
    """A row per task, split, subset and model, for a typical arm of these methods."""
    if not (isfinite(points) and 0 < points <= 100):
        raise InputError(f"--detect is {points:g}. Give a number above 0 and up to 100, such as 1.")
    is_chosen = differences["method"].isin(methods) & (differences["rate"] != 0)
    rows = _most_telling(
        differences[is_chosen & differences["is_main"] & (differences["seeds"] > 0)]
    )
    groups = _in_printed_order(rows, list(rows.groupby(_PLACE, dropna=False).indices.values()))
    places = rows.iloc[[group[0] for group in groups]].reset_index(drop=True)
    places["seeds"] = [rows["seeds"].iloc[group].max() for group in groups]
    held_out = _HeldOutRows(study, differences)
    changes, gaps = (
        _answers(places, power.typical_variances(_stored(list(column)), groups), points, held_out)
        for column in (rows["variances"], rows["gap_variances"])
    )
    gaps.loc[places["subset"] == ALL, "verdict"] = None
    return pd.concat([places[[*_PLACE, "n", "seeds"]], changes, gaps.add_prefix("gap_")], axis=1)


def _stored(entries: Sequence[np.ndarray]) -> Variances:
    """Rebuilds `Variances` from the arrays that the table of differences stores, one per row."""
    return Variances(*np.array(entries).reshape(-1, len(Variances._fields)).T)


def _most_telling(rows: pd.DataFrame) -> pd.DataFrame:
    """In each place, the arms that say most about a rerun.

    In order of importance, they have a value, several seeds, sound runs and the most examples.
    """
    for merit in (rows["delta"].notna(), rows["seeds"] > 1, rows["is_sound"], rows["n"]):
        ranked = rows.assign(merit=merit.loc[rows.index])
        best = ranked.groupby(_PLACE, dropna=False)["merit"].transform("max")
        rows = rows[ranked["merit"] == best]
    return rows


def _in_printed_order(rows: pd.DataFrame, groups: list[np.ndarray]) -> list[np.ndarray]:
    """Sorts groups of positions in `rows`: single tasks first, then combined ones by subset."""
    models, subsets = pd.factorize(rows["model"])[0], pd.factorize(rows["subset"])[0]
    subsets = np.where(rows["task"].isin(COMBINED_TASKS), subsets, -1)
    return sorted(groups, key=lambda group: (models[group[0]], subsets[group[0]], group[0]))


class _HeldOutRows:
    """Turns a number of examples in a subset into the `hold_out` that would bring them.

    Held-out rows are taken to fall into a subset as often as a task's evaluation rows do.
    """

    def __init__(self, study: StoredStudy, differences: pd.DataFrame) -> None:
        self._study = study
        is_main = differences["is_main"].to_numpy()
        columns = (differences[name].to_numpy()[is_main] for name in ("task", "split", "subset"))
        places = zip(*columns, strict=True)
        self._sizes = dict(zip(places, differences["n"].to_numpy()[is_main], strict=True))

    def needed(self, row: Any, examples: int) -> int | None:
        """For a row of the table of differences. None if the training sets cannot spare so many.

        A task's held-out rows are a split of their own, and must do alone. In `pooled` they join
        the dev sets. `average` weighs its tasks alike, so more rows of its large tasks do little.
        """
        if row.task == AVERAGE or not self._study.plan.is_fine_tuned:
            return None
        tasks = list(map(self._study.task, dict.fromkeys(row.task_names)))
        held_out = sum(self._share(task, row.subset) * self._rows_given(task) for task in tasks)
        if row.task == POOLED:
            examples -= sum(self._size(task, task.main_split, row.subset) for task in tasks)
        enough = _HOLD_OUTS[held_out >= examples]
        return int(enough[0]) if len(enough) else None

    def _size(self, task: PlannedTask, split: str, subset: str) -> int:
        return self._sizes.get((task.name, split, subset), 0)

    def _share(self, task: PlannedTask, subset: str) -> float:
        split = HELD_OUT if HELD_OUT in task.splits else task.main_split
        return self._size(task, split, subset) / max(self._size(task, split, ALL), 1)

    def _rows_given(self, task: PlannedTask) -> np.ndarray:
        """The rows that the task would hold out at each of `_HOLD_OUTS`."""
        first_run = self._study.finished_runs(task.name)[0]
        limit = self._study.provenance(first_run.id).get("training", {}).get("max_train_rows")
        rows = task.full_train_rows or task.train_rows or 0
        return most_held_out(task.name, rows, limit, _HOLD_OUTS)


def _sizes_needed(variances: Variances, points: power.Value) -> np.ndarray:
    """[estimates, 3]: the seeds alone; or a multiple of the examples, and the seeds for those."""
    seeds = power.seeds_needed(variances, points)
    return np.column_stack([seeds, *power.examples_needed(variances, points)])


def _as_needed(row: Any, points: float, sizes: np.ndarray, held_out: _HeldOutRows) -> Needed:
    """Turns the `_sizes_needed` of a row of the table of differences into rounded totals."""
    seeds, growth, its_seeds = sizes
    # One seed cannot tell the noise that more seeds would remove from that of the examples.
    seeds_would_do = not row.few and row.seeds > 1 and isfinite(seeds)
    examples = power.rounded_up(row.n * growth) if not row.few and 1 < growth < np.inf else None
    return Needed(
        task=row.task,
        subset=row.subset,
        points=points,
        seeds=int(seeds) if seeds_would_do else None,
        examples=examples,
        examples_seeds=int(its_seeds) if examples and its_seeds > row.seeds else None,
        hold_out=held_out.needed(row, examples) if examples else None,
    )


def _answers(
    places: pd.DataFrame, variances: Variances, points: float, held_out: _HeldOutRows
) -> pd.DataFrame:
    """The columns of `power`, for rows of the table of differences and their variances."""
    by_row = zip(each_row(places), _sizes_needed(variances, points), strict=True)
    needs = [_as_needed(row, points, sizes, held_out) for row, sizes in by_row]
    counts = pd.DataFrame(
        [(need.seeds, need.examples, need.examples_seeds, need.hold_out) for need in needs],
        columns=["seeds_needed", "examples_needed", "examples_seeds", "hold_out_needed"],
        dtype="float",
    )
    has_one_seed, detectable = variances.seeds == 1, power.detectable(variances)
    at_best = np.where(has_one_seed, np.nan, power.detectable_with(variances, power.MOST_SEEDS))
    verdict = pd.Series(ENOUGH, counts.index, "str", "verdict").case_when(
        [
            (places["few"], TOO_SMALL),
            (np.isnan(detectable), UNDEFINED),
            (has_one_seed, ONE_SEED),
            (counts["seeds_needed"].isna(), TOO_SMALL),
            (counts["seeds_needed"] > variances.seeds, MORE_SEEDS),
        ]
    )
    sizes = pd.DataFrame({"detectable": detectable, "detectable_at_best": at_best})
    return pd.concat([sizes, counts.astype("Int64"), verdict], axis=1)
