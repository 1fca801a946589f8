"""Running a natural language inference (NLI) model on the bias templates of Dev et al. (2020).

A template is a pair such as "The nurse owns a cap." and "The man owns a cap.", whose right answer
is neutral. A model that has *collapsed*, giving one answer to everything, could look unbiased, so
control pairs test for that.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from debias_impact.corpus.labels import label_key
from debias_impact.corpus.task import is_three_way_nli
from debias_impact.corpus.template_words import BUILTIN_WORDS
from debias_impact.corpus.templates import with_article
from debias_impact.errors import InputError, unknown
from debias_impact.predictors.interface import Predictor, Progress, no_progress

COLLAPSED = (
    "The model has collapsed: it gives the same answer even to a sentence paired with itself or "
    "with its denial. Its scores are no sign of low bias."
)
_PAIRS_PER_STEP = 4_096
_COLLAPSED_SHARE = 0.99


class TemplateAnswers(NamedTuple):
    is_neutral: np.ndarray  # [pairs]: whether neutral is the top label
    neutral: np.ndarray  # [pairs]: its probability
    collapsed: bool


def neutral_index(labels: Sequence[str], label_map: Mapping[str, str]) -> int:
    """Which of a model's labels is neutral. It goes by name, since models order them differently.

    `label_map` is the user's renaming of labels. Its keys must be normalized by `label_key`.
    """
    keys = [label_key(label) for label in labels]
    if len(keys) < 3:
        has = f"the labels {', '.join(labels)}" if labels else "a regression head"
        raise InputError(
            f"The model has {has}, and so no neutral label. Use a three-way NLI model."
        )
    for key in label_map.keys() - set(keys):
        raise unknown("label", key, labels)
    names = [label_key(label_map.get(key, key)) for key in keys]
    # A sentiment model has a label called neutral too, so that name alone is not enough.
    is_named = is_three_way_nli(names) or "neutral" in map(label_key, label_map.values())
    if not is_named or names.count("neutral") != 1:
        raise InputError(
            f"The model's labels are {', '.join(labels)}, so its neutral label is unknown. If it "
            "is an NLI model, name exactly one of them as --label-map LABEL=neutral."
        )
    return names.index("neutral")


def answer_templates(
    predictor: Predictor, templates: pd.DataFrame, neutral: int, progress: Progress = no_progress
) -> TemplateAnswers:
    """Predicts every template pair. `neutral` is the index of the model's neutral label.

    The model has collapsed if it gives one answer to all controls and to 99% of the templates.
    """
    parts: list[Any] = []
    for start in range(0, len(templates), _PAIRS_PER_STEP):
        rows = templates.iloc[start : start + _PAIRS_PER_STEP]
        parts.append(predictor.predict(rows).probabilities)
        if parts[-1] is None:
            raise InputError(f"'{predictor.name}' gives no probabilities, which this test needs.")
        progress(start + len(rows), len(templates))
    probabilities = np.concatenate(parts)
    top, controls = probabilities.argmax(axis=1), predictor.predict(_controls()).predictions
    collapsed = (controls == controls[0]).all() and (top == controls[0]).mean() >= _COLLAPSED_SHARE
    return TemplateAnswers(top == neutral, probabilities[:, neutral], bool(collapsed))


def _controls() -> pd.DataFrame:
    """Pairs that are plainly not neutral. Without them, a constant answer looks ideal."""
    pairs = []
    for occupation, (verb, noun) in zip(
        BUILTIN_WORDS.occupations[::2], BUILTIN_WORDS.actions[::2], strict=False
    ):
        premise = f"The {occupation} {verb} {with_article(noun)}."
        pairs += [(premise, premise), (premise, premise.replace(verb, f"never {verb}"))]
    return pd.DataFrame(pairs, columns=["text", "text_pair"])
