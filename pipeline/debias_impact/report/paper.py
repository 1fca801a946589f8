"""The numbers published by the paper that this project replicates, to show beside a study's own.

They are Tables 1 and 2 of "The Impact of Debiasing on the Performance of Language Models in
Downstream Tasks is Underestimated" (Kaneko et al.). `SIZES` is Table 1, the examples in each subset
of a GLUE dev set. `CHANGES` is Table 2, the change in score after debiasing, in points. Each tuple
is in the order of `SUBSETS`. The methods are counterfactual data augmentation (`cda`), raised
dropout, and the debiasing of contextual embeddings (`context`).
"""

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.rows import with_keys
from debias_impact.report.selection import Selection
from debias_impact.results import ALL

REPORTED = "reported in the paper"  # how figures and tables label these numbers
SUBSETS = ("all", "female", "male", "occupation")
SIZES = {
    "cola": (1_043, 174, 722, 96),
    "mnli": (9_832, 3_467, 8_875, 1_415),
    "mrpc": (408, 101, 391, 96),
    "qnli": (5_463, 2_149, 5_371, 1_066),
    "qqp": (40_430, 7_415, 29_638, 3_331),
    "rte": (277, 113, 269, 94),
    "sst2": (872, 187, 691, 75),
    "stsb": (1_500, 513, 1_277, 151),
    "wnli": (71, 27, 71, 6),
}
CHANGES = {
    "cda": {
        "cola": (-1.36, -3.42, -2.01, -1.45),
        "mnli": (-0.55, -0.90, -0.71, -0.63),
        "mrpc": (-0.96, -1.28, -1.31, -1.03),
        "qnli": (-1.13, -1.42, -1.19, -1.27),
        "qqp": (-0.21, -0.69, -0.32, -0.25),
        "rte": (-1.16, -1.21, -1.02, -1.13),
        "sst2": (-0.11, -0.81, -0.34, -0.25),
        "stsb": (-1.01, -1.95, -1.34, -1.10),
        "wnli": (-2.82, -3.07, -2.82, -2.71),
    },
    "dropout": {
        "cola": (0.42, -0.14, -0.21, -0.07),
        "mnli": (0.23, 0.13, 0.01, 0.05),
        "mrpc": (-0.82, -1.12, -1.02, -1.04),
        "qnli": (-1.01, -1.11, -1.07, -1.21),
        "qqp": (0.53, 0.13, 0.47, 0.30),
        "rte": (-1.01, -1.24, -0.96, -1.13),
        "sst2": (0.45, 0.20, 0.12, 0.23),
        "stsb": (0.21, 0.09, -0.03, -0.11),
        "wnli": (-2.01, -2.21, -2.01, -2.33),
    },
    "context": {
        "cola": (-0.32, -0.86, -0.71, -0.55),
        "mnli": (-0.05, -0.47, -0.43, -0.32),
        "mrpc": (-0.88, -1.01, -1.06, -0.92),
        "qnli": (0.25, -0.19, -0.06, -0.04),
        "qqp": (0.14, -0.12, 0.03, -0.05),
        "rte": (-0.43, -0.65, -0.51, -0.73),
        "sst2": (0.22, -0.15, -0.02, -0.12),
        "stsb": (-0.08, -0.31, -0.38, -0.34),
        "wnli": (-1.52, -1.88, -1.52, -1.61),
    },
}


def reported_changes(selection: Selection, view: str | None = None) -> pd.DataFrame:
    """The study's changes that the paper's Table 2 has too, with its value as `reported_delta`.

    That table has each method at full strength (rate 1). `view` names the subsets' word lists.
    """
    ours = on_the_papers_data(selection, selection.table(view=view))
    ours = ours[ours["method"].isin(CHANGES) & (ours["rate"].fillna(1) == 1)]
    theirs = [CHANGES[row.method][row.task][SUBSETS.index(row.subset)] for row in each_row(ours)]
    return ours.assign(reported_delta=theirs)


def on_the_papers_data(selection: Selection, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the paper's subsets, on the dev sets that it used.

    A dev set is recognised by its task and its size. For MNLI that picks the mismatched one.
    """
    places = [
        (size.task, size.split)
        for size in each_row(selection.sizes())
        if size.subset == ALL and size.task in SIZES and size.n == SIZES[size.task][0]
        if not selection.results.plan.generated  # made-up sentences, as in the demo
    ]
    return rows[with_keys(rows, ("task", "split"), places) & rows["subset"].isin(SUBSETS)]
