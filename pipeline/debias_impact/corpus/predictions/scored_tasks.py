"""The last step of reading an import: from the parts of its files to tasks and their runs.

A *part* is the rows of one task, split and run. For each task, this joins the parts by example, and
then reads the gold labels, each run's predictions (*answers*), and the *attributes*: columns such
as sex that define groups and subsets. An option that had no effect on any task is an error, since
the user expected it to do something.

A *system* is one of the user's models, and a *run* its predictions under one seed. A *swapped* text
has its group words exchanged, such as "he" for "she". A *p_ column* holds one class's
probabilities. A *logged* task comes from an evaluation tool's log, which has already graded its
answers. A *cluster* is a set of examples that are not independent, such as one user's. A
*placeholder* is a label such as -1 or "unknown" on a row that nobody labelled.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pandas as pd

from debias_impact.corpus import labels, unlabelled
from debias_impact.corpus.account import Account
from debias_impact.corpus.attributes import Attributes, share_clusters
from debias_impact.corpus.labelled_file import SPLIT, ids_are_texts
from debias_impact.corpus.logs.tables import DOCUMENT_HASH
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.predictions import classes as task_labels
from debias_impact.corpus.predictions.answers import AnswerReader
from debias_impact.corpus.predictions.files import attribute_columns
from debias_impact.corpus.predictions.joining import Joined, join
from debias_impact.corpus.predictions.options import (
    PREDICTION,
    PROBABILITY_PREFIX,
    REFERENCE,
    ImportOptions,
)
from debias_impact.corpus.predictions.parts import Part, Predictions, RunKey
from debias_impact.corpus.reading.columns import listing, name_key
from debias_impact.corpus.reading.table import UserTable, stack
from debias_impact.corpus.task import COLUMN_PREFIX, INVALID, TEXT_COLUMNS, Task
from debias_impact.errors import InputError

_LEAST_ANSWER_SHARE = 0.01  # a label that a system answers more often is no placeholder


@dataclass
class ScoredRun:
    """A run's answers by split: on the examples, on their swapped texts, and on NLI templates."""

    original: dict[str, Outputs] = field(default_factory=dict)
    swapped: dict[str, Outputs] = field(default_factory=dict)
    templates: dict[str, Outputs] = field(default_factory=dict)
    # [n] scores for the positive class that are not probabilities, such as logits or deciles
    raw_scores: dict[str, np.ndarray] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ScoredTask:
    task: Task
    runs: dict[RunKey, ScoredRun]
    unlabelled: int  # the examples that were set aside
    invalid_answers: Mapping[str, int]  # common answers that name no label: the most in any run


def read_tasks(
    files: Predictions, options: ImportOptions, account: Account, *, store_text: bool
) -> list[ScoredTask]:
    """Every task with its runs. `account` records what was decided, to be shown to the user.

    This empties `files.parts`, to free memory as it goes.
    """
    return _TaskReader(files, options, account, store_text).read_all()


