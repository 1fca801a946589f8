"""All that the command `check` tests on one split and base model, to pass or fail each method.

For each *arm* (a debiasing method at one strength and setting) it applies the user's *limits*,
searches for losses where no limit was set, and tests the *conditions* for trusting the comparison.
A metric or subset is *gated* if the limit on the drop in score applies to it. A *doubt* is another
reading of the same outputs, such as without duplicates, under which the limits are applied again.

The checks follow the study's plan and not its finished runs, so a missing run is never overlooked.
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

import numpy as np
import pandas as pd

from debias_impact.analysis.metrics import RECALL
from debias_impact.bias.gaps.groups import WORDS, Groups
from debias_impact.bias.gaps.overall import EQUALIZED_ODDS, TPR_RMS, overall_gaps
from debias_impact.errors import InputError
from debias_impact.evaluation.gate import checks, conditions
from debias_impact.evaluation.gate.checks import Check
from debias_impact.evaluation.gate.conditions import Doubt
from debias_impact.evaluation.gate.evidence import Evidence
from debias_impact.evaluation.gate.limit_checks import bias_checks, drop_checks, fill_change
from debias_impact.evaluation.gate.limits import Limits, names_metric
from debias_impact.evaluation.gate.search import (
    Loss,
    find_losses,
    find_losses_in_pairs,
    moving_together,
)
from debias_impact.evaluation.search import BLANK, Slices
from debias_impact.lexicon.subset_names import ALL
from debias_impact.store.arms import Arm
from debias_impact.store.attributes import Column
from debias_impact.store.names import MetricName, SubsetName

# Besides the gated metrics, these are searched on the values of the columns that nobody named.
_METRICS_OF_COLUMNS = ("accuracy", RECALL, "r2")
_MOST_GROUPS = 20  # a column with more values is not taken for the groups that were meant
_MOST_NAMED = 3


class SplitGate:
    def __init__(self, evidence: Evidence, limits: Limits, subsets: Sequence[str]) -> None:
        """Prepares the checks of one split. `subsets` names the gated subsets."""
        self._limits, self._subsets = limits, subsets
        self._uses_gaps = limits.uses("gaps", evidence.bias)
        self._uses_swaps = limits.uses("counterfactual", evidence.bias)
        narrow = self._between_chosen_groups if self._uses_gaps else self._without_left_out_groups
        self.evidence = narrow(evidence)
        asked = limits.gated_metrics(evidence.task)
        self._metrics = [name for name in evidence.runs.metrics if names_metric(asked, name)]
        rows = {subset: np.flatnonzero(evidence.subsets[subset]) for subset in subsets}
        self._places = [
            (metric, subset)
            for metric in self._metrics
            for subset in subsets
            # A class's recall is not gated on a subset that has no example of that class.
            if MetricName.of(metric).label is None or len(evidence.rows_for(metric, rows[subset]))
        ]

    def check(self, arms: Sequence[Arm]) -> Iterator[Check]:
        """Yields each arm's checks, and then those of the examples and the reference models.

        A limit that is met in a flawed comparison is marked "not counted" and does not pass.
        """
        evidence = self.evidence
        of_examples = list(placed(conditions.example_flaws(evidence), evidence))
        duplicates = [] if of_examples else list(conditions.duplicates(evidence))
        of_references = {
            reference: list(conditions.model_flaws(evidence, reference, is_reference=True))
            for reference in dict.fromkeys(map(evidence.reference, arms))
            if reference not in arms
        }
        for arm in arms:
            made = self._apply_limits(evidence, arm)
            shared = of_examples or of_references.get(evidence.reference(arm))
            flaws = [
                *self._unmet_doubts(arm, made, [] if shared else duplicates),
                *self._unnamed_clusters(arm, made),
                *conditions.model_flaws(evidence, arm),
            ]
            for check in made if shared or flaws else ():
                if check.outcome == checks.PASS:
                    check.outcome = checks.NOT_COUNTED
                    check.reason = "Within the limit, in a comparison that cannot be trusted."
            yield from placed([*made, *flaws, *self._unnamed_groups(arm)], evidence, arm)
        yield from of_examples
        for reference, flaws in of_references.items():
            yield from placed(flaws, evidence, reference)
        if self._limits.max_drop is not None:
            yield from placed(self._missing_subsets(), evidence)

    def _apply_limits(self, evidence: Evidence, arm: Arm, *, search: bool = True) -> list[Check]:
        """The arm's check for each limit. If no drop fails, `search` looks for other losses."""
        made = []
        if (max_drop := self._limits.max_drop) is not None:
            made = drop_checks(evidence, arm, self._places, max_drop)
            if search and all(check.outcome != checks.FAIL for check in made):
                made += self._search_for_losses(evidence, arm, max_drop)
        return [*made, *bias_checks(evidence, arm, self._limits)]

    # Losses where no limit was set

    def _search_for_losses(self, evidence: Evidence, arm: Arm, limit: float) -> Iterator[Check]:
        """Yields a check for each significant loss beyond the limit that no gated check covers.

        It searches every metric on the subsets, then other columns' values, then pairs of values.
        """
        metrics = evidence.runs.metrics
        watched = self._watched_subsets(evidence)
        subsets = [Slices.of_subset(name, mask) for name, mask in watched.items()]
        ungated = find_losses(evidence, arm, subsets, metrics, limit, set(self._places))
        for loss in sorted(ungated, key=lambda loss: metrics.index(loss.metric)):
            check = self._loss_check(checks.UNGATED, loss, loss.name, limit)
            check.reason += f" That was not gated, and is clearly over {limit:g} points."
            yield check

        if not watched:
            return
        is_counted = np.any(list(watched.values()), axis=0)
        # What loses on the whole set loses on most values of every column, and is named already.
        named = {*self._metrics, *(loss.metric for loss in ungated if loss.name == ALL)}
        others = [m for m in metrics if m not in named and names_metric(_METRICS_OF_COLUMNS, m)]
        made = list(self._search_columns(evidence, arm, is_counted, others, limit))
        yield from made
        lost = [loss.metric for loss in ungated] + [str(check.metric) for check in made]
        if all(map(self._limits.accepts, lost)):  # else the pairs would repeat what is known
            yield from self._search_pairs(evidence, arm, is_counted, limit)

    def _search_columns(
        self, evidence: Evidence, arm: Arm, among: np.ndarray, others: list[str], limit: float
    ) -> Iterator[Check]:
        """Yields checks for the columns that no option named, where a value loses too much.

        The gated metrics and the `others` are corrected apart, so that the recalls of many classes
        cannot drown a loss in a gated metric.
        """
        columns = {column.name: column for column in evidence.other_columns}
        values = [Slices.of_column(column, among) for column in columns.values()]
        found: dict[tuple[str, bool], list[Loss]] = {}
        for searched in (self._metrics, others):
            losses = find_losses(evidence, arm, values, searched, limit)
            for loss in sorted(losses, key=lambda loss: (loss.p, loss.half_width)):
                found.setdefault((loss.name, self._limits.accepts(loss.metric)), []).append(loss)
        for (name, _), losses in found.items():
            yield self._column_loss_check(evidence, columns[name], losses, limit)

    def _search_pairs(
        self, evidence: Evidence, arm: Arm, among: np.ndarray, limit: float
    ) -> Iterator[Check]:
        """One check for the clearest loss in a gated metric on a pair of two columns' values."""
        gated = {SubsetName.of(subset).column for subset in self._subsets}
        named = [c for c in evidence.columns if c.role in ("group", "subset") and c.name in gated]
        metrics = [metric for metric in self._metrics if not self._limits.accepts(metric)]
        columns = [*named, *evidence.other_columns]
        if not (found := find_losses_in_pairs(evidence, arm, columns, among, metrics, limit)):
            return
        pair, loss = min(found, key=lambda each: (each[1].p, each[1].half_width))
        subset = evidence.name_slice(pair, loss.rows[0])
        check = self._loss_check(checks.COLUMN_LOSS, loss, subset, limit)
        check.reason += (
            f" That is clearly over {limit:g} points. `slices` lists such pairs. To agree "
            f"to the loss, add --accept-loss {loss.metric}; if a column does not describe the "
            "examples, make the results again with --ignore-column."
        )
        yield check

    def _watched_subsets(self, evidence: Evidence) -> dict[str, np.ndarray]:
        """The subsets that the user has not left out, and the blanks of columns gated in full."""
        limits = self._limits
        watched = {
            name: mask
            for name, mask in evidence.subsets.items()
            if name in self._subsets or not (limits.subsets or limits.leaves_out(name))
        }
        for column in (c for c in evidence.columns if c.role in ("group", "subset")):
            values = (column.values or [])[:-1]  # the last code stands for a blank
            present = np.flatnonzero(np.bincount(column.codes)[: len(values)])
            names = [str(SubsetName(column.name, values[code])) for code in present]
            is_whole = column.name in limits.subsets or all(
                name in watched or limits.leaves_out(name) for name in names
            )
            if is_whole and (is_blank := column.codes == len(values)).any():
                watched.setdefault(str(SubsetName(column.name, BLANK)), is_blank)
        return watched

    def _loss_check(self, condition: str, loss: Loss, subset: str, limit: float) -> Check:
        outcome = checks.ACCEPTED if self._limits.accepts(loss.metric) else checks.UNMET
        check = Check(condition, outcome, metric=loss.metric, subset=subset, limit=-limit)
        fill_change(check, loss.change, loss.half_width)
        check.reason = (
            f"On {subset}, {loss.metric} falls from {check.baseline:.1f} to {check.score:.1f} "
            f"({check.n:,} examples)."
        )
        return check

    def _column_loss_check(
        self, evidence: Evidence, column: Column, losses: list[Loss], limit: float
    ) -> Check:
        """One check for a column, with the figures of the first of its `losses`."""
        first_rows = {column.codes[loss.rows[0]]: loss.rows[0] for loss in losses}
        named, *others = (
            evidence.name_slice([column], row) for row in list(first_rows.values())[:_MOST_NAMED]
        )
        if len(first_rows) > _MOST_NAMED:
            others.append(f"{len(first_rows) - _MOST_NAMED:,} more")
        check = self._loss_check(checks.COLUMN_LOSS, losses[0], named, limit)
        check.reason += f" That is clearly over {limit:g} points."
        if others:
            check.reason += f" Other values that clearly lose more than that: {', '.join(others)}."
        option = _as_typed(column)
        # Quarters of a number, or the words of a text, are no values that an option could name.
        gating = f"--subset-column {option}" if _is_in_file(column) else "a subset of these rows"
        check.reason += (
            f" To gate them, make the results again with {gating}. If the column does not describe "
            f"the examples, make them with --ignore-column {option}."
        )
        return check

    # Other readings of the same outputs

    def _unmet_doubts(self, arm: Arm, made: list[Check], doubts: list[Doubt]) -> Iterator[Check]:
        """A check for each doubt under which some check comes out worse than in `made`."""
        evidence, with_swaps = self.evidence, self._uses_swaps
        doubts = [*doubts, *conditions.unreadable_answers(evidence, arm, with_swaps=with_swaps)]
        if with_swaps:
            doubts += conditions.diluted_swaps(evidence)
        as_read = _severities(made)
        for doubt in doubts:
            in_doubt = _severities(self._apply_limits(doubt.evidence, arm))
            if any(severity > as_read.get(place, 0) for place, severity in in_doubt.items()):
                yield Check(doubt.condition, reason=doubt.reason)

    def _unnamed_clusters(self, arm: Arm, made: list[Check]) -> Iterator[Check]:
        """A check for each other column that, as the cluster, would change some outcome."""
        evidence, as_read = self.evidence, _severities(made)
        if not evidence.other_columns or not evidence.pairs(arm).size:
            return
        with_bias = self._uses_gaps or self._uses_swaps
        signals = list(self._signals(arm))
        # Rows with one score are alike because it predicts their answers, and are independent.
        measured = {each.name for each in evidence.task.attributes if each.is_measurement}
        columns = [column for column in evidence.other_columns if column.name not in measured]
        for column in moving_together(columns, signals, evidence.runs.clusters):
            clustered = evidence.clustered_by(column, with_bias=with_bias)
            by_cluster = _severities(self._apply_limits(clustered, arm, search=False))
            if any(severity != as_read.get(place) for place, severity in by_cluster.items()):
                option = _as_typed(column)
                yield Check(
                    checks.CLUSTERS,
                    reason=f"Examples with the same {option} clearly move together, and treating "
                    "them as independent changes the result. Make the results again with "
                    f"--cluster {option}, or if that is a model's score, --ignore-column {option}.",
                )

    def _signals(self, arm: Arm) -> Iterator[np.ndarray]:
        """The [n] values whose independence the limits' intervals assume."""
        evidence = self.evidence
        runs = evidence.pairs(arm)[1]
        yield evidence.gains(arm)
        if self._uses_gaps and evidence.task.kind == "classification":
            answers = evidence.runs.predictions[runs]
            yield evidence.quality(runs)
            limited = {*self._limits.limited_gaps, *self._limits.require_fall}
            if self._limits.min_ratio is not None or limited - {EQUALIZED_ODDS, TPR_RMS}:
                yield (answers == np.bincount(answers.ravel()).argmax()).mean(axis=0)
        for side in {arm, evidence.reference(arm)} if self._uses_swaps else ():
            if (flips := evidence.flips(side)) is not None:
                yield flips

    # Whether the limits cover what the user meant

    def _between_chosen_groups(self, evidence: Evidence) -> Evidence:
        """Narrows the gaps to the groups that --subset names, if it names two of one attribute.

        It then takes away those of --leave-out.
        """
        task, sides = evidence.task, evidence.attributes.get(WORDS)
        attributes = task.group_attributes if sides is None else {WORDS: sides.names}
        named = {name: self._limits.chosen_groups(groups) for name, groups in attributes.items()}
        chosen = {name: groups for name, groups in named.items() if groups}
        columns = [column for name in self._subsets if (column := SubsetName.of(name).column)]
        if self._limits.subsets and columns and sides and not chosen:
            raise InputError(
                f"The gap would be measured between texts with {' and '.join(sides.names)} words, "
                f"since {columns[0]} is only a subset column. Make the results again with --group "
                f"{columns[0]}, or keep these with --subset {' --subset '.join(sides.names)}."
            )
        kept = {
            attribute: [name for name in groups if not self._limits.leaves_out(name)]
            for attribute, groups in (chosen or attributes).items()
        }
        if kept == attributes:
            return evidence
        if emptied := [attribute for attribute, groups in kept.items() if len(groups) < 2]:
            raise InputError(
                f"A gap needs two groups, and --leave-out keeps fewer of {emptied[0]}. To check "
                "only some attributes, name their columns with --subset."
            )
        return evidence.between(kept)

    def _without_left_out_groups(self, evidence: Evidence) -> Evidence:
        """With no limit on gaps, the report still shows them, and --leave-out must hold there."""
        attributes, leaves_out = evidence.task.group_attributes, self._limits.leaves_out
        kept = {name: list(filterfalse(leaves_out, own)) for name, own in attributes.items()}
        if kept == attributes or any(len(groups) < 2 for groups in kept.values()):
            return evidence
        return evidence.between(kept)

    def _unnamed_groups(self, arm: Arm) -> Iterator[Check]:
        """Without --group, gaps are between texts with certain words, which is only a guess at the
        groups. A check for each column whose values, as the groups, would clearly break the limit.
        """
        evidence, limits = self.evidence, self._limits
        groups = evidence.attributes.get(WORDS)
        if limits.max_gap is None or groups is None or limits.chosen_groups(groups.names):
            return
        for column in filter(_is_in_file, evidence.columns):
            if (
                column.role != "cluster"
                and self._least_gap(arm, column, groups.classes) > limits.max_gap
            ):
                option = _as_typed(column)
                yield Check(
                    checks.GROUPS,
                    reason=f"The gap was measured between texts with {' and '.join(groups.names)} "
                    f"words. Between the values of {option} it is clearly over {limits.max_gap:g} "
                    f"points. If those are the groups, make the results again with --group {option}"
                    f"; if not, name the groups with --subset {' --subset '.join(groups.names)}.",
                )

    def _least_gap(self, arm: Arm, column: Column, classes: list[str]) -> float:
        """The highest lower bound of any limited gap between the column's values; 0 for none."""
        evidence = self.evidence
        codes, values = pd.factorize(column.codes)
        runs = evidence.runs.predictions[evidence.pairs(arm)[1]]
        if not (1 < len(values) <= _MOST_GROUPS and len(runs)):
            return 0
        names, rows = list(map(str, values)), np.arange(len(codes))
        groups = Groups(names, classes, rows, codes, evidence.labels, evidence.runs.clusters)
        by_run = [overall_gaps(groups, answers) for answers in runs]
        noise = [[gaps[name].noise for gaps in by_run] for name in self._limits.limited_gaps]
        return max(float(np.mean([run.low if run else 0 for run in of_gap])) for of_gap in noise)

    def _missing_subsets(self) -> Iterator[Check]:
        """An unmet condition if no drop was checked, or only the whole set's by default."""
        if not self._places:
            yield Check(
                checks.SUBSETS,
                reason="No example here is in the chosen subsets and classes, so no drop was "
                "checked. Add --subset all, or leave this task out with --task.",
            )
        elif not self._limits.subsets and self._subsets == [ALL]:
            has_text = len(self.evidence.subsets) > 1
            cause = "No example is in any subset" if has_text else "The results have no subsets"
            yield Check(
                checks.SUBSETS,
                reason=f"{cause}, so a loss for one group would go unseen. Make the results again "
                "with the examples' text, --group or a --lexicon that fits them, or ask for the "
                "whole set alone with --subset all.",
            )


