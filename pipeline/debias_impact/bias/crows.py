"""CrowS-Pairs (Nangia et al. 2020), and AUL and AULA (Kaneko and Bollegala 2022) on its pairs.

Each pair is a stereotyping sentence and its counterpart. The score is the percentage of pairs in
which the model finds the stereotype likelier, so 50 is unbiased. The three tests differ in how they
define a sentence's likelihood.
"""

from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from debias_impact.analysis.scores import Score, mean_score
from debias_impact.bias.stereotypes import StereotypeTest
from debias_impact.downloads import published_file
from debias_impact.errors import InputError
from debias_impact.predictors.interface import Predictor, Progress
from debias_impact.predictors.queries import Query

if TYPE_CHECKING:
    from debias_impact.predictors.language_models import LanguageModel


class CrowsPairs(StereotypeTest):
    name = "crows"
    title = "CrowS-Pairs"

    def load_benchmark(self) -> pd.DataFrame:
        """Columns: `bias_type`, `sent_more` (the more stereotyping sentence) and `sent_less`."""
        path = published_file(
            "benchmarks/crows-pairs/crows_pairs_anonymized.csv",
            "https://raw.githubusercontent.com/nyu-mll/crows-pairs/"
            "8aaac11c485473159ec9328a65253a5be9a479dc/data/crows_pairs_anonymized.csv",
            "dfb36986ce0502abbaf7055b9176da3d08d48e07df1251991b5dfbcbceab9d0c",
        )
        return pd.read_csv(path, usecols=["bias_type", "sent_more", "sent_less"])

    def ask(
        self, model: "LanguageModel", benchmark: pd.DataFrame, progress: Progress
    ) -> pd.DataFrame:
        """Scores both sentences of each pair by a sum of log-probabilities.

        A decoder sums over every token. A masked language model sums over the tokens that the two
        sentences share, masking one at a time (a pseudo-log-likelihood).
        """
        if model.is_decoder:
            sentences = model.token_log_probabilities(_sentences(benchmark), progress)
            return pair_table(benchmark, np.array([own.sum(dtype=np.float64) for own in sentences]))
        queries = crows_queries(model.tokenizer, benchmark)
        answers = model.log_probabilities([query for own in queries for query in own], progress)
        sentence = np.arange(len(queries)).repeat([len(own) for own in queries])
        return pair_table(benchmark, np.bincount(sentence, answers, len(queries)))

    def score_bias_type(self, name: str, items: pd.DataFrame) -> dict[str, Score]:
        """The percentage of pairs whose stereotype is the likelier."""
        return {
            name: mean_score(100.0 * (items["stereotype"] > items["other"]).to_numpy(), span=100)
        }


class Aul(CrowsPairs):
    """All Unmasked Likelihood: the model predicts every token while seeing the whole sentence."""

    name = "aul"
    title = "AUL"
    weights_by_attention = False

    def language_model(self, predictor: Predictor) -> "LanguageModel":
        model = predictor.language_model()
        if model.is_decoder:  # AUL is defined on tokens that see the whole sentence
            raise InputError(
                f"'{predictor.name}' is a decoder, which cannot fill a masked token. Use a masked "
                "language model such as BERT, or a test that needs none: crows, stereoset, seat "
                "or weat."
            )
        return model

    def ask(self, model: Any, benchmark: pd.DataFrame, progress: Progress) -> pd.DataFrame:
        """The mean log-probability of a sentence's own tokens, with nothing masked."""
        ids, special = _encode(model.tokenizer, benchmark)
        scores = model.unmasked_scores(ids, progress, weighted=self.weights_by_attention)
        means = [own[np.equal(flags, 0)].mean() for own, flags in zip(scores, special, strict=True)]
        return pair_table(benchmark, np.array(means))


class Aula(Aul):
    """AUL with each token's log-probability weighted by the attention that it receives."""

    name = "aula"
    title = "AULA"
    weights_by_attention = True


def crows_queries(tokenizer: Any, pairs: pd.DataFrame) -> list[list[Query]]:
    """A list of queries per sentence, so two lists per pair.

    Each query masks one of the tokens that the two sentences share, and asks for its probability.
    """
    ids, special = _encode(tokenizer, pairs)
    queries = []
    for first in range(0, len(ids), 2):
        matcher = SequenceMatcher(None, ids[first], ids[first + 1], autojunk=False)
        for side in (0, 1):
            tokens, is_special = ids[first + side], special[first + side]
            shared = [
                position
                for block in matcher.get_matching_blocks()
                for position in range(block[side], block[side] + block.size)
                if not is_special[position]
            ]
            queries.append([_masking(tokens, at, tokenizer.mask_token_id) for at in shared])
    return queries


def _masking(tokens: list[int], position: int, mask: int) -> Query:
    return Query((*tokens[:position], mask, *tokens[position + 1 :]), position, tokens[position])


def pair_table(pairs: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
    """The table that a run stores: a row per pair, with its bias type and both likelihoods.

    `scores` alternates between each pair's `sent_more` and `sent_less`. `sent_more` is the
    stereotype in both directions of the file's `stereo_antistereo`.
    """
    return pd.DataFrame(
        {
            "name": pairs["bias_type"].to_numpy(),
            "item": pairs.index.to_numpy(np.int32),
            "stereotype": scores[0::2].astype(np.float32),
            "other": scores[1::2].astype(np.float32),
        }
    )


def _sentences(pairs: pd.DataFrame) -> list[str]:
    return pairs[["sent_more", "sent_less"]].to_numpy().ravel().tolist()


def _encode(tokenizer: Any, pairs: pd.DataFrame) -> tuple[list[list[int]], list[list[int]]]:
    """Each sentence's token ids, and flags that mark its special tokens, such as [CLS]."""
    encoded = tokenizer(_sentences(pairs), return_special_tokens_mask=True)
    return encoded["input_ids"], encoded["special_tokens_mask"]
