"""One model's result on one bias test, as the table that the `bias` command prints."""

import numpy as np
import pandas as pd

from debias_impact.analysis.jackknife import RunScores
from debias_impact.bias.interface import BiasTest, ModelScores
from debias_impact.evaluation.bias_changes import level_table


def model_bias_table(test: BiasTest, scored: ModelScores) -> pd.DataFrame:
    """A row per measure: its value, and a jackknife confidence interval over the test's items."""
    only_run, scores = np.zeros((1, 1), np.intp), scored.scores
    levels = [RunScores.of([score]).contrast(only_run, np.ones(1)) for score in scores.values()]
    names = pd.DataFrame({"test": test.name, "name": list(scores)})
    table = names.join(level_table(levels, [test.describe(name) for name in scores]))
    return table.assign(n=[score.n for score in scores.values()], **scored.columns)
