"""Lining up the parts of one split, so that row i of every part is the same example.

A *part* is the rows that one run, or the labels file, has for the split. Comparisons are paired by
example, so a wrong join would give wrong results with no error.

Rows are joined by id. A part without ids is joined by any column that identifies the examples in
both files, and else by position, unless some column shows that the orders differ. An *attribute* is
a column that describes the examples, such as sex, and a *key* is one in which no value repeats.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from debias_impact.corpus.account import Account
from debias_impact.corpus.labelled_file import refuse_repeated_texts
from debias_impact.corpus.predictions.files import attribute_columns
from debias_impact.corpus.predictions.options import PREDICTION, ImportOptions
from debias_impact.corpus.predictions.parts import Part, RunKey
from debias_impact.corpus.quarters import as_numbers
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.reading.table import (
    UserTable,
    is_row_numbers,
    row_numbers,
    stack,
)
from debias_impact.corpus.task import text_columns
from debias_impact.errors import InputError

_FIRST_ROWS = 1_000  # enough to see that most columns are no ids


def _plain_texts(texts: Sequence[str]) -> np.ndarray:
    """Without the differences that copying a text between programs makes."""
    return pd.Series(texts).str.normalize("NFKC").str.split().str.join(" ").to_numpy()


@dataclass(frozen=True)
class Joined:
    """The parts of one split. Row i of each is the example `ids[i]`."""

    ids: pd.Series
    parts: list[Part]

    def take(self, examples: np.ndarray) -> "Joined":
        parts = [replace(part, rows=part.rows.take(examples)) for part in self.parts]
        return Joined(self.ids.take(examples).reset_index(drop=True), parts)

    def answers_by_run(self) -> Iterator[tuple[RunKey, UserTable]]:
        """Each run's columns PREDICTION, SWAPPED and probabilities, as far as it has them."""
        for part in self.parts:
            yield from ((key, part.rows.renamed(columns)) for key, columns in part.runs.items())

    def column(
        self, name: str, comparable: Callable[[Sequence[str]], np.ndarray] = _plain_texts
    ) -> UserTable:
        """A column that describes the examples. Any part may fill it in, and they must agree.

        `comparable` turns cells into values that are equal for two spellings of the same thing.
        """
        first, *others = self._having(name)
        merged = first.only([name])
        for other in others:
            ours, theirs = merged.cells[name], other.cells[name]
            differs = (ours != theirs).to_numpy()
            if not differs.any():
                continue
            is_blank = merged.is_blank(name)
            differs = differs & ~is_blank & ~other.is_blank(name)
            if differs.any():
                differs[differs] = comparable(ours[differs]) != comparable(theirs[differs])
            if differs.any():
                at = int(differs.argmax())
                raise InputError(
                    f"{other.place(at)}: id {listing([self.ids.iat[at]])} has the "
                    f"{other.title(name)} {listing([theirs.iat[at]])}, but "
                    f"{listing([ours.iat[at]])} in {merged.place(at)}. An id must mean the same "
                    "example in every run."
                )
            merged = merged.assign(**{name: ours.mask(is_blank, theirs)})
        return merged

    def other_column(self, name: str) -> UserTable | None:
        """A column that no option names, if it describes the examples, and otherwise None.

        One that varies with the run, such as a confidence, describes the predictions and cannot
        define subsets. Where parts disagree on a few examples, as after a correction, the first one
        counts.
        """
        first, *others = self._having(name)
        is_of_labels_file = not self.parts[0].runs and first is self.parts[0].rows
        if not is_of_labels_file and any(_varies_with_the_run(name, first, o) for o in others):
            return None
        return first.only([name])

    def _having(self, name: str) -> list[UserTable]:
        """The parts with values in a column. If there is none, one in which it is blank."""
        tables = [part.rows for part in self.parts]
        having = [table for table in tables if table.has_values(name)]
        blank = next((table for table in tables if name in table), tables[0])
        return having or [blank.assign(**{name: ""})]


def _varies_with_the_run(name: str, first: UserTable, second: UserTable) -> bool:
    """Whether a column describes each run's predictions, rather than the examples.

    It does if two runs' values differ on most examples, or on most of those where their predictions
    differ, unless the values are the same categories under other names.
    """
    ours, theirs = first.cells[name], second.cells[name]
    differs = (ours != theirs).to_numpy()
    if differs.any():  # two files may round one number differently
        our_numbers, their_numbers = as_numbers(pd.Index(ours)), as_numbers(pd.Index(theirs))
        differs = differs & ~np.isclose(our_numbers, their_numbers, rtol=1e-3)
    disputed = differs[_answers_differ(first, second)]
    if differs.mean() < 0.5 and not (len(disputed) and disputed.mean() >= 0.5):
        return False
    # `F` in one file and `female` in the other still say the same of each example.
    pairs = len(pd.DataFrame({"ours": ours, "theirs": theirs}).drop_duplicates())
    return not 1 < ours.nunique() == theirs.nunique() == pairs < len(ours) / 2


