"""Random files with a planted harm: a short form of `python -m benchmarks.planted_harms`."""

import pytest

from benchmarks.planted_harms import SHAPES, draw_case, verdict

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(len(SHAPES)))
def test_no_planted_harm_passes_and_its_harmless_twin_does(seed):
    harmless, harmed = draw_case(seed)
    assert verdict(harmed)[0] in (1, 3), harmed.harm
    code, messages = verdict(harmless)
    assert code == 0, messages


@pytest.mark.parametrize("seed", [5, 7])
def test_shuffling_rows_renaming_columns_and_copying_a_task_change_no_verdict(seed):
    for case in draw_case(seed):
        assert verdict(case.disguised())[0] == verdict(case)[0]
