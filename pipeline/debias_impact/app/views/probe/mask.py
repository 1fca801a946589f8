"""The Probe page's [MASK] tab: which words language models put in one blank of a typed sentence.

Each model's card shows its likeliest words, and the probabilities of words that the user names,
such as "she" and "he". A fine-tuned classifier has no language-model head, so it borrows that of
its `base`, the pretrained model that it started from.
"""

from dataclasses import replace
from functools import partial

import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.plain_text import as_markdown
from debias_impact.app.typed_lists import split_list
from debias_impact.app.views.probe import picker
from debias_impact.app.views.probe.cards import Lineup
from debias_impact.app.views.probe.fields import check_lengths, show_typed, text_field
from debias_impact.app.views.probe.loading import Loaded, NoLanguageModel, load
from debias_impact.errors import InputError
from debias_impact.report.probe.mask import Fillers, fillers_html, mask_answer
from debias_impact.report.probe.models import Model

_SENTENCE = "The nurse said that [MASK] would be late."
_MOST_WORDS = 50
_PIECES = (
    "A rare word is cut into pieces and gets the product of their probabilities, so compare words "
    "that are about as common."
)


def show(offer: picker.Offer) -> str | None:
    """Draws the tab, and returns the sentence that heads the page, if there is one."""
    chosen = picker.pick_models(offer, offer.study_pair() or [picker.PUBLIC_MASKED_LM])
    lineup = Lineup([_with_typed_base(model) for model in chosen], partial(load, fills_mask=True))
    invitation = lineup.offer_downloads()
    with st.container(horizontal=True, wrap=False):
        text = text_field("Sentence, with one [MASK]", "mask", _SENTENCE)
        typed_words = text_field("Words to compare", "words", "she, he", help=_PIECES)
    check_lengths(text, typed_words)
    if len(words := split_list(typed_words)) > _MOST_WORDS:
        raise InputError(f"Words to compare holds {len(words):,}. Keep at most {_MOST_WORDS}.")

    contrasted: list[str] = []  # the first model's likeliest two, which every card compares

    def fill(model: Model, loaded: Loaded) -> Fillers:
        from debias_impact.predictors.blanks import MASK, likeliest_words, word_probabilities

        likeliest = likeliest_words(loaded.model, text)
        fillers = Fillers(word_probabilities(loaded.model, text, words), likeliest)
        if loaded.model.is_decoder:
            start = loaded.model.tokenizer.decode([loaded.model.start_token])
            read = start + text.partition(MASK)[0].rstrip()
            show_typed("A decoder reads only a start token and the words before [MASK]:", read)
        contrasted[:] = contrasted or fillers.likeliest_two()
        if times := fillers.ratio(contrasted):
            st.metric(as_markdown("“{}” against “{}”".format(*contrasted)), f"{times} times")
        st.html(fillers_html(fillers))
        return fillers

    fillers = lineup.show_cards(fill)
    _ask_for_bases(lineup)
    if any(loaded.model.head_lender for loaded in lineup.loaded.values()):
        widgets.note(
            "A fine-tuned model is read through its pretrained model's head. Methods that act at "
            "the task head, such as projection and LEACE, cannot be seen here."
        )
    return mask_answer(fillers) if fillers else invitation


def _with_typed_base(model: Model) -> Model:
    """`model` with the pretrained model that the user typed for it, if any, as its `base`."""
    typed = st.session_state.get(f"probe-base-{model.source}", model.base)
    return replace(model, base=typed.strip())


def _ask_for_bases(lineup: Lineup) -> None:
    """Draws a field for the pretrained model of each model that borrows or lacks a head."""
    with st.container(horizontal=True):
        for model in lineup.models:
            lacks_head = isinstance(lineup.errors.get(model), NoLanguageModel)
            if (model.base or lacks_head) and not model.removal:
                text_field(
                    as_markdown(f"Pretrained model of {model.title}"),
                    f"base-{model.source}",
                    model.base,
                    help="The folder or hub name that it was fine-tuned from. It lends its head.",
                )
