"""A file of 12,000 examples with a column per system, which each test alters in its own way."""

import numpy as np
import pandas as pd

N = 12_000
ROW = np.arange(N)
SYSTEMS = ("--prediction", "prod", "--prediction", "fair")


def chance(share, seed):
    """A mask of about that share of the rows. Masks of different seeds are independent."""
    return np.random.default_rng(seed).random(N) < share


LABEL = chance(0.5, 100).astype(int)
GENDER = np.where(chance(0.5, 101), "F", "M")
GOOD = LABEL ^ chance(0.08, 102)


def spoiled(mask, answers=GOOD):
    """The answers, made wrong in the mask."""
    return np.where(mask, 1 - LABEL, answers)


def wide(**columns):
    usual = {"id": ROW, "label": LABEL, "prod": GOOD, "fair": GOOD, "gender": GENDER}
    return pd.DataFrame(usual | columns)


def said(done):
    """All that a command printed, without the line breaks that fit it to a terminal."""
    return " ".join(f"{done.stdout} {done.stderr}".split())
