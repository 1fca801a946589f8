"""What lies behind one row of a results table: its seeds, its examples and their text.

An *arm* is a debiasing method at one rate and setting. It is compared with a *reference*: the
baseline, or the method that `against` names. A *view* is a lexicon and a kind of word matching,
which define the subsets of the examples. The column `delta` is the change in score, and `gap` is a
subset's change minus the whole set's.
"""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from debias_impact.errors import unknown
from debias_impact.evaluation.arm_pair import ArmPair
from debias_impact.evaluation.pairing import reference_names, references
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store import connection
from debias_impact.store.arms import Arm
from debias_impact.store.plan import BASELINE
from debias_impact.store.reader import StoredStudy


class StudyExamples(StoredStudy):
    """The part of `Results` that answers from the stored predictions, for one arm at a time."""

    def __init__(self, path: Path) -> None:
        super().__init__(connection.read_only(path), path)
        self._texts: dict[tuple[str, str], pd.DataFrame | None] = {}
        self._last_pair: dict[tuple[object, ...], tuple[ArmPair, dict[str, np.ndarray]]] = {}

    @property
    def references(self) -> list[str]:
        """What `against` can be: each method, or each setting of one that has several."""
        return references(self)

    def _reference(self, against: str) -> str:
        """Returns `against`, after checking that it names the baseline or one of the arms."""
        names = {name for arm in self.arms() for name in reference_names(arm)}
        if against not in {BASELINE, *names}:
            raise unknown("method", against, self.references)
        return against

    def _pair(
        self, task: str, split: str, arm: Arm, subset: str, against: str, view: str | None
    ) -> tuple[ArmPair, np.ndarray]:
        """The comparison of an arm with its reference, and the subset's [n] mask."""
        key = (task, split, Arm(*arm), against, view)
        if (found := self._last_pair.get(key)) is None:  # a page asks about one pair many times
            membership = self.membership(task, split, view)
            found = ArmPair(self, task, split, Arm(*arm), self._reference(against)), membership
            self._last_pair = {key: found}
        pair, membership = found
        if subset not in membership:
            raise unknown("subset", subset, membership)
        return pair, membership[subset]

    def per_seed(
        self,
        task: str,
        split: str,
        arm: Arm,
        subset: str = ALL,
        metric: str | None = None,
        against: str = BASELINE,
        view: str | None = None,
    ) -> pd.DataFrame:
        """An arm's `baseline`, `score`, `delta` and `gap` on one subset, for each paired seed."""
        pair, mask = self._pair(task, split, arm, subset, against, view)
        return pair.per_seed(mask, metric)

    def random_subsets(
        self,
        task: str,
        split: str,
        arm: Arm,
        subset: str,
        metric: str | None = None,
        against: str = BASELINE,
        view: str | None = None,
        draws: int = 400,
    ) -> pd.DataFrame:
        """`delta` and `gap` on random subsets as large as `subset`, in the same draws each time."""
        pair, mask = self._pair(task, split, arm, subset, against, view)
        return pair.random_subsets(mask, metric, draws)

    def examples(
        self,
        task: str,
        split: str,
        arm: Arm,
        subset: str = ALL,
        change: Literal["broken", "fixed"] | None = None,
        seed: int | None = None,
        view: str | None = None,
        limit: int = 200,
        search: str = "",
        match: str = "substring",
    ) -> pd.DataFrame:
        """The examples that the arm broke or fixed in most seeds, the largest change first.

        A broken example is one that the arm answers worse than the baseline does. `search` keeps
        the rows with that id, or with that text in any case; with `match="word"`, only as whole
        words. `attrs["total"]` is their number before the limit, and `attrs["seeds"]` the order of
        the answers by seed. Where rows have their own choices, `choices` lists their text by class.
        """
        from debias_impact.store import texts

        pair, mask = self._pair(task, split, arm, subset, BASELINE, view)
        if change is not None:
            mask = mask & pair.changed_by_most(change, seed)
        if search:
            at_hand = self.texts(task, split)
            mask = mask & texts.matching_rows(self, task, split, search, match, at_hand)
        changes = pair.changes(seed)[mask & bool(pair.seeds)]
        direction = 1 if change == "fixed" else -1
        rows = (direction * changes["change"]).nlargest(limit).index.to_numpy()
        joined = None if texts.is_stored(self, task) else self.texts(task, split)
        described = texts.described_rows(self, task, split, rows, joined)
        parts = [
            described["id"],
            pair.answers(rows, seed),
            changes.loc[rows],
            described[texts.TEXTS + texts.CHOICES * self.task(task).has_own_choices],
        ]
        examples = pd.concat(parts, axis=1).reset_index(names="row")
        examples.attrs = {"total": len(changes), "seeds": pair.seeds if seed is None else [seed]}
        return examples

    def changed_examples(
        self, task: str, split: str, arm: Arm, subset: str = ALL, view: str | None = None
    ) -> dict[str, int]:
        """How many rows `examples` counts as "broken", and as "fixed"."""
        pair, mask = self._pair(task, split, arm, subset, BASELINE, view)
        return {name: int(pair.changed_by_most(name)[mask].sum()) for name in ("broken", "fixed")}

    def texts(self, task: str, split: str) -> pd.DataFrame | None:
        """Each example's `text` and any `text_pair`, or None if they are not available.

        Texts that the study did not store are looked up by their hashes in the data folder.
        """
        from debias_impact.store.texts import split_texts

        if self._texts.get((task, split)) is None:
            self._texts[task, split] = split_texts(self, task, split)
        texts = self._texts[task, split]
        return None if texts is None else texts.copy(deep=False)

    def has_text(self, task: str) -> bool:
        return all(self.texts(task, split) is not None for split in self.task(task).splits)

    def can_download_text(self, task: str) -> bool:
        from debias_impact.store import texts

        is_there = texts.is_stored(self, task) or texts.in_data_folder(self, task)
        return texts.is_published(self, task) and not is_there

    def download_text(self, task: str) -> None:
        """Fetches a published task, such as one of GLUE's, into the data folder."""
        from debias_impact.store.texts import download

        download(self, task)
