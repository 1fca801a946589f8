"""A few batches that stand for a whole task, since an epoch of bert-base takes hours on a CPU."""

import numpy as np
import pandas as pd

from debias_impact.corpus.glue import load_glue
from debias_impact.corpus.task import Task
from debias_impact.corpus.templates import load_templates
from debias_impact.training.loading import load_tokenizer
from debias_impact.training.models import resolve_model
from debias_impact.training.tokens import Batch, TextEncoder

BATCH, MAX_LENGTH = 32, 128
MEGABATCH = 50  # batches that Trainer sorts together when it groups by length


def lengths(model: str, rows: pd.DataFrame) -> np.ndarray:
    encoder = TextEncoder(load_tokenizer(resolve_model(model)), MAX_LENGTH)
    return Batch(encoder.encode(rows)).lengths


def evenly_spaced(total: int, count: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * total / count).astype(int)


def training_rows(model: str, task: Task, steps: int, *, grouped: bool) -> pd.DataFrame:
    """In training order: a batch of the shortest rows to warm up on, then `steps` batches.

    Both kinds are spread evenly over the lengths of one random megabatch: row by row and then
    shuffled, or batch by batch.
    """
    pool = task.train.sample(MEGABATCH * BATCH, random_state=0)
    order = lengths(model, pool).argsort(kind="stable")
    if grouped:
        timed = order.reshape(MEGABATCH, BATCH)[evenly_spaced(MEGABATCH, steps)].ravel()
    else:
        timed = np.random.default_rng(0).permutation(order[evenly_spaced(len(pool), steps * BATCH)])
    return pool.iloc[[*order[:BATCH], *timed]].reset_index(drop=True)


def prediction_rows(name: str, count: int) -> pd.DataFrame:
    rows = load_templates("sample") if name == "templates" else load_glue(name).splits["validation"]
    return rows.sample(min(count, len(rows)), random_state=0).reset_index(drop=True)
