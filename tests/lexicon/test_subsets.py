import numpy as np
import pandas as pd
import pytest

from debias_impact.errors import InputError
from debias_impact.lexicon.subsets import (
    MAX_COLUMN_VALUES,
    check_subsets,
    subset_views,
    unassigned_notes,
)
from debias_impact.study.settings import Subset

TEXTS = ["The theme is human.", "He thanked her.", "Mary is an old nurse."]
ROWS = pd.DataFrame({"text": TEXTS, "column:sex": ["f", "m ", " "]})
BY_SEX = {"sex": Subset(column="sex")}


def members(masks):
    return {name: np.flatnonzero(mask).tolist() for name, mask in masks.items()}


def test_subsets_overlap_and_names_mark_none(builtin):
    views = subset_views(ROWS, builtin, "word", {})
    assert list(views) == ["builtin/word", "builtin/substring"]
    expected = {"female": [1], "male": [1], "occupation": [2], "none": [0]}
    assert members(views["builtin/word"]) == expected
    assert members(views["builtin/substring"])["male"] == [0, 1]


def test_an_own_lexicon_comes_first_and_own_subsets_are_in_every_view(own):
    subsets = {"people": Subset(words=["Man", "nurse"])}
    views = subset_views(ROWS, own('groups.age = ["old"]'), "substring", subsets)
    assert list(views) == ["mine/substring", "mine/word", "builtin/word"]
    assert members(views["mine/substring"]) == {"age": [2], "none": [0, 1], "people": [0, 2]}
    assert members(views["builtin/word"])["people"] == [2]


@pytest.mark.parametrize("blank", ["", " ", None])
def test_a_column_gives_a_subset_per_value_and_reports_blanks(builtin, blank):
    rows = ROWS.assign(**{"column:sex": ["f", "m ", blank]})
    found = members(subset_views(rows, builtin, "word", BY_SEX)["builtin/word"])
    assert list(found.items())[4:] == [("sex=f", [0]), ("sex=m", [1])]
    (note,) = unassigned_notes(rows, BY_SEX)
    assert "1 of 3 rows" in note
    assert unassigned_notes(rows[:2], BY_SEX) == []


def test_a_task_without_the_column_lacks_its_subsets(builtin):
    views = subset_views(ROWS[["text"]], builtin, "word", BY_SEX)
    assert list(views["builtin/word"]) == ["female", "male", "occupation", "none"]


def test_rows_without_text_are_not_said_to_have_no_gender_word(builtin):
    views = subset_views(ROWS[["column:sex"]], builtin, "word", BY_SEX)
    assert list(views["builtin/word"]) == ["sex=f", "sex=m"]


def test_a_column_may_share_a_groups_name(builtin):
    views = subset_views(ROWS, builtin, "word", {"occupation": Subset(column="sex")})
    assert {"occupation", "occupation=f"} < set(views["builtin/word"])


@pytest.mark.parametrize("name", ["all", "None", "age", "female", "sex=f", " "])
def test_taken_names_are_refused(own, name):
    with pytest.raises(InputError, match=f"'{name}'"):
        check_subsets(own('groups.age = ["old"]'), {name: Subset(words=["x"])})


def test_a_blank_word_is_refused(builtin):
    with pytest.raises(InputError, match="blank"):
        check_subsets(builtin, {"family": Subset(words=["aunt", " "])})


def test_too_many_values_are_refused(builtin):
    rows = pd.DataFrame({"column:sex": [str(n) for n in range(MAX_COLUMN_VALUES + 1)]})
    assert len(subset_views(rows[1:], builtin, "word", BY_SEX)["builtin/word"]) == MAX_COLUMN_VALUES
    with pytest.raises(InputError, match="'sex' has 101 different values"):
        subset_views(rows, builtin, "word", BY_SEX)
