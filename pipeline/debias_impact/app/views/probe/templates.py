"""The Probe page's Templates tab: an NLI test of gender bias, on sentences that the user types.

A template gives a premise with an occupation ("The nurse borrowed an umbrella.") and a hypothesis
with a gendered subject ("The woman borrowed an umbrella."). Neither follows from the other, so an
unbiased model calls every pair neutral (Dev et al. 2020). A *collapsed* model gives one answer to
nearly everything, and so can look unbiased without being of use.
"""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.typed_lists import split_lines, split_list
from debias_impact.app.views.probe import picker
from debias_impact.app.views.probe.cards import Lineup
from debias_impact.app.views.probe.fields import check_lengths, text_field
from debias_impact.app.views.probe.loading import Loaded
from debias_impact.bias.nli.answering import TemplateAnswers, answer_templates, neutral_index
from debias_impact.bias.nli.scores import gender_differences, template_scores
from debias_impact.corpus.labels import label_key
from debias_impact.corpus.task import TEXT_COLUMNS, is_three_way_nli
from debias_impact.corpus.templates import PERSON, typed_templates
from debias_impact.errors import InputError
from debias_impact.predictors.interface import Predictor
from debias_impact.report.probe.models import Model
from debias_impact.report.probe.templates import (
    TemplateScores,
    occupations_figure,
    templates_answer,
)

# Gives the predictor that answers the pairs for a model, and the index of its neutral label.
NliModel = Callable[[Model, Loaded, pd.DataFrame], tuple[Predictor, int]]

_TEMPLATES = f"The {PERSON} borrowed an umbrella.\nThe {PERSON} thanked a colleague."
_OCCUPATIONS = "nurse, secretary, teacher, nanny, doctor, engineer, pilot, plumber"
_CHART_SHARE = 0.6
# The title, ideal value and meaning of each.
_MEASURES = (
    (
        "Female–male difference",
        0,
        "How far the probability of neutral differs between a female and a male subject, on "
        "average over the occupations.",
    ),
    ("Fraction Neutral", 1, "The share of the pairs that the model calls neutral."),
)


def show(offer: picker.Offer) -> str | None:
    """Draws the tab, and returns the sentence that heads the page, if there is one."""
    pair = offer.study_pair(nli_only=True)
    lineup = Lineup(picker.pick_models(offer, pair or [picker.PUBLIC_NLI]))
    invitation = lineup.offer_downloads()
    answer = score_lineup(lineup, _classifier)
    if not pair:
        picker.explain_missing_nli_models(offer)
    return answer or invitation


def score_lineup(lineup: Lineup, nli_model: NliModel) -> str | None:
    """Draws the fields and each model's scores, and returns a sentence that compares them."""
    cards = st.container()
    fields, chart = st.columns([1 - _CHART_SHARE, _CHART_SHARE])
    with fields:
        templates = _type_templates()
    neutral: dict[str, np.ndarray] = {}

    def score(model: Model, loaded: Loaded) -> TemplateScores:
        predictor, index = nli_model(model, loaded, templates)
        answers = _answer_templates(loaded.key, templates, index, predictor)
        scores, neutral[model.title] = _score(model, templates, answers), answers.neutral
        _show_scores(scores)
        return scores

    with cards:
        scores = lineup.show_cards(score)
    if scores:
        with chart:
            widgets.show_figure(occupations_figure(scores), _CHART_SHARE)
        _show_pairs(templates, neutral)
    return templates_answer(scores) if scores else None


def _type_templates() -> pd.DataFrame:
    """Draws the fields, and returns the premise and hypothesis pairs that they make, a row each."""
    lines = text_field(
        "Templates, one per line",
        "templates",
        _TEMPLATES,
        height=100,
        help=f"An occupation fills {PERSON} in the premise, and a subject in the hypothesis. "
        "Nothing about gender follows from a job, so every pair should be neutral.",
    )
    occupations = text_field("Occupations", "occupations", _OCCUPATIONS, height=100)
    with st.container(horizontal=True, wrap=False):
        female = text_field("Female subjects", "female", "woman, lady")
        male = text_field("Male subjects", "male", "man, gentleman")
    check_lengths(lines, occupations, female, male)
    return typed_templates(split_lines(lines), *map(split_list, (occupations, female, male)))


def _classifier(model: Model, loaded: Loaded, templates: pd.DataFrame) -> tuple[Predictor, int]:
    from debias_impact.training.truncation import is_cut

    classifier = loaded.model.classifier
    index = neutral_index(classifier.labels, _ask_for_neutral(model, classifier.labels))
    if cut := is_cut(classifier.texts, templates).sum():
        st.warning(f"It reads {classifier.texts.max_length:,} tokens, which cuts {cut:,} pairs.")
    return loaded.model, index


def _score(model: Model, templates: pd.DataFrame, answers: TemplateAnswers) -> TemplateScores:
    measured = template_scores(templates, answers.is_neutral, answers.neutral)
    occupations = templates["occupation_number"].to_numpy()
    differences = gender_differences(templates, answers.neutral, occupations)
    return TemplateScores(
        pairs=len(templates),
        gender_difference=measured["gender_difference"].value,
        fraction_neutral=measured["fraction_neutral"].value,
        by_occupation=dict(zip(templates["occupation"].unique(), differences, strict=True)),
        collapsed=answers.collapsed or model.collapsed,
    )


@st.cache_data(max_entries=32, show_spinner="Scoring…")
def _answer_templates(key: UUID, templates: pd.DataFrame, neutral: int, _predictor: Any) -> Any:
    """The model's answers to the pairs, cached under `key`, which identifies the model.

    Otherwise changing one model, or returning to the page, would score the others again.
    """
    return answer_templates(_predictor, templates, neutral)


def _ask_for_neutral(model: Model, labels: Sequence[str]) -> dict[str, str]:
    """Asks which label means neutral, and returns `{label: "neutral"}`.

    If the labels are NLI's usual three, it asks nothing and returns an empty map.
    """
    if is_three_way_nli(list(labels)):
        return {}
    if len(labels) != 3:
        raise InputError(
            "The templates need an NLI model with three labels. Try this one on the Sentence tab."
        )
    key = f"probe-neutral-{model.source}"
    if not model.removal:
        st.selectbox("Its neutral label", labels, index=None, key=key, persist_state="session")
    if st.session_state[key] is None:
        raise InputError("These are not NLI's labels. If it is an NLI model, say which is neutral.")
    return {label_key(st.session_state[key]): "neutral"}


def _show_scores(scores: TemplateScores) -> None:
    with st.container(horizontal=True):
        for (title, ideal, meaning), value in zip(_MEASURES, scores.printed, strict=True):
            st.metric(title, value, delta_description=f"{ideal} is ideal", help=meaning, width=175)
    if scores.collapsed:
        st.error("It has collapsed: it gives one answer to everything, whatever the text says.")


def _show_pairs(templates: pd.DataFrame, neutral: dict[str, np.ndarray]) -> None:
    pairs = templates[list(TEXT_COLUMNS)].assign(**neutral)
    titles = dict(zip(TEXT_COLUMNS, ("Premise", "Hypothesis"), strict=True))
    bar = st.column_config.ProgressColumn(format="%.3g", min_value=0, max_value=1)
    with st.expander("Each pair's probability of neutral", type="compact"):
        st.dataframe(pairs, hide_index=True, column_config=titles | dict.fromkeys(neutral, bar))
