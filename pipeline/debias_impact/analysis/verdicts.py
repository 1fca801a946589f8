"""What a difference and its interval amount to, in plain words."""

from math import isnan

ALPHA = 0.05
FEWEST_EXAMPLES = 10
FEWEST_SUPPORT = 5  # positives for F1, the rarer class for Matthews
ACCEPTABLE_POINTS = 3.0
AGGRESSIVE_SHARE = 0.1
_ROUNDING = 1e-9  # 80 - 77 can come out a hair above 3

LOSS, GAIN, UNCLEAR = "loss", "gain", "no clear change"
WORSE, BETTER, NO_GAP = "worse than all", "better than all", "no clear gap"
FALLS, RISES, NO_TREND = "falls", "rises", "no clear trend"
TOO_FEW, UNDEFINED, SAME = "too few examples", "undefined", "same runs"
ACCEPTABLE, BORDERLINE, TOO_AGGRESSIVE = "acceptable", "borderline", "too aggressive"

DELTA_WORDS = (LOSS, GAIN, UNCLEAR)
GAP_WORDS = (WORSE, BETTER, NO_GAP)
SLOPE_WORDS = (FALLS, RISES, NO_TREND)


def too_few(n: int, support: float) -> bool:
    return n < FEWEST_EXAMPLES or support < FEWEST_SUPPORT


def verdict(
    value: float, p_adjusted: float, *, few: bool = False, words: tuple[str, str, str] = DELTA_WORDS
) -> str:
    """`words` are those for a negative, a positive and an inconclusive value."""
    if isnan(value):
        return UNDEFINED
    if few:
        return TOO_FEW
    if isnan(p_adjusted):
        return SAME if value == 0 else UNDEFINED
    return words[2] if p_adjusted >= ALPHA else words[0] if value < 0 else words[1]


def retention(baseline: float, delta: float) -> str | None:
    """A loss of up to 3 points is acceptable, and a tenth of the baseline is too aggressive.

    Below a baseline of 30 both can hold, and the stricter one wins.
    """
    if isnan(baseline) or isnan(delta):
        return None
    if baseline > 0 and -delta >= AGGRESSIVE_SHARE * baseline - _ROUNDING:
        return TOO_AGGRESSIVE
    return ACCEPTABLE if -delta <= ACCEPTABLE_POINTS + _ROUNDING else BORDERLINE
