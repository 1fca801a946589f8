"""Sorting imported rows into runs, and lining the runs up by id."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.limits import MAX_RUNS
from debias_impact.corpus.reading.table import UserTable
from debias_impact.errors import InputError

REFERENCE = "baseline"


class RunKey(NamedTuple):
    method: str
    rate: float | None = None
    setting: str = ""
    seed: int = 0

    def __str__(self) -> str:
        rate = "" if self.rate is None else f" r={self.rate:g}"
        return f"{self.method}{rate} {self.setting}".rstrip() + f", seed {self.seed}"


@dataclass(frozen=True)
class Joined:
    """One split's rows, as positions in `table`: a run's i-th is that of the example `ids[i]`."""

    table: UserTable
    ids: pd.Series
    runs: dict[RunKey, np.ndarray]

    def shared(self, column: str, values: np.ndarray) -> np.ndarray:
        """Per example, the value in `values` on which all the runs must agree."""
        first, *others = self.runs.values()
        for positions in others:
            self._refuse_conflict(column, first, positions, values[first] != values[positions])
        return values[first]

    def given_once(self, column: str) -> UserTable:
        """Per example, a row that has `column` filled in, if any has. The others must agree."""
        cells, is_blank = self.table.cells[column], self.table.is_blank(column)
        source, *others = self.runs.values()
        for positions in others:
            source = np.where(is_blank[source] & ~is_blank[positions], positions, source)
            ours, theirs = cells.array.take(source), cells.array.take(positions)
            differs = np.asarray(ours != theirs) & ~is_blank[positions]
            if differs.any():
                differs[differs] = _plain(ours[differs]) != _plain(theirs[differs])
            self._refuse_conflict(column, source, positions, differs)
        return self.table.only([column]).take(source)

    def _refuse_conflict(
        self, column: str, ours: np.ndarray, theirs: np.ndarray, differs: np.ndarray
    ) -> None:
        if differs.any():
            at, cells = differs.argmax(), self.table.cells[column]
            raise InputError(
                f"{self.table.place(theirs[at])}: id {listing([self.ids.iat[at]])} has the "
                f"{column} {listing([cells.iat[theirs[at]]])}, but {listing([cells.iat[ours[at]]])}"
                f" in {self.table.place(ours[at])}. An id must mean the same example in every run."
            )


def _plain(texts: Sequence[str]) -> np.ndarray:
    """Without the differences that copying a text between programs makes."""
    return pd.Series(texts).str.normalize("NFKC").str.split().str.join(" ").to_numpy()


def split_by(table: UserTable, names: pd.Categorical) -> dict[str, UserTable]:
    if len(names.categories) == 1:
        return {names.categories[0]: table}
    groups = _groups(table, [names])
    return {name: table.take(positions) for (name,), positions in sorted(groups.items())}


def join_runs(table: UserTable, what: str) -> Joined:
    """`what` names the task and split in messages."""
    ids = table.names("id")
    runs = _runs(table)
    methods = sorted({key.method for key in runs})
    if REFERENCE not in methods or len(methods) == 1:
        raise InputError(
            f"{table}: {what} needs rows with the method '{REFERENCE}', the reference, and rows "
            f"of another method to compare with it. It has {listing(methods)}."
        )
    lined_up = {}
    for key, positions in runs.items():
        codes = ids.codes[positions]
        counts = np.bincount(codes, minlength=len(ids.categories))
        if counts.max() > 1:
            first, second = positions[codes == counts.argmax()][:2]
            raise InputError(
                f"{table.place(second)}: id {listing([ids[second]])} of the run '{key}' is also in "
                f"{table.place(first)}. Give each run one row per id; the columns seed, rate, "
                "setting, task and split tell runs apart."
            )
        if counts.min() == 0:
            missing = np.flatnonzero(counts == 0)
            raise InputError(
                f"{table.place((ids.codes == missing[0]).argmax())}: id "
                f"{listing(ids.categories[missing[:1]])} is missing from the run '{key}' of "
                f"{what} ({len(missing):,} of {len(counts):,} ids are). Add the rows, or remove "
                "those ids from every run."
            )
        lined_up[key] = np.empty_like(positions)
        lined_up[key][codes] = positions
    return Joined(table, pd.Series(ids.categories, dtype="str"), lined_up)


def _runs(table: UserTable) -> dict[RunKey, np.ndarray]:
    columns = [
        table.names("method"),
        table.names("rate", blank_ok=True),
        table.names("setting", blank_ok=True),
        table.names("seed", absent="0"),
    ]
    parts: dict[RunKey, list[np.ndarray]] = {}
    spellings: dict[str, str] = {REFERENCE: REFERENCE}
    for (method, rate, setting, seed), positions in _groups(table, columns).items():
        sample = table.only(["seed", "rate"]).take(positions[:1])
        is_seed = seed.isascii() and seed.isdigit() and len(seed) <= 10 and int(seed) < 2**32
        sample.refuse(np.array([not is_seed]), "seed", "is not a whole number from 0 to 2^32 - 1.")
        value = float(sample.numbers("rate")[0]) if rate else None
        if value is not None:
            sample.refuse(np.array([not 0 <= value <= 1]), "rate", "is not between 0 and 1.")
        method = spellings.setdefault(name_key(method), method)
        key = RunKey(method, value, setting, int(seed))
        parts.setdefault(RunKey(method, seed=key.seed) if method == REFERENCE else key, []).append(
            positions
        )
    order = sorted(parts, key=lambda k: (k.method != REFERENCE, k.method, k.rate or 0, *k[2:]))
    return {key: np.concatenate(parts[key]) for key in order}


def _groups(table: UserTable, columns: list[pd.Categorical]) -> dict[tuple[str, ...], np.ndarray]:
    frame = pd.DataFrame({place: column.codes for place, column in enumerate(columns)})
    numbers = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
    if numbers.max() >= MAX_RUNS:
        raise InputError(
            f"{table}: the columns task, split, method, rate, setting and seed make over "
            f"{MAX_RUNS:,} runs, the limit. Rename any of them that means something else."
        )
    groups = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    return {tuple(column[rows[0]] for column in columns): rows for rows in groups}
