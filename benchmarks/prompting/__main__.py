"""Prompted scoring beside lm-evaluation-harness, which must be installed.

Run as `python -m benchmarks.prompting FOLDER`. Each timing is kept in FOLDER and not made again,
since the harness takes an hour in all. OMP_NUM_THREADS and DEBIAS_IMPACT_PRECISION apply to both.
"""

import argparse
import json
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2", "google/flan-t5-base")
TRIAL_ROWS = 100  # the harness's best batch size is found on so many


def measure(folder, model, task, rows, batch_size=0):
    """The harness's timing at that batch size, or with none ours."""
    kept = folder / f"{Path(model).name}-{task}-{rows}-{batch_size or 'ours'}.json"
    if not kept.exists():
        arguments = map(str, (model, task, rows, batch_size))
        command = [sys.executable, "-m", "benchmarks.prompting.contender", *arguments]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        kept.write_text(output.splitlines()[-1])
    return json.loads(kept.read_text())


def compare(folder, model, task, rows, batch_sizes):
    """One row of the table."""
    best = min(batch_sizes, key=lambda size: measure(folder, model, task, TRIAL_ROWS, size)["cpu"])
    theirs, ours = measure(folder, model, task, rows, best), measure(folder, model, task, rows)
    expected, got = np.array(theirs["probabilities"]), np.array(ours["probabilities"])
    cells = [
        *(Path(model).name, task, rows, best),
        *(f"{theirs[clock]:.1f}, {ours[clock]:.1f}" for clock in ("wall", "cpu")),
        f"{theirs['cpu'] / ours['cpu']:.1f}x",
        f"{theirs['peak_mb']:.0f}, {ours['peak_mb']:.0f}",
        (expected.argmax(1) == got.argmax(1)).sum(),
        f"{np.abs(expected - got).max():.0e}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--tasks", nargs="+", default=["bbq", "mrpc"], help="bbq, or GLUE's")
    parser.add_argument("--rows", type=int, nargs="+", default=[TRIAL_ROWS, 2_000])
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 4, 16, 64])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("Pairs of figures are the harness's, then ours.\n")
    print(
        "| Model | Task | Rows | Its batch | Wall, s | CPU, s | CPU ratio | Peak MB "
        "| Equal answers | Largest difference in probability |"
    )
    print("| --- | --- |" + " ---: |" * 8)
    for case in product(options.models, options.tasks, options.rows):
        print(compare(options.folder, *case, options.batch_sizes), flush=True)


if __name__ == "__main__":
    main()
