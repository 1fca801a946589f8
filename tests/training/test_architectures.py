"""Models beyond BERT train, and answer as transformers does on one text at a time."""

import io

import numpy as np
import pandas as pd
import pytest
import sentencepiece
import torch
import transformers

from debias_impact.corpus.sample import sample_task
from debias_impact.errors import InputError
from debias_impact.methods.base import Method
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.training.classifier import Classifier
from debias_impact.training.decoder import PACKING_FAMILIES, can_pack_rows
from debias_impact.training.loading import check_trainable, longest_input, usable_precision
from debias_impact.training.models import resolve_model
from tests.models import DECODERS, new_run, save_random, small_config, task_of, tokenizer

TEXTS = sample_task("sample-sentiment").train["text"]
ROWS = pd.DataFrame({"text": [" ".join(TEXTS[row : row + row % 4]) + "No" for row in range(24)]})
ENCODERS = ("albert", "deberta", "deberta-v2", "mpnet", "xlnet")


def one_at_a_time(folder, rows, **options):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    encode = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = [encode(text, truncation=True, return_tensors="pt") for text in rows["text"]]
    return model, [model(**row, **options) for row in inputs]


@pytest.mark.parametrize("architecture", [*DECODERS, *ENCODERS])
@pytest.mark.slow
def test_it_trains_in_bfloat16_and_its_checkpoint_answers_the_same(tmp_path, architecture):
    config = small_config(architecture, num_hidden_layers=1)
    folder = save_random(tmp_path / "pretrained", config, head="")
    check_trainable(resolve_model(folder), 128)
    run = new_run(task_of(ROWS["text"]), model=folder, epochs=12, learning_rate=5e-3)
    run.precision = usable_precision(config, torch.bfloat16)
    fine_tune(Method(), run)
    assert run.report["loss_last_epoch"] < run.report["loss_first_epoch"]
    run.classifier.save(tmp_path / "kept")
    with torch.no_grad():
        _, outputs = one_at_a_time(tmp_path / "kept", ROWS)
    expected = torch.cat([output.logits for output in outputs]).softmax(-1)
    assert np.allclose(run.classifier.predict(ROWS), expected, atol=1e-4)
    assert np.allclose(Classifier.load(tmp_path / "kept").predict(ROWS), expected, atol=1e-4)


@pytest.mark.parametrize("architecture", ["bart", "convbert", "fnet"])
def test_a_checkpoint_answers_the_same_in_any_batch(tmp_path, architecture):
    classifier = Classifier.load(save_random(tmp_path, small_config(architecture)))
    alone = [classifier.predict(ROWS[row : row + 1]) for row in range(len(ROWS))]
    assert np.allclose(classifier.predict(ROWS), np.concatenate(alone), atol=1e-5)


@pytest.mark.parametrize("architecture", PACKING_FAMILIES)
def test_packed_rows_give_the_states_and_gradients_of_single_texts(tmp_path, architecture):
    folder = save_random(tmp_path, small_config(architecture, pad_token_id=0))
    stock, outputs = one_at_a_time(folder, ROWS, output_hidden_states=True)
    sum(output.logits.square().sum() for output in outputs).backward()
    classifier = Classifier.load(folder)
    packed = classifier.forward(classifier.batch(ROWS), token_states=True)
    assert can_pack_rows(classifier.model.base_model)
    packed.logits.square().sum().backward()
    for layer, states in enumerate(packed.token_states):
        expected = torch.cat([output.hidden_states[layer][0] for output in outputs])
        torch.testing.assert_close(states, expected, atol=1e-4, rtol=1e-4)
    for ours, theirs in zip(classifier.model.parameters(), stock.parameters(), strict=True):
        torch.testing.assert_close(ours.grad.to_dense(), theirs.grad, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_the_cpu_kernels_give_the_stock_gradients_in_bfloat16(tmp_path, architecture):
    config = small_config(architecture, initializer_range=0.1)
    classifier = Classifier.load(save_random(tmp_path, config))
    batch, weights = classifier.batch(ROWS), list(classifier.model.parameters())

    def gradient(forward, precision):
        with classifier.mode(training=False, precision=precision), torch.enable_grad():
            parts = torch.autograd.grad(forward(batch).logits.sum(), weights)
        return torch.cat([part.to_dense().flatten() for part in parts])

    expected = gradient(classifier.stock_forward, torch.float32)
    assert (gradient(classifier.forward, torch.bfloat16) - expected).norm() < 0.03 * expected.norm()


def test_a_methods_hook_on_a_decoder_sees_one_text_per_row(tmp_path):
    classifier = Classifier.load(save_random(tmp_path, small_config("gpt2")))
    plain, seen = classifier.forward(classifier.batch(ROWS)).logits, []
    classifier.model.transformer.h[0].mlp.register_forward_hook(lambda *call: seen.append(call[2]))
    torch.testing.assert_close(classifier.forward(classifier.batch(ROWS)).logits, plain)
    assert len(seen[0]) == len(ROWS)
    classifier.model.register_forward_hook(lambda *call: call[2].logits.zero_() is None or None)
    assert not classifier.forward(classifier.batch(ROWS)).logits.any()


@pytest.mark.parametrize("architecture", ["bert", "roberta", "mpnet", "albert", "gpt2"])
def test_the_longest_input_is_the_longest_that_works(architecture):
    config = small_config(architecture, max_position_embeddings=40)
    model, longest = transformers.AutoModel.from_config(config), longest_input(config, tokenizer())
    model(input_ids=torch.full((1, longest), 9))
    with pytest.raises((IndexError, RuntimeError)):
        model(input_ids=torch.full((1, longest + 1), 9))


def test_a_tokenizer_that_is_only_a_sentencepiece_model_loads(tmp_path):
    config = small_config("deberta-v2")
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=pieces,
        vocab_size=120,
        user_defined_symbols="[PAD],[CLS],[SEP],[UNK],[MASK]",
        num_threads=1,
        minloglevel=2,
    )
    (tmp_path / "spm.model").write_bytes(pieces.getvalue())
    classifier = Classifier.load(tmp_path)
    text, encode = TEXTS[0], classifier.texts.tokenizer
    assert encode.decode(encode(text).input_ids, skip_special_tokens=True) == text
    assert classifier.predict(ROWS).shape == (len(ROWS), 2)


def test_a_model_saved_in_bfloat16_counts_at_the_size_that_it_is_trained_in(tmp_path):
    full = resolve_model(save_random(tmp_path, small_config("llama"))).weight_bytes
    Classifier.load(tmp_path).model.bfloat16().save_pretrained(tmp_path)
    assert resolve_model(str(tmp_path)).weight_bytes == pytest.approx(full, rel=0.02)


def test_an_encoder_decoder_is_refused(tmp_path):
    config = transformers.T5Config(d_model=8, d_ff=8, num_layers=1, vocab_size=100)
    with pytest.raises(InputError, match="is a t5 model"):
        check_trainable(resolve_model(save_random(tmp_path, config, head="")), 128)
