"""A few batches that stand for a whole task, since an epoch of bert-base takes hours on a CPU."""

from pathlib import Path

import numpy as np
import pandas as pd
import transformers

from debias_impact.corpus.glue import load_glue
from debias_impact.corpus.task import Task
from debias_impact.corpus.templates import load_templates
from debias_impact.training.loading import load_tokenizer
from debias_impact.training.models import resolve_model
from debias_impact.training.tokens import Batch, TextEncoder

BASE, TINY = "google-bert/bert-base-cased", "google/bert_uncased_L-2_H-128_A-2"
BATCH, MAX_LENGTH = 32, 128
WARM_UP_ON_GPU = 32  # steps
MEGABATCH = 50  # batches that Trainer sorts together when it groups by length


def lengths(model: str, rows: pd.DataFrame) -> np.ndarray:
    encoder = TextEncoder(load_tokenizer(resolve_model(model)), MAX_LENGTH)
    return Batch(encoder.encode(rows)).lengths


def evenly_spaced(total: int, count: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * total / count).astype(int)


def warm_up_steps(device: str) -> int:
    return 1 if device == "cpu" else WARM_UP_ON_GPU


def training_rows(
    model: str, task: Task, steps: int, *, grouped: bool, warm_up: int = 1
) -> pd.DataFrame:
    """In training order: `warm_up` batches, then `steps` timed ones.

    The first has the longest rows, so that memory has grown as it does early in a real run.
    Both kinds are spread evenly over the lengths of one random megabatch: row by row and then
    shuffled, or batch by batch.
    """
    pool = task.train.sample(MEGABATCH * BATCH, random_state=0)
    order = lengths(model, pool).argsort(kind="stable")
    if grouped:
        timed = order.reshape(MEGABATCH, BATCH)[evenly_spaced(MEGABATCH, steps)].ravel()
    else:
        timed = np.random.default_rng(0).permutation(order[evenly_spaced(len(pool), steps * BATCH)])
    untimed = [*order[-BATCH:], *np.resize(timed, (warm_up - 1) * BATCH)]
    return pool.iloc[[*untimed, *timed]].reset_index(drop=True)


def save_random_model(name: str, folder: Path) -> str:
    """A model of this one's shape and tokenizer. Speed does not depend on the weights."""
    config = transformers.AutoConfig.from_pretrained(name)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return str(folder)


def prediction_rows(name: str, count: int) -> pd.DataFrame:
    rows = load_templates("sample") if name == "templates" else load_glue(name).splits["validation"]
    return rows.sample(min(count, len(rows)), random_state=0).reset_index(drop=True)
