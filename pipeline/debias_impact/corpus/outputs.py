"""The per-example predictions of one run: one model on one task with one seed.

They have this form whether the model was fine-tuned or prompted here, scored by `compare` or
imported.
"""

from typing import NamedTuple

import numpy as np


class Outputs(NamedTuple):
    rows: np.ndarray  # [n] positions in the split
    predictions: np.ndarray  # [n] class indexes, or values
    probabilities: np.ndarray | None = None  # [n, classes]

    def of_rows(self, rows: np.ndarray) -> "Outputs":
        """The outputs for some of these examples, given as ascending positions in the split."""
        if len(rows) == len(self.rows):
            return self
        is_whole_split = self.rows[-1] == len(self.rows) - 1
        places = rows if is_whole_split else self.rows.searchsorted(rows)
        probabilities = None if self.probabilities is None else self.probabilities.take(places, 0)
        return Outputs(rows, self.predictions.take(places), probabilities)