def _answers_differ(first: UserTable, second: UserTable) -> np.ndarray:
    if PREDICTION not in first or PREDICTION not in second:
        return np.zeros(len(first), bool)
    return (first.cells[PREDICTION] != second.cells[PREDICTION]).to_numpy()


def join(
    parts: Sequence[Part], what: str, options: ImportOptions, account: Account, *, store_text: bool
) -> Joined:
    """The parts with their rows in one order. Each must have every example exactly once.

    `what` names their task and split in errors, and `account` records how each part was joined.
    """
    parts = _gather_runs(parts)
    tables = _give_ids(parts, options, account, store_text=store_text)
    every_id = stack([table.only(["id"]) for table in tables])
    ids = every_id.names("id")
    ends = np.cumsum([len(table) for table in tables])
    lined_up = []
    for part, table, codes in zip(parts, tables, np.split(ids.codes, ends[:-1]), strict=True):
        counts = np.bincount(codes, minlength=len(ids.categories))
        if counts.max() > 1:
            first, second = np.flatnonzero(codes == counts.argmax())[:2]
            raise InputError(
                f"{table.place(second)}: id {listing([ids.categories[counts.argmax()]])} of "
                f"{_describe(part)} is also in {table.place(first)}. Give each run one row per "
                "id; the columns method (or --method), seed, rate, setting, task and split tell "
                "runs apart. If rows with one id only belong together, give that column to "
                "--cluster."
            )
        if len(missing := np.flatnonzero(counts == 0)):
            raise InputError(
                f"{every_id.place((ids.codes == missing[0]).argmax())}: id "
                f"{listing(ids.categories[missing[:1]])} is missing from {_describe(part)} of "
                f"{what} ({len(missing):,} of {len(counts):,} ids are). Add the rows, or remove "
                "those ids from every file."
            )
        order = np.empty(len(codes), int)
        order[codes] = np.arange(len(codes))
        rows = table.only(name for name in table.columns if name != "id")
        lined_up.append(replace(part, rows=rows.take(order)))
    return Joined(pd.Series(ids.categories, dtype="str"), lined_up)


def _describe(part: Part) -> str:
    return f"the run '{next(iter(part.runs))}'" if part.runs else "the labels file"


def _gather_runs(parts: Sequence[Part]) -> list[Part]:
    """One part per run, where a run's examples are spread over several files."""
    by_runs: dict[tuple[RunKey, ...], list[Part]] = {}
    for part in parts:
        by_runs.setdefault(tuple(part.runs), []).append(part)
    gathered = []
    for first, *others in by_runs.values():
        tables = [part.rows for part in (first, *others)]
        if others and not all("id" in table for table in tables):
            raise InputError(
                f"{tables[1].place(0)}: {_describe(first)} also has rows from "
                f"{tables[0].place(0)}. Put each run in one file, or name a column of ids "
                "with --id."
            )
        runs = {
            key: {ours: name for part in (first, *others) for ours, name in part.runs[key].items()}
            for key in first.runs
        }
        gathered.append(replace(first, rows=stack(tables), runs=runs))
    return gathered


