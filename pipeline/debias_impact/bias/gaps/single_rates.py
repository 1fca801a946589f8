"""Fairness measures that compare groups of examples, such as women and men, on a single rate.

The rates are the error rate, and each class's true-positive, false-positive and selection rates. A
rate's *gap* is the first group's rate minus the second's or, with more groups, the highest minus
the lowest. The impact ratio is the lowest selection rate over the highest. Scores carry
leave-one-out values for the jackknife. An *entry* is one example in one group.
"""

from collections.abc import Iterator

import numpy as np

from debias_impact.analysis.scores import Score, ScoredExamples
from debias_impact.bias.gaps.groups import MOST_CLASSES_WITH_ALL_RATES, Groups
from debias_impact.bias.gaps.noise import noise_of_largest, noise_of_ratio
from debias_impact.bias.gaps.rates import Rates

IMPACT_RATIO = "impact_ratio"


def rate_gaps(groups: Groups, predictions: np.ndarray) -> Iterator[tuple[str, list[Score]]]:
    """Yields each measure's name and every run's score, from [runs, entries] predictions.

    For a binary task, only the second class's rates are given.
    """
    everyone = np.ones(len(groups.rows), bool)
    yield "error_rate", _gaps(groups, predictions != groups.labels, everyone)
    suffixes = {index: f":{name}" for index, name in enumerate(groups.classes)}
    for index, suffix in ({1: ""} if len(suffixes) == 2 else suffixes).items():
        actual, chosen = groups.labels == index, predictions == index
        counted = {"true_positive_rate": actual}
        if len(suffixes) <= MOST_CLASSES_WITH_ALL_RATES:
            counted |= {"false_positive_rate": ~actual, "selection_rate": everyone}
        for rate, mask in counted.items():
            yield rate + suffix, _gaps(groups, chosen, mask)
    for index in groups.selecting_classes:
        suffix = suffixes[index] if len(groups.selecting_classes) > 1 else ""
        yield IMPACT_RATIO + suffix, [_impact_ratio(groups, run) for run in predictions == index]


def _impact_ratio(groups: Groups, chosen: np.ndarray) -> Score:
    """One run's lowest selection rate over its highest, or NaN if it selects nobody.

    `chosen` says for each entry whether the run predicts the class in question.
    """
    totals = np.bincount(groups.indexes)[:, None]
    rates, smallest = Rates(np.bincount(groups.indexes, chosen)[:, None], totals), int(totals.min())
    if not chosen.any():
        return Score(
            np.nan, np.full(len(chosen), np.nan), n=smallest, span=1, examples=groups.examples
        )
    highest, lowest = np.concatenate([rates.extremes_without(hit=h) for h in (False, True)], axis=2)
    without = np.divide(lowest, highest, out=np.zeros(highest.shape), where=highest > 0)
    return Score(
        value=float(rates.values.min() / rates.values.max()),
        left_out=without[groups.indexes, chosen.astype(np.int8)],
        n=smallest,
        span=1,
        noise=noise_of_ratio(rates.as_independent(groups.clustering, [(chosen, True)])),
        examples=groups.examples,
        rates=rates.values,
    )


def _gaps(groups: Groups, hits: np.ndarray, counted: np.ndarray) -> list[Score]:
    """For each run, the gap between the groups in one rate, in percentage points.

    The [entries] mask `counted` is the rate's denominator, such as the actual positives. The [runs,
    entries] mask `hits` marks which of them are in its numerator.
    """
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
            # [groups, 2]: each group's rate without one of its misses, and without one of its hits.
            changed = 100 * (rates.hits - [0, 1]) / np.maximum(totals - 1, 1)
            value, without = first - second, np.array([changed[0] - second, first - changed[1]])
        else:
            value = rates.spreads.item()
            without = np.hstack([rates.spreads_without(hit=hit) for hit in (False, True)])
            noise = noise_of_largest(rates.as_independent(groups.clustering, [(all_hits, counted)]))
        left_out = without[indexes, own.astype(np.int8)] if smallest > 1 else np.empty(0)
        scores.append(
            Score(
                float(value),
                left_out,
                n=smallest,
                span=100,
                noise=noise,
                examples=examples,
                rates=rates.values,
            )
        )
    return scores
