"""A linear probe: can a ridge classifier tell from the task head's input which group is mentioned?

Its accuracy is reported with each fine-tuned model, to show how much of the group a method has
removed. The *sides* are the groups that the lexicon compares, such as female and male. Features are
[rows, width], and their rows take the sides in turn: row i has side i % side_count.
"""

import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from debias_impact.methods.base import Run
from debias_impact.methods.sides import draw_balanced_rows

_MOST_ROWS_PER_SIDE = 500
_FOLDS = 5
_RIDGE = 10.0


def report_probe(run: Run) -> None:
    """Adds the probe's accuracy on the dev sets to the run's report, if they have enough rows.

    If the method edits the head's input, as by a projection, it is probed before and after that.
    """
    dev_rows = pd.concat(run.task.splits.values())
    sample = draw_balanced_rows(dev_rows, run.lexicon, _MOST_ROWS_PER_SIDE)
    if sample is None:
        return
    name = "gender_probe" if run.lexicon.is_binary_gender else "group_probe"
    features, side_count = run.head.of(sample.rows), len(sample.sides)
    if run.head.edit:
        run.report[f"{name}_before_edit"] = probe_accuracy(features, side_count)
        with torch.no_grad():
            features = run.head.edit(features)
    run.report |= {
        name: probe_accuracy(features, side_count),
        f"{name}_chance": 100 / side_count,
        f"{name}_rows": len(sample.rows),
        # The study's lexicon may change later without this run being made again, so it is named.
        f"{name}_sides": f"{', '.join(sample.sides)} ({run.lexicon.name})",
    }


def probe_accuracy(features: Tensor, side_count: int) -> float:
    """Cross-validated accuracy in percent. Chance is 100 / side_count."""
    features = standardize(features)
    folds = [fit_and_test(features, side_count, fold)[1] for fold in range(_FOLDS)]
    return 100 * torch.cat(folds).double().mean().item()


def standardize(features: Tensor) -> Tensor:
    """Centred features in float64, divided by one number so that directions keep their meaning."""
    features = features.cpu().double()
    return (features - features.mean(0)) / features.std(0).mean().clamp(min=1e-12)


def fit_and_test(features: Tensor, side_count: int, fold: int = 0) -> tuple[Tensor, Tensor]:
    """Fits a ridge classifier of the side on all cross-validation folds but `fold`.

    Returns its [width, sides] weights, which the method INLP projects out, and whether it is right
    on each held-out row.
    """
    position = torch.arange(len(features))
    side, is_held_out = position % side_count, position // side_count % _FOLDS == fold
    centred = features - features[~is_held_out].mean(0)
    seen, targets = centred[~is_held_out], functional.one_hot(side[~is_held_out]).double()
    ridge = _RIDGE * torch.eye(features.shape[1])
    weights = torch.linalg.solve(seen.T @ seen + ridge, seen.T @ targets)
    return weights, (centred[is_held_out] @ weights).argmax(1) == side[is_held_out]
