"""The result of slice discovery, as sentences and as a table: where a method loses most.

A *slice* is the examples with one value of a column, or a pair of values from two columns. The
functions take rows of `Results.slices`, whose `attrs` say what was searched. A *clear* loss is
significant after correction for the whole search. `gap` is the slice's change minus the whole
set's, and a *comparison* is one method against its reference on one task, split and metric.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import Table
from debias_impact.report.selection import Selection
from debias_impact.report.tables.listings import changes_listing
from debias_impact.report.text.captions import EXCESS_MEANS, describe_change, make_caption
from debias_impact.report.text.words import counted, from_to, in_points, listed, number
from debias_impact.report.titles import metric_title
from debias_impact.results import verdicts

CORRECTED_FOR_SEARCH = (
    "Verdicts are corrected for the search. The changes and their 95% intervals are not, and the "
    "worst of many slices looks worse than it is."
)
_NEAREST = 3  # slices shown where none clearly loses
_MOST_NAMED = 8


def slices_answer(selection: Selection, slices: pd.DataFrame) -> str:
    """A short answer that names the slice that loses most, or says why none is named."""
    if not slices.attrs["columns"]:
        return (
            "There is nothing to search. It takes two systems with a score, and a column whose "
            "values repeat in the file that the results were made from."
        )
    if not slices.attrs["tests"]:
        return (
            "No slice could be tested. It takes finished runs, and a value that "
            f"{verdicts.FEWEST_EXAMPLES} examples have, from two or more of any clusters."
        )
    if not (slices["verdict"] == verdicts.LOSS).any():
        return "No slice shows a clear loss. A small loss, or one on few examples, can go unseen."
    (first,) = each_row(selection.titled(telling_slices(slices)[:1]))
    clearly = "clearly" if first.gap_verdict == verdicts.WORSE else "not clearly"
    return (
        f"{_describe_loss(selection, first)} That is {clearly} worse than the whole set, which "
        f"changes by {number(first.delta - first.gap, '+.1f')} points."
    )


def _describe_loss(selection: Selection, row: Any) -> str:
    task = "" if selection.has_no_task_name else f" in {row.task_title}"
    return (
        f"{row.arm_title} loses {in_points(row.delta)} on {row.subset}{task}: "
        f"{metric_title(row.metric)} falls from {from_to(row.baseline, row.score, 1)} on "
        f"{counted(row.n, 'example')}."
    )


def describe_search(slices: pd.DataFrame) -> str:
    """A sentence on the columns searched and the number of tests. Empty if there were none."""
    columns, unpaired = slices.attrs["columns"], slices.attrs["unpaired"]
    if not slices.attrs["tests"]:
        return ""
    has_pairs = len(columns) - len(unpaired) > 1
    pairs = f", and pairs of them{f' (not with {_some(unpaired)})' if unpaired else ''}"
    tests = counted(slices.attrs["tests"], "test")
    return f"Searched the values of {_some(columns)}{pairs * has_pairs}: {tests}."


def _some(columns: list[str]) -> str:
    return listed(columns) if len(columns) <= _MOST_NAMED else counted(len(columns), "column")


def telling_slices(slices: pd.DataFrame) -> pd.DataFrame:
    """The losses that are worse than their whole set's, and each comparison's first other loss.

    The rest say only that the whole set loses. Comparisons take turns, so that a list that is cut
    short has the worst of each. With no clear loss, these are the few slices nearest to one.
    """
    losses = slices[slices["verdict"] == verdicts.LOSS]
    if losses.empty:
        return slices.sort_values("p_adjusted", kind="stable")[:_NEAREST]
    order = losses.assign(is_ordinary=losses["gap_verdict"] != verdicts.WORSE)
    order["turn"] = order.groupby(["task", "split", "metric", "arm", "is_ordinary"]).cumcount()
    order = order[~order["is_ordinary"] | (order["turn"] == 0)]
    return losses.loc[order.sort_values(["is_ordinary", "turn", "delta"]).index]


def slices_listing(selection: Selection, slices: pd.DataFrame, titled: bool = True) -> Table:
    """Lists each slice's change. `titled` shows display titles, not the command line's names."""
    key = (
        f"{describe_change(selection, slices)}; negative is a loss. The excess is {EXCESS_MEANS}. "
        f"{CORRECTED_FOR_SEARCH}"
    )
    return replace(
        changes_listing(selection, slices, titled),
        name="slices",
        title="The slices that lose most",
        caption=make_caption(selection, key, slices),
    )
