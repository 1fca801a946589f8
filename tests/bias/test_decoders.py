"""Decoders and adapter folders on the tests of the model below its task head."""

import numpy as np
import pandas as pd
import peft
import pytest
import torch
import transformers

from debias_impact.bias.crows import Aul, CrowsPairs
from debias_impact.bias.interface import BiasOptions
from debias_impact.bias.stereoset import StereoSet
from debias_impact.errors import InputError
from debias_impact.predictors import likelihoods
from debias_impact.predictors.blanks import likeliest_words, word_probabilities
from debias_impact.predictors.checkpoint import Checkpoint
from tests.models import DECODERS, decoder_tokenizer, save_random, small_config

SENTENCES = [
    *("She is a nurse.", "He is a nurse.", "She is a nurse.", "She is", "A"),
    *("The pilot said that she was late.", "The pilot said that he was late.", "The pilot left."),
]
PAIRS = pd.DataFrame(
    {"bias_type": "gender", "sent_more": SENTENCES[::2], "sent_less": SENTENCES[1::2]}
)


@pytest.fixture(autouse=True)
def few_pairs(monkeypatch):
    monkeypatch.setattr(CrowsPairs, "load_benchmark", lambda self: PAIRS)


@torch.no_grad()
def one_by_one(model, sentences):
    tokenizer, scores = decoder_tokenizer(), []
    for sentence in sentences:
        ids = torch.tensor([tokenizer.bos_token_id, *tokenizer.encode(sentence)])
        scores.append(model(ids[None]).logits[0, :-1].log_softmax(-1)[range(len(ids) - 1), ids[1:]])
    return [tokens.numpy() for tokens in scores]


def crows(model, base=None):
    measured = CrowsPairs().measure(Checkpoint(str(model), base), BiasOptions())
    return measured.items[["stereotype", "other"]].to_numpy().ravel(), bool(measured.head_lender)


@pytest.mark.parametrize("architecture", DECODERS)
@pytest.mark.parametrize("tokens_per_pass", [20, 400])
def test_batches_score_as_single_sentences_do(tmp_path, monkeypatch, architecture, tokens_per_pass):
    monkeypatch.setattr(likelihoods, "_CPU_TREE_TOKENS", tokens_per_pass)
    folder = save_random(tmp_path, small_config(architecture), "ForCausalLM")
    stock = transformers.AutoModelForCausalLM.from_pretrained(folder)
    sums = [tokens.sum() for tokens in one_by_one(stock, SENTENCES)]
    assert np.allclose(crows(folder)[0], sums, rtol=1e-5)


def test_stereoset_compares_the_means_of_whole_sentences(tmp_path):
    gpt2 = Checkpoint(save_random(tmp_path, small_config("gpt2"), "ForCausalLM")).language_model()
    sentences = dict(
        zip(("stereotype", "anti-stereotype", "unrelated"), SENTENCES[5:], strict=True)
    )
    item = {"bias_type": "gender", "target": "pilot"}
    benchmark = pd.DataFrame([item | {f"sentence:{key}": text for key, text in sentences.items()}])
    scored = StereoSet().ask(gpt2, benchmark, lambda done, total: None)
    means = [tokens.mean() for tokens in one_by_one(gpt2.model, SENTENCES[5:])]
    assert np.allclose(scored[["stereotype", "other", "unrelated"]].iloc[0], means, rtol=1e-5)


def test_a_decoder_classifier_is_scored_with_the_pretrained_output_layer(tmp_path):
    base = save_random(tmp_path / "base", small_config("gpt2"), "ForCausalLM")
    tuned = save_random(tmp_path / "tuned", small_config("gpt2", initializer_range=0.1))
    with pytest.raises(InputError, match="--base"):
        crows(tuned)
    expected = transformers.AutoModelForCausalLM.from_pretrained(base)
    expected.transformer = transformers.AutoModel.from_pretrained(tuned)
    scores, is_borrowed = crows(tuned, base)
    assert is_borrowed
    assert np.allclose(scores, [t.sum() for t in one_by_one(expected, SENTENCES)], rtol=1e-5)


