import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact.cli.main import main
from debias_impact.report.selection import Selection
from debias_impact.results import open_results
from debias_impact.store.arms import Arm


@pytest.fixture(scope="session")
def planted(common_study):
    """CDA lowers the bias, and costs most on the female subset; the placebo does nothing."""
    arms = [Arm("cda", 0.5), Arm("cda", 1.0), Arm("placebo", 1.0), Arm("dropout")]
    arms += [Arm("adversarial", None, f"lambda={value}") for value in (0.01, 1.0)]

    def write(folder):
        write_study(folder, ["cola", "mnli"], arms, seeds=5, rows=3_000, effect=0.1)

    return Selection(common_study("planted", write))


@pytest.fixture(scope="session")
def uploaded(tmp_path_factory):
    """Two imported models. The new one gains 3 points on men and 21 on women."""
    folder, random = tmp_path_factory.mktemp("uploaded"), np.random.default_rng(0)
    gender, label = random.choice(["men", "women"], 3_000), random.integers(0, 2, 3_000)
    luck, rows = random.random(3_000), pd.DataFrame({"label": label, "gender": gender})
    for model, men, women in (("old", 0.12, 0.35), ("new", 0.09, 0.14)):
        rows[model] = np.where(luck < np.where(gender == "men", men, women), 1 - label, label)
    rows.assign(author=np.arange(3_000) // 50).to_csv(folder / "rows.csv", index=False)
    options = "--label label --prediction old --prediction new --group gender --cluster author"
    files = [str(folder / "rows.csv"), "--out", str(folder / "study")]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.setattr(sys, "argv", ["debias-impact", "import", *files, *options.split()])
        main()
    return Selection(open_results(folder / "study"))
