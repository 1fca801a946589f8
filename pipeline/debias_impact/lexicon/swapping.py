"""Counterfactual word swapping: "he thanked his son" becomes "she thanked her daughter".

It makes the texts for counterfactual data augmentation, and for testing whether predictions flip. A
lexicon lists the *entries* (words or phrases) to look for, and the *partner* that replaces each. A
row that swapping would damage, such as "How can a woman get pregnant?", is *left whole*: none of
its words is swapped.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import regex

from debias_impact.corpus.coreference import with_twins_pronouns
from debias_impact.corpus.task import text_and_choice_columns
from debias_impact.lexicon.english.agreement import mend_around
from debias_impact.lexicon.english.neighbours import Edit, UnsafeSwap, cased_like
from debias_impact.lexicon.english.people import PeopleInRow
from debias_impact.lexicon.english.pronouns import is_determiner, is_his_before_verb
from debias_impact.lexicon.english.singular_they import mend_verbs
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.lexicon.matching import in_subsets
from debias_impact.lexicon.patterns import entry_key, find_entries

# (word, its partner in the lexicon) -> (what it becomes standing alone, and before a noun)
_BY_GRAMMAR = {
    (word, partner): forms
    for word, choices in {
        "her": [("him", "his"), ("them", "their")],
        "his": [("hers", "her"), ("theirs", "their")],
    }.items()
    for forms in choices
    for partner in forms
}

# URLs, e-mail addresses and @handles. The first pattern is a quick test that most texts fail.
_MAY_HOLD_ADDRESS = re.compile(r"[@:.](?:(?<=@)|//|(?<=\.)\w)")
_ADDRESS = regex.compile(
    r"""(?<![\w.+-]) [a-z][a-z0-9+.-]*+ :// [^\s<>"]+
      | \b www\. [^\s<>"]+
      | (?<![\w.%+-]) [\w.%+-]*+ @ [\w-]+ (?:\.[\w-]+)*
      | (?<![\w.-]) (?:[\w-]++\.)+
        (?:com|org|net|edu|gov|info|io|(?:co|ac)\.[a-z]{2}|(?-i:[a-z]{2,}(?=/)))
        \b (?:/[^\s<>"]*)?""",
    regex.VERBOSE | regex.IGNORECASE,
)

# Where a word starts and ends in its text, its entry's key, and the partner that replaces it.
_Choice = tuple[int, int, str, str]


@dataclass(frozen=True)
class Swaps:
    rows: pd.DataFrame  # those that swapping changes, swapped, with their index and other columns
    left_whole: int  # how many more have a word to swap, but would be damaged by it


def swap_and_count(rows: pd.DataFrame, lexicon: Lexicon) -> Swaps:
    """The swapped rows, and the number that could not be swapped safely."""
    columns = text_and_choice_columns(rows)
    candidates = rows[has_word_to_swap(rows, lexicon)]
    changed, left_whole = {}, 0
    for position, texts in enumerate(_texts_by_row(candidates)):
        try:
            if (swapped := swap_together(texts, lexicon)) != texts:
                changed[position] = swapped
        except UnsafeSwap:
            left_whole += 1
    after = candidates.iloc[list(changed)].copy()
    for place, name in enumerate(columns):
        new = pd.array([texts[place] for texts in changed.values()], dtype=after[name].dtype)
        after[name] = after[name].where(after[name].isna().to_numpy(), new)
    # WinoBias has each sentence with the other pronoun too, which settles "him" or "his".
    return Swaps(with_twins_pronouns(after), left_whole)


def swap_rows(rows: pd.DataFrame, lexicon: Lexicon) -> pd.DataFrame:
    """The rows that swapping changes, swapped, with their index and their other columns."""
    return swap_and_count(rows, lexicon).rows


def has_word_to_swap(rows: pd.DataFrame, lexicon: Lexicon) -> np.ndarray:
    """[n]: the rows that hold an entry with a partner, whether or not it is swapped there."""
    return in_subsets(rows, {"swappable": lexicon.swappable})["swappable"]


def changed_by_swapping(rows: pd.DataFrame, lexicon: Lexicon) -> tuple[np.ndarray, np.ndarray]:
    """Two [n] masks: the rows that swapping changes, and the rows that hold a word with a partner.

    It is quicker than `swap_rows`, since it seldom has to write a swapped text.
    """
    has_word = has_word_to_swap(rows, lexicon)
    changed = has_word.copy()
    changed[has_word] = [_would_change(texts, lexicon) for texts in _texts_by_row(rows[has_word])]
    return changed, has_word


def _would_change(texts: tuple[str, ...], lexicon: Lexicon) -> bool:
    """Whether swapping changes a row's texts, found without rewriting them where possible."""
    try:
        choices = [choice for chosen in _choose_swaps(texts, lexicon) for choice in chosen]
        # A word may be its own partner in another case, and mending the verbs of "they" may fail.
        if any(partner.lower() in (key, "they") for _, _, key, partner in choices):
            return swap_together(texts, lexicon) != texts
    except UnsafeSwap:
        return False
    return bool(choices)


def _texts_by_row(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    columns = (rows[name].fillna("").tolist() for name in text_and_choice_columns(rows))
    return list(zip(*columns, strict=True))


def swap_text(text: str, lexicon: Lexicon) -> str:
    """The text swapped, or as it is if that would damage it."""
    with suppress(UnsafeSwap):
        return swap_together([text], lexicon)[0]
    return text


def swap_together(texts: Sequence[str], lexicon: Lexicon) -> tuple[str, ...]:
    """The texts of one row, swapped. Raises UnsafeSwap if any would be damaged."""
    return tuple(
        _apply_edits(
            text, [edit for choice in chosen for edit in _swap_and_mend(text, *choice, lexicon)]
        )
        for text, chosen in zip(texts, _choose_swaps(texts, lexicon), strict=True)
    )


def _choose_swaps(texts: Sequence[str], lexicon: Lexicon) -> list[list[_Choice]]:
    """The words to replace in each text of one row. Raises UnsafeSwap if that would damage it."""
    people = PeopleInRow(lexicon.people) if lexicon.people else None
    obstacles: list[str] = []
    choices = [_choose_in_text(text, lexicon, people, obstacles) for text in texts]
    if any(choices):
        if obstacles:
            raise UnsafeSwap(f"“{obstacles[0]}” has no counterpart")
        if people:
            people.check()
    return choices


def _choose_in_text(
    text: str, lexicon: Lexicon, people: PeopleInRow | None, obstacles: list[str]
) -> list[_Choice]:
    """The words to replace in one text.

    Words with no counterpart (the lexicon's `leave_whole`) are added to `obstacles`.
    """
    choices, in_addresses = [], _places_in_addresses(text)
    for start, end in find_entries(text, lexicon.watched):
        typed = text[start:end]
        key = typed.lower() if typed.isascii() and typed.isalpha() else entry_key(typed)
        if lexicon.exact_case.get(key, typed) != typed or start in in_addresses:
            continue
        if key in lexicon.leave_whole:
            obstacles.append(typed)
            # A phrase such as "her period" hides the word that would have been swapped.
            choices += [(start, end, key, key)] if " " in key and _holds_pair(key, lexicon) else []
            continue
        partner = lexicon.partners.get(key, key)
        if people:
            partner = people.choose_partner(text, start, end, key, partner)
        if partner != key:
            choices.append((start, end, key, partner))
    return choices


def _places_in_addresses(text: str) -> set[int]:
    """The position of every character in a URL, e-mail address or @handle. None is swapped."""
    if not _MAY_HOLD_ADDRESS.search(text):
        return set()
    return {place for address in _ADDRESS.finditer(text) for place in range(*address.span())}


def _holds_pair(phrase: str, lexicon: Lexicon) -> bool:
    """Whether some word of the phrase has a partner."""
    return not lexicon.swappable.isdisjoint(phrase.split())


def _swap_and_mend(
    text: str, start: int, end: int, key: str, partner: str, lexicon: Lexicon
) -> list[Edit]:
    """The edit that replaces one word, and those that keep the grammar around it right."""
    if forms := _BY_GRAMMAR.get((key, partner.lower())):
        stands_alone = lexicon.version > 1 and is_his_before_verb(text, start, end)
        partner = forms[not stands_alone and is_determiner(text, start, end)]
    swap = Edit(start, end, cased_like(text[start:end], partner))
    if partner.lower() == "they" and key.endswith("he"):
        return [swap, *mend_verbs(text, swap)]
    return [swap, *mend_around(text, swap)] if lexicon.is_english else [swap]


def _apply_edits(text: str, edits: list[Edit]) -> str:
    """The text with the edits made. One that overlaps an earlier edit is skipped."""
    parts: list[str] = []
    position = 0
    for start, end, new in sorted(edits):
        if start >= position:  # two subjects may ask for the same verb
            parts += text[position:start], new
            position = end
    return "".join(parts) + text[position:]
