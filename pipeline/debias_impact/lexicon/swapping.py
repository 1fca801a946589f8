"""Replacing each word of a lexicon's pairs by its partner, and changing nothing else."""

import re

import numpy as np
import pandas as pd
import regex

from debias_impact.corpus.task import text_columns
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.lexicon.matching import in_subsets
from debias_impact.lexicon.patterns import entry_finder, entry_key
from debias_impact.lexicon.pronouns import is_determiner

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
_MAY_HOLD_ADDRESS = re.compile(r"@|://|\.\S")
_DOUBTFUL = rf"{_MAY_HOLD_ADDRESS.pattern}|[^\x00-\x7f]"
_ADDRESS = regex.compile(
    r"""(?<![\w.+-]) [a-z][a-z0-9+.-]*+ :// [^\s<>"]+
      | \b www\. [^\s<>"]+
      | (?<![\w.%+-]) [\w.%+-]*+ @ [\w-]+ (?:\.[\w-]+)*
      | (?<![\w.-]) (?:[\w-]++\.)+
        (?:com|org|net|edu|gov|info|io|(?:co|ac)\.[a-z]{2}|(?-i:[a-z]{2,}(?=/)))
        \b (?:/[^\s<>"]*)?""",
    regex.VERBOSE | regex.IGNORECASE,
)


def swap_rows(rows: pd.DataFrame, lexicon: Lexicon) -> pd.DataFrame:
    """The rows that swapping changes, swapped, with their index and their other columns."""
    before = rows[in_subsets(rows, {"swappable": lexicon.swappable})["swappable"]]
    after = before.copy()
    columns = text_columns(rows)
    for name in columns:
        texts = before[name].tolist()
        swapped = [swap_text(text, lexicon) if isinstance(text, str) else text for text in texts]
        after[name] = pd.array(swapped, dtype=before[name].dtype)
    return after[(after[columns].fillna("") != before[columns].fillna("")).any(axis=1).to_numpy()]


def changed_by_swapping(rows: pd.DataFrame, lexicon: Lexicon) -> np.ndarray:
    """[n]: the rows that `swap_rows` would give, with only the doubtful ones really swapped."""
    may_stay = {key for key, new in lexicon.partners.items() if key == new}.union(
        lexicon.exact_case
    )
    found = in_subsets(rows, {"swappable": lexicon.swappable, "may stay": may_stay})
    changed, is_doubtful = found["swappable"], found["may stay"]
    for name in text_columns(rows):
        is_doubtful |= rows[name].str.contains(_DOUBTFUL).to_numpy()
    doubtful = rows.reset_index(drop=True)[changed & is_doubtful]
    changed[doubtful.index] = doubtful.index.isin(swap_rows(doubtful, lexicon).index)
    return changed


def swap_text(text: str, lexicon: Lexicon) -> str:
    addresses = _ADDRESS.finditer(text) if _MAY_HOLD_ADDRESS.search(text) else ()
    in_addresses = {place for address in addresses for place in range(*address.span())}

    def replacement(found: re.Match[str]) -> str:
        typed = found[0]
        key = entry_key(typed)
        partner = lexicon.partners.get(key, key)
        is_other_word = lexicon.exact_case.get(key, typed) != typed
        if partner == key or is_other_word or found.start() in in_addresses:
            return typed
        if forms := _BY_GRAMMAR.get((key, partner.lower())):
            partner = forms[is_determiner(text, *found.span())]
        return _cased_like(typed, partner)

    return entry_finder(lexicon.swappable, text.isascii()).sub(replacement, text)


def _cased_like(typed: str, partner: str) -> str:
    if typed.isupper() and len(typed) > 1:
        return partner.upper()
    if typed[0].isupper():
        return partner[0].upper() + partner[1:]
    return partner.lower() if typed.islower() else partner
