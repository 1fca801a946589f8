"""How often the intervals of the three overall group gaps mislead, and `--max-gap` with them.

    python -m benchmarks.gap_coverage [--trials 200]

Every group has the same mix of classes, so a model with no planted gap is fair by all three.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import intervals
from debias_impact.analysis.jackknife import RunScores
from debias_impact.bias.gaps.groups import Groups
from debias_impact.bias.gaps.overall import overall_gaps
from debias_impact.evaluation.noise_allowance import lifted_intervals, noise_of_sum, widen_levels
from debias_impact.report.render.tabular import markdown_table

SHARED = 0.8  # of the examples, those that are as hard for the one model as for the other
NEW_MINUS_BASELINE = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class Population:
    """Groups and classes are of unlike sizes: the k-th has a share in proportion to 1 / k."""

    groups: int
    classes: int
    rows: int

    def shares(self, count: int) -> np.ndarray:
        weights = 1 / np.arange(1, count + 1)
        return weights / weights.sum()


@dataclass(frozen=True)
class Model:
    """Right on `accuracy` of the examples, less `gap` for one group in one class or in all."""

    accuracy: float
    gap: float = 0.0
    in_class: int | None = None

    def recalls(self, population: Population) -> np.ndarray:
        """[groups, classes]. The smallest group is the one that loses."""
        recalls = np.full((population.groups, population.classes), self.accuracy)
        recalls[-1, slice(None) if self.in_class is None else self.in_class] -= self.gap
        return recalls

    def true_gaps(self, population: Population) -> dict[str, float]:
        """A wrong answer is the next class."""
        recalls, shares = self.recalls(population), population.shares(population.classes)
        false = np.roll((1 - recalls) * shares, 1, axis=1)
        true_spreads = 100 * np.ptp(recalls, axis=0)
        false_spreads = 100 * np.ptp(false / (1 - shares), axis=0)
        return {
            "tpr_rms": np.sqrt(np.mean(true_spreads**2)),
            "equalized_odds": max(true_spreads.max(), false_spreads.max()),
            "demographic_parity": 100 * np.ptp(recalls * shares + false, axis=0).max(),
        }


def simulate(population: Population, baseline: Model, new: Model, trials: int) -> pd.DataFrame:
    """A row per trial and measure, with the columns of the bias table and the true values."""
    random, shape = np.random.default_rng(0), (population.groups, population.classes)
    names = [list(map(str, range(count))) for count in shape]
    pair, rows = np.array([[0], [1]]), []
    for _ in range(trials):
        groups, labels = (
            random.choice(count, population.rows, p=population.shares(count)) for count in shape
        )
        named = Groups(*names, np.arange(population.rows), groups, labels)
        hardness, gaps = random.random(population.rows), []
        for model in (baseline, new):
            is_shared = random.random(population.rows) < SHARED
            luck = np.where(is_shared, hardness, random.random(population.rows))
            is_wrong = luck > model.recalls(population)[groups, labels]
            gaps.append(overall_gaps(named, (labels + is_wrong) % shape[1]))
        for name in gaps[0]:
            scores = RunScores.of([model_gaps[name] for model_gaps in gaps])
            row = {"name": name, "level": scores.contrast(pair[1:], np.ones(1))}
            row["change"] = scores.contrast(pair, NEW_MINUS_BASELINE)
            rows.append(row | noise_of_sum(scores, pair, NEW_MINUS_BASELINE))
    table = pd.DataFrame(rows)
    plain = intervals(list(table["level"]))
    level = widen_levels(plain, table)
    change = lifted_intervals(list(table["change"]), table["least_lift"], table["most_lift"])
    before, after = (table["name"].map(model.true_gaps(population)) for model in (baseline, new))
    return change[["low", "high"]].assign(
        name=table["name"],
        delta=change["value"],
        score_low=level["low"],
        score_high=level["high"],
        true_score=after,
        true_delta=after - before,
        plain_low=plain["low"],
        plain_p=intervals(list(table["change"]))["p"],
    )


POPULATIONS = [
    Population(2, 2, 200),
    Population(2, 2, 5_000),
    Population(8, 2, 5_000),
    Population(2, 28, 20_000),
    Population(5, 10, 20_000),
]
PAIRS = {
    "Both fair": (Model(0.85), Model(0.85)),
    "Both fair, accuracy 70 and 95": (Model(0.7), Model(0.95)),
    "Both a gap of 10 in every class": (Model(0.85, 0.1), Model(0.85, 0.1)),
    "Both a gap of 10 in the rarest class": (Model(0.85, 0.1, -1), Model(0.85, 0.1, -1)),
    "A gap of 10 in the commonest class, then in all": (Model(0.85, 0.1, 0), Model(0.85, 0.1)),
    "A gap of 15, then none": (Model(0.85, 0.15), Model(0.85)),
}


def error_rates(trials: pd.DataFrame) -> pd.DataFrame:
    """In percent, by measure. `--max-gap` is set to the true gap, where it errs most."""
    truth, is_unchanged = trials["true_score"] + 1e-9, trials["true_delta"].abs() < 1e-9
    outside = (trials["low"] > trials["true_delta"]) | (trials["high"] < trials["true_delta"])
    errors = {
        "change missed": outside,
        "wrong fail": trials["score_low"] > truth,
        "wrong pass": trials["score_high"] < trials["true_score"],
        "fall found": (trials["high"] < 0).where(trials["true_delta"] < -1),
        "plain false alarm": (trials["plain_p"] < 0.05).where(is_unchanged),
        "plain wrong fail": trials["plain_low"] > truth,
    }
    return 100 * pd.DataFrame(errors).astype(float).groupby(trials["name"], sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials
    tables = {
        (title, f"{p.groups} groups, {p.classes} classes, {p.rows:,} rows"): error_rates(
            simulate(p, *models, trials)
        )
        for title, models in PAIRS.items()
        for p in POPULATIONS
    }
    table = pd.concat(tables, names=["models", "data"])
    for summary in (table, table.groupby("models", sort=False).max(), table.mean().to_frame().T):
        print(markdown_table(summary.round(1).reset_index()))


if __name__ == "__main__":
    main()
