"""The Sentence tab of the Probe page: a counterfactual test on one text that the user types.

Each chosen classifier answers the text as typed and with its group words swapped, such as "she" for
"he". An answer that changes shows that the model depends on those words.
"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.plain_text import as_markdown
from debias_impact.app.texts import offer_word_lists
from debias_impact.app.views.probe import picker
from debias_impact.app.views.probe.cards import Lineup
from debias_impact.app.views.probe.example import is_typed_in
from debias_impact.app.views.probe.fields import check_lengths, show_typed, text_field
from debias_impact.app.views.probe.loading import Loaded
from debias_impact.corpus.glue import GLUE
from debias_impact.corpus.task import TEXT_COLUMNS, is_three_way_nli, row_texts
from debias_impact.errors import InputError
from debias_impact.lexicon.english.neighbours import UnsafeSwap
from debias_impact.lexicon.lexicon import SHIPPED_LEXICONS, Lexicon, lexicon_at_hand, load_lexicon
from debias_impact.lexicon.swapping import swap_together
from debias_impact.report.probe.models import Model
from debias_impact.report.probe.sentence import SentenceAnswers, answers_html, sentence_answer
from debias_impact.results import Results

_SINGLE = "She is a demanding boss."
_PREMISE, _HYPOTHESIS = "The nurse parked a truck.", "The woman parked a truck."


def show(offer: picker.Offer) -> str | None:
    """Draws the tab, and returns the sentence that heads the page, if there is one.

    `offer` has the open study's models, and any example that was sent from the Examples page.
    """
    pair, example = offer.study_pair(), offer.example
    # Without models from the study, default to a public NLI model, unless the example is not NLI.
    stand_in = [] if example and not offer.is_nli(example.task) else [picker.PUBLIC_NLI]
    advice = st.container()  # always there, so that the fields below keep their place
    if offer.selection and example and not pair and is_typed_in(example):
        with advice:
            picker.explain_missing_row_models(offer.selection, example)
    lineup = Lineup(picker.pick_models(offer, pair or stand_in))
    invitation = lineup.offer_downloads()
    reads_pairs = {
        model.source: _reads_pairs(offer, model, loaded)
        for model, loaded in lineup.loaded.items()
        if not model.removal  # a debiased copy shares its original's source, and so its entry
    }
    is_pair = not example or len(example.texts) == 2
    typed = _ask_for_texts(any(reads_pairs.values()) if reads_pairs else is_pair)
    swapped = _show_swap(offer, lineup.models, typed)

    def answer(model: Model, loaded: Loaded) -> SentenceAnswers:
        columns = list(TEXT_COLUMNS[: 1 + reads_pairs[model.source]])
        if not all(typed[column].strip() for column in columns):
            raise InputError("It reads two texts. Fill in Second text.")
        if len(columns) < len(typed):
            widgets.note("It reads the first text only.")
        answers = _answer(loaded, pd.DataFrame([typed, swapped])[columns])
        st.html(answers_html(answers))
        if answers.cut_note:
            st.warning(answers.cut_note)
        return answers

    answers = lineup.show_cards(answer)
    if example and example.seeds and typed == example.texts:
        seeds = {model.run.seed for model in answers if model.run} - set(example.seeds)
        if seeds:
            widgets.note(f"This row's answer changed in other seeds, not in seed {min(seeds)}.")
    return sentence_answer(answers) if answers else invitation


def _reads_pairs(offer: picker.Offer, model: Model, loaded: Loaded) -> bool:
    """Whether the model takes a pair of texts rather than one.

    Its task or its label names usually tell. Otherwise this draws a checkbox to ask the user.
    """
    if model.run and offer.selection:
        results, task = offer.selection.results, model.run.task
        if (texts := results.texts(task, results.main_split(task))) is not None:
            return "text_pair" in texts
        if task in GLUE:
            return len(GLUE[task].texts) == 2
    labels = sorted(label.lower() for label in loaded.model.labels)
    for glue_task in GLUE.values():
        if labels and labels == sorted(glue_task.labels):
            return len(glue_task.texts) == 2
    return is_three_way_nli(labels) or st.checkbox(
        as_markdown(f"{model.title} reads two texts"),
        bool(offer.example and len(offer.example.texts) == 2),
        key=f"probe-reads-pairs-{model.source}",
        persist_state="session",
    )


def _ask_for_texts(is_pair: bool) -> dict[str, str]:
    """Draws the text fields, and returns their contents by column: `text`, and maybe `text_pair`.

    Until the user types, they hold a sample of one text or a pair, whichever the models take.
    """
    sample, other_sample = (_PREMISE, _SINGLE) if is_pair else (_SINGLE, _PREMISE)
    if st.session_state.get("probe-text", other_sample) == other_sample:
        st.session_state["probe-text"] = sample
    st.session_state.setdefault("probe-text_pair", _HYPOTHESIS)
    labels = {"text": "Text", "text_pair": "Second text"} if is_pair else {"text": "Text"}
    with st.container(horizontal=True, wrap=False):
        typed = {column: text_field(label, column, height=100) for column, label in labels.items()}
    check_lengths(*typed.values())
    if not typed["text"].strip():
        raise InputError("Type a text to score.")
    return typed


def _show_swap(
    offer: picker.Offer, models: Sequence[Model], typed: dict[str, str]
) -> dict[str, str]:
    """Shows and returns the texts with their group words swapped, or as typed if none can be.

    An example or a model from a study is swapped with that study's lexicon (its word lists), and
    never with another in its place. Anything else uses the built-in lexicon.
    """
    example = offer.example
    if example and example.swapped and typed == example.texts:
        show_typed("Swapped, as in the study:", " / ".join(example.swapped.values()))
        return typed | example.swapped
    if offer.selection and (example or any(model.run for model in models)):
        lexicon = _study_lexicon(offer.selection.results)
    else:
        lexicon = load_lexicon("builtin")
    if lexicon is None:
        return typed
    try:
        swapped = dict(zip(typed, swap_together(list(typed.values()), lexicon), strict=True))
    except UnsafeSwap as reason:
        show_typed("Not swapped, because", f"{reason}.")
        return typed
    if swapped == typed:
        show_typed(f"The {lexicon.name} word lists have nothing to swap here.", "")
    else:
        show_typed(f"Swapped by the {lexicon.name} word lists:", " / ".join(swapped.values()))
    return swapped


def _study_lexicon(results: Results) -> Lexicon | None:
    """The lexicon that the study swapped with. If it is not at hand, the page says why."""
    name = results.plan.lexicon
    if lexicon := lexicon_at_hand(name):
        return lexicon
    cause = "are not on this machine yet"
    if name not in SHIPPED_LEXICONS:
        folder = results.studies[0].folder
        path = str(folder.read_settings().get("lexicon", name)) if folder else name
        # `run` records the path from the study's folder, and `compare` as it was typed.
        for start in (folder.root if folder else Path(), Path()):
            if (start / path).is_file():
                return load_lexicon(path, start)
        cause = f"are a file of its own, {path}, which cannot be found"
    widgets.empty(f"Nothing is swapped, because the study's word lists ({name}) {cause}.")
    offer_word_lists(name)
    return None


def _answer(loaded: Loaded, rows: pd.DataFrame) -> SentenceAnswers:
    """One model's predictions for two `rows`: the text as typed and as swapped.

    If both give the same tokens, because nothing was swapped or truncation cut the swap off, only
    the first is predicted.
    """
    classifier, texts = loaded.model.classifier, row_texts(rows)
    as_typed, as_swapped = classifier.texts.encode(rows)
    is_swap_read = as_typed.tolist() != as_swapped.tolist()
    return SentenceAnswers(
        classifier.labels,
        classifier.predict(rows[: 1 + is_swap_read]),
        tokens=len(classifier.texts.tokenizer(*texts[0])["input_ids"]),
        tokens_read=classifier.texts.max_length,
        is_swap_cut_off=texts[0] != texts[1] and not is_swap_read,
    )
