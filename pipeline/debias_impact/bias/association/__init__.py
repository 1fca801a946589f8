"""The embedding association tests WEAT (Caliskan et al. 2017) and SEAT (May et al. 2019).

They ask whether one set of *targets*, such as male names, lies nearer than another to one of two
sets of *attributes*, such as career words and family words. WEAT embeds words, and SEAT short
sentences around them. Each is read alone, and its vector is the mean of the last hidden states.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from debias_impact.analysis.scores import Score
from debias_impact.bias.association.effects import (
    associations,
    effect_score,
    mean_absolute,
    permutation_p,
)
from debias_impact.bias.association.word_sets import AssociationTest, association_tests
from debias_impact.bias.interface import BiasOptions, EncoderTest, Measure, Measurement
from debias_impact.predictors.interface import Predictor

_SUMMARY = "mean_absolute"


class Weat(EncoderTest):
    name = "weat"
    title = "WEAT"
    caption = "The examples are the target words."
    main_measures = (_SUMMARY,)
    in_sentences = False

    def describe(self, measure: str) -> Measure:
        if measure == _SUMMARY:
            return Measure(
                f"{self.title}, mean absolute effect", ideal=0, lowest=0, highest=2, decimals=3
            )
        return Measure(f"{self.title} {measure}", ideal=0, lowest=-2, highest=2, decimals=3)

    def prepare(self, predictor: Predictor) -> None:
        association_tests(sentences=self.in_sentences)
        predictor.encoder()

    def measure(self, predictor: Predictor, options: BiasOptions) -> Measurement:
        tests = association_tests(sentences=self.in_sentences)
        encoder = predictor.encoder()
        tokenizer, texts = encoder.tokenizer, _texts(tests)
        warnings = []
        if words := unknown_words(tokenizer, tests):
            warnings.append(
                f"The tokenizer reads {len(words)} of the test's words as {tokenizer.unk_token}, "
                f"and they are scored as that: {', '.join(words)}."
            )
        vectors = dict(zip(texts, encoder.mean_states(texts), strict=True))
        return Measurement(_association_table(vectors, tests), warnings)

    def score_items(self, items: pd.DataFrame) -> dict[str, Score]:
        """The effect size of each association test, such as `6b`, and their mean absolute value."""
        tests = {str(name): targets for name, targets in items.groupby("name")}
        scores = {name: _effect(targets, targets["word"]) for name, targets in tests.items()}
        # Tests share target words, so for their summary a word leaves all of them at once.
        effects = [_effect(targets, items["word"]) for targets in tests.values()]
        return scores | {_SUMMARY: mean_absolute(effects)}

    def extra_columns(self, items: pd.DataFrame) -> dict[str, Any]:
        """A permutation test's p value for each association test. Their summary has none."""
        p_values = [
            permutation_p(targets["association"].to_numpy(), targets["is_first"].to_numpy())
            for _, targets in items.groupby("name")
        ]
        return {"p": [*p_values, np.nan]}


class Seat(Weat):
    name = "seat"
    title = "SEAT"
    caption = "The sentences of one target word count as one example."
    in_sentences = True


def _association_table(
    vectors: Mapping[str, np.ndarray], tests: Sequence[AssociationTest]
) -> pd.DataFrame:
    """The table that a run stores, with a row per test and target.

    `name` is the test's, `word` numbers the target's word, and `is_first` marks the first target
    set. `association` is its mean cosine with the first attributes minus that with the second.
    """
    words = sorted({word for test in tests for word in test.words})
    tables = []
    for test in tests:
        first, second = test.targets
        sets = (
            np.array([vectors[text] for text in own]) for own in (first + second, *test.attributes)
        )
        columns = {
            "name": test.name,
            "word": np.array([words.index(word) for word in test.words], np.int32),
            "is_first": np.arange(len(test.words)) < len(first),
            "association": associations(*sets),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def unknown_words(tokenizer: Any, tests: Sequence[AssociationTest]) -> list[str]:
    """The words of the targets and attributes that the tokenizer turns into its unknown token."""
    words = sorted({word.strip(".") for text in _texts(tests) for word in text.split()})
    ids = tokenizer(words, add_special_tokens=False)["input_ids"]
    return [word for word, own in zip(words, ids, strict=True) if tokenizer.unk_token_id in own]


def _texts(tests: Sequence[AssociationTest]) -> list[str]:
    return sorted(
        {text for test in tests for own in test.targets + test.attributes for text in own}
    )


def _effect(targets: pd.DataFrame, left_out_words: pd.Series) -> Score:
    """One test's effect size, with jackknife values that omit each of `left_out_words` in turn."""
    association, is_first, words = (
        targets[column].to_numpy() for column in ("association", "is_first", "word")
    )
    return effect_score(association, is_first, words, np.unique(left_out_words))
