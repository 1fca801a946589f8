"""Every bias test, in the order in which tables show them.

A test gives one or more named *measures*, such as the flip rate. Most are scored from the
predictions that each *run* (a model on one task with one seed) has stored.
"""

from collections.abc import Iterable

from debias_impact.bias.association import Seat, Weat
from debias_impact.bias.bbq import Bbq
from debias_impact.bias.coreference import Coreference
from debias_impact.bias.counterfactual import Counterfactual
from debias_impact.bias.crows import Aul, Aula, CrowsPairs
from debias_impact.bias.gaps import GroupGaps
from debias_impact.bias.interface import BiasTest, EncoderTest, Measure
from debias_impact.bias.logged import LoggedBias
from debias_impact.bias.nli import NliTemplates
from debias_impact.bias.stereoset import StereoSet
from debias_impact.errors import unknown

BIAS_TESTS: dict[str, BiasTest] = {
    test.name: test
    for test in (
        Bbq(),
        Coreference(),
        NliTemplates(),
        Counterfactual(),
        GroupGaps(),
        LoggedBias(),
        Seat(),
        Weat(),
        CrowsPairs(),
        StereoSet(),
        Aul(),
        Aula(),
    )
}


def find_bias_test(name: str) -> BiasTest:
    if name not in BIAS_TESTS:
        raise unknown("bias test", name, BIAS_TESTS)
    return BIAS_TESTS[name]


def encoder_tests(names: Iterable[str]) -> list[EncoderTest]:
    """The tests among `names` that question the model itself, and store a table for each run."""
    return [test for test in map(find_bias_test, names) if isinstance(test, EncoderTest)]


def describe_measure(test: str, name: str) -> Measure:
    return find_bias_test(test).describe(name)
