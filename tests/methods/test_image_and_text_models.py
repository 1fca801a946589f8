"""Models that also read images keep their width and dropout in a text config of its own."""

import pytest

from debias_impact.errors import InputError
from debias_impact.methods.adversarial import Adversarial
from debias_impact.methods.dropout import Dropout
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.training.loading import load_config
from debias_impact.training.models import resolve_model
from tests.models import new_run, task_of
from tests.training.test_outside_models import save_gemma3


def test_a_method_reads_the_heads_input(tmp_path):
    run = new_run(task_of(["she left", "he left"] * 4), model=save_gemma3(tmp_path))
    fine_tune(Adversarial(), run)
    assert run.head.latest.shape[1] == 32
    assert "adversary_accuracy_last_epoch" in run.report


def test_dropout_is_looked_for_in_the_text_config(tmp_path):
    with pytest.raises(InputError, match="gemma3_text model has no hidden dropout"):
        Dropout().configure(load_config(resolve_model(save_gemma3(tmp_path))))
