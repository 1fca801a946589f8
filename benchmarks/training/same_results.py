"""Do we learn what Trainer learns? Many seeds of BERT-Tiny on 2,000 STS-B rows, on one thread.

These runs have 189 steps, so one that is slow to leave its first plateau ends with a low score.
That makes them a sensitive test. Run as `python -m benchmarks.training.same_results`.
"""

import argparse
import os
import tempfile
from itertools import compress, product
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import torch
import transformers
from scipy.stats import fisher_exact

from benchmarks.training import peer
from benchmarks.training.samples import TINY
from debias_impact.analysis.metrics import METRICS
from debias_impact.methods.base import Method
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.job import new_run
from debias_impact.study.arms import expand
from debias_impact.study.file import read_study
from debias_impact.study.settings import MethodEntry
from debias_impact.training.devices import CPU
from debias_impact.training.fast_bert.attention import GroupedAttention
from debias_impact.training.fast_bert.dropout import Masks
from debias_impact.training.schedule import Schedule

STUDY = f"""
model = "{TINY}"
tasks = ["stsb"]
training = {{ learning_rate = 3e-4, max_train_rows = 2000 }}
"""
BASELINE = expand(MethodEntry(name="baseline"))[0]
FIRST_NEW_MASKS = 100  # above every seed, whose own masks must not be drawn again
STALL = 10  # points below the median of both sides' runs


def start_run(experiment, seed):
    return new_run(experiment, BASELINE, Method(), "stsb", seed, CPU)


def pearson(task, answers):
    return METRICS["pearson"].score(task.splits["validation"]["label"].to_numpy(), answers[:, 0])


def ours(experiment, seed, masks=None):
    """The dev score. `masks` seeds the dropout masks apart from the head and the batches."""
    run = start_run(experiment, seed)
    if masks is not None:
        torch.manual_seed(masks)
        run.classifier.masks = Masks()
    fine_tune(Method(), run)
    return pearson(run.task, run.classifier.predict(run.task.splits["validation"]))


def trainer(experiment, seed, masks=None):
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
        learning_rate=settings.learning_rate,
        num_train_epochs=settings.epochs if masks is None else 1,
    )
    if masks is not None:
        run = start_run(experiment, seed)
        theirs.model.load_state_dict(run.classifier.model.state_dict())
        torch.manual_seed(masks)  # starting our run has seeded torch anew
        schedule = Schedule(len(examples), settings, seed)
        steps = zip(schedule.rows, schedule.shares, strict=True)
        batches = [rows[shares > 0].tolist() for rows, shares in steps]
        theirs.get_train_dataloader = lambda: torch.utils.data.DataLoader(
            examples, batch_sampler=batches, collate_fn=theirs.data_collator
        )
    theirs.train()
    dev = peer.tokenised(tokenizer, task.splits["validation"])
    return pearson(task, theirs.predict(dev).predictions.astype(float))


def compare(title, experiment, starts):
    """Prints a row of the table, and returns the starts from which our run stalled.

    Each start is a seed, and the seed of the dropout masks or None.
    """
    scores = pd.DataFrame(
        {side.__name__: side(experiment, *start) for side in (trainer, ours)} for start in starts
    )
    is_stalled = scores < scores.stack().median() - STALL
    stalls = is_stalled.sum()
    cells = [
        f"{runs.mean():.1f} ({runs.std():.1f}), {runs.median():.1f}, {stalls[side]}"
        for side, runs in scores.items()
    ]
    p = fisher_exact([stalls, len(scores) - stalls]).pvalue
    print(f"| {title} | {' | '.join(cells)} | {p:.2f} |", flush=True)
    return list(compress(starts, is_stalled["ours"]))


def replay_in_float32(experiment, seed):
    """Our run with the dropout masks that it has in bfloat16, which pads attention differently."""
    start_attention = GroupedAttention.__init__

    def padded_as_in_bfloat16(attention, batch, heads, precision, masks):
        start_attention(attention, batch, heads, torch.bfloat16, masks)

    with (
        patch.object(GroupedAttention, "__init__", padded_as_in_bfloat16),
        patch.dict(os.environ, DEBIAS_IMPACT_PRECISION="float32"),
    ):
        return ours(experiment, seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=24)
    parser.add_argument("--draws", type=int, default=3, help="of new masks for each stalled seed")
    parser.add_argument("--precision", default="bfloat16", choices=["bfloat16", "float32"])
    options = parser.parse_args()
    os.environ["DEBIAS_IMPACT_PRECISION"] = options.precision
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "study.toml")).write_text(STUDY)
        experiment = Experiment(read_study(path))
    print("| Pearson: mean (SD), median, stalls | Trainer | Ours | Fisher's p for stalls |")
    print("| --- | ---: | ---: | ---: |")
    starts = [(seed, None) for seed in range(options.seeds)]
    stalled = [seed for seed, _ in compare(f"{options.seeds} seeds", experiment, starts)]
    if not stalled:
        return
    starts = list(product(stalled, range(FIRST_NEW_MASKS, FIRST_NEW_MASKS + options.draws)))
    compare(f"Seeds {stalled} with new dropout masks", experiment, starts)
    if options.precision == "bfloat16":
        for seed in stalled:
            scores = ours(experiment, seed), replay_in_float32(experiment, seed)
            print(f"Seed {seed}: {scores[0]:.1f}, and in float32 with its masks {scores[1]:.1f}")


if __name__ == "__main__":
    main()
