"""Writing the study folder of `import` or `compare`, whose models were made elsewhere.

The folder has the same form as one that `run` makes: a plan that lists the tasks and runs, the
examples, a file of predictions for each run, and the database built from them. So every report
reads both alike. Callers add each task and its runs, and finally call `write`.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import tomli_w

from debias_impact.analysis.label_order import better_label_order
from debias_impact.corpus.account import Account, TaskAccount
from debias_impact.corpus.attributes import Roles, file_column
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.predictions.parts import RunKey
from debias_impact.corpus.predictions.scored_tasks import ScoredRun
from debias_impact.corpus.sample import SAMPLE_TASKS
from debias_impact.corpus.task import COLUMN_PREFIX, INVALID, Task
from debias_impact.corpus.templates import WORDING
from debias_impact.errors import InputError
from debias_impact.files import digest
from debias_impact.lexicon.lexicon import load_lexicon
from debias_impact.lexicon.subsets import check_subsets
from debias_impact.ownership.privacy import may_store_text
from debias_impact.ownership.same_study import input_name
from debias_impact.ownership.study_folder import (
    check_files,
    check_study,
    remove_scratch,
    write_study,
)
from debias_impact.results.database import build_database
from debias_impact.runner.task_files import TaskFiles, gap_sides, own_words, plan_task
from debias_impact.store.design import COMBINED_TASKS
from debias_impact.store.folder import StudyFolder
from debias_impact.store.names import SubsetName
from debias_impact.store.outputs import outputs_table, raw_scores_table, write_table
from debias_impact.store.plan import BASELINE, Plan, PlannedRun, PlannedTask
from debias_impact.store.schema import RAW_SCORES
from debias_impact.study.settings import Subset

Source = Literal["compare", "import"]


@dataclass(frozen=True)
class Destination:
    """The folder to write, and how the examples' text is used there."""

    out: Path
    lexicon: str = "builtin"
    subset_words: Mapping[str, list[str]] = field(default_factory=dict)
    store_text: bool = True  # becomes false for a folder that is private

    def __post_init__(self) -> None:
        store_text = may_store_text(StudyFolder(self.out), self.store_text)
        object.__setattr__(self, "store_text", store_text)


class OutsideStudy:
    """Gathers tasks and runs in memory, so that bad input leaves the folder as it was."""

    def __init__(
        self, source: Source, inputs: Sequence[str | Path], to: Destination, roles: Roles
    ) -> None:
        if both := set(roles.subsets) & set(to.subset_words):
            raise InputError(f"Two subsets are called '{both.pop()}'. Rename the one from words.")
        self._subsets = {column: Subset(column=column) for column in roles.subsets}
        self._subsets |= {name: Subset(words=words) for name, words in to.subset_words.items()}
        self._source, self._to, self._folder = source, to, StudyFolder(to.out)
        self._inputs = [input_name(self._folder, given) for given in inputs]
        self.lexicon = load_lexicon(to.lexicon)
        self.notes: list[str] = []
        self.account = Account()
        self.account.add_columns("subset", roles.subsets)
        self.account.add_columns("ignored", roles.ignored)
        self.baseline_name: str | None = None
        # For prompted models: the study file that asks them alike, from which Probe rebuilds them.
        self.prompted_as: dict[str, Any] | None = None
        self._tasks: list[PlannedTask] = []
        self._views: list[str] = []
        self._examples: dict[str, pa.Table] = {}
        self._runs: list[PlannedRun] = []
        self._outputs: dict[Path, tuple[pa.Table, dict[str, Any]]] = {}
        check_subsets(self.lexicon, self._subsets)
        check_files(self._folder, source, self._inputs)

    @property
    def root(self) -> Path:
        return self._folder.root

    def add_task(
        self, task: Task, unlabelled: int, *, swap: bool, templates: pd.DataFrame | None = None
    ) -> TaskFiles:
        """Adds a task, and finds its subsets. Returns its entry in the plan and its example tables.

        `unlabelled` counts the examples that were dropped for having no label. With `swap`,
        counterfactual texts are made too, with the group words swapped, for the caller to score.
        `templates` are the sentence pairs of the NLI bias test, if the task has them.
        """
        if task.name in COMBINED_TASKS:
            raise InputError(f"Tables use '{task.name}' for a mean over tasks. Rename that task.")
        to = self._to
        files = plan_task(
            task,
            self.lexicon,
            "word",
            self._subsets,
            store_text=to.store_text,
            templates=templates,
            swap=swap,
        )
        self._tasks.append(files.planned)
        self._views = files.views
        self._examples.update(files.tables)
        self.notes += files.notes
        self.account.tasks.append(_count_rows(task, files.planned.groups, unlabelled))
        self.account.add_columns("group", task.group_columns)
        self.account.add_columns("cluster", filter(None, [task.cluster_column]))
        self.account.add_columns("other", map(file_column, task.other_columns))
        return files

    def add_run(self, task: Task, key: RunKey, run: ScoredRun, **made_by: Any) -> None:
        """Adds a run of a task that was added before. `made_by` is stored as its provenance.

        Files are named by a hash of their content, so a corrected input never overwrites one.
        """
        if swapped := sum(len(answers.rows) for answers in run.swapped.values()):
            counts = next(own for own in self.account.tasks if own.name == task.name)
            counts.swapped = max(swapped, counts.swapped or 0)
        warnings = list(run.warnings)
        # A model that picks among a question's choices has no order of classes to get wrong.
        if not (self.prompted_as or task.has_own_choices):
            warnings += _label_order_warning(task, run.original)
        provenance = {"task": task.name, **key._asdict(), **made_by, "warnings": warnings}
        outputs = _table(task, run.original)
        run_id = digest(provenance, _content_digest(outputs))
        measures = {
            name: _table(task, answers)
            for name, answers in (("swapped", run.swapped), ("templates", run.templates))
            if answers
        }
        if run.raw_scores:
            measures[RAW_SCORES] = raw_scores_table(run.raw_scores)
        names = {
            name: f"{name}-{_content_digest(table)}.parquet" for name, table in measures.items()
        }
        planned = PlannedRun(id=run_id, task=task.name, measures=names, **key._asdict())
        self._runs.append(planned)
        self._outputs[self._folder.run_path(run_id)] = outputs, {"id": run_id} | provenance
        for name, table in measures.items():
            self._outputs[self._folder.measure_path(planned, name)] = table, {}

    def write(self, model: str | None = None) -> None:
        """Checks that the folder may take this study, writes it, and builds its database."""
        to, folder = self._to, self._folder
        seeds: dict[str, set[int]] = {}
        for run in self._runs:
            baseline = self.baseline_name or model or BASELINE
            seeds.setdefault(baseline if run.method == BASELINE else run.method, set()).add(
                run.seed
            )
        self.account.joins = list(dict.fromkeys(self.account.joins))
        self.account.decisions = list(dict.fromkeys(self.account.decisions))
        self.account.seeds = {system: len(own) for system, own in seeds.items()}
        plan = Plan(
            name=to.out.resolve().name,
            source=self._source,
            is_prompted=bool(self.prompted_as),
            model=model,
            generated=bool(self.prompted_as) and any(t.name in SAMPLE_TASKS for t in self._tasks),
            baseline_name=self.baseline_name,
            lexicon=self.lexicon.name,
            views=self._views,
            sides=gap_sides(self.lexicon),
            words=own_words(self.lexicon, self._subsets),
            template_wording=WORDING if any(task.templates for task in self._tasks) else None,
            notes=list(dict.fromkeys(self.notes)),
            tasks=self._tasks,
            runs=self._runs,
            inputs=self._inputs,
            account=self.account,
        )
        settings = {
            "source": self._source,
            "inputs": self._inputs,
            "lexicon": to.lexicon,
            "store_text": to.store_text,
            "subsets": {name: s.model_dump(exclude_none=True) for name, s in self._subsets.items()},
        }
        if self.prompted_as:
            settings["prompted_as"] = self.prompted_as
        with folder.locked():
            run_paths = (folder.run_path(run.id) for run in plan.runs)
            check_study(
                folder, plan, self._examples, [self._outputs[path][0] for path in run_paths]
            )
            for path, (table, provenance) in self._outputs.items():
                if not path.exists():
                    write_table(path, table, provenance)
            remove_scratch(folder)
            written = tomli_w.dumps(settings)
            write_study(folder, plan, self._examples, written, store_text=to.store_text)
            # The database reads the files back, and need not share memory with these.
            self._examples, self._outputs = {}, {}
            pa.default_memory_pool().release_unused()
            build_database(folder)


