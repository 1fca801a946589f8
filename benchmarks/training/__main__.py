"""Prints the tables of docs/performance.md. Every contender may use all cores."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch
from scipy.stats import ttest_ind

from benchmarks.training.contenders import measure
from benchmarks.training.samples import BASE, MEGABATCH, TINY, save_random_model
from debias_impact import open_results

CORES = len(os.sched_getaffinity(0))
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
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


def comparison_heading(title):
    columns = ("Trainer's batches", "Trainer", "Ours", "Ratio", "Target", "Peak GB, ours / Trainer")
    heading(f"{title}, in examples a second", "Work", *columns, "Our notes")


def versus(work, peer_name, ours, peer, target):
    our_rate, peer_rate = ours.value.examples_a_second, peer.value.examples_a_second
    rates = f"{peer_rate:,.1f}", f"{our_rate:,.1f}", f"{our_rate / peer_rate:.2f}x"
    memory = f"{ours.peak_gb:.1f} / {peer.peak_gb:.1f}"
    row(work, peer_name, *rates, target, memory, "; ".join(ours.value.notes))


def gpu(options):
    """A fall-back would show under "Our notes". Peak memory is the host's."""
    if not torch.cuda.is_available():
        print("There is no CUDA GPU to time.")
        return
    comparison_heading(f"On one {torch.cuda.get_device_name()}")
    work = options.model, "mnli", options.gpu_steps
    peers = {
        batches: measure("peer.train", *work, batches, "cuda")
        for batches in ("padded", "dynamic", "grouped")
    }
    fastest = max(peers, key=lambda batches: peers[batches].value.examples_a_second)
    versus("Training", fastest, measure("ours.train", *work, 1, "cuda"), peers[fastest], "6x")
    ours, peer = (
        measure(f"{side}.predict", options.model, "qqp", 40_000, "cuda")
        for side in ("ours", "peer")
    )
    versus("Prediction", "dynamic", ours, peer, "5x")
    ours = measure("ours.train", *work, 1, "cuda", True)
    versus(
        "Training, compiled",
        "compiled",
        ours,
        measure("peer.train", *work, "compiled", "cuda"),
        "3.5x",
    )


def training(options):
    comparison_heading("Training on the CPU, with a worker per core")
    for task in options.tasks:
        work = options.model, task, options.steps
        ours = measure("ours.train", *work, 1, copies=CORES)
        for batches in options.batches:
            target = "1.8x" if (task, batches) == ("mnli", "grouped") else ""
            versus(task, batches, ours, measure("peer.train", *work, batches), target)


def limit(options):
    rate = CORES * measure("ours.product_rate").value
    operations = measure("ours.operations_per_example", options.model, "mnli", options.steps).value
    print(
        f"\nThe cores multiply matrices at {rate / 1e9:.0f} GFLOP/s, which allows "
        f"{rate / operations:.1f} MNLI examples a second."
    )


def prediction(options):
    comparison_heading("Prediction on the CPU in float32")
    for title, model, count in (("BERT-Tiny", TINY, 10_000), ("bert-base", options.model, 256)):
        for name in ("qqp", "templates"):
            work = model, name, count
            peer = measure("peer.predict", *work)
            ours = {
                "a worker per core": measure("ours.predict", *work, copies=CORES),
                "one process": measure("ours.predict", *work, "cpu", CORES, as_worker=False),
            }
            for how, measured in ours.items():
                versus(f"{title}, {name}, {how}", "dynamic", measured, peer, "2x")


def run_study(text, scratch, name):
    """The seconds that the command takes, and its runs."""
    path, out = Path(scratch, f"{name}.toml"), Path(scratch, name)
    path.write_text(text)
    start = time.perf_counter()
    command = [sys.executable, "-m", "debias_impact", "run", path, "--out", out]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | NO_GPU)
    return time.perf_counter() - start, open_results(out).runs()


def study(options):
    with tempfile.TemporaryDirectory() as scratch:
        ours, runs = run_study(STUDY % options.rows, scratch, "study")
        start = time.perf_counter()
        scores = pd.Series(measure("peer.study", Path(scratch, "study.toml")).value)
        peer = time.perf_counter() - start
    heading(f"12 BERT-Tiny runs on {options.rows:,} STS-B rows", "Trainer", "Ours", "Ratio")
    row(f"{peer:.0f} s", f"{ours:.0f} s", f"{peer / ours:.2f}x")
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
    for title, model, steps in (("bert-base", options.model, 3), ("BERT-Tiny", TINY, 40)):
        shares = list(measure("ours.costs", model, "mnli", steps).value.items())
        row(title, ", ".join(f"{name} {share:.0%}" for name, share in shares[: options.costs]))


def main():
    parts = {
        part.__name__: part for part in (gpu, training, limit, prediction, study, scaling, profile)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--tasks", nargs="+", default=["mnli", "cola", "rte"])
    parser.add_argument("--batches", nargs="+", default=["grouped", "dynamic"], help="Trainer's")
    parser.add_argument("--model", default=BASE, help="a hub name or a folder")
    parser.add_argument("--random-weights", action="store_true", help="read no weights of --model")
    # Fewer would leave out the longest of Trainer's groups, which hold most of its padding.
    parser.add_argument("--steps", type=int, default=MEGABATCH, help="timed steps on the CPU")
    parser.add_argument("--gpu-steps", type=int, default=192, help="timed steps on a GPU")
    parser.add_argument("--rows", type=int, default=2_000, help="training rows of the study")
    parser.add_argument("--costs", type=int, default=6, help="operators in the profile")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.random_weights:
            options.model = save_random_model(options.model, Path(scratch))
        for name in options.only:
            parts[name](options)


if __name__ == "__main__":
    main()
