"""Time of the group gaps with their paired intervals, beside fairlearn's MetricFrame.

    python -m benchmarks.gaps [--rows 1000000] [--draws 3]

Both get two models' answers on the same examples, with two classes and four groups. MetricFrame
would take hours over its 1,000 bootstrap draws, so a few are timed and the time is scaled.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate

from debias_impact.analysis.intervals import intervals
from debias_impact.analysis.jackknife import RunScores
from debias_impact.bias.gaps import gap_scores
from debias_impact.bias.gaps.groups import Groups

DRAWS = 1_000
RATES = {"tpr": true_positive_rate, "fpr": false_positive_rate, "selection": selection_rate}


def ours(labels: np.ndarray, answers: np.ndarray, groups: np.ndarray) -> float:
    """Every gap of both models, and the intervals of its change. Returns the equalized odds."""
    named = Groups(list("abcd"), ["no", "yes"], np.arange(len(labels)), groups, labels)
    by_model = gap_scores(named, answers)
    scores = [RunScores.of([gaps[name] for gaps in by_model]) for name in by_model[0]]
    intervals([gap.contrast(np.array([[0], [1]]), np.array([-1.0, 1.0])) for gap in scores])
    return by_model[0]["equalized_odds"].value


def peer(labels: np.ndarray, predictions: np.ndarray, groups: np.ndarray, draws: int) -> float:
    """One model's gaps. Returns the equalized odds."""
    bootstrap = (
        {"n_boot": draws, "ci_quantiles": [0.025, 0.975], "random_state": 0} if draws else {}
    )
    frame = MetricFrame(
        metrics=RATES, y_true=labels, y_pred=predictions, sensitive_features=groups, **bootstrap
    )
    return 100 * frame.difference()[["tpr", "fpr"]].max()


def timed(work: Callable[[], float]) -> tuple[float, float]:
    started = time.perf_counter()
    value = work()
    return time.perf_counter() - started, value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    labels, groups = random.integers(0, 2, options.rows), random.integers(0, 4, options.rows)
    answers = labels ^ (random.random((2, options.rows)) < 0.1 + 0.02 * groups)

    seconds, value = timed(lambda: ours(labels, answers, groups))
    plain, peer_value = timed(lambda: peer(labels, answers[0], groups, 0))
    with_draws, _ = timed(lambda: peer(labels, answers[0], groups, options.draws))
    scaled = len(answers) * (plain + (with_draws - plain) / options.draws * DRAWS)
    print("| | Seconds | Equalized odds |\n| --- | ---: | ---: |")
    print(f"| Ours, both models, with paired intervals | {seconds:.2f} | {value:.4f} |")
    print(f"| MetricFrame, one model, no interval | {plain:.2f} | {peer_value:.4f} |")
    print(f"| MetricFrame, one model, {options.draws} draws | {with_draws:.2f} | |")
    print(f"| MetricFrame, both models, scaled to {DRAWS:,} draws | {scaled:,.0f} | |")


if __name__ == "__main__":
    main()
