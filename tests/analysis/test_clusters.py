"""The jackknife over clusters, against leaving each one out by brute force."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.clusters import missed, simulated
from debias_impact.analysis.clusters import effective_number
from debias_impact.analysis.intervals import guard, intervals
from debias_impact.analysis.jackknife import Jackknife, RunScores
from debias_impact.analysis.metrics import METRICS
from debias_impact.bias.gaps import gap_scores
from debias_impact.bias.gaps.groups import Groups

PAIR, CHANGE = np.array([[0], [1]]), np.array([-1.0, 1.0])


def draw(count=30, seed=0, regression=False):
    """Labels, two models' answers and uneven clusters, of which the second model harms some."""
    random = np.random.default_rng(seed)
    clusters = 3 * random.permutation(np.repeat(np.arange(count), random.integers(10, 60, count)))
    n, is_harmed = len(clusters), (random.random(3 * count) < 0.4)[clusters]
    if regression:
        labels = random.normal(size=n)
        old = labels + random.normal(0, 0.5, n)
        return labels, np.array([old, old + is_harmed * random.normal(0, 0.6, n)]), clusters
    labels = random.integers(0, 2, n)
    old = labels ^ (random.random(n) < 0.1)
    return labels, np.array([old, old ^ (is_harmed & (random.random(n) < 0.4))]), clusters


def brute_variance(statistic, clusters):
    without = np.array([statistic(clusters != code) for code in np.unique(clusters)])
    return (len(without) - 1) * without.var()


def test_the_effective_number_is_kishs():
    assert effective_number(np.repeat([0, 4, 9], 7)) == 3
    assert effective_number(np.repeat([0, 1], [90, 10])) == pytest.approx(100**2 / (90**2 + 10**2))


@pytest.mark.parametrize("name", ["accuracy", "f1", "macro_f1", "matthews", "pearson", "r2"])
def test_a_change_and_its_excess_leave_out_whole_clusters(name):
    metric = METRICS[name]
    labels, answers, clusters = draw(regression=metric.for_regression)
    mask = (np.arange(len(labels)) % 3 > 0) & (clusters > 9)

    def change(kept):
        return CHANGE @ [metric.score(labels[kept], run[kept]) for run in answers]

    scores, excess = Jackknife(metric, labels, answers, clusters).subset(mask)
    found = [each.contrast(PAIR, CHANGE).cluster_variance for each in (scores, excess)]
    without = np.array([change(mask & (clusters != code)) for code in np.unique(clusters[mask])])
    expected = [
        (len(without) - 1) * without.var(),
        brute_variance(lambda kept: change(kept & mask) - change(kept), clusters),
    ]
    assert found == pytest.approx(expected, rel=1e-4 if name == "accuracy" else 0.05)


def test_the_interval_has_the_effective_clusters_degrees_of_freedom():
    labels, answers, clusters = draw()
    whole = Jackknife(METRICS["accuracy"], labels, answers, clusters).whole
    (interval,) = intervals([estimate := whole.contrast(PAIR, CHANGE)]).itertuples()
    t, z = stats.t.ppf(0.975, effective_number(clusters) - 1), stats.norm.ppf(0.975)
    half = np.sqrt(t**2 * estimate.cluster_variance + z**2 * guard(len(labels)))
    assert interval.high - interval.value == pytest.approx(half)


@pytest.mark.parametrize("seed", range(10))
def test_clusters_never_narrow_an_interval(seed):
    labels, answers, _ = draw(seed=seed)
    answers = np.vstack([answers, answers[:, ::-1] ^ labels[::-1] ^ labels])
    clusters, runs = np.arange(len(labels)) % 25, np.array([[0, 2], [1, 3]])
    wholes = (Jackknife(METRICS["accuracy"], labels, answers, c).whole for c in (None, clusters))
    by_rows, by_clusters = intervals([each.contrast(runs, CHANGE) for each in wholes])["high"]
    assert by_clusters >= by_rows


def test_one_cluster_gives_no_interval():
    labels, answers, clusters = draw()
    both = Jackknife(METRICS["accuracy"], labels, answers, clusters).subset(clusters == 3)
    table = intervals([each.contrast(PAIR, CHANGE) for each in both])
    assert table["value"].notna().all() and table[["low", "p"]].isna().all(axis=None)


def test_it_covers_where_rows_do_not():
    shares = missed(simulated(25, 0.5, even=True), trials=300)
    assert shares["by clusters"] <= 8 < shares["by rows"]


@pytest.mark.parametrize("by_clusters", [False, True])
def test_a_gap_between_groups_that_overlap_leaves_out_each_unit_once(by_clusters):
    labels, answers, clusters = draw(count=12)
    units = clusters if by_clusters else np.arange(len(labels))
    member = np.column_stack([clusters < 18, np.arange(len(labels)) % 4 > 0])

    def gap(kept):
        first, second = (answers[1][kept & mask].mean() for mask in member.T)
        return 100 * (first - second)

    rows, indexes = np.nonzero(member)
    groups = Groups(["a", "b"], ["no", "yes"], rows, indexes, labels[rows])
    scores = [gaps["selection_rate"] for gaps in gap_scores(groups, answers[:, rows])]
    estimate = RunScores.of(scores, units if by_clusters else None).contrast(PAIR[1:], np.ones(1))
    assert estimate.per_seed == pytest.approx(gap(units >= 0))
    assert estimate.of_examples == pytest.approx(brute_variance(gap, units), rel=1e-3)
    if by_clusters:
        assert estimate.clusters == pytest.approx(effective_number(clusters[member[:, 0]]))


def test_clustered_noise_is_not_taken_for_a_gap_between_fair_groups():
    random, claimed = np.random.default_rng(0), {"by rows": 0, "by clusters": 0}
    clusters = np.repeat(np.arange(120), 50)
    for _ in range(30):
        labels = random.integers(0, 2, len(clusters))
        answers = labels ^ (random.random(len(clusters)) < random.beta(1, 5, 120)[clusters])
        for name, codes in (("by rows", None), ("by clusters", clusters)):
            rows = np.arange(len(labels))
            groups = Groups(list("abcd"), ["no", "yes"], rows, clusters % 4, labels, codes)
            claimed[name] += gap_scores(groups, answers[None])[0]["equalized_odds"].noise.low > 0
    assert claimed["by clusters"] <= 2 < claimed["by rows"]
