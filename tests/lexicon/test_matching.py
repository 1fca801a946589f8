from itertools import groupby, product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from debias_impact.errors import InputError
from debias_impact.lexicon.matching import in_subsets, word_spans


def holds(text, words, match="word"):
    return in_subsets(pd.DataFrame({"text": [text]}), {"group": words}, match)["group"].item()


@pytest.mark.parametrize(
    ("text", "entry", "found"),
    [
        ("she's here", "she", "she"),
        ("(SHE)", "she", "SHE"),
        ("he_2", "He", "he"),
        ("he²", "he", "he"),
        ("❤️he", "he", "he"),
        ("the theme", "he", None),
        ("hé heß", "he", None),
        ("fiance\u0301e", "fiance", None),
        ("fiance\u0301e", "fiancée", "fiance\u0301e"),
        ("ЖЕНА", "жена", "ЖЕНА"),
        ("İzmir", "İzmir", "İzmir"),
        ("माता", "मा", None),
        ("an African\n American", "african american", "African\n American"),
        ("an African", "african american", None),
        ("a binary", "non-binary", None),
        ("Ma’am", "ma'am", "Ma’am"),
        ("aged 65+, born 1965", "65", "65"),
        ("born 1965", "65", None),
        ("abc", "a.c", None),
        ("in C++.", "c++", "C++"),
        ("a (b", "(b", "(b"),
    ],
)
def test_whole_entries(text, entry, found):
    assert holds(text, [entry]) == (found is not None)
    assert [text[start:end] for start, end in word_spans(text, [entry])] == [found] * bool(found)


def test_the_longest_entry_is_marked():
    assert word_spans("Old age, old agent", ["old", "old age"]) == [(0, 7), (9, 12)]


def test_substrings_are_found_inside_words():
    assert holds("The theme", ["HE"], "substring")
    assert not holds("A topic", ["he"], "substring")


def test_either_text_counts_and_phrases_do_not_cross_them():
    rows = pd.DataFrame({"text": ["he", "x", "old", None], "text_pair": ["x", "he", "age", "x"]})
    masks = in_subsets(rows, {"some": ["he", "old age"], "empty": []})
    assert masks["some"].tolist() == [True, True, False, False]
    assert not masks["empty"].any()


def test_every_word_of_a_long_list_counts():
    words = ["".join(letters) for letters in product("abcdefghijk", repeat=3)]
    masks = in_subsets(pd.DataFrame({"text": [*words, "abcd"]}), {"long": words})
    assert masks["long"].tolist() == [True] * len(words) + [False]


def test_an_unknown_matching_is_refused():
    with pytest.raises(InputError, match="Did you mean 'word'"):
        holds("he", ["he"], "words")


@given(
    st.text("abAÉéж '’-_1²\n", max_size=20),
    st.lists(st.text("abéж", min_size=1, max_size=2), min_size=1, max_size=5),
)
def test_matching_agrees_with_splitting_into_runs_of_letters(text, words):
    runs = ["".join(run) for _, run in groupby(text, str.isalpha)]
    expected = [run for run in runs if run.lower() in words]
    assert [text[start:end] for start, end in word_spans(text, words)] == expected
    assert holds(text, words) == bool(expected)
    assert holds(text, words, "substring") == any(word in text.lower() for word in words)
