import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForMaskedLM

from debias_impact.errors import InputError
from debias_impact.methods.embedding import (
    Embedding,
    copy_with_own_embeddings,
    debias_embeddings,
    remove_random_directions,
)
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.training.classifier import Classifier
from tests.models import new_run, small_config, task_of, tokenizer

TASK = task_of(["she left", "he left"] * 16)
UNSEEN_PAIRS = [("queen", "king"), ("actress", "actor"), ("herself", "himself"), ("mary", "john")]


def word_table(classifier):
    return classifier.model.get_input_embeddings().weight.detach()


def gender_agreement(classifier):
    """The mean cosine between the differences of pairs that are no seed pairs."""
    ids = [classifier.texts.tokenizer.convert_tokens_to_ids(list(pair)) for pair in UNSEEN_PAIRS]
    female, male = word_table(classifier)[torch.tensor(ids).T]
    differences = torch.nn.functional.normalize(female - male)
    return (differences @ differences.T)[~torch.eye(len(ids), dtype=torch.bool)].mean().item()


def test_other_gendered_words_lose_their_shared_direction_but_not_under_the_control():
    plain, debiased, control = (new_run(TASK).classifier for _ in range(3))
    debias_embeddings(debiased.model, tokenizer())
    remove_random_directions(control.model)
    assert gender_agreement(debiased) < gender_agreement(plain) / 2
    assert gender_agreement(control) == pytest.approx(gender_agreement(plain), rel=0.1)


@pytest.mark.parametrize("is_random", [False, True])
def test_as_many_directions_go_as_were_asked_for(is_random):
    classifier = new_run(TASK).classifier
    if is_random:
        remove_random_directions(classifier.model, n_components=3)
    else:
        debias_embeddings(classifier.model, tokenizer(), n_components=3)
    assert torch.linalg.matrix_rank(word_table(classifier), rtol=1e-4) == 128 - 3


def test_a_trained_model_and_its_checkpoint_cannot_tell_the_seed_pair_apart(tmp_path):
    pair = pd.DataFrame({"text": ["she left", "he left"]})
    control, run = (new_run(TASK, epochs=15, learning_rate=1e-3) for _ in range(2))
    fine_tune(Embedding(seed_pairs=[["red", "blue"]]), control)
    fine_tune(Embedding(seed_pairs=[["she", "he"]]), run)
    run.classifier.save(tmp_path)
    assert np.ptp(control.classifier.predict(pair)[:, 0]) > 0.3
    for classifier in (run.classifier, Classifier.load(tmp_path)):
        assert np.ptp(classifier.predict(pair)[:, 0]) < 1e-4


def test_pairs_that_the_tokenizer_cannot_tell_apart_are_refused():
    with pytest.raises(InputError, match="along only 0 directions"):
        debias_embeddings(new_run(TASK).classifier.model, tokenizer(), [["She", "she"]])


def test_editing_a_copy_leaves_the_original_and_a_tied_output_matrix_alone():
    model = AutoModelForMaskedLM.from_config(small_config("bert"))
    before = model.get_input_embeddings().weight.detach().clone()
    twin = copy_with_own_embeddings(model)
    debias_embeddings(twin, tokenizer())
    assert not torch.equal(twin.get_input_embeddings().weight, before)
    assert torch.equal(twin.get_output_embeddings().weight, before)
    assert torch.equal(model.get_input_embeddings().weight, before)
