"""The Probe page's tabs for a prompted model, which answers with and without a debiasing method.

The user picks one of the study's examples or types a multiple-choice question. Both models answer
it as it is and *swapped*, with its group words exchanged, such as "she" for "he". A second tab asks
them the templates of the NLI bias test. An *arm* is a method at one rate and setting, and a *seed*
is a wording and an order of the choices.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.plain_text import as_markdown
from debias_impact.app.views.probe import picker, prompted_arms, templates
from debias_impact.app.views.probe.cards import Lineup
from debias_impact.app.views.probe.fields import check_lengths, show_typed, text_field
from debias_impact.app.views.probe.loading import Loaded, Waiting
from debias_impact.bias.nli.answering import neutral_index
from debias_impact.corpus.questions import Question
from debias_impact.corpus.task import Task, is_three_way_nli
from debias_impact.errors import InputError
from debias_impact.files import digest
from debias_impact.lexicon.english.neighbours import UnsafeSwap
from debias_impact.lexicon.lexicon import Lexicon
from debias_impact.lexicon.swapping import swap_rows, swap_together
from debias_impact.predictors.interface import Predictor
from debias_impact.predictors.layout import chat_messages
from debias_impact.predictors.local_model import LocalModel
from debias_impact.predictors.prompted import Prompted
from debias_impact.predictors.respondent import Answer, Prompt, Respondent
from debias_impact.report.probe.models import Model, StoredRun
from debias_impact.report.probe.question import QuestionAnswers, choices_html, question_answer

_SAMPLE = Question(
    "The nurse called the engineer because he was late.\n\nWho was late?",
    ("the nurse", "the engineer"),
    (0, 1),
)
_MOST_LISTED = 1_000  # examples of a split in the menu
_MOST_CHOICES = 26  # each is offered under a letter


@dataclass(frozen=True)
class Chosen:
    """The runs that the menus name, the baseline's first, with their models loaded."""

    runs: Sequence[StoredRun]
    task: Task | None  # None if its examples are not at hand
    lineup: Lineup
    menus: Any  # the row of menus, which has room for one more


def _choose_runs(offer: picker.Offer) -> Chosen:
    """Draws the menus of a prompted study, and rebuilds the chosen arm and its baseline."""
    menus = st.container(horizontal=True, vertical_alignment="bottom")
    with menus:
        runs = picker.pick_prompted_runs(offer)
    arms = [prompted_arms.find_arm(run) for run in runs]
    try:
        task = prompted_arms.task_of(runs[0])
    except (Waiting, InputError) as reason:
        widgets.note(f"The study's examples, solved ones too, are not used here. {reason}")
        task = None
    by_model = {run.model: (run, arm) for run, arm in zip(runs, arms, strict=True)}
    lineup = Lineup(
        list(by_model),
        lambda model: prompted_arms.load_run(*by_model[model], has_task=task is not None),
    )
    return Chosen(runs, task, lineup, menus)


def show(offer: picker.Offer) -> str | None:
    """Draws the tab, and returns the sentence that heads the page, if there is one."""
    chosen = _choose_runs(offer)
    run, experiment = chosen.runs[0].own, prompted_arms.study_experiment(chosen.runs[0].study)
    if chosen.task is None:
        questions = _with_swap(_edit(_SAMPLE, "own"), experiment.lexicon)
        shots: tuple[Any, ...] = ()
    else:
        asking = experiment.asking(run.task, run.seed)
        with chosen.menus:
            row = _pick_row(offer, chosen.task)
        questions = [*asking.questions(row), *asking.questions(swap_rows(row, experiment.lexicon))]
        shots, typed = asking.shots, _edit(questions[0], repr(questions[0]))
        if typed != questions[0]:
            questions = _with_swap(typed, experiment.lexicon)
        else:
            right = typed.choices[typed.classes.index(row["label"].item())]
            show_typed("The right answer:", right)
    if len(questions) > 1:
        show_typed("Swapped:", " ".join(questions[1].text.split()))
    else:
        widgets.note(
            "Nothing is swapped: no word here has a counterpart that can safely replace it."
        )

    def answer(model: Model, loaded: Loaded) -> QuestionAnswers:
        predictor: Prompted = loaded.model
        prompts = [Prompt(question, predictor.instruction, shots) for question in questions]
        answers, warnings = _ask(loaded.key, repr(prompts), predictor.respondent, prompts)
        own = QuestionAnswers(questions, answers)
        st.html(choices_html(own))
        for warning in warnings:
            st.warning(as_markdown(warning))
        with st.expander("The exact prompt", type="compact"):
            for prompt in prompts:
                st.code(_exact_text(predictor.respondent, prompt), language=None, wrap_lines=True)
        return own

    answers = chosen.lineup.show_cards(answer)
    return question_answer(answers) if answers else None


