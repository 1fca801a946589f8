"""Do we learn what Trainer learns? Many seeds of BERT-Tiny on 2,000 STS-B rows, on one thread.

These runs have 189 steps, so one that is slow to leave its first plateau ends with a low score.
That makes them a sensitive test. Run as `python -m benchmarks.training.same_results`.
"""

import argparse
import os
import sys
import tempfile
from itertools import product
from pathlib import Path

import pandas as pd
import torch
import transformers
from scipy.stats import fisher_exact, mannwhitneyu

from benchmarks.training import peer
from benchmarks.training.samples import TINY
from debias_impact.analysis.metrics import METRICS
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.job import new_run
from debias_impact.study.arms import ArmSpec
from debias_impact.study.file import read_study
from debias_impact.training.devices import CPU
from debias_impact.training.schedule import Schedule

STUDY = f"""
model = "{TINY}"
tasks = ["stsb"]
methods = [{{ name = "dropout" }}]
training = {{ learning_rate = 3e-4, max_train_rows = 2000 }}
"""
STALL = 10  # points below the median of both sides' runs


def start_run(experiment, method, seed):
    arm = ArmSpec(name=method, label=method, settings={}, setting="")
    return new_run(experiment, arm, experiment.method(arm), "stsb", seed, CPU), arm


def pearson(task, answers):
    return METRICS["pearson"].score(task.splits["validation"]["label"].to_numpy(), answers[:, 0])


def ours(experiment, method, seed, masks=None):
    """The dev score. `masks` seeds the dropout masks apart from the head and the batches."""
    run, arm = start_run(experiment, method, seed)
    if masks is not None:
        torch.manual_seed(masks)
        run.classifier.masks = type(run.classifier.masks)()
    fine_tune(experiment.method(arm), run)
    return pearson(run.task, run.classifier.predict(run.task.splits["validation"]))


def trainer(experiment, method, seed, masks=None):
    """The same with Trainer. Given `masks`, it takes our head and our batches for `seed`."""
    task, settings = experiment.task("stsb"), experiment.study.training
    tokenizer = transformers.AutoTokenizer.from_pretrained(TINY)
    examples = peer.tokenised(tokenizer, task.train)
    theirs = peer.new_trainer(
        TINY,
        tokenizer,
        0,
        examples,
        seed=seed if masks is None else masks,
        dropout=method == "dropout",
        learning_rate=settings.learning_rate,
        num_train_epochs=settings.epochs if masks is None else 1,
    )
    if masks is not None:
        run, _ = start_run(experiment, method, seed)
        theirs.model.load_state_dict(run.classifier.model.state_dict())
        schedule = Schedule(len(examples), settings, seed)
        steps = zip(schedule.rows, schedule.shares, strict=True)
        batches = [rows[shares > 0].tolist() for rows, shares in steps]
        theirs.get_train_dataloader = lambda: torch.utils.data.DataLoader(
            examples, batch_sampler=batches, collate_fn=theirs.data_collator
        )
    theirs.train()
    dev = peer.tokenised(tokenizer, task.splits["validation"])
    return pearson(task, theirs.predict(dev).predictions.astype(float))


def compare(title, experiment, method, precision, starts):
    """Print a row of the table. Each start is a seed, and the seed of the masks or None."""
    os.environ["DEBIAS_IMPACT_PRECISION"] = precision
    scores = pd.DataFrame(
        {side.__name__: side(experiment, method, *start) for side in (trainer, ours)}
        for start in starts
    )
    print(title, method, precision, scores.round(1).to_dict("list"), file=sys.stderr)
    stalls = (scores < scores.stack().median() - STALL).sum()
    cells = [
        f"{runs.mean():.1f} ({runs.std():.1f}), {runs.median():.1f}, {stalls[side]}"
        for side, runs in scores.items()
    ]
    p_scores = mannwhitneyu(scores["trainer"], scores["ours"]).pvalue
    p_stalls = fisher_exact([stalls, len(scores) - stalls]).pvalue
    cells = [f"{title}, {method}, {precision}", *cells, f"{p_scores:.2f}, {p_stalls:.2f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=24)
    parser.add_argument("--draws", type=int, default=24, help="of dropout masks, from seed 0")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "study.toml")).write_text(STUDY)
        experiment = Experiment(read_study(path))
    print("| Pearson: mean (SD), median, stalls | Trainer | Ours | p: Mann-Whitney, Fisher |")
    print("| --- | ---: | ---: | ---: |")
    seeds = [(seed, None) for seed in range(options.seeds)]
    for method in ("baseline", "dropout"):
        compare(f"{len(seeds)} seeds", experiment, method, "bfloat16", seeds)
    draws = list(product([0], range(options.draws)))
    for precision in ("bfloat16", "float32"):
        compare(f"{len(draws)} draws from our seed 0", experiment, "baseline", precision, draws)


if __name__ == "__main__":
    main()
