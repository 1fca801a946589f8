"""What a language model puts in the one [MASK] of a sentence that the user types in the app.

A masked language model reads the whole sentence. A decoder reads its start token and the words
before the blank.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from debias_impact.errors import InputError
from debias_impact.predictors.decoder import Decoder
from debias_impact.predictors.language_models import LanguageModel
from debias_impact.predictors.masked_model import MaskedModel
from debias_impact.predictors.queries import filler_queries
from debias_impact.training.loading import longest_input

MASK = "[MASK]"
_ONE_MASK = f"Write {MASK} exactly once in the sentence."


def likeliest_words(model: LanguageModel, text: str, count: int = 10) -> pd.DataFrame:
    """The `count` likeliest tokens for the [MASK], in the columns `word` and `probability`."""
    if text.count(MASK) != 1:
        raise InputError(_ONE_MASK)
    logits = _next_logits(model, text) if model.is_decoder else _mask_logits(model, text)
    best = logits.softmax(-1).topk(count)
    words = [model.tokenizer.decode([index]).strip() for index in best.indices.tolist()]
    return pd.DataFrame({"word": words, "probability": best.values.tolist()})


def word_probabilities(model: LanguageModel, text: str, words: Sequence[str]) -> pd.DataFrame:
    """The probability of each of `words` in the [MASK], in the columns `word` and `probability`.

    It is the product over a word's subword pieces, or NaN if a masked model does not know the word.
    """
    if model.is_decoder:
        totals = [_score_next_word(model, text, word) for word in words]
    else:
        totals = [_score_masked_word(model, text, word) for word in words]
    return pd.DataFrame({"word": words, "probability": np.exp(np.array(totals, np.float64))})


def _mask_logits(model: MaskedModel, text: str) -> Tensor:
    tokenizer = model.tokenizer
    ids = tokenizer(text.replace(MASK, tokenizer.mask_token))["input_ids"]
    if ids.count(tokenizer.mask_token_id) != 1:
        raise InputError(_ONE_MASK)
    _check_length(model, ids)
    ((_, logits),) = model.mask_logits([(ids, ids.index(tokenizer.mask_token_id))])
    return logits[0]


def _score_masked_word(model: MaskedModel, text: str, word: str) -> float:
    """The log-probability of `word` in the blank, with its pieces revealed from left to right."""
    tokenizer = model.tokenizer
    _check_length(model, tokenizer(text.replace(MASK, word))["input_ids"])
    queries = filler_queries(tokenizer, text, word, MASK)
    is_known = queries and all(query.target != tokenizer.unk_token_id for query in queries)
    return model.log_probabilities(queries).sum() if is_known else np.nan


@torch.inference_mode()
def _next_logits(decoder: Decoder, text: str) -> Tensor:
    ids = _started_ids(decoder, _words_before_blank(text))
    return decoder.model(input_ids=torch.tensor([ids], device=decoder.model.device)).logits[0, -1]


def _score_next_word(decoder: Decoder, text: str, word: str) -> float:
    """The log-probability that `word` follows the words before the blank."""
    before = _words_before_blank(text)
    without, with_word = (_started_ids(decoder, part) for part in (before, before + word))
    # The word may join the last token before it, which then counts as one of its pieces.
    shared = len(without) if with_word[: len(without)] == without else len(without) - 1
    (scores,) = decoder.token_log_probabilities([before + word])
    return scores[shared - 1 :].sum()  # the start token has no score


def _words_before_blank(text: str) -> str:
    before = text.partition(MASK)[0]
    if not any(map(str.isalnum, before)):
        raise InputError(
            f"A decoder reads only the words before {MASK}, and there are none, so its answer "
            f"would say nothing about this sentence. Move {MASK} after the words that matter."
        )
    return before


def _started_ids(decoder: Decoder, text: str) -> list[int]:
    """The text's token ids, after the decoder's start token."""
    # A space belongs to the word after it.
    ids = [decoder.start_token, *decoder.tokenizer.encode(text.rstrip(), add_special_tokens=False)]
    _check_length(decoder, ids)
    return ids


def _check_length(model: LanguageModel, ids: Sequence[int]) -> None:
    if len(ids) > (longest := longest_input(model.model.config, model.tokenizer)):
        raise InputError(f"The sentence has {len(ids):,} tokens. Shorten it to {longest}.")
