import pandas as pd

from debias_impact.report.text.bias_notes import place_notes


def notes(*rows):
    frame = pd.DataFrame(rows, columns=["task", "arm", "note"])
    return list(place_notes(frame.assign(test="flips", split="dev", name="rate", attribute=None)))


def test_a_sentence_is_said_once_with_the_rows_that_it_is_about():
    assert notes(
        ("cola", "cda", "One seed. 1 of 20 runs collapsed."),
        ("cola", "dropout", "One seed. 11 of 20 runs collapsed."),
        ("stsb", "cda", "One seed. In the label's units."),
        ("stsb", "dropout", "One seed. In the label's units."),
    ) == [
        "flips: One seed.",
        "flips (cola cda): 1 of 20 runs collapsed.",
        "flips (cola dropout): 11 of 20 runs collapsed.",
        "flips (stsb): In the label's units.",
    ]


def test_a_note_of_one_arm_names_no_task_and_rows_without_a_note_say_nothing():
    rows = [("a", "x", "Unseen."), ("b", "x", "Unseen."), ("a", "y", None), ("b", "y", None)]
    assert notes(*rows) == ["flips (x): Unseen."]
    assert notes(*rows[2:]) == []
