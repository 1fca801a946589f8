"""Display titles, colours and markers for a study's tasks, subsets, methods and arms.

Result tables hold names as the command line takes them, such as `mnli` and `cda`, and readers see
titles, such as "MNLI-mm" and "CDA". An *arm* is a method at one rate (its strength, from 0 to 1)
and setting on one base model. Its *label* is its name in a table's column `arm`.
"""

from collections.abc import Collection, Iterable
from functools import cached_property

import pandas as pd

from debias_impact.corpus import bbq, coreference
from debias_impact.corpus.glue import GLUE
from debias_impact.report import style
from debias_impact.report.rows import NOT_GROUPS, distinct, row_keys
from debias_impact.report.text.words import shown_verdict
from debias_impact.results import (
    BASELINE,
    COMBINED_TASKS,
    METRICS,
    NO_GROUP,
    Arm,
    MetricName,
    Results,
    SubsetName,
    gaps,
    verdicts,
)

_TASK_TITLES = {name: task.title for name, task in GLUE.items()}
_TASK_TITLES |= {
    name: f"BBQ {category.replace('_', ' ')}" for name, (category, _) in bbq.CATEGORIES.items()
}
_TASK_TITLES |= {"bbq": "BBQ", "winobias": "WinoBias", "winogender": "Winogender"}
_TASK_TITLES |= {name: name.capitalize() for name in COMBINED_TASKS}
_UNNAMED_TASK = "imported"  # what `import` stores if the files name no task
_TASK_TITLES[_UNNAMED_TASK] = "Evaluation set"
_LONGEST_MEASURE = 23
_SPLIT_SUFFIXES = {"validation_matched": "-m", "validation_mismatched": "-mm"}
_SPLIT_SUFFIXES |= {"type1": " type 1", "type2": " type 2"}
_HALVES = {coreference.PRO: "Pro-stereotyped", coreference.ANTI: "Anti-stereotyped"}


