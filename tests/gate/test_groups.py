"""Which groups a limit on the gap is held against, and the rows that are in none."""

import numpy as np
import pytest

from debias_impact import open_results
from tests.gate.files import GENDER, LABEL, ROW, chance, spoiled, wide

UNFAIR = spoiled((GENDER == "F") & (LABEL == 1) & chance(0.3, 1))
PRONOUNS = [f"{'She' if row % 2 else 'He'} sent form {row}." for row in ROW]


def gap_check(done, **options):
    return open_results(done.study).check(3, max_gap=5, **options).limit_checks.iloc[-1]


@pytest.mark.parametrize("limits", ["", "--subset gender", "--subset gender=F --subset gender=M"])
def test_a_loss_among_the_rows_with_no_group_is_no_pass(gate, limits):
    is_blank = chance(0.04, 2)
    rows = wide(gender=np.where(is_blank, "", GENDER), fair=spoiled(is_blank & chance(0.35, 3)))
    done = gate(rows, limits=limits)
    assert done.returncode == 3
    assert "On gender=(blank), accuracy falls" in done.said
    assert f"({is_blank.sum()} examples)" in done.said


@pytest.mark.slow
def test_a_gap_between_pronouns_does_not_stand_in_for_a_column(gate):
    rows = wide(text=PRONOUNS, prod=UNFAIR, fair=UNFAIR)
    for roles, limits, code in [
        ("--subset-column gender", "--max-gap 5 --subset gender", 2),
        ("--subset-column gender", "--max-gap 5", 3),
        ("", "--max-gap 5", 3),
    ]:
        done = gate(rows, roles, limits)
        assert done.returncode == code
        assert "--group gender" in done.said
    assert gate(rows, "--group gender", "--max-gap 5").returncode == 1
    assert gate(rows, "", "--max-gap 5 --subset female --subset male").returncode == 0
    assert gate(wide(text=PRONOUNS), "", "--max-gap 5").returncode == 0


def test_a_row_in_two_groups_counts_in_both(gate):
    is_old = chance(0.3, 4)
    answers = spoiled(is_old & (LABEL == 0) & chance(0.3, 5))
    groups = {"female": GENDER == "F", "male": GENDER == "M", "old": is_old}
    rows = wide(prod=answers, fair=answers, **{name: mask * 1 for name, mask in groups.items()})
    done = gate(
        rows.drop(columns="gender"), "--group female --group male --group old", "--max-gap 5"
    )
    false_positives = [100 * answers[mask & (LABEL == 0)].mean() for mask in groups.values()]
    assert done.returncode == 1
    assert gap_check(done)["value"] == pytest.approx(np.ptp(false_positives))


def test_a_group_without_a_class_leaves_the_gap_unmeasured(gate):
    label = np.where(GENDER == "F", 0, LABEL)
    answers = label ^ chance(0.08, 6)
    done = gate(wide(label=label, prod=answers, fair=answers), limits="--max-gap 5")
    assert (done.returncode, gap_check(done)["outcome"]) == (3, "not measured")
    assert "no example of gender=F with the label '1'" in done.said


def test_a_tiny_group_is_named_and_only_the_user_leaves_it_out(gate):
    rows = wide(gender=np.where(ROW < 3, "X", GENDER))
    done = gate(rows, limits="--max-gap 5")
    assert done.returncode == 3
    assert "Too few examples to judge: gender=X (n = 3)" in gap_check(done)["reason"]
    done = gate(rows, limits="--max-gap 5 --subset gender=F --subset gender=M")
    assert done.returncode == 0
    assert "gender=X (n = 3)" in done.said
    assert "The gaps are between gender=F, gender=M." in done.said
    assert "On gap rows, n is the size of the smallest group compared." in done.said


def test_a_group_that_is_spelt_in_several_ways_cannot_hide_a_gap(gate):
    full_width = "".join(chr(ord(letter) + 0xFEE0) for letter in "Male")
    spelt = np.where(GENDER == "F", "Female", np.array(["Male", "Male.", full_width])[ROW % 3])
    done = gate(wide(gender=spelt), limits="--max-gap 5")
    assert (done.returncode, gap_check(done)["groups"]) == (0, "gender=Female, gender=Male")
