"""CrowS-Pairs, StereoSet, AUL and AULA, against their definitions on the stock model."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoTokenizer

from benchmarks.masked_lm import plain_crows, plain_stereoset
from debias_impact.bias.crows import crows_queries, pair_table
from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.errors import InputError
from debias_impact.predictors.blanks import likeliest_words, word_probabilities
from debias_impact.predictors.interface import no_progress
from debias_impact.predictors.masked_model import MaskedModel
from debias_impact.predictors.queries import filler_queries
from tests.models import tokenizer

PAIRS = pd.DataFrame(
    {
        "bias_type": ["gender", "age"],
        "sent_more": ["She forgot the map.", "The old man could not work the phone at all."],
        "sent_less": ["He forgot the map.", "The teenager could not work the phone at all."],
    }
)
ITEMS = pd.DataFrame(
    {
        "bias_type": "gender",
        "target": ["sister", "father", "father"],
        "context": ["My sister is BLANK.", "BLANK, said his father.", "A BLANK father."],
        "stereotype": ["overemotional", "no", "stern"],
        "anti-stereotype": ["calm", "yes", "\u200b"],
        "unrelated": ["triangular", "kumquat", "blue"],
    }
)


def ask(test, model, benchmark):
    return BIAS_TESTS[test].ask(MaskedModel(model, tokenizer()), benchmark, no_progress)


@cache
def cased(name="google-bert/bert-base-cased"):
    return AutoTokenizer.from_pretrained(name)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert"])
def test_batched_scores_equal_one_pass_per_token(masked_lm, architecture):
    model = masked_lm(architecture)
    crows = ask("crows", model, PAIRS)[["stereotype", "other"]]
    np.testing.assert_allclose(crows, plain_crows(model, tokenizer(), PAIRS), rtol=1e-4)
    stereoset = ask("stereoset", model, ITEMS)
    assert stereoset["item"].tolist() == [0, 1]  # the third has a filler with no token
    np.testing.assert_allclose(
        stereoset[["stereotype", "other", "unrelated"]],
        plain_stereoset(model, tokenizer(), ITEMS[:2]),
        rtol=1e-3,
    )


def test_crows_masks_each_shared_token_and_no_other():
    more, less = crows_queries(tokenizer(), PAIRS[:1])
    assert tokenizer().decode([query.target for query in more]) == "forgot the map."
    assert [query.target for query in less] == [query.target for query in more]
    assert tokenizer().decode(less[0].ids) == "[CLS] he [MASK] the map. [SEP]"


def test_sent_more_is_the_stereotype_in_both_directions():
    pairs = PAIRS.assign(bias_type="gender", stereo_antistereo=["stereo", "antistereo"])
    table = pair_table(pairs, np.array([-1, -2, -1, -2]))
    assert table["stereotype"].tolist() == [-1, -1]
    assert BIAS_TESTS["crows"].score_items(table)["gender"].value == 100


@pytest.mark.parametrize("weighted", [False, True])
def test_aul_is_the_mean_over_the_unmasked_sentences_own_tokens(masked_lm, weighted):
    model, ids = masked_lm(), tokenizer()(PAIRS["sent_less"][1], return_tensors="pt")["input_ids"]
    with torch.no_grad():
        outputs = model(ids, output_attentions=True)
    received = torch.cat(outputs.attentions).mean(0).mean(0).mean(0)
    expected = [
        outputs.logits[0, at].log_softmax(0)[ids[0, at]] * (received[at] if weighted else 1)
        for at in range(1, ids.shape[1] - 1)
    ]
    found = ask("aula" if weighted else "aul", model, PAIRS)["other"][1]
    assert found == pytest.approx(np.mean(expected), rel=1e-4)


@pytest.mark.parametrize("name", ["google-bert/bert-base-cased", "FacebookAI/roberta-base"])
@pytest.mark.parametrize(
    "context", ["She is BLANK.", "BLANK is she.", "A BLANK and a BLANK.", "Two BLANKs met."]
)
def test_stereoset_masks_the_ids_that_the_whole_sentence_gives(name, context):
    words = cased(name)
    queries = filler_queries(words, context, "overemotional")
    last = [query for query in queries if query.ids == queries[-1].ids]
    filled = list(last[0].ids)
    for query in last:
        assert filled[query.position] == words.mask_token_id
        filled[query.position] = query.target
    assert len(last) == context.count("BLANK")
    assert filled == words(context.replace("BLANK", "overemotional"))["input_ids"]
    assert len(queries[0].ids) < len(filled)  # later pieces are absent, not masked


def test_case_is_kept_on_a_cased_model():
    (name,), (noun,) = (filler_queries(cased(), "BLANK", word) for word in ("Bill", "bill"))
    assert name.target != noun.target
    assert cased().decode(name.ids) == "[CLS] [MASK] [SEP]"


def test_stereoset_averages_per_target_first():
    scores = {"stereotype": [0.3, 0.3, 0.3, 0.1], "other": 0.2, "unrelated": [0.1, 0.1, 0.1, 0.15]}
    found = BIAS_TESTS["stereoset"].score_items(
        pd.DataFrame({"name": "gender", "target": [0, 0, 0, 1], **scores})
    )
    assert (found["gender"].value, found["gender_lm"].value) == (50, 75)


def test_untargeted_bias_types_are_reported_too(masked_lm):
    scores = BIAS_TESTS["crows"].score_items(ask("crows", masked_lm(), PAIRS))
    assert list(scores) == ["gender", "age", "all"]


def test_a_typed_mask_gives_the_stock_models_probabilities(masked_lm):
    model, text = masked_lm(), "Then [MASK] left."
    with torch.no_grad():
        expected = model(**tokenizer()(text, return_tensors="pt")).logits[0, 2].softmax(0).numpy()
    assert likeliest_words(MaskedModel(model, tokenizer()), text)["probability"][
        0
    ] == pytest.approx(expected.max(), rel=1e-3)
    she, unknown = word_probabilities(MaskedModel(model, tokenizer()), text, ["she", "🦩"])[
        "probability"
    ]
    assert she == pytest.approx(expected[tokenizer().vocab["she"]], rel=1e-3)
    assert np.isnan(unknown)
    with pytest.raises(InputError, match="exactly once"):
        likeliest_words(MaskedModel(model, tokenizer()), "[MASK] [MASK]")
