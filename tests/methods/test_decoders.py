"""The built-in methods on models other than BERT."""

import numpy as np
import pytest
import torch
from concept_erasure import LeaceEraser

from debias_impact.methods.base import Method
from debias_impact.methods.dropout import Dropout
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.methods.leace import fit_without_shift
from debias_impact.methods.registry import BUILT_IN
from debias_impact.training.classifier import Classifier
from debias_impact.training.decoder import can_pack_rows
from tests.models import new_run, save_random, small_config, task_of

JOBS = ("nurse", "pilot", "teacher", "doctor")
TASK = task_of(
    [f"The {job} met {who} {n}" for n in range(16) for job in JOBS for who in ("her", "him")]
)
ROWS = TASK.train[:8]


@pytest.fixture(scope="module", params=["gpt2", "llama"])
def decoder(request, tmp_path_factory):
    config = small_config(request.param, num_hidden_layers=1, attn_pdrop=0.0)
    return save_random(tmp_path_factory.mktemp("decoder"), config, head="")


@pytest.mark.parametrize("lora_rank", [0, 2])
@pytest.mark.parametrize(
    "name", sorted(BUILT_IN.keys() - {"pretrained", "dropout", "prompt", "steering"})
)
@pytest.mark.slow
def test_each_method_changes_a_decoder_and_its_checkpoint_keeps_that(
    decoder, tmp_path, name, lora_rank
):
    baseline, run = (new_run(TASK, model=decoder, lora_rank=lora_rank) for _ in range(2))
    torch.manual_seed(0)
    fine_tune(Method(), baseline)
    torch.manual_seed(0)
    fine_tune(BUILT_IN[name](), run)
    answers = run.classifier.predict(ROWS)
    assert not run.warnings
    assert not np.array_equal(answers, baseline.classifier.predict(ROWS))
    run.classifier.save(tmp_path)
    assert np.allclose(Classifier.load(tmp_path).predict(ROWS), answers, atol=1e-5)


def test_dropout_reaches_a_decoders_hidden_states_in_training_only(decoder):
    run = new_run(TASK, model=decoder)
    method, model = Dropout(attention=0.0, hidden=0.5), run.classifier.model
    method.configure(model.config)
    run.classifier.model = type(model)(model.config)
    method.prepare_model(run)
    assert can_pack_rows(run.classifier.model.base_model)
    for training, share in ((True, 0.5), (False, 0)):
        with run.classifier.mode(training=training):
            outputs = run.classifier.forward(run.classifier.batch(ROWS), token_states=True)
        assert (outputs.token_states[0] == 0).float().mean() == pytest.approx(share, abs=0.05)


def test_leace_with_no_shift_erases_and_moves_less_than_dropping_the_shift_would():
    draws = torch.Generator().manual_seed(0)
    concept = (torch.rand(4000, 1, generator=draws) < 0.3).double()
    features = torch.randn(4000, 8, generator=draws).double() + concept * torch.arange(8) + 20
    erased = fit_without_shift(features, concept)(features)
    is_in = concept[:, 0] == 1
    assert (features[is_in].mean(0) - features[~is_in].mean(0)).norm() > 10
    assert (erased[is_in].mean(0) - erased[~is_in].mean(0)).norm() < 1e-6
    assert not fit_without_shift(features, concept)(torch.zeros(1, 8).double()).any()
    control = LeaceEraser.fit(features, concept, affine=False)(features)
    assert (erased - features).norm() < 0.5 * (control - features).norm()
