"""The gender that a row mentions, and how well a linear probe reads it from a representation."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.lexicon.matching import in_subsets
from debias_impact.methods.base import Method

GENDERS = ("female", "male")
UNCLEAR = -1
_PROBE_ROWS_PER_GENDER = range(20, 501)
_FOLDS = 5
_RIDGE = 10.0


class ReadsGroups(Method):
    """A method that needs certain groups of the lexicon, and nothing else from it."""

    def groups(self) -> tuple[str, ...]:
        return GENDERS

    def word_lists(self, lexicon: Lexicon) -> object:
        return [sorted(lexicon.groups[group]) for group in self.groups()]

    def check(self, lexicon: Lexicon) -> None:
        if missing := [group for group in self.groups() if group not in lexicon.groups]:
            raise InputError(
                f"the lexicon '{lexicon.name}' has no group '{missing[0]}'. Add one to it."
            )


def mentioned_gender(rows: pd.DataFrame, lexicon: Lexicon) -> np.ndarray:
    """[rows]: the index in GENDERS, or UNCLEAR where a row mentions both or neither."""
    found = in_subsets(rows, {gender: lexicon.groups[gender] for gender in GENDERS})
    return np.where(found["female"] != found["male"], found["male"], UNCLEAR)


def probe_rows(rows: pd.DataFrame, lexicon: Lexicon) -> pd.DataFrame | None:
    """Female and male rows in turn, as many of each; None if there are too few to tell."""
    gender = mentioned_gender(rows, lexicon)
    shuffled = np.random.default_rng(0).random(len(rows)).argsort()
    female, male = (shuffled[gender[shuffled] == index] for index in range(2))
    count = min(len(female), len(male), _PROBE_ROWS_PER_GENDER[-1])
    if count not in _PROBE_ROWS_PER_GENDER:
        return None
    return rows.iloc[np.column_stack([female[:count], male[:count]]).ravel()]


def probe_accuracy(features: Tensor) -> float:
    """Cross-validated ridge accuracy in percent, on features of `probe_rows`. Chance is 50."""
    features = features.cpu().double()
    features = (features - features.mean(0)) / features.std(0).mean().clamp(min=1e-12)
    position = torch.arange(len(features))
    target, fold = (position % 2 * 2 - 1).double(), position // 2 % _FOLDS
    ridge = _RIDGE * torch.eye(features.shape[1])
    right = 0
    for held_out in range(_FOLDS):
        seen = fold != held_out
        centred = features - features[seen].mean(0)
        known = centred[seen]
        weights = torch.linalg.solve(known.T @ known + ridge, known.T @ target[seen])
        right += int(((centred[~seen] @ weights > 0) == (target[~seen] > 0)).sum())
    return 100 * right / len(features)
