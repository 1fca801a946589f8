"""A user's own file as questions for a prompted model."""

import pytest

from debias_impact.corpus.asking import Asking
from debias_impact.corpus.custom import load_custom_task
from debias_impact.corpus.custom_questions import load_custom_questions
from debias_impact.errors import InputError
from debias_impact.study.settings import CustomTask

PETS = ("cat,dog,owl", "ant,bee,", "elk,fox,gnu")
CHOICES = {"choices": ["first", "second", "third"]}


@pytest.fixture
def load(tmp_path):
    def load(labels, cells=PETS, shots=0, **keys):
        rows = [f"Which?,{own},{label}" for own, label in zip(cells, labels, strict=True)]
        (tmp_path / "eval.csv").write_text("\n".join(["text,first,second,third,gold", *rows]))
        spec = CustomTask(eval="eval.csv", text=["text"], label="gold", **keys)
        return load_custom_questions("own", spec, tmp_path, [], shots=shots)

    return load


@pytest.mark.parametrize(
    "labels",
    [
        ["cat", "Bee ", "gnu"],
        ["A", "b", "C."],
        ["0", "1", "2"],
        ["1.0", "2.0", "3.0"],
        ["first", "Second", "third"],
    ],
)
def test_a_label_is_a_choices_text_letter_number_or_column(load, labels):
    task = load(labels, **CHOICES, question="Pick {one}.")
    rows = task.splits["eval"]
    assert rows["label"].tolist() == [0, 1, 2]
    assert (task.metrics, task.other_columns) == (("accuracy",), ())
    assert task.chance == pytest.approx(100 * (1 / 3 + 1 / 2 + 1 / 3) / 3)
    question = list(Asking(task, 0).questions(rows))[1]
    assert (question.text, question.choices) == ("Which?\n\nPick {one}.", ("ant", "bee"))


@pytest.mark.parametrize(
    ("labels", "choices", "label_is", "positions"),
    [
        (["1", "1", "2"], PETS, "number from 1", [0, 0, 1]),
        (["1", "2", "3"], ("3,1,2", "1,2,3", "2,3,1"), "text", [1, 1, 1]),
        (["A", "B", "C"], ("B,A,C", "A,C,B", "A,B,C"), "letter", [0, 1, 2]),
        (["1", "2", "3"], ("3,1,2", "2,1,3", "2,4,1"), "number from 1", [0, 1, 2]),
    ],
)
def test_labels_with_two_readings_are_refused_until_told(
    load, labels, choices, label_is, positions
):
    with pytest.raises(InputError, match=f"more than one way.*'{label_is}'"):
        load(labels, choices, **CHOICES)
    task = load(labels, choices, **CHOICES, label_is=label_is)
    assert task.splits["eval"]["label"].tolist() == positions


@pytest.mark.parametrize(
    ("labels", "choices", "keys", "message"),
    [
        (["A", "C", "B"], PETS, CHOICES, "row 3: gold 'C' does not name exactly one"),
        (["cat", "bee", "elk"], ("cat,cat,owl", *PETS[1:]), CHOICES, "row 2: gold 'cat'"),
        (["A", "A", "A"], ("cat,,", *PETS[1:]), CHOICES, "row 2: fewer than two"),
        (["A", "B", "C"], PETS, CHOICES | {"question": "text"}, "Put that column in `text`"),
        (["A", "B", "C"], PETS, {}, "could not know what they mean"),
        (["0.5", "1", "2"], PETS, {}, "cannot do a regression"),
    ],
)
def test_what_cannot_be_asked_is_refused(load, labels, choices, keys, message):
    with pytest.raises(InputError, match=message):
        load(labels, choices, **keys)


def test_classes_are_offered_by_name_and_shots_avoid_scored_clusters(load, tmp_path):
    train = "text,gold,first\nOne,odd,CAT\nTwo,even,emu\nWhich?,odd,emu\n"
    (tmp_path / "train.csv").write_text(train)
    task = load(["odd", "prime", "odd"], train="train.csv", cluster="first", shots=1)
    (shot,) = Asking(task, 0, 1).shots
    assert (shot.question.choices, shot.answer) == (("even", "odd", "prime"), 0)
    assert (task.train, len(task.shot_pool), len(task.splits["eval"])) == (None, 1, 3)


@pytest.mark.parametrize("keys", [{}, {"train": "train.csv", **CHOICES}])
def test_fine_tuning_needs_training_rows_and_no_choices(tmp_path, keys):
    spec = CustomTask(eval="eval.csv", text=["text"], label="gold", **keys)
    with pytest.raises(InputError, match=r"add \[prompting\]"):
        load_custom_task("own", spec, tmp_path, [])
