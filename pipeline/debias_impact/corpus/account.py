"""The *account*: a summary, shown to the user, of how `import` or `compare` read their files.

It gives every column a role and counts every row. The study's plan.json stores it, so that the
terminal, the Upload page and the sign-off report show the same one. It holds names and counts,
never a value from the data. A *system* is one of the models being compared. A *flip* is an answer
that changes when the text's group words are swapped, such as "he" for "she".
"""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from debias_impact.corpus.reading.columns import name_key

# A column's roles, under the heading that shows them, each with the words that introduce it.
_ROLES = {
    "Columns": {
        "label": "label",
        "id": "id",
        "text": "text",
        "choices": "choices",
        "answers": "answers",
        "swapped": "swapped answers",
        "runs": "runs",
        "benchmark": "the benchmark's own",
    },
    "Roles": {"group": "groups", "subset": "subsets", "cluster": "cluster"},
    "Other": {"other": "kept for `check` to examine"},
    "Not used": {
        "ignored": "ignored",
        "varying": "differs between runs",
        "unused": "no value repeats, or only one occurs",
    },
}
_MOST_NAMES = 10  # in one list of the short form
_MOST_TASKS = 3


class TaskAccount(BaseModel):
    """One task's main metric, and how many rows each kind of result is computed on."""

    name: str
    metric: str  # the main one, with its direction
    rows: int  # all that the metric counts
    splits: int = 1
    unlabelled: int = 0  # set aside by the user
    in_groups: int | None = None  # the rows used to compare groups, such as female and male
    swapped: int | None = None  # the rows that also have an answer to a word-swapped copy
    clusters: int | None = None

    def __str__(self) -> str:
        counted = f"all {self.rows:,}"
        if self.unlabelled:
            counted = f"{self.rows:,} of {self.rows + self.unlabelled:,}"
        unit = "examples" if self.splits == 1 else f"rows of {self.splits} splits"
        parts = [f"{self.metric} on {counted} {unit}"]
        if self.unlabelled:
            parts.append(f"{self.unlabelled:,} set aside as unlabelled")
        if self.in_groups is not None:
            parts.append(f"group gaps on {self.in_groups:,}")
        if self.swapped is not None:
            parts.append(f"flips on {self.swapped:,}")
        if self.clusters:
            parts.append(f"{self.clusters:,} clusters")
        return "; ".join(parts)


class Account(BaseModel):
    """The systems, columns and tasks that were read, and the decisions taken on the way."""

    seeds: dict[str, int] = {}  # by system, as the user calls it. The baseline comes first
    columns: dict[str, list[str]] = {}  # by role
    joins: list[str] = []  # how rows of different runs were paired, such as "by qid"
    decisions: list[str] = []  # sentences: what was cut at a threshold, and the like
    asked: list[str] = []  # sentences on how prompted models were asked
    tasks: list[TaskAccount] = []
    left_out: dict[str, str] = {}  # the reason, by task

    def add_columns(self, role: str, names: Iterable[str]) -> None:
        """Lists columns under a role, once each whatever their case and spacing."""
        by_key = {name_key(name): name for name in self.columns.get(role, ())}
        for name in names:
            by_key.setdefault(name_key(name), name)
        if by_key:
            self.columns[role] = list(by_key.values())

    def add_unused_columns(self, header: Iterable[str], role: str = "unused") -> None:
        """Lists whichever of the files' columns have no role yet, so that none goes unsaid."""
        used = {name_key(name) for names in self.columns.values() for name in names}
        self.add_columns(role, (name for name in header if name_key(name) not in used))

    def lines(self, *, full: bool = False) -> list[tuple[str, str]]:
        """The account as (heading, text) pairs. Long lists are cut short unless `full` is set."""
        most = None if full else _MOST_NAMES
        lines = [("Systems", _listed(self._systems(), most))]
        for heading, roles in _ROLES.items():
            parts = (
                f"{words}: {_listed(self.columns[role], most)}"
                for role, words in roles.items()
                if role in self.columns
            )
            lines.append((heading, "; ".join(parts)))
        lines.append(("Joined", _listed(self.joins, most)))
        lines.append(("Read as", _listed(self.decisions, most and _MOST_TASKS, " ")))
        lines.append(("Asked", " ".join(self.asked)))
        shown = self.tasks if full or len(self.tasks) <= _MOST_TASKS else self.tasks[:2]
        if len(self.tasks) == 1:
            lines.append(("Scored", str(self.tasks[0])))
        else:
            lines += [("Task", f"{task.name}: {task}") for task in shown]
        if rest := self.tasks[len(shown) :]:
            metrics = _listed(list(dict.fromkeys(task.metric for task in rest)), _MOST_TASKS)
            rows = sum(task.rows for task in rest)
            lines.append(("Tasks", f"{len(rest):,} more, with {rows:,} examples: {metrics}"))
        left_out = [f"{task}, since {reason}" for task, reason in self.left_out.items()]
        lines.append(("Left out", _listed(left_out, most and _MOST_TASKS, "; ")))
        return [(heading, text) for heading, text in lines if text]

    def _systems(self) -> list[str]:
        """Each system's name with its facts, such as `bert (the baseline, 3 seeds)`."""
        systems = []
        for place, (name, seeds) in enumerate(self.seeds.items()):
            facts = ["the baseline"] if place == 0 and len(self.seeds) > 1 else []
            if seeds > 1:
                facts.append(f"{seeds} seeds")
            systems.append(f"{name} ({', '.join(facts)})" if facts else name)
        return systems


def _listed(names: Sequence[str], most: int | None, separator: str = ", ") -> str:
    shown = names[:most]
    more = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
    return separator.join(shown) + more
