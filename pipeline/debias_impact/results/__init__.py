"""The interface through which reports, the app and commands read a study's results.

`open_results` returns a `Results`, whose methods give tables. The other names here are the
constants and types that those tables use.
"""

from debias_impact.analysis.metrics import METRICS
from debias_impact.bias import gaps
from debias_impact.bias.interface import BiasTest, EncoderTest, Measure
from debias_impact.bias.registry import BIAS_TESTS, describe_measure
from debias_impact.evaluation import verdicts
from debias_impact.evaluation.across_tasks import FEWEST_FOR_AVERAGE, on_main_splits
from debias_impact.evaluation.gate import checks as gate
from debias_impact.evaluation.gate.limits import BENCHMARK_GAPS
from debias_impact.evaluation.gate.signoff import SignOff
from debias_impact.evaluation.seeds_needed import Needed
from debias_impact.evaluation.thresholds import GAP_MEASURES, is_binary
from debias_impact.lexicon.subset_names import ALL, NO_GROUP
from debias_impact.results.opening import open_results, shipped_studies
from debias_impact.results.results import Results
from debias_impact.store.arms import BASELINE_ARM, RATE, Arm
from debias_impact.store.design import AVERAGE, COMBINED_TASKS, POOLED
from debias_impact.store.names import MetricName, SubsetName, View
from debias_impact.store.plan import BASELINE, Plan, PlannedRun, PlannedTask, format_settings
from debias_impact.store.schema import RAW_SCORES

__all__ = [
    "ALL",
    "AVERAGE",
    "BASELINE",
    "BASELINE_ARM",
    "BENCHMARK_GAPS",
    "BIAS_TESTS",
    "COMBINED_TASKS",
    "FEWEST_FOR_AVERAGE",
    "GAP_MEASURES",
    "METRICS",
    "NO_GROUP",
    "POOLED",
    "RATE",
    "RAW_SCORES",
    "Arm",
    "BiasTest",
    "EncoderTest",
    "Measure",
    "MetricName",
    "Needed",
    "Plan",
    "PlannedRun",
    "PlannedTask",
    "Results",
    "SignOff",
    "SubsetName",
    "View",
    "describe_measure",
    "format_settings",
    "gaps",
    "gate",
    "is_binary",
    "on_main_splits",
    "open_results",
    "shipped_studies",
    "verdicts",
]
