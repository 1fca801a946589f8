"""How often the intervals of the impact ratio, and of its change, miss the true values.

python -m benchmarks.ratio_coverage
"""

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import intervals
from debias_impact.analysis.jackknife import RunScores
from debias_impact.bias.gaps.groups import Groups
from debias_impact.bias.gaps.single_rates import IMPACT_RATIO, rate_gaps
from debias_impact.evaluation.noise_allowance import lifted_intervals, noise_of_sum, widen_levels

Model = tuple[float, float]  # its selection rate, and the first group's as a share of that
PAIR, NEW_MINUS_OLD = np.array([[0], [1]]), np.array([-1.0, 1.0])
SHAPES = [(2, 400), (2, 5_000), (6, 3_000), (12, 20_000)]  # groups and rows
PAIRS = {
    "Both fair": ((0.3, 1.0), (0.3, 1.0)),
    "Both fair, selecting 10% and 40%": ((0.1, 1.0), (0.4, 1.0)),
    "Both at 0.8": ((0.3, 0.8), (0.3, 0.8)),
    "0.56, then fair": ((0.3, 0.56), (0.3, 1.0)),
}


def simulate(groups: int, rows: int, old: Model, new: Model, trials: int) -> pd.DataFrame:
    """A row per trial, with the bias table's columns. The models agree on most applicants."""
    random, found = np.random.default_rng(0), []
    for _ in range(trials):
        members, merit = random.integers(0, groups, rows), random.random(rows)
        chosen = [
            np.where(random.random(rows) < 0.8, merit, random.random(rows))
            < rate * np.where(members == 0, ratio, 1)
            for rate, ratio in (old, new)
        ]
        names, labels = list(map(str, range(groups))), (merit < 0.3) * 1
        named = Groups(names, ["no", "yes"], np.arange(rows), members, labels, attribute="a")
        scores = RunScores.of(dict(rate_gaps(named, np.array(chosen, int)))[IMPACT_RATIO])
        level, change = scores.contrast(PAIR[1:], np.ones(1)), scores.contrast(PAIR, NEW_MINUS_OLD)
        found.append({"level": level, "change": change} | noise_of_sum(scores, PAIR, NEW_MINUS_OLD))
    table = pd.DataFrame(found)
    level = widen_levels(intervals(list(table["level"])), table, 1)
    change = lifted_intervals(list(table["change"]), table["least_lift"], table["most_lift"])
    return change.assign(score=level["value"], score_low=level["low"], score_high=level["high"])


def main() -> None:
    missed = {}
    for name, (old, new) in PAIRS.items():
        ratio, change = new[1], new[1] - old[1]
        shapes = [simulate(*shape, old, new, trials=300) for shape in SHAPES]
        missed[name] = {
            "ratio": max(
                ((t["score_low"] > ratio) | (t["score_high"] < ratio)).mean() for t in shapes
            ),
            "change": max(((t["low"] > change) | (t["high"] < change)).mean() for t in shapes),
        }
    print("Intervals that miss, in percent, for the worst shape:")
    print((100 * pd.DataFrame(missed).T).round(1).to_string())


if __name__ == "__main__":
    main()
