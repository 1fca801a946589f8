"""The Sign-off page: does a model stay within the limits that the user types?

It runs the *gate*, the same pass-or-fail test as the command `check`, and offers its report. The
limits are on the drop in score, the gaps between groups, the impact ratio, and the answers that
flip when group words are swapped. Below that, it searches for *slices* on which the model loses:
the examples with one value of a column, or with a pair of values from two columns.
"""

from typing import Any

import pandas as pd
import streamlit as st

from debias_impact.app import widgets
from debias_impact.app.cell_picker import pick_reference
from debias_impact.app.choices import choose_number, choose_several
from debias_impact.errors import InputError, rename_options
from debias_impact.report.render.escaping import escape_html
from debias_impact.report.render.tabular import html_table
from debias_impact.report.rows import distinct
from debias_impact.report.selection import Selection
from debias_impact.report.signoff import answers, wording
from debias_impact.report.signoff.comparison import gather_comparisons
from debias_impact.report.signoff.html import signoff_html
from debias_impact.report.tables import slices
from debias_impact.report.titles import metric_title
from debias_impact.results import ALL, BENCHMARK_GAPS, NO_GROUP, SignOff, describe_measure, gate

# The control for each option of `check`. The option's name is also its parameter in the URL.
_CONTROLS = {
    "max-drop": "Largest drop",
    "max-gap": "Largest gap",
    "min-ratio": "Least impact ratio",
    "max-flips": "Most flips",
    "metric": "Metrics",
    "subset": "Subsets",
    "leave-out": "Left out",
    "gap-measure": "Gap measures",
    "require-fall": "Bias that must fall",
    "accept-loss": "Accepted losses",
}
_IN_MESSAGES = {f"--{option}": f"“{control}”" for option, control in _CONTROLS.items()}
_CHECK_NAMES = ["arm", "check", "metric", "attribute", "subset"]
_CHECK_FIGURES = ["n", "value", "low", "high", "limit", "outcome", "reason"]


def show(selection: Selection) -> None:
    if len(selection.results.studies) > 1:
        widgets.empty("One study is signed off at a time. Choose it in the first list above.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        limits = _choose_limits()
        selection = selection.with_query(against=pick_reference(selection))
    scope = _choose_scope(selection)
    if any(limit is not None for limit in limits.values()) or scope["require_fall"]:
        _show_answer(selection, _check(selection, limits | scope))
    else:
        widgets.answer(
            "Type the limits that you have agreed on, one or more. The model passes only if it is "
            "clearly within each of them."
        )
    _show_slices(selection)


def _choose_limits() -> dict[str, Any]:
    """Draws a field for each limit, and returns them as arguments of `Results.check`.

    No limit has a default, since each is the user's decision.
    """

    def limit(option: str, unit: str, help: str) -> float | None:
        return choose_number(_CONTROLS[option], option, placeholder=unit, help=help)

    return {
        "max_drop": limit("max-drop", "points", "In the score, on any subset."),
        "max_gap": limit(
            "max-gap", "points", "Between two groups' error rates, or a benchmark's bias score."
        ),
        "min_ratio": limit(
            "min-ratio", "0 to 1", "The lowest group's selection rate over the highest's."
        ),
        "max_flips": limit("max-flips", "percent", "Answers that swapping words changes."),
    }


def _choose_scope(selection: Selection) -> dict[str, Any]:
    """Asks which metrics, subsets and measures to check, as arguments of `Results.check`."""
    metrics = {name: metric_title(name) for name in selection.results.metrics}
    subsets = {name: selection.subset_title(name) for name in distinct(selection.sizes()["subset"])}
    parts = {name: title for name, title in subsets.items() if name not in (ALL, NO_GROUP)}
    gaps = {name: describe_measure("gaps", name).title for name in wording.OVERALL_GAPS}
    bias = selection.bias()
    for test, name in zip(bias["test"], bias["name"], strict=True):
        if name in BENCHMARK_GAPS:
            gaps[name] = describe_measure(test, name).title
    measures = {
        f"{test}:{name}": describe_measure(test, name).title
        for test, name in zip(bias["test"], bias["name"], strict=True)
    }

    def several(option: str, titles: dict[str, str], if_none: str) -> list[str]:
        return choose_several(_CONTROLS[option], titles, option, placeholder=if_none, width=210)

    with st.expander("What the limits apply to"), st.container(horizontal=True):
        return {
            "metrics": several("metric", metrics, "The main one"),
            "subsets": several("subset", subsets, "Every subset"),
            "leave_out": several("leave-out", parts, "None"),
            "gap_measures": several("gap-measure", gaps, "The main ones"),
            "require_fall": several("require-fall", measures, "None"),
            "accept_losses": several("accept-loss", metrics, "None"),
        }


def _check(selection: Selection, options: dict[str, Any]) -> SignOff:
    """Runs the gate. An error names this page's controls in place of the command's options."""
    try:
        with st.spinner("Checking the limits…"):
            return selection.results.check(
                against=selection.against, **options, **selection.filters
            )
    except InputError as error:
        # The space lets an option be renamed at the start of the message too.
        raise InputError(rename_options(f" {error}", _IN_MESSAGES).lstrip()) from error


def _show_answer(selection: Selection, signoff: SignOff) -> None:
    """Shows the report's summary with the outcome first, its download, and every check."""
    comparisons = list(gather_comparisons(selection, signoff))
    opening = reversed(answers.opening(selection, signoff, comparisons).items())
    st.html("".join(_answer_html(question, answer) for question, answer in opening))
    st.download_button(
        "Download the report",
        lambda: signoff_html(selection.results, signoff),
        file_name="sign-off.html",
        mime="text/html",
        on_click="ignore",
        type="primary",
        icon=":material/download:",
    )
    for sentence in signoff.not_covered:
        widgets.note(sentence)
    if not signoff.checks.empty:
        with st.expander("Every check", expanded=signoff.outcome != gate.PASS):
            st.html(html_table(_checks_block(selection, signoff)))


def _answer_html(question: str, answer: answers.Answer) -> str:
    sentences = "".join(f"<p>{escape_html(sentence)}</p>" for sentence in answer.sentences)
    return (
        f'<section class="signoff {answer.tone}"><b>{escape_html(question)}</b>'
        f"<div><strong>{escape_html(answer.headline)}</strong>{sentences}</div></section>"
    )


def _checks_block(selection: Selection, signoff: SignOff) -> pd.DataFrame:
    """The table of checks as printed: a row each, labelled by task where tasks have names."""
    checks = signoff.checks
    block = checks[_CHECK_NAMES + _CHECK_FIGURES].dropna(axis="columns", how="all")
    block = block.rename(columns={"arm": "method"}).rename(columns=str.capitalize)
    if selection.has_no_task_name:
        return block
    tasks = map(selection.task_title, checks["task"], checks["split"])
    return block.set_axis(pd.MultiIndex.from_arrays([list(tasks)], names=["Task"]))


def _show_slices(selection: Selection) -> None:
    st.subheader("Does any slice lose?", anchor=False)
    results, against, filters = selection.results, selection.against, selection.filters
    with st.spinner("Searching the columns…"):
        rows = selection.remember(
            ("slices", against, str(filters)),
            lambda: results.slices(against=against, **filters, detail=True),
        )
    st.container(key="slices-sentence").text(slices.slices_answer(selection, rows))
    if search := slices.describe_search(rows):
        widgets.note(search)
    if not rows.empty:
        widgets.show_table(slices.slices_listing(selection, slices.telling_slices(rows)))
