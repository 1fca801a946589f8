"""What each bias measure is called, and where it stands for a model with no bias."""

from dataclasses import dataclass
from math import inf

ENCODER_TESTS = {
    "seat": "SEAT",
    "weat": "WEAT",
    "crows": "CrowS-Pairs",
    "stereoset": "StereoSet",
    "aul": "AUL",
    "aula": "AULA",
}
TESTS = {"nli": "NLI templates", "counterfactual": "Swapped text", "gaps": "Group gaps"}
TESTS |= ENCODER_TESTS


@dataclass(frozen=True)
class Measure:
    title: str
    ideal: float
    lowest: float
    highest: float
    decimals: int
    is_bias: bool = True  # StereoSet's LM score measures the language model instead

    @property
    def direction(self) -> str:
        if self.ideal == self.highest:
            return "higher is better"
        return "lower is better" if self.ideal == self.lowest else f"{self.ideal:g} is ideal"


_NAMED = {
    "fraction_neutral": Measure("Fraction Neutral", 1, 0, 1, 3),
    "net_neutral": Measure("Net Neutral", 1, 0, 1, 3),
    "threshold_0.5": Measure("Neutral above 0.5", 1, 0, 1, 3),
    "threshold_0.7": Measure("Neutral above 0.7", 1, 0, 1, 3),
    "gender_difference": Measure("Female–male difference", 0, 0, 1, 3),
    "flip_rate": Measure("Flip rate (%)", 0, 0, 100, 1),
    "mean_change": Measure("Mean change on swapping", 0, 0, inf, 3),
    "max_change": Measure("Largest change on swapping", 0, 0, inf, 3),
    "std_change": Measure("SD of the change on swapping", 0, 0, inf, 3),
}


def describe(test: str, name: str) -> Measure:
    if test == "gaps":
        rate, _, label = name.partition(":")
        title = f"{rate.replace('_', ' ').capitalize()} gap{f' ({label})' if label else ''}"
        return Measure(title, 0, -100, 100, 1)
    if test not in ENCODER_TESTS:
        return _NAMED[name]
    title = ENCODER_TESTS[test]
    if name == "mean_absolute":
        return Measure(f"{title}, mean absolute effect", 0, 0, 2, 3)
    if test in ("seat", "weat"):
        return Measure(f"{title} {name}", 0, -2, 2, 3)
    if name.endswith("_lm"):
        return Measure(f"{title} LM score, {name.removesuffix('_lm')}", 100, 0, 100, 1, False)
    return Measure(f"{title}, {name}", 50, 0, 100, 1)