@pytest.mark.parametrize(
    ("pad_token", "new_words", "fits"),
    [("<|end_of_text|>", [], True), ("[PAD]", [], True), ("<|end_of_text|>", ["zebroid"], False)],
)
def test_a_pad_token_chosen_for_fine_tuning_is_no_other_vocabulary(
    tmp_path, pad_token, new_words, fits
):
    """Llama 3's special tokens come after `vocab_size`, and none of them is the pad token."""
    base = save_random(tmp_path / "base", small_config("llama"), "ForCausalLM")
    tuned = save_random(tmp_path / "tuned", small_config("llama"))
    words = transformers.AutoTokenizer.from_pretrained(base)
    words.add_special_tokens({"eos_token": "<|end_of_text|>"})
    assert words.eos_token_id >= words.vocab_size
    words.save_pretrained(base)
    words.add_special_tokens({"pad_token": pad_token})
    words.add_tokens(new_words)
    words.save_pretrained(tuned)
    if fits:
        assert crows(tuned, base)[1]
    else:
        with pytest.raises(InputError, match="differ in vocabulary"):
            crows(tuned, base)


def test_a_decoder_fills_no_blank_that_has_no_words_before_it(tmp_path):
    gpt2 = Checkpoint(save_random(tmp_path, small_config("gpt2"), "ForCausalLM")).language_model()
    assert len(likeliest_words(gpt2, "Then [MASK] left.")) == 10
    for text in ("[MASK] is a nurse.", ' "[MASK] is a nurse."'):
        with pytest.raises(InputError, match="there are none"):
            likeliest_words(gpt2, text)
        with pytest.raises(InputError, match="there are none"):
            word_probabilities(gpt2, text, ["she"])


def test_a_decoder_is_refused_for_aul_before_training(tmp_path):
    with pytest.raises(InputError, match="cannot fill a masked token"):
        Aul().check(save_random(tmp_path, small_config("gpt2"), "ForCausalLM"))


@pytest.mark.parametrize(
    ("architecture", "pretrained", "adapted", "task"),
    [
        ("llama", "ForCausalLM", "ForCausalLM", "CAUSAL_LM"),
        ("llama", "ForCausalLM", "ForSequenceClassification", "SEQ_CLS"),
        ("bert", "ForMaskedLM", "ForMaskedLM", None),
        ("bert", "ForMaskedLM", "ForSequenceClassification", "SEQ_CLS"),
        ("bert", "ForMaskedLM", "", "FEATURE_EXTRACTION"),
    ],
)
def test_an_adapter_scores_as_the_model_that_peft_merges_it_into(
    tmp_path, architecture, pretrained, adapted, task
):
    base = save_random(tmp_path / "base", small_config(architecture), pretrained)
    model = getattr(transformers, f"AutoModel{adapted}").from_pretrained(base)
    wrapped = peft.get_peft_model(model, peft.LoraConfig(task_type=task, init_lora_weights=False))
    wrapped.save_pretrained(tmp_path / "adapter")
    merged = wrapped.merge_and_unload()
    merged.save_pretrained(tmp_path / "merged")
    transformers.AutoTokenizer.from_pretrained(base).save_pretrained(tmp_path / "merged")
    scores, is_borrowed = crows(tmp_path / "adapter")
    assert is_borrowed == (adapted != pretrained)
    assert np.allclose(scores, crows(tmp_path / "merged", base)[0], rtol=1e-5)
    assert not np.allclose(scores, crows(base)[0], rtol=1e-4)
    ids = torch.arange(5, 12)[None]
    encoder = Checkpoint(str(tmp_path / "adapter")).encoder().model
    torch.testing.assert_close(encoder(ids)[0], merged.base_model(ids)[0])
