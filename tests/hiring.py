"""A generated hiring task with several attributes, as a file to import."""

import sys

import numpy as np
import pandas as pd
import pytest

from debias_impact import open_results
from debias_impact.cli.main import main


def applicants(n, seed=0, races=3, **penalties):
    """Each system's scores, which it lowers for women by its penalty on the log odds.

    By default `old` is fair, and `new` selects women at about 0.56 times the rate of men. The race
    "rare" has five rows.
    """
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"id": range(n), "sex": random.choice(["F", "M"], n)})
    names = [f"group {number}" for number in range(races)]
    rows["race"] = np.where(rows["id"] < 5, "rare", random.choice(names, n))
    rows["label"] = (random.random(n) < 0.4) * 1
    merit = 3 * rows["label"] - 1.7 + random.normal(0, 1.2, n)
    for system, penalty in (penalties or {"old": 0, "new": 1.15}).items():
        odds = np.exp(merit + random.normal(0, 0.3, n) - penalty * (rows["sex"] == "F"))
        rows[system] = odds / (1 + odds)
    return rows


def import_rows(rows, folder, options):
    folder.mkdir(exist_ok=True)
    rows.to_csv(folder / "rows.csv", index=False)
    files = [str(folder / "rows.csv"), "--out", str(folder / f"{folder.name}-study")]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.setattr(sys, "argv", ["debias-impact", "import", *files, *options.split()])
        main()
    return open_results(files[-1])
