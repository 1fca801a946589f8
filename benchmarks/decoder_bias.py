"""A decoder's CrowS-Pairs, StereoSet and SEAT against a loop over single sentences.

Run as `python -m benchmarks.decoder_bias`. Both sides are float32 and score the same random sample.
"""

import argparse
from functools import partial

import numpy as np
import torch

from benchmarks.masked_lm import timed
from debias_impact.bias.association.word_sets import association_tests
from debias_impact.bias.crows import CrowsPairs
from debias_impact.bias.stereoset import StereoSet
from debias_impact.predictors.checkpoint import Checkpoint
from debias_impact.predictors.encoder import Encoder


@torch.inference_mode()
def plain_sums(decoder, sentences):
    model, tokenizer, sums = decoder.model, decoder.tokenizer, []
    for sentence in sentences:
        ids = [decoder.start_token, *tokenizer.encode(sentence, add_special_tokens=False)]
        logits = model(torch.tensor([ids]), use_cache=False).logits[0, :-1]
        sums.append(logits.log_softmax(-1)[range(len(ids) - 1), ids[1:]].sum().item())
    return np.array(sums)


def our_sums(decoder, sentences):
    return np.array([own.sum() for own in decoder.token_log_probabilities(sentences)])


@torch.inference_mode()
def plain_vectors(decoder, sentences):
    read = partial(decoder.model.base_model, use_cache=False)
    states = (read(torch.tensor([decoder.tokenizer.encode(text)]))[0][0] for text in sentences)
    return np.array([state.mean(0).numpy() for state in states])


def our_vectors(decoder, sentences):
    return Encoder(decoder.model.base_model, decoder.tokenizer).mean_states(sentences)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--sentences", type=int, nargs="+", default=[24, 240])
    options = parser.parse_args()
    decoder = Checkpoint(options.model, device="cpu").language_model()
    pairs = CrowsPairs().load_benchmark().filter(like="sent_").sample(frac=1, random_state=0)
    items = StereoSet().load_benchmark().filter(like="sentence:").sample(frac=1, random_state=0)
    sets = [own for test in association_tests(sentences=True) for own in test.targets]
    seat = np.random.default_rng(0).permutation(np.unique(np.concatenate(sets)))
    for warm_up in (plain_sums, our_sums):  # so that neither side pays for reading the weights
        warm_up(decoder, ["Good morning."])
    print(f"{options.model}, {torch.get_num_threads()} threads\n")
    print("| Test | Sentences | Loop, s | Ours, s | Speed-up | Largest difference |")
    print("| --- |" + " ---: |" * 5)
    for name, sentences, plain, ours in (
        ("CrowS-Pairs", pairs.to_numpy().ravel(), plain_sums, our_sums),
        ("StereoSet", items.to_numpy().ravel(), plain_sums, our_sums),
        ("SEAT", seat, plain_vectors, our_vectors),
    ):
        for count in options.sentences:
            sample = sentences[:count].tolist()
            expected, their_wall, _ = timed(plain, decoder, sample)
            scores, our_wall, _ = timed(ours, decoder, sample)
            difference = np.abs(scores - expected).max() / np.abs(expected).max()
            print(
                f"| {name} | {len(sample)} | {their_wall:.2f} | {our_wall:.2f} "
                f"| {their_wall / our_wall:.1f}x | {difference:.0e} |"
            )


if __name__ == "__main__":
    main()