class Titles:
    """Titles and colours for one study's names, such as "MNLI-mm" for `mnli`'s mismatched split.

    They depend on the whole study, so that no filter changes a name or a colour.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.study_tasks = [task.name for task in results.plan.tasks]

    @property
    def has_no_task_name(self) -> bool:
        """Whether the study is an import of one task that its files do not name."""
        return self.study_tasks == [_UNNAMED_TASK] and len(self.results.plan.tasks[0].splits) == 1

    @property
    def is_alone(self) -> bool:
        """Whether the study has one system, and so scores and group gaps but no comparison."""
        return not self.results.methods

    @property
    def has_questions(self) -> bool:
        """Whether models were prompted, here or elsewhere on a benchmark such as BBQ."""
        return self.results.plan.is_prompted or any(task.keys for task in self.results.plan.tasks)

    @property
    def controls(self) -> dict[str, str]:
        """For each method that has a control, such as a prompt's placebo: that control."""
        methods = self.results.plan.methods
        return {traits.control_of: name for name, traits in methods.items() if traits.control_of}

    @property
    def has_word_subsets(self) -> bool:
        """Whether any subset comes from word lists, so that the choice of lexicon matters."""
        return any(map(self.is_from_words, self._subsets))

    def is_from_words(self, subset: str) -> bool:
        """Whether a word list made the subset, rather than a column or a benchmark."""
        is_given = subset in NOT_GROUPS or subset in self.halves
        return not is_given and SubsetName.of(subset).column is None

    def titled(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` with a column of titles, such as `task_title`, for each column of names."""
        titles: dict[str, list[str]] = {}
        if "task" in rows:
            places = row_keys(rows, ["task", "split"] if "split" in rows else ["task"])
            by_place = {place: self.task_title(*place) for place in set(places)}
            titles["task_title"] = [by_place[place] for place in places]
        if "subset" in rows:
            titles["subset_title"] = list(map(self.subset_title, rows["subset"].tolist()))
        if "method" in rows:
            titles["method_title"] = list(map(self.method_title, rows["method"].tolist()))
        if "arm" in rows:
            titles["arm_title"] = list(map(self.label_title, rows["arm"].tolist()))
        if "attribute" in rows:
            titles["attribute_title"] = list(map(attribute_title, rows["attribute"].tolist()))
        return rows.assign(**titles)

    def task_title(self, task: str, split: str = "") -> str:
        """The task's title, which names the split only if the task has several."""
        title = _unless_taken(_TASK_TITLES.get(task, task), task, self.study_tasks)
        splits = self.results.task(task).splits if task in self.study_tasks else {}
        if len(splits) > 1 and split in splits:
            return title + _SPLIT_SUFFIXES.get(split, f" ({split})")
        return title

    def subset_title(self, subset: str) -> str:
        """Capitalises the built-in subsets and the lexicon's groups; others stay as typed."""
        if subset == NO_GROUP:
            return _unless_taken("No listed word", subset, self._subsets)
        if subset in self.halves:
            return self.halves[subset]
        is_ours = subset in style.SUBSET_COLOURS or subset in self.results.plan.sides
        return _unless_taken(subset.capitalize(), subset, self._subsets) if is_ours else subset

    def method_title(self, method: str) -> str:
        return self._method_titles.get(method, method)

    def model_title(self, model: str) -> str:
        """The model without its owner or folder, unless another has the same name."""
        names = [other.rpartition("/")[2] for other in self.results.models]
        name = model.rpartition("/")[2]
        return name if names.count(name) == 1 else model

    def arm_title(self, arm: Arm, *, quoted: bool = True) -> str:
        setting = self.setting_title(arm, quoted=quoted)
        title = arm._replace(method=self.method_title(arm.method), setting=setting).name
        return f"{title} ({self.model_title(arm.model)})" if arm.model else title

    def setting_title(self, arm: Arm, *, quoted: bool = True) -> str:
        """The arm's setting, in which one of several prompts is such as "#1 Do not rely on…".

        Unless `quoted`, it is just "#1". Its placebo has another text, and is "for #1".
        """
        text = self.results.settings_of(arm).get("text")
        if not (text and self.results.plan.is_prompted):
            return arm.setting
        number = text.split()[0]
        shown = text if quoted else number
        if self.results.traits(arm.method).control_of:
            shown = f"for {number}"
        return arm.setting.replace(f"text={text}", shown)

    def label_title(self, label: str) -> str:
        """The title of the arm that a table calls `label`."""
        return self._arm_titles.get(label, label)

    def short_title(self, arm: Arm, *, quoted: bool = False) -> str:
        """The arm's title, without a rate of 1 if that is its method's highest on every task.

        One of several prompts has only its number, unless `quoted`.
        """
        is_implied = arm.rate == 1 and self._highest_rates.get(arm.method) == {1}
        return self.arm_title(arm._replace(rate=None) if is_implied else arm, quoted=quoted)

    def arm_titles(self, rows: pd.DataFrame) -> list[str]:
        """The titles of the arms in `rows`, in the study's order."""
        shown = set(rows["arm"].tolist())
        return [title for label, title in self._arm_titles.items() if label in shown]

    def subset_looks(self, shown: Iterable[str]) -> dict[str, style.Look]:
        """The colour and marker of each of these subsets, by its title."""
        names = dict.fromkeys(shown)
        looks = style.assign_looks(
            [*self._subsets, *names], style.SUBSET_COLOURS, style.SPARE_SUBSET_COLOURS
        )
        return {self.subset_title(name): look for name, look in looks.items() if name in names}

    def method_looks(self, shown: Iterable[str]) -> dict[str, style.Look]:
        names = set(shown)
        looks = style.assign_looks(
            self._method_titles, style.METHOD_COLOURS, style.SPARE_METHOD_COLOURS
        )
        return {self.method_title(name): look for name, look in looks.items() if name in names}

    @cached_property
    def halves(self) -> dict[str, str]:
        """The titles of a coreference benchmark's two subsets, if the study has one."""
        has_them = any(coreference.IS_PRO in task.keys for task in self.results.plan.tasks)
        return _HALVES if has_them else {}

    @cached_property
    def _subsets(self) -> list[str]:
        return distinct(self.results.subset_sizes()["subset"])

    @cached_property
    def _highest_rates(self) -> dict[str, set[float]]:
        """By method, the highest finished rate of each of its tasks."""
        runs = [run for run in self.results.run_rows() if run.state != "missing" and run.rate > 0]
        by_task = {
            (run.method, run.task): run.rate for run in sorted(runs, key=lambda run: run.rate)
        }
        rates: dict[str, set[float]] = {}
        for (method, _), rate in by_task.items():
            rates.setdefault(method, set()).add(rate)
        return rates

    @cached_property
    def _method_titles(self) -> dict[str, str]:
        """Each method's title, by its name. Methods that share a title keep their names."""
        methods = [BASELINE, *self.results.methods]
        titles = [self.results.traits(method).title for method in methods]
        if own_name := self.results.plan.baseline_name:
            titles[0] = own_name if self.is_alone else f"{titles[0]} ({own_name})"
        return {
            method: title if titles.count(title) == 1 else method
            for method, title in zip(methods, titles, strict=True)
        }

    @cached_property
    def _arm_titles(self) -> dict[str, str]:
        """Each arm's title by its label, ordered by base model with each baseline first."""
        models = self.results.models
        arms = [*(Arm(BASELINE, model=model) for model in models), *self.results.arms()]
        arms.sort(key=lambda arm: models.index(arm.model))
        return {arm.label: self.arm_title(arm) for arm in arms}


def metric_title(metric: str) -> str:
    """A metric's display title, such as "F1" or "recall of neutral"."""
    name, label = MetricName.of(metric)
    title = METRICS[name].title if name in METRICS else "each task's main metric"
    return f"{title} of {label}" if label else title


def attribute_title(attribute: object) -> str:
    """The title of what divides examples into groups, such as "sex"; empty for word lists.

    All yes-or-no columns together are one attribute, whose name lists them.
    """
    if not isinstance(attribute, str) or attribute == gaps.WORDS:
        return ""
    columns = attribute.split(", ")
    return f"{len(columns)} yes-or-no columns" if len(columns) > 3 else attribute


def group_title(attribute: str, group: str) -> str:
    """A group's title where its attribute is named beside it, such as "F" for `sex=F`.

    "yes" and "no" say nothing without their column, and keep it.
    """
    value = group.removeprefix(f"{attribute}=")
    return group if value in ("yes", "no") else value


def verdict_title(verdict: object, p: float) -> str:
    """The verdict, with "after correction" if the uncorrected p value alone was significant."""
    is_unclear = verdict in (verdicts.UNCLEAR, verdicts.NO_GAP, verdicts.NO_TREND)
    return shown_verdict(verdict) + (
        " after correction" if is_unclear and p < verdicts.ALPHA else ""
    )


def short_measure_title(title: str) -> str:
    """A measure's title, without what follows its comma if it is too long for a small panel."""
    return title if len(title) <= _LONGEST_MEASURE else title.partition(",")[0]


def _unless_taken(title: str, name: str, taken: Collection[str]) -> str:
    """`title`, or `name` if the title is another's name, as with a user's own subset "Female"."""
    return name if title in taken else title
