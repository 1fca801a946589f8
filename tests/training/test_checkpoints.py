"""Checkpoints that would give wrong numbers are refused, and ordinary ones load."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from debias_impact.errors import InputError
from debias_impact.predictors.checkpoint import Checkpoint
from debias_impact.training.classifier import Classifier
from debias_impact.training.loading import load_config, load_for_training
from debias_impact.training.models import resolve_model
from tests.models import decoder_tokenizer, save_random, small_config

ROWS = pd.DataFrame({"text": ["She left.", "He said that the nurse would be late again.", "No"]})


def save(folder, config, head="SequenceClassification", extra=()):
    save_random(folder, config, f"For{head}")
    weights = load_file(folder / "model.safetensors") | {name: torch.ones(2) for name in extra}
    save_file(weights, folder / "model.safetensors")
    return str(folder)


def load_encoder(folder):
    return Checkpoint(str(folder)).encoder()


def start_training(folder):
    source = resolve_model(folder)
    return load_for_training(source, load_config(source), ["no", "yes"], 0)


@pytest.mark.parametrize(
    ("head", "changes", "cause"),
    [
        ("SequenceClassification", {"problem_type": "multi_label_classification"}, "several label"),
        ("SequenceClassification", {"problem_type": "regression"}, "regression with 3 outputs"),
        ("TokenClassification", {}, "labels each token"),
        ("MultipleChoice", {}, "chooses among"),
        ("QuestionAnswering", {}, "marks an answer"),
    ],
)
def test_a_model_that_does_not_give_one_answer_per_text_is_only_good_as_an_encoder(
    cli, tmp_path, head, changes, cause
):
    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    folder = save(tmp_path / "model", small_config("bert", id2label=labels, **changes), head)
    ROWS.assign(label=list(labels.values())).to_csv(tmp_path / "dev.csv")
    data = ["--eval", tmp_path / "dev.csv", "--text", "text", "--label", "label"]
    for command in (
        ["compare", folder, folder, *data, "--out", tmp_path / "out"],
        ["bias", folder, "--test", "nli", "--templates", "builtin"],
    ):
        done = cli(*command)
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert start_training(folder).config.problem_type == "single_label_classification"
    load_encoder(folder)


@pytest.mark.parametrize(
    "weight",
    [
        "bert.encoder.layer.0.output.adapters.fair.down.weight",
        "bert.encoder.layer.0.attention.self.query.lora_A.default.weight",
        "bert.encoder.layer.3.output.dense.bias",
        "prefix_encoder.embedding.weight",
    ],
)
@pytest.mark.parametrize("load", [Classifier.load, start_training, load_encoder])
def test_weights_that_the_class_does_not_use_are_named(tmp_path, load, weight):
    folder = save(tmp_path, small_config("bert"), extra=[weight])
    with pytest.raises(InputError, match=f"does not use .*{weight.removeprefix('bert.')}"):
        load(folder)


def test_a_deeper_task_head_matters_only_where_the_head_is_kept(tmp_path):
    folder = save(tmp_path, small_config("bert"), extra=["pre_classifier.weight"])
    with pytest.raises(InputError, match=r"pre_classifier\.weight"):
        Classifier.load(folder)
    start_training(folder)


def test_a_pooler_a_pretraining_head_and_old_buffers_change_nothing(tmp_path):
    leftovers = ["roberta.pooler.dense.bias", "lm_head.bias", "roberta.embeddings.position_ids"]
    plain = Classifier.load(save(tmp_path / "plain", small_config("roberta")))
    laden = Classifier.load(save(tmp_path / "laden", small_config("roberta"), extra=leftovers))
    assert np.array_equal(plain.predict(ROWS), laden.predict(ROWS))


@pytest.mark.parametrize("architecture", ["gpt2", "llama", "opt"])
@pytest.mark.parametrize("pad_token_id", [0, 7, "last", -1, None])
def test_a_decoder_answers_the_same_in_any_batch(tmp_path, architecture, pad_token_id):
    folder = save(tmp_path, small_config(architecture))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, pad_token="!")
    tokenizer.save_pretrained(folder)
    if pad_token_id == "last":
        pad_token_id = decoder_tokenizer()(".").input_ids[0]
    config = json.loads((tmp_path / "config.json").read_text()) | {"pad_token_id": pad_token_id}
    (tmp_path / "config.json").write_text(json.dumps(config))
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        alone = [stock(**tokenizer(text, return_tensors="pt")).logits for text in ROWS["text"]]
    expected = torch.cat(alone).softmax(-1)
    assert np.allclose(Classifier.load(folder).predict(ROWS), expected, atol=1e-5)
