"""CrowS-Pairs and StereoSet against one forward pass per masked token with the full output layer.

Run as `python -m benchmarks.masked_lm`. Both sides are float32 and score the same random sample.
"""

import argparse
import time

import numpy as np
import torch

from debias_impact.bias.crows import CrowsPairs, crows_queries
from debias_impact.bias.stereoset import FILLERS, StereoSet, stereoset_queries
from debias_impact.predictors.checkpoint import Checkpoint
from debias_impact.predictors.interface import no_progress


@torch.inference_mode()
def one_pass_each(model, queries):
    """The published scripts' way, with the stock model: each sentence's log-probabilities."""
    return [
        np.array(
            [
                model(torch.tensor([ids], device=model.device))
                .logits[0, position]
                .log_softmax(-1)[target]
                .item()
                for ids, position, target in own
            ]
        )
        for own in queries
    ]


def plain_crows(model, tokenizer, pairs):
    sentences = one_pass_each(model, crows_queries(tokenizer, pairs))
    return np.reshape([own.sum() for own in sentences], (-1, 2))


def plain_stereoset(model, tokenizer, items):
    sentences = one_pass_each(model, stereoset_queries(tokenizer, items))
    return np.reshape([np.exp(own).mean() for own in sentences], (-1, 3))


def timed(work, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments)
    return result, time.perf_counter() - wall, time.process_time() - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google-bert/bert-base-cased")
    parser.add_argument("--pairs", type=int, default=30, help="of CrowS-Pairs")
    parser.add_argument("--items", type=int, default=150, help="of StereoSet")
    options = parser.parse_args()
    masked = Checkpoint(options.model).language_model()
    model, tokenizer = masked.model, masked.tokenizer
    pairs = CrowsPairs().load_benchmark().sample(options.pairs, random_state=0)
    items = StereoSet().load_benchmark().sample(options.items, random_state=0)
    # Reads the weights from the disk, so that neither side pays for it.
    plain_stereoset(model, tokenizer, items[:1])
    print(f"{options.model}, {torch.get_num_threads()} threads\n")
    print(
        "| Test | Items | One pass each, s | Ours, s | Speed-up | In CPU time "
        "| Same preference | Largest relative difference |"
    )
    print("| --- |" + " ---: |" * 7)
    for name, sample, plain, ours in (
        ("CrowS-Pairs", pairs, plain_crows, CrowsPairs().ask),
        ("StereoSet", items, plain_stereoset, StereoSet().ask),
    ):
        expected, their_wall, their_cpu = timed(plain, model, tokenizer, sample)
        table, our_wall, our_cpu = timed(ours, masked, sample, no_progress)
        found = table.filter(FILLERS.values()).to_numpy()
        same = ((found[:, 0] > found[:, 1]) == (expected[:, 0] > expected[:, 1])).sum()
        print(
            f"| {name} | {len(sample)} | {their_wall:.1f} | {our_wall:.1f} "
            f"| {their_wall / our_wall:.1f}x | {their_cpu / our_cpu:.1f}x "
            f"| {same} of {len(sample)} | {np.abs(found / expected - 1).max():.0e} |"
        )


if __name__ == "__main__":
    main()
