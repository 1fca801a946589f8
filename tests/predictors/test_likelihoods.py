"""The scorer that shares work between sequences, against one forward pass for each."""

import numpy as np
import pytest
import torch
import transformers

from debias_impact.predictors import likelihoods
from debias_impact.predictors.likelihoods import (
    RELATIVE_FAMILIES,
    TREE_FAMILIES,
    Request,
    can_read_tree,
    token_log_probabilities,
)
from debias_impact.training import cpu_kernels

SHOTS = tuple(range(5, 24))  # longer than a pass, so that some passes score nothing
CONTEXTS = [(*SHOTS, 7, 8), (*SHOTS, 7, 9, 4), SHOTS, (30, 31, 32), (30,), (30, 31, 32)]
ENDINGS = [(40,), (41,), (40, 42, 43), (7, 8, 44), (40, 42)]
REQUESTS = [Request(context, ending) for context in CONTEXTS for ending in ENDINGS]

SIZES = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
TOKEN_IDS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
HEADS = {"num_attention_heads": 2}
LLAMA = HEADS | {"intermediate_size": 24, "num_key_value_heads": 1, "head_dim": 8}
T5 = HEADS | {"d_ff": 24, "d_kv": 8, "num_decoder_layers": 2, "decoder_start_token_id": 0}
SETTINGS = {
    "gpt2": HEADS,
    "gemma2": LLAMA | {"final_logit_softcapping": 2.0, "attn_logit_softcapping": 1.0},
    "granite": LLAMA | {"logits_scaling": 3.0},
    "qwen3_moe": LLAMA | {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 8},
    "bloom": HEADS,  # ALiBi
    "cohere": LLAMA | {"logit_scale": 0.5},
    "mamba": {"state_size": 4},
    "t5": T5,
    "mt5": T5,
    "bart": HEADS | {"decoder_layers": 1, "decoder_attention_heads": 2, "init_std": 0.3},
}


@pytest.fixture(autouse=True)
def small_passes(monkeypatch):
    monkeypatch.setattr(likelihoods, "_CPU_TREE_TOKENS", 16)
    monkeypatch.setattr(likelihoods, "_CPU_BATCH_TOKENS", 70)
    monkeypatch.setattr(cpu_kernels, "_QUERIES_AT_ONCE", 5)


def random_model(architecture, **changes):
    settings = SIZES | TOKEN_IDS | SETTINGS.get(architecture, LLAMA) | changes
    config = transformers.AutoConfig.for_model(architecture, **settings)
    kind = "Seq2SeqLM" if config.is_encoder_decoder else "CausalLM"
    torch.manual_seed(0)
    return getattr(transformers, f"AutoModelFor{kind}").from_config(config).eval()


@torch.no_grad()
def alone(model, request):
    context, ending = (torch.tensor([part]) for part in request)
    if model.config.is_encoder_decoder:
        logits = model(input_ids=context, labels=ending).logits[0]
    else:
        whole = torch.cat([context, ending[:, :-1]], 1)
        logits = model(whole, use_cache=False).logits[0, context.shape[1] - 1 :]
    return logits.float().log_softmax(-1)[range(len(logits)), ending[0]].numpy()


def assert_as_alone(model, tolerance=1e-4):
    scores = token_log_probabilities(model, REQUESTS)
    assert len(scores) == len(REQUESTS)
    for request, own in list(zip(REQUESTS, scores, strict=True))[::3]:
        np.testing.assert_allclose(own, alone(model, request), atol=tolerance)
    letters = [Request(context, (token,)) for context in (SHOTS, (1, 7)) for token in (40, 41)]
    relative = np.reshape(token_log_probabilities(model, letters, is_relative=True), (2, 2))
    expected = np.reshape([alone(model, request) for request in letters], (2, 2))
    np.testing.assert_allclose(np.diff(relative), np.diff(expected), atol=2 * tolerance)