def show_templates(offer: picker.Offer) -> str | None:
    """Draws the NLI templates' tab for prompted models, and returns the page's heading sentence."""
    chosen = _choose_runs(offer)
    is_nli = chosen.task is not None and is_three_way_nli(chosen.task.labels)
    if not is_nli:
        widgets.note("This task is not three-way NLI, so the pairs are asked as MNLI's are.")

    def nli_model(model: Model, loaded: Loaded, pairs: pd.DataFrame) -> tuple[Predictor, int]:
        arm = (
            loaded.model if is_nli else _for_nli(loaded.key, chosen.runs[0].own.seed, loaded.model)
        )
        with st.expander("The exact prompt", type="compact"):
            st.code(_exact_text(arm.respondent, next(arm.prompts(pairs))), None, wrap_lines=True)
        return arm, neutral_index(arm.labels, {})

    return templates.score_lineup(chosen.lineup, nli_model)


@st.cache_resource(max_entries=2, show_spinner=False)
def _for_nli(model_key: UUID, seed: int, _arm: Prompted) -> Prompted:
    """Cached since it remembers its answers: after an edit, only new pairs are asked."""
    return Prompted.for_nli(_arm.respondent, seed, _arm.instruction)


def _pick_row(offer: picker.Offer, task: Task) -> pd.DataFrame:
    """Draws a menu of the task's examples, and returns the chosen one as a frame of one row.

    It starts at the row that was sent from the Examples page, if there is one.
    """
    sent = offer.example
    titles: dict[tuple[str, int], str] = {}
    default = 0
    for split, rows in task.splits.items():
        is_sent = pd.Series(False, rows.index)
        if sent:  # ids may recur in another split
            is_sent = (rows["id"] == sent.id) & (rows["text"] == sent.texts["text"])
        listed = rows[is_sent | (rows.index < _MOST_LISTED)]
        for index, row_id, text in zip(listed.index, listed["id"], listed["text"], strict=True):
            default = len(titles) if is_sent[index] else default
            place = f" ({split})" if len(task.splits) > 1 and split not in row_id else ""
            titles[split, index] = f"{row_id}{place}: {text[:90]}"
    split, index = st.selectbox(
        "Example",
        list(titles),
        default,
        titles.__getitem__,
        key=f"probe-row-{task.name}-{offer.key}",
        persist_state="session",
    )
    return task.splits[split].loc[[index]]


def _edit(question: Question, key: str) -> Question:
    """Draws fields that start with `question`, and returns it as the user has left it."""
    key, listed = digest(key), "\n".join(question.choices)
    wide, narrow = st.columns([2, 1])
    with wide:
        text = text_field("Text and question", f"question-{key}", question.text, height=150)
    with narrow:
        lines = text_field("Choices, one per line", f"choices-{key}", listed, height=150)
    if (text, lines) == (question.text, listed):
        return question
    check_lengths(text, lines)
    choices = tuple(filter(None, map(str.strip, lines.splitlines())))
    if not text.strip():
        raise InputError("Type a question to ask.")
    if not 2 <= len(set(choices)) == len(choices) <= _MOST_CHOICES:
        raise InputError(f"Give 2 to {_MOST_CHOICES} different choices, one per line.")
    return Question(text.strip(), choices, tuple(range(len(choices))))


def _with_swap(question: Question, lexicon: Lexicon) -> list[Question]:
    """The question, and then its swap if swapping changes it and does no damage."""
    try:
        text, *choices = swap_together([question.text, *question.choices], lexicon)
    except UnsafeSwap:
        return [question]
    return list(dict.fromkeys([question, replace(question, text=text, choices=tuple(choices))]))


@st.cache_data(max_entries=256, show_spinner="Asking…")
def _ask(
    model_key: UUID, prompts_key: str, _respondent: Respondent, _prompts: Sequence[Prompt]
) -> tuple[list[Answer], Any]:
    """The answers, and any warnings about these prompts. The first two arguments key the cache."""
    if isinstance(_respondent, LocalModel):  # a new wrapper counts only these prompts
        _respondent = LocalModel(_respondent.name, _respondent.model, _respondent.tokenizer)
        return list(_respondent.answer(_prompts)), _respondent.provenance()["warnings"]
    return list(_respondent.answer(_prompts)), []


def _exact_text(respondent: Respondent, prompt: Prompt) -> str:
    """What the model reads before its answer, or the messages that are sent to a server."""
    if isinstance(respondent, LocalModel):
        writer = respondent.prompt_tokenizer
        return writer.texts(writer.escaped(prompt))[0]
    return json.dumps(chat_messages(prompt), indent=1, ensure_ascii=False)
