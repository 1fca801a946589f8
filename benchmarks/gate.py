"""Time and peak memory of `import` and `check`, each in a process of its own, on generated files.

python -m benchmarks.gate [CASE ...]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple


class Case(NamedTuple):
    rows: int
    groups: int
    classes: int
    other_columns: int
    roles: tuple[str, ...] = ()
    limits: tuple[str, ...] = ("--max-drop", "3", "--max-gap", "5")


CASES = {
    "100-groups-100-classes": Case(200_000, 100, 100, 0),
    "every-recall-gated": Case(
        200_000, 100, 100, 0, limits=("--max-drop", "3", "--metric", "recall")
    ),
    "ten-columns-one-cluster": Case(1_000_000, 2, 2, 10, roles=("--cluster", "user")),
    "ten-columns-none-named": Case(1_000_000, 2, 2, 10),
}
_VALUES = {"plan": 2, "device": 3, "tier": 5, "month": 12, "state": 50, "shop": 400, "form": 2_000}


def write_answers(path: Path, case: Case) -> None:
    """Two models that are equally good, though each user's rows gain or lose together."""
    import numpy as np
    import pandas as pd

    random, n = np.random.default_rng(0), case.rows
    label, user = random.integers(0, case.classes, n), random.integers(0, 20_000, n)
    error_rates = 0.1 + np.array([[0], [1]]) * random.uniform(-0.1, 0.1, 20_000)[user]
    prod, fair = (label + (random.random((2, n)) < error_rates)) % case.classes
    others = {"user": user, "age": random.integers(18, 90, n), "income": random.lognormal(size=n)}
    others |= {name: random.integers(0, count, n) for name, count in _VALUES.items()}
    rows = {"label": label, "prod": prod, "fair": fair, "group": random.integers(0, case.groups, n)}
    rows |= dict(list(others.items())[: case.other_columns])
    pd.DataFrame(rows).to_csv(path, index_label="id", float_format="%.4f")


def run_command(*arguments: str | Path) -> str:
    """The cells of a table's row: exit code, seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "debias_impact", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{os.waitstatus_to_exitcode(status)} | {seconds:.1f} | {cpu:.1f} | {peak / 1e6:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    print("| File | Rows | Command | Exit code | Seconds | CPU seconds | Peak MB |")
    print("| --- | ---: | --- | ---: | ---: | ---: | ---: |")
    for name in parser.parse_args().cases:
        case = CASES[name]
        with TemporaryDirectory() as scratch:
            path, out = Path(scratch, "answers.csv"), Path(scratch, "out")
            # In a process of its own, because a child inherits its parent's peak memory.
            writer = multiprocessing.Process(target=write_answers, args=(path, case))
            writer.start()
            writer.join()
            systems = ("--prediction", "prod", "--prediction", "fair", "--group", "group")
            for command in (
                ("import", path, *systems, *case.roles, "--kind", "classification", "--out", out),
                ("check", out, *case.limits, "--report", Path(scratch, "report.html")),
            ):
                cells = run_command(*command)
                print(f"| {name} | {case.rows:,} | {command[0]} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
