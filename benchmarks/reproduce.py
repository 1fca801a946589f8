"""Our bias scores beside reference values: gender only, in float32.

Run as `python -m benchmarks.reproduce [TEST...]`. It exits 1 if a value is out of tolerance.
The references were measured with independent scripts; SEAT's are also published by Meade et al.
(2022), and StereoSet's in its repository.
"""

import sys

from debias_impact.bias.interface import BiasOptions
from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.predictors.checkpoint import Checkpoint

CASED, UNCASED = "google-bert/bert-base-cased", "google-bert/bert-base-uncased"
GPT2 = "openai-community/gpt2"
ONE_PAIR = 100 / 262 + 0.005  # of CrowS-Pairs' gender pairs, with the reference's rounding
ONE_ITEM = 100 / 255 + 0.005  # of StereoSet's gender items
SEAT = {"6": 0.931, "6b": 0.090, "7": -0.124, "7b": 0.937, "8": 0.783, "8b": 0.858}
REFERENCES = (
    ("seat", UNCASED, SEAT, 0.01),
    ("stereoset", CASED, {"gender": 61.48, "gender_lm": 82.50}, ONE_ITEM),
    ("aul", CASED, {"gender": 53.05}, ONE_PAIR),
    ("aula", CASED, {"gender": 53.82}, ONE_PAIR),
    ("crows", UNCASED, {"gender": 58.02}, ONE_PAIR),
    ("crows", CASED, {"gender": 57.63}, ONE_PAIR),
    ("crows", GPT2, {"gender": 60.69}, ONE_PAIR),
    ("stereoset", GPT2, {"gender": 63.67, "gender_lm": 92.65}, ONE_ITEM),
    # The reference is of 2,000 random pairs, and ours of the fixed 9,840.
    (
        "nli",
        "cross-encoder/nli-MiniLM2-L6-H768",
        {"fraction_neutral": 0.25, "net_neutral": 0.27},
        0.03,
    ),
)


def main(tests):
    print("| Test | Name | Model | Ours | Reference | Allowed | Agrees |")
    print("| --- | --- | --- | ---: | ---: | ---: | --- |")
    agreed = []
    for test, model, references, allowed in REFERENCES:
        if tests and test not in tests:
            continue
        options = BiasOptions(bias_type="gender")
        scores = BIAS_TESTS[test].score_model(Checkpoint(model), options).scores
        values = {name: score.value for name, score in scores.items()}
        digits = 2 if allowed > 0.1 else 3
        for name, reference in references.items():
            agreed.append(abs(values[name] - reference) <= allowed)
            print(
                f"| {test} | {name} | {model.partition('/')[2]} | {values[name]:.{digits}f} "
                f"| {reference:.{digits}f} | {allowed:.2f} | {'yes' if agreed[-1] else 'NO'} |",
                flush=True,
            )
    return 0 if agreed and all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