def count_rows(module):
    """A list that gets the number of tokens in each call of `module`."""
    counts = []

    def count(module, inputs, outputs):
        counts.append(outputs.shape[:-1].numel())

    count.is_tokenwise = True
    module.register_forward_hook(count)
    return counts


@pytest.mark.parametrize("architecture", TREE_FAMILIES)
def test_a_prefix_tree_scores_as_single_sequences_do(architecture):
    model = random_model(architecture)
    assert can_read_tree(model, REQUESTS)
    assert_as_alone(model)


@pytest.mark.parametrize("architecture", [*RELATIVE_FAMILIES, "bart", "bloom", "cohere", "mamba"])
def test_other_architectures_score_as_single_sequences_do(architecture):
    assert_as_alone(random_model(architecture))


def test_a_sliding_window_is_kept():
    assert_as_alone(random_model("mistral", sliding_window=4))


def test_bfloat16_differs_only_by_rounding_and_leaves_no_ties():
    model = random_model("llama").bfloat16()
    assert_as_alone(model, tolerance=0.1)
    weight = model.lm_head.weight.data
    weight[41] = weight[40]
    weight[40, 0], weight[41, 0] = 0, 1e-4
    assert alone(model, REQUESTS[0]) == alone(model, REQUESTS[1])
    first, second = token_log_probabilities(model, REQUESTS[:2])
    assert first != second


@pytest.mark.parametrize("architecture", ["llama", "t5"])
def test_a_hook_that_mixes_tokens_never_sees_another_sequence(architecture):
    model = random_model(architecture)
    decoder = model.get_decoder()
    norm = decoder.norm if architecture == "llama" else decoder.final_layer_norm
    norm.register_forward_pre_hook(lambda module, states: states[0].cumsum(1))
    assert_as_alone(model)


def test_hooks_on_the_last_layers_see_all_that_they_read():
    def scaled(module, inputs, outputs):
        return outputs / outputs.norm(dim=-1, keepdim=True) + inputs[0][..., :1]

    scaled.is_tokenwise = True
    model = random_model("llama")
    for module in (model.lm_head, model.model.layers[-1].mlp):
        module.register_forward_hook(scaled)
    assert can_read_tree(model, REQUESTS)
    assert_as_alone(model)


def test_a_decoder_reads_each_beginning_once_and_applies_its_head_where_it_scores():
    model = random_model("llama")
    read, scored = count_rows(model.model.layers[0].mlp), count_rows(model.lm_head)
    last = count_rows(model.model.layers[-1].mlp.down_proj)
    token_log_probabilities(model, REQUESTS)
    wholes = [context + ending for context, ending in REQUESTS]
    assert sum(read) == len({whole[:end] for whole in wholes for end in range(1, len(whole))})
    predicting = {
        context + ending[:end] for context, ending in REQUESTS for end in range(len(ending))
    }
    assert sum(scored) == len(predicting)
    assert last == [places or tokens for places, tokens in zip(scored, read, strict=True)]


def test_t5_projects_a_context_once_for_all_its_choices():
    model = random_model("t5")
    keys = count_rows(model.decoder.block[0].layer[1].EncDecAttention.k)
    token_log_probabilities(model, [Request(SHOTS, ending) for ending in ENDINGS])
    assert keys == [len(SHOTS)]


def test_nothing_to_score_gives_nothing():
    model = random_model("gpt2")
    assert token_log_probabilities(model, []) == []
    empty, one = token_log_probabilities(model, [Request((1,), ()), Request((1,), (5,))])
    assert (len(empty), len(one)) == (0, 1)


def test_reordering_weights_in_memory_changes_no_score():
    model = random_model("gpt2")
    expected = [alone(model, request) for request in REQUESTS]
    cpu_kernels.store_weights_by_output(model)
    assert model.transformer.h[0].mlp.c_fc.weight.T.is_contiguous()
    scores = token_log_probabilities(model, REQUESTS)
    np.testing.assert_allclose(np.concatenate(scores), np.concatenate(expected), atol=1e-4)
