"""Statistical power: what a study can find, and the seeds or examples that it needs to find more.

A study "finds" a value if its 95% interval excludes 0 four times in five. Every function takes the
`Variances` of any number of estimates, and returns an array with an entry for each. Those hold the
variance due to the examples (`of_examples`) and that between seeds: as `observed`, as the study's
other methods show it (`of_peers`), and its lower bound (`floor`). `grown` scales them to a larger
study.
"""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np

from debias_impact.analysis.variances import Variances

Value = np.ndarray | float  # the true value to be found: one for all estimates, or one each
POWER = 0.8
MOST_SEEDS = 1_000
MOST_EXAMPLES = 10_000_000
_SEED_MULTIPLES = (1, 2, 4, 8, 16)  # of today's seeds, tried together with more examples
# A seed has to be trained and an example only scored, so twice the seeds are taken to cost as much
# as eight times the examples.
_SEED_COST_EXPONENT = 3
_QUANTILES = (np.arange(24) + 0.5) / 24
_SHUFFLED = np.arange(24) * 7 % 24  # pairs the quantiles of two independent variances
_BISECTIONS = 24
_EXAMPLE_BISECTIONS = 11  # of the logarithm, which gives the number of examples to within 1%


def detectable(variances: Variances) -> np.ndarray:
    """The smallest true value that a rerun of the study would find."""
    return _detectable(_expected(variances))


def detectable_with(variances: Variances, seeds: np.ndarray | int) -> np.ndarray:
    """`detectable` for another number of seeds. The estimates must have at least two."""
    return _detectable(_expected(variances).grown(seeds / variances.seeds))


def seeds_needed(variances: Variances, value: Value) -> np.ndarray:
    """The fewest seeds that find `value` on today's examples; infinite if MOST_SEEDS would not."""
    truth = _expected(variances)
    too_few, enough = np.ones(len(truth.seeds)), np.full(len(truth.seeds), MOST_SEEDS)
    is_possible = _finds(truth.grown(enough / truth.seeds), value)
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        finds = _finds(truth.grown(middle / truth.seeds), value)
        too_few, enough = np.where(finds, too_few, middle), np.where(finds, middle, enough)
    return np.where(is_possible, enough, np.inf)


def examples_needed(variances: Variances, value: Value) -> tuple[np.ndarray, np.ndarray]:
    """How many times today's examples find `value`, and with how many seeds.

    More examples never remove the differences between seeds, so more seeds may be needed too.
    The answer is the cheapest pair. Where no pair would do, its multiple of the examples is
    infinite. An estimate with one seed is about those very models, so it keeps that one.
    """
    truth = _expected(variances)
    multiples = np.array(_SEED_MULTIPLES)[:, None]
    tried, estimates = np.nonzero((multiples == 1) | (truth.seeds > 1))
    growths = np.full((len(multiples), len(truth.seeds)), np.inf)
    growths[tried, estimates] = _growth_needed(
        Variances(*(field[estimates] for field in truth)),
        multiples[tried, 0],
        np.broadcast_to(value, truth.seeds.shape)[estimates],
    )
    cheapest = (growths * multiples**_SEED_COST_EXPONENT).argmin(axis=0)
    return growths[cheapest, np.arange(len(cheapest))], multiples[cheapest, 0] * truth.seeds


def rounded_up(count: float) -> int:
    """A number of examples to two significant digits, since it is an estimate."""
    step = 10 ** max(floor(log10(count)) - 1, 0)
    return ceil(count / step) * step


def typical_variances(variances: Variances, groups: Sequence[np.ndarray]) -> Variances:
    """Each group's mean variances, after scaling its estimates to the most seeds that any has.

    A group is an array of positions in `variances`.
    """
    most_seeds = np.zeros(len(variances.seeds))
    for group in groups:
        most_seeds[group] = variances.seeds[group].max()
    scaled = variances.grown(most_seeds / variances.seeds)._replace(seeds=most_seeds)
    return Variances(*(np.array([field[group].mean() for group in groups]) for field in scaled))


def _growth_needed(truth: Variances, seed_multiples: np.ndarray, value: Value) -> np.ndarray:
    """The smallest multiple of the examples, from 1 up, that finds `value`; infinite if none."""
    too_little = np.ones(len(truth.seeds))
    enough = np.fmax(MOST_EXAMPLES / np.fmax(truth.examples, 1), 1)
    is_possible = _finds(truth.grown(seed_multiples, enough), value)
    enough = np.where(_finds(truth.grown(seed_multiples), value), 1, enough)
    for _ in range(_EXAMPLE_BISECTIONS):
        middle = np.sqrt(too_little * enough)
        finds = _finds(truth.grown(seed_multiples, middle), value)
        too_little, enough = np.where(finds, too_little, middle), np.where(finds, middle, enough)
    return np.where(is_possible, enough, np.inf)


def _expected(variances: Variances) -> Variances:
    """Replaces both estimates of the variance between seeds by the best guess at the true one.

    One comes from the estimate's own seeds, and one from its *peers*, the study's other methods.
    """
    from scipy.special import poch

    # The root of an unbiased variance from a few seeds is too small on average, by this factor.
    df = variances.own_df + variances.borrowed_df
    shortfall = poch(df / 2, 0.5) ** 2 * 2 / df
    # With peers, only the part above the floor is so uncertain.
    known = np.where(variances.borrowed_df > 0, variances.floor, 0)
    variance = np.maximum(known + (variances.pooled - known) / shortfall, variances.floor)
    return variances._replace(observed=variance, of_peers=variance)


def _finds(truth: Variances, value: Value) -> np.ndarray:
    return _power(value, *_rerun(truth)) >= POWER


def _detectable(truth: Variances) -> np.ndarray:
    """The minimum detectable effect: the true value at which power reaches 80%, by bisection."""
    error, widths = _rerun(truth)
    missed, found = widths.min(axis=0), widths.max(axis=0) + error
    for _ in range(_BISECTIONS):
        middle = (missed + found) / 2
        is_enough = _power(middle, error, widths) >= POWER
        missed, found = np.where(is_enough, missed, middle), np.where(is_enough, middle, found)
    return found


def _rerun(truth: Variances) -> tuple[np.ndarray, np.ndarray]:
    """A rerun's [estimates] standard errors and [quantiles, estimates] half-widths.

    The half-width has a range, because the rerun estimates the variances again from its own seeds.
    """
    widths = truth._replace(
        observed=truth.observed * _variance_quantiles(truth.own_df),
        of_peers=truth.of_peers * _variance_quantiles(truth.peer_df)[_SHUFFLED],
    ).half_width()
    return np.sqrt(truth.observed + truth.of_examples), widths


def _power(value: Value, error: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The chance that a rerun's interval excludes 0, if `value` is the truth."""
    from scipy.special import ndtr

    with np.errstate(divide="ignore", invalid="ignore"):
        return ndtr((value - widths) / error).mean(axis=0)


def _variance_quantiles(df: np.ndarray) -> np.ndarray:
    """[quantiles, estimates] of a sample variance, as a share of the true one."""
    from scipy.special import chdtri

    distinct, places = np.unique_inverse(np.fmax(df, 1))
    return (chdtri(distinct, _QUANTILES[:, None]) / distinct)[:, places]
