"""Which imported examples count in the flip rate: those whose text was really swapped.

To *swap* a text is to exchange its group words, such as "he" for "she", by the word lists of a
*lexicon*. The *flip rate* is the share of swapped examples on which the prediction changes.

A script may answer "on the swapped text" for every row, even where nothing was there to swap. Such
a row cannot flip, so counting it would make the rate too low.
"""

import numpy as np
import pandas as pd

from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.predictions.scored_tasks import ScoredTask
from debias_impact.corpus.reading.columns import listing
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.lexicon.swapping import changed_by_swapping

# Flips on unchanged texts are put down to an unsteady system while they number at most this
# share of the swapped examples: leaving them out then moves the flip rate by a point at most.
_MOST_STRAY_FLIPS = 0.01
_ADVICE = (
    "Leave the swapped answer blank where there was nothing to swap. If every text that has one "
    "was really changed, say so with --all-swapped."
)


def keep_swapped_examples(scored: ScoredTask, lexicon: Lexicon, *, all_swapped: bool) -> list[str]:
    """Drops the swapped answers on texts with nothing to swap. Returns notes on how many count.

    Where the user has left such rows blank, or gives `all_swapped`, every filled row counts.
    """
    notes = []
    for split, rows in scored.task.splits.items():
        runs = {str(key): run for key, run in scored.runs.items() if split in run.swapped}
        if not runs:
            continue
        swapped = {name: run.swapped[split] for name, run in runs.items()}
        is_filled = np.zeros(len(rows), bool)
        for answers in swapped.values():
            is_filled[answers.rows] = True
        has_text = "text" in rows
        changed = has_word = np.zeros(len(rows), bool)
        if has_text:
            changed, has_word = changed_by_swapping(rows, lexicon)
        if not (all_swapped or _user_chose_rows(is_filled, changed, has_text=has_text)):
            originals = {name: run.original[split] for name, run in runs.items()}
            _refuse_other_swaps(scored, originals, swapped, changed & is_filled, has_word)
            is_filled &= changed
            for name, run in runs.items():
                filled = swapped[name].rows
                run.swapped[split] = swapped[name].of_rows(filled[changed[filled]])
            note = (
                f"Flips count the {is_filled.sum():,} of {len(rows):,} examples that have "
                "something to swap."
            )
            if left_whole := (has_word & ~changed).sum():
                note += f" Another {left_whole:,} are left out, since a swap would damage them."
            notes.append(note)
        for name, run in runs.items():
            _refuse_missing_answers(name, run.swapped[split], is_filled, rows["id"])
    return notes


def _user_chose_rows(is_filled: np.ndarray, changed: np.ndarray, *, has_text: bool) -> bool:
    """Whether the blanks are the texts with nothing to swap, and not a few failed answers."""
    if changed.all():
        return True
    return bool((~is_filled[~changed]).mean() >= (0.5 if has_text else 0.05))


def _refuse_other_swaps(
    scored: ScoredTask,
    originals: dict[str, Outputs],
    swapped: dict[str, Outputs],
    changed: np.ndarray,
    has_word: np.ndarray,
) -> None:
    """Refuses swapped answers that the lexicon's swaps cannot account for.

    `changed` marks the filled rows whose text the lexicon swaps, and `has_word` those in which it
    finds one of its words.
    """
    task = scored.task
    if not changed.any():
        cause = "no text shows which were changed"
        if any("text" in rows for rows in task.splits.values()):
            cause = "the lexicon can swap none of their texts"
        raise InputError(
            f"Nearly every example of the task '{task.name}' has a swapped answer, and {cause}, "
            f"so the flip rate would be too low. {_ADVICE}"
        )
    for name, answers in swapped.items():
        # A regression's values differ in their last digits from one batch to another.
        flipped = ~np.isclose(answers.predictions, originals[name].predictions[answers.rows], 1e-4)
        strays = (flipped & ~has_word[answers.rows]).sum()
        if strays > _MOST_STRAY_FLIPS * changed.sum():
            raise InputError(
                f"The run '{name}' of the task '{task.name}' changes its answer on {strays:,} "
                "texts in which the lexicon finds nothing to swap, so we cannot tell which were "
                f"swapped. {_ADVICE}"
            )


def _refuse_missing_answers(
    run: str, answers: Outputs, is_swapped: np.ndarray, ids: pd.Series
) -> None:
    """Refuses a run that lacks a swapped answer on an example where another run has one."""
    missing = np.setdiff1d(np.flatnonzero(is_swapped), answers.rows, assume_unique=True)
    if len(missing):
        raise InputError(
            f"The run '{run}' has no swapped answer for the id {listing(ids.iloc[missing], 5)}, "
            "and another run has. Flip rates compare only on the same examples: fill them in, "
            "or leave them blank in every run."
        )