def _count_rows(task: Task, groups: Sequence[str], unlabelled: int) -> TaskAccount:
    """The task's counts of rows and clusters, for the account of how the files were read."""
    splits = task.splits.values()
    metric = f"{task.metrics[0]} (higher is better)"
    counts = TaskAccount(
        name=task.name,
        metric=metric,
        rows=sum(map(len, splits)),
        splits=len(splits),
        unlabelled=unlabelled,
    )
    if groups:
        counts.in_groups = 0
        for rows in splits:
            is_member = np.zeros(len(rows), bool)
            for column, value in map(SubsetName.of, groups):
                is_member |= (rows[f"{COLUMN_PREFIX}{column}"] == value).to_numpy()
            counts.in_groups += int(is_member.sum())
    if task.cluster_column:
        codes = [rows[COLUMN_PREFIX + task.cluster_column].cat.codes for rows in splits]
        counts.clusters = len(pd.unique(np.concatenate(codes)))
    return counts


def _table(task: Task, by_split: Mapping[str, Outputs]) -> pa.Table:
    """A run's predictions on every split as one table, in the form that is stored."""
    tables = []
    for split, (rows, predictions, probabilities) in by_split.items():
        if probabilities is not None and INVALID in task.labels:
            # The extra class of invalid answers has probability 0.
            probabilities = np.pad(probabilities, ((0, 0), (0, 1)))
        tables.append(outputs_table(split, rows, predictions, probabilities))
    # Probabilities are stored only if every split has them.
    columns = min((table.column_names for table in tables), key=len)
    return pa.concat_tables(table.select(columns) for table in tables)


def _content_digest(table: pa.Table) -> str:
    """A hash of a table of predictions, which goes into its file's name."""
    content = hashlib.sha256()
    for column in table.columns[1:]:
        content.update(column.to_numpy().tobytes())
    splits = [(chunk.dictionary.to_pylist(), len(chunk)) for chunk in table["split"].chunks]
    return digest(content.hexdigest(), splits)


def _label_order_warning(task: Task, answers: Mapping[str, Outputs]) -> list[str]:
    """A warning if the run would score far higher with its classes in another order."""
    names = [name for name in task.labels if name != INVALID]
    for split, own in answers.items() if names else ():
        gold = task.splits[split]["label"].to_numpy()
        if found := better_label_order(gold, own.predictions, len(names)):
            order, given, best = found
            renames = [
                f"'{names[old]}' as '{names[new]}'" for old, new in enumerate(order) if old != new
            ]
            return [
                f"Accuracy is {given:.1f}, and another label order gives {best:.1f}, reading "
                f"{', '.join(renames[:5])}. If its classes are numbered or named otherwise, "
                "correct them or use --label-map."
            ]
    return []
