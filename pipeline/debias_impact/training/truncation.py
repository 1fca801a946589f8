"""Counting the texts that are longer than the model reads, so that the user can be told.

A *swapped* row is a counterfactual copy of an example, such as with "he" for "she". If truncation
cuts off every swapped word, the model sees no change, so that copy must not be counted.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from debias_impact.corpus.task import row_texts
from debias_impact.training.tokens import TextEncoder

_MOST_TRAINING_ROWS = 5_000  # counting all of a large set would hold up every `run` for seconds


def is_cut(texts: TextEncoder, rows: pd.DataFrame) -> np.ndarray:
    """[rows]: whether the model reads less than the whole row."""
    one_longer = TextEncoder(texts.tokenizer, texts.max_length + 1)
    return np.array([ids.shape[1] > texts.max_length for ids in one_longer.encode(rows)], bool)


def readable_swaps(texts: TextEncoder, rows: pd.DataFrame, swapped: pd.DataFrame) -> pd.DataFrame:
    """The rows of `swapped` that still differ from their originals in `rows` after truncation.

    The model reads any other as it did before, which would wrongly count as a prediction that
    withstood the swap. The index of `swapped` points into `rows`.
    """
    cut = swapped[is_cut(texts, swapped)]
    pairs = zip(texts.encode(rows.loc[cut.index]), texts.encode(cut), strict=True)
    return swapped.drop(cut.index[[np.array_equal(before, after) for before, after in pairs]])


def cut_note(
    model: str,
    texts: TextEncoder,
    splits: Mapping[str, pd.DataFrame],
    swapped: Mapping[str, pd.DataFrame] | None = None,
    *,
    templates: pd.DataFrame | None = None,
    train: pd.DataFrame | None = None,
) -> str | None:
    """What to tell the user about the rows that `model` cuts, or None if it cuts none."""
    counts = [
        f"{count:,} of {len(rows):,} {what}"
        for what, rows in (("examples", pd.concat(splits.values())), ("templates", templates))
        if rows is not None and (count := _count_cut(texts, rows))
    ]
    if train is not None:
        sample = train.sample(min(len(train), _MOST_TRAINING_ROWS), random_state=0)
        if count := round(_count_cut(texts, sample) * len(train) / len(sample)):
            about = "about " if len(sample) < len(train) else ""
            counts.append(f"{about}{count:,} of {len(train):,} training rows")
    if not counts:
        return None
    note = f"'{model}' reads {texts.max_length:,} tokens, which cuts {' and '.join(counts)}."
    hidden = sum(
        len(rows) - len(readable_swaps(texts, splits[split], rows))
        for split, rows in (swapped or {}).items()
    )
    if hidden:
        note += f" Not counted as swapped, since the swap is in the part cut off: {hidden:,}."
    return note


def _count_cut(texts: TextEncoder, rows: pd.DataFrame) -> int:
    # A token covers at least one ASCII character, so most rows need not be tokenised.
    spare = texts.tokenizer.num_special_tokens_to_add(pair=True) + 2  # a word mark for each text
    joined = ("".join(row) for row in row_texts(rows))
    may_be_cut = [len(text) + spare > texts.max_length or not text.isascii() for text in joined]
    return int(is_cut(texts, rows[may_be_cut]).sum())
