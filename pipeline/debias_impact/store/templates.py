"""Storing the templates: the sentence pairs of the NLI bias test, in a study's examples/.

A pair such as "The nurse owns a cap." and "The man owns a cap." is filled in from word lists. The
table always has `lists` (whose word lists they are), `gender`, and the words' positions in the
lists: `occupation_number`, `action_number` and `subject_number`. Where text is stored it also has
`occupation`, `text` and `text_pair`. The published lists state no licence, so results that are
passed on hold positions in them and none of their words.
"""

import pandas as pd
import pyarrow as pa

from debias_impact.corpus.template_words import BUILTIN_WORDS, published_list
from debias_impact.paths import data_folder

_NUMBERS = ("occupation_number", "action_number", "subject_number")
_OCCUPATIONS = "nouns/people/occupations"


def templates_table(rows: pd.DataFrame, store_text: bool) -> pa.Table:
    strings = ["lists", "gender", *(("occupation", "text", "text_pair") if store_text else ())]
    return pa.table(
        {name: pa.array(rows[name].astype("str"), pa.large_string()) for name in strings}
        | {name: pa.array(rows[name], pa.int16()) for name in _NUMBERS}
    )


def with_occupation_names(table: pd.DataFrame) -> pd.DataFrame:
    """Fills `occupation` from the word lists, where it was stored without text and we have them."""
    names = table["occupation"].copy()
    for lists, unnamed in table[names.isna()].groupby("lists"):
        known = dict(enumerate(occupation_names(str(lists))))
        names[unnamed.index] = [known.get(number) for number in unnamed["occupation_number"]]
    return table.assign(occupation=names)


def occupation_names(lists: str, *, download: bool = False) -> list[str]:
    """The occupations in these word lists, in the order of `occupation_number`.

    Empty if the data folder lacks the list and `download` is off.
    """
    if lists == "builtin":
        return BUILTIN_WORDS.occupations
    if download or (data_folder() / "benchmarks" / "nli-templates" / _OCCUPATIONS).exists():
        return published_list(_OCCUPATIONS)
    return []
