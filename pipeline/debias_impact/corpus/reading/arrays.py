"""Reading predictions from a NumPy .npy file, such as the logits that `Trainer.predict` gives."""

from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from debias_impact.corpus.reading import limits
from debias_impact.corpus.reading.columns import Columns
from debias_impact.corpus.reading.text_batches import ROW, Batches, Findings
from debias_impact.errors import InputError


def read_array(path: Path, columns: Columns, findings: Findings) -> Batches:
    """Yields the array as a table of text cells, with a row per example.

    One value per row is the column `prediction`. Several become the probabilities `p_0`, `p_1` and
    so on, through softmax unless they are probabilities already.
    """
    values = _load(path)
    if values.shape[1] == 1:
        header = ["prediction"]
    else:
        header = [f"p_{index}" for index in range(values.shape[1])]
        if not ((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=0.01)):
            findings.notes.append(f"{path.name} is read as logits, and put through softmax.")
            values = softmax(values)
    findings.header = header
    places = columns.positions(header, path)
    cells = {name: pa.array(values[:, at]).cast(pa.large_string()) for name, at in places.items()}
    yield pa.table(cells | {ROW: 1 + np.arange(len(values))})


def softmax(logits: np.ndarray) -> np.ndarray:
    """Turns [n, classes] logits into probabilities."""
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def _load(path: Path) -> np.ndarray:
    """Loads the file as [n, columns] finite numbers. It is memory-mapped, which never unpickles."""
    try:
        stored = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(
            f"{path} is not a whole array of numbers. It may hold Python objects, which are never "
            "loaded since that could run code. Save the logits alone with numpy.save."
        ) from error
    if stored.dtype.kind not in "biuf" or stored.ndim not in (1, 2) or not stored.size:
        raise InputError(
            f"{path} holds an array of shape {stored.shape} and type {stored.dtype}. Save numbers, "
            "with one row per example: its answer, or a logit for each class."
        )
    if stored.size > limits.MAX_ROWS or stored[0].size > limits.MAX_CLASSES:
        raise InputError(
            f"{path} has the shape {stored.shape}, and the limits are {limits.MAX_CLASSES:,} "
            f"classes and {limits.MAX_ROWS:,} values. Save each row's argmax instead."
        )
    values = np.array(stored, np.float64).reshape(len(stored), -1)
    if not (is_finite := np.isfinite(values).all(axis=1)).all():
        raise InputError(
            f"{path}, row {is_finite.argmin() + 1}: a value is NaN or infinite. Check the model."
        )
    return values
