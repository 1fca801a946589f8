"""Prints the tables of docs/performance.md. Every contender may use all cores."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from scipy.stats import ttest_ind

from benchmarks.training.contenders import measure
from debias_impact import open_results

BASE, TINY = "google-bert/bert-base-cased", "google/bert_uncased_L-2_H-128_A-2"
CORES = len(os.sched_getaffinity(0))
STUDY = f"""
model = "{TINY}"
tasks = ["stsb"]
seeds = 6
methods = [{{ name = "dropout" }}]
training = {{ learning_rate = 3e-4, max_train_rows = %d }}
"""


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def versus(work, peer_name, ours, peer, target):
    ratio = f"{ours.value / peer.value:.2f}x"
    memory = f"{ours.peak_gb:.1f} / {peer.peak_gb:.1f}"
    row(work, peer_name, f"{peer.value:,.2f}", f"{ours.value:,.2f}", ratio, target, memory)


COLUMNS = (
    "Work",
    "Trainer's batches",
    "Trainer",
    "Ours",
    "Ratio",
    "Target",
    "Peak GB, ours / Trainer",
)


def training(options):
    heading("Training bert-base-cased, in examples a second", *COLUMNS)
    first, targets = options.tasks[0], {"grouped": "2x", "dynamic": "3x", "padded": "12x with bf16"}
    for task in options.tasks:
        ours = {task: measure("ours.train", BASE, task, options.steps, CORES)}
        if task == first:
            workers = measure("ours.train", BASE, task, options.steps, 1, copies=CORES)
            ours[f"{task}, a worker per core"] = workers
        for batches in list(targets)[: 3 if task == first else 2]:
            steps = 1 if batches == "padded" else options.steps  # its batches are all alike
            peer = measure("peer.train", BASE, task, steps, batches)
            for work, own in ours.items():
                versus(work, batches, own, peer, targets[batches])
    rate = measure("ours.product_rate", copies=CORES).value
    most = rate / measure("ours.operations_per_example", BASE, first, options.steps).value
    print(
        f"\nThe cores multiply matrices at {rate / 1e9:.0f} GFLOP/s, which allows {most:.2f} "
        f"{first} examples a second. Our workers reach {workers.value / most:.0%} of that."
    )


def prediction(options):
    heading("Prediction in float32, in examples a second", *COLUMNS)
    for title, model, count in (("BERT-Tiny", TINY, 50_000), ("bert-base-cased", BASE, 256)):
        for name in ("qqp", "templates"):
            ours, peer = (
                measure(f"{side}.predict", model, name, count) for side in ("ours", "peer")
            )
            versus(f"{title}, {name}", "dynamic", ours, peer, "3x")


def run_study(text, scratch, name):
    """The seconds that the command takes, and its runs."""
    path, out = Path(scratch, f"{name}.toml"), Path(scratch, name)
    path.write_text(text)
    start = time.perf_counter()
    command = [sys.executable, "-m", "debias_impact", "run", path, "--out", out]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, open_results(out).runs()


def study(options):
    with tempfile.TemporaryDirectory() as scratch:
        ours, runs = run_study(STUDY % options.rows, scratch, "study")
        start = time.perf_counter()
        scores = pd.Series(measure("peer.study", Path(scratch, "study.toml")).value)
        peer = time.perf_counter() - start
    heading(
        f"12 BERT-Tiny runs on {options.rows:,} STS-B rows", "Trainer", "Ours", "Ratio", "Target"
    )
    row(f"{peer:.0f} s", f"{ours:.0f} s", f"{peer / ours:.2f}x", "5x")
    heading("Their Pearson scores: mean (SD) of 6 seeds", "Arm", "Trainer", "Ours", "Welch's p")
    for method, own in runs.groupby("method")["score"]:
        sides = scores[method], own
        p = ttest_ind(*sides, equal_var=False).pvalue
        row(method, *(f"{side.mean():.2f} ({side.std():.2f})" for side in sides), f"{p:.2f}")


def scaling(options):
    heading("One BERT-Tiny epoch of SST-2, with scoring", "Rows", "Seconds", "Rows a second")
    with tempfile.TemporaryDirectory() as scratch:
        for rows in (6_000, 60_000):
            training = f"training = {{ epochs = 1, max_train_rows = {rows} }}"
            text = f'model = "{TINY}"\ntasks = ["sst2"]\nseeds = 1\n{training}'
            (seconds,) = run_study(text, scratch, str(rows))[1]["seconds"]
            row(f"{rows:,}", seconds, f"{rows / seconds:,.0f}")


def profile(options):
    heading("Where our MNLI steps go", "Model", "Largest costs")
    for title, model, steps in (("bert-base-cased", BASE, 1), ("BERT-Tiny", TINY, 40)):
        shares = list(measure("ours.costs", model, "mnli", steps).value.items())
        row(title, ", ".join(f"{name} {share:.0%}" for name, share in shares[: options.costs]))


def main():
    parts = {part.__name__: part for part in (training, prediction, study, scaling, profile)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--tasks", nargs="+", default=["mnli", "cola", "rte"])
    parser.add_argument("--steps", type=int, default=3, help="timed steps of bert-base")
    parser.add_argument("--rows", type=int, default=2_000, help="training rows of the study")
    parser.add_argument("--costs", type=int, default=6, help="operators in the profile")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
