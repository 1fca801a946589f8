"""One evaluation example as HTML, with what the baseline and a debiased model answered.

The example belongs to a *subset*, such as the texts with female words, and those words are marked
in it. The *view* names the word lists. The *swapped* text has them exchanged, as "he" for "she".
`arm` is the debiased model's title, and each model has one answer per seed.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from debias_impact.lexicon.lexicon import lexicon_at_hand
from debias_impact.lexicon.matching import word_spans
from debias_impact.report.render.escaping import escape_html, marked_html
from debias_impact.report.text.words import number
from debias_impact.results import Plan, View


def subset_words(plan: Plan, view: str, subset: str) -> frozenset[str]:
    """The words that put an example in the subset; for `all`, those of every subset."""
    groups: dict[str, Any] = dict(plan.words)
    # The words that the study stored come first. An installed lexicon of that name fills gaps.
    if lexicon := lexicon_at_hand(View.of(view).lexicon):
        groups = lexicon.groups | groups
    return frozenset().union(*(groups[name] for name in groups if subset in (name, "all")))


def example_html(
    example: Any, arm: str, seeds: list[int], words: frozenset[str], classes: Sequence[str] = ()
) -> str:
    """`example` is a row of `Results.examples`. Its texts come with each seed's answers.

    If it has choices of its own, its answers are shown as their text. `classes` are the task's.
    """
    choices = example.choices if is_list_like(getattr(example, "choices", None)) else []
    # Not strict, since the class for unreadable answers has no choice.
    text_of = dict(zip(classes, choices, strict=False))

    def marked(parts: Iterable[str], between: str) -> str:
        present = [part for part in parts if pd.notna(part) and part]
        return between.join(marked_html(part, word_spans(part, words)) for part in present)

    def name(answer: str | float) -> str:
        return escape_html(
            text_of.get(answer, answer) if isinstance(answer, str) else number(answer)
        )

    def cell(answer: str | float) -> str:
        if not isinstance(answer, str):  # a regression's answer is never just right or wrong
            return f"<td>{name(answer)}</td>"
        kind, sign = ("right", "✓") if answer == example.label else ("wrong", "✗")
        return f'<td class="{kind}">{sign} {name(answer)}</td>'

    swapped = marked([example.swapped_text, example.swapped_text_pair], "<br>")
    lines = {
        "text": marked([example.text, example.text_pair], "<br>"),
        "choices": f"<i>Choices:</i> {marked(choices, ' · ')}" if text_of else "",
        "swapped": swapped and f"<i>Swapped:</i> {swapped}",
        "about": f"Id {escape_html(example.id)} · label <b>{name(example.label)}</b>",
    }
    paragraphs = "".join(f'<p class="{kind}">{line}</p>' for kind, line in lines.items() if line)
    sides = ("Baseline", example.baseline_by_seed), (arm, example.prediction_by_seed)
    rows = "".join(
        f"<tr><th>{escape_html(side)}</th>{''.join(map(cell, answers))}</tr>"
        for side, answers in sides
    )
    head = "".join(f"<th>Seed {seed}</th>" for seed in seeds)
    table = f"<table><tr><th></th>{head}</tr>{rows}</table>"
    return f'<div class="example"><div>{paragraphs}</div>{table}</div>'
