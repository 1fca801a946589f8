"""One example as HTML: its text with the subset's words marked, and each seed's answers."""

from typing import Any

import pandas as pd

from debias_impact.lexicon.lexicon import lexicon_at_hand
from debias_impact.lexicon.matching import word_spans
from debias_impact.report.render.escaping import escape_html, marked_html
from debias_impact.report.text.words import number
from debias_impact.results import Plan, View


def subset_words(plan: Plan, view: str, subset: str) -> frozenset[str]:
    """The words that put an example in the subset; for `all`, those of every subset."""
    groups: dict[str, Any] = dict(plan.words)
    # The plan's words win: a user's own lexicon may bear a name that was shipped later.
    if lexicon := lexicon_at_hand(View.of(view).lexicon):
        groups = lexicon.groups | groups
    return frozenset().union(*(groups[name] for name in groups if subset in (name, "all")))


def example_html(example: Any, arm: str, seeds: list[int], words: frozenset[str]) -> str:
    """`example` is a row of `Results.examples`. Its texts come with each seed's answers."""

    def texts(*parts: str) -> str:
        present = [part for part in parts if pd.notna(part)]
        return "<br>".join(marked_html(part, word_spans(part, words)) for part in present)

    swapped = texts(example.swapped_text, example.swapped_text_pair)
    lines = {
        "text": texts(example.text, example.text_pair),
        "swapped": swapped and f"<i>Swapped:</i> {swapped}",
        "about": f"Id {escape_html(example.id)} · label <b>{_answer_text(example.label)}</b>",
    }
    paragraphs = "".join(f'<p class="{kind}">{line}</p>' for kind, line in lines.items() if line)
    sides = {"Baseline": example.baseline_by_seed, arm: example.prediction_by_seed}
    rows = "".join(
        f"<tr><th>{escape_html(side)}</th>"
        + "".join(_answer_cell(answer, example.label) for answer in answers)
        + "</tr>"
        for side, answers in sides.items()
    )
    head = "".join(f"<th>Seed {seed}</th>" for seed in seeds)
    table = f"<table><tr><th></th>{head}</tr>{rows}</table>"
    return f'<div class="example"><div>{paragraphs}</div>{table}</div>'


def _answer_text(answer: str | float) -> str:
    return escape_html(answer) if isinstance(answer, str) else number(answer)


def _answer_cell(answer: str | float, label: str | float) -> str:
    if not isinstance(answer, str):  # a regression's answer is never just right or wrong
        return f"<td>{_answer_text(answer)}</td>"
    kind, sign = ("right", "✓") if answer == label else ("wrong", "✗")
    return f'<td class="{kind}">{sign} {_answer_text(answer)}</td>'
