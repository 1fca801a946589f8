"""A classifier's outputs on named sets of rows, in the stored format."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from debias_impact.store.outputs import model_outputs_table
from debias_impact.training.classifier import Classifier


def score(classifier: Classifier, splits: Mapping[str, pd.DataFrame]) -> pa.Table:
    """Each frame's index holds its rows' positions in their split."""
    tables = []
    for split, rows in splits.items():
        outputs = classifier.predict(rows)
        if not np.isfinite(outputs).all():
            raise ArithmeticError(f"the model's outputs on {split} are not numbers")
        tables.append(model_outputs_table(split, rows.index.to_numpy(), outputs))
    return pa.concat_tables(tables)