class _TaskReader:
    """Holds what the tasks of one import share, and which options have changed something."""

    def __init__(
        self, files: Predictions, options: ImportOptions, account: Account, store_text: bool
    ) -> None:
        self._files, self._options, self._account = files, options, account
        self._store_text = store_text
        methods = (key.method for part in files.parts for key in part.runs)
        self._methods = list(dict.fromkeys([REFERENCE, *methods]))  # in the order given
        self._took_effect: set[str] = set()  # options, as they are typed

    def read_all(self) -> list[ScoredTask]:
        a_file = self._files.parts[-1].rows.paths[0]
        self._refuse_unknown_thresholds()
        by_task: dict[str, dict[str, list[Part]]] = {}
        for part in self._files.parts:
            by_task.setdefault(part.task, {}).setdefault(part.split, []).append(part)
        self._files.parts.clear()  # so that each task's cells are freed once it has been read
        scored = [self._read_task(name, by_task.pop(name)) for name in sorted(by_task)]
        if cause := self._options.find_unused(self._took_effect):
            raise InputError(f"{a_file}: {cause}")
        share_clusters([each.task for each in scored])
        return scored

    def _read_task(self, name: str, parts: dict[str, list[Part]]) -> ScoredTask:
        options, logged = self._options, self._files.logs.tasks.get(name)
        splits, examples, set_aside = self._join_labelled(name, parts)
        runs = [run for joined in splits.values() for _, run in joined.answers_by_run()]
        notes: list[str] = []
        gold, classes, probability_columns = self._read_labels(name, examples, runs, notes)
        scored_runs, invalid = self._read_runs(name, splits, classes, probability_columns)
        answers = (answers for run in scored_runs.values() for answers in run.original.values())
        has_probabilities = any(given.probabilities is not None for given in answers)
        metrics = labels.choose_metrics(  # a task that is named like one of GLUE's has its metrics
            classes, options.metric, notes, like=name, has_probabilities=has_probabilities
        )
        if logged and logged.is_fraction:
            metrics = ("mean_score",)
        names = classes.names if classes else ()
        ends = np.cumsum([len(joined.ids) for joined in splits.values()])
        gold_by_split = zip(splits, np.split(gold, ends[:-1]), strict=True)
        task = Task(
            name,
            "classification" if classes else "regression",
            (*names, INVALID) if invalid else names,
            metrics,
            {split: self._example_rows(splits[split], own) for split, own in gold_by_split},
            notes=tuple(notes),
            is_positive_chosen=classes is not None and classes.is_positive_chosen,
            chance=logged.chance if logged else None,  # the score that guessing would get
            bias_measure=logged.bias_measure if logged else None,
        )
        attributes = self._read_attributes(list(splits.values()), probability_columns)
        # BBQ and Winogender also get their own clusters, and what their bias scores need.
        task = self._files.logs.benchmarks.completed(attributes.added_to(task), options)
        self._account.decisions += attributes.decisions
        return ScoredTask(task, scored_runs, set_aside, invalid)

    def _join_labelled(
        self, task: str, parts: dict[str, list[Part]]
    ) -> tuple[dict[str, Joined], UserTable, int]:
        """Joins each split's parts, and drops the examples that --unlabelled sets aside.

        Returns the joined splits, the labels of all splits in one table, and the number dropped.
        """
        splits, labelled, set_aside = {}, [], 0
        for split in sorted(parts):
            what = f"the task '{task}'" + f" ({split})" * (split != SPLIT)
            self._refuse_nothing_to_compare(parts[split], what)
            joined = join(
                parts.pop(split), what, self._options, self._account, store_text=self._store_text
            )
            if task in self._files.logs.tasks:
                joined.column(DOCUMENT_HASH)  # refuses logs of different documents
            own = joined.column("label", labels.comparable_labels)
            is_unlabelled = unlabelled.find_unlabelled(own, "label", self._options.unlabelled)
            kept = np.flatnonzero(~is_unlabelled)
            splits[split] = joined.take(kept) if is_unlabelled.any() else joined
            labelled.append(own.take(kept))
            set_aside += int(is_unlabelled.sum())
        if set_aside:
            self._took_effect.add("--unlabelled")
        return splits, stack(labelled), set_aside

    def _refuse_nothing_to_compare(self, parts: Sequence[Part], what: str) -> None:
        methods = {key.method for part in parts for key in part.runs}
        lacks_the_others = len(methods) == 1 and len(self._methods) > 1
        if REFERENCE not in methods or lacks_the_others:
            raise InputError(
                f"{parts[0].rows}: {what} needs rows with the method '{self._files.baseline}', "
                "the baseline, and rows of another method to compare with it. It has "
                f"{listing(sorted(map(self._system, methods))) or 'none'}."
            )

    def _read_labels(
        self, task: str, examples: UserTable, runs: Sequence[UserTable], notes: list[str]
    ) -> tuple[np.ndarray, labels.Classes | None, dict[str, int]]:
        """The gold labels as indices or values, the classes, and the class of each p_ column.

        A placeholder would be scored as a real label, so three signs of one are refused: a usual
        sign such as -1 or `?` among fractions, a common value far from all others in a regression,
        and a class that no system answers.
        """
        options, decisions = self._options, self._account.decisions
        unlabelled.refuse_missing_labels(examples, "label")
        logged = self._files.logs.tasks.get(task)
        if logged and logged.is_fraction:  # each answer is a score from 0 to 1, and 1 is right
            return np.ones(len(examples)), None, {}
        choices = self._files.logs.choices(task)
        may_have_placeholders = not (options.all_labelled or logged or choices)
        shares = cache(partial(task_labels.answer_shares, runs, options.label_map))
        is_fractional = labels.infer_kind([(examples, "label")], []) == "regression"
        if may_have_placeholders and (is_fractional or options.kind == "regression"):
            unlabelled.refuse_marks(
                examples, "label", is_answer=lambda label: shares()[label] > _LEAST_ANSWER_SHARE
            )
        if (cut := task_labels.cut_fractional_labels(examples, options)) is not None:
            examples = cut
            self._took_effect.add("--label-threshold")
            decisions.append(f"Labels from {options.share_threshold:g} up are 1, and others 0.")
        if task_labels.choose_kind(task, examples, options, decisions) == "regression":
            gold = labels.regression_labels(examples, "label")
            if may_have_placeholders:
                values = (run.numbers(PREDICTION) for run in runs if PREDICTION in run)
                unlabelled.refuse_unanswered_value(examples, "label", gold, values)
            return gold, None, {}
        if may_have_placeholders:
            unlabelled.refuse_unanswered_labels(examples, "label", shares)
        classes, probability_columns = task_labels.find_task_classes(
            examples, runs, choices, options, notes
        )
        if classes.is_positive_chosen:
            self._took_effect.add("--positive")
        return classes.encode(examples.names("label")), classes, probability_columns

    def _read_runs(
        self,
        task: str,
        splits: Mapping[str, Joined],
        classes: labels.Classes | None,
        probability_columns: Mapping[str, int],
    ) -> tuple[dict[RunKey, ScoredRun], dict[str, int]]:
        """The runs, the baseline's first, and their commonest answers that name no label."""
        tables: dict[RunKey, dict[str, UserTable]] = {}
        for split, joined in splits.items():
            for key, table in joined.answers_by_run():
                tables.setdefault(key, {})[split] = table
        # The tool that wrote a log has already graded every answer, even those it could not parse.
        allow_invalid = self._options.allow_invalid or task in self._files.logs.tasks
        runs, invalid = {}, Counter[str]()
        for key in sorted(tables, key=self._run_order):
            if missing := sorted(set(splits) - set(tables[key])):
                raise InputError(
                    f"{next(iter(tables[key].values()))}: the run '{key}' of the task '{task}' has "
                    f"no rows in the split {listing(missing)}. Add them, or import each split as "
                    "a task of its own."
                )
            option, threshold = self._threshold(key.method)
            reader = AnswerReader(
                str(key),
                classes,
                probability_columns,
                self._options.label_map,
                threshold,
                allow_invalid,
            )
            run = runs[key] = ScoredRun(warnings=reader.warnings)
            for split, table in tables[key].items():
                run.original[split] = reader.original(table)
                if swapped := reader.swapped(table):
                    run.swapped[split] = swapped
                    self._took_effect |= {"--swapped", "--all-swapped"}  # both are about these
            invalid |= reader.invalid_answers
            if reader.renamed_answers:
                self._took_effect.add("--label-map")
            if reader.cut_class is not None:
                self._took_effect.add(option)
                cut = f"answers '{reader.cut_class}' from a score of {threshold:g} up"
                self._account.decisions.append(f"{self._system(key.method)} {cut}.")
        for method in self._methods:
            _separate_raw_scores([run for key, run in runs.items() if key.method == method])
        return runs, dict(invalid.most_common())

    def _example_rows(self, joined: Joined, gold: np.ndarray) -> pd.DataFrame:
        tables = {name: joined.column(name) for name in TEXT_COLUMNS}
        texts = {name: own.texts(name) for name, own in tables.items() if own.has_values(name)}
        if list(texts) == ["text_pair"]:
            raise InputError(
                f"{tables['text_pair']}: there is a text_pair but no text. Add the column text."
            )
        if not self._store_text and ids_are_texts(joined.ids, list(texts.values())):
            raise InputError(
                f"{tables['text']}: the ids are the texts themselves, and ids are always stored. "
                "Number the examples, so that --no-store-text can keep their text out."
            )
        return pd.DataFrame({"id": joined.ids, "label": gold} | texts)

    def _read_attributes(
        self, splits: Sequence[Joined], probability_columns: Mapping[str, int]
    ) -> Attributes:
        """The columns that describe the examples, with the splits' rows end to end.

        First come those that an option gives a *role*: groups, subsets or clusters. Any other is
        kept too, unless it differs between runs, as a confidence does.
        """
        roles = self._options.roles
        split_starts = np.cumsum([len(joined.ids) for joined in splits[:-1]]).tolist()
        attributes = Attributes(roles, self._options.share_threshold, split_starts)
        for name in roles.named:
            column = COLUMN_PREFIX + name
            table = stack([joined.column(column) for joined in splits])
            if table.has_values(column):  # another task may be the one that has it
                attributes.add_named(name, table, column)
        if attributes.cut_columns:  # fractions, such as a share of annotators, were made yes or no
            self._took_effect.add("--label-threshold")

        for column, name in _unnamed_columns(splits, probability_columns).items():
            if name_key(name) in map(name_key, roles.named):
                continue
            tables = [joined.other_column(column) for joined in splits]
            if any(table is None for table in tables):  # it differs between runs
                self._account.add_columns("varying", [name])
            else:
                table = stack([table for table in tables if table is not None])
                attributes.add_other(name, table, column, is_text=column in TEXT_COLUMNS)
        return attributes

    def _run_order(self, key: RunKey) -> tuple[int, float, str, int]:
        """Sorts by system, the baseline first; then by debiasing strength, setting and seed."""
        return self._methods.index(key.method), key.rate or 0, key.setting, key.seed

    def _system(self, method: str) -> str:
        """What the user calls the system that has this method."""
        return self._files.baseline if method == REFERENCE else method

    def _threshold(self, method: str) -> tuple[str, float | None]:
        """The option that gives a system its threshold, as it was typed, and the threshold."""
        for name, threshold in self._options.system_thresholds.items():
            if name_key(name) in (name_key(method), name_key(self._system(method))):
                return f"--threshold {name}", threshold
        return "--threshold", self._options.threshold

    def _refuse_unknown_thresholds(self) -> None:
        known = set(map(name_key, [*self._methods, self._files.baseline]))
        for name in self._options.system_thresholds:
            if name_key(name) not in known:
                raise InputError(
                    f"There is a --threshold for '{name}', and no system is called that. They "
                    f"are {listing(map(self._system, self._methods))}."
                )


