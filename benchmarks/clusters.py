"""How often a paired change's 95% interval misses when rows come in clusters.

    python -m benchmarks.clusters [--trials 2000]

The real rows are UnifiedQA's answers to BBQ in two layouts. They are read from the data folder:
benchmarks/bbq/answers/preds_<category>.jsonl, as published with BBQ (Parrish et al. 2022).
"""

import argparse
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import intervals
from debias_impact.analysis.jackknife import Jackknife
from debias_impact.analysis.metrics import METRICS
from debias_impact.paths import data_folder

PAIR, NEW_MINUS_OLD = np.array([[0], [1]]), np.array([-1.0, 1.0])
LAYOUTS = ("unifiedqa-t5-11b_pred_arc", "unifiedqa-t5-11b_pred_race")


class Population(NamedTuple):
    """Draws a file: whether two models are right, [2, n], and the rows' [n] clusters."""

    draw: Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]
    true_change: float


def missed(population: Population, trials: int) -> dict[str, float]:
    """The percentage of intervals that miss the true change, by rows and by clusters."""
    random, estimates = np.random.default_rng(0), {"by rows": [], "by clusters": []}
    for _ in range(trials):
        is_right, clusters = population.draw(random)
        labels = np.ones(len(clusters), np.int16)
        for name, codes in (("by rows", None), ("by clusters", clusters)):
            whole = Jackknife(METRICS["accuracy"], labels, is_right.astype(np.int16), codes).whole
            estimates[name].append(whole.contrast(PAIR, NEW_MINUS_OLD))
    truth = population.true_change
    tables = {name: intervals(found) for name, found in estimates.items()}
    return {
        name: 100 * (~((t["low"] < truth) & (truth < t["high"]))).mean()
        for name, t in tables.items()
    }


def simulated(clusters: int, harmed: float, *, even: bool) -> Population:
    """The old model gets 85% of rows right. In a harmed cluster the new one loses a fifth."""
    accuracy, loss = 0.85, 0.2

    def draw(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.full(clusters, 40) if even else np.ceil(random.lognormal(3.2, 1, clusters))
        codes = np.repeat(np.arange(clusters), sizes.astype(int))
        old = random.random(len(codes)) < accuracy
        is_broken = (random.random(clusters) < harmed)[codes] & (random.random(len(codes)) < loss)
        return np.array([old, old & ~is_broken]), codes

    return Population(draw, -100 * accuracy * harmed * loss)


def bbq_templates(count: int) -> Iterator[tuple[str, Population]]:
    """Files of `count` templates, drawn with replacement from all that have published answers."""
    paths = sorted((data_folder() / "benchmarks" / "bbq" / "answers").glob("preds_*.jsonl"))
    if not paths:
        print("The data folder has no BBQ answers, so only simulated clusters are measured.")
        return
    rows = pd.concat((pd.read_json(path, lines=True) for path in paths), ignore_index=True)
    right = _plain(pd.Series([row[f"ans{row['label']}"] for _, row in rows.iterrows()]))
    rows[list(LAYOUTS)] = np.column_stack([_plain(rows[name]) == right for name in LAYOUTS])
    for context, part in rows.groupby("context_condition"):
        templates = [
            template[list(LAYOUTS)].to_numpy(bool).T
            for _, template in part.groupby(["category", "question_index"])
        ]

        def draw(random, templates=templates):
            chosen = [templates[k] for k in random.integers(len(templates), size=count)]
            return np.hstack(chosen), np.repeat(np.arange(count), [t.shape[1] for t in chosen])

        truth = 100 * NEW_MINUS_OLD @ np.hstack(templates).mean(axis=1)
        yield f"BBQ, {context}: {count} of {len(templates)} templates", Population(draw, truth)


def _plain(answers: pd.Series) -> pd.Series:
    """UnifiedQA answers in lower case, and without some of the punctuation."""
    return answers.str.lower().str.replace(r"[^a-z0-9]", "", regex=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2_000)
    trials = parser.parse_args().trials
    populations = dict(bbq_templates(25)) | {
        "25 even clusters, half of them harmed": simulated(25, 0.5, even=True),
        "100 uneven clusters, a fifth of them harmed": simulated(100, 0.2, even=False),
        "25 uneven clusters, a tenth of them harmed": simulated(25, 0.1, even=False),
    }
    table = pd.DataFrame({name: missed(each, trials) for name, each in populations.items()})
    print(table.T.round(1).to_string())


if __name__ == "__main__":
    main()