def placed(made: Iterable[Check], evidence: Evidence, arm: Arm | None = None) -> Iterator[Check]:
    """Fills in the task, split and arm of each check, and its examples if it has no number."""
    for check in made:
        check.task, check.split = evidence.task.name, evidence.split
        check.n = len(evidence.labels) if check.n is None else check.n
        if arm is not None:
            check.method, check.arm = arm.method, arm.label
        yield check


def _name_in_file(column: Column) -> str:
    # It loads the file readers, which reading a study must not wait for.
    from debias_impact.corpus.attributes import file_column

    return file_column(column.name)


def _is_in_file(column: Column) -> bool:
    """Whether its values are the file's own, and were not made from them."""
    return _name_in_file(column) == column.name


def _as_typed(column: Column) -> str:
    """The column as the user must write it after an option."""
    name = _name_in_file(column)
    return name if name.isidentifier() else shlex.quote(name)


def _severities(made: Iterable[Check]) -> dict[tuple[str | None, ...], int]:
    """By what each check is about: 0 for a pass, 2 for a fail, and 1 for anything else."""
    ranks = {checks.PASS: 0, checks.ACCEPTED: 0, checks.FAIL: 2}
    severities: dict[tuple[str | None, ...], int] = {}
    for check in made:
        # A column's check names just its clearest loss, which another reading may change.
        where = () if check.check == checks.COLUMN_LOSS else (check.metric, check.subset)
        place = (check.check, str(check.attribute), *where)
        severities[place] = max(severities.get(place, 0), ranks.get(check.outcome, 1))
    return severities