def _give_ids(
    parts: Sequence[Part], options: ImportOptions, account: Account, *, store_text: bool
) -> list[UserTable]:
    """Each part's rows, with ids that match those of one part, the anchor.

    The anchor is the labels file, or else the first part that has ids, or else the first.
    """
    tables = [part.rows for part in parts]
    with_ids = [table for table in tables if "id" in table]
    anchor = with_ids[0] if with_ids and parts[0].runs else tables[0]
    if "id" not in anchor and anchor.has_values("text") and not options.roles.cluster:
        refuse_repeated_texts(anchor, text_columns(anchor.cells))
    # A key that the user did not name may be private text, and ids are always stored.
    id_column = "id" if "id" in anchor else store_text and _find_key(tables[-1], anchor)
    ids = anchor.cells[id_column] if id_column else row_numbers(len(anchor))
    matched, in_anchors_order = [], [anchor]
    for table in tables:
        if table is anchor:
            matched.append(table.assign(id=ids))
        elif "id" in table and "id" in anchor:
            # Row numbers that were written as ids join by position too.
            if not options.id and _number_rows_alike(table, anchor):
                _refuse_other_order(table, anchor, _shared_columns(table, anchor))
            matched.append(table)
            account.joins.append(f"by {table.title('id')}")
        elif key := _find_key(table, anchor):
            matched.append(_in_order_of_key(table, anchor, key).assign(id=ids))
            account.joins.append(f"by {table.title(key)}")
            account.add_columns("id", [table.title(key)])
        else:
            _refuse_other_length(table, anchor)
            for earlier in in_anchors_order:
                pairs = [*_shared_columns(table, earlier), *product(_keys(table), _keys(earlier))]
                _refuse_other_order(table, earlier, pairs)
            in_anchors_order.append(table)
            matched.append(table.assign(id=ids))
            account.joins.append(f"by position in {anchor.name if 'id' in table else table.name}")
    return matched


def _number_rows_alike(first: UserTable, second: UserTable) -> bool:
    return is_row_numbers(first.cells["id"]) and first.cells["id"].equals(second.cells["id"])


def _shared_columns(first: UserTable, second: UserTable) -> list[tuple[str, str]]:
    return [(name, name) for name in attribute_columns(first) if name in second]


def _keys(table: UserTable) -> list[str]:
    """The candidate keys: columns in which no value repeats."""
    return [
        name
        for name in (*filter(table.__contains__, ["id"]), *attribute_columns(table))
        if table.cells[name][:_FIRST_ROWS].is_unique and table.cells[name].is_unique
    ]


def _find_key(table: UserTable, anchor: UserTable) -> str | None:
    """A column that both tables have, with the same unique values, to join them by.

    Row numbers do not count, since they may only reflect the order in which each file was saved.
    """
    for name in _keys(table) if table is not anchor and len(table) == len(anchor) else ():
        if name not in anchor:
            continue
        ours, theirs = table.cells[name], anchor.cells[name]
        if not (is_row_numbers(ours) or is_row_numbers(theirs)) and _is_permutation(ours, theirs):
            return name
    return None


def _in_order_of_key(table: UserTable, anchor: UserTable, key: str) -> UserTable:
    """The table's rows in the anchor's order. No other column may contradict the key."""
    ordered = table.take(pd.Index(table.cells[key]).get_indexer(anchor.cells[key]))
    shared = _shared_columns(table, anchor)
    pairs = [pair for pair in shared if not is_row_numbers(table.cells[pair[0]])]
    _refuse_other_order(ordered, anchor, pairs)
    return ordered


def _refuse_other_length(table: UserTable, anchor: UserTable) -> None:
    if len(table) != len(anchor):
        raise InputError(
            f"The run that starts at {table.place(0)} has {len(table):,} rows, and there are "
            f"{len(anchor):,} from {anchor.place(0)}. Without ids in both, rows are joined by "
            "position, so each needs one row per example. Check that they are of the same split, "
            "or name a column of ids with --id."
        )


def _refuse_other_order(
    table: UserTable, other: UserTable, pairs: Sequence[tuple[str, str]]
) -> None:
    """Refuses to pair rows by position if two columns hold the same values in different orders."""
    for ours, theirs in pairs:
        first, second = table.cells[ours], other.cells[theirs]
        differs = (first != second).to_numpy()
        if not differs.any() or (is_row_numbers(first) and is_row_numbers(second)):
            continue
        if first.is_unique and second.is_unique:
            is_reordered = first[differs].isin(second).mean() > 0.5
        else:
            # A column such as `correct` differs just where the answers do, and proves nothing.
            is_unexplained = (differs & ~_answers_differ(table, other)).any()
            is_reordered = is_unexplained and _is_permutation(first, second)
        if is_reordered:
            at = int(differs.argmax())
            raise InputError(
                f"{table.place(at)}: {table.title(ours)} is {listing([first.iat[at]])}, and "
                f"{other.title(theirs)} is {listing([second.iat[at]])} in {other.place(at)}, so "
                "the rows may be in another order. Give every file a column of ids under one "
                "name, and name it with --id. If the order is right, give "
                f"{listing([table.title(ours)])} to --ignore-column."
            )


def _is_permutation(first: pd.Series, second: pd.Series) -> bool:
    """Whether the two columns hold the same values equally often, in any order."""
    return first.value_counts().sort_index().equals(second.value_counts().sort_index())
