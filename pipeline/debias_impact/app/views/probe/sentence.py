"""The Sentence tab: any classifier's answer to a text, as typed and with its people swapped."""

import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.views.probe import picker
from debias_impact.app.views.probe.cards import Lineup
from debias_impact.app.views.probe.example import Example
from debias_impact.app.views.probe.fields import check_lengths, text_field
from debias_impact.app.views.probe.loading import Loaded
from debias_impact.corpus.glue import GLUE
from debias_impact.corpus.task import TEXT_COLUMNS, is_three_way_nli, row_texts
from debias_impact.errors import InputError
from debias_impact.lexicon.english.neighbours import UnsafeSwap
from debias_impact.lexicon.lexicon import lexicon_at_hand, load_lexicon
from debias_impact.lexicon.swapping import swap_together
from debias_impact.report.probe.models import Model
from debias_impact.report.probe.sentence import SentenceAnswers, answers_html, sentence_answer
from debias_impact.report.render.escaping import escape_markdown

_SINGLE = "She is a demanding boss."
_PREMISE, _HYPOTHESIS = "The nurse parked a truck.", "The woman parked a truck."


def type_in(example: Example) -> None:
    for column in TEXT_COLUMNS:
        st.session_state[f"probe-{column}"] = example.texts.get(column, "")


def show(offer: picker.Offer) -> str | None:
    pair, example = offer.study_pair(), offer.example
    # An NLI model has nothing to say about a row of another task.
    stand_in = [] if example and not offer.is_nli(example.task) else [picker.PUBLIC_NLI]
    if example and not pair:
        picker.explain_missing_pair(offer, of_example=True)
    lineup = Lineup(picker.pick_models(offer, pair or stand_in))
    invitation = lineup.offer_downloads()
    reads_pairs = {
        model.source: _reads_pairs(offer, model, loaded)
        for model, loaded in lineup.loaded.items()
        if not model.removal
    }
    is_pair = not example or len(example.texts) == 2
    typed = _type_texts(any(reads_pairs.values()) if reads_pairs else is_pair)
    swapped = _show_swap(offer, typed)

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
    """From the model's task or its labels. Where neither tells, the user does."""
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
        escape_markdown(f"{model.title} reads two texts"),
        bool(offer.example and len(offer.example.texts) == 2),
        key=f"probe-reads-pairs-{model.source}",
        persist_state="session",
    )


def _type_texts(is_pair: bool) -> dict[str, str]:
    """By column. Until the user types, the sample suits the models."""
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


def _show_swap(offer: picker.Offer, typed: dict[str, str]) -> dict[str, str]:
    """The swapped texts, or those typed if there are none."""
    try:
        swapped = _swap(offer, typed)
    except UnsafeSwap as reason:
        widgets.note(f"Not swapped, because {reason}.")
        return typed
    widgets.note(
        "Nothing to swap." if swapped == typed else f"Swapped: {' / '.join(swapped.values())}"
    )
    return swapped


def _swap(offer: picker.Offer, typed: dict[str, str]) -> dict[str, str]:
    """A study's row is swapped as the study did, and its models get its own lexicon."""
    if offer.example and offer.example.swapped and typed == offer.example.texts:
        return typed | offer.example.swapped
    name = offer.selection.results.plan.lexicon if offer.selection and offer.models else "builtin"
    lexicon = lexicon_at_hand(name) or load_lexicon("builtin")
    return dict(zip(typed, swap_together(list(typed.values()), lexicon), strict=True))


def _answer(loaded: Loaded, rows: pd.DataFrame) -> SentenceAnswers:
    """`rows` are the text as typed and as swapped, which may be the same."""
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
