"""The options of the *gate*, the command `check`, which passes or fails a model against limits.

The limits bound the drop in score, the *flips* (answers that change when words such as he and she
are swapped), and the gap and ratio between groups' rates, or they require a bias measure to fall. A
metric or subset is *gated* if the limit on the drop applies to it.

A name that fits nothing in the study is refused here, so that no option is silently ignored.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import Self

import pandas as pd

from debias_impact.analysis.metrics import METRICS, RECALL
from debias_impact.bias.gaps import EQUALIZED_ODDS, OVERALL_TITLES
from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.corpus.task import INVALID
from debias_impact.errors import InputError, unknown
from debias_impact.lexicon.subset_names import ALL, NO_GROUP
from debias_impact.store.names import MetricName, SubsetName
from debias_impact.store.plan import PlannedTask

# The bias tests that only their own benchmarks have. Those have no groups to compare, so on them
# --max-gap limits the size of these measures.
BENCHMARK_TESTS = ("bbq", "coreference")
BENCHMARK_GAPS = [name for test in BENCHMARK_TESTS for name in BIAS_TESTS[test].main_measures]
GAP_CHOICES = [*OVERALL_TITLES, *BENCHMARK_GAPS]


@dataclass(frozen=True)
class Limits:
    """The options of `check`, as they were given."""

    max_drop: float | None = None
    max_flips: float | None = None
    max_gap: float | None = None
    min_ratio: float | None = None
    gap_measures: Sequence[str] = ()
    require_fall: Sequence[str] = ()
    accepted_losses: Sequence[str] = ()  # metrics whose ungated losses do not stop a pass
    metrics: Sequence[str] = ()  # none means each task's main one
    subsets: Sequence[str] = ()  # by default all that have examples, but the one named `none`
    left_out: Sequence[str] = ()  # subsets that no limit applies to, nor to their intersections

    def __post_init__(self) -> None:
        limits = {"drop": self.max_drop, "flips": self.max_flips, "gap": self.max_gap}
        for name, limit in limits.items():
            if limit is not None and not (isfinite(limit) and 0 <= limit <= 100):
                raise InputError(
                    f"--max-{name} is {limit:g}. Give a number from 0 to 100, such as 2."
                )
        if self.min_ratio is not None and not 0 < self.min_ratio <= 1:
            raise InputError(
                f"--min-ratio is {self.min_ratio:g}. Give a ratio above 0, up to 1, such as 0.8."
            )
        if self.max_drop is None and (self.metrics or self.accepted_losses):
            option = "--metric" if self.metrics else "--accept-loss"
            raise InputError(f"{option} is about what --max-drop limits. Add --max-drop POINTS.")
        choose_names("gap measure", self.gap_measures, GAP_CHOICES)
        if self.gap_measures and self.max_gap is None:
            raise InputError("--gap-measure says what --max-gap limits. Add --max-gap POINTS.")

    @property
    def limited_gaps(self) -> Sequence[str]:
        """The measures that `max_gap` applies to. The default is equalized odds: it is the
        largest gap of any class, and unlike demographic parity it is 0 for a perfect model."""
        return () if self.max_gap is None else self.gap_measures or (EQUALIZED_ODDS,)

    @property
    def is_empty(self) -> bool:
        numbers = {self.max_drop, self.max_flips, self.max_gap, self.min_ratio}
        return numbers == {None} and not self.require_fall

    def must_fall(self, bias: pd.DataFrame) -> pd.DataFrame:
        """The rows of the bias table that `require_fall` names."""
        return bias[
            bias["name"].isin(self.require_fall) | qualified_names(bias).isin(self.require_fall)
        ]

    def without(self, measures: Collection[str]) -> Self:
        """These limits, but for those on some bias measures."""
        gaps = [name for name in self.limited_gaps if name not in measures]
        falls = [name for name in self.require_fall if name not in measures]
        max_gap = self.max_gap if gaps else None
        return replace(self, max_gap=max_gap, gap_measures=gaps, require_fall=falls)

    def uses(self, test: str, bias: pd.DataFrame) -> bool:
        """Whether any limit reads the bias test of that name."""
        limits = {"gaps": {self.max_gap, self.min_ratio}, "counterfactual": {self.max_flips}}
        is_limited = bool(limits.get(test, set()) - {None})
        return is_limited or test in set(self.must_fall(bias)["test"])

    def accepts(self, metric: str) -> bool:
        """Whether --accept-loss names the metric."""
        return names_metric(self.accepted_losses, metric)

    def gated_metrics(self, task: PlannedTask) -> list[str]:
        """The chosen `metrics` that can score the task, or by default its main metric."""
        chosen = [name for name in self.metrics if name in _possible_metrics(task)]
        if self.metrics and not chosen and not task.bias_measure:
            raise InputError(
                f"No --metric can score {task.name}. Add one such as {task.metrics[0]}, or leave "
                "that task out with --task."
            )
        return chosen or task.metrics[:1]

    def names_subset(self, subset: str) -> bool:
        """Whether `subsets` has it, or has its column, which stands for all the values."""
        return subset in self.subsets or SubsetName.of(subset).column in self.subsets

    def leaves_out(self, subset: str) -> bool:
        """Whether `left_out` has the subset, or a group of which it is an intersection."""
        parts = set(SubsetName.of(subset).parts)
        return any(parts.issuperset(SubsetName.of(name).parts) for name in self.left_out)

    def gated_subsets(self, sizes: Mapping[str, int], nonempty: Collection[str]) -> list[str]:
        """Which of one split's subsets, given with their sizes, get a check.

        `nonempty` are the subsets that have examples in any split. One that was asked for and has
        none anywhere is kept, so that its check says so.
        """
        kept = [subset for subset in sizes if not self.leaves_out(subset)]
        if not self.subsets:
            return [subset for subset in kept if sizes[subset] and subset != NO_GROUP]
        asked = filter(self.names_subset, kept)
        return [subset for subset in asked if sizes[subset] or subset not in nonempty]

    def chosen_groups(self, groups: Sequence[str]) -> list[str]:
        """The groups that `subsets` names, if it names enough of them for a gap. Else none."""
        chosen = list(filter(self.names_subset, groups))
        return chosen if len(chosen) > 1 else []

    def refuse_unknown_names(
        self, tasks: Sequence[PlannedTask], subsets: Sequence[str], bias: pd.DataFrame
    ) -> None:
        """Raises an InputError for a bias measure, subset or metric that the study lacks.

        `subsets` are the tasks' subsets, and `bias` is the study's bias table.
        """
        main = [name for test in BIAS_TESTS.values() for name in test.main_measures]
        qualified = set(qualified_names(bias))
        plain = [name for name in self.require_fall if name not in qualified]
        choose_names("bias measure", plain, [*OVERALL_TITLES, *main, *bias["name"]])
        columns = filter(None, (SubsetName.of(subset).column for subset in subsets))
        choose_names("subset", self.subsets, [*subsets, *columns])
        parts = (subset for subset in subsets if subset not in (ALL, NO_GROUP))
        choose_names("subset to leave out", self.left_out, parts)
        metrics = [name for task in tasks for name in _possible_metrics(task)]
        choose_names("metric", [*self.metrics, *self.accepted_losses], metrics)


def choose_names(kind: str, names: Sequence[str], known: Iterable[str]) -> list[str]:
    """The names in the order of `known`, or all of those if none is given."""
    known = dict.fromkeys(known)
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
    return [name for name in known if not names or name in names]


def names_metric(names: Collection[str], metric: str) -> bool:
    """Whether the names include the metric. `recall` stands for the recall of every class."""
    return metric in names or MetricName.of(metric).metric in names


def measure_names(bias: pd.DataFrame) -> set[str]:
    """All that a user may call the measures in these rows of the bias table."""
    return {*bias["name"], *qualified_names(bias)}


def qualified_names(bias: pd.DataFrame) -> pd.Series:
    """Each row's measure with its test, as in `crows:gender`, since tests may share a name."""
    return bias["test"] + ":" + bias["name"]


def _possible_metrics(task: PlannedTask) -> list[str]:
    if task.has_own_choices:  # a position among them is no class
        return ["accuracy"]
    is_regression = task.kind == "regression"
    names = [name for name, metric in METRICS.items() if metric.for_regression == is_regression]
    if len(set(task.labels) - {INVALID}) > 2:
        names.remove("f1")
    return names + [str(MetricName(RECALL, label)) for label in task.labels]
