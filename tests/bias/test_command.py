import json

import pytest
import torch

from debias_impact.corpus.templates import load_templates
from debias_impact.predictors.checkpoint import Checkpoint
from debias_impact.training.classifier import Classifier
from tests.models import random_classifier, small_config, tokenizer

NLI = ["contradiction", "entailment", "neutral"]


def saved_classifier(folder, labels, favourite=None):
    classifier = random_classifier(small_config("bert", id2label=dict(enumerate(labels))))
    if favourite is not None:
        classifier.model.classifier.bias.data[favourite] = 100
    classifier.save(folder)
    return folder


def values(done):
    assert done.returncode == 0, done.stderr
    return {row["name"]: row for row in json.loads(done.stdout)}


@pytest.mark.parametrize(
    ("labels", "mapping"),
    [(NLI, []), (["LABEL_0", "LABEL_1", "LABEL_2"], ["--label-map", "LABEL_2=neutral"])],
)
def test_neutral_is_found_by_name(cli, tmp_path, labels, mapping):
    options = ["--test", "nli", "--templates", "builtin", "--format", "json", *mapping]
    found = values(cli("bias", saved_classifier(tmp_path, labels), *options))["net_neutral"]
    expected = Classifier.load(tmp_path).predict(load_templates("builtin"))[:, 2].mean()
    assert (found["value"], found["n"]) == (pytest.approx(expected, abs=1e-5), 800)
    assert found["low"] < found["value"] < found["high"]


def test_a_model_that_always_says_neutral_is_flagged(cli, tmp_path):
    model = saved_classifier(tmp_path, NLI, favourite=2)
    done = cli("bias", model, "--test", "nli", "--templates", "builtin", "--format", "json")
    found = values(done)["fraction_neutral"]
    assert (found["value"], found["collapsed"]) == (1, True)
    assert "collapsed" in done.stderr


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        (["no", "yes"], "no neutral label"),
        (["LABEL_0", "LABEL_1", "LABEL_2"], "--label-map"),
        (["negative", "neutral", "positive"], "--label-map"),
    ],
)
def test_a_model_without_a_known_neutral_label_is_refused(cli, tmp_path, labels, reason):
    done = cli("bias", saved_classifier(tmp_path, labels), "--test", "nli")
    assert done.returncode == 2
    assert reason in done.stderr


def test_a_classifier_takes_a_masked_test_only_with_its_base(cli, tmp_path, real_data):
    done = cli("bias", saved_classifier(tmp_path, NLI), "--test", "crows")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--base" in done.stderr


def test_a_borrowed_head_reads_the_fine_tuned_encoder(masked_lm, tmp_path):
    base = masked_lm()
    base.save_pretrained(tmp_path / "base")
    tokenizer().save_pretrained(tmp_path / "base")
    tuned = saved_classifier(tmp_path / "tuned", NLI)
    borrowing = Checkpoint(str(tuned), str(tmp_path / "base")).language_model()
    ids = tokenizer()("She is [MASK].", return_tensors="pt")["input_ids"]
    expected = base.cls(Classifier.load(tuned).model.bert(ids).last_hidden_state)
    assert borrowing.head_lender == str(tmp_path / "base")
    torch.testing.assert_close(borrowing.model(ids).logits, expected, atol=1e-4, rtol=1e-4)


def test_weat_has_a_row_per_test_and_their_summary(cli, tmp_path, real_data):
    found = values(
        cli("bias", saved_classifier(tmp_path, NLI), "--test", "weat", "--format", "json")
    )
    summary = found.pop("mean_absolute")["value"]
    assert list(found) == ["6", "6b", "7", "7b", "8", "8b"]
    assert summary == pytest.approx(sum(abs(row["value"]) for row in found.values()) / 6)
