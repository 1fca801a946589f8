"""The gap in one rate: the first group's minus the second's, or of more groups the spread."""

from collections.abc import Iterator

import numpy as np

from debias_impact.analysis.scores import Score, ScoredExamples
from debias_impact.bias.gaps.groups import Groups
from debias_impact.bias.gaps.noise import noise_of_largest
from debias_impact.bias.gaps.rates import Rates

_MOST_CLASSES_WITH_ALL_RATES = 10


def rate_gaps(groups: Groups, predictions: np.ndarray) -> Iterator[tuple[str, list[Score]]]:
    """Each rate's name and every run's gap in points, from [runs, entries of `groups`] answers.

    Of two classes, only the second's rates are given.
    """
    everyone = np.ones(len(groups.rows), bool)
    yield "error_rate", _gaps(groups, predictions != groups.labels, everyone)
    suffixes = {index: f":{name}" for index, name in enumerate(groups.classes)}
    for index, suffix in ({1: ""} if len(suffixes) == 2 else suffixes).items():
        actual, chosen = groups.labels == index, predictions == index
        counted = {"true_positive_rate": actual}
        if len(suffixes) <= _MOST_CLASSES_WITH_ALL_RATES:
            counted |= {"false_positive_rate": ~actual, "selection_rate": everyone}
        for rate, mask in counted.items():
            yield rate + suffix, _gaps(groups, chosen, mask)


def _gaps(groups: Groups, hits: np.ndarray, counted: np.ndarray) -> list[Score]:
    """Per run, the gap in the share of the `counted` entries that are [runs, entries] `hits`."""
    count, indexes = len(groups.names), groups.indexes[counted]
    examples = ScoredExamples(groups.rows[counted], indexes)
    totals = np.bincount(indexes, minlength=count)[:, None]
    if np.count_nonzero(totals) < 2:
        return [Score(np.nan, np.empty(0), 0)] * len(hits)
    # The smallest group bounds what is known about the gap, so its size is the one to report.
    smallest, scores = int(totals[totals > 0].min()), []
    for all_hits in hits:
        own, noise = all_hits[counted], None
        rates = Rates(np.bincount(indexes, own, count)[:, None], totals)
        if count == 2:
            first, second = rates.values[:, 0]
            changed = 100 * (rates.hits - [0, 1]) / np.maximum(totals - 1, 1)
            value, without = first - second, np.array([changed[0] - second, first - changed[1]])
        else:
            value = rates.spreads.item()
            without = np.hstack([rates.spreads_without(hit=hit) for hit in (False, True)])
            noise = noise_of_largest(rates.as_independent(groups.clustering, [(all_hits, counted)]))
        left_out = without[indexes, own.astype(np.int8)] if smallest > 1 else np.empty(0)
        scores.append(Score(float(value), left_out, smallest, 100, noise, examples))
    return scores