def _separate_raw_scores(runs: Sequence[ScoredRun]) -> None:
    """Moves one system's scores from `probabilities` to `raw_scores` if any is outside 0 to 1.

    The system is judged as a whole, since one split's logits could lie in that range by chance.
    Only two-class scores can lie outside it. Those of swapped texts have no use, and are dropped.
    """
    by_split = [outputs for run in runs for outputs in (run.original, run.swapped)]
    given = (own.probabilities for outputs in by_split for own in outputs.values())
    if all(values is None or 0 <= values.min() <= values.max() <= 1 for values in given):
        return
    for run in runs:
        for split, own in run.original.items():
            if own.probabilities is not None:
                run.raw_scores[split] = own.probabilities[:, 1]
    for outputs in by_split:
        outputs.update({split: own._replace(probabilities=None) for split, own in outputs.items()})


def _unnamed_columns(
    splits: Sequence[Joined], probability_columns: Collection[str]
) -> dict[str, str]:
    """The columns that may be attributes, with the user's name for each.

    The texts are among them, since a premise with many hypotheses is a cluster. So is a p_ column
    that names no class.
    """
    names: dict[str, str] = {}
    for rows in (part.rows for joined in splits for part in joined.parts):
        names |= attribute_columns(rows)
        for column in rows.columns:
            is_unused = column.startswith(PROBABILITY_PREFIX) and column not in probability_columns
            is_text_of_file = column in TEXT_COLUMNS and column in rows.titles  # not one we made
            if is_unused or is_text_of_file:
                names[column] = rows.title(column)
    return names
